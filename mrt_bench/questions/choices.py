"""The values that a step's parameters can take in a scene, grouped by the output that they give.

All that follows a step depends on its output alone. So the search tries each output once, and picks words only for
the questions that it keeps. The weights make that the same as drawing among all descriptions.
"""

from functools import cache
from itertools import product
from typing import NamedTuple

from mrt_bench.questions.executor import Frames
from mrt_bench.questions.families import Step
from mrt_bench.scenes.objects import ATTRIBUTES
from mrt_bench.scenes.relations import RELATIONS

Description = tuple[str | None, ...]  # a value or None for each attribute
Nameable = tuple[bool, ...]  # for each attribute

BLANK: Description = (None,) * len(ATTRIBUTES)
IDLE_SHARE = 0.1  # of the relations on offer, at most this many exclude nothing from their filter

# A relation or None, descriptions that give the same output with it, and their total weight.
Way = tuple[str | None, list[Description], float]


class Choice(NamedTuple):
    output: int
    weight: float
    ways: list[Way]


class Choices:
    def __init__(self, frames: Frames, *, matchless: bool) -> None:
        """With `matchless`, counts and existence are also offered descriptions that fit none of their input."""
        self._frames = frames
        self._matchless = matchless
        self._members: dict[Description, int] = {}
        for index, thing in enumerate(frames.objects):
            bits = frames.only(index)
            for key in product((None, thing.size), (None, thing.color), (None, thing.material), (None, thing.shape)):
                self._members[key] = self._members.get(key, 0) | bits
        self._groups: dict[Nameable, list[tuple[int, list[Description]]]] = {}
        self._known: dict[tuple[str, Nameable, int], list[Choice]] = {}

    def of(self, step: Step, source: int) -> list[Choice]:
        """For a step whose input is `source`."""
        key = (step.function, step.nameable, source)
        if (choices := self._known.get(key)) is None:
            find = self._plain if not step.is_macro else self._related if step.relation else self._filtered
            by_output: dict[int, list[Way]] = {}
            for output, way in find(step, source):
                by_output.setdefault(output, []).append(way)
            choices = [Choice(output, sum([way[2] for way in ways]), ways) for output, ways in by_output.items()]
            self._known[key] = choices
        return choices

    def _grouped(self, nameable: Nameable) -> list[tuple[int, list[Description]]]:
        """The descriptions of the scene's objects, by the set that they pick out."""
        if nameable not in self._groups:
            descriptions = list(self._members)
            for slot, allowed in enumerate(nameable):
                if not allowed:
                    descriptions = [description for description in descriptions if description[slot] is None]
            groups: dict[int, list[Description]] = {}
            for description in descriptions:
                groups.setdefault(self._members[description], []).append(description)
            self._groups[nameable] = list(groups.items())
        return self._groups[nameable]

    def _plain(self, step: Step, source: int) -> list[tuple[int, Way]]:
        """A lone `relate` or `filter_color`, say, takes each of its values alike."""
        if step.relation:
            return [(self._frames.relate(source, relation), (relation, [BLANK], 1)) for relation in RELATIONS]
        descriptions = [each for each in _vocabulary(step.nameable) if each != BLANK] or [BLANK]
        return [(source & self._members.get(each, 0), (None, [each], 1)) for each in descriptions]

    def _filtered(self, step: Step, source: int) -> list[tuple[int, Way]]:
        found: list[tuple[int, Way]] = []
        singles = 0
        for members, descriptions in self._grouped(step.nameable):
            if step.function == "filter" and any(step.nameable) and members == self._frames.everything:
                descriptions = [each for each in descriptions if each != BLANK]
            single = self._frames.is_single(output := members & source)
            if descriptions and output and (single or step.kind == "set"):
                found.append((output, (None, descriptions, len(descriptions))))
                singles += single * len(descriptions)
        if self._matchless and step.kind == "set":
            weight = sum(way[2] for _, way in found) if step.function == "filter_exist" else singles
            descriptions = [each for each in _vocabulary(step.nameable) if not self._members.get(each, 0) & source]
            if weight and descriptions:
                found.append((0, (None, descriptions, weight)))
        return found

    def _related(self, step: Step, source: int) -> list[tuple[int, Way]]:
        found: list[tuple[int, Way]] = []
        idle = []
        groups, is_single = self._grouped(step.nameable), self._frames.is_single
        unique, may_be_empty = step.kind == "object", self._matchless and step.function != "relate_filter"
        for relation in RELATIONS:
            related = self._frames.relate(source, relation)
            for members, descriptions in groups:
                output = members & related
                if (output and is_single(output)) if unique else (output or may_be_empty):
                    (idle if output == members else found).append((output, (relation, descriptions, len(descriptions))))
        if idle and (room := round(sum([way[2] for _, way in found]) * IDLE_SHARE / (1 - IDLE_SHARE))):
            scale = min(1.0, room / sum([way[2] for _, way in idle]))
            found += [(output, (relation, each, weight * scale)) for output, (relation, each, weight) in idle]
        return found


@cache
def _vocabulary(nameable: Nameable) -> list[Description]:
    options = [
        (None, *values) if named else (None,) for named, values in zip(nameable, ATTRIBUTES.values(), strict=True)
    ]
    return list(product(*options))
