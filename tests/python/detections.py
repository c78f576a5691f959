"""Runs `opgraft detect` and compares sets of detections."""

import json

import cv2
from support import DATA, cli

PHOTOS = ["dog.jpg", "bus.jpg", "zidane.jpg", "person.jpg"]


def detect_json(model, images, *flags):
    """Each image's detections, as dictionaries with a class, name, score and box."""
    results = json.loads(cli("detect", model, *images, "--json", "-", *flags).stdout)
    return [result["detections"] for result in results]


def iou(a, b):
    width = max(0, min(a[2], b[2]) - max(a[0], b[0]))
    height = max(0, min(a[3], b[3]) - max(a[1], b[1]))
    union = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - width * height
    return width * height / union if union > 0 else float(list(a) == list(b))


def assert_same_objects(found, expected, score_tolerance=0.03, min_iou=0.9, threshold=0.25):
    """Pairs detections one to one. Only those within the tolerance of the threshold may go without a partner."""
    unmatched = list(found)
    missing = []
    for wanted in sorted(expected, key=lambda detection: -detection["score"]):
        partners = [
            detection
            for detection in unmatched
            if detection["class"] == wanted["class"]
            and abs(detection["score"] - wanted["score"]) <= score_tolerance
            and iou(detection["box"], wanted["box"]) >= min_iou
        ]
        if partners:
            unmatched.remove(max(partners, key=lambda detection: iou(detection["box"], wanted["box"])))
        else:
            missing.append(wanted)
    missing, extra = ([d for d in rest if d["score"] > threshold + score_tolerance] for rest in (missing, unmatched))
    assert not missing, f"missing {missing}; unmatched {unmatched}"
    assert not extra, f"unexpected {extra}"


def reference_detections(key, photo):
    """What reference_detections.json records, in the form of `detect_json` and so clipped to the photo."""
    height, width = cv2.imread(str(DATA / "images" / photo)).shape[:2]
    return [
        {
            "class": recorded["cls"],
            "name": recorded["name"],
            "score": recorded["score"],
            "box": [min(max(at, 0), limit) for at, limit in zip(recorded["xyxy"], [width, height] * 2, strict=True)],
        }
        for recorded in json.loads((DATA / "reference_detections.json").read_text())[key][photo]
    ]


def assert_reproduces_reference(key, model, *flags, score_tolerance=0.03):
    """Runs `detect --multi-label` on the four photos, and returns what it found."""
    results = detect_json(model, [DATA / "images" / photo for photo in PHOTOS], "--multi-label", *flags)
    for photo, found in zip(PHOTOS, results, strict=True):
        assert_same_objects(found, reference_detections(key, photo), score_tolerance)
    return results
