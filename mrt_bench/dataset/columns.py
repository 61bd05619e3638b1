"""The inside of a shard: an HDF5 file of named columns, each a list of byte strings."""

import io
import zlib
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import h5py
import numpy as np

from mrt_bench.errors import UserError


class DamagedShardError(UserError):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(path, cause)  # as arguments, so that it survives the trip from a worker

    def __str__(self) -> str:
        path, cause = self.args
        command = "mrt-questions" if path.parent.name == "questions" else "mrt-render"
        return f"shard {path} is {cause}: run the {command} or mrt-import command that made it again."


def encode_columns(columns: Mapping[str, Sequence[bytes]]) -> memoryview:
    """Built in memory, because HDF5 does not recover from a write that fails on a full disk."""
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as file:
        for name, entries in columns.items():
            file[f"{name}/bytes"] = np.frombuffer(b"".join(entries), np.uint8)
            file[f"{name}/offsets"] = np.cumsum([0, *map(len, entries)], dtype=np.int64)
            file[f"{name}/crc32"] = np.array([zlib.crc32(entry) for entry in entries], np.uint32)
    return buffer.getbuffer()


def _read_array(file: h5py.File, name: str, dtype: type) -> np.ndarray:
    """h5py's low-level calls take half the time, which counts when random access opens thousands of columns."""
    dataset = h5py.h5d.open(file.id, name.encode())
    array: np.ndarray = np.empty(dataset.shape, dtype)
    dataset.read(h5py.h5s.ALL, h5py.h5s.ALL, array)
    return array


class Column:
    """Asks HDF5 once where the bytes lie, and then reads them with plain file calls.

    That is quick, keeps no file open, and is safe across fork, threads and pickling.
    """

    def __init__(self, path: Path, name: str) -> None:
        self.path = path
        try:
            # With a driver of its own, HDF5 does not share this handle with one that a user has open on the shard.
            with h5py.File(path, "r", driver="stdio", locking=False) as file:
                start = h5py.h5d.open(file.id, f"{name}/bytes".encode()).get_offset() or 0
                self._offsets = _read_array(file, f"{name}/offsets", np.int64) + start
                self._crc32 = _read_array(file, f"{name}/crc32", np.uint32)
            ordered = (np.diff(self._offsets, prepend=0, append=path.stat().st_size) >= 0).all()
        except (OSError, KeyError, ValueError, TypeError, RuntimeError):  # h5py's errors vary with the damage
            raise DamagedShardError(path, "damaged") from None
        if not ordered or len(self._offsets) != len(self._crc32) + 1:
            raise DamagedShardError(path, "damaged")

    def __len__(self) -> int:
        return len(self._crc32)

    def read(self, start: int, stop: int) -> list[bytes]:
        offsets = self._offsets[start : stop + 1].tolist()
        with self.path.open("rb", buffering=0) as file:
            file.seek(offsets[0])
            content = file.read(offsets[-1] - offsets[0])
        entries = [content[a - offsets[0] : b - offsets[0]] for a, b in pairwise(offsets)]
        if list(map(zlib.crc32, entries)) != self._crc32[start:stop].tolist():
            raise DamagedShardError(self.path, "damaged")
        return entries
