"""The recipes of the paper's trained rows."""

from torch import nn

from mrt_bench.baselines.catalog import BASELINES, NCE_ACCURACY
from mrt_bench.baselines.experiment import Recipe, Stage
from mrt_bench.baselines.loop import seed_torch
from mrt_bench.baselines.models.build import build_model
from mrt_bench.baselines.models.encoder import ViewEmbedder
from mrt_bench.baselines.run_folder import Measures


def recipe(name: str) -> Recipe:
    design = BASELINES[name].design
    assert design
    contrastive = design.encoder == "contrastive"
    return Recipe(
        lambda run: build_model(design, run.config, run.shapes),
        None if design.model == "gru" else "pixels" if contrastive else "features",
        design.needs_camera,
        design.canonical,
        _pretrain if contrastive else None,
        encoder_size=contrastive,
    )


def _pretrain(model: nn.Module, stage: Stage) -> Measures:
    from mrt_bench.baselines.contrastive import Matching  # loads torchvision

    settings, config = stage.settings, stage.settings.config
    assert settings.pairs
    task = Matching(stage.train, stage.val, settings.pairs, config, settings.seed)
    seed_torch(settings.seed, "encoder")
    embedder = ViewEmbedder(config)
    accuracy = stage.pretrain(embedder, task)
    model.get_submodule("lift.encoder.layers").load_state_dict(embedder.encoder.state_dict())
    return {NCE_ACCURACY: accuracy}
