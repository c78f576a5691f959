"""Turns an array that a detector cannot read in place into packed bytes with their channels last."""

import contextlib
import sys
from typing import Any

import numpy as np


def _levels(pixels: Any, max_value: float) -> Any:
    """From 0 to 255, rounded. `pixels` are floats, in NumPy or PyTorch."""
    levels = pixels * (255 / max_value)
    if 0 in levels.shape:
        return levels
    # Half a level is rounding, as resizing leaves it. NaN fails both comparisons.
    if not (levels.min() >= -0.5 and levels.max() <= 255.5):
        raise ValueError(
            f"the pixels range from {float(pixels.min()):g} to {float(pixels.max()):g}, not from 0 to max_value="
            f"{max_value:g}; the detector normalises them itself"
        )
    if max_value > 2 and 0 < pixels.max() <= 1 and (pixels != pixels.round()).any():
        raise ValueError(f"the pixels are fractions from 0 to 1, which max_value={max_value:g} would make black")
    return levels.round().clip(0, 255)


def _in_torch(tensor: Any, channels_first: bool, max_value: float | None, stream: int) -> Any:
    import torch

    if tensor.is_complex():
        raise TypeError("an image's elements cannot be complex")
    cuda: Any = torch.cuda
    is_elsewhere = stream != 0 and tensor.is_cuda
    with cuda.stream(cuda.ExternalStream(stream, tensor.device)) if is_elsewhere else contextlib.nullcontext():
        if max_value is not None:
            tensor = _levels(tensor.float(), max_value).byte()
        return (tensor.movedim(-3, -1) if channels_first else tensor).contiguous()


def packed_bytes(pixels: Any, on_gpu: bool, channels_first: bool, max_value: float | None, stream: int) -> Any:
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(pixels, torch.Tensor):
        return _in_torch(pixels, channels_first, max_value, stream)
    if on_gpu and hasattr(pixels, "astype") and not channels_first and max_value is None:
        return pixels.astype(pixels.dtype, order="C")
    if on_gpu:
        raise ValueError("on a GPU, an array that is not PyTorch's must be contiguous uint8 with its channels last")
    is_foreign = hasattr(pixels, "__dlpack__") and not isinstance(pixels, np.ndarray)
    array = np.from_dlpack(pixels) if is_foreign else np.asarray(pixels)
    if max_value is not None:
        array = _levels(array.astype(np.float32, casting="same_kind"), max_value)
    return np.ascontiguousarray(np.moveaxis(array, -3, -1) if channels_first else array, np.uint8)
