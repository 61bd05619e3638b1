"""Which question each prediction answers. Whatever does not belong is refused, so that no score is silently wrong."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from mrt_bench.dataset.store import Store
from mrt_bench.questions.record import Question
from mrt_bench.scenes.scene import CANONICAL_VIEW
from mrt_bench.scoring.predictions import QUESTION_ID, PredictionError, Predictions, is_blank, quoted

_POSITION = re.compile(r"([0-9]{1,12})(?:\.0+)?")


@dataclass(frozen=True)
class Replies:
    """Answers not yet normalised, keyed by the position of their question."""

    fixed: dict[int, object]  # on the question's own view
    other_views: dict[tuple[int, str], object]


def match(predictions: Predictions, questions: Sequence[Question], store: Store, split: str) -> Replies:
    if not predictions.answers:
        raise PredictionError("holds no predictions: write them again.")
    positions = _positions(predictions, questions, store, split)
    view_names = _view_names(store, split)
    replies = Replies({}, {})
    views = predictions.views or [None] * len(positions)
    for position, answer, view in zip(positions, predictions.answers, views, strict=True):
        question = questions[position]
        if view is None or is_blank(view) or (name := str(view).strip().lower()) == question.view:
            if position in replies.fixed:
                raise _repeated(question.question_id, replies.fixed[position], answer)
            replies.fixed[position] = answer
            continue
        if name not in view_names(question.scene_index):
            raise PredictionError(
                f"names the view {quoted(view)} for {question.question_id}, whose scene has no such view: "
                f"give a view's name, such as {question.view}, or leave it out."
            )
        if (position, name) in replies.other_views:
            raise _repeated(f"{question.question_id} on view {name}", replies.other_views[position, name], answer)
        replies.other_views[position, name] = answer
    return replies


def _repeated(what: str, first: object, second: object) -> PredictionError:
    return PredictionError(
        f"answers {what} twice, with {quoted(first)} and {quoted(second)}: "
        "keep one, or give each its view if they were made on different views."
    )


def _view_names(store: Store, split: str) -> Callable[[int], Collection[str]]:
    """By scene index. A rendered set's settings tell them, which saves reading its scenes."""
    if settings := store.manifest.scene_settings:
        names = {CANONICAL_VIEW, *(f"cam{number}" for number in range(settings.views))}
        return lambda _: names
    return cache(lambda index: {view.name for view in store.scene(split, index).views})


def _positions(predictions: Predictions, questions: Sequence[Question], store: Store, split: str) -> Sequence[int]:
    count = len(questions)
    if predictions.ids is None:
        if len(predictions.answers) != count:
            raise PredictionError(
                f"has {len(predictions.answers):,} answers and no ids, but the {split} split has {count:,} questions: "
                "give one answer for each, in their order, or add the ids."
            )
        in_source = (p if q.source_position is None else q.source_position for p, q in enumerate(questions))
        if any(a >= b for a, b in pairwise(in_source)):
            raise PredictionError(
                f"has no ids, and the {split} questions are in another order here than in the files that they were "
                "imported from, so either order could be meant: add the ids."
            )
        return range(count)

    settings = store.manifest.question_settings
    # Only imported questions ever went by numbers. On any others, a number is an id from some other data set.
    numbered = predictions.ids_are_positions or (settings is not None and settings.policy == "imported")
    by_id = {question.question_id: position for position, question in enumerate(questions)}

    @cache
    def by_number() -> dict[int, int]:
        numbers = {p if q.source_index is None else q.source_index: p for p, q in enumerate(questions)}
        if len(numbers) < count:
            raise PredictionError(
                f"goes by numbers, but several {split} questions had the same number in the files that they were "
                f"imported from: use ids such as {questions[0].question_id}."
            )
        return numbers

    def position_of(given: object) -> int:
        text = str(given).strip().lower()
        if numbered and (number := _POSITION.fullmatch(text)):
            return by_number().get(int(number[1]), -1)
        return by_id.get(text, -1)

    positions = [by_id[i] if isinstance(i, str) and i in by_id else position_of(i) for i in predictions.ids]
    if unknown := positions.count(-1):
        first = positions.index(-1)
        raise PredictionError(
            f"has unknown ids ({unknown:,} of {len(positions):,}). "
            + _why_unknown(predictions.ids[first], first, questions, split, numbered=numbered)
        )
    return positions


def _why_unknown(given: object, row: int, questions: Sequence[Question], split: str, *, numbered: bool) -> str:
    text = str(given).strip().lower()
    if is_blank(given):
        return f"Prediction {row + 1:,} has none: give it its question_id, or remove it."
    if ours := QUESTION_ID.fullmatch(text):
        if ours[1] != split:
            return f"{quoted(given)} is of the {ours[1]} split, not {split}: use --split {ours[1]}, with only its ids."
        return (
            f"{quoted(given)} is from another data set or another generation of questions: "
            "name the set that it was made for with --data, or predict again."
        )
    if _POSITION.fullmatch(text):
        if numbered:
            if any(question.source_index is not None for question in questions):
                return (
                    f"{quoted(given)} is no position or question_index that a {split} question was imported with, "
                    "nor its question_id: check --split and --data."
                )
            return f"{quoted(given)} is no position in the {split} split: those run from 0 to {len(questions) - 1}."
        return f"{quoted(given)} is a number: use ids such as {questions[0].question_id}, or call it question_index."
    return f"{quoted(given)} is not a question's id: use ids such as {questions[0].question_id}."
