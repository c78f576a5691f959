"""Video through NVDEC: the real FFmpeg on a mock of NVIDIA's libraries, and on a GPU if there is one."""

import os
import re
import struct
import subprocess
from pathlib import Path

import av
import numpy as np
import opgraft.torch
import pytest
import torch
from mocks import build_mock, driver
from support import BUILD
from videos import MATRICES, scenes, write_clip

FFMPEG = Path(os.environ.get("OPGRAFT_FFMPEG", Path(av.__file__).parents[1] / "av.libs"))
PITCH, ROWS = 512, 160


def enlarged(pictures):
    """NVDEC takes no H.265 below 144 by 144. These are coded as 176 by 160."""
    return [np.pad(each, [(0, 96), (0, 80), (0, 0)], "symmetric") for each in pictures]


SCENES = scenes(7, (90, 60))
PICTURES = enlarged(SCENES)
# For more than 8 bits the CPU interpolates colour, so these have their edges in brightness alone.
TINTED = enlarged(0.6 * each.mean(2, keepdims=True) + np.linspace([90, 0, 40], [0, 90, 60], 90) for each in SCENES)


def recoded(source, name, pixels="yuv420p", codec="libx264", **options):
    with av.open(str(source)) as clip, av.open(str(path := source.with_name(name)), "w") as container:
        stream = container.add_stream(codec, rate=10, options={"crf": "8"} | options)
        stream.height, stream.width, stream.pix_fmt = *PICTURES[0].shape[:2], pixels
        for frame in clip.decode(video=0):
            container.mux(stream.encode(frame.reformat(format=pixels)))
        container.mux(stream.encode())
    return path


def turned(path):
    file = bytearray(path.read_bytes())
    struct.pack_into(">9i", file, file.index(b"tkhd") + 44, 0, 65536, 0, -65536, 0, 0, 0, 0, 1 << 30)
    path.write_bytes(file)
    return path


# How to make it, and whether its frames stay on the GPU.
CLIPS = {
    "untagged": (lambda path: write_clip(path, PICTURES, tagged=False), True),
    "bt709": (lambda path: write_clip(path, PICTURES, matrix=1), True),
    "full": (lambda path: write_clip(path, PICTURES, matrix=9, full=True), True),
    "turned": (lambda path: turned(write_clip(path, PICTURES)), True),
    "cropped": (lambda path: recoded(write_clip(path, PICTURES), "b.mp4", x264opts="crop-rect=6,2,0,0"), True),
    "10-bit": (lambda path: recoded(write_clip(path, TINTED), "b.mp4", "yuv420p10le", codec="libx265"), True),
    "444": (lambda path: recoded(write_clip(path, PICTURES), "b.mp4", "yuv444p", codec="libx265"), False),
    "unsupported": (lambda path: write_clip(path.with_suffix(".mkv"), PICTURES, codec="ffv1"), False),
}


def surfaces_of(clip):
    """What NVDEC would give: whole coded pictures, in NV12, P010 or three planes."""
    with av.open(str(clip)) as container:
        container.streams.video[0].codec_context.options = {"apply_cropping": "0"}
        for frame in container.decode(video=0):
            kind, shift = (np.uint16, 6) if frame.format.components[0].bits == 10 else (np.uint8, 0)
            surface = np.zeros((3, ROWS, PITCH), np.uint8).view(kind)
            for index, plane in enumerate(frame.planes):
                samples = np.frombuffer(plane, kind).reshape(plane.height, -1)[:, : plane.width] << shift
                is_paired = plane.width < frame.width
                target = surface[1, :, index - 1 :: 2] if is_paired else surface[index]
                target[: plane.height, : plane.width] = samples
            yield surface.tobytes()


@pytest.fixture(scope="module")
def mock(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nvdec")
    code = b"".join(file.read_bytes() for name in ("avutil", "avcodec") for file in FFMPEG.glob(f"lib{name}[.-]*so*"))
    wanted = {name.decode() for name in re.findall(rb"\0(cu(?:vid)?[A-Z]\w+)(?=\0)", code)}
    if "cuvidCreateDecoder" not in wanted:
        pytest.skip("needs an FFmpeg with NVDEC")
    build_mock("mock_nvdec.c", folder / "libnvcuvid.so.1", wanted, PITCH=PITCH, SURFACE_BYTES=PITCH * ROWS * 3)
    return driver(folder, 13000, wanted) | {"OPGRAFT_FFMPEG": str(FFMPEG)}


def frames_on_gpu(clip, environment):
    """It has compared each with the CPU's."""
    command = [BUILD / "tests/detector_tests", "--gtest_filter=Nvdec.*"]
    environment = os.environ | environment | {"OPGRAFT_TEST_CLIP": str(clip)}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return int(re.search(rf"(\d+) of {len(PICTURES)} frames stayed", result.stdout)[1])


@pytest.mark.parametrize("name", CLIPS)
def test_a_mock_gives_the_cpus_frames(name, mock, tmp_path):
    make, stays = CLIPS[name]
    clip = make(tmp_path / "a.mp4")
    (surfaces := tmp_path / "surfaces").write_bytes(b"".join(surfaces_of(clip)))
    assert frames_on_gpu(clip, mock | {"MOCK_SURFACES": str(surfaces)}) == stays * len(PICTURES)


def test_what_the_gpu_refuses_is_decoded_on_the_cpu(mock, tmp_path):
    assert frames_on_gpu(write_clip(tmp_path / "a.mp4", PICTURES), mock) == 0


@pytest.mark.gpu
@pytest.mark.parametrize("name", CLIPS)
def test_a_gpu_gives_the_cpus_frames(name, tmp_path):
    make, stays = CLIPS[name]
    assert frames_on_gpu(make(tmp_path / "a.mp4"), {}) == stays * len(PICTURES)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_the_operator_undoes_the_standards_formulas(orientation):
    opgraft.torch.load()
    random = np.random.default_rng(orientation)
    for _ in range(8):
        height, width, size, full = *random.integers(1, 20, 2).tolist(), *random.integers([1, 0], [3, 2]).tolist()
        red, blue = MATRICES[random.choice([*MATRICES])]
        rgb = random.integers(0, 256, ((height + 1) // 2, (width + 1) // 2, 3))
        grey = rgb @ np.array([red, 1 - red - blue, blue]) / 255
        chroma = np.stack([(rgb[..., at] / 255 - grey) / (2 - 2 * k) for at, k in [(2, blue), (0, red)]], -1)
        unit, top = 256 ** (size - 1), 256**size - 1
        luma = (top * grey if full else unit * (16 + 219 * grey)).repeat(2, 0).repeat(2, 1)[:height]
        chroma = 128 * unit + (top if full else 224 * unit) * chroma.reshape(len(rgb), -1)
        planes = [np.pad(each.round().clip(0, top), [(0, 0), (0, 3)]).astype(f"<u{size}") for each in (luma, chroma)]
        found = torch.ops.opgraft.Nv12ToRgb(
            *(torch.from_numpy(plane.view(np.uint8)) for plane in planes),
            width=width,
            sample_bytes=size,
            red_weight=red,
            blue_weight=blue,
            full_range=full,
            orientation=orientation,
        ).numpy()
        stored = rgb.repeat(2, 0).repeat(2, 1)[:height, :width]
        mirror, turns = [(1, 0), (-1, 0), (1, 2), (-1, 2), (-1, 1), (1, 3), (-1, 3), (1, 1)][orientation - 1]
        np.testing.assert_allclose(found, np.rot90(stored[:, ::mirror], turns), atol=2 if size == 1 else 0)


@pytest.mark.parametrize(("luma", "chroma"), [((4, 5), (2, 6)), ((5, 6), (2, 6)), ((4, 6), (2, 5))])
def test_planes_that_are_too_small_are_refused(luma, chroma):
    opgraft.torch.load()
    with pytest.raises(Exception, match=r"too short|must have a pair"):
        torch.ops.opgraft.Nv12ToRgb(*(torch.zeros(shape, dtype=torch.uint8) for shape in (luma, chroma)), width=6)
