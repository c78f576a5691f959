"""What a Detection gives of its mask, keypoints and oriented box, against pycocotools and OpenCV."""

import pickle

import cv2
import numpy as np
import opgraft
import pytest
from pycocotools import mask as coco


def detection(**more):
    made = opgraft.Detection.__new__(opgraft.Detection)
    made.__setstate__((1, "cat", 0.5, 1.0, 2.0, 3.0, 4.0, *([more] if more else [])))
    assert pickle.loads(pickle.dumps(made)) == made
    return made


def test_a_plain_box_has_nothing_more():
    box = detection()
    assert [box.mask, box.mask_rle, box.keypoints, box.rotated, box.corners] == [None] * 5


@pytest.mark.parametrize("seed", range(20))
def test_a_mask_is_cocos(seed):
    random = np.random.default_rng(seed)
    height, width = map(int, random.integers(1, 300, 2))
    ends = np.sort(random.integers(0, height * width, random.integers(0, 200)))
    runs = np.diff([0, *np.unique(ends), height * width])
    pixels = np.repeat(np.arange(len(runs)) % 2, runs).reshape(width, height).T.astype(np.uint8)
    found = detection(mask=(width, height, runs.tolist()))
    assert found.mask.dtype == bool
    np.testing.assert_array_equal(found.mask, pixels)
    assert found.mask_rle == {"size": [height, width], "counts": coco.encode(pixels)["counts"].decode()}


def test_keypoints_and_corners():
    found = detection(keypoints=[(1, 2, 0.5), (3, 4, 1)], rotated=(50, 60, 40, 10, 0.5))
    assert found.keypoints.tolist() == [[1, 2, 0.5], [3, 4, 1]]
    assert found.rotated.tolist() == [50, 60, 40, 10, 0.5]
    expected = cv2.boxPoints(((50, 60), (40, 10), np.degrees(0.5)))
    np.testing.assert_allclose(sorted(found.corners.tolist()), sorted(expected.tolist()), atol=1e-4)
