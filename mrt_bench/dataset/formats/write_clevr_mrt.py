"""The layout of the published CLEVR-MRT data set."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, count, islice
from pathlib import Path

import h5py
import numpy as np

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
from mrt_bench.dataset.store import SceneRecord
from mrt_bench.progress import note
from mrt_bench.questions.record import ANSWERS, Question
from mrt_bench.render.images import decode_image, encode_image
from mrt_bench.scenes.scene import CANONICAL_VIEW

GROUPS = {"train-val": ("train", "val"), "test": ("test",)}
TOKEN_FILES = {"train": "train_questions.h5", "val": "valid_questions.h5", "test": "test_questions.h5"}
ENTRIES = (*GROUPS, "metadata")
FOLDER_SCENES = 100

_SPECIAL_TOKENS = ("<NULL>", "<START>", "<END>", "<UNK>")
_GENERATOR_ANSWERS = {"yes": True, "no": False, **{str(number): number for number in range(101)}}


def write(outgoing: Outgoing, folder: Path) -> None:
    with ExitStack() as stack:
        tokens = _TokenFiles(folder / "metadata", stack) if outgoing.question_counts else None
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
    def __init__(self, outgoing: Outgoing, tokens: "_TokenFiles | None") -> None:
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


def _words(text: str) -> list[str]:
    """As CLEVR's models split a question: semicolons and commas are words, and other stops are dropped."""
    return text.replace(";", " ;").replace(",", " ,").replace("?", "").replace(".", "").split()


class _TokenFiles:
    """The `metadata` folder. Words are numbered as they come, so one pass is enough."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        folder.mkdir(parents=True)
        self.folder = folder
        self.word_ids = {token: number for number, token in enumerate(_SPECIAL_TOKENS)}
        self.answer_ids = {token: number for number, token in enumerate((*_SPECIAL_TOKENS, *ANSWERS))}
        self.waiting: dict[str, list[tuple[str, Question]]] = {split: [] for split in TOKEN_FILES}
        self.files = {split: stack.enter_context(h5py.File(folder / name, "w")) for split, name in TOKEN_FILES.items()}
        for file in self.files.values():
            file.create_dataset("questions", (0, 0), np.int32, maxshape=(None, None), chunks=(256, 16))
            file.create_dataset("answers", (0,), np.int64, maxshape=(None,), chunks=(1024,))
            for name in ("image_filenames", "question_strs"):
                file.create_dataset(name, (0,), h5py.string_dtype(), maxshape=(None,), chunks=(1024,))

    def add(self, split: str, image_filename: str, questions: Sequence[Question]) -> None:
        self.waiting[split] += [(image_filename, question) for question in questions]

    def flush(self) -> None:
        for split, rows in self.waiting.items():
            if rows:
                self._append(self.files[split], [name for name, _ in rows], [question for _, question in rows])
                rows.clear()

    def _append(self, file: h5py.File, image_filenames: list[str], questions: list[Question]) -> None:
        start = len(file["questions"])
        stop = start + len(questions)
        rows = [[_number(self.word_ids, word) for word in ("<START>", *_words(q.text), "<END>")] for q in questions]
        width = max(file["questions"].shape[1], *map(len, rows))
        file["questions"].resize((stop, width))
        file["questions"][start:] = [row + [0] * (width - len(row)) for row in rows]
        columns: dict[str, list[str] | list[int]] = {
            "answers": [_number(self.answer_ids, question.answer or "<NULL>") for question in questions],
            "image_filenames": image_filenames,
            "question_strs": [q.text.replace("\0", " ") for q in questions],  # HDF5 strings end at a zero byte
        }
        for name, values in columns.items():
            file[name].resize((stop,))
            file[name][start:] = values

    def finish(self) -> None:
        for file in self.files.values():
            if len(file["answers"]) and not file["answers"][:].any():
                del file["answers"]
        vocabulary = {"question_token_to_idx": self.word_ids, "answer_token_to_idx": self.answer_ids}
        (self.folder / "vocab.json").write_text(json.dumps(vocabulary, indent=1), encoding="ascii")


def _number(ids: dict[str, int], token: str) -> int:
    return ids.setdefault(token, len(ids))
