"""Running layouts: a whole batch at once, or one alone."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from mrt_bench.baselines.grammar import NEVER, Grammar, Operator

MAX_STACK = 6  # of maps, in a layout that a policy writes


class Sight(NamedTuple):
    """What is worked out once for each view."""

    places: Tensor  # [view, place, channel]; the last two channels are y and x
    cameras: Tensor | None  # [view, channel]
    keys: Tensor | None = None  # [view, place, channel]: the places as N2NMN's `find` sees them


class Module(nn.Module):
    """`forward(sight, views, text, *maps)` runs many nodes, with a row of each tensor for each.

    A map is [node, place], in logits. `text` is a word's number for NMN, and a vector for N2NMN.
    """

    inputs = 0
    output = "map"  # or "answer"


class Plan(NamedTuple):
    layouts: Sequence[Sequence[int]]  # [question][step]: tokens in postfix order, without END
    texts: Tensor  # [question, step, ...]


class Toolbox(nn.Module):
    """Token n, from 1, stands for the nth module."""

    def __init__(self, modules: Mapping[str, Module]) -> None:
        super().__init__()
        self.names = ("", *modules)
        self.tools = nn.ModuleDict(modules)
        operators = [Operator(("map",) * module.inputs, module.output) for module in modules.values()]
        self.grammar = Grammar(operators, ("answer",), MAX_STACK)

    def _groups(self, layouts: Sequence[Sequence[int]]) -> list[tuple[int, list[tuple[int, ...]]]]:
        """Tokens by rising depth, each with its nodes: (question, step, the steps that feed it...)."""
        sharing = defaultdict(list)
        for question, layout in enumerate(layouts):
            sharing[tuple(layout)].append(question)
        groups: defaultdict[tuple[int, int], list[tuple[int, ...]]] = defaultdict(list)
        for layout, questions in sharing.items():
            depths: list[int] = []
            for step, sources in enumerate(self.grammar.inputs(layout)):
                depths.append(1 + max((depths[source] for source in sources), default=0))
                depth = depths[-1] if step < len(layout) - 1 else NEVER  # nothing waits for a root, so all go last
                groups[depth, layout[step]] += [(question, step, *sources) for question in questions]
        return [(token, nodes) for (_, token), nodes in sorted(groups.items())]

    def forward(self, plan: Plan, sight: Sight, view_of: Tensor) -> Tensor:
        """Each layout's answer, from one call for each module and depth."""
        device = view_of.device
        rows = torch.zeros(plan.texts.shape[:2], dtype=torch.long, device=device)  # of each node in `maps`
        maps = torch.zeros(0, sight.places.shape[1], device=device)
        answers, answered = [], []
        for token, nodes in self._groups(plan.layouts):
            module = self.tools[self.names[token]]
            questions, steps, *sources = torch.tensor(nodes, device=device).T
            text = plan.texts.flatten(0, 1).index_select(0, questions * rows.shape[1] + steps)
            inputs = (maps.index_select(0, rows[questions, source]) for source in sources)
            result = module(sight, view_of[questions], text, *inputs).float()
            if module.output == "answer":
                answers.append(result)
                answered.append(questions)
            else:
                rows[questions, steps] = torch.arange(len(maps), len(maps) + len(nodes), device=device)
                maps = torch.cat([maps, result])
        return torch.cat(answers).index_select(0, torch.cat(answered).argsort())

    def one_by_one(self, plan: Plan, sight: Sight, view_of: Tensor) -> Tensor:
        """The same as `forward`, the plain way: to check and time that by."""
        parts = [[None] * len(sight.places) if part is None else part.split(1) for part in sight]
        sights = [Sight(*each) for each in zip(*parts, strict=True)]
        cases = zip(plan.layouts, plan.texts, view_of.tolist(), strict=True)
        return torch.cat([self.alone(layout, texts, sights[view])[-1] for layout, texts, view in cases])

    def alone(self, layout: Sequence[int], texts: Tensor, sight: Sight) -> list[Tensor]:
        """Every step's output for one question, given the sight of its one view."""
        view = torch.zeros(1, dtype=torch.long, device=texts.device)
        outputs: list[Tensor] = []
        for token, text, sources in zip(layout, texts.split(1), self.grammar.inputs(layout), strict=False):
            outputs.append(self.tools[self.names[token]](sight, view, text, *(outputs[s] for s in sources)).float())
        return outputs
