"""Video files, in the command and in Python. OPGRAFT_FFMPEG chooses the FFmpeg that reads them."""

import json
import os
import pickle
import shutil
import signal
import struct
import subprocess
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import av
import numpy as np
import opgraft
import pytest
from PIL import Image
from support import DATA, DEMO, OPGRAFT, cli, refusal
from videos import MODEL, distance, entries_of, hear_ctrl_c, read_clip, scenes, write_clip

FRAMES = 24


@pytest.fixture(scope="module")
def detector():
    return opgraft.Detector(MODEL)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("clips") / "moving.mp4", scenes(FRAMES), movflags="faststart")


def test_each_frame_is_an_entry_with_what_its_picture_holds(clip, detector):
    entries = entries_of(clip, "--batch", "dynamic", "--max-batch", 5)
    assert [(each["image"], each["frame"], each["time"]) for each in entries] == [
        (str(clip), index, index / 10) for index in range(FRAMES)
    ]
    results = list(detector.stream(clip, images=True))
    for entry, result, (_, picture) in zip(entries, results, read_clip(clip), strict=True):
        assert (result.source, result.frame, result.time) == (
            entry["image"],
            entry["frame"],
            pytest.approx(entry["time"]),
        )
        assert distance(result.image, picture) < 1.5
        assert len(result.detections) >= 3
        assert result.detections == detector(result.image)
        boxes = [found["box"] for found in entry["detections"]]
        np.testing.assert_allclose(boxes, [found.box for found in result.detections], atol=0.01)


@pytest.mark.parametrize("name", ["a.mkv", "a.ts", "a.flv", "a.mov", "a.h264", "a.avi"])
def test_a_file_loses_no_frame(tmp_path, detector, name):
    path = write_clip(tmp_path / name, scenes(13), codec="mpeg4" if name == "a.avi" else "libx264")
    results = list(detector.stream(path, images=True))
    assert [result.frame for result in results] == list(range(13))
    assert [result.time for result in results] == pytest.approx([index / 10 for index in range(13)], abs=1e-3)
    nearest = [np.argmin([distance(result.image, scene) for scene in scenes(13)]) for result in results]
    assert nearest == list(range(13))


@pytest.mark.parametrize("url", [" rtsp://{}", "\ufeffrtsp://{}", "'rtsp://{}'", "rtsp//{}", "rtsp//{}.mp4", "{}"])
def test_a_mistyped_url_loses_its_password(detector, url):
    url = url.format("me:my hunter2@127.0.0.1:1/a")
    said = [refusal("detect", MODEL, *words) for words in ([url], [DEMO / "scene.png", f"--names={url}"])]
    (result,) = detector.stream(url, keep_going=True)
    for text in *said, str(result.source), str(result.error):
        assert "me:***@127.0.0.1" in text
        assert "hunter2" not in text


@pytest.mark.parametrize("url", ["rtsp://me:hunter2@{}", " rtsp://me:my hunter2@{}.onnx", "http://{}?password=hunter2"])
def test_no_error_repeats_a_password(detector, url):
    calls = [detector, opgraft.Detector, opgraft.convert, opgraft.inspect, opgraft.Model.load]
    calls += [opgraft.convert(MODEL).save, partial(opgraft.quantize, MODEL), lambda it: detector([[it]])]
    calls += [lambda it: opgraft.Detector(MODEL, names=it), lambda it: opgraft.Detector(MODEL, plugins=[it])]
    for call in calls:
        with pytest.raises((opgraft.Error, TypeError)) as raised:
            call(url.format("127.0.0.1:1/a"))
        assert "hunter2" not in str(raised.value)


def test_results_pickle(clip, detector):
    for images in False, True:
        for result in detector.stream([DEMO / "scene.png", "absent.png", clip], images=images, keep_going=True):
            copy = pickle.loads(pickle.dumps(result))
            for name in "source", "frame", "time", "dropped", "error", "detections":
                assert getattr(copy, name) == getattr(result, name)
            if images and not result.error:
                np.testing.assert_array_equal(copy.image, result.image)


def test_an_empty_folder_is_refused(tmp_path, detector):
    with pytest.raises(opgraft.Error, match="there are no JPEG"):
        detector.stream(tmp_path)


def test_a_drawing_shortens_a_gap_that_an_mp4_cannot_hold(tmp_path):
    hour = 3_600_000
    path = write_clip(tmp_path / "a.mkv", scenes(4), times=[0, 100, 20 * hour, 20 * hour + 100])
    cli("detect", MODEL, path, "--draw", tmp_path / "drawn")
    times = [seconds for seconds, _ in read_clip(tmp_path / "drawn/a.mp4")]
    assert times == pytest.approx([0, 0.1, 32400.1, 32400.2], abs=1e-3)


def test_a_named_pipe_is_read_to_its_end(tmp_path, detector):
    content = write_clip(tmp_path / "a.mkv", scenes(5)).read_bytes()
    os.mkfifo(pipe := tmp_path / "pipe.mkv")
    threading.Thread(target=pipe.write_bytes, args=[content], daemon=True).start()
    assert [result.frame for result in detector.stream(pipe)] == list(range(5))


@pytest.mark.parametrize("sent", [b"", b"\x1a\x45"])
def test_sigterm_ends_the_wait_for_a_silent_pipe(tmp_path, sent):
    os.mkfifo(pipe := tmp_path / "pipe.mkv")
    with subprocess.Popen([OPGRAFT, "detect", MODEL, pipe]) as process, pipe.open("wb", buffering=0) as writer:
        writer.write(sent)
        time.sleep(0.2)
        process.terminate()
        assert process.wait(30) == -signal.SIGTERM


def test_joined_recordings_may_change_size_and_clock(tmp_path, detector):
    parts = [write_clip(tmp_path / f"{width}.ts", scenes(6, (width, 96))) for width in (160, 128)]
    (tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    results = list(detector.stream(tmp_path / "joined.ts", images=True))
    assert [result.image.shape[1] for result in results] == [160] * 6 + [128] * 6
    assert [result.time for result in results] == pytest.approx([index / 10 for index in range(12)])
    cli("detect", MODEL, tmp_path / "joined.ts", "--draw", tmp_path / "drawn")
    assert len(read_clip(tmp_path / "drawn/joined.mp4")) == 12


@pytest.mark.parametrize(
    ("matrix", "full", "tagged"),
    [(1, False, True), (1, True, True), (6, False, True), (6, True, True), (9, False, True), (6, False, False)],
)
def test_colours_follow_the_matrix_and_range(tmp_path, detector, matrix, full, tagged):
    colours = np.random.default_rng(0).integers(10, 246, (3, 5, 3), dtype=np.uint8)
    picture = colours.repeat(16, axis=0).repeat(14, axis=1)  # 70 columns end within a block of vector code.
    path = write_clip(tmp_path / "patches.mkv", [picture], matrix=matrix, full=full, tagged=tagged)
    (result,) = detector.stream(path, images=True)
    assert np.abs(result.image[8::16, 7::14].astype(int) - colours).max() <= 4
    assert np.abs(result.image[8::16, -1].astype(int) - colours[:, -1]).max() <= 4


@pytest.mark.parametrize("mirror", [1, -1])
@pytest.mark.parametrize("turns", range(4))
def test_frames_are_turned_as_the_display_matrix_says(tmp_path, detector, turns, mirror):
    (stored,) = scenes(1, (96, 64))
    file = bytearray(write_clip(tmp_path / "turned.mp4", [stored]).read_bytes())
    # A row vector times the matrix: mirror x, then turn clockwise.
    (a, b), (c, d) = np.diag([mirror, 1]) @ np.linalg.matrix_power([[0, 1], [-1, 0]], turns) * 65536
    struct.pack_into(">9i", file, file.index(b"tkhd") + 44, a, b, 0, c, d, 0, 0, 0, 1 << 30)
    (tmp_path / "turned.mp4").write_bytes(file)
    (result,) = detector.stream(tmp_path / "turned.mp4", images=True)
    assert distance(result.image, np.rot90(stored[:, ::mirror], -turns)) < 4


@pytest.mark.parametrize("turns", [1, 2, 3])
@pytest.mark.parametrize(
    ("suffix", "codec", "header", "persists", "first_slice"),
    [("h264", "libx264", b"\6", 0b01001, b"\x65"), ("hevc", "libx265", b"\x4e\1", 0b11000, b"\x28\1")],
    ids=["h264", "hevc"],
)
def test_a_message_in_the_stream_turns_frames_until_it_ends(
    tmp_path, detector, turns, suffix, codec, header, persists, first_slice
):
    stored = scenes(6, (96, 64))
    plain = write_clip(path := tmp_path / f"turned.{suffix}", stored, codec=codec).read_bytes()
    # Display orientation: no flips, 16 bits of anticlockwise turn, and that it persists.
    start = b"\0\0\1"
    message = start + header + b"\x2f\3" + (turns << 19 | persists).to_bytes(3, "big") + b"\x80"
    ending = start + header + b"\x2f\1\xc0\x80" if suffix == "hevc" else b""  # H.265's must be cancelled.
    path.write_bytes(
        b"".join(plain.replace(start + first_slice, it + start + first_slice, 1) for it in (message, ending))
    )
    expected = [np.rot90(picture, turns) for picture in stored] + stored
    for result, picture in zip(detector.stream(path, images=True), expected, strict=True):
        assert distance(result.image, picture) < 4


def test_a_varying_rate_is_kept_in_the_times_and_in_the_drawing(tmp_path):
    times = [0, 40, 80, 500, 510, 1700, 1733, 1800]
    path = write_clip(tmp_path / "phone.mkv", scenes(len(times)), times=times)
    entries = entries_of(path, "--draw", tmp_path / "drawn")
    assert [round(1000 * entry["time"]) for entry in entries] == times
    assert [round(1000 * time) for time, _ in read_clip(tmp_path / "drawn/phone.mp4")] == times


def test_a_drawn_video_shows_what_drawn_photos_do(tmp_path, clip, detector):
    last = list(detector.stream(clip, images=True))[-1].image
    Image.fromarray(last).save(tmp_path / "last.png")
    for _ in range(2):  # It replaces its own drawings.
        cli("detect", MODEL, clip, tmp_path / "last.png", "--draw", tmp_path / "drawn")
    assert len(read_clip(tmp_path / "drawn/moving.mp4")) == FRAMES
    shown = list(detector.stream(tmp_path / "drawn/moving.mp4", images=True))[-1].image
    expected = np.asarray(Image.open(tmp_path / "drawn/last.png"))
    assert distance(shown, expected) < 0.7 * distance(shown, last)

    shutil.copy(clip, tmp_path / "drawn/moving.mp4")
    assert "is not a video drawn by opgraft" in refusal("detect", MODEL, clip, "--draw", tmp_path / "drawn")
    assert "would overwrite the input" in refusal("detect", MODEL, clip, "--draw", clip.parent)


def test_an_odd_size_is_read_and_drawn(tmp_path, detector):
    (picture,) = scenes(1, (75, 51))
    with av.open(str(tmp_path / "odd.mkv"), "w") as container:
        stream = container.add_stream("ffv1", rate=10, width=75, height=51, pix_fmt="bgr0")
        container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")) + stream.encode())
    (result,) = detector.stream(tmp_path / "odd.mkv", images=True)
    assert distance(result.image, picture) == 0
    cli("detect", MODEL, tmp_path / "odd.mkv", "--draw", tmp_path / "drawn")
    assert [pixels.shape for _, pixels in read_clip(tmp_path / "drawn/odd.mp4")] == [(52, 76, 3)]


@pytest.mark.parametrize(
    ("name", "between_frames"), [("a.mp4", False), ("a.mp4", True), ("a.mkv", False), ("a.avi", False)]
)
def test_a_truncated_file_gives_its_good_frames_and_one_error(tmp_path, detector, name, between_frames):
    muxing = {"movflags": "faststart"} if name == "a.mp4" else {}
    path = write_clip(tmp_path / name, scenes(FRAMES), codec="mpeg4" if name == "a.avi" else "libx264", **muxing)
    whole = {round(result.time, 3): result.image for result in detector.stream(path, images=True)}
    with av.open(str(path)) as container:
        packet = list(container.demux(video=0))[15]
        os.truncate(path, packet.pos + (0 if between_frames else packet.size // 2))

    result = cli("detect", MODEL, path, DEMO / "scene.png", "--json", "-", "--draw", tmp_path / "drawn", status=1)
    assert result.stderr == f"opgraft: {path}: truncated video: it ends early, after 15 good frames\n"
    assert [entry.get("frame") for entry in json.loads(result.stdout)] == [*range(15), None]
    assert len(read_clip(tmp_path / "drawn/a.mp4")) == 15

    *good, failure = detector.stream(path, images=True, keep_going=True)
    assert all(np.array_equal(result.image, whole[round(result.time, 3)]) for result in good)
    assert (len(good), failure.detections) == (15, [])
    with pytest.raises(opgraft.Error) as raised:
        list(detector.stream(path))
    assert str(raised.value) == failure.error


@pytest.mark.parametrize(
    ("name", "codec"), [("a.flv", "libx264"), ("a.wmv", "wmv2"), ("a.mxf", "mpeg2video"), ("a.ogv", "libvpx")]
)
def test_a_cut_is_noticed_in_rarer_containers(tmp_path, detector, name, codec):
    path = write_clip(tmp_path / name, scenes(FRAMES), codec=codec, rate=25)
    assert len(list(detector.stream(path))) == FRAMES
    with av.open(str(path)) as container:
        place = [packet.pos for packet in container.demux(video=0) if packet.pos][-2]
    os.truncate(path, place if name in ("a.flv", "a.wmv") else place + 40)
    *good, failure = detector.stream(path, keep_going=True)
    assert "truncated video" in failure.error
    assert 0 < len(good) < FRAMES


@pytest.mark.parametrize(("name", "codec"), [("a.avi", "mjpeg"), ("a.ogv", "libvpx")])
def test_a_lost_sector_is_reported(tmp_path, detector, name, codec):
    full = {"full": True, "encoding": {"strict": "unofficial"}} if codec == "mjpeg" else {"encoding": {"g": "1"}}
    path = write_clip(tmp_path / name, scenes(2 * FRAMES), codec=codec, **full)
    file = bytearray(path.read_bytes())
    file[len(file) // 2 : len(file) * 7 // 12] = bytes(len(file) * 7 // 12 - len(file) // 2)
    path.write_bytes(file)
    *good, failure = detector.stream(path, keep_going=True)
    assert "damaged video" in failure.error
    assert FRAMES < len(good) < 2 * FRAMES


def test_an_avi_is_whole_with_dropped_frames_and_half_an_index(tmp_path, detector):
    path = write_clip(tmp_path / "a.avi", scenes(FRAMES), codec="mpeg4", times=range(0, 200 * FRAMES, 200))
    file = path.read_bytes()
    lost = (len(file) - file.rindex(b"idx1")) // 2
    path.write_bytes(file[:-lost] + bytes(lost))
    assert len(list(detector.stream(path))) == FRAMES


def test_a_colour_matrix_that_cannot_be_followed_is_refused(tmp_path):
    encoding = {"x264-params": "colormatrix=YCgCo"}
    path = write_clip(tmp_path / "a.mp4", scenes(2), encoding=encoding, tagged=False)
    assert "colour matrix, number 8" in refusal("detect", MODEL, path)


def test_damage_is_reported_and_the_frames_after_it_are_read(tmp_path):
    path = write_clip(tmp_path / "a.mp4", scenes(FRAMES))
    file = bytearray(path.read_bytes())
    with av.open(str(path)) as container:
        packet = [each for each in container.demux(video=0) if each.is_keyframe][1]
        file[packet.pos + packet.size // 2 : packet.pos + packet.size] = bytes(packet.size - packet.size // 2)
    path.write_bytes(file)
    result = cli("detect", MODEL, path, "--json", "-", status=1)
    assert "damaged video" in result.stderr
    assert json.loads(result.stdout)[-1]["time"] == (FRAMES - 1) / 10


def test_frames_that_h265_loses_with_a_datagram_are_reported(tmp_path, detector):
    path = write_clip(tmp_path / "a.ts", scenes(2 * FRAMES), codec="libx265")
    whole = path.read_bytes()
    with av.open(str(path)) as container:
        starts = [packet.pos for packet in container.demux(video=0)]
    for lost in (1, 6, 15):
        path.write_bytes(whole[: starts[lost]] + whole[starts[lost + 1] :])
        *good, last = detector.stream(path, keep_going=True)
        assert len(good) == 2 * FRAMES - 2 or "damaged video" in (last.error or "")


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_a_recording_may_start_between_key_frames(tmp_path, detector, codec):
    parts = [write_clip(tmp_path / f"{count}.ts", scenes(count), codec=codec) for count in (8, 6)]
    with av.open(str(parts[0])) as container:
        first, second = [packet.pos for packet in container.demux(video=0)][:2]
    start = parts[0].read_bytes()
    (tmp_path / "late.ts").write_bytes(start[:first] + start[second:] + parts[1].read_bytes())
    assert [result.frame for result in detector.stream(tmp_path / "late.ts")] == list(range(6))


@pytest.mark.parametrize(("name", "hidden"), [("b.mp4", 0), ("b.mp4", 3), ("b.mkv", 0), ("b.ts", 0)])
def test_h265_trimmed_at_an_open_group_is_not_damaged(tmp_path, detector, name, hidden):
    """Frames before the key frame cannot be decoded, and an edit list hides those before time 0."""
    groups = "keyint=8:min-keyint=8:open-gop=1:bframes=4:b-adapt=0:scenecut=0:repeat-headers=1:log-level=none"
    whole = write_clip(tmp_path / "a.mp4", scenes(FRAMES), codec="libx265", encoding={"x265-params": groups})
    with av.open(str(whole)) as source, av.open(str(tmp_path / name), "w") as trimmed:
        stream = trimmed.add_stream_from_template(source.streams.video[0])
        packets = [packet for packet in source.demux(video=0) if packet.size]
        key = [index for index, packet in enumerate(packets) if packet.is_keyframe][1]
        assert packets[key + 1].pts < packets[key].pts
        start = packets[key].pts + hidden * packets[key].duration
        for packet in packets[key:]:
            packet.pts, packet.dts, packet.stream = packet.pts - start, packet.dts - start, stream
            trimmed.mux(packet)
    assert [result.frame for result in detector.stream(tmp_path / name)] == list(range(FRAMES - 8 - hidden))


@pytest.mark.parametrize(("name", "codec"), [("a.ts", "libx265"), ("a.m2ts", "libx265"), ("a.ivf", "libvpx")])
def test_the_frame_at_a_cut_is_dropped_though_its_decoder_takes_it(tmp_path, detector, name, codec):
    path = write_clip(tmp_path / name, scenes(FRAMES), codec=codec)
    whole = [result.image for result in detector.stream(path, images=True)]
    with av.open(str(path)) as container:
        packet = max(list(container.demux(video=0))[1:], key=lambda each: each.size)
        os.truncate(path, packet.pos + packet.size // 2 | 1)
    *good, failure = detector.stream(path, images=True, keep_going=True)
    assert "truncated video" in failure.error
    assert good
    assert all(any(np.array_equal(result.image, each) for each in whole) for result in good)


def test_what_is_no_video_gets_one_line(tmp_path, clip):
    os.truncate(write_clip(tmp_path / "cut.mp4", scenes(5)), 3000)
    (tmp_path / "text.mp4").write_text("hello")
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile whole.mp4\n")
    shutil.copy(clip, tmp_path / "whole.mp4")
    for name, reason in [
        ("cut.mp4", "truncated video: it ends before its index"),
        ("text.mp4", "cannot open it as video"),
        ("list.mp4", "not a video file"),
        ("absent.mp4", "No such file"),
    ]:
        assert reason in refusal("detect", MODEL, tmp_path / name)
    assert f"name its videos, as in {tmp_path}/*.mp4" in refusal("detect", MODEL, tmp_path)
    assert "/dev/video250: cannot open it as video: No such file" in refusal("detect", MODEL, "/dev/video250")


def test_the_content_tells_a_video_from_a_photo(tmp_path, clip):
    shutil.copy(clip, tmp_path / "rtsp:12:30")
    shutil.copy(DEMO / "scene.png", tmp_path / "photo.mp4")
    entries = entries_of("photo.mp4", "rtsp:12:30", cwd=tmp_path)
    assert [entry.get("frame") for entry in entries] == [None, *range(FRAMES)]


def test_a_file_on_a_server_is_no_live_source(clip, detector):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=clip.parent)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"127.0.0.1:{server.server_port}/{clip.name}"
        results = list(detector.stream(f"http://me:hunter2@{address}?token=hunter2"))
        server.shutdown()
    assert [result.frame for result in results] == list(range(FRAMES))
    assert results[0].source == f"http://me:***@{address}?token=***"


def test_json_lines_are_the_entries(tmp_path, clip):
    for _ in range(2):
        entries = entries_of(clip, "--jsonl", tmp_path / "found.jsonl")
        assert [json.loads(line) for line in (tmp_path / "found.jsonl").read_text().splitlines()] == entries
    (tmp_path / "set.jsonl").write_text('{"image": "a.jpg", "caption": "a dog"}\n')
    assert "so it is kept" in refusal("detect", MODEL, clip, "--jsonl", tmp_path / "set.jsonl")
    assert "cannot share" in refusal("detect", MODEL, clip, "--jsonl", "-", "--json", "-")


def test_ctrl_c_leaves_valid_outputs(tmp_path, clip):
    command = [OPGRAFT, "detect", MODEL, *[clip] * 500, "--jsonl", "-", "--json", "found.json", "--draw", "drawn"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=tmp_path, preexec_fn=hear_ctrl_c) as process:
        lines = [process.stdout.readline() for _ in range(3)]
        process.send_signal(signal.SIGINT)
        lines += process.stdout.readlines()
    assert process.returncode == -signal.SIGINT
    assert 3 <= len(lines) < 500 * FRAMES
    assert json.loads((tmp_path / "found.json").read_text()) == [json.loads(line) for line in lines]
    assert sum(len(read_clip(path)) for path in (tmp_path / "drawn").iterdir()) == len(lines)


def test_a_missing_or_unknown_ffmpeg_gets_one_line(tmp_path, clip):
    chosen = {**os.environ, "OPGRAFT_FFMPEG": str(tmp_path)}
    assert "sudo apt install ffmpeg" in refusal("detect", "absent.onnx", clip, env=chosen)
    cli("detect", MODEL, DEMO / "scene.png", env=chosen)
    (tmp_path / "libavformat.so.70").touch()
    assert "is another (libavformat 70)" in refusal("detect", MODEL, clip, env=chosen)


def test_a_stream_keeps_pixels_only_if_asked_and_can_be_closed(clip):
    with opgraft.Detector(MODEL).stream([DEMO / "scene.png", clip]) as results:
        photo, frame = next(results), next(results)
    assert (photo.frame, photo.time, frame.frame) == (None, None, 0)
    assert list(results) == []
    with pytest.raises(opgraft.Error, match="images=True"):
        _ = frame.image


@pytest.mark.data
@pytest.mark.parametrize(
    ("name", "frames", "shape", "rate"),
    [("people", 80, (432, 768), 10), ("cars", 75, (720, 1280), 12.5), ("rotated", 20, (432, 324), 10)],
)
def test_real_clips(detector, name, frames, shape, rate):
    results = [
        (result.time, result.image.shape[:2]) for result in detector.stream(DATA / f"video/{name}.mp4", images=True)
    ]
    assert results == [(pytest.approx(index / rate), shape) for index in range(frames)]
