"""From predictions and a data set to a score."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from mrt_bench.dataset.store import Store
from mrt_bench.errors import UserError
from mrt_bench.questions.record import ANSWERS, Question
from mrt_bench.scenes.scene import SPLITS
from mrt_bench.scoring.answers import normalise_answer
from mrt_bench.scoring.logs import log_outcomes, on_same_questions, read_log
from mrt_bench.scoring.majority import majority_answer
from mrt_bench.scoring.marking import EXACT, MARKINGS
from mrt_bench.scoring.matching import match
from mrt_bench.scoring.metrics import Outcomes, measure
from mrt_bench.scoring.predictions import PredictionError, from_data, quoted
from mrt_bench.scoring.reading import read_predictions
from mrt_bench.scoring.results import Score

Source = str | os.PathLike[str] | Iterable[Any]


def score(
    predictions: Source,
    data: str | os.PathLike[str] | None = None,
    split: str = "test",
    *,
    against: Source | None = None,
    answer_field: str | None = None,
) -> Score:
    """What `mrt-score` prints. It raises `mrt_bench.errors.UserError` where the command would refuse.

    `predictions` and `against` are each a file's path, a mapping from question id to answer, a list of records, a
    list of answers in question order, or a pandas table. `data` defaults to $MRT_DATA, or else to `mrt-data`.
    """
    scorer = Scorer(Store(Path(data or os.environ.get("MRT_DATA") or "mrt-data").expanduser()), split)
    outcomes = scorer.outcomes(predictions, answer_field)
    return scorer.score(outcomes, None if against is None else scorer.outcomes(against, answer_field))


def split_questions(store: Store, split: str) -> list[Question]:
    """Without their programs. A set that is unfinished, or has no questions in the split, is refused."""
    store.require_finished(questions=True)
    if not store.scene_count(split) or not store.question_count(split):
        others = " or ".join(f"--split {other}" for other in SPLITS if store.question_count(other))
        raise UserError(f"the {split} split of {store.root} has no questions: use {others or 'another --data folder'}.")
    return list(store.questions(split, programs=False))


def _respelt(question: Question) -> Question:
    """An imported set may spell its answers as a model would."""
    if (answer := normalise_answer(question.answer)) is None:
        raise UserError(
            f"the true answer of {question.question_id}, {quoted(question.answer)}, is not one of CLEVR's, so no "
            "prediction could match it: put it right in the source, and import that again."
        )
    return msgspec.structs.replace(question, answer=answer)


class HiddenAnswersError(UserError):
    pass


class Scorer:
    """One split's questions, read once for any number of predictions."""

    def __init__(self, store: Store, split: str) -> None:
        self.store, self.split = store, split
        questions = split_questions(store, split)
        if any(question.answer is None for question in questions):
            raise HiddenAnswersError(
                f"{store.root} hides the answers of its {split} split, so predictions cannot be scored here: "
                "send them to whoever holds the answers."
            )
        if MARKINGS[store.manifest.task] is EXACT:
            usual = set(ANSWERS)
            questions = [question if question.answer in usual else _respelt(question) for question in questions]
        self.questions = questions

    def outcomes(self, source: Source, answer_field: str | None = None) -> Outcomes:
        path = Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
        try:
            if path and (log := read_log(path)):
                return log_outcomes(log, self.questions, self.store, self.split)
            if path:
                predictions = read_predictions(path, len(self.questions), answer_field)
            else:
                predictions = from_data(source, answer_field)
            replies = match(predictions, self.questions, self.store, self.split)
            return Outcomes(self.questions, replies, task=self.store.manifest.task)
        except PredictionError as error:
            raise UserError(f"{path or 'the input'} {error}") from None

    def score(self, outcomes: Outcomes, against: Outcomes | None = None) -> Score:
        against = against and on_same_questions(against, outcomes)
        return measure(outcomes, self.split, majority_answer(self.store.manifest), against)
