"""Deformable convolution beside torchvision's, and beside the ordinary convolution that bounds it."""

from collections.abc import Iterator
from functools import partial

import torch
from common.jobs import operator_job
from common.timing import Uncapturable
from torch.nn import functional
from torchvision.ops import deform_conv2d

from operators.comparison import HALF_TOLERANCE, Comparison, Peer, extents, relative_error, unwritten


def convolution_of(shape: tuple[int, int, int, int], outputs: int, dtype: torch.dtype = torch.float16) -> Comparison:
    """Of 3 by 3 taps with a mask and a bias. Offsets have a deviation of two pixels."""
    batch, channels, *size = shape
    x = torch.randn(shape, dtype=dtype)
    weights = torch.randn(outputs, channels, 3, 3, dtype=dtype) / (3 * channels**0.5)
    offset = 2 * torch.randn(batch, 18, *size, dtype=dtype)
    mask = torch.rand(batch, 9, *size, dtype=dtype)
    bias = torch.randn(outputs, dtype=dtype)
    y = unwritten(batch, outputs, *size, dtype=dtype)
    ours = operator_job("DeformableConv", {"pads": [1, 1, 1, 1]}, [x, weights, offset, bias, mask], [y])
    ours()

    def theirs(dtype: torch.dtype) -> torch.Tensor:
        operands = (tensor.to(dtype) for tensor in (x, offset, weights, bias))
        result: torch.Tensor = deform_conv2d(*operands, padding=1, mask=mask.to(dtype))
        return result

    expected = theirs(torch.float64)
    is_half = dtype == torch.float16
    peers = {
        "torchvision": Peer(
            Uncapturable(partial(theirs, dtype)), 2 if is_half else None, relative_error(theirs(dtype), expected)
        )
    }
    if is_half:
        peers["Conv, no offsets"] = Peer(partial(functional.conv2d, x, weights, bias, padding=1))
    title = f"Deformable convolution, {extents(*shape)} to {outputs}" + ("" if is_half else ", fp32")
    return Comparison(title, ours, peers, relative_error(y, expected), HALF_TOLERANCE if is_half else 1e-4)


def deformable() -> Iterator[Comparison]:
    yield convolution_of((1, 128, 100, 100), 128)
    yield convolution_of((8, 256, 50, 50), 256)
    yield convolution_of((1, 512, 25, 42), 512)
    yield convolution_of((3, 75, 61, 47), 93)
    yield convolution_of((10, 128, 100, 100), 128)
    yield convolution_of((1, 128, 100, 100), 128, torch.float32)
