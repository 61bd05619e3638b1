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
    usage: float  # what it adds to its family's tally; the least-used families are asked first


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
                return Draft(*found, usage=1)
        return None


class Strict:
    """Questions that are well posed in all four frames, with no answer in more than two of them.

    Nothing here may look at which frame is canonical, not even to balance answers. Then a scene gets the very same
    questions whichever of the four it is, so that they hold no evidence about it.
    """

    PATIENCE = 12  # usable candidates to look through for one with four different answers
    FOUR_ANSWER_USAGE = 0.5  # such a question halves a blind guess's chance, so its family comes up more often

    def views(self, facts: SceneFacts) -> list[int]:
        return [p for p in _scorable_views(facts) if not (facts.hidden_counts and facts.hidden_counts[p])]

    def search(self, facts: SceneFacts, rng: Random) -> Search:
        return Search(facts.frames, rng, matchless=False)

    def draft(self, search: Search, family: Family, asked: Container[Program]) -> Draft | None:
        ideal = min(_ANSWER_COUNTS[family.answer_kind], 4)
        best, best_variety, seen = None, 0, 0
        for outputs in search.candidates(family):
            if not is_rotation_critical(outputs) or not _is_answer(family, outputs):
                continue
            variety = len(set(outputs))
            if variety > best_variety and (found := search.realise(family)) and found[0] not in asked:
                best, best_variety = Draft(*found, self.FOUR_ANSWER_USAGE if variety == 4 else 1), variety
            seen += best is not None
            if best_variety == ideal or seen == self.PATIENCE:
                break
        return best


POLICIES: dict[str, type[Policy]] = {"paper": Paper, "strict": Strict}
