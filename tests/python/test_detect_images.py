"""`opgraft detect` sees every kind of image file as Pillow and OpenCV do, and refuses broken ones."""

import io
import resource
import struct
import zlib
from functools import partial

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


def rgb_png(width, height, scanlines, interlaced=False, depth=8, colour=2, chunks=b""):
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, interlaced)) + chunks
    return b"\x89PNG\r\n\x1a\n" + header + png_chunk(b"IDAT", zlib.compress(scanlines)) + png_chunk(b"IEND", b"")


def interlaced_png(pixels):
    passes = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2)]
    scanlines = b"".join(b"\0" + row.tobytes() for x, y, dx, dy in passes for row in pixels[y::dy, x::dx])
    return rgb_png(
        pixels.shape[1], pixels.shape[0], scanlines, interlaced=True, colour=2 if pixels.shape[2] == 3 else 6
    )


SOURCE = Image.open(DEMO / "scene.png").convert("RGB").resize((61, 45))
PIXELS = np.asarray(SOURCE)
ALPHA = np.random.default_rng(0).choice(np.array([0, 1, 77, 128, 254, 255], np.uint8), PIXELS.shape[:2])
SEE_THROUGH = Image.fromarray(np.dstack([PIXELS, ALPHA]))


def encoded(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def on_white(image):
    rgba = np.asarray(image.convert("RGBA")).astype(float)
    return np.round(rgba[..., :3] * rgba[..., 3:] / 255 + 255 - rgba[..., 3:])


def as_opgraft_sees(folder, files):
    """Every file is named .png, whatever it holds, and nothing is found in it, so its drawing is what was decoded."""
    (folder / "in").mkdir()
    for name, data in files.items():
        (folder / f"in/{name}.png").write_bytes(data)
    table = cli("detect", MODEL, folder / "in", "--score", 1, "--draw", folder / "out").stdout
    assert table.count("nothing found") == len(files)
    return {name: np.asarray(Image.open(folder / f"out/{name}.png")) for name in files}


def test_every_variant_decodes_as_pillow_does(tmp_path):
    source = SOURCE
    compressions = ["raw", "tiff_lzw", "tiff_adobe_deflate", "packbits", "jpeg"]
    variants = {
        "baseline": (source, "JPEG", {}),
        "progressive": (source, "JPEG", {"progressive": True}),
        "full_chroma": (source, "JPEG", {"subsampling": 0}),
        **{f"jpeg_{mode}": (source.convert(mode), "JPEG", {}) for mode in ["L", "CMYK"]},
        **{f"png_{mode}": (source.convert(mode), "PNG", {}) for mode in ["RGB", "RGBA", "L", "LA", "P", "1"]},
        "transparent_palette": (source.quantize(16), "PNG", {"transparency": 3, "bits": 4}),
        **{f"{kind}_turned_{n}": (source, kind, {"exif": exif(n)}) for n in range(1, 9) for kind in ["JPEG", "PNG"]},
        **{f"webp_turned_{n}": (source, "WEBP", {"exif": exif(n)}) for n in range(1, 9)},
        "webp_lossless": (source, "WEBP", {"lossless": True}),
        "webp_animated": (source, "WEBP", {"save_all": True, "append_images": [source.rotate(180)]}),
        **{f"bmp_{mode}": (source.convert(mode), "BMP", {}) for mode in ["RGB", "L", "P", "1"]},
        **{f"tiff_{mode}": (source.convert(mode), "TIFF", {}) for mode in ["L", "P", "1", "CMYK"]},
        **{f"tiff_{how}": (source, "TIFF", {"compression": how, "strip_size": 3000}) for how in compressions},
        "tiff_fax": (source.convert("1"), "TIFF", {"compression": "group4"}),
        "tiff_big": (source, "TIFF", {"big_tiff": True}),
        "tiff_pages": (source, "TIFF", {"save_all": True, "append_images": [source.rotate(180)]}),
        **{f"{kind}_alpha": (SEE_THROUGH, kind, {}) for kind in ["PNG", "WEBP", "TIFF"]},
        **{f"{kind}_grey_alpha": (SEE_THROUGH.convert("LA"), kind, {}) for kind in ["PNG", "TIFF"]},
    }
    files = {name: encoded(image, kind, **options) for name, (image, kind, options) in variants.items()}
    files["interlaced_alpha"] = interlaced_png(np.asarray(SEE_THROUGH))
    files["bmp_runs"] = run_length_bmp(source.quantize(200))
    files["bmp_alpha"] = cv2.imencode(".bmp", np.dstack([PIXELS[..., ::-1], ALPHA]))[1].tobytes()
    for name, seen in as_opgraft_sees(tmp_path, files).items():
        wanted = on_white(ImageOps.exif_transpose(Image.open(io.BytesIO(files[name]))))
        np.testing.assert_array_equal(seen, wanted, err_msg=name)


def deep(pixels, bits):
    return np.round(pixels / 255 * (2**bits - 1)).astype(np.uint16)


def deep_png(samples, bits):
    colour = {1: 0, 3: 2, 4: 6}[samples.shape[2]]
    scanlines = b"".join(b"\0" + row.astype(">u2").tobytes() for row in samples)
    significant = png_chunk(b"sBIT", bytes([bits] * samples.shape[2]))
    return rgb_png(samples.shape[1], samples.shape[0], scanlines, depth=16, colour=colour, chunks=significant)


def run_length_bmp(image):
    plain = encoded(image, "BMP")
    (start,) = struct.unpack_from("<I", plain, 10)
    rows = (b"".join(bytes([1, index]) for index in row) + b"\0\0" for row in np.asarray(image)[::-1].tolist())
    return plain[:30] + struct.pack("<I", 1) + plain[34:start] + b"".join(rows) + b"\0\1"


def tiled_tiff(pixels):
    """Tiles of 32x32, which overhang two edges."""
    padded = np.pad(pixels, [(0, 64 - pixels.shape[0]), (0, 64 - pixels.shape[1]), (0, 0)])
    tiles = b"".join(padded[y : y + 32, x : x + 32].tobytes() for y in (0, 32) for x in (0, 32))
    size, lists = len(tiles) // 4, 8 + len(tiles)
    tags = {256: pixels.shape[1], 257: pixels.shape[0], 258: 8, 262: 2, 277: 3, 322: 32, 323: 32}
    entries = [*((tag, 4, 1, value) for tag, value in tags.items()), (324, 4, 4, lists), (325, 4, 4, lists + 16)]
    directory = struct.pack("<H", len(entries)) + b"".join(struct.pack("<HHII", *entry) for entry in entries) + bytes(4)
    places = struct.pack("<8I", *range(8, lists, size), *[size] * 4)
    return b"II*\0" + struct.pack("<I", lists + 32) + tiles + places + directory


def test_other_encodings_of_the_same_pixels(tmp_path):
    undo = {2: 0, 3: 3, 4: 1, 5: 5, 6: 2, 7: 6, 8: 4}  # Pillow's transposition that each orientation takes back
    files = {
        "interlaced": interlaced_png(PIXELS),
        **{f"16_bit_{kind}": cv2.imencode(f".{kind}", deep(PIXELS[..., ::-1], 16))[1] for kind in ["png", "tiff"]},
        **{f"{bits}_low_bits": deep_png(deep(PIXELS, bits), bits) for bits in [10, 12, 14]},
        "tiled": tiled_tiff(PIXELS),
        "12_bits_stretched": deep_png(deep(PIXELS, 16), 12),
        "12_bits_opaque": deep_png(np.dstack([deep(PIXELS, 12), np.full_like(ALPHA, 4095, np.uint16)]), 12),
        "infrared_band": encoded(Image.frombytes("RGBX", SOURCE.size, SEE_THROUGH.tobytes()), "TIFF"),
        "bmp_with_unused_byte": encoded(Image.fromarray(np.dstack([PIXELS, 0 * ALPHA])), "BMP"),
        **{f"tiff_turned_{n}": encoded(SOURCE.transpose(how), "TIFF", exif=exif(n)) for n, how in undo.items()},
    }
    for name, seen in as_opgraft_sees(tmp_path, files).items():
        np.testing.assert_array_equal(seen, PIXELS, err_msg=name)


def test_sixteen_bits_that_are_known_to_be_dark_are_read(tmp_path):
    dim = PIXELS // 17
    forms = {"stretched": dim.astype(np.uint16) * 257, "shifted": dim.astype(np.uint16) << 8}
    files = {
        kind + how: cv2.imencode(f".{kind}", forms[how][..., ::-1])[1] for kind in ["png", "tiff"] for how in forms
    }
    files["declared"] = deep_png(forms["stretched"] + 1, 16)
    for name, seen in as_opgraft_sees(tmp_path, files).items():
        np.testing.assert_array_equal(seen, dim, err_msg=name)


def test_no_picture_in_a_folder_is_passed_over(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    (elsewhere := tmp_path / "elsewhere").mkdir()
    names = {"a.BMP": "BMP", "b.jfif": "JPEG", "c.tif": "TIFF", "d.tiff": "TIFF", "e.webp": "WEBP", "f.gif": "GIF"}
    for name, kind in names.items():
        SOURCE.save(folder / name, kind)
    SOURCE.save(elsewhere / "g.png")
    for link, target in {"linked": elsewhere, "linked_again": elsewhere, "loop": folder, "up": tmp_path}.items():
        (folder / link).symlink_to(target)
    for _ in range(2):
        result = cli("detect", MODEL, folder, "--draw", tmp_path / "drawn", status=1)
        listed = [line for line in result.stdout.splitlines() if not line.startswith(" ")]
        assert listed == [str(folder / name) for name in [*list(names)[:-1], "linked/g.png"]]
        assert "f.gif: GIF images are not read" in result.stderr


def jpeg(**options):
    flags = [cv2.IMWRITE_JPEG_PROGRESSIVE, int(options.get("progressive", False))]
    return cv2.imencode(".jpg", cv2.imread(str(DEMO / "scene.png")), flags)[1].tobytes()


def jpeg_claiming(size):
    data = jpeg()
    extents = data.index(b"\xff\xc0") + 5
    return data[:extents] + struct.pack(">HH", size, size) + data[extents + 4 :]


def bmp_claiming(size):
    data = encoded(SOURCE, "BMP")
    return data[:18] + struct.pack("<II", size, size) + data[26:]


def tiff_claiming(size):
    data = encoded(SOURCE, "TIFF")
    for tag, extent in [(256, SOURCE.width), (257, SOURCE.height), (278, SOURCE.height)]:
        data = data.replace(struct.pack("<HHII", tag, 4, 1, extent), struct.pack("<HHII", tag, 4, 1, size))
    return data


def jpeg_with_endless_scans():
    data = jpeg(progressive=True)
    first = data.index(b"\xff\xda")
    second = data.index(b"\xff\xc4", first)
    return data[:first] + data[first:second].replace(b"\x00\x00\x01", b"\x00\x00\x00", 1) * 300 + b"\xff\xd9"


def undeclared_depth(kind, bits, channels):
    samples = np.dstack([deep(PIXELS, bits), np.full_like(ALPHA, 65535, np.uint16)])
    return cv2.imencode(f".{kind}", samples[..., :channels])[1].tobytes()


BROKEN = {
    "empty": (lambda: b"", "empty"),
    "text": (lambda: b"<html>404</html>", "not a JPEG, PNG, WebP, BMP or TIFF"),
    "heic": (lambda: b"\0\0\0\x18ftypheic" + bytes(99), "HEIF images are not read"),
    "half a webp": (lambda: encoded(SOURCE, "WEBP")[:200], "truncated WebP"),
    "half a bmp": (lambda: encoded(SOURCE, "BMP")[:4000], "truncated BMP"),
    "half a tiff": (lambda: encoded(SOURCE, "TIFF")[:4000], "cannot decode the TIFF"),
    "float tiff": (lambda: encoded(SOURCE.convert("F"), "TIFF"), "floating-point"),
    **{
        f"{bits} bits in a {kind} of 16": (partial(undeclared_depth, kind, bits, channels), "all below 4096")
        for kind in ["png", "tiff"]
        for bits, channels in [(10, 1), (11, 3), (12, 4)]
    },
    "huge bmp": (lambda: bmp_claiming(60000), "60000x60000 pixels is above the limit"),
    "huge tiff": (lambda: tiff_claiming(60000), "60000x60000 pixels is above the limit"),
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
