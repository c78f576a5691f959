"""The NMS forms, and the options that shape a converted model."""

import subprocess

import numpy as np
import onnx
import pytest
from converted import assert_same_rows, attributes, convert, detect, info, op_types, postprocess, run
from support import OPGRAFT, cli, refusal
from toy_detectors import AnchorToy, export, pictures, truth

FORMS = ["fused", "batched", "efficient", "onnx"]
TOY = AnchorToy()
BOXES, SCORES = truth(TOY, pictures(3))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return export(TOY, tmp_path_factory.mktemp("toy") / "toy.onnx", {"names": "['cat', \"hen's egg\", 'dog']"})


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.onnx"


SELECTIONS = {
    "defaults": ([], {}),
    "thresholds": (["--score", "0.4", "--iou", "0.2", "--max-det", "7"], {"score": 0.4, "iou": 0.2, "keep": 7}),
    "multi_label": (["--multi-label"], {"multi_label": True}),
    "agnostic": (["--agnostic"], {"agnostic": True}),
    "class_scores": (["--class-score", "cat=0.5", "--class-score", "2=0.1"], {"score": [0.5, 0.25, 0.1]}),
    "class_filter": (["--classes", "dog,hen's egg"], {"score": [2, 0.25, 0.25]}),
    "all_at_once": (
        ["--multi-label", "--agnostic", "--classes", "0,2", "--class-score", "dog=0.4"],
        {"multi_label": True, "agnostic": True, "score": [0.25, 2, 0.4]},
    ),
    "diou": (["--diou", "--iou", "0.2"], {"diou": 0.6, "iou": 0.2}),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("selection", SELECTIONS)
def test_every_form_selects_alike_in_a_batch_of_different_images(form, selection, original, out):
    flags, expect = SELECTIONS[selection]
    flags = [*flags, "--nms", form, "--batch", "dynamic"]
    if ("--diou" in flags and form != "fused") or ("--agnostic" in flags and form == "batched"):
        assert "--nms fused" in refusal("convert", original, "-o", out, *flags)
        return
    found = detect(convert(original, out, *flags), pictures(3), plugins=form != "onnx")
    for rows, boxes, scores in zip(found, BOXES, SCORES, strict=True):
        assert_same_rows(rows, postprocess(boxes, scores, **expect))


@pytest.mark.parametrize("form", FORMS)
def test_an_image_may_have_no_detections(form, original, out):
    assert len(detect(convert(original, out, "--nms", form, "--score", "1"), pictures(1))[0]) == 0


def test_nms_none_stops_after_decoding(original, out):
    outputs = run(convert(original, out, "--nms", "none", "--batch", "3"), pictures(3), plugins=False)
    np.testing.assert_allclose(outputs["boxes"], BOXES[:, :, None], atol=1e-3)
    np.testing.assert_allclose(outputs["scores"], SCORES, atol=1e-5)
    onnx.checker.check_model(out, full_check=True)


@pytest.mark.parametrize(("style", "padding", "class_type"), [("batched", -1, np.float32), ("efficient", 0, np.int32)])
def test_the_fused_operator_can_pass_for_a_classic_one(style, padding, class_type, original, tmp_path):
    fused = convert(original, tmp_path / "fused.onnx", "--outputs", style, "--score", "0.5")
    classic = convert(original, tmp_path / "classic.onnx", "--nms", style, "--score", "0.5")
    assert "Detect" in op_types(fused)
    found, expected = run(fused, pictures(1)), run(classic, pictures(1))
    assert [(name, value.dtype) for name, value in found.items()] == [(n, value.dtype) for n, value in expected.items()]
    for name, value in expected.items():
        np.testing.assert_allclose(found[name], value, atol=1e-3)
    count, _, _, classes = found.values()
    assert count.shape == (1, 1) and classes.dtype == class_type and classes[0, -1] == padding


def test_batched_nms_gets_attributes_that_nvidias_plugin_handles(original, out):
    node = attributes(convert(original, out, "--nms", "batched", "--max-det", "2000"), "BatchedNMSDynamic_TRT")
    assert node["keepTopK"] <= node["topK"] <= BOXES.shape[1]
    assert (node["clipBoxes"], node["plugin_namespace"]) == (0, "")


@pytest.mark.parametrize("flags", [[], ["--keep-decode"], ["--nms", "onnx"], ["--nms", "efficient"]])
def test_fp16_halves_the_weights_and_keeps_the_interface(flags, original, out):
    graph = onnx.load(convert(original, out, "--fp16", "--max-det", "5", *flags)).graph
    types = {tensor.name: tensor.data_type for tensor in graph.initializer}
    assert {types[node.input[1]] for node in graph.node if node.op_type == "Conv"} == {onnx.TensorProto.FLOAT16}
    assert graph.input[0].type.tensor_type.elem_type == onnx.TensorProto.FLOAT
    assert_same_rows(detect(out, pictures(1))[0], postprocess(BOXES[0], SCORES[0], keep=5), pixels=0.5, score=0.005)


@pytest.mark.parametrize("flags", [[], ["--fp16"]])
def test_detect_reads_the_convolutions_directly(flags, original, out):
    nodes = onnx.load(convert(original, out, *flags)).graph.node
    producers = {node.output[0]: node.op_type for node in nodes}
    assert (nodes[-1].op_type, [producers[name] for name in nodes[-1].input]) == ("Detect", ["Conv"] * 3)


def test_a_converted_model_passes_through(original, tmp_path):
    first = convert(original, tmp_path / "first.onnx", "--score", "0.4", "--multi-label", "--fit", "stretch")
    assert onnx.load(convert(first, tmp_path / "second.onnx")) == onnx.load(first)


@pytest.mark.parametrize("form", [*FORMS, "none"])
def test_a_converted_model_takes_new_settings_and_keeps_the_rest(form, original, out, tmp_path):
    first = convert(original, tmp_path / "first.onnx", "--nms", form, "--iou", "0.2", "--multi-label", "--bgr")
    convert(first, out, "--score", "0.4", "--batch", "3", *(["--nms", "fused"] if form == "none" else []))
    assert info(out)["preprocessing"]["bgr"] and info(out)["names"] == ["cat", "hen's egg", "dog"]
    assert_same_rows(detect(out, pictures(3))[2], postprocess(BOXES[2], SCORES[2], 0.4, 0.2, multi_label=True))


@pytest.mark.parametrize("form", ["batched", "efficient"])
def test_an_export_that_ends_in_a_stock_plugin_keeps_it(form, original, out, tmp_path):
    foreign = onnx.load(convert(original, tmp_path / "foreign.onnx", "--nms", form))
    del foreign.metadata_props[:]
    onnx.save(foreign, tmp_path / "foreign.onnx")
    convert(tmp_path / "foreign.onnx", out, "--score", "0.4", "--max-det", "9")
    assert op_types(out) == op_types(tmp_path / "foreign.onnx")
    assert_same_rows(detect(out, pictures(1))[0], postprocess(BOXES[0], SCORES[0], 0.4, keep=9))
    assert "already ends in" in refusal("convert", out, "-o", tmp_path / "no.onnx", "--nms", "fused")
    assert info(out)["names"] == ["0", "1", "2"]
    (tmp_path / "one.txt").write_text("x\n")
    for flags in ["--best-class"], ["--size", "128x128"], ["--names", tmp_path / "one.txt"]:
        command = ["convert", tmp_path / "foreign.onnx", "-o", tmp_path / "no.onnx", "--family", "yolov5"]
        assert flags[0] in refusal(*command, *flags)


def test_converting_again_never_drops_a_users_output(original, out, tmp_path):
    convert(original, tmp_path / "first.onnx")
    edit = ["--op", "Neg", "--input", "scores", "--output", "mine", "--keep-outputs"]
    cli("graph", "append", tmp_path / "first.onnx", "-o", out, *edit)
    assert "'mine'" in refusal("convert", out, "-o", tmp_path / "no.onnx", "--score", "0.5")


def test_the_output_may_be_a_pipe(original, out):
    command = [OPGRAFT, "convert", original, "-o", "/dev/stdout"]
    assert subprocess.check_output(command, timeout=60) == convert(original, out).read_bytes()


def test_a_huge_batch_is_refused(original, out):
    assert "limit" in refusal("convert", original, "-o", out, "--batch", 2_000_000_000)


def test_no_other_kind_of_file_is_replaced(original, tmp_path):
    (tmp_path / "obj.names").write_text("a\nb\nc\n")
    assert "not an ONNX model" in refusal("convert", original, "-o", tmp_path / "obj.names")
    assert "not an ONNX model" in refusal("graph", "fp16", original, "-o", tmp_path / "obj.names")
    assert (tmp_path / "obj.names").read_text() == "a\nb\nc\n"
    assert "opgraft build" in refusal("convert", original, "-o", tmp_path / "toy.engine")


def test_preprocessing_flags_override_the_family(original, out):
    convert(original, out, "--fit", "corner", "--bgr", "--mean", "1,2,3", "--std", "64")
    expected = {"fit": "corner", "bgr": True, "mean": [1, 2, 3], "deviation": [64] * 3}
    assert info(out)["preprocessing"].items() >= expected.items()


def test_names_come_from_the_flag_the_model_or_a_file_beside_it(original, out, tmp_path):
    nameless = export(TOY, tmp_path / "mødel 一.ONNX")
    assert info(convert(nameless, out))["names"] == ["0", "1", "2"]
    (tmp_path / "short.names").write_text("x\n")
    (tmp_path / "obj.NAMES").write_bytes('\ufeffC#\r\n\r\n\t"猫" # a cat\r\npart #2'.encode())
    assert info(convert(nameless, out))["names"] == ["C#", '"猫"', "part #2"]
    assert info(convert(original, out, "--names", tmp_path / "obj.NAMES"))["names"][2] == "part #2"
    assert "3 classes" in refusal("convert", original, "-o", out, "--names", tmp_path / "short.names")


def test_eighty_nameless_classes_are_taken_for_coco(out, tmp_path):
    result = cli("convert", export(AnchorToy(classes=80), tmp_path / "toy.onnx"), "-o", out)
    assert "COCO" in result.stderr and info(out)["names"][16] == "dog"


@pytest.mark.parametrize(
    "flags",
    [
        ["--score", "1.5"],
        ["--score", "nan"],
        ["--iou", "high"],
        ["--max-det", "0"],
        ["--batch", "-1"],
        ["--size", "640x"],
        ["--size", "100000x32"],
        ["--anchors", "1,2,3"],
        ["--nms", "soft"],
        ["--class-score", "cat"],
        ["--std", "0"],
    ],
)
def test_a_bad_value_is_misuse(flags, original, out):
    (line,) = cli("convert", original, "-o", out, *flags, status=2).stderr.splitlines()
    assert flags[0] in line and not out.exists()


def test_an_unknown_class_is_refused(original, out):
    assert "'cow'" in refusal("convert", original, "-o", out, "--classes", "cow")


def test_the_input_is_never_overwritten(original):
    before = original.read_bytes()
    refusal("convert", original, "-o", original.parent / "." / original.name)
    assert original.read_bytes() == before


@pytest.mark.parametrize(
    ("content", "command"),
    [
        (b"PK cultralytics.nn.tasks\n", "yolo export model='my best.PT' format=onnx"),
        (b"PK cmodels.yolo\nModel\n", "python export.py --weights 'my best.PT' --include onnx"),
        (b"PK cmodels.yolo\nModel\n cmodels.common\nMP\n", "--grid"),
        (b"", "export it to ONNX"),
    ],
)
def test_a_checkpoint_gets_its_export_command(content, command, tmp_path):
    (tmp_path / "my best.PT").write_bytes(content)
    assert command in refusal("convert", "my best.PT", "-o", "out.onnx", cwd=tmp_path)
