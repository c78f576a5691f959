"""Runs converted models in stock ONNX Runtime, and post-processes in plain NumPy to compare."""

import json

import numpy as np
import onnx
import onnxruntime
from support import OPS_LIBRARY, cli


def convert(model, output, *flags):
    cli("convert", model, "-o", output, *flags)
    return output


def info(model):
    return json.loads(next(p.value for p in onnx.load(model).metadata_props if p.key == "opgraft.detector"))


def op_types(model):
    return [node.op_type for node in onnx.load(model).graph.node]


def attributes(model, op_type="Detect"):
    (node,) = (node for node in onnx.load(model).graph.node if node.op_type == op_type)
    values = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
    return {name: value.decode() if isinstance(value, bytes) else value for name, value in values.items()}


def session(model, plugins=True):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    if plugins:
        options.register_custom_ops_library(str(OPS_LIBRARY))
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def feed(runner, images):
    (image,) = runner.get_inputs()
    values = runner.run(None, {image.name: images.astype(np.float16 if "16" in image.type else np.float32)})
    return {output.name: value for output, value in zip(runner.get_outputs(), values, strict=True)}


def run(model, images, plugins=True):
    return feed(session(model, plugins), images)


def as_rows(outputs, names):
    """Per image, an array with a row of box, score and class for each detection."""
    counts, boxes, scores, classes = (outputs[names[key]] for key in ("count", "boxes", "scores", "classes"))
    return [np.column_stack([boxes[i], scores[i], classes[i]])[:n] for i, n in enumerate(counts.ravel())]


def detect(model, images, plugins=True):
    return as_rows(run(model, images, plugins), info(model)["outputs"])


def overlap(box, others, diou=0):
    low, high = np.maximum(box[:2], others[:, :2]), np.minimum(box[2:], others[:, 2:])
    shared = np.clip(high - low, 0, None).prod(1)
    iou = shared / ((box[2:] - box[:2]).prod() + (others[:, 2:] - others[:, :2]).prod(1) - shared)
    if not diou:
        return iou
    apart = (((box[:2] + box[2:] - others[:, :2] - others[:, 2:]) / 2) ** 2).sum(1)
    diagonal = ((np.maximum(box[2:], others[:, 2:]) - np.minimum(box[:2], others[:, :2])) ** 2).sum(1)
    return iou - (apart / diagonal) ** diou


def postprocess(boxes, scores, score=0.25, iou=0.45, keep=300, multi_label=False, agnostic=False, diou=0):
    """Greedy NMS for one image. `score` may hold a threshold per class."""
    passing = scores > np.asarray(score)
    if not multi_label:
        passing &= np.arange(scores.shape[1]) == scores.argmax(1)[:, None]
    rows, classes = np.nonzero(passing)
    left = np.column_stack([boxes[rows], scores[rows, classes], classes])
    left = left[np.argsort(-left[:, 4], kind="stable")]
    kept = []
    while len(left) and len(kept) < keep:
        kept.append(left[0])
        rivals = agnostic | (left[1:, 5] == left[0, 5])
        left = left[1:][~(rivals & (overlap(left[0, :4], left[1:, :4], diou) > iou))]
    return np.array(kept).reshape(-1, 6)


def assert_same_rows(found, expected, pixels=0.01, score=1e-5):
    """The same detections, by falling score. Those that nearly tie may change places."""
    assert len(found) == len(expected) > 0
    assert (np.diff(found[:, 4]) <= 0).all()
    close = (np.abs(found[:, None] - expected) <= [pixels] * 4 + [score, 0]).all(2)
    assert close.any(0).all() and close.any(1).all()
