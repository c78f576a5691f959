"""Whole fp16 engines at batch 1, as `opgraft convert` and `opgraft build` make them."""

from collections.abc import Iterator
from pathlib import Path

import onnx
from agreement import share_in_common
from common.jobs import engine_job
from common.timing import Row, time_on_gpu
from models import SETTINGS, Network, between, opgraft


def build(model: Path, *flags: str) -> Path:
    """An engine from an earlier run is kept. The shared timing cache gives every engine the same convolutions."""
    engine = model.with_suffix(".engine")
    if not engine.exists():
        opgraft("build", model, "-o", engine, "--fp16", "--timing-cache", model.with_name("timing-cache"), *flags)
    return engine


def whole_engines(network: Network) -> Iterator[Row]:
    convolutions = network.work / f"{network.path.stem}-convolutions.onnx"
    onnx.save(between(network.model, [network.input], network.detect_node.input), convolutions)
    for setting in SETTINGS:
        engines = {
            "convolutions alone": build(convolutions),
            "opgraft Detect": build(network.convert(setting, "fused")),
            "NVIDIA EfficientNMS": build(network.convert(setting, "efficient", "--keep-decode"), "--stock-plugins"),
            "NVIDIA BatchedNMS": build(network.convert(setting, "batched", "--keep-decode"), "--stock-plugins"),
        }
        jobs = {title: engine_job(path, {network.input: network.images[:1].cuda()}) for title, path in engines.items()}
        row: Row = {"work": network.title, "setting": setting.name, "times": time_on_gpu(jobs)}
        # The plugins' engines decode in fp16, which has steps of half a pixel here.
        row["agreement"] = {
            title: share_in_common(
                jobs["opgraft Detect"].outputs, jobs[f"NVIDIA {title}"].outputs, pixels=2, score=0.01
            )
            for title in ("EfficientNMS", "BatchedNMS")
        }
        yield row
