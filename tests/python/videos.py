"""Makes and reads clips with PyAV."""

import json
import signal
from fractions import Fraction

import av
import numpy as np
from PIL import Image
from support import DEMO, cli

MODEL = DEMO / "shapes.cfg"
MILLISECONDS = Fraction(1, 1000)
# Kr and Kb, by FFmpeg's number for the matrix.
MATRICES = {1: (0.2126, 0.0722), 6: (0.299, 0.114), 9: (0.2627, 0.0593)}
ENCODING = {
    "libx264": {"crf": "8", "g": "10", "preset": "veryfast"},
    "libx265": {"crf": "8", "x265-params": "log-level=none"},
    "libvpx": {},
}


def scenes(count, size=(320, 200)):
    """The demo's scene, moving right."""
    scene = np.asarray(Image.open(DEMO / "scene.png").convert("RGB").resize(size))
    return [np.roll(scene, 2 * index, axis=1) for index in range(count)]


def frame_of(rgb, matrix=6, full=False):
    """4:2:0 by the standards' formulas, which owe nothing to FFmpeg."""
    red, blue = MATRICES[matrix]
    luma = rgb @ np.array([red, 1 - red - blue, blue]) / 255
    chroma = [(rgb[..., at] / 255 - luma) / (2 - 2 * weight) for at, weight in [(2, blue), (0, red)]]
    planes = [255 * luma if full else 16 + 219 * luma] + [128 + (255 if full else 224) * c[::2, ::2] for c in chroma]
    samples = np.concatenate([plane.round().clip(0, 255).astype(np.uint8).ravel() for plane in planes])
    return av.VideoFrame.from_ndarray(samples.reshape(-1, rgb.shape[1]), format="yuv420p")


def write_clip(
    path, pictures, *, times=None, codec="libx264", encoding=None, matrix=6, full=False, tagged=True, rate=10, **muxing
):
    """`rate` frames a second, unless `times` gives milliseconds."""
    with av.open(str(path), "w", options=muxing) as container:
        options = encoding or ENCODING.get(codec, {"qmax": "2"})
        stream = container.add_stream(codec, rate=rate, options=options)
        stream.height, stream.width = pictures[0].shape[:2]
        stream.codec_context.time_base = MILLISECONDS if times else Fraction(1, rate)
        if tagged:
            stream.codec_context.colorspace, stream.codec_context.color_range = matrix, 2 if full else 1
        for index, picture in enumerate(pictures):
            frame = frame_of(picture, matrix, full)
            frame.pts, frame.time_base = times[index] if times else index, stream.codec_context.time_base
            if tagged:
                frame.colorspace, frame.color_range = matrix, 2 if full else 1
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def read_clip(path):
    """Each frame's time and RGB pixels."""
    with av.open(str(path)) as container:
        return [(frame.time, frame.to_ndarray(format="rgb24")) for frame in container.decode(video=0)]


def entries_of(*arguments, **options):
    return json.loads(cli("detect", MODEL, *arguments, "--json", "-", **options).stdout)


def hear_ctrl_c():
    """For `preexec_fn`: the jobs that a script starts in the background ignore it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def distance(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(int) - b).mean()
