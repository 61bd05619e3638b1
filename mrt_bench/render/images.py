"""Images to bytes and back."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_SAVE_OPTIONS = {"jpeg": {"quality": 95, "subsampling": 0}, "png": {"compress_level": 1}}


def encode_image(pixels: NDArray[np.uint8], image_format: str) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, image_format, **_SAVE_OPTIONS[image_format])
    return buffer.getvalue()


def decode_image(content: bytes) -> NDArray[np.uint8]:
    """[y, x, RGB]"""
    image = Image.open(io.BytesIO(content), formats=("JPEG", "PNG"))
    return np.array(image if image.mode == "RGB" else image.convert("RGB"))
