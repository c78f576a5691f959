"""opgraft.to_supervision, and the example that tracks with it."""

import runpy
import sys

import cv2
import numpy as np
import opgraft
import pytest
import supervision as sv
from support import DEMO, ROOT

MODEL = DEMO / "shapes.cfg"
SCENE = cv2.imread(str(DEMO / "scene.png"))


def test_boxes_keep_their_values():
    found = opgraft.Detector(MODEL, threads=1)(SCENE, bgr=True)
    converted = opgraft.to_supervision(found)
    assert len(converted) == len(found) > 1
    for detection, (box, mask, score, class_id, _, data) in zip(found, converted, strict=True):
        assert (tuple(box), mask, score) == (detection.box, None, detection.score)
        assert (class_id, data) == (detection.class_id, {"class_name": detection.name})
    nothing = opgraft.to_supervision([])
    assert nothing.is_empty()
    assert sv.Detections.merge([nothing, converted]) == converted
    assert (sv.LabelAnnotator().annotate(SCENE.copy(), nothing) == SCENE).all()


def detection(**more):
    made = opgraft.Detection.__new__(opgraft.Detection)
    made.__setstate__((1, "thing", 0.75, 10, 10, 50, 30, more))
    return made


def drawn_by(annotator, results):
    return annotator.annotate(np.zeros((40, 60, 3), np.uint8), results).any(2)


def test_masks_poses_and_oriented_boxes_are_drawn_where_they_are():
    mask = np.zeros((40, 60), bool)
    mask[10:25, 20] = True
    masked = opgraft.to_supervision([detection(mask=(60, 40, [810, 15, 1575]))] * 2)
    assert masked.mask.shape == (2, 40, 60) and (drawn_by(sv.MaskAnnotator(), masked) == mask).all()

    upright = opgraft.to_supervision([detection(rotated=[30, 20, 20, 10, np.pi / 2])])
    rows, columns = drawn_by(sv.OrientedBoxAnnotator(thickness=1), upright).nonzero()
    assert [columns.min(), rows.min(), columns.max(), rows.max()] == pytest.approx([25, 10, 35, 30], abs=1)

    points = [[12, 15, 0.75], [45, 25, 0.25]]
    posed = [detection(keypoints=points)]
    assert opgraft.to_supervision(posed)["keypoints"].tolist() == [points]
    vertices = drawn_by(sv.VertexAnnotator(), opgraft.to_supervision_keypoints(posed))
    assert vertices[15, 12] and not vertices[25, 45]
    assert len(opgraft.to_supervision_keypoints([])) == 0
    with pytest.raises(ValueError, match="only some"):
        opgraft.to_supervision([*posed, detection()])
    with pytest.raises(ValueError, match="pose model"):
        opgraft.to_supervision_keypoints([detection()])


def test_the_example_follows_moving_shapes(tmp_path, monkeypatch, capsys):
    frames = [np.full_like(SCENE, 128)] + [np.roll(SCENE, step, axis=1) for step in range(6)]
    video, output = str(tmp_path / "in.avi"), str(tmp_path / "out.mp4")
    with sv.VideoSink(video, sv.VideoInfo(SCENE.shape[1], SCENE.shape[0], 10), "FFV1") as sink:
        for frame in frames:
            sink.write_frame(frame)
    monkeypatch.setattr(sys, "argv", ["track.py", str(MODEL), video, output])
    runpy.run_path(str(ROOT / "examples/tracking/track.py"))

    tracks = [sorted(line.split(": ")[1].split(", ")) for line in capsys.readouterr().out.splitlines()]
    assert len(tracks) == 5 and all(each == tracks[0] for each in tracks)
    sure = opgraft.Detector(MODEL, score=0.7)(SCENE, bgr=True)
    assert [track.split(" #")[0] for track in tracks[0]] == sorted(detection.name for detection in sure)
    written = list(sv.get_video_frames_generator(output))
    drawn = [(cv2.absdiff(a, b).max(2) > 80).mean() for a, b in zip(frames, written, strict=True)]
    assert drawn[0] == 0 and drawn[-1] > 0.02 + drawn[1]
