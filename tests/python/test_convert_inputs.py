"""An export's input is read by what the graph does with it."""

import re

import numpy as np
import onnx
import onnx.parser
import opgraft
import pytest
import torch
from converted import assert_same_rows, convert, detect, info, postprocess
from exported_toys import (
    Exported,
    best_class,
    converted_fixture,  # noqa: F401
    refused_fixture,  # noqa: F401
)
from onnx import helper, numpy_helper
from support import cli, refusal
from toy_detectors import (
    HEIGHT,
    WIDTH,
    DistanceToy,
    YoloxToy,
    export,
    pictures,
    truth,
)


def retyped(path, element_type, shape, first):
    model = onnx.load(path)
    model.graph.input[0].CopyFrom(helper.make_tensor_value_info("bytes", element_type, shape))
    model.graph.node.insert(0, helper.make_node("Cast", ["last"], ["images"], to=onnx.TensorProto.FLOAT))
    model.graph.node.insert(0, helper.make_node("Transpose", ["same"], ["last"], perm=[0, 3, 1, 2]))
    inputs, attributes = (["bytes"] * 2, {}) if first == "Max" else (["bytes"], {"perm": [0, 1, 2, 3]})
    model.graph.node.insert(0, helper.make_node(first, inputs, ["same"], **attributes))
    onnx.save(model, path)
    return path


@pytest.mark.parametrize(
    ("element_type", "first"),
    [(onnx.TensorProto.UINT8, "Transpose"), (onnx.TensorProto.UINT8, "Max"), (onnx.TensorProto.FLOAT, "Transpose")],
)
def test_channels_last_and_scaling_in_the_graph(element_type, first, tmp_path):
    toy, pixels = DistanceToy(), (pictures(1) * 255).round()
    original = export(Exported(toy, lambda *both: both, before=lambda x: x / 255), tmp_path / "toy.onnx")
    model = convert(retyped(original, element_type, [1, HEIGHT, WIDTH, 3], first), tmp_path / "out.onnx")
    assert info(model)["preprocessing"]["deviation"] == [1, 1, 1]
    (boxes,), (scores,) = truth(toy, pixels / 255)
    assert_same_rows(detect(model, pixels)[0], postprocess(boxes, scores))


def undone_by_a_batch_norm(path, shift):
    """Adds to the first convolution's biases what a BatchNormalization after it takes off again."""
    model = onnx.load(path)
    index, stem = next((i, node) for i, node in enumerate(model.graph.node) if node.op_type == "Conv")
    bias = next(each for each in model.graph.initializer if each.name == stem.input[2])
    bias.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(bias) + np.float32(shift), bias.name))
    values = {"scale": 1, "shift": 0, "mean": shift, "variance": 1}
    model.graph.initializer.extend(numpy_helper.from_array(np.full(8, v, np.float32), k) for k, v in values.items())
    norm = helper.make_node("BatchNormalization", ["raw", *values], [stem.output[0]], epsilon=0.0)
    stem.output[0] = "raw"
    model.graph.node.insert(index + 1, norm)
    onnx.save(model, path)


@pytest.mark.parametrize("shift", [0, 16])
@pytest.mark.parametrize("folded", [False, True])
def test_scaling_that_is_folded_into_the_first_convolution_is_noticed(folded, shift, tmp_path):
    toy, pixels = DistanceToy(), (pictures(1) * 255).round()
    (boxes,), (scores,) = truth(toy, pixels / 255)
    for index, stem in enumerate(toy.stems):
        stem.weight.data /= 255 if folded else 1
        copy = torch.nn.Conv2d(8, 8, 1, bias=False)
        torch.nn.init.dirac_(copy.weight)
        toy.stems[index] = torch.nn.Sequential(stem, copy)
    original = export(toy, tmp_path / "toy.onnx")
    if shift:
        undone_by_a_batch_norm(original, shift)
    flags = ["--mean", "0", "--std", "1"] if folded else []
    if folded:
        assert " ".join(flags) in refusal("convert", original, "-o", tmp_path / "out.onnx")
        opgraft.convert(original, mean=0, deviation=1).save(tmp_path / "python.onnx")
        assert info(tmp_path / "python.onnx")["preprocessing"]["deviation"] == [1, 1, 1]
    model = convert(original, tmp_path / "out.onnx", *flags)
    deviation = info(model)["preprocessing"]["deviation"][0]
    assert_same_rows(detect(model, pixels / deviation)[0], postprocess(boxes, scores), score=1e-4)


def scaling_layer(kind):
    layer = kind(3).eval() if kind is torch.nn.BatchNorm2d else kind(3, 3, 1, bias=False)
    layer.weight.data = (
        torch.full((3,), 1 / 255) if kind is torch.nn.BatchNorm2d else torch.eye(3)[..., None, None] / 255
    )
    return layer


@pytest.mark.parametrize(
    "before",
    [
        lambda x: x.clamp(0, 255) / 255,
        lambda x: torch.nn.functional.pad(x[..., 1:], (1, 0)) / 255,
        scaling_layer(torch.nn.BatchNorm2d),
        scaling_layer(torch.nn.Conv2d),
    ],
    ids=["clip", "pad", "norm", "convolution"],
)
def test_scaling_is_seen_behind_and_in_other_operators(before, converted):
    model = converted(Exported(DistanceToy(), lambda *both: both, before))
    assert info(model)["preprocessing"]["deviation"] == [1, 1, 1]


def test_a_graph_that_subtracts_its_mean_gets_none_from_the_family(converted):
    module = Exported(
        YoloxToy(decoded=True), lambda *both: torch.cat(best_class(*both), -1), lambda x: (x - 0.45) / 0.2
    )
    assert info(converted(module))["preprocessing"]["deviation"] == [255] * 3


@pytest.mark.parametrize(
    "reverse",
    [lambda x: x[:, [2, 1, 0]], lambda x: x.flip(1), lambda x: torch.cat(x.split(1, 1)[::-1], 1)],
    ids=["gather", "slice", "split"],
)
def test_a_graph_that_reverses_the_colours_gets_them_the_other_way(reverse, converted):
    module = Exported(DistanceToy(), lambda *both: both, reverse)
    assert info(converted(module))["preprocessing"]["bgr"]
    assert info(converted(module, "--bgr"))["preprocessing"]["bgr"]
    assert not info(converted(Exported(DistanceToy(), lambda *both: both, lambda x: reverse(x.flip(1)))))[
        "preprocessing"
    ]["bgr"]


def halved(x):
    return torch.nn.functional.interpolate(x, scale_factor=0.5, mode="bilinear")


@pytest.mark.parametrize("before", [halved, lambda x: torch.nn.functional.pad(x, (0, 0, 16, 16))])
def test_boxes_in_a_picture_of_the_graphs_own_are_refused_with_where_to_cut(before, refused, tmp_path):
    module = Exported(DistanceToy(), lambda *both: both, before)
    ((tensor, size),) = re.findall(r"graph extract --input (\S+)` and give --size (\w+)", refused(module))
    cli("graph", "extract", tmp_path / "toy.onnx", "--input", tensor, "-o", tmp_path / "cut.onnx")
    inner = before(torch.from_numpy(pictures(1))).numpy()
    (boxes,), (scores,) = truth(module.toy, inner)
    (found,) = detect(convert(tmp_path / "cut.onnx", tmp_path / "out.onnx", "--size", size), inner)
    assert_same_rows(found, postprocess(boxes, scores), score=1e-4)


def test_boxes_that_the_graph_scales_back_are_read(converted):
    module = Exported(DistanceToy(), lambda boxes, scores: (2 * boxes, scores), halved)
    (boxes,), (scores,) = truth(module.toy, halved(torch.from_numpy(pictures(1))).numpy())
    assert_same_rows(detect(converted(module), pictures(1))[0], postprocess(2 * boxes, scores), score=1e-4)
