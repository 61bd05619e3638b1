"""The metrics. They take any list of questions with answers, and read no files."""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mrt_bench.dataset.manifest import Task
from mrt_bench.questions.record import Question
from mrt_bench.scoring.bootstrap import scene_bootstrap
from mrt_bench.scoring.marking import MARKINGS
from mrt_bench.scoring.matching import Replies
from mrt_bench.scoring.predictions import quoted
from mrt_bench.scoring.results import Accuracy, Comparison, Consistency, EgocentricErrors, Run, Score, Unparsed

SECTOR_DEG = 30
MOST_HIDDEN = 2  # views that hide this many objects or more form one group
UNPARSED_EXAMPLES = 5

Flags = NDArray[np.bool_]


def fingerprint(questions: Sequence[Question]) -> str:
    """An id holds a hash of its scene, text and view, so this changes if any of those or any answer does."""
    content = "\n".join(f"{question.question_id} {question.answer}" for question in questions)
    return hashlib.sha256(content.encode()).hexdigest()[:16]


def angle_sector_deg(angle_deg: float) -> int:
    """The middle of the sector that holds the angle: -150, -120, ... 0, ... 180."""
    return 180 - (180 - math.floor(angle_deg / SECTOR_DEG + 0.5) * SECTOR_DEG) % 360


class Outcomes:
    """How each question was answered on its fixed view."""

    def __init__(
        self, questions: Sequence[Question], replies: Replies, run: Run | None = None, task: Task = "clevr"
    ) -> None:
        self.questions, self.replies, self.run, self.task = questions, replies, run, task
        normalise = MARKINGS[task].normalise
        normalise_text = cache(normalise)
        self.normalise = lambda raw: normalise_text(raw) if isinstance(raw, str) else normalise(raw)
        self.answers: list[str | None] = [None] * len(questions)
        for position, raw in replies.fixed.items():
            self.answers[position] = self.normalise(raw)
        self.missing = np.ones(len(questions), bool)
        self.missing[list(replies.fixed)] = False
        self.readable = np.array([answer is not None for answer in self.answers])
        self.unparsed = ~self.readable & ~self.missing
        self.credit = self.credit_for(self.answers)
        self.correct = self.credit == 1

    def credit_for(self, answers: Sequence[str | None]) -> NDArray[np.float64]:
        credit, pairs = MARKINGS[self.task].credit, zip(self.questions, answers, strict=True)
        return np.array([0 if answer is None else credit(question, answer) for question, answer in pairs], np.float64)

    def agree_with(self, field: str) -> Flags:
        others = map(attrgetter(field), self.questions)
        return self.readable & np.array([a == b for a, b in zip(self.answers, others, strict=True)])


def measure(outcomes: Outcomes, split: str, majority_answer: str | None, against: Outcomes | None = None) -> Score:
    questions = outcomes.questions
    groups = _Groups(outcomes, majority_answer)
    critical = np.flatnonzero([bool(question.rotation_critical) for question in questions])
    return Score(
        **vars(groups.accuracy(np.arange(len(questions)))),
        missing=int(outcomes.missing.sum()),
        unparsed=int(outcomes.unparsed.sum()),
        task=outcomes.task,
        split=split,
        scenes=len(np.unique(groups.scenes)),
        fingerprint=fingerprint(questions),
        majority_answer=majority_answer,
        rotation_critical=groups.accuracy(critical) if len(critical) else None,
        egocentric_errors=_egocentric_errors(outcomes) if groups.egocentric_known.all() else None,
        other_view_answers=len(outcomes.replies.other_views),
        consistency=_consistency(outcomes),
        against=_comparison(outcomes, against, groups.scenes) if against else None,
        run=outcomes.run,
        unparsed_examples=_unparsed_examples(outcomes),
        by_type=groups.by(attrgetter("question_type")),
        by_relations=groups.by(attrgetter("relation_count")),
        by_size=groups.by(attrgetter("layout_size")),
        by_angle=groups.by(lambda q: None if q.angle_deg is None else angle_sector_deg(q.angle_deg)),
        by_occlusion=groups.by(
            lambda q: None if q.hidden_objects is None else min(q.hidden_objects, MOST_HIDDEN),
            label=lambda count: f"{count}+" if count == MOST_HIDDEN else str(count),
        ),
        by_family=groups.by(attrgetter("template")),
    )


class _Groups:
    """Accuracy on any group of the questions."""

    def __init__(self, outcomes: Outcomes, majority_answer: str | None) -> None:
        self.questions = questions = outcomes.questions
        self.credit = outcomes.credit
        self.scenes = np.array([question.scene_index for question in questions], np.int64)
        self.majority = outcomes.credit_for([majority_answer] * len(questions))
        self.majority_known = np.full(len(questions), majority_answer is not None)
        self.blind = np.array([question.blind_answer == question.answer for question in questions])
        self.blind_known = np.array([question.rotation_critical is not None for question in questions])
        # Where a question is ill posed in the view's frame, this solver has no answer, and is wrong.
        self.egocentric = np.array([question.egocentric_answer == question.answer for question in questions])
        self.egocentric_known = self.blind_known & np.array([question.angle_deg is not None for question in questions])

    def accuracy(self, members: NDArray[np.int64]) -> Accuracy:
        def share(right: NDArray[Any], known: Flags) -> float | None:
            return float(right[members].mean()) if known[members].all() else None

        credit = self.credit[members]
        total = round(float(credit.sum()), 6)
        return Accuracy(
            accuracy=float(credit.mean()),
            interval=scene_bootstrap(credit, self.scenes[members]),
            questions=len(members),
            correct=int(total) if total.is_integer() else total,
            majority=share(self.majority, self.majority_known),
            camera_blind=share(self.blind, self.blind_known),
            egocentric=share(self.egocentric, self.egocentric_known),
        )

    def by(self, key: Callable[[Question], Any], label: Callable[[Any], str] = str) -> dict[str, Accuracy]:
        """Questions whose key is None are in no group."""
        members = defaultdict(list)
        for position, value in enumerate(map(key, self.questions)):
            members[value].append(position)
        members.pop(None, None)
        return {label(value): self.accuracy(np.array(members[value])) for value in sorted(members)}


def _egocentric_errors(outcomes: Outcomes) -> EgocentricErrors:
    wrong = outcomes.readable & ~outcomes.correct
    errors, egocentric = int(wrong.sum()), int((wrong & outcomes.agree_with("egocentric_answer")).sum())
    return EgocentricErrors(errors, egocentric, egocentric / errors if errors else None)


def _consistency(outcomes: Outcomes) -> Consistency | None:
    by_question = defaultdict(list)
    for (position, _), raw in outcomes.replies.other_views.items():
        by_question[position].append(outcomes.normalise(raw))
    agreements, total, correct = [], 0, 0
    for position, answers in by_question.items():
        if position in outcomes.replies.fixed:
            answers.append(outcomes.answers[position])
        if len(answers) > 1:
            agreeing_pairs = sum(math.comb(n, 2) for answer, n in Counter(answers).items() if answer is not None)
            agreements.append(agreeing_pairs / math.comb(len(answers), 2))
            total += len(answers)
            correct += answers.count(outcomes.questions[position].answer)
    if not (count := len(agreements)):
        return None
    return Consistency(count, total, agreements.count(1.0) / count, math.fsum(agreements) / count, correct / total)


def _comparison(ours: Outcomes, theirs: Outcomes, scenes: NDArray[np.int64]) -> Comparison:
    gains = ours.credit - theirs.credit
    return Comparison(
        accuracy=float(theirs.credit.mean()),
        missing=int(theirs.missing.sum()),
        unparsed=int(theirs.unparsed.sum()),
        difference=float(gains.mean()),
        interval=scene_bootstrap(gains, scenes),
        only_this_correct=int((gains > 0).sum()),
        only_other_correct=int((gains < 0).sum()),
    )


def _unparsed_examples(outcomes: Outcomes) -> list[Unparsed]:
    """The first few that differ."""
    examples: dict[str, Unparsed] = {}
    for position in np.flatnonzero(outcomes.unparsed).tolist():
        text = quoted(outcomes.replies.fixed[position])
        examples.setdefault(text, Unparsed(outcomes.questions[position].question_id, text))
        if len(examples) == UNPARSED_EXAMPLES:
            break
    return list(examples.values())
