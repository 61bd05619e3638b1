"""How well solvers do that skip the seeing, or the rotating. Everything is kept as counts, so memory stays flat."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

from mrt_bench.questions.record import Question

PRIOR_WEIGHT = 30  # in questions: a word sways the guess only as its evidence outgrows this
_MEASURED = ("egocentric", "camera_blind", "rarest_answer", "rotation_critical", "needs_hidden")


class Observation(NamedTuple):
    """What the report needs of one question. None stands for what the set does not let us work out."""

    answer: str
    answer_type: str
    family: str
    clues: tuple[str, ...]
    rotation_critical: bool | None = None
    egocentric: bool | None = None  # whether that solver is right
    camera_blind: bool | None = None
    rarest_answer: bool | None = None
    needs_hidden: bool | None = None

    @classmethod
    def of(cls, question: Question) -> Self:
        # The program stands for a perfect reading of the text: each value that it names, and in which description.
        clues, description = [], 0
        for function, _, values in question.program:
            description += function in ("scene", "relate")
            clues += [f"{description} {value}" for value in values]
        answer_type = question.program[-1].function if question.program else "unknown"
        return cls(question.answer or "", answer_type, question.template or answer_type, tuple(clues))


@dataclass(frozen=True)
class Share:
    count: int
    questions: int
    share: float | None  # None where it could be worked out for no question

    @classmethod
    def of(cls, count: int, questions: int) -> Self:
        return cls(count, questions, count / questions if questions else None)


@dataclass(frozen=True)
class Shortcuts:
    questions: int
    scores: dict[str, Share]
    rotation_critical: Share
    rotation_critical_by_family: dict[str, Share]
    depend_on_hidden_object: Share
    within_reach: Share


class _QuestionOnlySolver:
    """Naive Bayes within each family."""

    def __init__(self) -> None:
        self._answers: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._with_clue: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)

    @property
    def trained(self) -> bool:
        return bool(self._answers)

    def learn(self, seen: Observation) -> None:
        self._answers[seen.family][seen.answer] += 1
        for clue in seen.clues:
            self._with_clue[seen.family, clue][seen.answer] += 1

    def guess(self, family: str, clues: Iterable[str]) -> str | None:
        prior = self._answers.get(family, Counter())
        total = prior.total()
        evidence = [counts for clue in clues if (counts := self._with_clue.get((family, clue)))]

        def log_odds(answer: str) -> float:
            share = prior[answer] / total
            return math.log(share) + sum(math.log(counts[answer] / share + PRIOR_WEIGHT) for counts in evidence)

        return max(sorted(prior), key=log_odds, default=None)


class ShortcutCounts:
    """Give it the train split first, since the question-only solver learns from that and is scored on the others."""

    def __init__(self, split: str | None) -> None:
        self._split = split
        self._solver = _QuestionOnlySolver()
        self._answers: Counter[tuple[str, str, str]] = Counter()
        self._outcomes: Counter[tuple[str, bool | None]] = Counter()
        self._critical: Counter[tuple[str, bool | None]] = Counter()

    def add(self, split: str, observations: Iterable[Observation]) -> None:
        for seen in observations:
            if split == "train":
                self._solver.learn(seen)
            if self._split not in (None, split):
                continue
            if split != "train" and self._solver.trained:
                self._outcomes["question_only", self._solver.guess(seen.family, seen.clues) == seen.answer] += 1
            self._answers[seen.answer_type, seen.family, seen.answer] += 1
            self._critical[seen.family, seen.rotation_critical] += 1
            for name in _MEASURED:
                self._outcomes[name, getattr(seen, name)] += 1

    def result(self) -> Shortcuts | None:
        if not self._answers:
            return None
        solvers = ("question_only", "egocentric", "camera_blind", "rarest_answer")
        families = sorted({family for family, critical in self._critical if critical is not None})
        hidden = _share(self._outcomes, "needs_hidden")
        return Shortcuts(
            questions=self._answers.total(),
            scores={
                "majority": self._commonest(key_length=0),
                "majority_by_answer_type": self._commonest(key_length=1),
                "majority_by_family": self._commonest(key_length=2),
                **{name: _share(self._outcomes, name) for name in solvers},
            },
            rotation_critical=_share(self._outcomes, "rotation_critical"),
            rotation_critical_by_family={family: _share(self._critical, family) for family in families},
            depend_on_hidden_object=hidden,
            within_reach=Share.of(hidden.questions - hidden.count, hidden.questions),
        )

    def _commonest(self, key_length: int) -> Share:
        groups: defaultdict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
        for key, count in self._answers.items():
            groups[key[:key_length]][key[-1]] += count
        return Share.of(sum(max(answers.values()) for answers in groups.values()), self._answers.total())


def _share(outcomes: Counter[tuple[str, bool | None]], name: str) -> Share:
    return Share.of(outcomes[name, True], outcomes[name, True] + outcomes[name, False])
