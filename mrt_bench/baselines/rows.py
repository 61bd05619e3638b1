"""Running one of the catalog's trained rows."""

from functools import partial

from torch import nn

from mrt_bench.baselines.catalog import BASELINES
from mrt_bench.baselines.config import Budget
from mrt_bench.baselines.experiment import Recipe, Stage, run_experiment
from mrt_bench.baselines.loop import seed_torch, train
from mrt_bench.baselines.models.build import build_model
from mrt_bench.baselines.models.encoder import ViewEmbedder
from mrt_bench.baselines.request import Request
from mrt_bench.baselines.run import Outcome
from mrt_bench.baselines.run_folder import PRETRAINING_NAME


def run(request: Request) -> Outcome | None:
    design = BASELINES[request.name].design
    assert design
    contrastive = design.encoder == "contrastive"
    recipe = Recipe(
        partial(build_model, design),
        None if design.model == "gru" else "pixels" if contrastive else "features",
        design.needs_camera,
        design.canonical,
        _pretrain if contrastive else None,
    )
    return run_experiment(request, recipe)


def _pretrain(model: nn.Module, stage: Stage) -> float:
    from mrt_bench.baselines.contrastive import Matching  # loads torchvision

    settings, config = stage.settings, stage.settings.config
    assert settings.pairs
    task = Matching(stage.train, stage.val, settings.pairs, config, settings.seed)
    seed_torch(settings.seed, "encoder")
    embedder = ViewEmbedder(config)
    budget = Budget(settings.budget.amount * config.pretraining_share, settings.budget.unit)
    state = train(embedder, task, stage.folder / PRETRAINING_NAME, config, budget, settings.seed, stage.accelerator)
    model.get_submodule("lift.encoder.layers").load_state_dict(embedder.encoder.state_dict())
    return state.best.val_accuracy
