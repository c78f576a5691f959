"""Published exports, on real photos."""

import contextlib
import io

import cv2
import numpy as np
import onnx
import pytest
from converted import as_rows, assert_same_rows, attributes, convert, feed, info, op_types, postprocess, session
from detections import PHOTOS, assert_reproduces_reference, assert_same_objects, detect_json
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from support import DATA, cli, refusal

pytestmark = pytest.mark.data

IMAGES = [DATA / "images" / photo for photo in PHOTOS]
EXPORTS = {
    "yolov5n_fp16": ("yolov5", "heads"),
    "v5lite-e_320": ("yolov5-lite", "heads"),
    "yolox_nano": ("yolox", "split_heads"),
    "yolov8n_fp32": ("yolov8", "split_heads"),
    "yolov8n_dynq": ("yolov8", "columns"),  # Its DFL is quantised too.
    "yolo26n_e2e_dynq": ("yolo26", "split_heads"),
}
FLOAT_MODELS = [
    *(f"onnx/{name}.onnx" for name in EXPORTS if "dynq" not in name),
    "darknet/yoloface-500k-v2.cfg",
    "darknet/yolo-lite-voc-nobn.cfg",
]


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_reproduces_the_reference(name, tmp_path):
    model = convert(DATA / f"onnx/{name}.onnx", tmp_path / "out.onnx")
    assert (info(model)["family"], attributes(model)["layout"]) == EXPORTS[name]
    dog, *_ = assert_reproduces_reference(f"onnx/{name}", model, score_tolerance=0.08 if "dynq" in name else 0.03)
    assert "dog" in [detection["name"] for detection in dog]


def test_a_half_precision_export_stays_so_up_to_the_fused_operator(tmp_path):
    model = convert(DATA / "onnx/yolov5n_fp16.onnx", tmp_path / "out.onnx")
    assert onnx.load(model).graph.input[0].type.tensor_type.elem_type == onnx.TensorProto.FLOAT16
    assert not {"Cast", "Reshape", "Transpose"} & set(op_types(model))
    assert attributes(model)["anchors"][-2:] == [373, 326]


@pytest.mark.parametrize(
    ("path", "parts"),
    [
        ("onnx/fastestdet.onnx", ["[1,85,22,22]", "no detector of a family"]),
        ("onnx/nms-only_yolov5.onnx", ["no detector", "config [3]"]),
        ("pt/yolov5n.pt", ["python export.py --weights", "--include onnx", "YOLOv5"]),
    ],
)
def test_what_is_no_known_detector_is_refused(path, parts, tmp_path):
    line = refusal("convert", DATA / path, "-o", tmp_path / "out.onnx")
    assert all(part in line for part in parts), line
    assert not any(tmp_path.iterdir())


def test_yolov3_decodes_to_the_classic_shapes(tmp_path):
    with (tmp_path / "zeros.weights").open("wb") as weights:
        weights.write(np.array([0, 2, 0, 0, 0], "<i4").tobytes())
        weights.truncate(248_007_048)
    flags = ["--weights", weights.name, "--size", "608x608", "--nms", "none", "--batch", "dynamic"]
    model = convert(DATA / "cfg/yolov3.cfg", tmp_path / "out.onnx", *flags)
    outputs = onnx.load(model).graph.output
    model.unlink()
    shapes = {o.name: [d.dim_param or d.dim_value for d in o.type.tensor_type.shape.dim] for o in outputs}
    assert shapes == {"boxes": ["batch", 22743, 1, 4], "scores": ["batch", 22743, 80]}


@pytest.mark.parametrize("path", FLOAT_MODELS)
def test_the_nms_forms_agree(path):
    fused, *others = (
        detect_json(DATA / path, IMAGES[:2], "--multi-label", "--nms", form)
        for form in ("fused", "batched", "efficient", "onnx")
    )
    assert any(fused)
    for results in others:
        for found, expected in zip(results, fused, strict=True):
            assert len(found) == len(expected)
            assert_same_objects(found, expected, score_tolerance=1e-3, min_iou=0.99)


@pytest.mark.parametrize("path", FLOAT_MODELS)
def test_a_batch_of_different_photos_equals_the_photos_one_by_one(path, tmp_path):
    single = convert(DATA / path, tmp_path / "single.onnx", "--score", "0.05")
    batched = convert(single, tmp_path / "batched.onnx", "--batch", "dynamic")
    recipe, names = info(single)["preprocessing"], info(single)["outputs"]
    size, scale = (recipe["width"], recipe["height"]), 1 / recipe["deviation"][0]
    images = cv2.dnn.blobFromImages([cv2.imread(str(i)) for i in IMAGES[1:]], scale, size, swapRB=not recipe["bgr"])
    runner = session(single)
    for image, rows in zip(images, as_rows(feed(session(batched), images), names), strict=True):
        assert_same_rows(rows, as_rows(feed(runner, image[None]), names)[0], pixels=0.05, score=1e-4)


def numpy_detections(runner, path):
    """Letterboxes with OpenCV, runs the untouched export, and suppresses in NumPy."""
    image = cv2.imread(str(path))
    size = np.array(image.shape[1::-1])
    fitted = np.round(size * 640 / size.max()).astype(int)
    left, top = (640 - fitted) // 2
    canvas = np.full((640, 640, 3), 114, np.uint8)
    canvas[top : top + fitted[1], left : left + fitted[0]] = cv2.resize(image, fitted.tolist())
    (output,) = feed(runner, canvas[None, :, :, ::-1].transpose(0, 3, 1, 2) / 255).values()
    rows = output[0].astype(np.float32)
    rows, scores = (rows.T, rows.T[:, 4:]) if len(rows) == 84 else (rows, rows[:, 4:5] * rows[:, 5:])
    boxes = np.hstack([rows[:, :2] - rows[:, 2:4] / 2, rows[:, :2] + rows[:, 2:4] / 2])
    kept = postprocess(boxes, scores, score=0.001, iou=0.65, multi_label=True)
    boxes = np.clip((kept[:, :4] - [left, top] * 2) * np.tile(size / fitted, 2), 0, np.tile(size, 2))
    return [{"box": box, "score": row[4], "class": int(row[5])} for box, row in zip(boxes, kept, strict=True)]


def mean_average_precision(photos, results):
    annotations = []
    for number, photo in enumerate(photos):
        size = np.array(cv2.imread(str(photo)).shape[1::-1])
        labels = DATA / "coco/labels" / f"{photo.stem}.txt"
        for line in labels.read_text().splitlines() if labels.exists() else []:
            label, x, y, width, height = map(float, line.split())
            box = (np.array([x - width / 2, y - height / 2, width, height]) * np.tile(size, 2)).tolist()
            identity = {"id": len(annotations) + 1, "image_id": number, "category_id": int(label)}
            annotations.append({**identity, "bbox": box, "area": box[2] * box[3], "iscrowd": 0})
    found = [
        {"image_id": number, "category_id": d["class"], "score": d["score"], "bbox": [x1, y1, x2 - x1, y2 - y1]}
        for number, detections in enumerate(results)
        for d in detections
        for x1, y1, x2, y2 in [d["box"]]
    ]
    with contextlib.redirect_stdout(io.StringIO()):
        labelled = COCO()
        images, categories = ([{"id": number} for number in range(count)] for count in (len(photos), 80))
        labelled.dataset = {"info": {}, "images": images, "categories": categories, "annotations": annotations}
        labelled.createIndex()
        evaluation = COCOeval(labelled, labelled.loadRes(found), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return evaluation.stats[0]


@pytest.mark.parametrize("name", ["yolov5n_fp16", "yolov8n_fp32"])
def test_map_equals_that_of_plain_postprocessing(name):
    model, photos = DATA / f"onnx/{name}.onnx", sorted((DATA / "coco/images").iterdir())
    ours = mean_average_precision(photos, detect_json(model, photos, "--score=0.001", "--iou=0.65", "--multi-label"))
    runner = session(model, plugins=False)
    plain = mean_average_precision(photos, [numpy_detections(runner, photo) for photo in photos])
    print(f"{name}: mAP {ours:.4f}, NumPy {plain:.4f}")
    assert plain > 0.2 and abs(ours - plain) <= 0.002


@pytest.mark.parametrize("name", ["yolov5n_fp16", "v5lite-e_320", "yolov8n_fp32"])
def test_scaling_that_is_folded_into_the_weights_is_refused_with_advice_that_works(name, tmp_path):
    model = onnx.load(original := DATA / f"onnx/{name}.onnx")
    stem = next(node for node in model.graph.node if node.op_type == "Conv")
    weights = next(each for each in model.graph.initializer if each.name == stem.input[1])
    weights.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(weights) / 255, weights.name))
    onnx.save(model, folded := tmp_path / "folded.onnx")
    assert "--mean 0 --std 1" in cli("detect", folded, IMAGES[0], status=1).stderr
    assert_same_objects(detect_json(folded, IMAGES, "--mean", 0, "--std", 1)[0], detect_json(original, IMAGES)[0])
