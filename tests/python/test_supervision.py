"""opgraft.to_supervision, and the example that tracks with it."""

import runpy
import sys

import cv2
import numpy as np
import opgraft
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
