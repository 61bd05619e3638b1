"""The layout of the published CLEVR-MRT data set."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, count, islice
from pathlib import Path

from mrt_bench.dataset.formats.about import OWN_KEY
from mrt_bench.dataset.formats.families import Families
from mrt_bench.dataset.formats.fields import (
    Fields,
    object_fields,
    own_scene_fields,
    question_fields,
    relation_fields,
    view_fields,
)
from mrt_bench.dataset.formats.json_files import record_writer
from mrt_bench.dataset.formats.outgoing import Entry, Outgoing
from mrt_bench.dataset.formats.token_files import TokenFiles
from mrt_bench.dataset.store import SceneRecord
from mrt_bench.progress import note
from mrt_bench.questions.record import Question
from mrt_bench.render.images import decode_image, encode_image
from mrt_bench.scenes.scene import CANONICAL_VIEW

GROUPS = {"train-val": ("train", "val"), "test": ("test",)}
ENTRIES = (*GROUPS, "metadata")
FOLDER_SCENES = 100

_GENERATOR_ANSWERS = {"yes": True, "no": False, **{str(number): number for number in range(101)}}


def write(outgoing: Outgoing, folder: Path) -> None:
    with ExitStack() as stack:
        tokens = TokenFiles(folder / "metadata", stack) if outgoing.question_counts else None
        writer = _FolderWriter(outgoing, tokens)
        for group, splits in GROUPS.items():
            entries = chain.from_iterable(map(outgoing.entries, splits))
            for number, first in enumerate(entries):
                writer.write(chain([first], islice(entries, FOLDER_SCENES - 1)), folder / group / str(number))
        if tokens:
            tokens.finish()
    if writer.converted_images:
        note(f"This layout holds JPEG, so {writer.converted_images:,} PNG images were converted. The others keep PNG.")


class _FolderWriter:
    def __init__(self, outgoing: Outgoing, tokens: TokenFiles | None) -> None:
        self.outgoing, self.tokens = outgoing, tokens
        self.families, self.scene_numbers = Families(), count()
        self.converted_images = 0

    def write(self, entries: Iterator[Entry], folder: Path) -> None:
        group = folder.parent.name
        info, question_numbers = {"split": group, **self.outgoing.about.info()}, count()
        with ExitStack() as stack:
            put = {
                key: stack.enter_context(record_writer(folder / f"{key}.json", key, info))
                for key in (("scenes", "questions") if self.tokens else ("scenes",))
            }
            for entry in entries:
                number, split = next(self.scene_numbers), entry.record.scene.split
                prefix, place = f"CLEVR_{group}_s{number:06d}", {"split": split, "image_index": number}
                self._write_images(entry.record, folder / "images", prefix)
                put["scenes"](self._cameras(entry.record, place, prefix))
                stem = f"{prefix}_{CANONICAL_VIEW}"
                place.update(image=stem, image_filename=f"{stem}.png")
                for question in entry.questions:
                    put["questions"]({"question_index": next(question_numbers), **place, **self._question(question)})
                if self.tokens:
                    self.tokens.add(split, f"{stem}.png", entry.questions)
        if self.tokens:
            self.tokens.flush()

    def _write_images(self, record: SceneRecord, folder: Path, prefix: str) -> None:
        if any(record.images):
            folder.mkdir(exist_ok=True)
        for view, image in zip(record.scene.views, record.images, strict=True):
            if image and self.outgoing.image_suffix(image) != ".jpg":
                image = encode_image(decode_image(image), "jpeg")
                self.converted_images += 1
            if image:
                (folder / f"{prefix}_{view.name}.jpg").write_bytes(image)

    def _cameras(self, record: SceneRecord, place: Fields, prefix: str) -> dict[str, Fields]:
        scene, cameras = record.scene, {}
        objects = object_fields(scene)
        for position, view in enumerate(scene.views):
            fields = view_fields(record, position, self.outgoing.about.making.resolution_px)
            if objects:
                fields["objects"] = [thing | sight for thing, sight in zip(objects, fields["objects"], strict=True)]
            if position == 0:
                fields |= {**relation_fields(scene), OWN_KEY: own_scene_fields(scene)}
            # The published files say .png of images that are .jpg on disk.
            cameras[view.name] = {**place, "image_filename": f"{prefix}_{view.name}.png", **fields}
        return cameras

    def _question(self, question: Question) -> Fields:
        fields = question_fields(question, function_key="type") | self.families.in_generator(question.template)
        if question.answer in _GENERATOR_ANSWERS:
            fields["answer"] = _GENERATOR_ANSWERS[question.answer]
        return fields
