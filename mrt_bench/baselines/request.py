"""What a user asks of a run, checked before anything slow is loaded."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec

from mrt_bench.baselines.config import CONFIGS, Budget, Config, changed, usual_budget, usual_config
from mrt_bench.dataset.store import Store
from mrt_bench.errors import UserError

RUNS_FOLDER = Path("runs")
MAX_BUDGET = 10**9
WEIGHTS_SUFFIX = ".safetensors"
_PICKLE_SUFFIXES = (".pth", ".pt", ".bin", ".ckpt", ".pkl")


@dataclass(frozen=True)
class Request:
    name: str
    store: Store
    split: str = "test"
    out: Path | None = None
    overwrite: bool = False
    trains: bool = True  # False for a baseline without a run folder
    size: str = "small"
    assignments: Sequence[str] = ()
    backbone: str | None = None
    minutes: float | None = None
    steps: int | None = None
    epochs: float | None = None
    seed: int = 0
    pairs: str | None = None
    weights: Path | None = None
    precision: str = "auto"
    cache_gb: float = 4.0

    def __post_init__(self) -> None:
        if self.size not in CONFIGS:
            raise UserError(f"there is no config {self.size!r}: use {' or '.join(CONFIGS)}.")
        if not self.cache_gb >= 0 or self.seed < 0:
            raise UserError("--cache-gb and --seed must be numbers from 0 up: correct that.")
        _ = self.config, self.budget

    @cached_property
    def config(self) -> Config:
        usual = usual_config(self.name, self.size, self.store.manifest.task)
        return self.config_for_weights(changed(usual, self.assignments))

    def config_for_weights(self, config: Config) -> Config:
        """With `--backbone` as NAME or NAME=FILE, the path being one that holds from any folder."""
        choice = self.backbone or config.backbone
        name, _, file = choice.partition("=")
        if choice.endswith((WEIGHTS_SUFFIX, *_PICKLE_SUFFIXES)) and (not file or Path(choice).is_file()):
            name, file = config.backbone.partition("=")[0], choice
        return msgspec.structs.replace(
            config, backbone=f"{name}={Path(file).expanduser().absolute()}" if file else name
        )

    @cached_property
    def budget(self) -> Budget:
        budgets = [
            Budget(self.minutes, "minutes") if self.minutes is not None else None,
            Budget(self.steps, "steps") if self.steps is not None else None,
            Budget(self.epochs, "epochs") if self.epochs is not None else None,
        ]
        usual = usual_budget(self.name, self.size, self.store.manifest.task)
        budget, *others = [each for each in budgets if each] or [usual]
        if others:
            raise UserError(f"--{budget.unit} and --{others[0].unit} are both budgets: give one of them.")
        if not 0 < budget.amount <= MAX_BUDGET:
            raise UserError(f"--{budget.unit} must be above 0 and at most {MAX_BUDGET:,}: correct it.")
        return budget

    @property
    def run_folder(self) -> Path:
        parts = (self.name, self.pairs, self.size, f"seed{self.seed}")
        return self.out or RUNS_FOLDER / self.store.root.name / "-".join(part for part in parts if part)

    @property
    def own_folder(self) -> Path | None:
        """The run folder, if this request trains."""
        return self.run_folder if self.trains and not self.weights else None

    @property
    def prediction_folders(self) -> list[Path]:
        """Without `--out`, the current folder gets a copy, which is where mrt-score is told to look."""
        return [self.out] if self.out else [folder for folder in (self.own_folder, Path()) if folder]
