"""The real models, their outputs on real photos, and the two settings that are measured."""

import functools
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnx
import onnxruntime
import torch
from common.jobs import BUILD

SIZE = 640
PHOTOS = 32


@dataclass(frozen=True)
class Setting:
    name: str
    score: float
    iou: float
    keep: int


SETTINGS = (Setting("deploy", 0.25, 0.45, 100), Setting("validate", 0.001, 0.65, 300))


def opgraft(*arguments: object) -> None:
    subprocess.run([BUILD / "bin/opgraft", *map(str, arguments)], check=True)


def session(model: onnx.ModelProto, threads: int = 0) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.register_custom_ops_library(str(BUILD / "lib/libopgraft_ops.so"))
    return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])


def between(model: onnx.ModelProto, inputs: Sequence[str], outputs: Sequence[str]) -> onnx.ModelProto:
    return onnx.utils.Extractor(onnx.shape_inference.infer_shapes(model)).extract_model(list(inputs), list(outputs))


def letterbox(path: Path, size: int = SIZE) -> torch.Tensor:
    image = cv2.imread(str(path))
    assert image is not None, path
    height, width = (round(side * size / max(image.shape[:2])) for side in image.shape[:2])
    top, left = (size - height) // 2, (size - width) // 2
    canvas = np.full((size, size, 3), 114, np.uint8)
    canvas[top : top + height, left : left + width] = cv2.resize(image, (width, height))
    return torch.from_numpy(canvas).flip(2).permute(2, 0, 1).contiguous() / 255


def to_corners(boxes: torch.Tensor) -> torch.Tensor:
    return torch.cat([boxes[..., :2] - boxes[..., 2:] / 2, boxes[..., :2] + boxes[..., 2:] / 2], dim=-1)


class Network:
    """A YOLO export, run on the CPU over the first photos of the COCO sample."""

    def __init__(self, title: str, path: Path, photos: Path, work: Path) -> None:
        self.title = title
        self.path = path
        self.photos = photos
        self.work = work
        self.model = onnx.load(path)
        self.input = self.model.graph.input[0].name
        self.output = self.model.graph.output[0].name
        is_half = self.model.graph.input[0].type.tensor_type.elem_type == onnx.TensorProto.FLOAT16
        images = torch.stack([letterbox(photo) for photo in sorted(photos.iterdir())[:PHOTOS]])
        self.images = images.half() if is_half else images

    def convert(self, setting: Setting, form: str, *flags: str) -> Path:
        path = self.work / f"{self.path.stem}-{form}-{setting.name}.onnx"
        selection = ["--score", setting.score, "--iou", setting.iou, "--max-det", setting.keep, "--multi-label"]
        opgraft("convert", self.path, "-o", path, "--nms", form, *selection, *flags)
        return path

    @functools.cached_property
    def detect_node(self) -> onnx.NodeProto:
        graph = onnx.load(self.convert(SETTINGS[0], "fused")).graph
        nodes: list[onnx.NodeProto] = list(graph.node)
        return next(node for node in nodes if node.op_type == "Detect")

    def detect_attributes(self, setting: Setting) -> dict[str, Any]:
        values = {field.name: onnx.helper.get_attribute_value(field) for field in self.detect_node.attribute}
        values = {name: value.decode() if isinstance(value, bytes) else value for name, value in values.items()}
        return values | {"score_threshold": setting.score, "iou_threshold": setting.iou, "max_detections": setting.keep}

    def values(self, names: Sequence[str], images: int = PHOTOS) -> list[torch.Tensor]:
        runner = session(between(self.model, [self.input], names))
        results = [runner.run(names, {self.input: image[None].numpy()}) for image in self.images[:images]]
        return [torch.from_numpy(np.concatenate(parts)) for parts in zip(*results, strict=True)]

    @functools.cached_property
    def decoded(self) -> torch.Tensor:
        return self.values([self.output])[0].float()

    @property
    def has_objectness(self) -> bool:
        rows, columns = (dim.dim_value for dim in self.model.graph.output[0].type.tensor_type.shape.dim[1:])
        return bool(rows > columns)

    def boxes_and_scores(self) -> tuple[torch.Tensor, torch.Tensor]:
        """[B,N,1,4] corners and [B,N,C], on the GPU."""
        rows = self.decoded.cuda() if self.has_objectness else self.decoded.cuda().transpose(1, 2)
        scores = rows[..., 4:5] * rows[..., 5:] if self.has_objectness else rows[..., 4:]
        return to_corners(rows[..., None, :4]).contiguous(), scores.contiguous()
