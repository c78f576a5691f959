"""Segmentation, pose and oriented boxes in fp16 at batch 1: the whole engine, and the time from heads to results."""

import functools
import importlib
import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import onnx
import torch
from common.jobs import BUILD, engine_job
from common.timing import Row, time_on_cpu, time_on_gpu
from engines import build
from models import between, letterbox, opgraft, session
from task_peers import IOU, SCORE, postprocess

MODELS = (
    ("segment", "yolov8n-seg", "images/bus.jpg"),
    ("pose", "yolov8n-pose", "images/bus.jpg"),
    ("obb", "yolov8n-obb", "aerial/harbour.jpg"),
)
OWN_OPERATORS = ("Detect", "DetectRotated", "GatherKept", "AssembleMasks")


def cut_at_heads(converted: Path) -> Path:
    model = onnx.load(converted)
    nodes = [node for node in model.graph.node if node.op_type in OWN_OPERATORS]
    heads = {name for node in nodes for name in node.input} - {name for node in nodes for name in node.output}
    path = converted.with_stem(f"{converted.stem}-convolutions")
    onnx.save(between(model, [model.graph.input[0].name], sorted(heads)), path)
    return path


@functools.cache
def measure(task: str, export: Path, photo: Path, work: Path) -> tuple[Row, Row]:
    converted = work / export.name
    opgraft("convert", export, "-o", converted, "--score", SCORE, "--iou", IOU)
    runner = session(onnx.load(export))
    (port,) = runner.get_inputs()
    inputs = {port.name: letterbox(photo, port.shape[2])[None].cuda()}
    network, whole = (engine_job(build(model), inputs) for model in (cut_at_heads(converted), converted))
    engines = time_on_gpu({"convolutions alone": network, "opgraft": whole})

    sys.path.insert(0, str(BUILD / "python"))
    detector = importlib.import_module("opgraft").Detector(build(converted))
    frame = torch.from_numpy(cv2.imread(str(photo))).cuda()
    outputs = [torch.from_numpy(it).cuda() for it in runner.run(None, {port.name: inputs[port.name].cpu().numpy()})]
    size = frame.shape[1], frame.shape[0]
    peer = functools.partial(postprocess, task, outputs, len(detector.class_names), port.shape[2], size)
    ours = functools.partial(detector, frame, bgr=True)
    results = time_on_cpu({"opgraft": ours, "PyTorch": peer})
    # What is left includes the letterbox and the launch.
    results["opgraft"] = {
        name: time - engines["convolutions alone"]["median"] for name, time in results["opgraft"].items()
    }
    counts = len(ours()), len(peer()[0])
    row = {"work": export.stem, "setting": photo.name}
    return row | {"times": engines}, row | {"times": results, "agreement": {"PyTorch": min(counts) / max(counts)}}


def rows_of(part: int, data: Path, work: Path) -> Iterator[Row]:
    for task, name, photo in MODELS:
        yield measure(task, data / f"tasks/{name}.onnx", data / photo, work)[part]


task_engines = functools.partial(rows_of, 0)
task_results = functools.partial(rows_of, 1)
