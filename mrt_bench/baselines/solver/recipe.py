"""How `scene-solver` is trained: the parser first, and then the detector."""

from torch import nn

from mrt_bench.baselines.experiment import Recipe, Stage
from mrt_bench.baselines.loop import Task
from mrt_bench.baselines.run_folder import Measures
from mrt_bench.baselines.solver.diagnosis import diagnose
from mrt_bench.baselines.solver.drawing import explain
from mrt_bench.baselines.solver.model import Solver
from mrt_bench.baselines.solver.parser import Parsing
from mrt_bench.errors import UserError


def recipe(name: str) -> Recipe:
    return Recipe(
        Solver, "pixels", pretrain=_pretrain, measures_angles=True, task=_detecting, diagnose=diagnose, explain=explain
    )


def _pretrain(model: nn.Module, stage: Stage) -> Measures:
    assert isinstance(model, Solver)
    train, run = stage.train.examples, stage.settings
    scenes = list(train.store.scenes(train.split))
    for scene in scenes:
        known = scene.objects and scene.canonical_azimuth_deg is not None and len(scene.cameras) == len(scene.views)
        if not (known and (model.camera or scene.marker_xy)):
            raise UserError(
                f"scene-solver learns from the objects and cameras of 3D scenes, and {train.store.root} lacks some: "
                "train it on a set that has them, and answer this one with --weights."
            )
    model.learn_priors(scenes, train)
    stage.pretrain(model.parser, Parsing(train, stage.val.examples, run.config, run.seed))
    return {}


def _detecting(model: nn.Module, stage: Stage) -> Task:
    from mrt_bench.baselines.solver.detecting import Detecting  # loads numba, which answering does without

    return Detecting(stage)
