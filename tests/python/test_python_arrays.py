"""The arrays and batches that a detector takes, and what it refuses to guess."""

import cv2
import numpy as np
import opgraft
import pytest
import torch
from support import DEMO

RGB = cv2.cvtColor(cv2.imread(str(DEMO / "scene.png")), cv2.COLOR_BGR2RGB)
BATCH = np.stack([RGB, RGB[::-1], RGB[:, ::-1]])
PLANES = np.ascontiguousarray(BATCH.transpose(0, 3, 1, 2))


class Foreign:
    """An array of some other library, which offers DLPack and nothing else."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **terms):
        return self.array.__dlpack__(**terms)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


@pytest.fixture(scope="module")
def detector():
    return opgraft.Detector(DEMO / "shapes.cfg", batch="dynamic", threads=1)


@pytest.fixture(scope="module")
def expected(detector):
    found = [detector(np.ascontiguousarray(image)) for image in BATCH]
    assert all(found) and found[0] != found[1] != found[2]
    return found


@pytest.mark.parametrize("wrap", [np.asarray, torch.from_numpy, Foreign])
def test_every_form_of_a_batch_gives_what_its_images_do(detector, expected, wrap):
    padded = np.pad(BATCH, [(0, 0), (2, 1), (3, 5), (0, 0)])
    forms = [
        (BATCH, {}),
        (PLANES, {}),
        (BATCH.transpose(0, 3, 1, 2), {}),
        (PLANES.transpose(0, 2, 3, 1), {}),
        (padded[:, 2:-1, 3:-5], {}),
        (np.concatenate([PLANES, PLANES[:, :1]], 1), {}),
        (PLANES[:, ::-1].copy(), {"bgr": True}),
        (PLANES / 255, {"max_value": 1}),
        ((BATCH / 255).astype(np.float16), {"max_value": 1}),
        (BATCH.astype(np.float32), {"max_value": 255}),
        (BATCH.astype(np.int32) * 257, {"max_value": 65535}),
    ]
    for array, keywords in forms:
        assert detector(wrap(array), **keywords) == expected, (array.shape, array.strides, keywords)
    assert detector(wrap(BATCH[::2])) == expected[::2]
    assert detector(wrap(BATCH[:1])) == expected[:1]
    assert detector(wrap(PLANES[:0])) == detector(wrap(PLANES[:0] / 255), max_value=1) == []
    assert detector(wrap(PLANES[:, 1:2])) == detector(wrap(BATCH[..., 1:2])) == detector(list(PLANES[:, 1]))


def test_planes_are_one_image_in_torch_or_when_stated(detector, expected):
    assert detector(torch.from_numpy(PLANES[0])) == detector(PLANES[0], channels_first=True) == expected[0]
    assert detector(list(torch.from_numpy(PLANES))) == expected
    assert detector(BATCH[::-1]) == expected[::-1]
    assert detector(torch.tensor(PLANES, dtype=torch.bfloat16, requires_grad=True), max_value=255) == expected


def test_a_doubtful_shape_is_read_as_stated():
    detector = opgraft.Detector(DEMO / "shapes.cfg", score=0, max_detections=5, threads=1)
    doubtful = np.random.default_rng(0).integers(256, size=(1, 3, 50, 4), dtype=np.uint8)
    assert detector(doubtful, channels_first=False) == [detector(doubtful[0])]
    assert detector(doubtful, channels_first=True) == [detector(doubtful[0].transpose(1, 2, 0))]
    assert detector(doubtful, channels_first=True) != detector(doubtful, channels_first=False)


@pytest.mark.parametrize("wrap", [np.asarray, torch.from_numpy])
@pytest.mark.parametrize(
    ("array", "keywords", "error", "message"),
    [
        (PLANES / 255, {}, TypeError, "max_value must say what white is"),
        (PLANES.astype(np.int64), {}, TypeError, "max_value"),
        (PLANES / 127.5 - 1, {"max_value": 1}, ValueError, "normalises them itself"),
        (PLANES * 1.0, {"max_value": 1}, ValueError, "not from 0 to max_value=1"),
        (PLANES, {"max_value": 1}, ValueError, "not from 0 to max_value=1"),
        (PLANES / 255, {"max_value": 255}, ValueError, "fractions"),
        (PLANES * np.nan, {"max_value": 255}, ValueError, "nan"),
        (PLANES * 1j, {"max_value": 255}, TypeError, "complex"),
        (PLANES, {"max_value": 0}, ValueError, "positive"),
        (PLANES[..., :4], {}, ValueError, "channels_first=True or False"),
        (PLANES, {"channels_first": False}, ValueError, "where channels_first says"),
        (PLANES[:2, 0], {}, ValueError, r"grey images is \(N, H, W, 1\)"),
        (PLANES[None], {}, ValueError, "neither an image nor a batch"),
    ],
)
def test_what_cannot_be_known_is_refused(detector, wrap, array, keywords, error, message):
    with pytest.raises(error, match=message):
        detector(wrap(array), **keywords)
