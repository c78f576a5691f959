"""Turns a PIL image into what a detector takes, so that it gives what its file would."""

from typing import Any

import numpy as np
import numpy.typing as npt
from PIL import Image, ImageOps


def pixels_of(image: Image.Image) -> npt.NDArray[Any]:
    if image.mode in ("I", "F"):
        raise ValueError(f"the range of an image of mode {image.mode} is unknown: convert it to L or I;16")
    upright = ImageOps.exif_transpose(image)
    if upright.mode.startswith("I;16"):
        samples = np.asarray(upright, np.uint32)
        if samples.max() < 4096 and (samples % 257).any() and (samples % 16).any():
            raise ValueError("the image's 16-bit samples are all below 4096: scale them to 8 or 16 bits")
        return np.asarray((samples + 128) // 257, np.uint8)
    if upright.mode not in ("RGBA", "RGBa", "LA", "PA", "P") and "transparency" not in upright.info:
        return np.asarray(upright.convert("RGB"))
    rgba = upright.convert("RGBA")
    return np.asarray(Image.alpha_composite(Image.new("RGBA", rgba.size, "white"), rgba))
