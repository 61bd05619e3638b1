"""Writing pictures and pages, without replacing a file that something else made."""

from pathlib import Path

from mrt_bench.errors import UserError
from mrt_bench.files import atomic_write

STAMP_WITHIN_BYTES = 1024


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
