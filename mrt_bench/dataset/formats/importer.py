"""Bringing a source into the store.

The source is read twice. The first pass checks all but the images' content and takes a checksum, so bad input changes
nothing and a folder that holds another set can be told from one that needs mending. The second writes what is missing.
"""

import hashlib
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

import msgspec
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from mrt_bench import __version__
from mrt_bench.dataset.formats.about import IMPORTED_POLICY, About
from mrt_bench.dataset.formats.destination import UNFINISHED_NAME
from mrt_bench.dataset.formats.incoming import Found, ImageSource, our_split, to_scene
from mrt_bench.dataset.formats.json_files import reading
from mrt_bench.dataset.formats.read_json import JsonSource
from mrt_bench.dataset.formats.read_vqa import VqaSource, vqa_question_files
from mrt_bench.dataset.manifest import (
    FORMAT_VERSION,
    MANIFEST_NAME,
    Kind,
    Manifest,
    QuestionSettings,
    Task,
    read_manifest,
)
from mrt_bench.dataset.store import SceneRecord
from mrt_bench.dataset.writer import SHARD_SCENES, StoreWriter, locked, shard_is_full
from mrt_bench.errors import UserError
from mrt_bench.progress import note, printable, progress
from mrt_bench.questions.facts import SceneFacts, question_type, relation_count
from mrt_bench.questions.record import Question, question_id, scene_digest, source_digest
from mrt_bench.scenes.scene import SPLITS, Scene
from mrt_bench.scenes.seeds import seeded

PHOTO_SIDE_PX = 224  # what ImageNet backbones take

_SOURCE_NUMBERS = ("source_position", "source_index")
_SCENES_PER_NOTE = 10_000
_QUESTION_ID = re.compile(rf"({'|'.join(SPLITS)})-[0-9]+-[0-9]+-[0-9a-f]+")


class Source(Protocol):
    task: Task
    home: Path
    abouts: list[About]
    notes: set[str]

    def scenes(self) -> Iterator[Found]: ...


class _Arrival(NamedTuple):
    scene: Scene
    sightings: NDArray[np.int32] | None
    images: list[ImageSource | None]
    questions: list[Question]


def import_set(
    source_path: Path,
    root: Path,
    *,
    question_files: Sequence[Path] = (),
    split: str | None = None,
    images: bool = True,
    image_dir: Path | None = None,
) -> Manifest:
    """With a `split`, every scene goes to that one."""
    source = _open_source(source_path, question_files, images=images, image_dir=image_dir)
    # A scenes file often lies in the working folder, which may hold the data set too.
    if source.home.resolve() == root.resolve() or root.resolve().is_relative_to(source_path.resolve()):
        raise UserError(f"importing into {root} would change the source: use a --data folder outside {source.home}.")
    if (root / MANIFEST_NAME).exists() and not read_manifest(root).source_sha256:
        raise UserError(f"{root} holds another data set: use another --data folder.")  # without the wait for a survey
    note(printable(f"Checking {source_path}"))
    wanted = _survey(source, split)
    if image_dir and not wanted.resolution_px:
        raise UserError(f"{image_dir} holds none of the images that the scenes name: check --images.")
    with locked(root):
        writer = _start_or_resume(root, wanted)
        about = About.of_manifest(writer.manifest)
        fillers = {name: _SplitFiller(writer, name, wanted, about.making.resolution_px) for name in SPLITS}
        if not all(filler.is_complete() for filler in fillers.values()):
            with (
                progress("Importing", sum(wanted.scene_counts.values()), "scenes") as advance,
                writer.saving_sparingly(),
            ):
                for arrival in _arrivals(source, split):
                    fillers[arrival.scene.split].add(arrival)
                    advance(1)
        writer.reader().require_finished(questions=False)
    for line in sorted(source.notes):
        note(printable(line))
    return writer.manifest


def _open_source(path: Path, question_files: Sequence[Path], *, images: bool, image_dir: Path | None) -> Source:
    if (path / UNFINISHED_NAME).is_dir():
        raise UserError(f"the export in {path} is unfinished: run the mrt-export command again, with --overwrite.")
    if (path / MANIFEST_NAME).is_file() and any(path.glob("scenes/*.h5")):
        raise UserError(f"{path} is already a data set: name it with --data to use it, or copy the folder.")
    if vqa_files := vqa_question_files(path, question_files):
        return VqaSource(path, vqa_files, images=images, image_dir=image_dir)
    if any(path.glob("*/*.parquet")):
        from mrt_bench.dataset.formats.read_parquet import ParquetSource

        if image_dir:
            raise UserError(f"the Parquet files in {path} hold their own images: leave out --images.")
        return ParquetSource(path, question_files, images=images)
    return JsonSource(path, question_files, images=images, image_dir=image_dir)


def _arrivals(source: Source, forced_split: str | None) -> Iterator[_Arrival]:
    counts: Counter[str] = Counter()
    asked: Counter[str] = Counter()
    given_splits: dict[str, str | None] = {}
    for found in source.scenes():
        split = forced_split or our_split(found.split) or "train"
        if not forced_split and given_splits.setdefault(split, found.split) != found.split:
            raise UserError(
                f"the splits {given_splits[split]!r} and {found.split!r} would both become {split}: "
                "import one scenes file at a time, or merge all with --split."
            )
        if not forced_split and not our_split(found.split):
            source.notes.add("The source names no train, val or test split, so it went to train; see --split.")
        with reading(found.where):
            scene, sightings = to_scene(found.given, split, counts[split])
            questions = _placed(found.questions, scene, asked[split], source.task)
        counts[split] += 1
        asked[split] += len(questions)
        yield _Arrival(scene, sightings, [found.images.get(view.name) for view in scene.views], questions)


def _placed(questions: Sequence[Question], scene: Scene, first_position: int, task: Task) -> list[Question]:
    """Each with its scene, a view and an id. It keeps the source's numbers only where they are not its position."""
    numbers = ("source_position",) if task == "vqa" else _SOURCE_NUMBERS  # VQA's server asks for its ids
    digest = scene_digest(scene) if task == "clevr" else source_digest(scene)
    names, placed = [view.name for view in scene.views], []
    fair = [view.name for view in scene.views if view.scorable] or names
    for number, question in enumerate(questions):
        view = question.view or fair[0]
        if not question.view and len(fair) > 1:
            view = seeded(0, "imported view", scene.split, scene.index, number).choice(fair)
        if view not in names:
            raise ValueError(f"one of its questions is asked on view {view!r}, which it does not have")
        given_id = _QUESTION_ID.fullmatch(question.question_id)
        if given_id and given_id[1] == scene.split:
            own_id = question.question_id
        else:
            # Without the answer: the scene may be public or empty, and then the id would let one try out answers.
            own_id = question_id(scene, digest, number, question.text, view, None)
        same = {name: None for name in numbers if getattr(question, name) == first_position + number}
        placed.append(msgspec.structs.replace(question, question_id=own_id, scene_index=scene.index, view=view, **same))
    return placed


def _with_program_facts(question: Question) -> Question:
    program = question.program
    return msgspec.structs.replace(
        question, question_type=question_type(program), relation_count=relation_count(program)
    )


def _survey(source: Source, forced_split: str | None) -> Manifest:
    """The manifest that the import starts from."""
    counts, ids, marker = dict.fromkeys(SPLITS, 0), set(), False
    digests = {kind: hashlib.sha256() for kind in ("scenes", "questions")}
    first_image: ImageSource | None = None
    missing: Counter[str] = Counter()
    asked: Counter[str] = Counter()
    for scene, sightings, images, questions in _arrivals(source, forced_split):
        counts[scene.split] += 1
        asked[scene.split] += len(questions)
        if (checked := sum(counts.values())) % _SCENES_PER_NOTE == 0:  # their number is not known yet
            note(f"Checking: {checked:,} scenes so far")
        marker |= scene.marker_xy is not None
        first_image = first_image or next(filter(None, images), None)
        missing[scene.split] += images.count(None)
        seen = None if sightings is None else sightings.tobytes()
        digests["scenes"].update(msgspec.msgpack.encode((scene.split, scene.index, seen, list(map(bool, images)))))
        digests["scenes"].update(msgspec.json.encode(scene))
        digests["questions"].update(msgspec.json.encode(questions))
        for question in questions:
            if question.question_id in ids:
                raise UserError(f"two questions have the id {question.question_id}: keep one of them.")
            ids.add(question.question_id)
    if not any(counts.values()):
        raise UserError(f"the files in {source.home} hold no scenes: name a source that has some.")
    for split, count in missing.items():
        if count and first_image:
            source.notes.add(f"Warning: found no image for {count:,} of the views in {split}; they have none.")
        if ids and not asked[split]:
            source.notes.add(f"Warning: found no questions on the {split} scenes.")
    about = next((about for about in source.abouts if about != About()), About())
    if not ids:
        del digests["questions"]
    return Manifest(
        FORMAT_VERSION,
        counts,
        first_image and _resolution_px(first_image, source.task),
        marker or any(about.making.marker for about in source.abouts),
        question_settings=QuestionSettings(IMPORTED_POLICY) if ids else None,
        versions={"mrt-bench": __version__},
        source_info=about.source_info(),
        source_sha256={kind: digest.hexdigest() for kind, digest in digests.items()},
        task=source.task,
    )


def _resolution_px(first_image: ImageSource, task: Task) -> tuple[int, int]:
    """Photos keep their own sizes, so theirs is the size to which batches bring them."""
    size_px = _image_size_px(first_image.name, first_image.read())
    side_px = min(max(size_px), PHOTO_SIDE_PX)
    return (side_px, side_px) if task == "vqa" else size_px


def _image_size_px(name: str, content: bytes) -> tuple[int, int]:
    """Refuses a file that is cut off or of another kind, without the cost of decoding it."""
    try:
        with Image.open(io.BytesIO(content), formats=("JPEG", "PNG")) as image:
            image.verify()
            # Verifying reads all of a PNG, but nothing of a JPEG: look for its end after the start of its last scan.
            if image.format == "PNG" or content.rfind(b"\xff\xd9") > content.rfind(b"\xff\xda"):
                return image.size
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        pass
    raise UserError(f"{name} is not a whole PNG or JPEG image: replace it, and run the same command again.")


def _start_or_resume(root: Path, wanted: Manifest) -> StoreWriter:
    stored = read_manifest(root) if (root / MANIFEST_NAME).exists() else None
    if not stored or (stored.source_sha256 and not stored.shards):  # or an import that stored nothing
        return StoreWriter(root, wanted)
    if (stored.source_sha256.get("scenes"), stored.resolution_px) != (
        wanted.source_sha256["scenes"],
        wanted.resolution_px,
    ):
        raise UserError(f"{root} holds another data set, or this one with other images: use another --data folder.")
    if wanted.question_settings and stored.question_settings and stored.source_sha256 != wanted.source_sha256:
        raise UserError(f"{root} holds these scenes with other questions: use another --data folder.")
    writer = StoreWriter(root)
    writer.drop_damaged("scenes")
    if wanted.question_settings and not stored.question_settings:
        writer.manifest.question_settings = wanted.question_settings
        writer.manifest.source_sha256 = wanted.source_sha256
        writer.save()
    if _owns_questions(writer, wanted):
        writer.drop_damaged("questions")
    elif wanted.question_settings:
        note("mrt-questions has replaced the imported questions, and its own are kept.")
    return writer


def _owns_questions(writer: StoreWriter, wanted: Manifest) -> bool:
    return wanted.question_settings is not None and wanted.question_settings == writer.manifest.question_settings


@dataclass
class _SplitFiller:
    """Takes a split's scenes in order, and writes the shards that the store lacks."""

    writer: StoreWriter
    split: str
    wanted: Manifest
    sighting_resolution_px: tuple[int, int] | None
    records: list[SceneRecord] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    image_bytes: int = 0

    def __post_init__(self) -> None:
        self.lacks_scene = self._lacking("scenes")
        self.lacks_questions = self._lacking("questions") & _owns_questions(self.writer, self.wanted)

    def is_complete(self) -> bool:
        return not (self.lacks_scene.any() or self.lacks_questions.any())

    def add(self, arrival: _Arrival) -> None:
        index = arrival.scene.index
        stop = index + 1
        if stop >= len(self.lacks_scene):
            raise UserError("the source changed while it was being read: import it again, into a new --data folder.")
        # Questions go first, so that after a kill it is scenes that are missing, and messages name this command.
        if self.lacks_questions[index]:
            self.questions += self._completed(arrival)
            if stop % SHARD_SCENES == 0 or not self.lacks_questions[stop]:
                self.writer.put_questions(self.split, index - index % SHARD_SCENES, stop, self.questions)
                self.questions = []
        if self.lacks_scene[index]:
            images = tuple(self._read(image) if image else b"" for image in arrival.images)
            self.records.append(SceneRecord(arrival.scene, arrival.sightings, images))
            self.image_bytes += sum(map(len, images))
            if shard_is_full(stop, self.image_bytes) or not self.lacks_scene[stop]:
                self.writer.put_scenes(self.records)
                self.records, self.image_bytes = [], 0

    def _lacking(self, kind: Kind) -> NDArray[np.bool_]:
        """For each scene, and False for one more."""
        lacking = np.array([True] * self.wanted.scene_counts[self.split] + [False])
        for shard in self.writer.manifest.shards_of(kind, self.split):
            lacking[shard.start : shard.stop] = False
        return lacking

    def _completed(self, arrival: _Arrival) -> list[Question]:
        if not (arrival.scene.objects and arrival.questions):
            return [_with_program_facts(q) if q.program else q for q in arrival.questions]
        facts = SceneFacts(arrival.scene, arrival.sightings, self.sighting_resolution_px)
        return list(map(facts.complete, arrival.questions))

    def _read(self, image: ImageSource) -> bytes:
        content = image.read()
        size_px = _image_size_px(image.name, content)
        if size_px != self.writer.manifest.resolution_px and self.wanted.task != "vqa":
            raise UserError(
                "{} has {}x{} pixels, but the first image has {}x{}: give all images one size.".format(
                    image.name, *size_px, *self.writer.manifest.resolution_px or (0, 0)
                )
            )
        return content
