"""Changing a data set's folder, such that a kill at any moment leaves it sound.

A shard is written under a name of its own, then listed in the manifest, and only then is the shard that it replaces
removed. Whatever the manifest does not list is left over from a kill, and is swept away by the next writer.
"""

import hashlib
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path

import msgspec
import numpy as np

from mrt_bench.dataset.columns import encode_columns
from mrt_bench.dataset.manifest import MANIFEST_NAME, Kind, Manifest, Shard, read_manifest, shard_file, write_manifest
from mrt_bench.dataset.store import SIGHTING_DTYPE, SceneRecord, Store
from mrt_bench.errors import UserError
from mrt_bench.files import PARTIAL_SUFFIX, atomic_write
from mrt_bench.locks import take_lock
from mrt_bench.progress import note, progress
from mrt_bench.questions.record import Question

LOCK_NAME = ".lock"
SHARD_SCENES = 100
SHARD_IMAGE_BYTES = 128 * 2**20  # a shard is held in memory while it fills, so large images end it early
UNSAVED_SHARE = 0.02  # of the shards; see `StoreWriter.saving_sparingly`

_SHARD_NAME = re.compile(rf"(train|val|test)-\d+-\d+\.h5({re.escape(PARTIAL_SUFFIX)})?")


def shard_is_full(stop: int, image_bytes: int) -> bool:
    return stop % SHARD_SCENES == 0 or image_bytes >= SHARD_IMAGE_BYTES


@contextmanager
def locked(root: Path) -> Iterator[None]:
    """Makes the folder if need be and keeps other writers out."""
    if not (root / MANIFEST_NAME).exists() and any(any((root / kind).glob("*.h5")) for kind in ("scenes", "questions")):
        raise UserError(f"{root} holds shards but no {MANIFEST_NAME}: restore that file, or use another --data folder.")
    with take_lock(
        root / LOCK_NAME, f"another command is writing to {root}: wait for it, or use another --data folder."
    ):
        yield


class StoreWriter:
    """Use inside `locked(root)`. A `manifest` takes the place of the stored one."""

    def __init__(self, root: Path, manifest: Manifest | None = None) -> None:
        self.root = root
        self.manifest = manifest or read_manifest(root)
        self.manifest.shards.sort(key=_place)
        self._unsaved, self._unsaved_share = 0, 0.0
        if manifest:
            self.save()
        self.sweep()

    def save(self) -> None:
        write_manifest(self.root, self.manifest)
        self._unsaved = 0

    @contextmanager
    def saving_sparingly(self) -> Iterator[None]:
        """Saving the manifest after every shard takes quadratic time. In this block, a kill may lose the last few."""
        self._unsaved_share = UNSAVED_SHARE
        try:
            yield
        finally:
            self._unsaved_share = 0.0
            if self._unsaved:
                self.save()

    def reader(self) -> Store:
        """Of the shards that are listed now."""
        return Store(self.root, self.manifest)

    def sweep(self) -> None:
        listed = {self.root / shard.file for shard in self.manifest.shards}
        for kind in ("scenes", "questions"):
            for path in (self.root / kind).glob("*"):
                if _SHARD_NAME.fullmatch(path.name) and path not in listed:
                    path.unlink()

    def drop(self, shards: Sequence[Shard]) -> None:
        dropped = set(shards)
        self.manifest.shards = [shard for shard in self.manifest.shards if shard not in dropped]
        self.save()
        self.sweep()

    def drop_damaged(self, kind: Kind) -> None:
        """Names and unlists each shard that fails its checksum, so that it is made again."""
        shards, store, bad = [shard for shard in self.manifest.shards if shard.kind == kind], self.reader(), []
        if not shards:
            return
        with progress("Checking", len(shards), "shards") as advance:
            for shard in shards:
                if damage := store.damage(shard):
                    note(f"Shard {self.root / shard.file} is {damage}; it will be made again.")
                    bad.append(shard)
                advance(1)
        if bad:
            self.drop(bad)

    def put_scenes(self, records: Sequence[SceneRecord]) -> None:
        """Consecutive scenes of one split, as one shard. It replaces any shard that starts at the same scene."""
        first = records[0].scene
        columns = {
            "scenes": [msgspec.json.encode(record.scene) for record in records],
            "sightings": [
                b"" if r.sightings is None else r.sightings.astype(SIGHTING_DTYPE).tobytes() for r in records
            ],
            "images": [image for record in records for image in record.images],
            "starts": _starts([len(record.images) for record in records]),
        }
        self._put("scenes", first.split, first.index, first.index + len(records), len(records), columns)

    def put_questions(self, split: str, start: int, stop: int, questions: Sequence[Question]) -> None:
        """All questions on scenes `start` to `stop`, in scene order. They replace any shard with the same start."""
        per_scene = Counter(question.scene_index for question in questions)
        columns = {
            "questions": [msgspec.json.encode(msgspec.structs.replace(q, program=())) for q in questions],
            "programs": [msgspec.json.encode(question.program) for question in questions],
            "starts": _starts([per_scene[index] for index in range(start, stop)]),
        }
        answers = Counter(q.answer for q in questions if split == "train" and q.answer is not None)
        self._put("questions", split, start, stop, len(questions), columns, answers)

    def _put(
        self,
        kind: Kind,
        split: str,
        start: int,
        stop: int,
        entries: int,
        columns: Mapping[str, Sequence[bytes]],
        answer_counts: Mapping[str, int] | None = None,
    ) -> None:
        content = encode_columns(columns)
        with atomic_write(self.root / shard_file(kind, split, start, stop)) as file:
            file.write(content)
        digest = hashlib.sha256(content).hexdigest()
        shard = Shard(kind, split, start, stop, entries, len(content), digest, dict(answer_counts or {}))  # type: ignore[arg-type]
        shards = self.manifest.shards
        at = bisect_left(shards, _place(shard), key=_place)
        replaced = shards.pop(at) if at < len(shards) and _place(shards[at]) == _place(shard) else None
        shards.insert(at, shard)
        self._unsaved += 1
        if replaced or self._unsaved > self._unsaved_share * len(shards):
            self.save()
        if replaced and replaced.file != shard.file:
            (self.root / replaced.file).unlink(missing_ok=True)


def _place(shard: Shard) -> tuple[str, str, int]:
    return shard.kind, shard.split, shard.start


def _starts(counts: Sequence[int]) -> list[bytes]:
    return [np.array([0, *accumulate(counts)], "<i8").tobytes()]
