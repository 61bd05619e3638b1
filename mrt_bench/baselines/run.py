"""Running a baseline, and writing its predictions without replacing anyone else's."""

import hashlib
import json
from importlib import import_module
from pathlib import Path

from mrt_bench.baselines.catalog import BASELINES
from mrt_bench.dataset.store import Store
from mrt_bench.errors import UserError
from mrt_bench.files import atomic_write
from mrt_bench.scoring.scorer import split_questions

PREDICTIONS_NAME = "predictions.json"
# A predictions file has no room to say who wrote it, so this one beside it does, by its checksum.
RECEIPT_NAME = ".predictions.receipt"


def run_baseline(name: str, store: Store, split: str, out: Path, *, overwrite: bool = False) -> Path:
    """Returns the path of the predictions."""
    questions = split_questions(store, split)
    answers = import_module(BASELINES[name].module).predict(store, split, questions)
    by_id = {question.question_id: answer for question, answer in zip(questions, answers, strict=True)}
    content = (json.dumps(by_id, indent=0) + "\n").encode()

    path, receipt = out / PREDICTIONS_NAME, out / RECEIPT_NAME
    ours = _receipt_line(name, hashlib.sha256(content).hexdigest())
    earlier = ours
    if path.exists() and not overwrite:
        with path.open("rb") as file:
            earlier = _receipt_line(name, hashlib.file_digest(file, "sha256").hexdigest())
        if earlier != ours and not (receipt.is_file() and earlier in receipt.read_bytes()):
            raise UserError(
                f"{path} exists, and is not as {name} wrote it: choose another folder with --out, or add --overwrite."
            )
    with atomic_write(receipt) as file:  # first, and for both files, so that a kill leaves the one there known
        file.write(ours if earlier == ours else earlier + ours)
    with atomic_write(path) as file:
        file.write(content)
    return path


def _receipt_line(name: str, sha256: str) -> bytes:
    return f"{sha256} {name}\n".encode()
