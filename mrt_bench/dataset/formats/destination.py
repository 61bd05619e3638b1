"""An export's folder, which holds either a whole export or none.

Files are written to a hidden folder inside it and moved up at the end.
"""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec

from mrt_bench.dataset.manifest import MANIFEST_NAME
from mrt_bench.errors import UserError
from mrt_bench.locks import take_lock

UNFINISHED_NAME = ".unfinished-export"
LISTING_NAME = "mrt-export.json"


class Listing(msgspec.Struct):
    """Names an export's files and folders, so that --overwrite removes those and no others."""

    format: str
    entries: list[str]


@contextmanager
def export_folder(out: Path, listing: Listing, data: Path, *, overwrite: bool) -> Iterator[Path]:
    """Yields the folder to write to. `listing.entries` are the names that may appear in it."""
    _replaced_entries(out, listing.entries, data, overwrite=overwrite)  # refuses before anything is made
    work, was_there = out / UNFINISHED_NAME, out.exists()
    refusal = f"another export is writing to {out}: wait for it, or use another --out folder."
    new, old, moving = work / "new", work / "old", work / "moving"
    with take_lock(work / "lock", refusal):
        try:
            for folder in (new, old):
                if folder.exists():
                    shutil.rmtree(folder)
                folder.mkdir()
            yield new
            written = [name for name in listing.entries if (new / name).exists()]
            (new / LISTING_NAME).write_bytes(msgspec.json.encode(Listing(listing.format, written)) + b"\n")
            replaced = _replaced_entries(out, listing.entries, data, overwrite=overwrite)
            moving.touch()  # until it goes, the entries in `out` may be only part of an export
            for path in replaced:
                path.rename(old / path.name)
            for name in (LISTING_NAME, *written):
                (new / name).replace(out / name)
            moving.unlink()
        finally:
            if not moving.exists():
                shutil.rmtree(work, ignore_errors=True)
                if not was_there and not any(out.iterdir()):
                    out.rmdir()


def _replaced_entries(out: Path, names: Sequence[str], data: Path, *, overwrite: bool) -> list[Path]:
    """Those of an earlier export. Refuses if `out` cannot take a new one without harm."""
    present = [path for path in out.iterdir() if path.name != UNFINISHED_NAME] if out.exists() else []
    if (out / MANIFEST_NAME).exists():
        raise UserError(f"{out} holds a data set's {MANIFEST_NAME}: use another --out folder.")
    if present and not overwrite:
        raise UserError(f"{out} is not empty: use another --out folder, or --overwrite to replace an export in it.")
    try:
        earlier = msgspec.json.decode((out / LISTING_NAME).read_bytes(), type=Listing).entries
    except (FileNotFoundError, msgspec.DecodeError):
        earlier = []
    for path in present:
        if path.name in names and path.name not in earlier:
            raise UserError(f"{path} is in the way and no export wrote it: move it, or use another --out folder.")
        if path.name in earlier and data.resolve().is_relative_to(path.resolve()):
            raise UserError(f"replacing {path} would delete the data set in {data}: use another --out folder.")
    return [path for path in present if path.name in earlier]
