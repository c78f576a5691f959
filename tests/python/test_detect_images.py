"""`opgraft detect` sees every kind of JPEG and PNG as Pillow and OpenCV do, and refuses broken ones."""

import resource
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps
from support import DEMO, cli, refusal

MODEL = DEMO / "shapes.cfg"


def exif(orientation):
    tags = Image.Exif()
    tags[0x112] = orientation
    return tags


def png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def rgb_png(width, height, scanlines, interlaced=False):
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, interlaced))
    return b"\x89PNG\r\n\x1a\n" + header + png_chunk(b"IDAT", zlib.compress(scanlines)) + png_chunk(b"IEND", b"")


def interlaced_png(pixels):
    passes = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2)]
    scanlines = b"".join(b"\0" + row.tobytes() for x, y, dx, dy in passes for row in pixels[y::dy, x::dx])
    return rgb_png(pixels.shape[1], pixels.shape[0], scanlines, interlaced=True)


def test_every_variant_decodes_as_pillow_does(tmp_path):
    source = Image.open(DEMO / "scene.png").convert("RGB").resize((61, 45))
    variants = {
        "baseline": (source, "JPEG", {}),
        "progressive": (source, "JPEG", {"progressive": True}),
        "full_chroma": (source, "JPEG", {"subsampling": 0}),
        **{f"jpeg_{mode}": (source.convert(mode), "JPEG", {}) for mode in ["L", "CMYK"]},
        **{f"png_{mode}": (source.convert(mode), "PNG", {}) for mode in ["RGB", "RGBA", "L", "LA", "P", "1"]},
        "transparent_palette": (source.quantize(16), "PNG", {"transparency": 3, "bits": 4}),
        **{f"{kind}_turned_{n}": (source, kind, {"exif": exif(n)}) for n in range(1, 9) for kind in ["JPEG", "PNG"]},
    }
    # Every file is named .png, whatever it holds, so that it is drawn without loss.
    (folder := tmp_path / "in").mkdir()
    expected = {}
    for name, (image, kind, options) in variants.items():
        image.save(folder / f"{name}.png", kind, **options)
        expected[name] = np.asarray(ImageOps.exif_transpose(Image.open(folder / f"{name}.png")).convert("RGB"))
    pixels = expected["16_bit"] = expected["interlaced"] = np.asarray(source)
    cv2.imwrite(str(folder / "16_bit.png"), pixels[..., ::-1].astype(np.uint16) * 257)
    (folder / "interlaced.png").write_bytes(interlaced_png(pixels))

    table = cli("detect", MODEL, folder, "--score", 1, "--draw", tmp_path / "out").stdout
    assert table.count("nothing found") == len(expected)
    for name, wanted in expected.items():
        np.testing.assert_array_equal(Image.open(tmp_path / f"out/{name}.png"), wanted, err_msg=name)


def jpeg(**options):
    flags = [cv2.IMWRITE_JPEG_PROGRESSIVE, int(options.get("progressive", False))]
    return cv2.imencode(".jpg", cv2.imread(str(DEMO / "scene.png")), flags)[1].tobytes()


def jpeg_claiming(size):
    data = jpeg()
    extents = data.index(b"\xff\xc0") + 5
    return data[:extents] + struct.pack(">HH", size, size) + data[extents + 4 :]


def jpeg_with_endless_scans():
    data = jpeg(progressive=True)
    first = data.index(b"\xff\xda")
    second = data.index(b"\xff\xc4", first)
    return data[:first] + data[first:second].replace(b"\x00\x00\x01", b"\x00\x00\x00", 1) * 300 + b"\xff\xd9"


BROKEN = {
    "empty": (lambda: b"", "empty"),
    "text": (lambda: b"<html>404</html>", "not a JPEG or PNG"),
    "half a jpeg": (lambda: jpeg()[:4000], "truncated JPEG"),
    "half a progressive jpeg": (lambda: jpeg(progressive=True)[:4000], "truncated JPEG"),
    "jpeg with a hole": (lambda: jpeg()[:2000] + b"\xff\xd9", "premature end"),
    "half a png": (lambda: (DEMO / "scene.png").read_bytes()[:4000], "truncated PNG"),
    "huge jpeg": (lambda: jpeg_claiming(60000), "60000x60000 pixels is above the limit"),
    "huge png": (lambda: rgb_png(100000, 100000, bytes(100)), "100000x100000 pixels is above the limit"),
    "endless scans": (jpeg_with_endless_scans, "limit of 200 scans"),
}


@pytest.mark.parametrize("case", BROKEN)
def test_a_broken_image_gets_one_line_and_no_output(tmp_path, case):
    make, cause = BROKEN[case]
    (image := tmp_path / "bad.jpg").write_bytes(make())
    arguments = ["detect", MODEL, image, "--json", tmp_path / "out.json", "--draw", tmp_path / "drawn"]
    line = refusal(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30)))
    assert str(image) in line
    assert cause in line.replace(str(image), "")
    assert list(tmp_path.iterdir()) == [image]
