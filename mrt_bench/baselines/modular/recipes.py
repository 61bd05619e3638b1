"""The recipes of the rows that the slides on module networks describe."""

from functools import partial

import msgspec
from torch import nn

from mrt_bench.baselines.experiment import Recipe, Stage
from mrt_bench.baselines.models.fusion import FUSIONS, Fusion
from mrt_bench.baselines.modular.n2nmn import N2nmn
from mrt_bench.baselines.modular.nmn import Nmn
from mrt_bench.baselines.modular.picture import explain_modules
from mrt_bench.baselines.modular.tasks import Cloning, Searching, diagnose_layouts
from mrt_bench.baselines.run_folder import Measures


def recipe(name: str) -> Recipe:
    if name in FUSIONS:
        return Recipe(partial(Fusion, name), "features")
    if name.startswith("nmn"):
        return Recipe(partial(Nmn, lstm=name == "nmn-lstm"), "features", explain=explain_modules)
    return Recipe(
        N2nmn,
        "features",
        pretrain=_clone if name == "n2nmn-search" else None,
        task=Cloning if name == "n2nmn-cloning" else Searching,
        diagnose=diagnose_layouts,
        explain=explain_modules,
    )


def _clone(model: nn.Module, stage: Stage) -> Measures:
    config = msgspec.structs.replace(stage.settings.config, learning_rate=stage.settings.config.cloning_rate)
    return {"Val accuracy after cloning": stage.pretrain(model, Cloning(model, stage), config)}
