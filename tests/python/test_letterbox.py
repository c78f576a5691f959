"""The Letterbox operator equals OpenCV's resize and NumPy's arithmetic, bit for bit."""

import cv2
import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper
from support import OPS_LIBRARY


def letterbox(pictures, **attributes):
    node = helper.make_node("Letterbox", ["pictures"], ["input"], domain="opgraft", **attributes)
    output_type = TensorProto.FLOAT16 if attributes.get("fp16") else TensorProto.FLOAT
    graph = helper.make_graph(
        [node],
        "letterbox",
        [helper.make_tensor_value_info("pictures", TensorProto.UINT8, ["b", "h", "w", "c"])],
        [helper.make_tensor_value_info("input", output_type, None)],
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("opgraft", 1)]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.register_custom_ops_library(str(OPS_LIBRARY))
    model = helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()
    return onnxruntime.InferenceSession(model, options).run(None, {"pictures": pictures})[0]


def reference(picture, *, width, height, fit, source, planes, border, mean, deviation, fp16):
    rgb = picture.repeat(3, axis=2) if picture.shape[2] == 1 else picture[..., :3][..., :: -1 if source == "bgr" else 1]
    scale = min(width / rgb.shape[1], height / rgb.shape[0])
    to_whole = round if fit == "letterbox" else int
    w, h = (width, height) if fit == "stretch" else (max(1, to_whole(extent * scale)) for extent in rgb.shape[1::-1])
    left, top = ((width - w) // 2, (height - h) // 2) if fit == "letterbox" else (0, 0)
    resized = cv2.resize(np.ascontiguousarray(rgb), (w, h))
    if planes == "gray":
        resized = cv2.cvtColor(resized, cv2.COLOR_RGB2GRAY)[..., None]
    channels = resized.shape[2]
    canvas = np.full((height, width, channels), border, np.float32)
    canvas[top : top + h, left : left + w] = resized[..., :: -1 if planes == "bgr" else 1]
    normalised = (canvas - np.float32(mean[:channels])) / np.float32(deviation[:channels])
    return normalised.transpose(2, 0, 1).astype(np.float16 if fp16 else np.float32)


@pytest.mark.parametrize("fit", ["letterbox", "corner", "stretch"])
def test_random_pictures_and_settings(fit):
    random = np.random.default_rng(len(fit))
    sizes = [(1, 1, 9, 7), (1, 300, 16, 16), (64, 48, 32, 24), (480, 640, 640, 640), (1080, 810, 416, 416)]
    for rows, columns, height, width in sizes + random.integers(1, 120, (25, 4)).tolist():
        settings = {
            "width": width,
            "height": height,
            "fit": fit,
            "source": str(random.choice(["rgb", "bgr"])),
            "planes": str(random.choice(["rgb", "bgr", "gray"])),
            "border": float(random.choice([114, 127.5])),
            "mean": random.uniform(0, 128, 3).tolist(),
            "deviation": random.uniform(1, 255, 3).tolist(),
            "fp16": int(random.integers(2)),
        }
        pictures = random.integers(0, 256, (2, rows, columns, random.choice([1, 3, 4])), np.uint8)
        expected = np.stack([reference(picture, **settings) for picture in pictures])
        np.testing.assert_array_equal(letterbox(pictures, **settings), expected, err_msg=f"{pictures.shape} {settings}")


def test_an_empty_picture_is_all_border():
    assert (letterbox(np.zeros((1, 0, 5, 3), np.uint8), width=4, height=4) == np.float32(114) / 255).all()


@pytest.mark.parametrize(
    ("channels", "settings", "cause"),
    [
        (2, {}, "1 or 3 or 4"),
        (3, {"fit": "crop"}, "not 'crop'"),
        (3, {"deviation": [1.0, 0.0, 1.0]}, "deviation"),
        (3, {"deviation": [0.2, 0.2, 0.2]}, "0 to 255"),
    ],
)
def test_mistakes_are_named(channels, settings, cause):
    with pytest.raises(Exception, match=cause):
        letterbox(np.zeros((1, 2, 2, channels), np.uint8), width=4, height=4, **settings)
