"""Training a model of your own with the baselines' loop."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from mrt_bench.baselines.request import Request
from mrt_bench.baselines.run import require_training_packages
from mrt_bench.baselines.run_folder import Shapes
from mrt_bench.dataset.store import Store
from mrt_bench.errors import UserError
from mrt_bench.scoring.results import Score

if TYPE_CHECKING:
    from torch import nn

Folder = str | os.PathLike[str]


def fit(
    build: "Callable[[Shapes], nn.Module]",
    data: Folder,
    out: Folder,
    *,
    images: Literal["features", "pixels"] | None = "features",
    config: str = "small",
    settings: dict[str, object] | None = None,
    name: str | None = None,
    weights: Folder | None = None,
    **options: Any,
) -> Score | None:
    """`mrt-baseline run` for the model that `build` returns, which takes a `Batch` and gives [question, answer] logits.

    `settings` stands for `--set`. `options` are `minutes`, `steps`, `epochs`, `seed`, `split`, `backbone`, `precision`,
    `cache_gb` and `overwrite`. There is no score where the answers are hidden, or in any process but the first.
    """
    if images not in ("features", "pixels", None):
        raise UserError(f"images={images!r} is not known: use 'features', 'pixels' or None.")
    require_training_packages("fit")
    from torch import nn

    from mrt_bench.baselines.experiment import Recipe, run_experiment

    if isinstance(build, nn.Module):
        raise UserError("fit builds the model itself, once it knows the data's shapes: pass its class, or a function.")
    request = Request(
        name or getattr(build, "__name__", "custom"),
        Store(Path(data).expanduser()),
        out=Path(out).expanduser(),
        size=config,
        assignments=[f"{key}={value}" for key, value in (settings or {}).items()],
        weights=None if weights is None else Path(weights).expanduser(),
        **options,
    )
    outcome = run_experiment(request, Recipe(lambda run: build(run.shapes), images))
    return outcome.score if outcome else None
