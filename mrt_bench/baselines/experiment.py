"""From a request and a way to build a model to a trained run and its predictions."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import send_to_device
from numpy.typing import NDArray
from torch import OutOfMemoryError, nn

from mrt_bench.baselines.backbone import Backbone, load_backbone
from mrt_bench.baselines.batches import Batch, BatchMaker, seen
from mrt_bench.baselines.checkpoint import load_weights
from mrt_bench.baselines.config import NO_BACKBONE, Budget, Config
from mrt_bench.baselines.examples import Examples, Selection, Vocabulary, words_of
from mrt_bench.baselines.loop import Task, flushed_denormals, make_accelerator, seed_torch, train
from mrt_bench.baselines.request import Request
from mrt_bench.baselines.run import Outcome, check_predictions, publish
from mrt_bench.baselines.run_folder import (
    BEST_NAME,
    PRETRAINING_NAME,
    SETTINGS_NAME,
    Measures,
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
from mrt_bench.pictures.explanation import Explanation
from mrt_bench.questions.record import Question
from mrt_bench.render.images import decode_image
from mrt_bench.scoring.scorer import split_questions


@dataclass(frozen=True)
class Stage:
    """What a recipe is given to train with."""

    train: BatchMaker
    val: BatchMaker
    backbone: Backbone | None
    settings: RunSettings
    folder: Path
    accelerator: Accelerator

    def pretrain(self, model: nn.Module, task: Task, config: Config | None = None) -> float:
        """Trains for the config's `pretraining_share` on top of the budget. Returns the best val accuracy."""
        run = self.settings
        budget = Budget(run.budget.amount * run.config.pretraining_share, run.budget.unit)
        folder = self.folder / PRETRAINING_NAME
        state = train(model, task, folder, config or run.config, budget, run.seed, self.accelerator)
        return state.best.val_accuracy


@dataclass(frozen=True)
class Case:
    """One question on its fixed view, as a model is given it."""

    batch: Batch  # as the model takes it
    image: NDArray[np.uint8]  # [y, x, RGB], as stored
    words: Sequence[str]  # one for each token
    answer: str  # the model's


def answering(model: nn.Module, stage: Stage) -> Task:
    return Answering(stage.train, stage.val, stage.backbone, stage.settings.config, stage.settings.seed)


@dataclass(frozen=True)
class Recipe:
    """How a model is made, and what it is shown."""

    build: Callable[[RunSettings], nn.Module]  # which gives [question, answer] logits for a `Batch`
    images: Literal["features", "pixels"] | None
    needs_camera: bool = False
    canonical: bool = False
    pretrain: Callable[[nn.Module, Stage], Measures] | None = None  # changes the model
    encoder_size: bool = False  # images have the config's `encoder_side`
    measures_angles: bool = False  # from pixels, so a trained run holds only for pictures of the same proportions
    task: Callable[[nn.Module, Stage], Task] = answering
    # Called once the predictions are written, so it may read the split's ground truth. It is given the model's answers.
    diagnose: Callable[[nn.Module, BatchMaker, Sequence[str], Accelerator], Measures] | None = None
    explain: Callable[[nn.Module, Case], Explanation] | None = None


@flushed_denormals()
def run_experiment(request: Request, recipe: Recipe) -> Outcome | None:
    """None in all processes but the first."""
    experiment = _Experiment(request, recipe, split_questions(request.store, request.split))
    if experiment.accelerator.is_main_process:
        for folder in request.prediction_folders:  # now, rather than after hours of training
            check_predictions(request, folder)
    try:
        return experiment.answer(*experiment.restore(request.weights)) if request.weights else experiment.train()
    except OutOfMemoryError:
        raise UserError(
            "a batch does not fit in memory: train afresh with a lower --set views_per_batch=N or pairs_per_batch=N."
        ) from None


def explain_question(request: Request, recipe: Recipe, question: Question) -> tuple[Explanation, str]:
    """How the run in `request.weights` comes to its answer, and that answer."""
    assert request.weights and recipe.explain
    experiment = _Experiment(request, recipe, [question])
    model, maker, settings = experiment.restore(request.weights)
    examples, on = maker.examples, experiment.accelerator
    first = np.zeros(1, np.int64)
    batch = send_to_device(maker(Selection(first, examples.fixed_views, first)), on.device)
    image = decode_image(examples.image_bytes(examples.fixed_views[0]))
    with torch.no_grad(), on.autocast():
        batch = seen(batch, experiment.backbone)
        answer = settings.vocabulary.answers[int(model.to(on.device).eval()(batch).argmax())]
        return recipe.explain(model, Case(batch, image, words_of(question.text), answer)), answer


class _Experiment:
    def __init__(self, request: Request, recipe: Recipe, questions: list[Question]) -> None:
        self.request, self.recipe, self.store = request, recipe, request.store
        self.accelerator = make_accelerator(request.precision)
        self.questions = questions
        self.backbone: Backbone | None = None
        if recipe.images and not self.store.manifest.resolution_px:
            raise UserError(f"{request.name} needs images, and {self.store.root} has none: import it with its images.")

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
        if self.recipe.images != "features" or config.backbone == NO_BACKBONE or not size_px:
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
        if (most := self.request.config.max_relations) is None:
            return questions
        if not (short := [q for q in questions if q.relation_count is not None and q.relation_count <= most]):
            raise UserError(
                f"no {split} question of {self.store.root} is known to have at most {most} relations: "
                "raise max_relations, or leave it out."
            )
        return short

    def _prepare(self) -> tuple[RunSettings, dict[str, BatchMaker]]:
        request, recipe, config = self.request, self.recipe, self.request.config
        questions = {"train": self._answered("train"), "val": self._answered("val"), "asked": self.questions}
        vocabulary = Vocabulary.of(questions["train"], config.max_answers)
        native_px = self.store.manifest.resolution_px or (1, 1)
        size_px = config.image_size_px(native_px, encoder=recipe.encoder_size) if recipe.images else None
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
            task=self.store.manifest.task,
            data=data,
            data_sha256=data_sha256,
            images="pixels" if recipe.images and not self.backbone else recipe.images,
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
        model = self.recipe.build(settings)
        with claimed(folder, settings, overwrite=request.overwrite) if accelerator.is_main_process else nullcontext():
            accelerator.wait_for_everyone()
            if self.backbone:
                room_bytes = request.cache_gb * 1e9
                with accelerator.autocast():
                    for maker in makers.values():
                        room_bytes -= maker.cache_features(self.backbone, room_bytes)
            elif self.recipe.images == "features":
                for key in ("train", "val"):
                    makers[key].keep_pixels()
            stage = Stage(makers["train"], makers["val"], self.backbone, settings, folder, accelerator)
            measures = self.recipe.pretrain(model, stage) if self.recipe.pretrain else {}
            task = self.recipe.task(model, stage)
            state = train(model, task, folder, config, request.budget, request.seed, accelerator)
            if not (outcome := self.answer(model, makers["asked"], settings)):
                return None
            score, measures = outcome.score, {**measures, **outcome.measures}
            accuracy, majority, fingerprint = (
                (score.accuracy, score.majority, score.fingerprint) if score else (None,) * 3
            )
            by_size = {size: each.accuracy for size, each in score.by_size.items()} if score else {}
            result = Result(accuracy, majority, fingerprint, state.best.val_accuracy, measures, state.samples, by_size)
            write_json(folder / result_name(request.split), result)
            return outcome._replace(measures=measures)

    def restore(self, folder: Path) -> tuple[nn.Module, BatchMaker, RunSettings]:
        request, settings = self.request, read_json(folder / SETTINGS_NAME, RunSettings)
        if settings.name != request.name:
            raise UserError(f"{folder} holds a run of {settings.name}, not of {request.name}: name that one instead.")
        width_px, height_px = self.store.manifest.resolution_px or (1, 1)
        if self.recipe.measures_angles and abs(height_px - width_px * settings.shapes.height_share) > 1:
            raise UserError(
                f"{folder} was trained on pictures of other proportions than {width_px}x{height_px}, and would "
                f"misplace every object: train {request.name} on this set."
            )
        config = request.config_for_weights(settings.config)
        if self._load_backbone(config, settings.image_size_px) != settings.backbone_sha256:
            raise UserError(
                f"the backbone {config.backbone} has other weights than {folder} was trained on: "
                "give those with --backbone."
            )
        model = self.recipe.build(settings)
        load_weights(folder / BEST_NAME, model)
        camera = self.recipe.needs_camera or bool(getattr(model, "camera", None))
        maker = self._maker(request.split, self.questions, settings.vocabulary, settings.image_size_px, camera)
        return model, maker, settings

    def answer(self, model: nn.Module, maker: BatchMaker, settings: RunSettings) -> Outcome | None:
        if not self.accelerator.is_main_process:
            return None
        numbers = predict(model, maker, self.backbone, settings.config, self.accelerator)
        answers = [settings.vocabulary.answers[number] for number in numbers]
        outcome = publish(self.request, self.questions, answers)
        if not (outcome.score and self.recipe.diagnose):
            return outcome
        with torch.no_grad(), self.accelerator.autocast():
            return outcome._replace(measures=self.recipe.diagnose(model, maker, answers, self.accelerator))
