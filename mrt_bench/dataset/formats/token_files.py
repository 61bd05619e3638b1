"""The `metadata` folder of the published CLEVR-MRT layout: questions as token ids in HDF5, and the vocabulary."""

import io
import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from mrt_bench.questions.record import ANSWERS, Question

TOKEN_FILES = {"train": "train_questions.h5", "val": "valid_questions.h5", "test": "test_questions.h5"}

_SPECIAL_TOKENS = ("<NULL>", "<START>", "<END>", "<UNK>")


class _QuietFile(io.FileIO):
    """Keeps a failed write from HDF5, which would crash the process over it."""

    error: OSError | None = None

    def write(self, content: Any) -> int:
        rest = memoryview(content).cast("B")
        with self._noting():
            while rest:
                rest = rest[super().write(rest) :]
        return len(content)

    def truncate(self, size: int | None = None) -> int:
        with self._noting():
            super().truncate(size)
        return size or 0

    @contextmanager
    def _noting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.error = self.error or OSError(error.errno, error.strerror, str(self.name))


@contextmanager
def _hdf5_file(path: Path) -> Iterator[h5py.File]:
    with _QuietFile(path, "w+") as raw:
        try:
            with h5py.File(raw, "w") as file:
                yield file
        finally:
            if raw.error:
                raise raw.error


def _words(text: str) -> list[str]:
    """As CLEVR's models split a question: semicolons and commas are words, and other stops are dropped."""
    return text.replace(";", " ;").replace(",", " ,").replace("?", "").replace(".", "").split()


class TokenFiles:
    """Words are numbered as they come, so one pass is enough."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        folder.mkdir(parents=True)
        self.folder = folder
        self.word_ids = {token: number for number, token in enumerate(_SPECIAL_TOKENS)}
        self.answer_ids = {token: number for number, token in enumerate((*_SPECIAL_TOKENS, *ANSWERS))}
        self.waiting: dict[str, list[tuple[str, Question]]] = {split: [] for split in TOKEN_FILES}
        self.files = {split: stack.enter_context(_hdf5_file(folder / name)) for split, name in TOKEN_FILES.items()}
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
