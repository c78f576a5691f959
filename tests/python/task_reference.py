"""Plain post-processing of a toy's own outputs, in NumPy and OpenCV, for a picture that is letterboxed exactly."""

import cv2
import numpy as np
from converted import overlap, run
from pycocotools import mask as coco
from toy_detectors import HEIGHT, WIDTH

ZOOM, BORDER = 3, 8


def picture(seed=0):
    small = np.random.default_rng(seed).integers(0, 256, (HEIGHT - 2 * BORDER, WIDTH, 3), np.uint8)
    return small.repeat(ZOOM, 0).repeat(ZOOM, 1)


def probiou(box, others):
    def covariance(box):
        turn = np.array([[np.cos(box[4]), -np.sin(box[4])], [np.sin(box[4]), np.cos(box[4])]])
        return turn @ np.diag(box[2:4] ** 2 / 12) @ turn.T

    own, theirs = covariance(box), np.array([covariance(other) for other in others])
    mean, apart = (own + theirs) / 2, (others[:, :2] - box[:2])[..., None]
    shapes = np.log(np.linalg.det(mean) / np.sqrt(np.linalg.det(own) * np.linalg.det(theirs))) / 2
    distance = (apart * np.linalg.solve(mean, apart)).sum((1, 2)) / 8 + shapes
    return 1 - np.sqrt(1 - np.exp(-distance.clip(1e-7, 100)) + 1e-7)


def final_rows(toy, rows, score, iou, multi_label, agnostic):
    """Each is a box, a score, a class and the task's values. The box is corners, unless it is oriented."""
    if toy.form in ("ranked", "nms"):
        rows = rows[np.argsort(-rows[:, 4], kind="stable")]
        return rows[rows[:, 4] > score]
    if toy.form == "v5":
        rows = np.column_stack([rows[:, :4], rows[:, 4:5] * rows[:, 5 : 5 + toy.classes], rows[:, 5 + toy.classes :]])
    else:
        rows = rows.T
    boxes, scores, extra = np.split(rows, [4, 4 + toy.classes], 1)
    if toy.task != "obb":
        boxes = np.column_stack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2])
    at, label = np.nonzero((scores > score) & (multi_label | (scores == scores.max(1, keepdims=True))))
    rows = np.column_stack([boxes[at], scores[at, label], label, extra[at]])
    rows = rows[np.argsort(-rows[:, 4], kind="stable")]
    kept = []
    for i, row in enumerate(rows):
        # An oriented box is suppressed even by one that was suppressed itself.
        better = rows[:i] if toy.task == "obb" else rows[kept]
        better = better[agnostic | (better[:, 5] == row[5])]
        measure, box = (probiou, [0, 1, 2, 3, 6]) if toy.task == "obb" else (overlap, [0, 1, 2, 3])
        if len(better) == 0 or measure(row[box], better[:, box]).max() <= iou:
            kept.append(i)
    return rows[kept]


def mask_of(weights, prototypes, box, size):
    logits = np.tensordot(weights, prototypes, 1)[BORDER // 4 : -BORDER // 4]
    x, y = np.arange(size[0]), np.arange(size[1])[:, None]
    return (cv2.resize(logits, size) > 0) & (x >= box[0]) & (x < box[2]) & (y >= box[1]) & (y < box[3])


def expected(toy, model, image, score=0.25, iou=0.45, keep=300, multi_label=False, agnostic=False):
    """As the JSON of `opgraft detect`, but with each mask as an array."""
    canvas = np.pad(image[::ZOOM, ::ZOOM], [(BORDER, BORDER), (0, 0), (0, 0)], constant_values=114)
    rows, *more = (it[0].astype(float) for it in run(model, canvas.transpose(2, 0, 1)[None] / 255).values())
    size = image.shape[1::-1]
    found = []
    for row in final_rows(toy, rows, score, iou, multi_label, agnostic)[:keep]:
        corners = (row[:4].reshape(2, 2) - [0, BORDER]) * ZOOM
        one = {"class": int(row[5]), "score": row[4], "box": corners.clip(0, size).ravel()}
        if toy.task == "segment":
            one["mask"] = mask_of(row[6:], more[0], one["box"], size)
        if toy.task == "pose":
            points = row[6:].reshape(-1, toy.point_size)
            scores = points[:, 2] if toy.point_size == 3 else np.ones(len(points))
            one["keypoints"] = np.column_stack([((points[:, :2] - [0, BORDER]) * ZOOM).clip(0, size), scores])
        if toy.task == "obb":
            one["rotated"] = np.array([*corners[0], *row[2:4] * ZOOM, row[6]])
            corners = cv2.boxPoints((corners[0], row[2:4] * ZOOM, np.degrees(row[6])))
            one["box"] = np.concatenate([corners.min(0), corners.max(0)])
        if toy.task != "segment" or one["mask"].any():
            found.append(one)
    return found


def from_json(detections):
    return [it | {"mask": coco.decode(it["mask"]).astype(bool)} if "mask" in it else it for it in detections]


def from_python(detections):
    members = ("score", "box", "mask", "keypoints", "rotated")
    found = [{"class": it.class_id} | {name: getattr(it, name) for name in members} for it in detections]
    return [{name: value for name, value in it.items() if value is not None} for it in found]


def assert_same(found, wanted, pixels=0.01, score=1e-5):
    """Those that nearly tie may change places, and a pixel whose logit is nearly 0 its side."""
    assert len(found) == len(wanted) > 1
    for one in wanted:
        twin = min(found, key=lambda it: abs(it["score"] - one["score"]) + np.abs(it["box"] - one["box"]).sum())
        assert set(twin) - {"name"} == set(one)
        assert twin["class"] == one["class"]
        assert abs(twin["score"] - one["score"]) <= score
        for member in {"box", "keypoints", "rotated"} & set(one):
            np.testing.assert_allclose(twin[member], one[member], atol=pixels, rtol=0, err_msg=member)
        if "mask" in one:
            assert (twin["mask"] != one["mask"]).sum() <= 2
