"""N2NMN's two ways to learn: by cloning expert layouts, and by policy search."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn

from mrt_bench.baselines.batches import Batch, BatchMaker, seen
from mrt_bench.baselines.examples import Examples
from mrt_bench.baselines.experiment import Stage
from mrt_bench.baselines.grammar import END
from mrt_bench.baselines.loop import loaded
from mrt_bench.baselines.models.decoder import trimmed
from mrt_bench.baselines.modular.experts import program_expert, text_expert
from mrt_bench.baselines.modular.n2nmn import N2nmn
from mrt_bench.baselines.run_folder import Measures
from mrt_bench.baselines.tasks import Answering
from mrt_bench.errors import UserError

READ_AT_ONCE = 256


def expert_layouts(examples: Examples) -> list[tuple[str, ...]]:
    """For each question. One that has a program gets it from that, one about a photo from its text, others none."""
    of_program = cache(program_expert)
    by_id = {
        question.question_id: text_expert(question.text) if question.human_answers else of_program(question.program)
        for question in examples.store.questions(examples.split)
    }
    return [by_id[question.question_id] for question in examples.questions]


class Searching(Answering):
    label = "Policy search"

    def __init__(self, model: nn.Module, stage: Stage) -> None:
        super().__init__(stage.train, stage.val, stage.backbone, stage.settings.config, stage.settings.seed)

    def experts(self, positions: Tensor) -> Tensor | None:
        return None

    def loss(self, model: nn.Module, batch: tuple[Batch, Tensor]) -> tuple[Tensor, int]:
        inputs, answers = batch
        return model(seen(inputs, self.backbone), answers, self.experts(inputs.positions)), len(answers)


class Cloning(Searching):
    label = "Cloning"

    def __init__(self, model: nn.Module, stage: Stage) -> None:
        super().__init__(model, stage)
        assert isinstance(model, N2nmn)
        examples, toolbox, steps = stage.train.examples, model.toolbox, model.policy.steps
        layouts = expert_layouts(examples)
        numbers = {layout: number for number, layout in enumerate(dict.fromkeys(layouts))}
        table = np.full((len(numbers), steps + 1), END)
        for layout, number in numbers.items():
            tokens = [toolbox.names.index(name) for name in layout if name in toolbox.names]
            name = examples.questions[layouts.index(layout)].question_id
            if len(tokens) < len(layout) or not toolbox.grammar.accepts(tokens):
                raise UserError(
                    f"cloning needs a program that makes a layout for each train question, and {name} of "
                    f"{examples.store.root} has none: use n2nmn-scratch or nmn, which need no programs."
                )
            if len(tokens) > steps:
                raise UserError(
                    f"the layout of {name} has more than {steps} modules: "
                    f"add --set layout_steps={max(map(len, numbers))}."
                )
            table[number, : len(tokens)] = tokens
        self._layouts = torch.from_numpy(table).to(stage.accelerator.device)
        self._layout_of = torch.tensor([numbers[layout] for layout in layouts], device=stage.accelerator.device)

    def experts(self, positions: Tensor) -> Tensor:
        return trimmed(self._layouts[self._layout_of[positions]])


def diagnose_layouts(model: nn.Module, maker: BatchMaker, answers: Sequence[str], on: Accelerator) -> Measures:
    assert isinstance(model, N2nmn)
    experts, same = expert_layouts(maker.examples), 0
    if not all(experts):
        return {}
    for batch in loaded(BatchMaker(maker.examples, None), maker.examples.on_fixed_views(READ_AT_ONCE), on):
        for position, layout in zip(batch.positions.tolist(), model.plan(batch).layouts, strict=True):
            same += tuple(model.toolbox.names[token] for token in layout) == experts[position]
    return {"Layouts that are the expert's": same / len(experts)}
