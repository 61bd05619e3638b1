"""From radiance to images, and from images to bytes and back."""

import contextlib
import io
from typing import NamedTuple

import numpy as np
import simplejpeg
from numpy.typing import NDArray
from PIL import Image

_SAVE_OPTIONS = {"jpeg": {"quality": 95, "subsampling": 0}, "png": {"compress_level": 1}}

_LINEAR = np.linspace(0, 1, 16384)
_ENCODED = np.where(_LINEAR < 0.0031308, 12.92 * _LINEAR, 1.055 * _LINEAR ** (1 / 2.4) - 0.055)
SRGB_TABLE = np.rint(255 * _ENCODED).astype(np.uint8)  # Blender's Standard view transform, at even steps of radiance


class Picture(NamedTuple):
    """What an engine makes of one view."""

    pixels: NDArray[np.uint8]  # sRGB, [y, x, channel]
    sightings: NDArray[np.int32]  # as in `RayPass`


def to_srgb(radiance: NDArray[np.float32]) -> NDArray[np.uint8]:
    return SRGB_TABLE[np.rint(radiance.clip(0, 1) * (len(SRGB_TABLE) - 1)).astype(np.intp)]


def encode_image(pixels: NDArray[np.uint8], image_format: str) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, image_format, **_SAVE_OPTIONS[image_format])
    return buffer.getvalue()


def decode_image(content: bytes) -> NDArray[np.uint8]:
    """[y, x, RGB]"""
    # Pillow's pixels without its copies, which the loader's speed needs. It refuses PNG and blemished files.
    with contextlib.suppress(ValueError):
        return simplejpeg.decode_jpeg(content)
    return np.array(Image.open(io.BytesIO(content), formats=("JPEG", "PNG")).convert("RGB"))
