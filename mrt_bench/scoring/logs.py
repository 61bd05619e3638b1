"""The logs of Inspect and lmms-eval, read as predictions for the questions that they asked.

Each reply was normalised when the harness scored it, so a log gives the number that the harness showed.
"""

import re
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from mrt_bench.dataset.store import Store
from mrt_bench.errors import UserError, install_command
from mrt_bench.questions.record import Question
from mrt_bench.scoring.matching import Replies, match
from mrt_bench.scoring.metrics import Outcomes
from mrt_bench.scoring.predictions import PredictionError, Predictions, quoted
from mrt_bench.scoring.reading import MAX_FILE_BYTES
from mrt_bench.scoring.results import Run, Subset
from mrt_bench.scoring.subset import balanced_subset

INSPECT_SCORER = "mrt_answer"
SNIFFED_BYTES = 2**16

_INSPECT_JSON = re.compile(rb'\A\W*version"\s*:\s*\d+\s*,\s*"status"\s*:')
_LMMS_EVAL = re.compile(rb'\A[^"]*\{.*[{,]\s*"filtered_resps"\s*:', re.DOTALL)

Version = Annotated[int, msgspec.Meta(ge=1, le=10**6)]


@dataclass(frozen=True)
class Log:
    run: Run
    asked: Sequence[str]  # question ids
    answered: Predictions
    subset_seed: int | None = None


@dataclass(frozen=True, repr=False)
class _Unparsed:
    """A reply that must stay unparsed, as a cut-off one may look whole."""

    reply: str

    def __repr__(self) -> str:
        return repr(self.reply)


def read_log(path: Path) -> Log | None:
    """None if the file is no such log."""
    if not path.is_file():  # a pipe cannot be read twice
        return None
    with path.open("rb") as file:
        start = file.read(SNIFFED_BYTES)
    if path.suffix == ".eval" or (start.startswith(b"PK\x03\x04") and b"_journal/" in start[:100]):
        return _read_inspect(path, "eval")
    if _INSPECT_JSON.match(start):
        return _read_inspect(path, "json")
    return _read_lmms_eval(path) if b'"doc_id"' in start and _LMMS_EVAL.match(start) else None


def log_outcomes(log: Log, questions: Sequence[Question], store: Store, split: str) -> Outcomes:
    """On the questions that were asked. The others do not count as missing."""
    positions = match(Predictions([None] * len(log.asked), log.asked), questions, store, split).fixed
    asked = [questions[position] for position in sorted(positions)]
    run = log.run
    if len(asked) < len(questions):
        seed = log.subset_seed
        is_seeded = seed is not None and asked == balanced_subset(questions, len(asked), seed)
        run = replace(run, subset=Subset(len(questions), seed if is_seeded else None))
    return Outcomes(asked, match(log.answered, asked, store, split), run, store.manifest.task)


def on_same_questions(other: Outcomes, ours: Outcomes) -> Outcomes:
    """`other`, narrowed to the questions of `ours`."""
    if other.questions == ours.questions:
        return other
    positions = {question.question_id: position for position, question in enumerate(other.questions)}
    if any(question.question_id not in positions for question in ours.questions):
        raise UserError("the other log's subset lacks some of these questions: swap the two files, or use one subset.")
    theirs = (positions[question.question_id] for question in ours.questions)
    fixed = {position: other.replies.fixed[old] for position, old in enumerate(theirs) if old in other.replies.fixed}
    return Outcomes(ours.questions, Replies(fixed, {}), other.run, other.task)


class _TaskMetadata(msgspec.Struct):
    prompt_version: Version
    control: Literal["no-image", "canonical", "text"] | None
    subset_seed: int | None


def _read_inspect(path: Path, form: Literal["eval", "json"]) -> Log:
    try:
        from inspect_ai.log import read_eval_log, read_eval_log_sample_summaries
    except ImportError:
        raise PredictionError(f"is an Inspect log: run {install_command('vlm')}") from None
    try:
        _refuse_oversized(path, form)
        header = read_eval_log(path.absolute(), header_only=True, format=form)
        samples = read_eval_log_sample_summaries(path.absolute(), format=form)
    except PredictionError:
        raise
    except Exception as error:  # it comes from any of the zip, zstd, JSON and pydantic libraries
        raise PredictionError(f"is not a whole Inspect log ({type(error).__name__}): copy it again.") from None
    try:
        stated = msgspec.convert(header.eval.metadata, _TaskMetadata)
    except msgspec.ValidationError:
        raise PredictionError(f"is a log of the task {quoted(header.eval.task)}: give one of mrt_bench/mrt.") from None
    if header.status != "success":
        raise PredictionError(f"is the log of an unfinished run ({header.status}): finish it with inspect eval-retry.")
    if (header.eval.config.epochs or 1) > 1:
        raise PredictionError("answers each question several times: run it again without --epochs.")
    scores = {str(sample.id): score for sample in samples if (score := (sample.scores or {}).get(INSPECT_SCORER))}
    if not scores:
        raise PredictionError("holds no scored samples: run it again without --no-score and --no-log-samples.")
    answers = [score.answer or _Unparsed(score.explanation or "") for score in scores.values()]
    run = Run("inspect", header.eval.model, stated.prompt_version, stated.control)
    asked = list(map(str, header.eval.dataset.sample_ids or scores))
    return Log(run, asked, Predictions(answers, list(scores)), stated.subset_seed)


def _refuse_oversized(path: Path, form: str) -> None:
    size_bytes = path.stat().st_size
    if form == "eval":
        with zipfile.ZipFile(path) as archive:  # the samples themselves, with their images, are never read
            size_bytes = sum(part.file_size for part in archive.infolist() if not part.filename.startswith("samples/"))
    if size_bytes > 2 * MAX_FILE_BYTES:  # Inspect keeps each summary twice
        cure = "run a subset" if form == "eval" else "convert it with inspect log convert --to eval"
        raise PredictionError(f"is past a log's limit of {2 * MAX_FILE_BYTES >> 20} MiB: {cure}.")


class _LmmsOutcome(msgspec.Struct):
    question_id: str
    answer: str | None
    prompt_version: Version


class _LmmsSample(msgspec.Struct):
    mrt_accuracy: _LmmsOutcome
    filtered_resps: str | list[str]


def _read_lmms_eval(path: Path) -> Log:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise PredictionError(f"is past the limit of {MAX_FILE_BYTES >> 20} MiB: remove the fields input and resps.")
    try:
        samples = msgspec.json.Decoder(_LmmsSample).decode_lines(path.read_text("utf-8-sig"))
    except msgspec.ValidationError as error:
        raise PredictionError(f"is not a sample log of the mrt task ({error}): give the one that it wrote.") from None
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise PredictionError(f"is cut off or broken ({error}): copy the sample log again, whole.") from None
    versions = {sample.mrt_accuracy.prompt_version for sample in samples}
    if len(versions) > 1:
        raise PredictionError("mixes versions of the prompt: give the log of one run.")
    ids = [sample.mrt_accuracy.question_id for sample in samples]
    answers = [sample.mrt_accuracy.answer or _Unparsed("".join(sample.filtered_resps)) for sample in samples]
    return Log(Run("lmms-eval", None, versions.pop()), list(dict.fromkeys(ids)), Predictions(answers, ids))
