"""--layout FILE describes an export that no table has."""

import json

import numpy as np
import onnx
import onnx.parser
import pytest
import torch
from converted import convert, detect
from detections import detect_json
from exported_toys import PREPARED, SIZE, Exported, Heads, assert_finds_its_objects, converted_fixture, refused_fixture  # noqa: F401
from onnx import numpy_helper
from support import DEMO, refusal
from toy_detectors import (
    AnchorToy,
    DistanceToy,
)


def layout_file(folder, **members):
    (folder / "layout.json").write_text(json.dumps(members))
    return folder / "layout.json"


def test_a_layout_file_describes_any_other_order(refused, converted, tmp_path):
    toy = DistanceToy()
    module = Exported(toy, lambda b, s: torch.cat([s, (b / SIZE)[..., [0, 2, 1, 3]], torch.zeros_like(b[..., :1])], -1))
    assert "the model turns" in refused(module)
    layout = {"stage": "candidates", "outputs": ["[B, N, classes x1 x2 y1 y2 skip]"], "space": "fractions"}
    file = layout_file(tmp_path, family="yolov8", **layout)
    model = converted(module, "--layout", file)
    assert_finds_its_objects(model, toy)
    scene = [DEMO / "scene.png"]
    assert detect_json(tmp_path / "toy.onnx", scene, "--layout", file) == detect_json(model, scene) != [[]]
    assert "converted already" in refusal("convert", model, "-o", tmp_path / "no.onnx", "--layout", file)
    assert "not the shapes in --layout" in refused(AnchorToy("raw"), "--layout", file)


@pytest.mark.parametrize(
    ("members", "part"),
    [
        ({"outputs": ["[B, N, x1 y1 x2 h classes]"]}, "a box is"),
        ({"outputs": ["[B, N, cx cy w h score]"]}, "a score and a class"),
        ({"outputs": ["[B, N, cx cy w h clases]"]}, "'clases' is no role"),
        ({"outputs": ["[B, N, raw classes]"]}, "need a coding"),
        ({"outputs": ["[B, N, cx cy w h classes]"], "coding": "polar"}, "'polar' is no coding"),
        ({"outputs": ["[B, N, cx cy w h classes]"], "units": "pixels"}, "'units' is no member"),
    ],
)
def test_a_faulty_layout_file_is_refused_by_name(members, part, refused, tmp_path):
    line = refused(DistanceToy(), "--layout", layout_file(tmp_path, stage="candidates", **members))
    assert "layout.json" in line and part in line


def test_split_heads_are_told_apart_by_their_sigmoid_or_their_names(refused, converted, tmp_path):
    toy = DistanceToy(bins=16, classes=8)
    assert_finds_its_objects(converted(Heads(toy, lambda box, logits: [logits.sigmoid(), box])), toy)
    unmarked = Heads(toy, lambda box, logits: [logits, box])
    assert "which output of a grid holds the boxes" in refused(unmarked, "--family", "yolov8")
    logits, box = (output.name for output in onnx.load(tmp_path / "toy.onnx").graph.output[:2])
    outputs = [f"{box} [B, raw, H, W]", f"{logits} [B, classes, H, W]"]
    file = layout_file(tmp_path, stage="heads", outputs=outputs, coding="distances", family="yolov8")
    assert_finds_its_objects(converted(unmarked, "--layout", file), toy)


def test_a_layouts_name_chooses_between_outputs_of_one_shape(refused, converted, tmp_path):
    toy = DistanceToy()
    module = Exported(toy, lambda b, s: (torch.cat([b, s], -1), torch.cat([b, s / 2], -1)))
    layout = {"stage": "candidates", "coding": "distances", "family": "yolov8"}
    assert "other names" in refused(
        module, "--layout", layout_file(tmp_path, outputs=["nonesuch [B, N, x1 y1 x2 y2 classes]"], **layout)
    )
    first = onnx.load(tmp_path / "toy.onnx").graph.output[0].name
    file = layout_file(tmp_path, outputs=[f"{first} [B, N, x1 y1 x2 y2 classes]"], **layout)
    assert_finds_its_objects(converted(module, "--layout", file), toy)


def test_too_few_names_drop_no_class_of_a_layout(refused, tmp_path):
    (tmp_path / "names.txt").write_text("a\nb\n")
    file = layout_file(tmp_path, stage="candidates", outputs=["[B, N, x1 y1 x2 y2 classes]"], family="yolov8")
    module = Exported(DistanceToy(classes=3), lambda b, s: torch.cat([b, s], -1))
    assert "3 columns for classes but 2" in refused(module, "--layout", file, "--names", tmp_path / "names.txt")


def final_list(path, scores, count):
    """Every row is a box of its own, which a real NMS keeps."""
    rows = len(scores)
    boxes = np.arange(rows, dtype=np.float32)[None, :, None] * np.float32([1, 0, 1, 0]) + np.float32([0, 0, 1, 1])
    constants = {"all": boxes, "each": np.float32(scores)[None, None], "most": np.int64([rows]), "two": np.int64(2)}
    constants |= {"none": np.float32(0), "counted": np.int32([count]), "first": np.int64(0)}
    graph = """g (float[1,3,32,32] x) => (float[1,N,4] b, float[1,N] s, float[1,N] c, int32[1] n) {
        mean = ReduceMean<keepdims = 0>(x)  zero = Mul(mean, none)  scores = Add(each, zero)
        kept = NonMaxSuppression(all, scores, most)  best = Gather<axis = 1>(kept, two)
        rank = Shape(best)  length = Gather(rank, first)  step = Div(two, two)  which = Range(first, length, step)
        b = Gather<axis = 1>(all, which)  line = Gather(scores, first)  s = Gather<axis = 1>(line, which)
        c = Mul(s, none)  n = Identity(counted) }"""
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> {graph}')
    model.graph.initializer.extend(numpy_helper.from_array(np.asarray(v), name) for name, v in constants.items())
    onnx.save(model, path)
    outputs = ["b [B, N, x1 y1 x2 y2]", "s [B, N, score]", "c [B, N, class]"]
    (path.parent / "names.txt").write_text("a\n")
    flags = ["--layout", layout_file(path.parent, stage="suppressed", outputs=outputs)]
    return [path, *flags, *PREPARED, "--names", path.parent / "names.txt"]


def test_a_long_list_keeps_its_best_rows(tmp_path):
    scores = np.linspace(0.3, 0.9, 1500)
    model, *flags = final_list(tmp_path / "list.onnx", scores, 1500)
    (found,) = detect(convert(model, tmp_path / "out.onnx", *flags), np.zeros((1, 3, 32, 32)))
    np.testing.assert_allclose(found[:, 4], scores[::-1][:300], rtol=1e-6)


def test_rows_beyond_a_count_are_not_taken_for_objects(tmp_path):
    arguments = final_list(tmp_path / "list.onnx", [0.9, 0.8, 0.7], 1)
    assert "'n' seems to count its rows" in refusal("convert", *arguments, "-o", tmp_path / "no.onnx")
