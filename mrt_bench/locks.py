"""Keeping two commands out of one folder."""

from pathlib import Path

import filelock

from mrt_bench.errors import UserError


def take_lock(path: Path, refusal: str) -> filelock.AcquireReturnProxy:
    """Use in a `with` statement. The system frees the lock when its holder dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        return filelock.FileLock(path).acquire(blocking=False)
    except filelock.Timeout:
        raise UserError(refusal) from None
