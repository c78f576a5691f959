"""Lowering fuses exported deformable attention, and leaves alone what only looks like it."""

import json
from collections import Counter

import cv2
import numpy as np
import onnx
import opgraft
import pytest
from attention_exports import FAMILIES, export, inputs
from support import DATA, cli
from surgery import session


def lowered(path, *flags):
    """The lowered file, what the command said, and how many nodes of each operator it has."""
    output = path.with_name("lowered.onnx")
    said = cli("lower", path, "-o", output, "--tensorrt", "8.5", *flags).stdout
    return output, said, Counter(node.op_type for node in onnx.load(output).graph.node)


def outputs_of(path, image, query):
    return session(path).run(None, {"image": np.asarray(image), "query": np.asarray(query)})


def fused_types(path):
    graph = onnx.load(path).graph
    types = {value.name: value.type.tensor_type.elem_type for value in graph.value_info}
    nodes = [node for node in graph.node if node.op_type == "DeformableAttention"]
    return {tuple(onnx.TensorProto.DataType.Name(types[node.input[i]]) for i in (0, 3, 4)) for node in nodes}


@pytest.mark.parametrize(
    ("family", "dynamic", "dynamo"),
    [(family, dynamic, False) for family in FAMILIES for dynamic in ["", "batch", "all"]] + [("d-fine", "batch", True)],
)
def test_each_family_is_fused_and_answers_as_pytorch_does(tmp_path, family, dynamic, dynamo):
    module = export(tmp_path / "a.onnx", family, dynamic=dynamic, dynamo=dynamo)
    path, said, counts = lowered(tmp_path / "a.onnx")
    assert "fused 1 deformable attention" in said
    assert (counts["DeformableAttention"], counts["GridSample"], counts["ReduceSum"]) == (1, 0, 0)
    if dynamic != "all":
        # Only the nodes that flatten the levels for the projection still move any data.
        assert (counts["Split"], counts["Transpose"], counts["Sub"]) == (0, len(FAMILIES[family]), 0)
    given = inputs(3 if dynamic else 2, (9, 5) if dynamic == "all" else (6, 10))
    np.testing.assert_allclose(outputs_of(path, *given)[0], module(*given), atol=1e-5)


def test_half_precision_keeps_the_locations_exact(tmp_path):
    module = export(tmp_path / "a.onnx", "d-fine", dynamic="batch")
    path, _, _ = lowered(tmp_path / "a.onnx", "--fp16")
    assert fused_types(path) == {("FLOAT16", "FLOAT", "FLOAT16")}
    np.testing.assert_allclose(outputs_of(path, *inputs())[0], module(*inputs()), atol=1e-2)


def test_a_model_that_is_in_half_precision_already_is_fused(tmp_path):
    module = export(tmp_path / "a.onnx", "deformable-detr", half=True)
    path, _, _ = lowered(tmp_path / "a.onnx")
    assert fused_types(path) == {("FLOAT16",) * 3}
    halves = [each.half() for each in inputs()]
    np.testing.assert_allclose(outputs_of(path, *halves)[0], module(*inputs()), atol=1e-2)


def test_locations_that_are_float64_by_accident_are_fused(tmp_path):
    module = export(tmp_path / "a.onnx", "deformable-detr")
    model = onnx.load(tmp_path / "a.onnx")
    doubling = next(node for node in model.graph.node if node.output[0] == first(model, "Sub").input[0])
    for node in [doubling, first(model, "Sub")]:
        for i, name in enumerate(node.input):
            if name != doubling.output[0]:
                node.input[i] = f"{name}_wide"
                model.graph.node.append(onnx.helper.make_node("Cast", [name], [node.input[i]], to=11))
    onnx.save(model, tmp_path / "a.onnx")
    path, _, counts = lowered(tmp_path / "a.onnx")
    assert (counts["DeformableAttention"], counts["GridSample"]) == (1, 0)
    np.testing.assert_allclose(outputs_of(path, *inputs())[0], module(*inputs()), atol=1e-5)


def first(model, op_type, attribute=None):
    nodes = [node for node in model.graph.node if node.op_type == op_type]
    return next(node for node in nodes if not attribute or attribute in node.attribute)


def expose_samples(model):
    model.graph.output.append(onnx.helper.make_tensor_value_info(first(model, "GridSample").output[0], 1, [None] * 4))


def swap_levels(model):
    first(model, "Concat", onnx.helper.make_attribute("axis", -1)).input.reverse()


def mix_heads_and_channels(model):
    first(model, "Transpose", onnx.helper.make_attribute("perm", [0, 2, 3, 1])).attribute[0].ints[:] = [0, 3, 2, 1]


@pytest.mark.parametrize(
    ("sampling", "edit", "why"),
    [
        ({"padding_mode": "border"}, None, "zeros outside"),
        ({"align_corners": True}, None, "align_corners 0"),
        ({"mode": "nearest"}, None, "bilinearly"),
        ({}, expose_samples, "also used elsewhere"),
        ({}, swap_levels, "other numbers"),
        ({}, mix_heads_and_channels, "other numbers"),
    ],
)
def test_a_near_miss_is_left_alone(tmp_path, sampling, edit, why):
    export(tmp_path / "a.onnx", "d-fine", **sampling)
    if edit:
        model = onnx.load(tmp_path / "a.onnx")
        edit(model)
        onnx.save(model, tmp_path / "a.onnx")
    path, said, counts = lowered(tmp_path / "a.onnx")
    assert why in said
    assert (counts["DeformableAttention"], counts["GridSample"]) == (0, 2)
    for got, wanted in zip(outputs_of(path, *inputs()), outputs_of(tmp_path / "a.onnx", *inputs()), strict=True):
        np.testing.assert_allclose(got, wanted, atol=1e-5)


def test_the_verdict_names_the_graft_and_it_can_be_declined(tmp_path):
    export(tmp_path / "a.onnx", "rt-detr-v2")
    model = opgraft.Model.load(tmp_path / "a.onnx")
    nodes = model.judge("10.3").nodes
    assert sorted(node.name for node in nodes) == sorted(
        node.name for node in onnx.load(tmp_path / "a.onnx").graph.node
    )
    samplers = [node for node in nodes if node.op_type == "GridSample"]
    assert [(node.verdict, "opgraft::DeformableAttention" in node.reason) for node in samplers] == [
        ("grafted", True)
    ] * 2
    assert "grafted" not in {node.verdict for node in model.judge("10.3", fuse_attention=False).nodes}
    for flag in ["--no-fuse-attention", "--stock-plugins"]:
        assert lowered(tmp_path / "a.onnx", flag)[2]["GridSample"] == 2


def overlaps(box, boxes):
    shared = np.clip(np.minimum(box[2:], boxes[:, 2:]) - np.maximum(box[:2], boxes[:, :2]), 0, None).prod(1)
    return shared / ((box[2:] - box[:2]).prod() + (boxes[:, 2:] - boxes[:, :2]).prod(1) - shared)


@pytest.mark.data
@pytest.mark.parametrize("flags", [[], ["--fp16"]])
def test_deim_finds_its_reference_detections(tmp_path, flags):
    (tmp_path / "a.onnx").write_bytes((DATA / "tasks/deimv2-atto.onnx").read_bytes())
    path, _, counts = lowered(tmp_path / "a.onnx", *flags)
    assert (counts["DeformableAttention"], counts["GridSample"]) == (3, 0)
    assert fused_types(path) == {("FLOAT16", "FLOAT", "FLOAT16") if flags else ("FLOAT",) * 3}
    runner = session(path)
    photos = json.loads((DATA / "tasks/reference.json").read_text())["models"]["tasks/deimv2-atto.onnx"]["images"]
    for name, reference in photos.items():
        photo = cv2.imread(str(DATA / name), cv2.IMREAD_COLOR_RGB)
        planes = cv2.resize(photo, (320, 320)).transpose(2, 0, 1)[None].astype(np.float32) / 255
        feeds = {"images": planes, "orig_target_sizes": np.array([photo.shape[1::-1]])}
        labels, boxes, scores = (each[0] for each in runner.run(["labels", "boxes", "scores"], feeds))
        for wanted in reference["detections"]:
            alike = (labels == wanted["cls"]) & (abs(scores - wanted["score"]) <= 0.02)
            assert overlaps(np.array(wanted["xyxy"]), boxes[alike]).max(initial=0) >= 0.95, (name, wanted)
