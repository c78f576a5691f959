"""The `detect` command: what it finds in real photos, and how it reports."""

import json
import os
import pty
import shutil
import subprocess

import cv2
import numpy as np
import onnx
import pytest
from detections import PHOTOS, assert_reproduces_reference, assert_same_objects, detect_json
from support import DATA, DEMO, OPGRAFT, cli, refusal

MODEL = DEMO / "shapes.cfg"
SCENE = DEMO / "scene.png"
DARKNET_NAMES = {
    "yolo-fastest-1.1-xl": "coco",
    "yolo-fastest-1.1_body": "body",
    "MobileNetV2-YOLO-Fastest-voc-v2": "voc",
    "yoloface-500k-v2": "face",
    "yolo-lite-voc-nobn": "voc",
}


@pytest.fixture(scope="module")
def in_scene():
    (found,) = detect_json(MODEL, [SCENE])
    assert len(found) >= 3
    return found


@pytest.fixture
def folder(tmp_path):
    """Three copies of the scene, under awkward names."""
    root = tmp_path / "my photos"
    (root / "写真").mkdir(parents=True)
    for name in ['a "quoted".png', "b.PNG", "写真/b.PNG"]:
        shutil.copy(SCENE, root / name)
    return root


@pytest.mark.data
@pytest.mark.parametrize("model", DARKNET_NAMES)
def test_darknet_models_reproduce_the_reference(model):
    names = DATA / f"darknet/{DARKNET_NAMES[model]}.names"
    cfg = DATA / f"darknet/{model}.cfg"
    # The reference came from OpenCV, whose [region] layer has already suppressed at an IoU of 0.4.
    iou = ["--iou", 0.4] if "[region]" in cfg.read_text() else []
    results = assert_reproduces_reference(f"darknet/{model}", cfg, "--names", names, *iou)
    found = [detection for detections in results for detection in detections]
    assert found
    assert all(detection["name"] == names.read_text().splitlines()[detection["class"]] for detection in found)


@pytest.mark.data
def test_yolov5n_reproduces_the_reference():
    results = assert_reproduces_reference("onnx/yolov5n_fp16", DATA / "onnx/yolov5n_fp16.onnx")
    assert "dog" in {detection["name"] for detection in results[PHOTOS.index("dog.jpg")]}


def test_the_table_says_what_the_json_does(in_scene):
    path, header, *rows = cli("detect", MODEL, SCENE).stdout.splitlines()
    assert path == str(SCENE)
    assert header.split() == ["class", "score", "x1", "y1", "x2", "y2"]
    assert [row.split() for row in rows] == [
        [found["name"], f"{found['score']:.3f}", *(f"{at:.0f}" for at in found["box"])] for found in in_scene
    ]


def test_boxes_follow_the_size_of_the_image(tmp_path, in_scene):
    cv2.imwrite(str(tmp_path / "large.png"), cv2.resize(cv2.imread(str(SCENE)), None, fx=3, fy=3))
    (found,) = detect_json(MODEL, [tmp_path / "large.png"])
    assert_same_objects(found, [{**each, "box": [3 * at for at in each["box"]]} for each in in_scene])


@pytest.mark.parametrize(
    "flags",
    [
        ["--nms", "batched"],
        ["--nms", "efficient"],
        ["--nms", "onnx"],
        ["--outputs", "batched"],
        ["--outputs", "efficient"],
        ["--fp16"],
        ["--batch", "2"],
        ["--batch", "dynamic", "--max-batch", "2"],
    ],
    ids=" ".join,
)
def test_every_form_of_a_model_is_read(folder, in_scene, flags):
    results = detect_json(MODEL, [folder], *flags)
    assert len(results) == 3
    for found in results:
        assert_same_objects(found, in_scene)


def test_an_images_result_does_not_depend_on_its_neighbours(tmp_path):
    cli("convert", MODEL, "--batch", "dynamic", "-o", tmp_path / "mixing.onnx")
    model = onnx.load(tmp_path / "mixing.onnx")
    next(node for node in model.graph.node if "input" in node.input).input[0] = "brightest"
    model.graph.node.insert(0, onnx.helper.make_node("Max", ["input", "of_all"], ["brightest"]))
    model.graph.node.insert(0, onnx.helper.make_node("ReduceMax", ["input"], ["of_all"], axes=[0]))
    onnx.save(model, tmp_path / "mixing.onnx")
    cv2.imwrite(str(tmp_path / "black.png"), np.zeros((40, 40), np.uint8))
    images = [DEMO / "scene.png", tmp_path / "black.png"]
    assert detect_json(tmp_path / "mixing.onnx", images, "--max-batch", 2)[1] != []
    assert detect_json(tmp_path / "mixing.onnx", images) == [*detect_json(MODEL, images[:1]), []]


def test_a_bad_image_in_a_folder_is_reported_and_the_rest_go_on(tmp_path, folder, in_scene):
    (folder / "ab.jpg").write_text("not a photo")
    result = cli("detect", MODEL, folder, "--json", tmp_path / "out.json", "--draw", tmp_path / "drawn", status=1)
    assert [line for line in result.stderr.splitlines() if "ab.jpg" in line] == [
        f"opgraft: {folder / 'ab.jpg'}: not a JPEG, PNG, WebP, BMP or TIFF image"
    ]
    names = ['a "quoted".png', "b.PNG", "写真/b.PNG"]
    expected = [{"image": str(folder / name), "detections": in_scene} for name in names]
    assert json.loads((tmp_path / "out.json").read_text()) == expected
    for name in names:
        changed = (cv2.imread(str(tmp_path / "drawn" / name)) != cv2.imread(str(SCENE))).any(axis=2)
        assert 0.01 < changed.mean() < 0.25


def test_drawings_with_one_name_are_all_kept(tmp_path, folder):
    cli("detect", MODEL, folder / "b.PNG", folder / "写真/b.PNG", "--draw", tmp_path / "drawn")
    assert sorted(path.name for path in (tmp_path / "drawn").iterdir()) == ["b-2.PNG", "b.PNG"]


def test_inputs_are_never_overwritten(folder):
    assert "would overwrite" in refusal("detect", MODEL, folder, "--draw", folder / "写真/..")
    assert "b.PNG" in refusal("detect", MODEL, folder, "--json", folder / "b.PNG")
    assert (folder / "b.PNG").read_bytes() == SCENE.read_bytes()


def test_a_terminal_gets_a_progress_bar_and_the_json_stays_clean(folder):
    terminal, device = pty.openpty()
    command = [OPGRAFT, "detect", MODEL, folder, "--json", "-"]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=device, check=True)
    assert b"1/3, " in os.read(terminal, 1 << 16)
    assert len(json.loads(result.stdout)) == 3
    os.close(terminal)
    os.close(device)


def test_refusals_name_their_cause(tmp_path):
    assert "no JPEG, PNG, WebP, BMP or TIFF files" in refusal("detect", MODEL, tmp_path)
    assert "absent.jpg" in refusal("detect", MODEL, tmp_path / "absent.jpg")
    assert "absent.onnx" in refusal("detect", tmp_path / "absent.onnx", SCENE)
    assert "--nms none" in cli("detect", MODEL, SCENE, "--nms", "none", status=1).stderr
    assert "--runtime" in cli("detect", MODEL, SCENE, "--runtime", "tpu", status=2).stderr
    no_runtime = {**os.environ, "OPGRAFT_ONNXRUNTIME": str(tmp_path)}
    assert "holds no libonnxruntime" in cli("detect", MODEL, SCENE, status=1, env=no_runtime).stderr


def test_a_detector_with_renamed_tensors_still_detects(in_scene, tmp_path):
    cli("convert", MODEL, "-o", tmp_path / "a.onnx")
    cli("graph", "rename", tmp_path / "a.onnx", "-o", tmp_path / "b.onnx", "input=images", "boxes=det_boxes")
    assert detect_json(tmp_path / "b.onnx", [SCENE]) == [in_scene]
