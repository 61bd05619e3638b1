"""Finding a family's questions in a scene: a randomised depth-first search with a bounded number of tries."""

from bisect import bisect
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import accumulate
from operator import eq, itemgetter
from random import Random
from typing import Any

from mrt_bench.questions.choices import Choices, Way
from mrt_bench.questions.executor import Frames
from mrt_bench.questions.families import Family, Step
from mrt_bench.questions.record import Node, Program
from mrt_bench.questions.wording import NO_SHAPE
from mrt_bench.scenes.objects import ATTRIBUTES

MAX_TRIES = 400  # outputs tried for one family in one scene

_Pick = tuple[str | None, ...]  # a relation, then a description
_CHOICE_FUNCTIONS = ("relate", *(f"filter_{name}" for name in ATTRIBUTES))
_node = cache(Node)  # shared nodes are quicker to make and to send between processes


class Search:
    """Every question that it finds is well posed in all of the frames, none of which it treats differently."""

    def __init__(self, frames: Frames, rng: Random, *, matchless: bool) -> None:
        self._frames = frames
        self._choices = Choices(frames, matchless=matchless)
        self._rng = rng
        self._steps: tuple[Step, ...] = ()
        self._outputs: list[Any] = []
        self._taken: dict[int, list[Way]] = {}
        self._tries_left = 0

    def candidates(self, family: Family) -> Iterator[tuple[Any, ...]]:
        """Yields each candidate's last output, by frame. Call `realise` before the next to make it a program."""
        self._steps, self._tries_left = family.steps, MAX_TRIES
        self._outputs = [None] * len(family.steps)
        return self._extend(0)

    def _extend(self, position: int) -> Iterator[tuple[Any, ...]]:
        steps, outputs, frames = self._steps, self._outputs, self._frames
        while not (step := steps[position]).is_choice:
            output = outputs[position] = frames.apply(step.function, [outputs[source] for source in step.inputs])
            if (step.kind == "object" and not frames.is_single(output)) or (
                step.differs_from and self._clashes(position)
            ):
                return
            position += 1
            if position == len(steps):
                yield output
                return
        offer = self._choices.of(step, outputs)
        untried, weights = list(offer.weights), list(offer.weights.values())
        while untried:
            drawn = self._draw(weights)
            output = untried.pop(drawn)
            del weights[drawn]
            if not self._tries_left:
                return
            self._tries_left -= 1
            outputs[position], self._taken[position] = output, offer.ways[output]
            if not (step.differs_from and self._clashes(position)):
                yield from self._extend(position + 1)

    def _draw(self, weights: list[float]) -> int:
        if len(weights) == 1:
            return 0
        totals = list(accumulate(weights))
        return bisect(totals, self._rng.random() * totals[-1], 0, len(totals) - 1)

    def _clashes(self, position: int) -> bool:
        step, output = self._steps[position], self._outputs[position]
        by_frame = self._frames.lanes if step.kind in ("set", "object") else tuple
        for other in step.differs_from:  # noqa: SIM110 (a generator would double its cost)
            if any(map(eq, by_frame(output), by_frame(self._outputs[other]))):
                return True
        return False

    def realise(self, family: Family) -> tuple[Program, dict[str, str]] | None:
        """The latest candidate's program and its parameters' values, or None if it would be a poor question."""
        nodes: list[Node] = []
        node_of: list[int] = []
        picks: dict[int, _Pick] = {}
        bound: dict[Any, Any] = {}  # parameter -> value or None
        for position, step in enumerate(family.steps):
            if not step.is_choice:
                node_of.append(len(nodes))
                nodes.append(_node(step.function, tuple(map(node_of.__getitem__, step.inputs))))
                continue
            if not (pick := self._pick(step, self._taken[position], bound)):
                return None
            picks[position] = pick
            added = _expand(pick, step.kind, node_of[step.inputs[0]], len(nodes))
            nodes += added
            node_of.append(len(nodes) - 1 if added else node_of[step.inputs[0]])
        for first, second in family.pairs:
            if self._say_the_same(first, second, picks):  # as in "more cubes than cubes"
                return None
        values = dict.fromkeys(family.shape_parameters, NO_SHAPE)
        values.update(filter(itemgetter(1), bound.items()))
        return tuple(nodes), values

    def _pick(self, step: Step, ways: list[Way], bound: dict[Any, Any]) -> _Pick | None:
        """Draws values for the step's parameters, and adds them to `bound`."""
        if not bound.keys().isdisjoint(step.parameters):  # an earlier step shares a parameter
            ways = [
                (relation, [description], weight)
                for relation, descriptions, weight in ways
                for description in descriptions
                if all(bound.get(p, v) == v for p, v in zip(step.parameters, (relation, *description), strict=True))
            ]
            if not ways:
                return None
        relation, descriptions, _ = ways[self._draw([len(each) * weight for _, each, weight in ways])]
        pick = (relation, *descriptions[int(self._rng.random() * len(descriptions))])
        bound.update(zip(step.parameters, pick, strict=True))
        bound.pop(None, None)
        return pick

    def _say_the_same(self, first: int, second: int, picks: dict[int, _Pick]) -> bool:
        one, other = self._steps[first], self._steps[second]
        if one.function != other.function or picks.get(first) != picks.get(second):
            return False
        return first == second or all(
            self._say_the_same(*pair, picks) for pair in zip(one.inputs, other.inputs, strict=True)
        )


@lru_cache(maxsize=2**14)
def _expand(pick: _Pick, kind: str, source: int, position: int) -> tuple[Node, ...]:
    """The nodes of a choice that reads node `source`, when the first of them goes at `position`."""
    nodes: list[Node] = []
    for function, value in zip(_CHOICE_FUNCTIONS, pick, strict=True):
        if value:
            nodes.append(_node(function, (source,), (value,)))
            source = position + len(nodes) - 1
    return (*nodes, _node("unique", (source,))) if kind == "object" else tuple(nodes)
