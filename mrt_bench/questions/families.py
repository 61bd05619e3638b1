"""A question family: a template, checked and compiled into the steps that the search takes."""

import difflib
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from mrt_bench.questions.executor import ANSWER_KINDS, SIGNATURES, ProgramError, Signature, check_inputs
from mrt_bench.questions.wording import OPTIONAL_PART, PARAMETER
from mrt_bench.scenes.objects import ATTRIBUTES

_MACROS = {
    start + (end and f"_{end}"): (start, end)
    for start in ("filter", "relate_filter")
    for end in ("", "unique", "count", "exist")
}


class TemplateError(ValueError):
    """The message starts with the place within the template."""


@dataclass(frozen=True)
class Step:
    """A plain function, or a choice of values for some parameters, which stands for a `relate` and some filters."""

    function: str  # the template node's type
    inputs: tuple[int, ...]  # earlier steps
    kind: str  # of its output
    is_choice: bool = False
    relation: str | None = None  # the parameter for its `relate`
    filters: tuple[str | None, ...] = (None,) * len(ATTRIBUTES)  # the parameter that may name each attribute
    differs_from: tuple[int, ...] = ()  # earlier steps
    needs: tuple[int, ...] = ()  # if it filters an intersection: the two sides, neither of which may be idle

    @cached_property
    def nameable(self) -> tuple[bool, ...]:
        return tuple(parameter is not None for parameter in self.filters)

    @cached_property
    def parameters(self) -> tuple[str | None, ...]:
        return self.relation, *self.filters

    @cached_property
    def is_macro(self) -> bool:
        return self.function in _MACROS


@dataclass(frozen=True)
class Family:
    name: str
    wordings: tuple[str, ...]
    steps: tuple[Step, ...]
    shape_parameters: tuple[str, ...]

    @property
    def is_spatial(self) -> bool:
        return any(step.relation for step in self.steps)

    @property
    def is_one_hop(self) -> bool:
        return sum(bool(step.relation) for step in self.steps) == 1 and all(len(s.inputs) < 2 for s in self.steps)

    @property
    def asks_about_size(self) -> bool:
        return any(step.function in ("query_size", "same_size", "filter_size") for step in self.steps)

    @cached_property
    def pairs(self) -> list[tuple[int, ...]]:
        """The inputs of each step that has two."""
        return [step.inputs for step in self.steps if len(step.inputs) == 2]

    @cached_property
    def answer_kind(self) -> str:
        return self.steps[-1].kind


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except ProgramError as error:
        raise TemplateError(f"{place} {error}") from None


def compile_family(name: str, template: Mapping[str, Any]) -> Family:
    """`template` must already fit the JSON Schema. Raises TemplateError for what a schema cannot see."""
    types: dict[str, str] = {}
    for position, parameter in enumerate(template["params"]):
        if parameter["name"] in types:
            raise TemplateError(f"params[{position}] declares {parameter['name']} a second time")
        types[parameter["name"]] = parameter["type"].lower()

    nodes = [{**node, "inputs": [int(source) for source in node["inputs"]]} for node in template["nodes"]]
    steps: list[Step] = []
    step_of: list[int] = []  # each template node's last step
    for position, node in enumerate(nodes):
        with _at(f"nodes[{position}] ({node['type']})"):
            check_inputs(_signature(node["type"]).inputs, node["inputs"], [steps[step].kind for step in step_of])
            steps += _node_steps(node, tuple(step_of[source] for source in node["inputs"]), len(steps), types)
        step_of.append(len(steps) - 1)
    if steps[-1].kind not in ANSWER_KINDS:
        raise TemplateError(
            f"nodes[{len(nodes) - 1}] is last, but gives a value of kind {steps[-1].kind}, not an answer"
        )
    if unused := set(range(len(nodes) - 1)) - {source for node in nodes for source in node["inputs"]}:
        raise TemplateError(f"nodes[{min(unused)}] is the input of no other node")

    empty = _constrain(steps, step_of, template.get("constraints", ()), types)
    in_nodes = {parameter for node in nodes for parameter in node.get("side_inputs", ())}
    for position, text in enumerate(template["text"]):
        with _at(f"text[{position}]"):
            _check_text(text, needed=in_nodes - empty, allowed=in_nodes | empty)
    # A description that names the attribute which is then asked for would hold the answer.
    for step in steps:
        if step.function.startswith("query_") and (described := steps[step.inputs[0]]).is_macro:
            empty.add(described.filters[list(ATTRIBUTES).index(step.kind)] or "")
    for position, step in enumerate(steps):
        if step.is_macro and (source := steps[step.inputs[0]]).function == "intersect":
            steps[position] = replace(step, needs=source.inputs)
    return Family(
        name,
        wordings=tuple(dict.fromkeys(" ".join(text.split()) for text in template["text"])),
        steps=tuple(replace(s, filters=tuple(None if p in empty else p for p in s.filters)) for s in steps),
        shape_parameters=tuple(parameter for parameter, kind in types.items() if kind == "shape"),
    )


def _signature(function: str) -> Signature:
    if function in SIGNATURES:
        return SIGNATURES[function]
    if function not in _MACROS:
        close = difflib.get_close_matches(function, [*SIGNATURES, *_MACROS], n=1)
        raise ProgramError("is not a known function or macro" + (f" (the nearest is {close[0]})" if close else ""))
    start, end = _MACROS[function]
    return Signature(("set" if start == "filter" else "object",), SIGNATURES[end].output if end else "set")


def _node_steps(node: Mapping[str, Any], inputs: tuple[int, ...], first: int, types: Mapping[str, str]) -> list[Step]:
    function, signature = node["type"], _signature(node["type"])
    start, end = _MACROS.get(function, ("", ""))
    needed = "relation" if start == "relate_filter" else signature.value
    by_type: dict[str, str] = {}
    for parameter in node.get("side_inputs", ()):
        if not (kind := types.get(parameter)):
            raise ProgramError(f"uses {parameter}, which is not in params")
        if kind in by_type or not (kind == needed or (start and kind in ATTRIBUTES)):
            raise ProgramError(f"has no use for the {kind.title()} {parameter} among its side_inputs")
        by_type[kind] = parameter
    if needed and needed not in by_type:
        raise ProgramError(f"needs a {needed.title()} among its side_inputs")
    if not (start or needed):
        return [Step(function, inputs, signature.output)]
    filters = tuple(map(by_type.get, ATTRIBUTES))
    choice = Step(function, inputs, "object" if end == "unique" else "set", True, by_type.get("relation"), filters)
    return [choice, Step(end, (first,), signature.output)] if end in ("count", "exist") else [choice]


def _constrain(steps: list[Step], step_of: list[int], constraints: Any, types: Mapping[str, str]) -> set[str]:
    """Notes each OUT_NEQ in `steps`, and returns the parameters that are kept empty."""
    empty = set()
    for position, constraint in enumerate(constraints):
        place, arguments = f"constraints[{position}] ({constraint['type']})", constraint["params"]
        if constraint["type"] == "NULL":
            if arguments[0] not in types:
                raise TemplateError(f"{place} names {arguments[0]}, which is not in params")
            if types[arguments[0]] == "relation":
                raise TemplateError(f"{place} names {arguments[0]}, but a Relation cannot be empty")
            empty.add(arguments[0])
            continue
        if max(arguments) >= len(step_of):
            raise TemplateError(f"{place} names node {max(arguments)}, but the last node is {len(step_of) - 1}")
        earlier, later = sorted(step_of[int(node)] for node in arguments)
        if steps[earlier].kind == steps[later].kind:  # outputs of two kinds always differ
            steps[later] = replace(steps[later], differs_from=(*steps[later].differs_from, earlier))
    return empty


def _check_text(text: str, needed: set[str], allowed: set[str]) -> None:
    if not " ".join(text.split()).isprintable():
        raise ProgramError("holds a character that cannot be printed")
    always = OPTIONAL_PART.sub("", text)
    if re.search(r"[\[\]]", always):
        raise ProgramError("has square brackets that are nested or not paired")
    if not always.strip():
        raise ProgramError("can come out empty")
    if unknown := set(PARAMETER.findall(text)) - allowed:
        raise ProgramError(f"uses {min(unknown)}, which is in no node's side_inputs")
    if missing := needed - set(PARAMETER.findall(always)):
        raise ProgramError(
            f"must use {min(missing)} outside square brackets, or the question would not fit its program"
        )
