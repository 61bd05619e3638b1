"""Answering from the likeliest scenes in which the question is well posed.

Each detection has some readings, one of which is that nothing is there. Scenes are tried in the order of their odds.
"""

import heapq
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from mrt_bench.baselines.solver.detector import LABEL_SLICES, LABELS
from mrt_bench.baselines.solver.hiding import hiding_places
from mrt_bench.baselines.solver.perception import Detection, Floats, Perceived
from mrt_bench.questions.executor import Frames, answer_text
from mrt_bench.questions.record import Program
from mrt_bench.scenes.objects import ATTRIBUTES, HALF_WIDTH, SceneObject

MAX_RUNS = 1000  # of the program, for one question
NEGLIGIBLE = 0.2  # the search ends at scenes with this share of the leading answer's odds
MIN_LABEL_ODDS = 1e-4  # against the likeliest label
MAX_HIDDEN_ODDS = 0.3  # about the most that a view hides an object with
UNSEEN = -1  # in place of a detection's index
# Objects never stand within the margin of a relation, so only the sign of an offset is evidence.
MARGIN = 0.0

_LABEL_NAMES = [value for values in LABELS.values() for value in values]

Things = dict[int, SceneObject]  # by detection
Kinds = dict[str, list[tuple[str, ...]]]  # for each attribute, the groups of values that a program cannot tell apart
Reading = tuple[float, tuple[str, ...] | None]  # odds against the likeliest one, and attributes unless nothing is there


class Conclusion(NamedTuple):
    odds: dict[str, float]  # by answer, likeliest first; empty if the question is well posed in no scene that was tried
    things: Things  # the likeliest scene that gives the likeliest answer


def _thing(attributes: Sequence[str], xy: Sequence[float]) -> SceneObject:
    size, color, material, shape = attributes
    return SceneObject(size, color, material, shape, (xy[0], xy[1], HALF_WIDTH[size]), 0.0)


def as_seen(detection: Detection) -> SceneObject:
    labels = [
        values[detection.labels[LABEL_SLICES[name]][: len(values)].argmax()] for name, values in ATTRIBUTES.items()
    ]
    return _thing(labels, detection.xy.tolist())


def _kinds(program: Program) -> Kinds:
    named = {value for node in program for value in node.value_inputs}
    read = {node.function.rpartition("_")[2] for node in program if not node.value_inputs}
    kinds = {}
    for name, values in ATTRIBUTES.items():
        others = () if name in read else tuple(value for value in values if value not in named)
        kinds[name] = [(value,) for value in values if value not in others] + ([others] if others else [])
    return kinds


def _readings(detection: Detection, kinds: Kinds) -> list[Reading]:
    """Likeliest first. A kind's likeliest value stands for all of it."""
    present: list[tuple[float, tuple[str, ...]]] = [(detection.odds, ())]
    chance = dict(zip(_LABEL_NAMES, detection.labels.tolist(), strict=True)).__getitem__
    for groups in kinds.values():
        options = [(sum(map(chance, each)), max(each, key=chance) if each[1:] else each[0]) for each in groups]
        least = MIN_LABEL_ODDS * max(options)[0]
        present = [(odds * p, (*labels, value)) for p, value in options if p >= least for odds, labels in present]
    readings: list[Reading] = [(1.0, None), *present]
    readings.sort(key=lambda reading: -reading[0])
    return [(odds / readings[0][0], labels) for odds, labels in readings]


def _scenes(detections: Sequence[Detection], kinds: Kinds) -> Iterator[tuple[float, Things]]:
    """Every choice of a reading for each detection, likeliest first."""
    readings = [_readings(each, kinds) for each in detections]
    order = sorted(range(len(readings)), key=lambda index: -readings[index][1][0])  # the most doubtful first
    places = [each.xy.tolist() for each in detections]
    first = {index: _thing(labels, places[index]) for index, ((_, labels), *_) in enumerate(readings) if labels}
    # A choice is the (place in `order`, rank of the reading) of each detection that is not read as in `first`.
    waiting: list[tuple[float, tuple[tuple[int, int], ...]]] = [(-1.0, ())]
    while waiting:
        negated, choice = heapq.heappop(waiting)
        things = dict(first)
        for place, rank in choice:
            things.pop(index := order[place], None)
            if labels := readings[index][rank][1]:
                things[index] = _thing(labels, places[index])
        yield -negated, things
        # Each choice is reached once, from a likelier one.
        place, rank = choice[-1] if choice else (-1, 0)
        following = [(*choice[:-1], (place, rank + 1))] if choice and rank + 1 < len(readings[order[place]]) else []
        if place + 1 < len(order):
            following += [(*choice, (place + 1, 1)), *([(*choice[:-1], (place + 1, 1))] if rank == 1 else [])]
        for each in following:
            heapq.heappush(waiting, (-math.prod([readings[order[p]][r][0] for p, r in each]), each))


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
        self.seen, self.program, self.density, self.kinds = seen, program, density, _kinds(program)
        self.places: dict[str, tuple[float, Floats]] | None = None
        self.odds: defaultdict[str, float] = defaultdict(float)
        self.best: dict[str, tuple[float, Things]] = {}
        self.runs = 0

    def consider(self, things: Things, odds: float) -> dict[str, str] | None:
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

    def consider_with_hidden(self, things: Things, odds: float, sought: dict[str, str]) -> None:
        if self.places is None:
            self.places = hiding_places(self.seen, list(things.values()), self.density)
        kinds: Kinds = {
            **self.kinds,
            "size": [(size,) for size in self.places],
        }  # its size decides where a thing can hide
        kinds |= {name: [(value,)] for name, value in sought.items()}
        for groups in itertools.product(*kinds.values()):
            if groups[0][0] not in self.places:
                continue
            size_odds, spots = self.places[groups[0][0]]
            share = math.prod(
                len(group) / len(ATTRIBUTES[name]) for name, group in zip(kinds, groups, strict=True) if name != "size"
            )
            for spot in spots.tolist():
                hidden = _thing([group[0] for group in groups], spot)
                self.consider({**things, UNSEEN: hidden}, odds * size_odds * share / len(spots))

    def run(self) -> Conclusion:
        scenes = _scenes(self.seen.detections, self.kinds)
        odds, things = next(scenes)
        first = things
        # Scenes that want a hidden object wait their turn, by the most odds that they may have with one.
        wanting: list[tuple[float, int, Things, float, dict[str, str]]] = []
        while self.runs < MAX_RUNS:
            hope = -wanting[0][0] if wanting else 0.0
            if max(odds, hope) <= NEGLIGIBLE * max(self.odds.values(), default=0):
                break
            if hope > odds:
                self.consider_with_hidden(*heapq.heappop(wanting)[2:])
                continue
            if (sought := self.consider(things, odds)) is not None:
                hope = odds * MAX_HIDDEN_ODDS / math.prod(len(ATTRIBUTES[name]) for name in sought)
                heapq.heappush(wanting, (-hope, self.runs, things, odds, sought))
            odds, things = next(scenes, (0.0, {}))
        ranked = dict(sorted(self.odds.items(), key=lambda each: -each[1]))
        return Conclusion(ranked, self.best[next(iter(ranked))][1] if ranked else first)


def conclude(seen: Perceived, program: Program, density: Floats) -> Conclusion:
    """The program must be well formed."""
    return _Search(seen, program, density).run()
