"""Which of the questions that a scene allows are asked."""

from collections import Counter, defaultdict
from collections.abc import Container
from random import Random
from typing import Any, NamedTuple, Protocol

from mrt_bench.questions.executor import Frames
from mrt_bench.questions.facts import SceneFacts, is_rotation_critical
from mrt_bench.questions.families import Family
from mrt_bench.questions.record import Program
from mrt_bench.questions.search import Search
from mrt_bench.scenes.objects import ATTRIBUTES, MAX_OBJECTS
from mrt_bench.scenes.scene import CANONICAL_VIEW

_ANSWER_COUNTS = {"truth": 2, "integer": MAX_OBJECTS + 1, **{name: len(values) for name, values in ATTRIBUTES.items()}}


class Draft(NamedTuple):
    program: Program
    values: dict[str, str]  # of the template's parameters
    usage: float = 1.0  # what it adds to its family's tally; the least-used families are asked first
    second_best: bool = False  # then it is asked only if its scene or its family would go short


class Policy(Protocol):
    """One instance serves one block of scenes, in order."""

    def views(self, facts: SceneFacts) -> list[int]:
        """The positions of the views on which a question may be scored."""

    def search(self, facts: SceneFacts, rng: Random) -> Search: ...

    def draft(self, search: Search, family: Family, asked: Container[Program]) -> Draft | None: ...


def _scorable_views(facts: SceneFacts) -> list[int]:
    views = facts.scene.views
    if [view.name for view in views] == [CANONICAL_VIEW]:  # an imported scene with one picture
        return [0]
    return [position for position, view in enumerate(views) if view.scorable and view.name != CANONICAL_VIEW]


def _is_answer(family: Family, outputs: tuple[Any, ...]) -> bool:
    """An imported scene can hold more objects than there are answers for."""
    return family.answer_kind != "integer" or max(outputs) <= MAX_OBJECTS


class Paper:
    """The original generator's distribution: well posed in the canonical frame, and balanced on the answer there."""

    LEAD = 1.1  # an answer is refused past this many times the runner-up's count
    MEDIAN_LEAD = 5  # or this many times the median count
    MIN_MEDIAN = 5

    def __init__(self) -> None:
        self._answers: defaultdict[str, Counter[Any]] = defaultdict(Counter)

    def views(self, facts: SceneFacts) -> list[int]:
        return _scorable_views(facts)

    def search(self, facts: SceneFacts, rng: Random) -> Search:
        return Search(Frames(facts.scene.objects, facts.frames.azimuths_deg[:1]), rng, matchless=True)

    def draft(self, search: Search, family: Family, asked: Container[Program]) -> Draft | None:
        given = self._answers[family.name]
        counts = [0] * (_ANSWER_COUNTS[family.answer_kind] - len(given)) + sorted(given.values())
        limit = min(self.LEAD * counts[-2], self.MEDIAN_LEAD * max(counts[len(counts) // 2], self.MIN_MEDIAN))
        for outputs in search.candidates(family):
            wanted = given[outputs[0]] <= limit and _is_answer(family, outputs)
            if wanted and (found := search.realise(family)) and found[0] not in asked:
                given[outputs[0]] += 1
                return Draft(*found)
        return None


class Strict:
    """Questions that are well posed in all four frames, with no answer in more than two of them.

    Nothing here may look at which frame is canonical, not even to balance answers. Then a scene gets the very same
    questions whichever of the four it is, so that they hold no evidence about it.
    """

    # A count that differs in all four frames halves a blind guess's chance, so its family comes up more often.
    FOUR_ANSWER_USAGE = 0.5

    def views(self, facts: SceneFacts) -> list[int]:
        return [p for p in _scorable_views(facts) if not (facts.hidden_counts and facts.hidden_counts[p])]

    def search(self, facts: SceneFacts, rng: Random) -> Search:
        return Search(facts.frames, rng, matchless=False)

    def draft(self, search: Search, family: Family, asked: Container[Program]) -> Draft | None:
        fallback = None
        for outputs in search.candidates(family):
            variety = len(set(outputs))
            second_best = family.answer_kind == "integer" and variety < len(outputs)
            if variety == 1 or (second_best and fallback):
                continue
            wanted = is_rotation_critical(outputs) and _is_answer(family, outputs)
            if wanted and (found := search.realise(family)) and found[0] not in asked:
                if not second_best:
                    return Draft(*found, self.FOUR_ANSWER_USAGE if variety == len(outputs) else 1.0)
                fallback = Draft(*found, second_best=True)
        return fallback


POLICIES: dict[str, type[Policy]] = {"paper": Paper, "strict": Strict}
