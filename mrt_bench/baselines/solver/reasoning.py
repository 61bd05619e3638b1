"""Answering from the likeliest scenes in which the question is well posed.

The search starts from the scene as it was seen, and tries sets of corrections in the order of their odds.
"""

import heapq
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mrt_bench.baselines.solver.detector import LABEL_SLICES
from mrt_bench.baselines.solver.hiding import hiding_places
from mrt_bench.baselines.solver.perception import Detection, Floats, Perceived
from mrt_bench.questions.executor import Frames, answer_text
from mrt_bench.questions.record import Program
from mrt_bench.scenes.objects import ATTRIBUTES, HALF_WIDTH, SceneObject
from mrt_bench.scenes.sampling import MIN_AXIS_GAP

MAX_RUNS = 400  # of the program, for one question
NEGLIGIBLE = 0.05  # the search ends at scenes with this share of the leading answer's odds
MIN_ODDS = 1e-7
UNSEEN = -1  # in place of a detection's index
HIDDEN_WEIGHT = 1.0
# Objects never stand within the margin of a relation, so only the sign of an offset is evidence.
MARGIN = 0.0


class Correction(NamedTuple):
    odds: float  # against leaving things as they were seen
    detection: int  # its index
    field: str  # of a SceneObject, or "exists"
    value: Any


class Conclusion(NamedTuple):
    odds: dict[str, float]  # by answer, likeliest first; empty if the question is well posed in no scene that was tried
    things: dict[int, SceneObject]  # the likeliest scene that gives the likeliest answer, by detection


def as_seen(detection: Detection) -> SceneObject:
    size, color, material, shape = (
        values[detection.labels[LABEL_SLICES[name]][: len(values)].argmax()] for name, values in ATTRIBUTES.items()
    )
    x, y = detection.xy.tolist()
    return SceneObject(size, color, material, shape, (x, y, HALF_WIDTH[size]), 0.0)


def _odds_as_seen(detection: Detection, asked: Sequence[str]) -> float:
    """That it exists and has its likeliest labels, against that it does not exist."""
    return detection.odds * math.prod(detection.labels[LABEL_SLICES[n]][: len(ATTRIBUTES[n])].max() for n in asked)


def _corrections(
    detections: Sequence[Detection], things: Sequence[SceneObject], asked: Sequence[str]
) -> list[Correction]:
    found = []
    for index, (detection, thing) in enumerate(zip(detections, things, strict=True)):
        odds = _odds_as_seen(detection, asked)
        found.append(Correction(min(odds, 1 / odds), index, "exists", odds < 1))
        for name in asked:
            chances = dict(zip(ATTRIBUTES[name], detection.labels[LABEL_SLICES[name]].tolist(), strict=False))
            best = chances.pop(getattr(thing, name))
            found += [Correction(p / best, index, name, v) for v, p in chances.items()]
        for other, axis in itertools.product(range(len(things)), (0, 1)):
            if detections[other].error >= detection.error or detections[other].odds < 1:
                continue  # of two objects, it is the less certain one that may lie on the other's far side
            offset = thing.position[axis] - things[other].position[axis]
            detour = MIN_AXIS_GAP + abs(offset) - max(0.0, MIN_AXIS_GAP - abs(offset))
            if (odds := math.exp(-detour / (detection.error + detections[other].error))) > MIN_ODDS:
                moved = list(thing.position)
                moved[axis] -= offset + math.copysign(MIN_AXIS_GAP / 2, offset)
                found.append(Correction(odds, index, "position", tuple(moved)))
    return sorted((each for each in found if each.odds > MIN_ODDS), key=lambda each: -each.odds)


def _sought(program: Program, outputs: Sequence[Any]) -> dict[str, str] | None:
    """The attributes that the first ill-posed `unique` asks for, if its fault is that it finds nothing."""
    position = next(n for n, node in enumerate(program) if node.function == "unique" and outputs[n].bit_count() != 1)
    if outputs[position]:
        return None
    sought = {}
    while (node := program[position := program[position].inputs[0]]).function.startswith("filter_"):
        sought[node.function.removeprefix("filter_")] = node.value_inputs[0]
    return sought


class _Search:
    def __init__(self, seen: Perceived, program: Program, density: Floats) -> None:
        self.seen, self.program, self.density = seen, program, density
        self.detections = seen.detections
        self.first = [as_seen(each) for each in self.detections]
        self.asked = [name for name in ATTRIBUTES if any(node.function.endswith(name) for node in program)]
        self.exists = [_odds_as_seen(each, self.asked) >= 1 for each in self.detections]
        self.corrections = _corrections(self.detections, self.first, self.asked)
        self.places: dict[str, tuple[float, Floats]] | None = None
        self.odds: defaultdict[str, float] = defaultdict(float)
        self.best: dict[str, tuple[float, dict[int, SceneObject]]] = {}
        self.runs = 0

    def corrected(self, chosen: Sequence[int]) -> dict[int, SceneObject] | None:
        """None if two corrections contradict each other."""
        things, exists = list(self.first), list(self.exists)
        corrections = [self.corrections[number] for number in chosen]
        if len({each[1:3] for each in corrections}) < len(corrections):
            return None
        for _, index, field, value in corrections:
            if field == "exists":
                exists[index] = value
            else:
                things[index] = replace(things[index], **{field: value})
        if any(field != "exists" and not exists[index] for _, index, field, _ in corrections):
            return None
        return {index: thing for index, thing in enumerate(things) if exists[index]}

    def with_hidden(
        self, things: dict[int, SceneObject], sought: dict[str, str]
    ) -> Iterator[tuple[float, SceneObject]]:
        if self.places is None:
            self.places = hiding_places(self.seen, list(things.values()), self.density)
        # One value stands for all of an attribute that the program never looks at.
        kinds = {name: values if name in (*self.asked, "size") else values[:1] for name, values in ATTRIBUTES.items()}
        each = HIDDEN_WEIGHT * len(kinds["size"]) / math.prod(map(len, kinds.values()))
        choices = ([sought[name]] if name in sought else values for name, values in kinds.items())
        for size, color, material, shape in itertools.product(*choices):
            odds, spots = self.places.get(size, (0.0, np.empty(0)))
            for x, y in spots.tolist():
                yield each * odds / len(spots), SceneObject(size, color, material, shape, (x, y, HALF_WIDTH[size]), 0.0)

    def consider(self, things: dict[int, SceneObject], odds: float) -> dict[str, str] | None:
        """Counts the scene for its answer. If it has none for want of an object, says what that must be like."""
        self.runs += 1
        outputs, failed = Frames(list(things.values()), (0.0,), MARGIN).run(self.program)
        if failed:
            return _sought(self.program, outputs)
        answer = answer_text(outputs[-1][0])
        self.odds[answer] += odds
        if answer not in self.best or odds > self.best[answer][0]:
            self.best[answer] = odds, things
        return None

    def run(self) -> Conclusion:
        waiting: list[tuple[float, tuple[int, ...]]] = [(-1.0, ())]
        for _ in range(MAX_RUNS):
            if not waiting or self.runs > MAX_RUNS or -waiting[0][0] < NEGLIGIBLE * max(self.odds.values(), default=0):
                break
            negated, chosen = heapq.heappop(waiting)
            things = self.corrected(chosen)
            if things is not None and (sought := self.consider(things, -negated)) is not None and -negated > NEGLIGIBLE:
                for odds, hidden in self.with_hidden(things, sought):
                    self.consider({**things, UNSEEN: hidden}, -negated * odds)
            # Every set is reached once, from a likelier one: by adding the next correction, or by swapping it in.
            if (following := chosen[-1] + 1 if chosen else 0) < len(self.corrections):
                for successor in {(*chosen, following), (*chosen[:-1], following)}:
                    heapq.heappush(waiting, (-math.prod(self.corrections[n].odds for n in successor), successor))
        odds_by_answer = dict(sorted(self.odds.items(), key=lambda each: -each[1]))
        return Conclusion(
            odds_by_answer, self.best[next(iter(odds_by_answer))][1] if self.odds else self.corrected(()) or {}
        )


def conclude(seen: Perceived, program: Program, density: Floats) -> Conclusion:
    """The program must be well formed."""
    return _Search(seen, program, density).run()
