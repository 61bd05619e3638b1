"""The meaning of programs. One pass runs a program in any number of frames at once.

A set of objects is an integer with a lane of bits for each frame, and an object is a set with one bit in each lane.
Counts, attribute values and truths are tuples with an entry for each frame.
"""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from mrt_bench.questions.record import Program
from mrt_bench.scenes.objects import ATTRIBUTES, SceneObject
from mrt_bench.scenes.relations import RELATION_MARGIN, RELATIONS, directions, related_bits

MAX_PROGRAM_NODES = 1000
ANSWER_KINDS = ("integer", "truth", *ATTRIBUTES)
VALUES: dict[str, tuple[str, ...]] = {**ATTRIBUTES, "relation": RELATIONS}


class ProgramError(ValueError):
    """A program that means nothing in any scene. The message names the node and the cause."""


class Signature(NamedTuple):
    inputs: tuple[str, ...]  # kinds: "set", "object", or one of ANSWER_KINDS
    output: str
    value: str | None = None  # the key in VALUES of its one value input


SIGNATURES = {
    "scene": Signature((), "set"),
    "unique": Signature(("set",), "object"),
    "relate": Signature(("object",), "set", "relation"),
    "union": Signature(("set", "set"), "set"),
    "intersect": Signature(("set", "set"), "set"),
    "count": Signature(("set",), "integer"),
    "exist": Signature(("set",), "truth"),
    **{name: Signature(("integer", "integer"), "truth") for name in ("equal_integer", "less_than", "greater_than")},
    **{f"filter_{name}": Signature(("set",), "set", name) for name in ATTRIBUTES},
    **{f"same_{name}": Signature(("object",), "set") for name in ATTRIBUTES},
    **{f"query_{name}": Signature(("object",), name) for name in ATTRIBUTES},
    **{f"equal_{name}": Signature((name, name), "truth") for name in ATTRIBUTES},
}


def check_inputs(wanted: Sequence[str], inputs: Sequence[int], earlier_kinds: Sequence[str]) -> None:
    """Raises ProgramError unless `inputs` point at earlier nodes of the wanted kinds."""
    if len(inputs) != len(wanted):
        raise ProgramError(f"takes {len(wanted)} input(s), not {len(inputs)}")
    for source, kind in zip(inputs, wanted, strict=True):
        if not 0 <= source < len(earlier_kinds):
            raise ProgramError(f"has input {source}, which is not an earlier node")
        if earlier_kinds[source] != kind:
            raise ProgramError(f"needs an input of kind {kind}, but node {source} gives {earlier_kinds[source]}")


def check_program(program: Program) -> None:
    """Raises ProgramError unless the program is well formed and ends in an answer. For programs from outside."""
    if not 0 < len(program) <= MAX_PROGRAM_NODES:
        raise ProgramError(f"a program has 1 to {MAX_PROGRAM_NODES} nodes, not {len(program)}")
    kinds: list[str] = []
    for position, (function, inputs, values) in enumerate(program):
        try:
            if not (signature := SIGNATURES.get(function)):
                raise ProgramError("is not a known function")
            check_inputs(signature.inputs, inputs, kinds)
            if signature.value is None and values:
                raise ProgramError("takes no value")
            if signature.value and (len(values) != 1 or values[0] not in VALUES[signature.value]):
                raise ProgramError(f"takes one of {', '.join(VALUES[signature.value])}")
        except ProgramError as error:
            raise ProgramError(f"node {position} ({function[:40]!r}) {error}") from None
        kinds.append(signature.output)
    if kinds[-1] not in ANSWER_KINDS:
        raise ProgramError(f"the last node gives a value of kind {kinds[-1]}, which is not an answer")


def answer_text(value: bool | int | str) -> str:
    return ("no", "yes")[value] if isinstance(value, bool) else str(value)


def _compare(test: Callable[[Any, Any], bool], first: tuple[Any, ...], second: tuple[Any, ...]) -> tuple[bool, ...]:
    return tuple(map(test, first, second))


_NO_MEMBERS = {value: 0 for values in ATTRIBUTES.values() for value in values}
_ATTRIBUTE_OF = {f"{verb}_{name}": operator.attrgetter(name) for verb in ("query", "same") for name in ATTRIBUTES}
_COMMON_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "unique": operator.pos,  # it changes nothing; its caller notes the frames in which it fails
    "union": operator.or_,
    "intersect": operator.and_,
    "less_than": partial(_compare, operator.lt),
    "greater_than": partial(_compare, operator.gt),
    **{f"equal_{kind}": partial(_compare, operator.eq) for kind in ("integer", *ATTRIBUTES)},
}


class Frames:
    """A scene's objects as seen from some azimuths. Keep one to run many programs; it does not check them."""

    def __init__(
        self, objects: Sequence[SceneObject], azimuths_deg: Sequence[float], margin: float = RELATION_MARGIN
    ) -> None:
        self.objects, self.margin = objects, margin
        self.azimuths_deg = azimuths_deg
        self.count = len(azimuths_deg)
        width = len(objects) + 1  # a spare bit catches the carry in `is_never_empty`
        self._shifts = range(0, width * len(azimuths_deg), width)
        self._lane = (1 << len(objects)) - 1
        ones = self._ones = sum(1 << shift for shift in self._shifts)
        self._spare_bits = ones << len(objects)
        self.everything = ones * self._lane
        having = self.having = _NO_MEMBERS.copy()
        for thing in objects:
            having[thing.size] |= ones
            having[thing.color] |= ones
            having[thing.material] |= ones
            having[thing.shape] |= ones
            ones <<= 1
        self._related: dict[tuple[int, str], int] = {}
        self._directions = list(zip(self._shifts, map(directions, azimuths_deg), strict=True))
        self._centres = [thing.position for thing in objects]

    def only(self, index: int) -> int:
        """The set that holds that object alone in every frame."""
        return self._ones << index

    def lanes(self, members: int) -> list[int]:
        """The set in each frame, with bit i for object i."""
        return [members >> shift & self._lane for shift in self._shifts]

    def is_never_empty(self, members: int) -> bool:
        return (members + self.everything) & self._spare_bits == self._spare_bits

    def is_single(self, members: int) -> bool:
        """Whether the set has exactly one member in every frame."""
        return members.bit_count() == self.count and self.is_never_empty(members)

    def relate(self, anchor: int, relation: str) -> int:
        if (members := self._related.get((anchor, relation))) is None:
            members = 0
            for shift, by_relation in self._directions:
                if lane := anchor >> shift & self._lane:
                    index = lane.bit_length() - 1
                    members |= related_bits(self._centres, index, by_relation[relation], self.margin) << shift
            self._related[anchor, relation] = members
        return members

    def apply(self, function: str, inputs: Sequence[Any]) -> Any:
        """The output of a node that takes no value."""
        if function == "scene":
            return self.everything
        if function in _COMMON_FUNCTIONS:
            return _COMMON_FUNCTIONS[function](*inputs)
        lanes = self.lanes(inputs[0]) if self.count > 1 else inputs
        if function == "count":
            return tuple(map(int.bit_count, lanes))
        if function == "exist":
            return tuple(map(bool, lanes))
        found = [_ATTRIBUTE_OF[function](self.objects[lane.bit_length() - 1]) if lane else None for lane in lanes]
        if function.startswith("query"):
            return tuple(found)
        alike = (
            self.having.get(value or "", 0) & self._lane << s for value, s in zip(found, self._shifts, strict=True)
        )
        return sum(alike) & ~inputs[0]

    def run(self, program: Program) -> tuple[list[Any], list[int]]:
        """Every node's output, and the sets on which a `unique` failed. Later outputs mean nothing in those frames."""
        outputs: list[Any] = []
        failed, having, add = [], self.having, outputs.append
        for function, inputs, values in program:
            # Most nodes are of the first three sorts, which skip `apply` for speed.
            if values:
                source = outputs[inputs[0]]
                add(self.relate(source, values[0]) if function == "relate" else source & having[values[0]])
            elif function == "unique":
                add(source := outputs[inputs[0]])
                if not self.is_single(source):
                    failed.append(source)
            elif function == "scene":
                add(self.everything)
            else:
                add(self.apply(function, [outputs[source] for source in inputs]))
        return outputs, failed

    def answers(self, program: Program) -> list[str | None]:
        """For each frame; None where the program is ill posed."""
        outputs, failed = self.run(program)
        answers: list[str | None] = list(map(answer_text, outputs[-1]))
        for members in failed:
            for frame, lane in enumerate(self.lanes(members)):
                if lane.bit_count() != 1:
                    answers[frame] = None
        return answers


def execute(program: Program, objects: Sequence[SceneObject], azimuth_deg: float) -> str | None:
    """The answer for a viewer at that azimuth, or None if the program is ill posed there. May raise ProgramError."""
    check_program(program)
    return Frames(objects, (azimuth_deg,)).answers(program)[0]
