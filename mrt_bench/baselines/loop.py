"""The one training loop. What is learned, and from what, is a `Task`'s business."""

import atexit
import itertools
import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, Protocol

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.utils import send_to_device
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from mrt_bench.baselines.checkpoint import State, Tensors, copied, load_checkpoint, save_checkpoint, write_tensors
from mrt_bench.baselines.config import Budget, Config
from mrt_bench.baselines.optimiser import learning_rate, make_optimisers
from mrt_bench.baselines.run_folder import BEST_NAME, CHECKPOINT_NAME, Measurement, write_curves, write_log
from mrt_bench.errors import UserError
from mrt_bench.progress import note, progress
from mrt_bench.render.jobs import available_cores
from mrt_bench.scenes.seeds import seeded

CHECKPOINT_INTERVAL_S = 60.0
CURVES_INTERVAL_S = 60.0
MAX_LOADER_WORKERS = 8
_PRECISIONS = {"float32": "no", "bfloat16": "bf16", "float16": "fp16"}


class Task(Protocol):
    label: str  # for progress
    batches_per_epoch: float

    def batch(self, number: int) -> Any:
        """A pure function of the number, since resuming relies on that. It may run in a loader worker."""

    def loss(self, model: nn.Module, batch: Any) -> tuple[Tensor, int]:
        """The mean loss, and the number of samples."""

    def validate(self, model: nn.Module, accelerator: Accelerator) -> tuple[int, int]:
        """How many of this process's share of the cases are right, and how many it has."""


def make_accelerator(precision: str = "auto") -> Accelerator:
    """A CUDA GPU if there is one, and 16 bits where the hardware has instructions for them."""
    cuda = torch.cuda.is_available()
    if cuda:
        usable = ["bfloat16"] * torch.cuda.is_bf16_supported(including_emulation=False) + ["float16", "float32"]
    else:
        abilities = torch.cpu.get_capabilities()
        usable = ["bfloat16"] * bool(abilities.get("avx512_bf16") or abilities.get("amx_bf16")) + ["float32"]
    precision = usable[0] if precision == "auto" else precision
    if precision not in usable:
        raise UserError(f"this {'GPU' if cuda else 'CPU'} has no {precision}: use --precision {' or '.join(usable)}.")
    sparse = DistributedDataParallelKwargs(find_unused_parameters=True)  # a model may leave parts out of a batch
    accelerator = Accelerator(cpu=not cuda, mixed_precision=_PRECISIONS[precision], kwargs_handlers=[sparse])
    if accelerator.num_processes > 1:
        atexit.register(accelerator.state.destroy_process_group)
    return accelerator


@contextmanager
def flushed_denormals() -> Iterator[None]:
    """They slow a CPU several times over. The switch also changes Python's own floats, so it must not outlast a run."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def seed_torch(seed: int, *purpose: str | int) -> None:
    torch.manual_seed(seeded(seed, *purpose).getrandbits(63))


class _Calls(Dataset[Any]):
    """A worker's UserError is handed back as a value, since torch would bury it in a traceback."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function

    def __getitem__(self, argument: Any) -> Any:
        try:
            return self._function(argument)
        except UserError as error:
            return error


def loaded(function: Callable[[Any], Any], arguments: Iterable[Any], accelerator: Accelerator) -> Iterator[Any]:
    """`map`, onto the device. Workers prepare batches ahead of a GPU; on a CPU they would only take its cores."""
    spare_cores = available_cores() // accelerator.num_processes - 1
    workers = 0 if accelerator.device.type == "cpu" else max(0, min(MAX_LOADER_WORKERS, spare_cores))
    # With a generator of its own, the loader draws nothing from the one that dropout uses.
    for batch in DataLoader(
        _Calls(function), None, sampler=arguments, num_workers=workers, generator=torch.Generator()
    ):
        if isinstance(batch, UserError):
            raise batch
        yield send_to_device(batch, accelerator.device)


def train(
    model: nn.Module, task: Task, folder: Path, config: Config, budget: Budget, seed: int, accelerator: Accelerator
) -> State:
    """Goes on from the folder's checkpoint if it has one, and leaves the best weights in the model."""
    return _Loop(model, task, folder, config, budget, seed, accelerator).run()


class _Loop:
    def __init__(
        self, model: nn.Module, task: Task, folder: Path, config: Config, budget: Budget, seed: int, on: Accelerator
    ) -> None:
        self.model, self.task, self.folder, self.accelerator = model.to(on.device), task, folder, on
        self.config, self.budget, self.seed = config, budget, seed
        self.optimisers = make_optimisers(model, config)
        self.state = State()
        self.best: Tensors = {}
        self.plotted_s = 0.0
        if (folder / CHECKPOINT_NAME).exists():
            self.state, self.best = load_checkpoint(folder / CHECKPOINT_NAME, model, self.optimisers)
            if on.scaler and self.state.scaler:
                on.scaler.load_state_dict(self.state.scaler)
            self._note(f"going on from step {self.state.step:,}" if self.state.share_done < 1 else "done already")
        on.wait_for_everyone()  # the checkpoint must not change while another process reads it

    def _note(self, message: str) -> None:
        if self.accelerator.is_main_process:
            note(f"{self.task.label}: {message}")

    def run(self) -> State:
        if self.state.share_done < 1:
            self._train()
        if self.accelerator.is_main_process:
            self._publish()
        self.model.load_state_dict(self.best)
        return self.state

    def _train(self) -> None:
        accelerator, state = self.accelerator, self.state
        model = accelerator.prepare_model(self.model)
        processes = accelerator.num_processes
        numbers = itertools.count(state.step * processes + accelerator.process_index, processes)
        began_s, saved_s = time.monotonic() - state.seconds, state.seconds
        total = math.ceil(self._length())
        shown = progress(self.task.label, total - int(total * state.share_done), self._unit())
        with shown if accelerator.is_main_process else nullcontext(lambda count: None) as advance:
            for batch in loaded(self.task.batch, numbers, accelerator):
                before = state.share_done
                self._step(model, batch, began_s)
                advance(int(total * state.share_done) - int(total * before))
                due = int(state.share_done * self.config.validations) > int(before * self.config.validations)
                if due:
                    self._validate(learning_rate(self.config, before))
                if accelerator.is_main_process and (due or state.seconds - saved_s >= CHECKPOINT_INTERVAL_S):
                    saved_s = state.seconds
                    state.scaler = accelerator.scaler.state_dict() if accelerator.scaler else {}
                    save_checkpoint(self.folder / CHECKPOINT_NAME, state, self.model, self.best, self.optimisers)
                    if state.history and state.share_done < 1:
                        self._publish()
                if state.share_done >= 1:
                    return

    def _unit(self) -> str:
        return "s" if self.budget.unit == "minutes" else "steps"

    def _length(self) -> float:
        """The budget, in that unit."""
        per_unit = {"minutes": 60, "steps": 1, "epochs": self.task.batches_per_epoch / self.accelerator.num_processes}
        return self.budget.amount * per_unit[self.budget.unit]

    def _step(self, model: nn.Module, batch: Any, began_s: float) -> None:
        accelerator, state = self.accelerator, self.state
        seed_torch(self.seed, "step", state.step, accelerator.process_index)
        if not model.training or not self.model.training:
            model.train()
        with accelerator.autocast():
            loss, samples = self.task.loss(model, batch)
        accelerator.backward(loss)
        if self.config.gradient_norm:
            self._clip()
        for optimiser in self.optimisers:  # not Accelerate's wrappers, which would each update the one scaler
            for group in optimiser.param_groups:
                group["lr"] = learning_rate(self.config, state.share_done)
            accelerator.scaler.step(optimiser) if accelerator.scaler else optimiser.step()
            optimiser.zero_grad()
        if accelerator.scaler:
            accelerator.scaler.update()
        # All processes go by the first one's clock, so that they validate and stop at the same step.
        seconds = time.monotonic() - began_s if accelerator.is_main_process else 0.0
        loss_sum, all_samples, state.seconds = self._summed(loss.item() * samples, samples, seconds)
        if not math.isfinite(loss_sum):
            raise UserError(
                f"the loss was {loss_sum} at step {state.step + 1:,}: train afresh with a lower --set learning_rate=X."
            )
        state.step, state.samples = state.step + 1, state.samples + round(all_samples)
        state.loss_sum += loss_sum
        state.share_done = min(1.0, (state.seconds if self._unit() == "s" else state.step) / self._length())

    def _clip(self) -> None:
        if scaler := self.accelerator.scaler:
            for optimiser in self.optimisers:
                scaler.unscale_(optimiser)
        nn.utils.clip_grad_norm_(self.model.parameters(), self.config.gradient_norm)

    def _summed(self, *values: float) -> list[float]:
        """Over all processes."""
        local = torch.tensor(values, dtype=torch.float64, device=self.accelerator.device)
        return self.accelerator.reduce(local, "sum").tolist()

    def _validate(self, rate: float) -> None:
        state = self.state
        if self.accelerator.num_processes > 1:  # each has batch statistics of its own, and the first one's are saved
            for buffer in self.model.buffers():
                torch.distributed.broadcast(buffer, 0)
        with torch.no_grad(), self.accelerator.autocast():
            right, cases = self._summed(*self.task.validate(self.model.eval(), self.accelerator))
        loss = state.loss_sum / (state.samples - (state.history[-1].samples if state.history else 0))
        state.history.append(Measurement(state.step, state.samples, round(state.seconds, 2), rate, loss, right / cases))
        state.loss_sum = 0.0
        if state.best is state.history[-1]:
            self.best = copied(self.model.state_dict())
        self._note(f"step {state.step:,}, {state.samples:,} samples, loss {loss:.3f}, val {right / cases:.1%}")

    def _publish(self) -> None:
        """The files that follow from the checkpoint."""
        write_tensors(self.folder / BEST_NAME, self.best)
        write_log(self.folder, self.state.history)
        if self.state.share_done >= 1 or self.state.seconds - self.plotted_s >= CURVES_INTERVAL_S:
            self.plotted_s = self.state.seconds
            write_curves(self.folder, self.state.history)
