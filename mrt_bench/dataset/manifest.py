"""The manifest: what a data set should hold, how it was made, and the files that hold it."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from mrt_bench.errors import UserError
from mrt_bench.files import atomic_write
from mrt_bench.render.settings import RenderSettings
from mrt_bench.scenes.presets import SceneSettings

FORMAT_VERSION = 1
MANIFEST_NAME = "manifest.json"
MAX_MANIFEST_BYTES = 256 * 2**20

Count = Annotated[int, msgspec.Meta(ge=0)]
Kind = Literal["scenes", "questions"]
Task = Literal["clevr", "shapes", "vqa"]  # "clevr" is any set of 3D scenes, CLEVR-MRT or plain
TASK_TITLES: dict[Task, str] = {"clevr": "CLEVR-MRT", "shapes": "SHAPES", "vqa": "VQA"}


@dataclass(frozen=True)
class Shard:
    """One HDF5 file, which covers scenes `start` up to but not including `stop` of a split."""

    kind: Kind
    split: Literal["train", "val", "test"]
    start: Count
    stop: Count
    entries: Count  # scenes or questions
    size_bytes: Count
    sha256: str
    # Of train questions, so that scoring knows the majority answer without reading them all.
    answer_counts: dict[str, Count] = field(default_factory=dict, hash=False)

    @cached_property
    def file(self) -> str:
        """Made from the fields, so a manifest cannot point outside its folder."""
        return shard_file(self.kind, self.split, self.start, self.stop)


def shard_file(kind: str, split: str, start: int, stop: int) -> str:
    return f"{kind}/{split}-{start:06d}-{stop - 1:06d}.h5"


@dataclass(frozen=True)
class QuestionSettings:
    policy: str  # "paper", "strict", "shapes" or "imported"
    seed: int = 0
    per_scene: int = 0
    test_per_scene: int = 0
    templates_sha256: str = ""


@dataclass
class Manifest:
    format_version: int
    scene_counts: dict[str, Count]  # per split, once the set is finished
    resolution_px: tuple[int, int] | None  # None for an import without images. Photos are resized to it in batches
    marker: bool
    # These three are None for an imported set, and the last two for any without 3D scenes.
    preset: str | None = None
    scene_settings: SceneSettings | None = None
    render_settings: RenderSettings | None = None
    question_settings: QuestionSettings | None = None  # None until there are questions
    versions: dict[str, str] = field(default_factory=dict)
    source_info: dict[str, str] = field(default_factory=dict)  # an imported set's licence and credit
    source_sha256: dict[str, str] = field(default_factory=dict)  # of an import's scenes and questions, to mend it by
    shards: list[Shard] = field(default_factory=list)
    task: Task = "clevr"
    task_seed: int | None = None  # of a generated set that has no `scene_settings` to hold it

    def require_clevr(self, root: Path, work: str) -> None:
        """For `work` that rests on 3D scenes, cameras or CLEVR's answers."""
        if self.task != "clevr":
            raise UserError(
                f"{work} is for CLEVR and CLEVR-MRT sets, and {root} holds {TASK_TITLES[self.task]}: "
                "use another data set, or use this one with mrt-score, mrt-view, mrt-baseline or mrt_bench.load."
            )

    def shards_of(self, kind: Kind, split: str) -> list[Shard]:
        return sorted((s for s in self.shards if s.kind == kind and s.split == split), key=lambda s: s.start)

    def scenes_covered(self, kind: Kind, split: str) -> int:
        return sum(shard.stop - shard.start for shard in self.shards_of(kind, split))


@dataclass
class _Versioned:
    format_version: int


def read_manifest(root: Path) -> Manifest:
    path = root / MANIFEST_NAME
    if not path.is_file():
        raise UserError(f"there is no data set in {root}: make one with mrt-render, or name its folder with --data.")
    if path.stat().st_size > MAX_MANIFEST_BYTES:
        raise UserError(f"{path} is larger than {MAX_MANIFEST_BYTES >> 20} MiB, so it is not a data set's manifest.")
    content = path.read_bytes()
    try:
        version = msgspec.json.decode(content, type=_Versioned).format_version
        if version != FORMAT_VERSION:
            raise UserError(
                f"{path} has format {version} and this mrt-bench reads {FORMAT_VERSION}: upgrade mrt-bench."
            )
        manifest = msgspec.json.decode(content, type=Manifest)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise UserError(f"{path} is damaged ({error}): restore it, or make the set again in a new folder.") from None
    return manifest


def write_manifest(root: Path, manifest: Manifest) -> None:
    with atomic_write(root / MANIFEST_NAME) as file:
        file.write(msgspec.json.format(msgspec.json.encode(manifest), indent=1) + b"\n")
