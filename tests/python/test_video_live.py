"""Live sources, against a real RTSP server on loopback."""

import contextlib
import itertools
import json
import os
import shutil
import signal
import socket
import subprocess
import threading
import time

import av
import opgraft
import pytest
from support import BUILD, OPGRAFT, refusal
from videos import MODEL, frame_of, hear_ctrl_c, read_clip, scenes

MEDIAMTX = shutil.which("mediamtx", path=f"{BUILD}/deps/mediamtx/bin:{os.environ['PATH']}")
PASSWORD = "hunter2"
RATE = 25

pytestmark = pytest.mark.skipif(MEDIAMTX is None, reason="needs mediamtx")


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Camera:
    """A server with a password, and a thread that publishes to it."""

    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"rtsp://viewer:{PASSWORD}@127.0.0.1:{self.port}/door"
        self.shown = self.url.replace(PASSWORD, "***")
        self.sent = 0
        self.settings = folder / "mediamtx.yml"
        user = {"user": "viewer", "pass": PASSWORD, "permissions": [{"action": "read"}, {"action": "publish"}]}
        settings = dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False) | {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": [user],
            "paths": {"door": {}},
        }
        self.settings.write_text(json.dumps(settings))

    def is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def publish(self):
        frames = [frame_of(scene) for scene in scenes(10, (160, 96))]
        with (
            contextlib.suppress(av.FFmpegError, OSError),
            av.open(self.url, "w", format="rtsp", options={"rtsp_transport": "tcp"}) as output,
        ):
            stream = output.add_stream("libx264", RATE, {"tune": "zerolatency", "g": "5"}, width=160, height=96)
            for index, frame in enumerate(itertools.cycle(frames)):
                frame.pts = index
                output.mux(stream.encode(frame))
                self.sent += 1
                time.sleep(1 / RATE)

    def start(self):
        self.server = subprocess.Popen([MEDIAMTX, self.settings], stdout=subprocess.DEVNULL, cwd=self.settings.parent)
        wait_for(self.is_listening)
        self.publisher = threading.Thread(target=self.publish, daemon=True)
        self.publisher.start()
        self.wait_for_frames(2)

    def wait_for_frames(self, count):
        wanted = self.sent + count
        wait_for(lambda: self.sent >= wanted)

    def stop(self):
        self.server.kill()
        self.server.wait()
        self.publisher.join()


@pytest.fixture
def camera(tmp_path_factory):
    camera = Camera(tmp_path_factory.mktemp("server"))
    camera.start()
    yield camera
    camera.stop()


def test_a_slow_reader_gets_new_frames_and_a_count_of_the_dropped(camera):
    with opgraft.Detector(MODEL).stream(camera.url) as results:
        first = next(results)
        camera.wait_for_frames(RATE)
        second = next(results)
    assert second.frame - first.frame > RATE // 2
    assert (first.dropped, second.dropped) == (first.frame, second.frame - 1)
    assert second.time - first.time == pytest.approx((second.frame - first.frame) / RATE, abs=2 / RATE)
    assert second.source == camera.shown
    assert second.detections


def test_streams_are_read_side_by_side(camera):
    urls = [camera.url, camera.url + "?second"]
    with opgraft.Detector(MODEL, batch="dynamic").stream(urls) as results:
        seen = set()
        wait_for(lambda: seen.add(next(results).source) or len(seen) == 2)


def test_the_command_reconnects_and_ends_at_ctrl_c(camera, tmp_path):
    def entries():
        lines = (tmp_path / "found.jsonl").read_text().split("\n")[:-1] if (tmp_path / "found.jsonl").exists() else []
        return [json.loads(line) for line in lines]

    command = [OPGRAFT, "detect", MODEL, camera.url, "--jsonl", "found.jsonl", "--json", "found.json", "--draw", "."]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=tmp_path, preexec_fn=hear_ctrl_c) as process:
        try:
            wait_for(lambda: len(entries()) >= 3)
            camera.stop()
            assert process.stderr.readline().startswith(f"warning: {camera.shown} was lost")
            before = len(entries())
            camera.start()
            wait_for(lambda: len(entries()) >= before + 5)
        finally:
            process.send_signal(signal.SIGINT)
        said = process.stderr.read().splitlines()
    assert process.returncode == -signal.SIGINT

    found = entries()
    assert json.loads((tmp_path / "found.json").read_text()) == found
    assert all(a["frame"] < b["frame"] and a["time"] <= b["time"] for a, b in itertools.pairwise(found))
    assert [entry["frame"] - entry["dropped"] for entry in found] == list(range(len(found)))
    dropped = f"dropped {found[-1]['dropped']} of {found[-1]['frame'] + 1} frames"
    assert said == [f"warning: {camera.shown} is back", f"{camera.shown}: {dropped}"]
    assert len(read_clip(tmp_path / f"127.0.0.1-{camera.port}-door.mp4")) == len(found)
    assert not any(PASSWORD.encode() in bytes(path) + path.read_bytes() for path in tmp_path.iterdir())


def test_the_labels_of_an_earlier_session_are_kept(camera, tmp_path):
    name = f"127.0.0.1-{camera.port}-door"
    for folder in tmp_path / name, tmp_path / f"{name}-2":
        with subprocess.Popen([OPGRAFT, "detect", MODEL, camera.url, "--yolo", tmp_path]) as process:
            try:
                wait_for(lambda folder=folder: any(folder.glob("frame_*.txt")))
            finally:
                process.terminate()
    assert any((tmp_path / name).glob("frame_*.txt"))


def test_python_can_be_interrupted_while_the_camera_is_gone(camera):
    def interrupt(*_):
        raise TimeoutError

    results = opgraft.Detector(MODEL).stream(camera.url)
    next(results)
    camera.stop()
    previous = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, 0.5)
    try:
        with pytest.raises(TimeoutError):
            list(results)
    finally:
        signal.signal(signal.SIGALRM, previous)


def test_a_stream_that_cannot_be_opened_is_refused_without_its_password(camera):
    wrong = camera.url.replace(PASSWORD, "letmein")
    assert refusal("detect", MODEL, wrong).startswith(f"opgraft: {camera.shown}: cannot open it: Server returned 401")
    for arguments in [(wrong, MODEL), (MODEL, wrong.replace("rtsp", "rstp")), (MODEL, "--names", wrong, camera.url)]:
        assert "letmein" not in refusal("detect", *arguments)
