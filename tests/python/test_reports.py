"""--coco and --yolo, as pycocotools and the readers of label files take them."""

import json
import shutil

import cv2
import numpy as np
import pytest
from pycocotools import mask as rle
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from support import DATA, DEMO, cli, refusal
from videos import MODEL, entries_of, scenes, write_clip

SCENE = DEMO / "scene.png"
SHAPES = (DEMO / "shapes.names").read_text().split()


def copies(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(SCENE, folder / name)
    return folder


def coco_results(*arguments):
    return json.loads(cli("detect", *arguments, "--coco", "-").stdout)


def average_precision(annotations, results, kind):
    truth = COCO(annotations)
    scoring = COCOeval(truth, truth.loadRes(str(results)), kind)
    scoring.evaluate()
    scoring.accumulate()
    scoring.summarize()
    return scoring.stats[0]


def test_ids_are_cocos_own_where_the_names_are(tmp_path):
    photos = copies(tmp_path / "photos", "000000000139.png", "COCO_val2014_000000000042.png", "dog-1.png")
    names = {"person": 1, "Stop_Sign": 13, "tvmonitor": 72, "toothbrush": 90, "dog": 18}
    (tmp_path / "some.names").write_text("\n".join(names))
    results = coco_results(MODEL, photos, "--names", tmp_path / "some.names")
    (entry,) = entries_of(SCENE)
    assert [(each["image_id"], each["category_id"]) for each in results] == [
        (photo, list(names.values())[found["class"]]) for photo in (139, 42, "dog-1") for found in entry["detections"]
    ]
    own = cli("detect", MODEL, SCENE, "--coco", "-")
    assert "count from 1" in own.stderr
    assert [each["category_id"] for each in json.loads(own.stdout)] == [
        each["class"] + 1 for each in entry["detections"]
    ]


def test_a_data_sets_own_ids_give_a_perfect_score_against_the_same_boxes(tmp_path):
    photos = copies(tmp_path / "photos", "day/a.png", "night/a.png", "b.png")
    images = [{"id": 7 * at, "file_name": name} for at, name in enumerate(["night/a.png", "x/b.png", "day/a.png"])]
    categories = [{"id": 50 - at, "name": name} for at, name in enumerate(SHAPES)]
    annotations = []
    for found in entries_of(SCENE)[0]["detections"]:
        x1, y1, x2, y2 = found["box"]
        shape = {"category_id": 50 - found["class"], "bbox": [x1, y1, x2 - x1, y2 - y1], "area": 1, "iscrowd": 0}
        annotations += [{"id": len(annotations) + at + 1, "image_id": 7 * at, **shape} for at in range(3)]
    truth = tmp_path / "truth.json"
    truth.write_text(json.dumps({"info": {}, "images": images, "annotations": annotations, "categories": categories}))

    for _ in range(2):
        cli("detect", MODEL, photos, "--coco", tmp_path / "found.json", "--coco-ids", truth)
    assert average_precision(truth, tmp_path / "found.json", "bbox") == pytest.approx(1)
    assert list(dict.fromkeys(each["image_id"] for each in json.loads((tmp_path / "found.json").read_text()))) == [
        7,
        14,
        0,
    ]

    assert "would both have the COCO id" in refusal("detect", MODEL, photos, "--coco", "-")
    assert "does not list" in refusal("detect", MODEL, SCENE, "--coco", "-", "--coco-ids", truth)
    assert "so it is kept" in refusal("detect", MODEL, SCENE, "--coco", truth)
    assert "not COCO annotations" in refusal("detect", MODEL, SCENE, "--coco", "-", "--coco-ids", SCENE)
    assert "are for photos" in refusal("detect", MODEL, "a.mp4", "--coco", "-")


def test_annotations_from_windows_give_the_same_ids(tmp_path):
    photos = copies(tmp_path / "photos", "day/a.png", "night/a.png")
    images = [{"id": 4, "file_name": "night\\a.png", "extra": {"id": 0}}, {"id": 9, "file_name": "day\\a.png"}]
    categories = [{"id": at, "name": name} for at, name in enumerate(SHAPES)]
    truth = tmp_path / "truth.json"
    truth.write_text(json.dumps({"categories": categories, "images": images}), encoding="utf-8-sig")
    assert list(dict.fromkeys(each["image_id"] for each in coco_results(MODEL, photos, "--coco-ids", truth))) == [9, 4]

    truth.write_text(json.dumps({"categories": SHAPES, "images": images}))
    assert "not a list of objects" in refusal("detect", MODEL, photos, "--coco", "-", "--coco-ids", truth)


def test_labels_are_the_boxes_as_fractions(tmp_path):
    photos = copies(tmp_path / "photos", "a.png", "below/b.v2.png")
    cv2.imwrite(str(photos / "blank.png"), np.full((40, 60, 3), 200, np.uint8))
    clip = write_clip(tmp_path / "clip.mp4", scenes(2))
    labels = tmp_path / "labels"
    assert cli("detect", MODEL, photos, clip, "--yolo", labels).stdout == ""
    assert sorted(str(path.relative_to(labels)) for path in labels.rglob("*.txt")) == [
        "a.txt", "below/b.v2.txt", "blank.txt", "classes.txt", "clip/frame_000000.txt", "clip/frame_000001.txt"
    ]  # fmt: skip
    assert (labels / "classes.txt").read_text().split() == SHAPES
    assert (labels / "blank.txt").read_text() == ""
    size = np.array(cv2.imread(str(SCENE)).shape[1::-1])
    rows = [
        [row[0], *(row[1:3] - row[3:] / 2) * size, *(row[1:3] + row[3:] / 2) * size]
        for row in np.loadtxt(labels / "a.txt")
    ]
    np.testing.assert_allclose(
        rows, [[each["class"], *each["box"]] for each in entries_of(SCENE)[0]["detections"]], atol=0.01
    )


def test_a_label_that_someone_emptied_is_kept(tmp_path):
    photos = copies(tmp_path / "photos", "a.png")
    for score, empty in (1, True), (0.25, False):
        cli("detect", MODEL, photos, "--yolo", photos, "--score", score)
        assert ((photos / "a.txt").read_text() == "") == empty
    (photos / "a.txt").write_text("")
    assert "a.txt exists and is not a label file" in refusal("detect", MODEL, photos, "--yolo", photos)
    assert (photos / "a.txt").read_text() == ""


def test_labels_never_get_another_models_class_names(tmp_path):
    photos, labels = copies(tmp_path / "photos", "a.png", "b.png"), tmp_path / "labels"
    (tmp_path / "other.names").write_text("\n".join(reversed(SHAPES)))
    other = ["--names", tmp_path / "other.names", "--yolo", labels]
    cli("detect", MODEL, photos, "--yolo", labels)
    assert "b.txt is labelled with the classes of another model" in refusal("detect", MODEL, photos / "a.png", *other)
    assert (labels / "classes.txt").read_text().split() == SHAPES
    (photos / "b.png").write_bytes(SCENE.read_bytes()[:99])
    cli("detect", MODEL, photos, *other, status=1)
    assert not (labels / "b.txt").exists()
    assert (labels / "classes.txt").read_text().split() == SHAPES[::-1]


def test_a_folder_has_the_labels_of_one_video_and_is_checked_first(tmp_path):
    labels = tmp_path / "labels"
    for count in 4, 2:
        clip = write_clip(tmp_path / "clip.mp4", scenes(count))
        cli("detect", MODEL, clip, "--yolo", labels)
        assert sorted(path.name for path in (labels / "clip").iterdir()) == [f"frame_{i:06}.txt" for i in range(count)]
    (labels / "clip/frame_000001.txt").write_text("0 0.5 0.5 0.1 0.1\n")
    assert "frame_000001.txt exists" in refusal("detect", MODEL, SCENE, clip, "--yolo", labels)
    assert not (labels / "scene.txt").exists()


def test_labels_that_someone_wrote_or_corrected_are_kept(tmp_path):
    photos = copies(tmp_path / "photos", "a.png")
    for score in (0.25, 0.9, 0.25):
        cli("detect", MODEL, photos, "--yolo", photos, "--score", score)
    corrected = (photos / "a.txt").read_text() + "0 0.5 0.5 0.1 0.1\n"
    (photos / "a.txt").write_text(corrected)
    assert "a.txt exists and is not a label file as opgraft wrote it" in refusal(
        "detect", MODEL, photos, "--yolo", photos
    )
    assert (photos / "a.txt").read_text() == corrected
    assert "which is taken" in refusal("detect", MODEL, copies(photos, "a.jpg"), "--yolo", tmp_path / "labels")


@pytest.mark.data
@pytest.mark.parametrize(
    ("model", "annotations", "expected"),
    [("seg", "masks", {"bbox": 0.351, "segm": 0.294}), ("pose", "keypoints", {"keypoints": 0.417})],
)
def test_pycocotools_scores_real_models_as_it_does_ultralytics(tmp_path, model, annotations, expected):
    found = tmp_path / "found.json"
    cli("detect", DATA / f"tasks/yolov8n-{model}.onnx", DATA / "coco/images", "--iou", 0.7, "--coco", found)
    for kind, precision in expected.items():
        assert average_precision(DATA / f"coco/{annotations}.json", found, kind) == pytest.approx(precision, abs=0.005)


@pytest.mark.data
@pytest.mark.parametrize(
    ("model", "photo"), [("seg", "images/bus.jpg"), ("pose", "images/bus.jpg"), ("obb", "aerial/harbour.jpg")]
)
def test_labels_have_each_tasks_columns(tmp_path, model, photo):
    arguments = [DATA / f"tasks/yolov8n-{model}.onnx", DATA / photo]
    results = coco_results(*arguments, "--yolo", tmp_path)
    size = np.array(cv2.imread(str(DATA / photo)).shape[1::-1])
    lines = (tmp_path / (DATA / photo).with_suffix(".txt").name).read_text().splitlines()
    assert lines
    for line, result in zip(lines, results, strict=True):
        values = np.array(line.split()[1:], float)
        if model == "pose":
            points, expected = values[4:].reshape(17, 3), np.reshape(result["keypoints"], (17, 3))
            seen = expected[:, 2:] >= 0.5
            np.testing.assert_allclose(
                points * [*size, 1], np.where(seen, expected * [1, 1, 0] + [0, 0, 2], 0), atol=0.01
            )
        elif model == "obb":
            corners = np.reshape(result["segmentation"], (4, 2)).clip(0, size)
            np.testing.assert_allclose(values.reshape(4, 2) * size, corners, atol=0.01)
        else:
            filled = rle.frPyObjects([(values.reshape(-1, 2) * size).ravel().tolist()], size[1], size[0])
            assert rle.iou(filled, [result["segmentation"]], [0]).item() > 0.97
