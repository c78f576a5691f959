"""Things to time: opgraft's operators, NVIDIA's plugins and engines, on PyTorch's tensors and current stream."""

import ctypes
import functools
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

BUILD = Path(os.environ.get("OPGRAFT_BUILD_DIR", Path(__file__).resolve().parents[2] / "build"))

LIBRARIES: list[str] = []
"""Their operators hide the built-in ones."""

Attributes = Mapping[str, Any]


@functools.cache
def bridge() -> ctypes.CDLL:
    library = ctypes.CDLL(str(BUILD / "bench/libbench_bridge.so"))
    library.bench_request.restype = ctypes.c_char_p
    return library


def request(action: str, **arguments: Any) -> Any:
    reply = json.loads(bridge().bench_request(json.dumps({"action": action, **arguments}).encode()))
    if "error" in reply:
        raise RuntimeError(reply["error"])
    return reply["result"]


def to_hwc8(tensor: torch.Tensor) -> torch.Tensor:
    """The same [B,C,H,W] values, stored as TensorRT's fp16 convolutions store them."""
    channels = tensor.shape[1]
    padded = torch.nn.functional.pad(tensor.permute(0, 2, 3, 1), (0, -channels % 8)).contiguous()
    return padded[..., :channels].permute(0, 3, 1, 2)


def describe(tensor: torch.Tensor) -> dict[str, Any]:
    return {
        "type": str(tensor.dtype).removeprefix("torch."),
        "shape": list(tensor.shape),
        "address": tensor.data_ptr(),
        "hwc8": not tensor.is_contiguous(),
    }


class Job:
    """Calling it enqueues the work, which writes `outputs`."""

    def __init__(
        self,
        opened: dict[str, int],
        inputs: Sequence[torch.Tensor],
        outputs: list[torch.Tensor],
        output_names: Sequence[str] = (),
    ) -> None:
        self.handle = opened["job"]
        self.workspace = opened["workspace"]
        self.inputs = inputs
        self.outputs = outputs
        self.output_names = output_names

    def __call__(self) -> None:
        request("enqueue", job=self.handle, stream=torch.cuda.current_stream().cuda_stream)

    def __del__(self) -> None:
        request("close", job=self.handle)


def operator_job(
    name: str,
    attributes: Attributes,
    inputs: Sequence[torch.Tensor],
    outputs: list[torch.Tensor],
    *,
    nvidia: bool = False,
) -> Job:
    """One of opgraft's operators, or of NVIDIA's plugins."""
    opened = request(
        "plugin" if nvidia else "operator",
        name=name,
        attributes=attributes,
        libraries=LIBRARIES,
        on_gpu=inputs[0].is_cuda,
        inputs=[describe(tensor) for tensor in inputs],
        outputs=[describe(tensor) for tensor in outputs],
    )
    return Job(opened, inputs, outputs)


def nms_job(
    name: str, attributes: Attributes, inputs: Sequence[torch.Tensor], keep: int, *, nvidia: bool = False
) -> Job:
    """One NMS operator. Its outputs start with the count, boxes, scores and classes."""
    batch, real = len(inputs[0]), torch.float32 if name == "Detect" else inputs[0].dtype
    layout = [((batch, 1), torch.int32), ((batch, keep, 4), real), ((batch, keep), real)]
    layout += [((batch, keep), real if name.startswith("Batched") else torch.int32)] * (2 if name == "Detect" else 1)
    outputs = [torch.zeros(shape, dtype=dtype, device=inputs[0].device) for shape, dtype in layout]
    return operator_job(name, attributes, inputs, outputs, nvidia=nvidia)


def engine_job(path: Path, inputs: Mapping[str, torch.Tensor]) -> Job:
    """At the inputs' shapes, and in the engine's types: TensorRT 8 takes int32 for int64."""
    shapes = {name: list(tensor.shape) for name, tensor in inputs.items()}
    tensors = request("tensors", path=str(path), shapes=shapes)
    inputs = {name: inputs[name].to(getattr(torch, dtype)) for name, dtype, _ in tensors["inputs"]}
    outputs = {
        name: torch.zeros(shape, dtype=getattr(torch, dtype), device="cuda")
        for name, dtype, shape in tensors["outputs"]
    }
    bindings = {name: tensor.data_ptr() for name, tensor in {**inputs, **outputs}.items()}
    opened = request("engine", path=str(path), shapes=shapes, bindings=bindings)
    return Job(opened, list(inputs.values()), list(outputs.values()), list(outputs))
