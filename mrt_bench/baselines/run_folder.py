"""What a run's folder holds, apart from tensors. Nothing here imports torch."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import msgspec

from mrt_bench.baselines.config import Budget, Config
from mrt_bench.baselines.examples import Vocabulary
from mrt_bench.dataset.manifest import Manifest, Task
from mrt_bench.errors import UserError
from mrt_bench.files import atomic_write
from mrt_bench.locks import take_lock

SETTINGS_NAME = "config.json"
PREDICTIONS_NAME = "predictions.json"
METRICS_NAME = "metrics.jsonl"
CURVES_NAME = "curves.png"
BEST_NAME = "best.safetensors"
CHECKPOINT_NAME = "checkpoint.safetensors"
PRETRAINING_NAME = "pretraining"
MAX_FILE_BYTES = 16 * 2**20
_LOOP_FILES = (CHECKPOINT_NAME, BEST_NAME, METRICS_NAME, CURVES_NAME)

T = TypeVar("T")
Measures = dict[str, float]  # shares from 0 to 1 that a baseline reports beside its score, by their titles


def result_name(split: str) -> str:
    return f"result-{split}.json"


class Shapes(msgspec.Struct, frozen=True):
    """What a model must know of its data before it is built."""

    words: Annotated[int, msgspec.Meta(ge=2, le=10**7)]
    answers: Annotated[int, msgspec.Meta(ge=1, le=10**7)]
    channels: Annotated[int, msgspec.Meta(ge=0, le=10**5)]  # of `Batch.images`; 0 if there are none
    height_share: Annotated[float, msgspec.Meta(gt=0)]  # an image's height over its width, before any stretching
    camera: bool  # whether batches have cameras


class RunSettings(msgspec.Struct, frozen=True, kw_only=True):
    """Two runs with the same settings are the same run."""

    name: str
    pairs: str | None
    size: str  # the name given to --config
    config: Config
    budget: Budget
    seed: int
    processes: int
    task: Task = "clevr"
    data: str  # in words
    data_sha256: str  # of the train and val splits
    images: Literal["features", "pixels"] | None
    image_size_px: (
        tuple[Annotated[int, msgspec.Meta(ge=1, le=2048)], Annotated[int, msgspec.Meta(ge=1, le=2048)]] | None
    )
    backbone_sha256: str | None
    shapes: Shapes
    vocabulary: Vocabulary

    def __post_init__(self) -> None:
        if (len(self.vocabulary.words), len(self.vocabulary.answers)) != (self.shapes.words, self.shapes.answers):
            raise ValueError("the vocabulary does not match the shapes")
        if (self.images is None) != (self.image_size_px is None):
            raise ValueError("images and image_size_px do not match")


class Measurement(msgspec.Struct, frozen=True):
    """A line of the metrics log."""

    step: int
    samples: int
    seconds: float
    learning_rate: float
    train_loss: float  # the mean since the line before
    val_accuracy: float


class Result(msgspec.Struct, frozen=True):
    """A finished run, on one split."""

    accuracy: float | None  # None where the answers are hidden
    majority: float | None
    fingerprint: str | None  # of the questions
    val_accuracy: float  # of the best checkpoint, on the questions that chose it
    measures: Measures
    samples: int
    by_size: dict[str, float] = {}  # SHAPES' accuracy, by the number of modules in the layout


def describe_data(manifest: Manifest) -> tuple[str, str]:
    """In words, and as a checksum."""
    shards = [shard for shard in manifest.shards if shard.split != "test"]
    questions = sum(shard.entries for shard in manifest.shards_of("questions", "train"))
    source = manifest.preset or ("VQA" if manifest.task == "vqa" else "imported")
    words = f"{source}{' with a marker' if manifest.marker else ''}"
    if manifest.question_settings and manifest.preset and manifest.task == "clevr":
        words += f", policy {manifest.question_settings.policy}"
    words += f", {manifest.scene_counts.get('train', 0):,} train scenes, {questions:,} train questions"
    return words, hashlib.sha256(" ".join(sorted(shard.sha256 for shard in shards)).encode()).hexdigest()


def read_json(path: Path, kind: type[T]) -> T:
    cure = "restore it, or train again in another --out folder"
    if not path.is_file():
        raise UserError(f"{path.parent} has no {path.name}: name a folder in which mrt-baseline run has trained.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UserError(f"{path} is larger than {MAX_FILE_BYTES >> 20} MiB, so it is not a run's: {cure}.")
    try:
        return msgspec.json.decode(path.read_text("utf-8-sig"), type=kind)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise UserError(f"{path} is not as mrt-baseline wrote it ({error}): {cure}.") from None


def write_json(path: Path, content: msgspec.Struct) -> None:
    with atomic_write(path) as file:
        file.write(msgspec.json.format(msgspec.json.encode(content), indent=1) + b"\n")


def _difference(stored: RunSettings, wanted: RunSettings) -> str:
    before, after = ({**msgspec.structs.asdict(s.config), **msgspec.structs.asdict(s)} for s in (stored, wanted))
    name = next(name for name in ("name", "size", *before) if before[name] != after[name])
    if name in ("data_sha256", "shapes", "vocabulary"):
        return "other data"
    return f"{name.replace('_', ' ')} {before[name]}, not {after[name]}"


@contextmanager
def claimed(folder: Path, settings: RunSettings, *, overwrite: bool) -> Iterator[None]:
    """Keeps other runs out of the folder, and makes sure that what it holds belongs to this one."""
    with take_lock(
        folder / ".run.lock", f"another run is using {folder}: wait for it, or choose another --out folder."
    ):
        _make_ours(folder, settings, overwrite)
        yield


def _make_ours(folder: Path, settings: RunSettings, overwrite: bool) -> None:
    names = [*map(result_name, ("val", "test")), *_LOOP_FILES, *(f"{PRETRAINING_NAME}/{n}" for n in _LOOP_FILES)]
    found = [folder / name for name in (*names, SETTINGS_NAME) if (folder / name).exists()]
    try:
        stored = read_json(folder / SETTINGS_NAME, RunSettings)
    except UserError:
        stored = None
    if stored == settings:
        return
    if found and not overwrite:
        held = f"a run with {_difference(stored, settings)}" if stored else f"a {found[-1].name} of something else"
        raise UserError(f"{folder} holds {held}: choose another folder with --out, or add --overwrite to start afresh.")
    for path in [folder / PREDICTIONS_NAME, *found] if found else []:
        path.unlink(missing_ok=True)
    write_json(folder / SETTINGS_NAME, settings)


def write_log(folder: Path, history: Sequence[Measurement]) -> None:
    with atomic_write(folder / METRICS_NAME) as file:
        file.write(msgspec.json.Encoder().encode_lines(history))


def write_curves(folder: Path, history: Sequence[Measurement]) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter, PercentFormatter

    figure = Figure(figsize=(8, 3))
    figure.subplots_adjust(left=0.08, right=0.98, bottom=0.17, top=0.9, wspace=0.25)
    loss, accuracy = figure.subplots(1, 2)
    samples = [line.samples for line in history]
    loss.plot(samples, [line.train_loss for line in history], ".-")
    accuracy.plot(samples, [line.val_accuracy for line in history], ".-")
    accuracy.yaxis.set_major_formatter(PercentFormatter(1))
    for axes, title in ((loss, "Training loss"), (accuracy, "Validation accuracy")):
        axes.set(title=title, xlabel="Samples")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(alpha=0.3)
    with atomic_write(folder / CURVES_NAME) as file:
        figure.savefig(file, format="png")
