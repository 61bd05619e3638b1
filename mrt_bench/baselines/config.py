"""The sizes and training settings that `--config` names. Nothing here imports torch."""

from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec

from mrt_bench.baselines.defaults import departures
from mrt_bench.dataset.manifest import Task
from mrt_bench.errors import UserError

Width = Annotated[int, msgspec.Meta(ge=1, le=8192)]
Depth = Annotated[int, msgspec.Meta(ge=1, le=64)]
Side = Annotated[int, msgspec.Meta(ge=16, le=2048)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Rate = Annotated[float, msgspec.Meta(gt=0, le=1)]

NO_BACKBONE = "none"


class Config(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    # What a model is given
    backbone: str  # or NO_BACKBONE, for pixels
    backbone_stride: Depth  # it is cut after its last layer of this stride
    image_width: Side
    image_height: Side
    stretch: bool  # to exactly that size; otherwise an image keeps its shape, and only shrinks to fit
    camera_encoding: Literal["raw", "sines"]
    # The model
    word_width: Width
    text_width: Width
    text_layers: Depth
    bag: bool  # of words, added to the GRU's state
    camera_width: Width
    head: Literal["conv", "pooled"]
    width: Width
    blocks: Depth
    classifier_width: Width
    mac_width: Width
    mac_steps: Depth
    volume_channels: Width
    volume_depth: Depth
    encoder_side: Side  # takes the place of the image's width and height for the contrastive encoder
    projector_blocks: Depth
    max_answers: Annotated[int, msgspec.Meta(ge=1, le=10**6)] = 3000  # the train split's commonest
    # Module networks and their baselines
    stem_layers: Annotated[int, msgspec.Meta(ge=0, le=64)] = 1
    stem_width: Width = 64
    module_width: Width = 32
    transform_size: Depth = 5  # of N2NMN's kernel
    bearings: bool = True  # whether `transform` also finds the things that lie in a direction
    layout_steps: Annotated[int, msgspec.Meta(ge=2, le=64)] = 9  # the most modules that the policy may write
    dropout: Share = 0.0  # between the layers of the policy's LSTMs
    entropy_weight: Share = 0.005
    cloning_rate: Rate = 6e-3  # the learning rate before a policy search
    sketch_width: Annotated[int, msgspec.Meta(ge=2, le=2**16)] = 512  # MCB's
    # Training
    views_per_batch: Annotated[int, msgspec.Meta(ge=2, le=4096)]  # for each process; batch normalisation needs two
    questions_per_view: Width
    pairs_per_batch: Annotated[int, msgspec.Meta(ge=2, le=8192)]
    pretraining_share: Rate  # of the budget, on top of it
    optimiser: Literal["adam", "muon", "adadelta"]
    learning_rate: Rate
    weight_decay: Share
    gradient_norm: Annotated[float, msgspec.Meta(ge=0, le=1e6)] = 0.0  # the most that it may be; 0 sets no limit
    warmup_share: Share
    cooldown_share: Share
    validations: Annotated[int, msgspec.Meta(ge=1, le=10_000)]
    val_questions: Annotated[int, msgspec.Meta(ge=1)]  # at most
    max_relations: Annotated[int, msgspec.Meta(ge=0)] | None = None  # in the questions that train and validate

    @property
    def batch_size(self) -> int:
        return self.views_per_batch * self.questions_per_view

    def image_size_px(self, native_px: tuple[int, int], *, encoder: bool = False) -> tuple[int, int]:
        width, height = (self.encoder_side,) * 2 if encoder else (self.image_width, self.image_height)
        if self.stretch:
            return width, height
        scale = min(1.0, width / native_px[0], height / native_px[1])
        return max(1, round(native_px[0] * scale)), max(1, round(native_px[1] * scale))


CONFIGS = {
    "small": Config(
        backbone="timm/resnet18.a1_in1k",
        backbone_stride=8,
        image_width=160,
        image_height=120,
        stretch=False,
        camera_encoding="sines",
        word_width=32,
        text_width=64,
        text_layers=1,
        bag=True,
        camera_width=16,
        head="pooled",
        width=24,
        blocks=2,
        classifier_width=128,
        mac_width=32,
        mac_steps=3,
        volume_channels=16,
        volume_depth=8,
        encoder_side=64,
        projector_blocks=2,
        views_per_batch=16,
        questions_per_view=8,
        pairs_per_batch=32,
        pretraining_share=0.25,
        optimiser="muon",
        learning_rate=6e-3,
        weight_decay=0.02,
        warmup_share=0.02,
        cooldown_share=0.4,
        validations=10,
        val_questions=4000,
    ),
    "paper": Config(
        backbone="torchvision/resnet101",
        backbone_stride=16,
        image_width=224,
        image_height=224,
        stretch=True,
        camera_encoding="raw",
        word_width=300,
        text_width=256,
        text_layers=2,
        bag=False,
        camera_width=64,
        head="conv",
        width=128,
        blocks=4,
        classifier_width=512,
        mac_width=512,
        mac_steps=12,
        volume_channels=64,
        volume_depth=16,
        encoder_side=128,
        projector_blocks=5,
        views_per_batch=6,
        questions_per_view=10,
        pairs_per_batch=256,
        pretraining_share=0.1,
        optimiser="adam",
        learning_rate=3e-4,
        weight_decay=1e-5,
        warmup_share=0.0,
        cooldown_share=0.0,
        validations=60,
        val_questions=25_000,
    ),
}


def changed(config: Config, assignments: Sequence[str]) -> Config:
    """With each `KEY=VALUE` of `--set` applied."""
    fields = msgspec.structs.asdict(config)
    for assignment in assignments:
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals or key not in fields:
            raise UserError(f"--set {assignment} is not KEY=VALUE with one of these keys: {', '.join(fields)}.")
        fields[key] = value
    try:
        return msgspec.convert(fields, Config, strict=False)
    except msgspec.ValidationError as error:
        raise UserError(f"a value of --set does not fit ({error}): correct it.") from None


def usual_config(name: str, size: str, task: Task = "clevr") -> Config:
    """What a run of that name has without `--set`."""
    settings = [setting for each in departures(name, size, task) for setting in each.settings.split()]
    return changed(CONFIGS[size], settings)


class Budget(msgspec.Struct, frozen=True):
    amount: float
    unit: Literal["minutes", "steps", "epochs"]

    def __str__(self) -> str:
        return f"{self.amount:,.10g} {self.unit.removesuffix('s') if self.amount == 1 else self.unit}"


DEFAULT_BUDGETS = {"small": Budget(10, "minutes"), "paper": Budget(60, "epochs")}


def usual_budget(name: str, size: str, task: Task) -> Budget:
    steps = [each.steps for each in departures(name, size, task) if each.steps]
    return Budget(steps[-1], "steps") if steps else DEFAULT_BUDGETS[size]
