"""From a request and a way to build a model to a trained run and its predictions."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from accelerate import Accelerator
from torch import OutOfMemoryError, nn

from mrt_bench.baselines.backbone import Backbone, load_backbone
from mrt_bench.baselines.batches import BatchMaker
from mrt_bench.baselines.checkpoint import load_weights
from mrt_bench.baselines.config import Config
from mrt_bench.baselines.examples import Examples, Vocabulary
from mrt_bench.baselines.loop import flushed_denormals, make_accelerator, seed_torch, train
from mrt_bench.baselines.request import Request
from mrt_bench.baselines.run import Outcome, check_predictions, publish
from mrt_bench.baselines.run_folder import (
    BEST_NAME,
    SETTINGS_NAME,
    Result,
    RunSettings,
    Shapes,
    claimed,
    describe_data,
    read_json,
    result_name,
    write_json,
)
from mrt_bench.baselines.tasks import Answering, predict
from mrt_bench.errors import UserError
from mrt_bench.questions.record import Question
from mrt_bench.scoring.scorer import split_questions


@dataclass(frozen=True)
class Stage:
    """What a step before the main training is given."""

    train: BatchMaker
    val: BatchMaker
    settings: RunSettings
    folder: Path
    accelerator: Accelerator


@dataclass(frozen=True)
class Recipe:
    """How a model is made, and what it is shown."""

    build: Callable[[Config, Shapes], nn.Module]
    images: Literal["features", "pixels"] | None
    needs_camera: bool = False
    canonical: bool = False
    pretrain: Callable[[nn.Module, Stage], float] | None = None  # changes the model, and returns its NCE accuracy


@flushed_denormals()
def run_experiment(request: Request, recipe: Recipe) -> Outcome | None:
    """None in all processes but the first."""
    experiment = _Experiment(request, recipe)
    try:
        return experiment.evaluate(request.weights) if request.weights else experiment.train()
    except OutOfMemoryError:
        raise UserError(
            "a batch does not fit in memory: train afresh with a lower --set views_per_batch=N or pairs_per_batch=N."
        ) from None


class _Experiment:
    def __init__(self, request: Request, recipe: Recipe) -> None:
        self.request, self.recipe, self.store = request, recipe, request.store
        self.accelerator = make_accelerator(request.precision)
        self.questions = split_questions(self.store, request.split)
        self.backbone: Backbone | None = None
        if recipe.images and not self.store.manifest.resolution_px:
            raise UserError(f"{request.name} needs images, and {self.store.root} has none: import it with its images.")
        if self.accelerator.is_main_process:
            for folder in request.prediction_folders:  # now, rather than after hours of training
                check_predictions(request, folder)

    def _maker(
        self,
        split: str,
        questions: list[Question],
        vocabulary: Vocabulary,
        size_px: tuple[int, int] | None,
        camera: bool,
    ) -> BatchMaker:
        examples = Examples(self.store, split, questions, vocabulary, canonical=self.recipe.canonical)
        if camera and examples.cameras is None:
            cause = "marks the canonical direction with a cone" if self.store.manifest.marker else "lacks cameras"
            raise UserError(
                f"{self.request.name} needs the camera, and {self.store.root} {cause}, so that models get none: "
                "use a model without one, such as film-2d or film-3d, or another data set."
            )
        return BatchMaker(examples, size_px)

    def _load_backbone(self, config: Config, size_px: tuple[int, int] | None) -> str | None:
        """Returns the checksum of its weights."""
        if self.recipe.images != "features" or not size_px:
            return None
        with self.accelerator.local_main_process_first():  # one download serves all
            self.backbone = load_backbone(config.backbone, config.backbone_stride, size_px).to(self.accelerator.device)
        return self.backbone.sha256

    def _answered(self, split: str) -> list[Question]:
        questions = [q for q in self.store.questions(split, programs=False) if q.answer is not None]
        if not questions:
            raise UserError(
                f"training needs {split} questions with answers, and {self.store.root} has none: use a set that has "
                "(mrt-render makes every twentieth of --scenes val), or evaluate a trained run with --weights."
            )
        return questions

    def _prepare(self) -> tuple[RunSettings, dict[str, BatchMaker]]:
        request, recipe, config = self.request, self.recipe, self.request.config
        questions = {"train": self._answered("train"), "val": self._answered("val"), "asked": self.questions}
        vocabulary = Vocabulary.of(questions["train"])
        native_px = self.store.manifest.resolution_px or (1, 1)
        size_px = config.image_size_px(native_px, encoder=bool(recipe.pretrain)) if recipe.images else None
        makers = {
            key: self._maker(request.split if key == "asked" else key, each, vocabulary, size_px, recipe.needs_camera)
            for key, each in questions.items()
        }
        backbone_sha256 = self._load_backbone(config, size_px)
        channels = makers["val"].feature_shape(self.backbone)[0] if self.backbone else 3 if size_px else 0
        camera = all(maker.examples.cameras is not None for maker in makers.values())
        data, data_sha256 = describe_data(self.store.manifest)
        settings = RunSettings(
            name=request.name,
            pairs=request.pairs,
            size=request.size,
            config=config,
            budget=request.budget,
            seed=request.seed,
            processes=self.accelerator.num_processes,
            data=data,
            data_sha256=data_sha256,
            images=recipe.images,
            image_size_px=size_px,
            backbone_sha256=backbone_sha256,
            shapes=Shapes(
                len(vocabulary.words), len(vocabulary.answers), channels, native_px[1] / native_px[0], camera
            ),
            vocabulary=vocabulary,
        )
        return settings, makers

    def train(self) -> Outcome | None:
        request, accelerator, folder = self.request, self.accelerator, self.request.run_folder
        settings, makers = self._prepare()
        config = settings.config
        seed_torch(request.seed, "weights")
        model = self.recipe.build(config, settings.shapes)
        with claimed(folder, settings, overwrite=request.overwrite) if accelerator.is_main_process else nullcontext():
            accelerator.wait_for_everyone()
            if self.backbone:
                room_bytes = request.cache_gb * 1e9
                with accelerator.autocast():
                    for maker in makers.values():
                        room_bytes -= maker.cache_features(self.backbone, room_bytes)
            stage = Stage(makers["train"], makers["val"], settings, folder, accelerator)
            nce_accuracy = self.recipe.pretrain(model, stage) if self.recipe.pretrain else None
            task = Answering(stage.train, stage.val, self.backbone, config, request.seed)
            state = train(model, task, folder, config, request.budget, request.seed, accelerator)
            if not accelerator.is_main_process:
                return None
            outcome = self._answer(model, makers["asked"], settings)
            score = outcome.score
            accuracy, majority, fingerprint = (
                (score.accuracy, score.majority, score.fingerprint) if score else (None,) * 3
            )
            result = Result(accuracy, majority, fingerprint, state.best.val_accuracy, nce_accuracy, state.samples)
            write_json(folder / result_name(request.split), result)
            return outcome._replace(nce_accuracy=nce_accuracy)

    def evaluate(self, folder: Path) -> Outcome | None:
        request, settings = self.request, read_json(folder / SETTINGS_NAME, RunSettings)
        if settings.name != request.name:
            raise UserError(f"{folder} holds a run of {settings.name}, not of {request.name}: name that one instead.")
        config = request.config_for_weights(settings.config)
        if self._load_backbone(config, settings.image_size_px) != settings.backbone_sha256:
            raise UserError(
                f"the backbone {config.backbone} has other weights than {folder} was trained on: "
                "give those with --backbone."
            )
        model = self.recipe.build(config, settings.shapes)
        load_weights(folder / BEST_NAME, model)
        camera = self.recipe.needs_camera or bool(getattr(model, "camera", None))
        maker = self._maker(request.split, self.questions, settings.vocabulary, settings.image_size_px, camera)
        return self._answer(model, maker, settings) if self.accelerator.is_main_process else None

    def _answer(self, model: nn.Module, maker: BatchMaker, settings: RunSettings) -> Outcome:
        numbers = predict(model, maker, self.backbone, settings.config, self.accelerator)
        return publish(self.request, self.questions, [settings.vocabulary.answers[number] for number in numbers])
