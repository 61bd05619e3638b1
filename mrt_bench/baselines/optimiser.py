"""Adam or ADADELTA as in the papers, or Muon, which leaves the question-only plateau in fewer steps."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from mrt_bench.baselines.config import Config

_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # Muon's published coefficients
_MOMENTUM = 0.9
_ADAM_RMS = 0.2  # the usual size of Adam's update, to which Muon's is scaled so that one rate serves both
_MIN_MATRIX_SIDE = 12
_ADADELTA_DECAY = 0.95


def orthogonalised(matrices: Tensor) -> Tensor:
    """The same singular vectors, with every singular value near 1."""
    if matrices.shape[-2] > matrices.shape[-1]:
        return orthogonalised(matrices.mT).mT
    a, b, c = _NEWTON_SCHULZ
    matrices = matrices / (matrices.norm(dim=(-2, -1), keepdim=True) + 1e-12)
    for _ in range(5):
        gram = matrices @ matrices.mT
        matrices = torch.addmm(matrices, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrices, beta=a)
    return matrices


class Muon(torch.optim.Optimizer):
    """In float32, and for convolutions too. torch's own takes matrices alone, in bfloat16, which most CPUs emulate."""

    def __init__(self, parameters: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is None:
                    continue
                if not (state := self.state[weight]):
                    state["momentum"] = torch.zeros_like(weight)
                state["momentum"].lerp_(weight.grad, 1 - _MOMENTUM)
                update = orthogonalised(weight.grad.lerp(state["momentum"], _MOMENTUM).flatten(1))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.add_(update.reshape(weight.shape), alpha=-group["lr"] * _ADAM_RMS * max(update.shape) ** 0.5)


def make_optimisers(model: nn.Module, config: Config) -> list[torch.optim.Optimizer]:
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    if config.optimiser == "adam":
        return [torch.optim.Adam(trained, config.learning_rate, weight_decay=config.weight_decay, fused=True)]
    if config.optimiser == "adadelta":
        return [torch.optim.Adadelta(trained, config.learning_rate, _ADADELTA_DECAY, weight_decay=config.weight_decay)]
    tables = {module.weight for module in model.modules() if isinstance(module, nn.Embedding | nn.EmbeddingBag)}
    matrices = {
        w: None for w in trained if w.ndim > 1 and w not in tables and min(w.flatten(1).shape) >= _MIN_MATRIX_SIDE
    }
    optimisers: list[torch.optim.Optimizer] = []
    if matrices:
        optimisers.append(Muon(list(matrices), config.learning_rate, config.weight_decay))
    if others := [weight for weight in trained if weight not in matrices]:
        optimisers.append(torch.optim.Adam(others, config.learning_rate, (0.9, 0.99), fused=True))
    return optimisers


def learning_rate(config: Config, share_done: float) -> float:
    """A straight rise, a level stretch, and a straight fall to zero at the end of the budget."""
    rise = 0.05 + share_done / config.warmup_share if config.warmup_share else 1.0
    fall = (1 - share_done) / config.cooldown_share if config.cooldown_share else 1.0
    return config.learning_rate * max(0.0, min(1.0, rise, fall))
