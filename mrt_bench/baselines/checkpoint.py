"""A run's tensors, as safetensors. One file holds all that resuming needs, so a kill cannot split it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn
from torch.optim import Optimizer

from mrt_bench.baselines.run_folder import Measurement
from mrt_bench.errors import UserError
from mrt_bench.files import atomic_write

Tensors = dict[str, Tensor]


class State(msgspec.Struct):
    """How far a run has come."""

    step: int = 0
    samples: int = 0
    seconds: float = 0.0
    share_done: float = 0.0
    loss_sum: float = 0.0  # since the last validation
    history: list[Measurement] = []
    scaler: dict[str, int | float] = {}  # of float16 gradients

    @property
    def best(self) -> Measurement:
        """The latest, if several tie."""
        return max(reversed(self.history), key=lambda line: line.val_accuracy)


def copied(tensors: Mapping[str, Tensor]) -> Tensors:
    return {name: tensor.detach().to("cpu", copy=True).contiguous() for name, tensor in tensors.items()}


def write_tensors(path: Path, tensors: Tensors, metadata: dict[str, str] | None = None) -> None:
    with atomic_write(path) as file:
        file.write(save(tensors, metadata))


def _damaged(path: Path, error: Exception) -> UserError:
    cause = " ".join(str(error).split())[:160]
    return UserError(f"{path} is damaged, or is of another model ({cause}): restore it, or delete it and train again.")


def load_weights(path: Path, model: nn.Module) -> None:
    if not path.is_file():
        raise UserError(f"{path.parent} has no {path.name} yet: let its run go on to a validation first.")
    try:
        with safe_open(path, "pt") as file:
            model.load_state_dict({name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
    except (SafetensorError, RuntimeError) as error:
        raise _damaged(path, error) from None


def save_checkpoint(path: Path, state: State, model: nn.Module, best: Tensors, optimisers: Sequence[Optimizer]) -> None:
    tensors = {f"best/{name}": tensor for name, tensor in best.items()}
    tensors |= copied({f"model/{name}": tensor for name, tensor in model.state_dict().items()})
    for number, optimiser in enumerate(optimisers):
        for index, moments in optimiser.state_dict()["state"].items():
            tensors |= copied({f"optimiser{number}/{index}.{name}": tensor for name, tensor in moments.items()})
    write_tensors(path, tensors, {"state": msgspec.json.encode(state).decode()})


def load_checkpoint(path: Path, model: nn.Module, optimisers: Sequence[Optimizer]) -> tuple[State, Tensors]:
    """Returns the state and the best weights so far."""
    try:
        parts: dict[str, Tensors] = {}
        with safe_open(path, "pt") as file:
            state = msgspec.json.decode(file.metadata()["state"], type=State)
            for key in file.keys():  # noqa: SIM118
                part, _, name = key.partition("/")
                parts.setdefault(part, {})[name] = file.get_tensor(key).clone()
        model.load_state_dict(parts["model"])
        for number, optimiser in enumerate(optimisers):
            moments: dict[int, Tensors] = {}
            for key, tensor in parts.get(f"optimiser{number}", {}).items():
                index, _, name = key.partition(".")
                moments.setdefault(int(index), {})[name] = tensor
            optimiser.load_state_dict({**optimiser.state_dict(), "state": moments})
    except (SafetensorError, RuntimeError, KeyError, TypeError, ValueError, msgspec.DecodeError) as error:
        raise _damaged(path, error) from None
    return state, parts.get("best", {})
