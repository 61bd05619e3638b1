"""Running a baseline, and writing its predictions without replacing anyone else's."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from mrt_bench.baselines.catalog import BASELINES
from mrt_bench.baselines.request import Request
from mrt_bench.baselines.run_folder import BEST_NAME, PREDICTIONS_NAME
from mrt_bench.errors import UserError, install_command
from mrt_bench.files import atomic_write
from mrt_bench.progress import note, printable
from mrt_bench.questions.record import Question
from mrt_bench.scoring.results import Score
from mrt_bench.scoring.scorer import HiddenAnswersError, Scorer, split_questions

# A predictions file has no room to say who wrote it, so this one beside it does, by its checksum.
RECEIPT_NAME = ".predictions.receipt"
TRAINING_PACKAGES = ("torch", "torchvision", "timm", "accelerate", "safetensors")


class Outcome(NamedTuple):
    path: Path  # of the predictions
    score: Score | None
    unscored: str | None = None  # why there is no score
    measures: Mapping[str, float] = {}


def run_baseline(request: Request) -> Outcome | None:
    """None in all processes of a launch but the first."""
    baseline = BASELINES[request.name]
    if not baseline.trained:
        questions = split_questions(request.store, request.split)
        answers = import_module(baseline.module).predict(request.store, request.split, questions)
        return publish(request, questions, answers)
    request.store.require_finished(questions=True)
    require_training_packages(request.name)
    from mrt_bench.baselines.experiment import run_experiment

    return run_experiment(request, import_module(baseline.module).recipe(request.name))


def require_training_packages(purpose: str) -> None:
    if missing := [name for name in TRAINING_PACKAGES if not find_spec(name)]:
        raise UserError(f"{purpose} needs {', '.join(missing)}: run {install_command('baselines')}")


def check_predictions(request: Request, folder: Path) -> bytes:
    """Refuses a file that may not be replaced. Returns the receipt's line for one that may, if it has one."""
    path, receipt = folder / PREDICTIONS_NAME, folder / RECEIPT_NAME
    if request.overwrite:
        return b""
    if folder != request.own_folder and (folder / BEST_NAME).exists():
        raise UserError(f"{folder} holds a trained run and its predictions: choose another folder with --out.")
    if not path.exists():
        return b""
    with path.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest().encode()
    # The current folder holds the latest predictions of any baseline. Each run's own stay in its folder.
    wanted = _receipt_line(request.name, sha256) if request.out else sha256
    lines = receipt.read_bytes().splitlines(keepends=True) if receipt.is_file() else []
    if not (line := next((line for line in lines if line.startswith(wanted)), None)):
        raise UserError(
            f"{path} exists, and is not as {request.name} wrote it: "
            "choose another folder with --out, or add --overwrite."
        )
    return line


def publish(request: Request, questions: Sequence[Question], answers: Sequence[str]) -> Outcome:
    """Writes the predictions, and scores them unless the answers are hidden."""
    by_id = {question.question_id: answer for question, answer in zip(questions, answers, strict=True)}
    content = (json.dumps(by_id, indent=0) + "\n").encode()
    ours = _receipt_line(request.name, hashlib.sha256(content).hexdigest().encode())
    for folder in request.prediction_folders:
        earlier, path = check_predictions(request, folder), folder / PREDICTIONS_NAME
        with atomic_write(
            folder / RECEIPT_NAME
        ) as file:  # first, and for both files, so that a kill leaves either known
            file.write(ours if earlier == ours else earlier + ours)
        with atomic_write(path) as file:
            file.write(content)
        note(printable(f"Wrote {path}"))
    try:
        scorer = Scorer(request.store, request.split)
    except HiddenAnswersError as hidden:
        return Outcome(path, None, str(hidden))
    return Outcome(path, scorer.score(scorer.outcomes(by_id)))


def _receipt_line(name: str, sha256: bytes) -> bytes:
    return sha256 + f" {name}\n".encode()
