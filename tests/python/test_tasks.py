"""Masks, keypoints and oriented boxes: toys against plain post-processing, and real models against Ultralytics."""

import base64
import functools
import json
import pickle

import cv2
import numpy as np
import onnx
import opgraft
import pytest
from converted import convert, info, op_types, run
from pycocotools import mask as coco
from serving import get, needs_triton, serve
from support import DATA, cli, refusal
from task_reference import assert_same, expected, from_json, from_python, picture, probiou
from toy_detectors import HEIGHT, WIDTH, export, pictures
from toy_tasks import CLASSES, POINTS, AnchorMaskToy, TaskToy

TASKS = ("segment", "pose", "obb")
TOYS = {f"{task}-{form}": TaskToy(task, form) for task in TASKS for form in ("v8", "v26", "ranked")}
TOYS |= {"segment-nms": TaskToy("segment", "nms"), "pose-nms": TaskToy("pose", "nms"), "segment-v5": AnchorMaskToy()}
TOYS |= {"pose-pairs": TaskToy("pose", point_size=2), "obb-one-class": TaskToy("obb", classes=1)}
TOYS["obb-nms"] = TaskToy("obb", "nms")
EACH_TASK = [f"{task}-v8" for task in TASKS]
REAL_MODELS = ["yolov8n-seg", "yolo26n-seg", "yolov8n-pose", "yolov8n-obb"]
PICTURE = picture()


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    @functools.cache
    def of(name):
        return export(TOYS[name], tmp_path_factory.mktemp("toy") / "toy.onnx", TOYS[name].metadata())

    return of


@pytest.fixture(scope="module")
def photo(tmp_path_factory):
    path = tmp_path_factory.mktemp("photo") / "photo.png"
    cv2.imwrite(path, PICTURE[..., ::-1])
    return path


def detected(model, image, folder, *flags):
    cli("detect", model, image, "--json", folder / "found.json", *flags)
    return json.loads((folder / "found.json").read_text())[0]["detections"]


def without_metadata(original, folder):
    model = onnx.load(original)
    del model.metadata_props[:]
    onnx.save(model, folder / "bare.onnx")
    return folder / "bare.onnx"


@pytest.mark.parametrize("fused", [True, False])
@pytest.mark.parametrize("name", TOYS)
def test_a_task_is_recognised_and_right(name, fused, exported):
    notes = []
    detector = opgraft.Detector(exported(name), fuse_heads=fused, on_note=notes.append)
    assert any("3 heads" in note for note in notes) == (fused and "nms" not in name), notes
    found = detector(PICTURE)
    assert_same(from_python(found), expected(TOYS[name], exported(name), PICTURE))
    assert pickle.loads(pickle.dumps(found)) == found


def rescaled(original, folder, factors):
    """With each row of its output times a factor."""
    model = onnx.load(original)
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(factors)[:, None], "factors"))
    model.graph.node.append(onnx.helper.make_node("Mul", [model.graph.output[0].name, "factors"], ["rescaled"]))
    model.graph.output[0].name = "rescaled"
    onnx.save(model, folder / "rescaled.onnx")
    return folder / "rescaled.onnx"


@pytest.mark.parametrize("points", [[1, 1, 1], [1 / WIDTH, 1 / HEIGHT, 1]], ids=["pixels", "fractions"])
def test_keypoints_need_not_be_in_the_boxes_space(points, exported, tmp_path):
    model = rescaled(exported("pose-v8"), tmp_path, [1 / WIDTH, 1 / HEIGHT] * 2 + [1] * CLASSES + points * POINTS)
    assert_same(from_python(opgraft.Detector(model)(PICTURE)), expected(TOYS["pose-v8"], exported("pose-v8"), PICTURE))


def with_output_changed(original, folder, position, op_type, *constants, **attributes):
    model = onnx.load(original)
    output, names = model.graph.output[position], [f"constant{i}" for i in range(len(constants))]
    model.graph.initializer.extend(map(onnx.numpy_helper.from_array, map(np.array, constants), names))
    model.graph.node.append(onnx.helper.make_node(op_type, [output.name, *names], ["changed"], **attributes))
    output.CopyFrom(onnx.helper.make_tensor_value_info("changed", onnx.TensorProto.FLOAT, None))
    onnx.save(model, folder / "changed.onnx")
    return folder / "changed.onnx"


@pytest.mark.parametrize("box", [[0, 1, 2, 3], [1, 0, 3, 2]], ids=["x_first", "y_first"])
def test_keypoints_with_y_first_are_turned_back(box, exported, tmp_path):
    points = 4 + CLASSES + np.arange(3 * POINTS).reshape(-1, 3)[:, [1, 0, 2]].ravel()
    model = with_output_changed(
        exported("pose-v8"), tmp_path, 0, "Gather", [*box, *range(4, 4 + CLASSES), *points], axis=1
    )
    assert_same(from_python(opgraft.Detector(model)(PICTURE)), expected(TOYS["pose-v8"], exported("pose-v8"), PICTURE))


def test_a_layout_describes_prototypes_with_their_channels_last(exported, tmp_path):
    model = with_output_changed(exported("segment-v8"), tmp_path, 1, "Transpose", perm=[0, 2, 3, 1])
    outputs = ["[B, cx cy w h classes coefficients, N]", "[B, H, W, prototypes]"]
    (layout := tmp_path / "layout.json").write_text(
        json.dumps({"stage": "candidates", "outputs": outputs, "family": "yolov8"})
    )
    found = opgraft.Detector(model, layout=layout)(PICTURE)
    assert_same(from_python(found), expected(TOYS["segment-v8"], exported("segment-v8"), PICTURE))


def test_angles_in_degrees_are_refused(exported, tmp_path):
    model = rescaled(exported("obb-v8"), tmp_path, [1] * (4 + CLASSES) + [180 / np.pi])
    assert "not in radians" in refusal("convert", model, "-o", tmp_path / "no.onnx")


@pytest.mark.parametrize(("name", "size"), [("pose-v8", 3), ("pose-pairs", 2)])
def test_labels_have_the_models_own_values_for_each_point(name, size, exported, photo, tmp_path):
    cli("detect", convert(exported(name), tmp_path / "model.onnx"), photo, "--yolo", tmp_path / "labels")
    assert np.loadtxt(tmp_path / "labels/photo.txt").shape[1] == 5 + POINTS * size


def test_an_oriented_exports_own_nms_ignores_no_threshold(exported, tmp_path):
    own = exported("obb-nms")
    for wanted in {"score": 0.1}, {"iou": 0.1}:
        found = opgraft.Detector(own, **wanted)(PICTURE)
        assert_same(from_python(found), expected(TOYS["obb-v8"], exported("obb-v8"), PICTURE, **wanted))
        with pytest.raises(opgraft.Error, match="NMS of its own"):
            opgraft.Detector(own)(PICTURE, **wanted)
    assert "a batch of 1 only" in refusal("convert", own, "-o", tmp_path / "no.onnx", "--batch", 3)


@pytest.mark.parametrize("name", [name for name in TOYS if "nms" not in name])
def test_the_graph_alone_shows_the_task(name, exported, tmp_path):
    found = opgraft.Detector(without_metadata(exported(name), tmp_path))(PICTURE)
    assert_same(from_python(found), expected(TOYS[name], exported(name), PICTURE))


@pytest.mark.parametrize("name", EACH_TASK)
def test_the_command_writes_and_draws_it(name, exported, photo, tmp_path):
    model = convert(exported(name), tmp_path / "model.onnx")
    assert not {"Softmax", "Sigmoid", "Cos", "Transpose"} & set(op_types(model))
    assert info(model)["version"] == 2
    found = from_json(detected(model, photo, tmp_path, "--draw", tmp_path / "drawn"))
    assert_same(found, expected(TOYS[name], exported(name), PICTURE))

    (best,) = from_json(detected(model, photo, tmp_path, "--max-det", 1, "--draw", tmp_path / "drawn"))
    painted = (cv2.imread(tmp_path / "drawn/photo.png")[..., ::-1] != PICTURE).any(2)
    if "mask" in best:
        assert painted[best["mask"]].all()
    points = [point[:2] for point in best.get("keypoints", []) if point[2] >= 0.5]
    if "rotated" in best:
        points = cv2.boxPoints((best["rotated"][:2], best["rotated"][2:4], np.degrees(best["rotated"][4])))
    assert all(painted[int(y), int(x)] for x, y in points if 0 <= x < painted.shape[1] and 0 <= y < painted.shape[0])


@pytest.mark.parametrize("name", [*EACH_TASK, "segment-v5", "obb-ranked"])
def test_it_survives_being_converted_again(name, exported, tmp_path):
    convert(exported(name), tmp_path / "first.onnx", "--score", 0.6, "--outputs", "efficient")
    again = convert(
        tmp_path / "first.onnx", tmp_path / "again.onnx", "--score", 0.3, "--max-det", 9, "--batch", "dynamic"
    )
    images = [picture(seed) for seed in range(3)]
    for image, found in zip(images, opgraft.Detector(again)(images), strict=True):
        assert_same(from_python(found), expected(TOYS[name], exported(name), image, score=0.3, keep=9))


@pytest.mark.parametrize("name", [*EACH_TASK, "segment-v5"])
def test_half_precision_finds_the_same_best_object(name, exported, tmp_path):
    exact = opgraft.Detector(exported(name))(PICTURE)[0]
    halved = opgraft.Detector(convert(exported(name), tmp_path / "half.onnx", "--fp16"))(PICTURE)
    twin = min(halved, key=lambda it: np.abs(np.subtract(it.box, exact.box)).sum())
    for member in ("box", "keypoints", "rotated"):
        if getattr(exact, member) is not None:
            np.testing.assert_allclose(getattr(twin, member), getattr(exact, member), atol=0.5)
    assert exact.mask is None or (twin.mask != exact.mask).sum() < 0.05 * exact.mask.sum()


@pytest.mark.parametrize("options", [{"multi_label": True}, {"agnostic": True}, {"iou": 0.1}, {"iou": 0.8}])
def test_oriented_boxes_are_suppressed_by_probiou(options, exported):
    found = opgraft.Detector(exported("obb-v8"), **options)(PICTURE)
    assert_same(from_python(found), expected(TOYS["obb-v8"], exported("obb-v8"), PICTURE, **options))


def test_a_stretched_picture_keeps_the_long_axis_of_an_oriented_box(exported):
    detector = opgraft.Detector(exported("obb-v8"), fit="stretch")
    image = np.random.default_rng(0).integers(0, 256, (64, 96, 3), np.uint8)
    for small, wide in zip(detector(image), detector(image.repeat(3, 1)), strict=True):
        np.testing.assert_allclose(wide.corners[:2].mean(0), small.corners[:2].mean(0) * [3, 1], atol=0.01)
        np.testing.assert_allclose(wide.rotated[2:4].prod(), 3 * small.rotated[2:4].prod(), rtol=1e-4)


def test_masks_beyond_the_graphs_room_are_right_too(exported, tmp_path):
    original = exported("segment-v26")
    few, many = (convert(original, tmp_path / f"{n}.onnx", "--max-det", n, "--iou", 1) for n in (300, 30000))
    outputs = run(many, pictures(1))
    assert outputs["mask_logits"].shape == run(few, pictures(1))["mask_logits"].shape
    offsets = outputs["mask_windows"][0, : outputs["num_detections"].item(), 4]
    assert offsets[0] == 0
    assert offsets[-1] == -1
    assert_same(from_python(opgraft.Detector(many)(PICTURE)), expected(TOYS["segment-v26"], original, PICTURE, iou=1))


@pytest.mark.parametrize("name", EACH_TASK)
def test_nothing_found_and_the_smallest_picture(name, exported):
    detector = opgraft.Detector(exported(name))
    assert detector(PICTURE, score=1) == []
    assert all(it.mask is None or it.mask.tolist() == [[True]] for it in detector(PICTURE[:1, :1]))


@pytest.mark.parametrize("name", ["segment-v8", "segment-v5", "pose-v8"])
def test_other_forms_give_the_boxes_alone(name, exported, tmp_path):
    assert "boxes alone" in cli("convert", exported(name), "-o", tmp_path / "out.onnx", "--nms", "onnx").stderr
    assert info(tmp_path / "out.onnx")["version"] == 1
    boxes = [it.box for it in opgraft.Detector(tmp_path / "out.onnx")(PICTURE)]
    for one in expected(TOYS[name], exported(name), PICTURE):
        assert np.abs(boxes - one["box"]).max(1).min() < 0.01


def test_an_oriented_model_never_loses_its_angles(exported, tmp_path):
    assert "--nms fused" in refusal("convert", exported("obb-v8"), "-o", tmp_path / "out.onnx", "--nms", "onnx")
    names = tmp_path / "kinds.txt"
    names.write_text("a\nb\nc\n")
    detector = opgraft.Detector(
        without_metadata(exported("obb-v8"), tmp_path), family="yolov8", names=names, fuse_heads=False
    )
    assert_same(from_python(detector(PICTURE)), expected(TOYS["obb-v8"], exported("obb-v8"), PICTURE))


def test_a_layout_names_keypoints_that_nothing_else_shows(exported, tmp_path):
    layout = tmp_path / "layout.json"
    layout.write_text('{"stage": "candidates", "outputs": ["[B, cx cy w h classes keypoints, N]"], "family": "yolov8"}')
    detector = opgraft.Detector(without_metadata(exported("pose-v8"), tmp_path), layout=layout)
    assert len(detector.class_names) == CLASSES
    assert_same(from_python(detector(PICTURE)), expected(TOYS["pose-v8"], exported("pose-v8"), PICTURE))


@needs_triton
@pytest.mark.parametrize("name", EACH_TASK)
def test_a_server_gives_it_with_each_images_thresholds(name, exported, photo):
    scores, ious = [0.6, 0.3, 1], [0.8, 0.2, 0.5]
    columns = [
        ("image", "BYTES", [base64.b64encode(photo.read_bytes()).decode()] * 3),
        ("score", "FP32", scores),
        ("iou", "FP32", ious),
    ]
    inputs = [{"name": name, "datatype": kind, "shape": [3, 1], "data": data} for name, kind, data in columns]
    with serve(exported(name)) as server:
        answer = json.loads(get(server.port, "/v2/models/toy/infer", {"inputs": inputs}))
    outputs = {it["name"]: np.array(it["data"]).reshape(it["shape"]) for it in answer["outputs"]}
    assert outputs["num_detections"][2] == 0
    fields = {"class": "classes", "score": "scores", "box": "boxes", "keypoints": "keypoints", "rotated": "rotated"}
    for i in range(2):
        found = [
            {key: outputs[field][i, j] for key, field in fields.items() if field in outputs}
            for j in range(outputs["num_detections"][i, 0])
        ]
        for j, one in enumerate(found if "masks" in outputs else []):
            one["mask"] = {"size": outputs["mask_sizes"][i, j].tolist(), "counts": str(outputs["masks"][i, j])}
        assert_same(from_json(found), expected(TOYS[name], exported(name), PICTURE, scores[i], ious[i]))


@pytest.mark.gpu
@pytest.mark.parametrize("name", EACH_TASK)
def test_an_engine_gives_it_with_each_images_thresholds(name, exported, monkeypatch):
    monkeypatch.setenv("NVIDIA_TF32_OVERRIDE", "0")  # The reference multiplies in float32.
    detector = opgraft.Detector(exported(name), runtime="tensorrt", batch="dynamic", fp16=False)
    for scores, ious in [([0.25] * 2, [0.45] * 2), ([0.6, 0.3], [1, 0.2]), ([0.25] * 2, [0.45] * 2)]:
        for _ in range(3):  # The second run is recorded, and the third replays it.
            results = detector([PICTURE] * 2, score=scores, iou=ious)
            for found, score, iou in zip(results, scores, ious, strict=True):
                assert_same(from_python(found), expected(TOYS[name], exported(name), PICTURE, score, iou), 0.2, 1e-3)


@pytest.mark.gpu
def test_large_masks_come_from_the_gpu_in_parts(tmp_path):
    toy = TOYS["segment-v26"]
    model = convert(
        export(toy, tmp_path / "toy.onnx", dynamic=True),
        tmp_path / "model.onnx",
        "--size",
        "768x512",
        "--max-det",
        2000,
        "--iou",
        1,
        "--score",
        0.01,
    )
    images = [picture(seed) for seed in range(2)]
    on_cpu, on_gpu = (opgraft.Detector(model, runtime=runtime)(images) for runtime in ("cpu", "tensorrt"))
    for wanted, found in zip(on_cpu, on_gpu, strict=True):
        overlaps = coco.iou(*([it.mask_rle for it in each] for each in (wanted, found)), [0] * len(found))
        assert np.mean(overlaps.max(1) > 0.9) > 0.95


def box_iou(a, b):
    return coco.iou(*([[x1, y1, x2 - x1, y2 - y1]] for x1, y1, x2, y2 in (a, b)), [0]).item()


def rotated_iou(a, b):
    polygons = (cv2.boxPoints((it[:2], it[2:4], np.degrees(it[4]))) for it in (a, b))
    shared = cv2.intersectConvexConvex(*polygons)[0]
    return shared / (a[2] * a[3] + b[2] * b[3] - shared)


def ultralytics_answers(name):
    return json.loads((DATA / "tasks/reference.json").read_text())["models"][f"tasks/{name}.onnx"]["images"].items()


def assert_agrees_with_ultralytics(model, name, tmp_path):
    for image, answer in ultralytics_answers(name):
        found = detected(model, DATA / image, tmp_path)
        for one in answer["detections"]:
            twins = [it for it in found if it["class"] == one["cls"] and box_iou(it["box"], one["xyxy"]) >= 0.95]
            if not twins and one["score"] < 0.27:
                continue
            twin = max(twins, key=lambda it, one=one: box_iou(it["box"], one["xyxy"]))
            found.remove(twin)
            assert abs(twin["score"] - one["score"]) <= 0.02
            if "mask" in one:
                assert coco.iou([twin["mask"]], [one["mask"]], [0]).item() >= 0.9
            if "keypoints" in one:
                assert np.linalg.norm(np.subtract(twin["keypoints"], one["keypoints"])[:, :2], axis=1).max() <= 2
            if "xywhr" in one:
                assert rotated_iou(twin["rotated"], one["xywhr"]) >= 0.95
        assert all(it["score"] < 0.27 for it in found)


@pytest.mark.data
@pytest.mark.parametrize("name", REAL_MODELS)
def test_a_real_model_agrees_with_ultralytics(name, tmp_path):
    model = convert(DATA / f"tasks/{name}.onnx", tmp_path / "model.onnx", "--iou", 0.7)
    assert "Cos" not in op_types(model)
    assert "TopK" not in op_types(model)
    assert_agrees_with_ultralytics(model, name, tmp_path)


NEAR_TIES = pytest.mark.xfail(raises=AssertionError, reason="a known miss: half precision reorders near-ties in NMS")


def half_precision_engine(name, folder):
    model = convert(DATA / f"tasks/{name}.onnx", folder / "model.onnx", "--iou", 0.7)
    cli("build", model, "-o", folder / "model.engine", "--fp16", "--timing-cache", folder.parent / "timings")
    return folder / "model.engine"


@pytest.mark.gpu
@pytest.mark.data
@pytest.mark.parametrize("name", [pytest.param(name, marks=NEAR_TIES if "obb" in name else ()) for name in REAL_MODELS])
def test_a_real_engine_agrees_with_ultralytics(name, tmp_path):
    assert_agrees_with_ultralytics(half_precision_engine(name, tmp_path), name, tmp_path)


def is_among(detections, label, score, rotated):
    alike = (it for it in detections if it["class"] == label and abs(it["score"] - score) <= 0.02)
    return any(rotated_iou(it["rotated"], rotated) >= 0.95 for it in alike)


@pytest.mark.gpu
@pytest.mark.data
def test_a_real_engines_oriented_boxes_depart_from_ultralytics_only_at_near_ties(tmp_path):
    """Of hundreds of objects, a few have two candidates whose order half precision cannot keep."""
    engine = half_precision_engine("yolov8n-obb", tmp_path)
    for image, answer in ultralytics_answers("yolov8n-obb"):
        found = detected(engine, DATA / image, tmp_path)
        candidates = detected(DATA / "tasks/yolov8n-obb.onnx", DATA / image, tmp_path, "--iou", 1, "--max-det", 4000)
        for one in found:
            assert one["score"] < 0.27 or is_among(candidates, one["class"], one["score"], one["rotated"])
        for one in answer["detections"]:
            if one["score"] >= 0.27 and not is_among(found, one["cls"], one["score"], one["xywhr"]):
                ties = [it["rotated"] for it in candidates if abs(it["score"] - one["score"]) < 0.002]
                assert (probiou(np.array(one["xywhr"]), np.array(ties)) > 0.7).sum() > 1
        assert len(found) == pytest.approx(len(answer["detections"]), rel=0.02)
