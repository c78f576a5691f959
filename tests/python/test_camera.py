"""FFmpeg's Video4Linux input, against a mock of the kernel's side."""

import json
import os
import signal
import subprocess
from pathlib import Path

from support import OPGRAFT
from videos import MODEL, distance, read_clip


def test_a_camera_is_live_and_its_drawing_plays_even_after_a_kill(tmp_path):
    mock = tmp_path / "camera.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-o", mock, Path(__file__).with_name("mock_camera.c"), "-ldl"], check=True
    )
    (tmp_path / "dev-video-mock.mp4").write_text("yesterday")
    command = [OPGRAFT, "detect", MODEL, "/dev/video-mock", "--score", "0.99", "--jsonl", "-", "--draw", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env={**os.environ, "LD_PRELOAD": str(mock)}) as process:
        try:
            entries = [json.loads(process.stdout.readline())]
            while len(entries) < 5 or entries[-3]["time"] < 1.2:
                entries.append(json.loads(process.stdout.readline()))
        finally:
            process.send_signal(signal.SIGKILL)
    assert [entry["frame"] - entry["dropped"] for entry in entries] == list(range(len(entries)))
    _, picture = read_clip(tmp_path / "dev-video-mock-2.mp4")[0]
    assert picture.shape == (48, 64, 3)
    assert distance(picture[24, 32], picture[0, 0] * 0 + [255, 0, 0]) < 3
