"""Exports a PyTorch module that uses MYSELU to ONNX in three ways, and checks each in ONNX Runtime.

    python export.py OUTPUT_FOLDER

The folder also gets input.npy, and PyTorch's answer as expected.npy, for checking an engine.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import opgraft
import torch

ops = opgraft.torch.load()


class Network(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.convolution = torch.nn.Conv2d(1, 2, kernel_size=3, padding=1)

    def forward(self, image: torch.Tensor) -> Any:
        return ops.MYSELU(self.convolution(image), attr1="any text", attr3=222.0)


class MyseluFunction(torch.autograd.Function):
    """The classic recipe, with no opgraft until the model runs: PyTorch computes, `symbolic` names the plugin."""

    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, parameter: torch.Tensor) -> torch.Tensor:
        return x * torch.sigmoid(x)

    @staticmethod
    def symbolic(graph: Any, x: Any, parameter: Any) -> Any:
        constant = graph.op("Constant", value_t=torch.tensor([3.0, 2.0, 1.0]))
        y = graph.op(
            "opgraft::MYSELU",
            x,
            parameter,
            constant,
            attr1_s="any text",
            attr3_f=222.0,
            plugin_namespace_s="opgraft",
            plugin_version_s="1",
        )
        return y.setType(x.type())


class HandWrittenNetwork(torch.nn.Module):
    def __init__(self, convolution: torch.nn.Module) -> None:
        super().__init__()
        self.convolution = convolution
        self.parameter = torch.nn.Parameter(torch.arange(3.0))

    def forward(self, image: torch.Tensor) -> Any:
        return MyseluFunction.apply(self.convolution(image), self.parameter)  # type: ignore[no-untyped-call]


def export(folder: Path) -> None:
    torch.manual_seed(0)
    network = Network().eval()
    image = torch.randn(2, 1, 8, 8)
    names: dict[str, Any] = {"input_names": ["image"], "output_names": ["output"], "opset_version": 18}

    torch.onnx.export(
        network,
        (image,),
        folder / "dynamo.onnx",
        custom_translation_table=ops.translation_table,
        dynamic_shapes=[{0: "batch"}],
        external_data=False,
        verbose=False,
        **names,
    )
    traced: dict[str, Any] = names | {"dynamo": False, "dynamic_axes": {"image": {0: "batch"}}, "opset_version": 13}
    torch.onnx.export(network, (image,), folder / "torchscript.onnx", **traced)
    torch.onnx.export(HandWrittenNetwork(network.convolution), (image,), folder / "hand_written.onnx", **traced)

    expected = network(image).detach().numpy()
    np.save(folder / "input.npy", image.numpy())
    np.save(folder / "expected.npy", expected)
    for name in ("dynamo.onnx", "torchscript.onnx", "hand_written.onnx"):
        (output,) = opgraft.onnxruntime.session(folder / name).run(None, {"image": image.numpy()})
        np.testing.assert_allclose(output, expected, rtol=0, atol=1e-5)
        print(f"{name}: ONNX Runtime agrees with PyTorch")


if __name__ == "__main__":
    output_folder = Path(sys.argv[1])
    output_folder.mkdir(parents=True, exist_ok=True)
    export(output_folder)
