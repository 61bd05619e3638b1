"""Writing pictures and pages, without replacing a file that something else made."""

import io
from pathlib import Path

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from mrt_bench.errors import UserError
from mrt_bench.files import atomic_write

STAMP_WITHIN_BYTES = 1024


def stamped_png(image: Image.Image, stamp: str) -> bytes:
    buffer, info = io.BytesIO(), PngInfo()
    info.add_text("Software", stamp)
    image.save(buffer, "png", pnginfo=info, compress_level=3)
    return buffer.getvalue()


def check_replaceable(path: Path, stamp: str, *, overwrite: bool) -> None:
    """A command knows its own earlier output by the stamp near its start."""
    if not path.exists():
        return
    if not path.is_file():
        raise UserError(f"{path} is not a plain file: name another.")
    with path.open("rb") as file:
        if not overwrite and stamp.encode() not in file.read(STAMP_WITHIN_BYTES):
            raise UserError(f"{path} exists, and this command did not make it: name another, or add --overwrite.")


def write_stamped(path: Path, content: str | bytes, stamp: str, *, overwrite: bool) -> None:
    check_replaceable(path, stamp, overwrite=overwrite)
    with atomic_write(path) as file:
        file.write(content.encode(errors="replace") if isinstance(content, str) else content)
