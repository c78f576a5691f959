"""Deformable attention beside NVIDIA's plugin, and beside the engine that TensorRT makes of the exported graph."""

import functools
import itertools
import subprocess
from collections.abc import Iterator
from pathlib import Path

import onnx
import torch
from common.jobs import BUILD, engine_job, operator_job
from torch.nn import functional

from operators.comparison import HALF_TOLERANCE, Comparison, Peer, relative_error, unwritten

Maps = tuple[tuple[int, int], ...]
DECODER_MAPS: Maps = ((80, 80), (40, 40), (20, 20))
ENCODER_MAPS: Maps = ((100, 167), (50, 84), (25, 42), (13, 21))
INPUT_NAMES = ("value", "locations", "weights")


class Exported(torch.nn.Module):
    """What models without a plugin compute: a grid_sample for each level, and a weighted sum."""

    def __init__(self, maps: Maps) -> None:
        super().__init__()
        self.maps = maps

    def forward(self, value: torch.Tensor, locations: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
        batch, _, heads, channels = (int(extent) for extent in value.shape)
        queries = int(weights.shape[1])
        planes = torch.split(value.permute(0, 2, 3, 1).flatten(0, 1), [h * w for h, w in self.maps], dim=2)
        grids = (2 * locations - 1).transpose(1, 2).flatten(0, 1)
        samples = [
            functional.grid_sample(plane.reshape(-1, channels, *size), grids[:, :, level], align_corners=False)
            for level, (plane, size) in enumerate(zip(planes, self.maps, strict=True))
        ]
        sums = (torch.cat(samples, dim=-1) * weights.transpose(1, 2).reshape(batch * heads, 1, queries, -1)).sum(-1)
        return sums.reshape(batch, heads, channels, queries).permute(0, 3, 1, 2)


def export(maps: Maps, shapes: list[torch.Size], model: Path) -> None:
    """All in fp16, which is TensorRT at its fastest. It is traced in fp32, as tracing it in fp16 can crash PyTorch."""
    inputs = tuple(torch.rand(shape) for shape in shapes)
    torch.onnx.export(Exported(maps), inputs, model, input_names=INPUT_NAMES, opset_version=16, dynamo=False)
    traced = onnx.load(model)
    for value in [*traced.graph.input, *traced.graph.output]:
        value.type.tensor_type.elem_type = onnx.TensorProto.FLOAT16
    for tensor in (node.attribute[0].t for node in traced.graph.node if node.op_type == "Constant"):
        if tensor.data_type == onnx.TensorProto.FLOAT:
            tensor.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(tensor).astype("float16")))
    onnx.save(traced, model)


def engine_of(name: str, maps: Maps, inputs: list[torch.Tensor]) -> Path:
    """It is built once."""
    engine = BUILD / f"bench/attention-{name}.engine"
    if not engine.exists():
        model = engine.with_suffix(".onnx")
        export(maps, [tensor.shape for tensor in inputs], model)
        command = [
            f"{BUILD}/bin/opgraft",
            "build",
            str(model),
            "-o",
            str(engine),
            "--no-fuse-attention",
            "--no-compare",
        ]
        subprocess.run(command, check=True, capture_output=True)
    return engine


def pixel_centres(maps: Maps) -> torch.Tensor:
    axes = [[(torch.arange(extent) + 0.5) / extent for extent in size] for size in maps]
    return torch.cat([torch.cartesian_prod(*pair).flip(1) for pair in axes])


def attention_of(
    title: str,
    maps: Maps,
    *,
    batch: int = 1,
    queries: int | None = None,
    head: tuple[int, int, int] = (8, 32, 4),
    nearby: bool = False,
    engine: str | None = None,
) -> Comparison:
    """Without `queries`, each pixel is one. Locations are uniform, or `nearby`: two pixels from the query's own."""
    heads, channels, points = head
    sizes = [height * width for height, width in maps]
    is_encoder = queries is None
    queries = queries or sum(sizes)
    shapes = torch.tensor(maps, dtype=torch.int32)
    starts = torch.tensor([0, *itertools.accumulate(sizes[:-1])], dtype=torch.int32)
    value = torch.randn(batch, sum(sizes), heads, channels).half()
    locations = torch.rand(batch, queries, heads, len(maps), points, 2)
    if nearby:
        locations = pixel_centres(maps).view(-1, 1, 1, 1, 2) + 2 * torch.randn_like(locations) / shapes.flip(1)[:, None]
    locations = locations.half()
    weights = torch.randn(batch, queries, heads, len(maps) * points).softmax(-1).view(locations.shape[:-1]).half()

    expected = Exported(maps)(value.double(), locations.double(), weights.double())
    inputs = [value, shapes, starts, locations, weights]
    call = functools.partial(operator_job, "MultiscaleDeformableAttnPlugin_TRT", {}, inputs)
    jobs = {"opgraft": call([unwritten(*expected.shape)]), "NVIDIA": call([unwritten(*expected.shape)], nvidia=True)}
    if engine:
        sampled = [value, locations, weights]
        jobs["graph"] = engine_job(engine_of(engine, maps, sampled), dict(zip(INPUT_NAMES, sampled, strict=True)))
    for job in jobs.values():
        job()
    errors = {name: relative_error(job.outputs[0], expected) for name, job in jobs.items()}

    peers = {"NVIDIA's plugin": Peer(jobs["NVIDIA"], 2 if is_encoder else 1.5, errors["NVIDIA"])}
    if engine:
        peers["TensorRT's graph"] = Peer(jobs["graph"], None if is_encoder else 6, errors["graph"])
    return Comparison(f"Deformable attention, {title}", jobs["opgraft"], peers, errors["opgraft"], HALF_TOLERANCE)


def decoder() -> Iterator[Comparison]:
    yield attention_of("decoder: 300 queries, 8400 values", DECODER_MAPS, queries=300, engine="decoder")
    odd_maps = ((77, 91), (39, 46), (19, 23))
    yield attention_of("decoder: 317 queries, 7 heads of 24, 5 points", odd_maps, queries=317, head=(7, 24, 5))
    yield attention_of("decoder: batch 10", DECODER_MAPS, queries=300, batch=10)


def encoder() -> Iterator[Comparison]:
    yield attention_of("encoder: 22,223 queries", ENCODER_MAPS, engine="encoder")
    yield attention_of("encoder: points near their query", ENCODER_MAPS, nearby=True)
    odd_maps = ((97, 151), (49, 76), (25, 38))
    yield attention_of("encoder: 19,321 queries, 7 heads of 24, 5 points", odd_maps, head=(7, 24, 5))
    yield attention_of("encoder: batch 10", ENCODER_MAPS, batch=10)
