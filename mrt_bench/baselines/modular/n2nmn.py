"""N2NMN (Hu et al., 2017): a policy writes the layout, and shows each module the words that it attends to."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from mrt_bench.baselines.batches import Batch
from mrt_bench.baselines.grammar import END
from mrt_bench.baselines.models.decoder import Decoded, Decoder
from mrt_bench.baselines.modular import soft_modules as soft
from mrt_bench.baselines.modular.network import ModuleNetwork
from mrt_bench.baselines.modular.toolbox import Module, Plan, Sight, Toolbox
from mrt_bench.baselines.run_folder import RunSettings

BASELINE_DECAY = 0.99
SHOWN_ATTENTION = 0.15  # a word with less is left out of an explanation
# CLEVR's questions get all of the modules.
_FEWER_MODULES = {"shapes": ("find", "transform", "and", "exist"), "vqa": ("find", "relocate", "and", "describe")}


class N2nmn(ModuleNetwork):
    baseline: Tensor  # REINFORCE's running mean of the answer loss; NaN before its first step

    def __init__(self, run: RunSettings) -> None:
        super().__init__(run)
        config, answers, stem, camera_width = run.config, run.shapes.answers, self.stem, self.camera_width
        find = soft.Find(config)
        makers: dict[str, Callable[[], Module]] = {
            "scene": soft.Scene,
            "find": lambda: find,
            "filter": lambda: soft.Filter(find),
            "transform": lambda: soft.Transform(stem.grid, stem.channels, camera_width, config),
            "relocate": lambda: soft.Relocate(stem.channels, camera_width, config),
            "and": lambda: soft.Merge(torch.minimum),
            "or": lambda: soft.Merge(torch.maximum),
            "exist": lambda: soft.Exist(run.vocabulary.answers),
            "count": lambda: soft.Count(1, stem.places, answers),
            **dict.fromkeys(("equal", "more", "less"), lambda: soft.Count(2, stem.places, answers)),
            "describe": lambda: soft.Describe(1, stem.channels, answers, config),
            "compare": lambda: soft.Describe(2, stem.channels, answers, config),
        }
        self.toolbox = Toolbox({name: makers[name]() for name in _FEWER_MODULES.get(run.task, makers)})
        self.keys = nn.Linear(stem.channels, config.module_width)
        self.policy = Decoder(run.shapes.words, self.toolbox.grammar, config.layout_steps, config)
        for part in self.policy.modules():
            if isinstance(part, nn.LSTM):
                part.dropout = config.dropout
        self.prior = None
        if run.task == "vqa":  # where much of an answer follows from the question
            hidden = config.classifier_width
            self.prior = nn.Sequential(nn.Linear(2 * config.text_width, hidden), nn.ReLU(), nn.Linear(hidden, answers))
        self.entropy_weight = config.entropy_weight
        self.register_buffer("baseline", torch.tensor(torch.nan))

    def look(self, batch: Batch) -> Sight:
        sight = super().look(batch)
        return sight._replace(keys=self.keys(sight.places))

    def plan(self, batch: Batch) -> Plan:
        return plan_of(self.policy(batch.tokens, batch.lengths))

    def step_words(self, batch: Batch, words: list[str]) -> list[str]:
        decoded = self.policy(batch.tokens, batch.lengths)
        return [
            " ".join(word for word, share in zip(words, row, strict=True) if share >= min(SHOWN_ATTENTION, max(row)))
            if hasattr(self.toolbox.tools[name], "text") or name == "filter"
            else ""
            for token, row in zip(decoded.tokens[0].tolist(), decoded.attention[0].tolist(), strict=True)
            if (name := self.toolbox.names[token])
        ]

    def forward(self, batch: Batch, answers: Tensor | None = None, experts: Tensor | None = None) -> Tensor:
        """Logits. With `answers`, the loss instead: of cloning if there are `experts`, and else of policy search."""
        decoded = self.policy(batch.tokens, batch.lengths, experts, sample=answers is not None)
        logits = self.toolbox(plan_of(decoded), self.look(batch), batch.view_of)
        if self.prior:
            logits = logits + self.prior(decoded.question)
        if answers is None:
            return logits
        losses = functional.cross_entropy(logits, answers, reduction="none")
        if experts is not None:
            return (losses - decoded.log_likelihood).mean()
        return losses.mean() + self._search(losses.detach(), decoded)

    def _search(self, losses: Tensor, decoded: Decoded) -> Tensor:
        """Zero, with REINFORCE's gradient: so the log shows the answer loss."""
        baseline = torch.where(self.baseline.isnan(), losses.mean(), self.baseline)
        self.baseline.copy_(baseline.lerp(losses.mean(), 1 - BASELINE_DECAY))
        surrogate = ((losses - baseline) * decoded.log_likelihood - self.entropy_weight * decoded.entropy).mean()
        return surrogate - surrogate.detach()


def plan_of(decoded: Decoded) -> Plan:
    layouts = [[token for token in row if token != END] for row in decoded.tokens.tolist()]
    return Plan(layouts, decoded.attention @ decoded.words)
