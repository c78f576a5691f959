"""Each family is recognised from its graph and gives the detections of an independent decode."""

import numpy as np
import onnx
import pytest
import torch
from converted import assert_same_rows, attributes, convert, detect, info, op_types, postprocess
from onnxruntime import quantization
from support import cli, refusal
from toy_detectors import (
    OWN_ANCHORS,
    YOLOV5_ANCHORS,
    AnchorToy,
    DetrToy,
    DistanceToy,
    YoloxToy,
    export,
    pictures,
    truth,
)

NAMES = {"names": "{0: 'a', 1: 'b', 2: 'c'}"}
ANCHORS = ["--anchors", ",".join(map(str, OWN_ANCHORS))]
LITE = ["--family", "yolov5-lite"]
FINAL = {"iou": 1, "multi_label": True}


def case(toy, family, layout, flags=(), expect=None, **exporting):
    return toy, family, layout, flags, expect or {}, exporting


def capped(output):
    """Changes nothing here, but no probe could show that it never does."""
    return output.clamp(max=1e4)


def in_fractions(output):
    return output / torch.tensor([96, 64, 96, 64, 1, 1, 1])[:, None]


CASES = {
    "v5": case(AnchorToy(), "yolov5", "heads"),
    "v5_opset_11_in_place": case(AnchorToy("in_place"), "yolov5", "heads", opset=11),
    "v5_with_raw_heads_too": case(AnchorToy("with_heads"), "yolov5", "heads"),
    "v5_one_class": case(AnchorToy(classes=1), "yolov5", "heads"),
    "v5_dynamic": case(AnchorToy(), "yolov5", "heads", ["--size", "96x64"], dynamic=True),
    "v5_unprovable": case(AnchorToy(after=capped), "yolov5", "rows"),
    "v5_kept_decode": case(AnchorToy(), "yolov5", "rows", ["--keep-decode"]),
    "v5_lite": case(AnchorToy("lite", YOLOV5_ANCHORS), "yolov5-lite", "heads", LITE),
    "v5_lite_own_anchors": case(AnchorToy("lite"), "yolov5-lite", "heads", ANCHORS),
    "v5_lite_unprovable": case(AnchorToy("lite", YOLOV5_ANCHORS, after=capped), "yolov5-lite", "heads", LITE),
    "v5_raw": case(AnchorToy("raw", YOLOV5_ANCHORS), "yolov5", "heads", ["--family", "yolov5"]),
    "v7_raw": case(AnchorToy("raw"), "yolov7", "heads", ["--family", "YOLOv7", *ANCHORS]),
    "raw_after_sigmoid": case(AnchorToy("raw_sigmoid"), "yolov5", "heads", ANCHORS),
    "raw_planes_coarsest_first": case(AnchorToy("planes"), "yolov5", "heads", ANCHORS, opset=9),
    "v6": case(DistanceToy("v6", bins=1), "yolov6", "split_heads"),
    "v6_dfl": case(DistanceToy("v6"), "yolov6", "split_heads"),
    "v8": case(DistanceToy(), "yolov8", "split_heads"),
    "v8_rounded_bins": case(DistanceToy(rounded=True), "yolov8", "split_heads"),
    "v8_one_class": case(DistanceToy(classes=1), "yolov8", "split_heads"),
    "v8_more_classes_than_boxes": case(DistanceToy(classes=200), "yolov8", "split_heads"),
    "v8_transposed": case(DistanceToy(after=lambda y: y.transpose(1, 2)), "yolov8", "split_heads"),
    "v8_corners": case(DistanceToy("corners"), "yolov8", "split_heads"),
    "v8_corners_unprovable": case(DistanceToy("corners", after=capped), "yolov8", "columns"),
    "v8_unprovable": case(DistanceToy(after=capped), "yolov8", "columns"),
    "v8_in_fractions": case(DistanceToy(after=in_fractions), "yolov8", "columns"),
    "v9_dual": case(DistanceToy("dual"), "yolov8", "split_heads"),
    "v11_dynamic": case(
        DistanceToy(), "yolo11", "split_heads", dynamic=True, metadata={"imgsz": "[64, 96]", "description": "YOLO11n"}
    ),
    "segment": case(DistanceToy("segment", extra=2), "yolov8", "columns", ["--family", "yolov8"], metadata=NAMES),
    "yolox": case(YoloxToy(), "yolox", "split_heads"),
    "yolox_decoded": case(YoloxToy(decoded=True), "yolox", "split_heads"),
    "yolox_one_class": case(YoloxToy(classes=1), "yolox", "split_heads"),
    "yolox_unprovable": case(YoloxToy(after=capped), "yolox", "heads"),
    "yolox_decoded_unprovable": case(YoloxToy(decoded=True, after=capped), "yolox", "rows"),
    "v10": case(DistanceToy("ranked"), "yolov10", "split_heads", ["--max-det", "50"], {**FINAL, "keep": 50}),
    "v10_unprovable": case(DistanceToy("ranked", after=capped), "yolov10", "labelled_rows", [], {**FINAL, "keep": 50}),
    "own_nms": case(DistanceToy("nms"), "yolov8", "labelled_rows", batch=2, metadata={"task": "detect", **NAMES}),
    "own_nms_without_metadata": case(DistanceToy("nms"), "yolov8", "labelled_rows", batch=2),
    "v7_flat_nms": case(DistanceToy("flat_nms"), "yolov7", "labelled_rows", batch=2, metadata=NAMES),
    "rtdetr_scores": case(DetrToy("scores"), "rtdetr", "rows", [], {"iou": 1}),
    "rtdetr_ranked": case(DetrToy("ranked"), "rtdetr", "labelled_rows", [], FINAL),
    "rtdetr_by_metadata": case(
        DetrToy("ranked", sampling=False), "rtdetr", "labelled_rows", [], FINAL, metadata={"head": "RTDETRDecoder"}
    ),
    "rtdetr_original": case(
        DetrToy("original"), "rtdetr", "labelled_rows", [], FINAL, outputs=["labels", "boxes", "scores"]
    ),
    "rfdetr": case(DetrToy("logits"), "rfdetr", "rows", [], FINAL, outputs=["dets", "labels"]),
}


@pytest.mark.parametrize("name", CASES)
def test_a_family_gives_the_detections_of_its_own_decode(name, tmp_path):
    toy, family, layout, flags, expect, exporting = CASES[name]
    original = export(toy, tmp_path / "toy.onnx", **exporting)
    fused = convert(original, tmp_path / "fused.onnx", *flags)
    assert (info(fused)["family"], attributes(fused)["layout"]) == (family, layout)
    onnx.checker.check_model(fused)

    plain = convert(fused, tmp_path / "plain.onnx", "--nms", "onnx")
    images = pictures(exporting.get("batch", 1))
    expected = [postprocess(boxes, scores, **expect) for boxes, scores in zip(*truth(toy, images), strict=True)]
    for found in detect(fused, images), detect(plain, images, plugins=False):
        for rows, wanted in zip(found, expected, strict=True):
            assert_same_rows(rows, wanted)


def test_raw_heads_of_a_darknet_network(tmp_path):
    toy = AnchorToy("planes")
    model = convert(export(toy, tmp_path / "toy.onnx"), tmp_path / "out.onnx", "--family", "yolov3", *ANCHORS)
    boxes, scores = truth(toy, pictures(1), darknet=True)
    assert_same_rows(detect(model, pictures(1))[0], postprocess(boxes[0], scores[0]))


def test_a_model_with_its_own_nms_gets_no_second_one(tmp_path):
    original = export(DistanceToy("nms"), tmp_path / "toy.onnx", {"task": "detect", **NAMES}, batch=2)
    assert attributes(convert(original, tmp_path / "fused.onnx"))["suppress"] == 0
    plain = convert(original, tmp_path / "plain.onnx", "--nms", "onnx")
    assert op_types(plain).count("NonMaxSuppression") == op_types(original).count("NonMaxSuppression")
    assert "need no NMS" in refusal("convert", original, "-o", tmp_path / "no.onnx", "--nms", "efficient")


def test_an_export_with_an_nms_for_each_image_keeps_its_batch(tmp_path):
    metadata = {"task": "detect", "imgsz": "[64, 96]", **NAMES}
    original = export(DistanceToy("nms"), tmp_path / "toy.onnx", metadata, dynamic=True)
    model = convert(original, tmp_path / "out.onnx")
    assert onnx.load(model).graph.input[0].type.tensor_type.shape.dim[0].dim_value == 1
    assert "a batch of 1 only" in refusal("convert", original, "-o", tmp_path / "no.onnx", "--batch", 3)


def test_final_rows_of_an_oriented_model_are_refused_without_their_angles(tmp_path):
    original = export(DistanceToy("ranked", after=capped), tmp_path / "toy.onnx", {"task": "obb"})
    assert "their angles" in refusal("convert", original, "-o", tmp_path / "out.onnx", "--family", "yolo26")


@pytest.mark.parametrize(
    ("toy", "expected"),
    [
        (AnchorToy(), {"fit": "letterbox", "bgr": False, "border": 114, "deviation": [255] * 3}),
        (YoloxToy(), {"fit": "corner", "bgr": True, "border": 114, "deviation": [1] * 3}),
        (DetrToy("scores"), {"fit": "stretch", "bgr": False, "mean": [0] * 3, "deviation": [255] * 3}),
    ],
)
def test_each_family_has_its_preprocessing(toy, expected, tmp_path):
    found = info(convert(export(toy, tmp_path / "toy.onnx"), tmp_path / "out.onnx"))["preprocessing"]
    assert found.items() >= {**expected, "width": 96, "height": 64}.items()


@pytest.mark.parametrize("column", range(7))
def test_a_decode_that_differs_slightly_is_kept(column, tmp_path):
    factors = torch.ones(7, 1)
    factors[column] = 0.995
    toy = DistanceToy(after=lambda output: output * factors)
    result = cli("convert", export(toy, tmp_path / "toy.onnx"), "-o", tmp_path / "out.onnx")
    assert "differs from the standard one" in result.stderr
    rows = toy(torch.from_numpy(pictures(1)))[0].T.detach().numpy()
    boxes = np.hstack([rows[:, :2] - rows[:, 2:4] / 2, rows[:, :2] + rows[:, 2:4] / 2])
    assert_same_rows(detect(tmp_path / "out.onnx", pictures(1))[0], postprocess(boxes, rows[:, 4:]))


@pytest.mark.parametrize(("quantised", "layout"), [(["Conv"], "split_heads"), (["Conv", "Sigmoid"], "columns")])
def test_quantisation_nodes_are_preserved(quantised, layout, tmp_path):
    class Calibration(quantization.CalibrationDataReader):
        batches = iter([{"images": pictures(1)}])

        def get_next(self):
            return next(self.batches, None)

    original, qdq = export(DistanceToy(bins=1), tmp_path / "toy.onnx"), tmp_path / "qdq.onnx"
    quantization.quantize_static(original, qdq, Calibration(), op_types_to_quantize=quantised)
    model = convert(qdq, tmp_path / "out.onnx")
    assert attributes(model)["layout"] == layout
    for op_type in "QuantizeLinear", "DequantizeLinear":
        assert op_types(model).count(op_type) == op_types(qdq).count(op_type) > 0


def with_keypoints(output):
    return torch.cat([output, output[:, :2]], 1)


REFUSALS = {
    "raw_heads": (AnchorToy("raw"), {}, [], ["[1,3,8,12,8]", "--anchors", "--family"]),
    "too_few_anchors": (AnchorToy("raw"), {}, ["--anchors", "1,2,3,4"], ["18 numbers", "not 4"]),
    "needless_anchors": (AnchorToy(), {}, ["--anchors", "1,2"], ["has its own"]),
    "no_size": (AnchorToy(), {"dynamic": True}, [], ["[batch,3,height,width]", "--size"]),
    "odd_size": (AnchorToy(), {"dynamic": True, "metadata": {"stride": "32"}}, ["--size", "100"], ["multiple", "32"]),
    "other_size": (AnchorToy(), {}, ["--size", "128x128"], ["fixed at 96x64"]),
    "wrong_family": (DistanceToy(), {}, ["--family", "yolox"], ["--family yolox", "yolov8"]),
    "unknown_family": (DistanceToy(), {}, ["--family", "ssd"], ["'ssd'", "yolox"]),
    "classifier": (DistanceToy(), {"metadata": {"task": "classify"}}, [], ["no detector", "'classify'"]),
    "masks": (DistanceToy("segment", extra=2), {}, [], ["masks", "--family"]),
    "angles": (DistanceToy(extra=1), {}, [], ["16 + 3 + 1", "--family"]),
    "keypoints": (DistanceToy(after=with_keypoints), {}, [], ["keypoints", "--family"]),
    "more_columns_than_names": (AnchorToy(extra=2), {"metadata": NAMES}, [], ["5 classes", "names 3"]),
    "other_offsets": (YoloxToy(after=lambda rows: rows * 0.5), {}, [], ["not in pixels", "--family yolox"]),
    "rows_that_match_no_grid": (DistanceToy(after=lambda y: y[..., :100]), {}, [], ["[1,7,100]", "--family"]),
    "six_normalised_columns": (DetrToy("ranked", sampling=False), {}, [], ["[1,60,6]", "--family rtdetr"]),
    "a_vector": (DistanceToy(after=lambda y: y.mean(2)), {}, [], ["[1,7]", "no detector"]),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_a_lookalike_is_refused_with_what_was_seen(name, tmp_path):
    toy, exporting, flags, parts = REFUSALS[name]
    line = refusal("convert", export(toy, tmp_path / "toy.onnx", **exporting), "-o", tmp_path / "out.onnx", *flags)
    assert [part for part in parts if part not in line] == [], line
    assert [path.name for path in tmp_path.iterdir()] == ["toy.onnx"]
