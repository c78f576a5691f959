"""Follows objects through a video and writes it with their numbers and trails: track.py MODEL VIDEO OUTPUT.mp4

It needs `pip install supervision trackers`.
"""

import sys
from typing import cast

import numpy as np
import numpy.typing as npt
import opgraft
import supervision as sv
from trackers import ByteTrackTracker

model, video, output = sys.argv[1:]
detector = opgraft.Detector(model)
tracker = ByteTrackTracker(frame_rate=sv.VideoInfo.from_video_path(video).fps)
boxes, labels, trails = sv.BoxAnnotator(), sv.LabelAnnotator(), sv.TraceAnnotator()


def annotate(frame: npt.NDArray[np.uint8], number: int) -> npt.NDArray[np.uint8]:
    tracked = tracker.update(opgraft.to_supervision(detector(frame, bgr=True)))
    # An object has the number -1 until a second frame confirms it.
    tracked = cast(sv.Detections, tracked[np.asarray(tracked.tracker_id) != -1])
    if len(tracked) == 0:
        return frame
    texts = [f"{data['class_name']} #{track}" for *_, track, data in tracked]
    print(f"frame {number}: {', '.join(texts)}")
    frame = trails.annotate(boxes.annotate(frame.copy(), tracked), tracked)
    return labels.annotate(frame, tracked, texts)


sv.process_video(video, output, annotate)
