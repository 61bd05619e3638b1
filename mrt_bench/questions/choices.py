"""The values that a step's parameters can take in a scene, grouped by the output that they give.

All that follows a step depends on its output alone. So the search tries each output once, and picks words only for
the questions that it keeps. The weights make that the same as drawing among all descriptions.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from itertools import filterfalse, product

from mrt_bench.questions.executor import Frames
from mrt_bench.questions.families import Step
from mrt_bench.scenes.objects import ATTRIBUTES
from mrt_bench.scenes.relations import RELATIONS

Description = tuple[str | None, ...]  # a value or None for each attribute
Nameable = tuple[bool, ...]  # for each attribute

BLANK: Description = (None,) * len(ATTRIBUTES)
IDLE_SHARE = 0.1  # of the relations on offer, at most this many exclude nothing from their filter

# A relation or None, descriptions that give the same output with it, and the weight of each.
Way = tuple[str | None, list[Description], float]


class Offer:
    """By output: the ways to get it, and their total weight."""

    def __init__(self) -> None:
        self.ways: defaultdict[int, list[Way]] = defaultdict(list)
        self.weights: defaultdict[int, float] = defaultdict(float)

    def add(self, output: int, relation: str | None, descriptions: list[Description], weight: float = 1.0) -> None:
        self.ways[output].append((relation, descriptions, weight))
        self.weights[output] += weight * len(descriptions)


_NOTHING = Offer()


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
        self._known: dict[tuple[str, Nameable, int], Offer] = {}

    def of(self, step: Step, outputs: Sequence[int]) -> Offer:
        """Given the outputs of the earlier steps."""
        source = outputs[step.inputs[0]]
        if step.needs:
            first, second = outputs[step.needs[0]] & ~source, outputs[step.needs[1]] & ~source
            if not (first and second) or (step.kind == "object" and not self._frames.is_never_empty(source)):
                return _NOTHING
            self._add_filtered(offer := Offer(), step, source, first, second)
            return offer
        key = (step.function, step.nameable, source)
        if key not in self._known:
            add = self._add_plain if not step.is_macro else self._add_related if step.relation else self._add_filtered
            add(self._known.setdefault(key, Offer()), step, source)
        return self._known[key]

    def _grouped(self, nameable: Nameable) -> list[tuple[int, list[Description]]]:
        """The descriptions of the scene's objects, by the set that they pick out."""
        if nameable not in self._groups:
            if all(nameable):
                groups: dict[int, list[Description]] = {}
                for description, members in self._members.items():
                    groups.setdefault(members, []).append(description)
            else:
                allowed = _allowed(nameable)
                groups = {m: list(filter(allowed, group)) for m, group in self._grouped((True,) * len(nameable))}
            self._groups[nameable] = [group for group in groups.items() if group[1]]
        return self._groups[nameable]

    def _add_plain(self, offer: Offer, step: Step, source: int) -> None:
        """A lone `relate` or `filter_color`, say, takes each of its values alike."""
        if step.relation:
            for relation in RELATIONS:
                offer.add(self._frames.relate(source, relation), relation, [BLANK])
            return
        for description in _vocabulary(step.nameable)[1:]:
            offer.add(source & self._members.get(description, 0), None, [description])
        if not any(step.nameable):
            offer.add(source, None, [BLANK])

    def _add_filtered(self, offer: Offer, step: Step, source: int, first: int = -1, second: int = -1) -> None:
        """A description must also fit some of `first` and of `second`: what each side of an intersection lost."""
        frames, unique = self._frames, step.kind == "object"
        groups = self._grouped(step.nameable)
        fitting = singles = 0
        for members, descriptions in groups:
            if not (output := members & source):
                continue
            fitting += len(descriptions)
            if single := output.bit_count() == frames.count and frames.is_never_empty(output):
                singles += len(descriptions)
            if step.function == "filter" and members == frames.everything and any(step.nameable):
                descriptions = [each for each in descriptions if each != BLANK]  # "things or cubes" asks nothing
            if (single or not unique) and descriptions and members & first and members & second:
                offer.add(output, None, descriptions)
        if self._matchless and not unique and (weight := fitting if step.function == "filter_exist" else singles):
            vocabulary = _vocabulary(step.nameable)
            if step.needs:
                usable = [d for m, group in groups if m & first and m & second and not m & source for d in group]
            else:
                fit = {d for members, group in groups if members & source for d in group}
                usable = list(filterfalse(fit.__contains__, vocabulary))
            if usable:
                offer.add(0, None, usable, weight / (len(vocabulary) - fitting))

    def _add_related(self, offer: Offer, step: Step, source: int) -> None:
        frames, groups, ways, weights = self._frames, self._grouped(step.nameable), offer.ways, offer.weights
        unique, may_be_empty = step.kind == "object", self._matchless and step.function != "relate_filter"
        count, idle = frames.count, []
        for relation in RELATIONS:
            related = frames.relate(source, relation)
            if unique and not frames.is_never_empty(related):
                continue
            for members, descriptions in groups:
                output = members & related
                if unique:
                    if output.bit_count() != count or (count > 1 and not frames.is_never_empty(output)):
                        continue
                elif not (output or may_be_empty):
                    continue
                if output == members:
                    idle.append((output, relation, descriptions))
                else:  # `offer.add`, written out in the sampler's hottest loop
                    ways[output].append((relation, descriptions, 1.0))
                    weights[output] += len(descriptions)
        if idle and (room := round(sum(weights.values()) * IDLE_SHARE / (1 - IDLE_SHARE))):
            weight = min(1.0, room / sum([len(each[2]) for each in idle]))
            for output, relation, descriptions in idle:
                offer.add(output, relation, descriptions, weight)


@cache
def _vocabulary(nameable: Nameable) -> list[Description]:
    """Every description, BLANK first."""
    options = [
        (None, *values) if named else (None,) for named, values in zip(nameable, ATTRIBUTES.values(), strict=True)
    ]
    return list(product(*options))


@cache
def _allowed(nameable: Nameable) -> Callable[[Description], bool]:
    return frozenset(_vocabulary(nameable)).__contains__
