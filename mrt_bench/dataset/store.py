"""Reading a data set's folder."""

import hashlib
import os
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from mrt_bench.dataset.columns import Column, DamagedShardError
from mrt_bench.dataset.manifest import Kind, Manifest, Shard, read_manifest
from mrt_bench.errors import UserError
from mrt_bench.questions.record import Program, Question
from mrt_bench.scenes.scene import SPLITS, Scene

SIGHTING_DTYPE = np.dtype("<i4")
SIGHTING_FIELDS = 5

_decode_scene = msgspec.json.Decoder(Scene).decode
_decode_question = msgspec.json.Decoder(Question).decode
_decode_program = msgspec.json.Decoder(Program).decode


@dataclass(frozen=True)
class SceneRecord:
    """All that the store holds of one scene."""

    scene: Scene
    # [view, object] -> visible pixels, then the box of those pixels as x, y, width, height. None where unknown.
    sightings: NDArray[np.int32] | None
    images: tuple[bytes, ...]  # JPEG or PNG, one per view; empty bytes where an imported set has none


class Store:
    """Random access to scenes, images and questions. It opens shards as they are needed, and can be pickled."""

    def __init__(self, root: str | os.PathLike[str], manifest: Manifest | None = None) -> None:
        self.root = Path(root).absolute()
        self.manifest = manifest or read_manifest(Path(root))
        kinds: tuple[Kind, ...] = ("scenes", "questions")
        self._shards = {(kind, split): self.manifest.shards_of(kind, split) for kind in kinds for split in SPLITS}
        self._starts = {key: [shard.start for shard in shards] for key, shards in self._shards.items()}
        self._question_starts = {
            split: [0, *accumulate(shard.entries for shard in self._shards["questions", split])] for split in SPLITS
        }
        self._columns: dict[tuple[str, str], Column] = {}
        self._starts_in_shard: dict[str, NDArray[np.int64]] = {}

    def require_finished(self, *, questions: bool) -> None:
        """Refuses a set that lacks scenes or, if `questions`, the questions on some of them."""
        wanted = sum(self.manifest.scene_counts.values())
        have = sum(self.manifest.scenes_covered("scenes", split) for split in SPLITS)
        if have < wanted:
            command = "mrt-render" if self.manifest.preset else "mrt-import"
            raise UserError(
                f"the data set in {self.root} is unfinished ({have:,} of {wanted:,} scenes): "
                f"run the same {command} command again to finish it."
            )
        if not questions:
            return
        if self.manifest.question_settings is None:
            raise UserError(f"the data set in {self.root} is unfinished (it has no questions): run mrt-questions.")
        have = sum(self.manifest.scenes_covered("questions", split) for split in SPLITS)
        if have < wanted:
            raise UserError(
                f"the data set in {self.root} is unfinished ({have:,} of {wanted:,} scenes have their questions): "
                "run mrt-questions again to finish it."
            )

    def scene_count(self, split: str) -> int:
        if split not in SPLITS:
            raise UserError(f"there is no split {split!r}: use one of {', '.join(SPLITS)}.")
        return self.manifest.scene_counts.get(split, 0)

    def scene(self, split: str, index: int) -> Scene:
        return _decode_scene(self._scene_entry("scenes", split, index))

    def scenes(self, split: str) -> Iterator[Scene]:
        for shard in self._shards["scenes", split]:
            yield from map(_decode_scene, self._column(shard, "scenes").read(0, shard.entries))

    def sightings(self, scene: Scene) -> NDArray[np.int32] | None:
        """See `SceneRecord.sightings`."""
        content = self._scene_entry("sightings", scene.split, scene.index)
        if not content:
            return None
        return np.frombuffer(content, SIGHTING_DTYPE).reshape(len(scene.views), -1, SIGHTING_FIELDS)

    def image_bytes(self, scene: Scene, view_position: int) -> bytes:
        """The encoded image of `scene.views[view_position]`; empty where an imported set has none."""
        if not 0 <= view_position < len(scene.views):
            raise IndexError(f"{scene.split} scene {scene.index} has no view at position {view_position}")
        shard, entry = self._first_image(scene)
        return self._column(shard, "images").read(entry + view_position, entry + view_position + 1)[0]

    def record(self, split: str, index: int) -> SceneRecord:
        scene = self.scene(split, index)
        shard, entry = self._first_image(scene)
        images = self._column(shard, "images").read(entry, entry + len(scene.views))
        return SceneRecord(scene, self.sightings(scene), tuple(images))

    def question_count(self, split: str) -> int:
        return self._question_starts[split][-1]

    def question(self, split: str, position: int) -> Question:
        starts = self._question_starts[split]
        if not 0 <= position < starts[-1]:
            raise IndexError(f"the {split} split has no question at position {position}")
        number = bisect_right(starts, position) - 1
        entry = position - starts[number]
        return self._read_questions(self._shards["questions", split][number], entry, entry + 1, programs=True)[0]

    def questions(self, split: str, *, programs: bool = True) -> Iterator[Question]:
        """In scene order. Leaving the programs out is several times as fast."""
        for shard in self._shards["questions", split]:
            yield from self._read_questions(shard, 0, shard.entries, programs=programs)

    def scene_questions(self, split: str, index: int) -> list[Question]:
        if self.manifest.question_settings is None:
            return []
        shard = self._shard_with("questions", split, index)
        start, stop = self._entry_starts(shard)[index - shard.start :][:2].tolist()
        return self._read_questions(shard, start, stop, programs=True)

    def damage(self, shard: Shard) -> str | None:
        """Checks the whole file against its checksum: "missing", "damaged" or None."""
        path = self.root / shard.file
        if not path.is_file():
            return "missing"
        with path.open("rb") as file:
            return None if hashlib.file_digest(file, "sha256").hexdigest() == shard.sha256 else "damaged"

    def _read_questions(self, shard: Shard, start: int, stop: int, *, programs: bool) -> list[Question]:
        questions = map(_decode_question, self._column(shard, "questions").read(start, stop))
        if not programs:
            return list(questions)
        decoded = map(_decode_program, self._column(shard, "programs").read(start, stop))
        return [msgspec.structs.replace(q, program=program) for q, program in zip(questions, decoded, strict=True)]

    def _scene_entry(self, name: str, split: str, index: int) -> bytes:
        shard = self._shard_with("scenes", split, index)
        return self._column(shard, name).read(index - shard.start, index - shard.start + 1)[0]

    def _first_image(self, scene: Scene) -> tuple[Shard, int]:
        shard = self._shard_with("scenes", scene.split, scene.index)
        return shard, int(self._entry_starts(shard)[scene.index - shard.start])

    def _entry_starts(self, shard: Shard) -> NDArray[np.int64]:
        """Where each scene's images, or questions, start among the shard's."""
        if shard.file not in self._starts_in_shard:
            self._starts_in_shard[shard.file] = np.frombuffer(self._column(shard, "starts").read(0, 1)[0], "<i8")
        return self._starts_in_shard[shard.file]

    def _shard_with(self, kind: Kind, split: str, index: int) -> Shard:
        number = bisect_right(self._starts[kind, split], index) - 1
        if number < 0 or index >= self._shards[kind, split][number].stop:
            raise IndexError(f"the data set has no {kind} for {split} scene {index}")
        return self._shards[kind, split][number]

    def _column(self, shard: Shard, name: str) -> Column:
        key = (shard.file, name)
        if key not in self._columns:
            path = self.root / shard.file
            if not path.is_file():
                raise DamagedShardError(path, "missing")
            if path.stat().st_size != shard.size_bytes:
                raise DamagedShardError(path, "damaged")
            self._columns[key] = Column(path, name)
        return self._columns[key]
