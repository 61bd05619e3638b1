"""Finding a family's questions in a scene: a randomised depth-first search with a bounded number of tries."""

from collections.abc import Iterator
from functools import cache
from random import Random
from typing import Any

from mrt_bench.questions.choices import Choice, Choices, Description, Way
from mrt_bench.questions.executor import Frames, answer_text
from mrt_bench.questions.families import Family, Step
from mrt_bench.questions.record import Node, Program
from mrt_bench.questions.wording import NO_SHAPE
from mrt_bench.scenes.objects import ATTRIBUTES

MAX_TRIES = 400  # outputs tried for one family in one scene

_FILTERS = tuple(f"filter_{name}" for name in ATTRIBUTES)
_node = cache(Node)  # shared nodes are quicker to make and to send between processes


class Search:
    """Every question that it finds is well posed in all of the frames, none of which it treats differently."""

    def __init__(self, frames: Frames, rng: Random, *, matchless: bool) -> None:
        self._frames = frames
        self._choices = Choices(frames, matchless=matchless)
        self._rng = rng
        self._steps: tuple[Step, ...] = ()
        self._outputs: list[Any] = []
        self._taken: dict[int, Choice] = {}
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
        # Sorting by exponential waiting times is a weighted draw without replacement.
        wait = self._rng.expovariate
        for choice in sorted(self._choices.of(step, outputs[step.inputs[0]]), key=lambda each: wait(each[1])):
            if not self._tries_left:
                return
            self._tries_left -= 1
            outputs[position], self._taken[position] = choice.output, choice
            if not (step.differs_from and self._clashes(position)):
                yield from self._extend(position + 1)

    def _clashes(self, position: int) -> bool:
        step, output = self._steps[position], self._outputs[position]
        by_frame = self._frames.lanes if step.kind in ("set", "object") else tuple
        others = (by_frame(self._outputs[other]) for other in step.differs_from)
        return any(a == b for other in others for a, b in zip(by_frame(output), other, strict=True))

    def realise(self, family: Family) -> tuple[Program, dict[str, str]] | None:
        """The latest candidate's program and its parameters' values, or None if it would be a poor question."""
        nodes: list[Node] = []
        node_of: list[int] = []
        meanings: list[Any] = []  # equal for two steps that say the same thing
        bound: dict[str, str | None] = {}
        lone_relations = []
        for position, step in enumerate(family.steps):
            inputs = tuple([node_of[source] for source in step.inputs])
            picked = None
            if not step.is_choice:
                if len(inputs) == 2 and meanings[step.inputs[0]] == meanings[step.inputs[1]]:
                    return None  # as in "more cubes than cubes"
                nodes.append(_node(step.function, inputs))
            elif picked := self._pick(step, self._taken[position].ways, bound):
                if step.function == "relate":
                    lone_relations.append(len(nodes))
                count = len(nodes)
                _append_choice(nodes, step, inputs, *picked)
                if len(nodes) == count:
                    node_of.append(inputs[0])
                    meanings.append(meanings[step.inputs[0]])
                    continue
            else:
                return None
            node_of.append(len(nodes) - 1)
            meanings.append((step.function, picked, [meanings[source] for source in step.inputs]))
        program = tuple(nodes)
        if lone_relations and self._can_drop_one(program, lone_relations):
            return None
        values = dict.fromkeys(family.shape_parameters, NO_SHAPE)
        values.update((parameter, value) for parameter, value in bound.items() if value)
        return program, values

    def _pick(self, step: Step, ways: list[Way], bound: dict[str, str | None]) -> tuple[str | None, Description] | None:
        """Draws a relation and a description, and adds their values to `bound`."""
        parameters = (step.relation, *step.filters)
        if not bound.keys().isdisjoint(parameters):  # an earlier step shares a parameter
            ways = [
                (relation, [description], weight / len(descriptions))
                for relation, descriptions, weight in ways
                for description in descriptions
                if all(bound.get(p, v) == v for p, v in zip(parameters, (relation, *description), strict=True) if p)
            ]
            if not ways:
                return None
        relation, descriptions, _ = self._rng.choices(ways, [way[2] for way in ways])[0] if len(ways) > 1 else ways[0]
        description = descriptions[int(self._rng.random() * len(descriptions))]
        bound.update([pair for pair in zip(parameters, (relation, *description), strict=True) if pair[0]])  # type: ignore[misc]
        return relation, description

    def _can_drop_one(self, program: Program, positions: list[int]) -> bool:
        answers = list(map(answer_text, self._outputs[-1]))
        shortened = ((*program[:position], _node("scene"), *program[position + 1 :]) for position in positions)
        return any(self._frames.answers(other) == answers for other in shortened)


def _append_choice(
    nodes: list[Node], step: Step, inputs: tuple[int, ...], relation: str | None, description: Description
) -> None:
    for function, value in zip(("relate", *_FILTERS), (relation, *description), strict=True):
        if value:
            nodes.append(_node(function, inputs, (value,)))
            inputs = (len(nodes) - 1,)
    if step.kind == "object":
        nodes.append(_node("unique", inputs))
