"""Thresholds given with an image find what a model converted with them finds."""

import base64
import json
import urllib.error
from concurrent.futures import ThreadPoolExecutor

import opgraft
import pytest
from converted import convert
from serving import get, needs_triton, serve
from support import DEMO, cli
from task_reference import picture
from toy_detectors import AnchorToy, DistanceToy, export

PICTURES = [picture(seed) for seed in range(5)]
SCORES, IOUS = [0.05, 0.05, None, 0.6, 0.3], [0.9, 0.9, None, 1, 0]


@pytest.mark.parametrize("options", [{}, {"multi_label": True, "class_scores": {"1": 0.5}, "classes": ["0", "1"]}])
@pytest.mark.parametrize("toy", [AnchorToy(), DistanceToy()])
def test_each_image_of_a_batch_has_its_own(toy, options, tmp_path):
    model = export(toy, tmp_path / "toy.onnx")
    detector = opgraft.Detector(model, batch=3, **options)
    usual = detector(PICTURES)
    wanted = [
        opgraft.Detector(model, batch=3, score=score, iou=iou, **options)(image)
        for image, score, iou in zip(PICTURES, SCORES, IOUS, strict=True)
    ]
    assert [a == b for a, b in zip(wanted, usual, strict=True)] == [score is None for score in SCORES]
    assert detector(PICTURES, score=SCORES, iou=IOUS) == wanted
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda i, s, o: detector(i, score=s, iou=o), PICTURES, SCORES, IOUS)) == wanted
    assert detector(PICTURES) == usual


def test_what_would_be_ignored_is_refused(tmp_path):
    plain = export(DistanceToy(), tmp_path / "plain.onnx")
    for form in ("onnx", "efficient"):
        classic = opgraft.Detector(plain, nms=form)
        assert classic(PICTURES[0], score=0.25, iou=0.45) == classic(PICTURES[0])
        with pytest.raises(opgraft.Error, match="built in"):
            classic(PICTURES[0], score=0.1)

    own = opgraft.Detector(export(DistanceToy("nms"), tmp_path / "nms.onnx"), family="yolov8")
    assert own(PICTURES[0], score=0.7) == [it for it in own(PICTURES[0]) if it.score > 0.7] != []
    for thresholds in ({"score": 0.1}, {"iou": 0.9}):
        with pytest.raises(opgraft.Error, match="NMS of its own"):
            own(PICTURES[0], **thresholds)


def test_bad_values_are_refused():
    detector = opgraft.Detector(DEMO / "shapes.cfg")
    for value in (-0.1, 25, float("nan")):
        with pytest.raises(opgraft.Error, match="from 0 to 1"):
            detector(PICTURES[0], score=value)
    with pytest.raises(ValueError, match="one for each image"):
        detector(PICTURES, iou=[0.5])


@needs_triton
def test_a_request_may_give_either_or_neither():
    def scores(**thresholds):
        inputs = [("image", "BYTES", base64.b64encode((DEMO / "scene.png").read_bytes()).decode())]
        inputs += [(name, "FP32", value) for name, value in thresholds.items()]
        inputs = [{"name": name, "datatype": kind, "shape": [1, 1], "data": [value]} for name, kind, value in inputs]
        outputs = json.loads(get(server.port, "/v2/models/shapes/infer", {"inputs": inputs}))["outputs"]
        return next(output["data"] for output in outputs if output["name"] == "scores")

    with serve(DEMO / "shapes.cfg") as server:
        for thresholds in ({"score": 0.001}, {"iou": 1}, {}):
            wanted = opgraft.Detector(DEMO / "shapes.cfg", **thresholds)(DEMO / "scene.png")
            assert scores(**thresholds) == pytest.approx([it.score for it in wanted], abs=1e-5)
        with pytest.raises(urllib.error.HTTPError) as refused:
            scores(score=2)
        assert b"from 0 to 1" in refused.value.read()


@pytest.mark.gpu
def test_the_command_gives_an_engine_other_thresholds(tmp_path):
    model = convert(export(DistanceToy(), tmp_path / "toy.onnx"), tmp_path / "model.onnx")
    cli("build", model, "-o", tmp_path / "model.engine")

    def count(file, *flags):
        cli("detect", file, DEMO / "scene.png", "--json", tmp_path / "found.json", *flags)
        return len(json.loads((tmp_path / "found.json").read_text())[0]["detections"])

    flags = ["--score", 0.01, "--iou", 1]
    assert count(tmp_path / "model.engine", *flags) == count(model, *flags) > count(tmp_path / "model.engine")
