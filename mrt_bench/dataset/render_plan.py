"""What a render request still has to do in a folder, and what that will cost."""

import shutil
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import psutil

from mrt_bench.dataset.manifest import FORMAT_VERSION, MANIFEST_NAME, Manifest, read_manifest
from mrt_bench.errors import UserError
from mrt_bench.progress import format_duration, format_size
from mrt_bench.render.estimate import scene_bytes, scene_core_seconds
from mrt_bench.render.jobs import available_cores
from mrt_bench.render.settings import RenderSettings
from mrt_bench.scenes.presets import SceneSettings
from mrt_bench.scenes.scene import SPLITS

WORKER_MEMORY_BYTES = {"blender": 2**30, "baked": 2**29}
_FLAGS = {"resolution_px": "resolution", "elevation_deg": "elevation", "image_format": "image-format"}


@dataclass(frozen=True)
class RenderRequest:
    scene_counts: dict[str, int]
    preset: str
    scenes: SceneSettings
    render: RenderSettings
    device: str = "auto"
    workers: int | None = None
    scheduler: str | None = None
    overwrite: bool = False

    @property
    def local_workers(self) -> int:
        fit = psutil.virtual_memory().available // WORKER_MEMORY_BYTES[self.render.engine]
        return self.workers or max(1, min(available_cores(), fit))


def planned_manifest(root: Path, request: RenderRequest) -> Manifest:
    """The stored manifest with the request's counts, or a new one. Nothing is written."""
    scenes = request.scenes
    wanted = Manifest(
        FORMAT_VERSION,
        request.scene_counts,
        scenes.resolution_px,
        scenes.marker,
        request.preset,
        scenes,
        request.render,
    )
    if request.overwrite or not (root / MANIFEST_NAME).exists():
        return wanted
    stored = read_manifest(root)
    if not stored.shards and stored.scene_settings:
        return wanted  # the last run made nothing, so other settings lose nothing
    if not stored.preset:
        raise other_settings_error(root, None)
    if differences := _differences(stored, wanted):
        raise other_settings_error(root, differences)
    # A lower count ends an unfinished set early, but never takes away scenes that exist.
    made = {split: max((shard.stop for shard in stored.shards if shard.split == split), default=0) for split in SPLITS}
    return replace(stored, scene_counts={split: max(request.scene_counts[split], made[split]) for split in SPLITS})


def other_settings_error(root: Path, differences: str | None) -> UserError:
    """`differences` is None for an imported set."""
    return UserError(
        f"{root} holds a data set with other settings ({differences or 'it was imported'}): give the same settings "
        "to extend it, another --data folder for a new set, or --overwrite to delete it."
    )


def _differences(stored: Manifest, wanted: Manifest) -> str:
    if stored.preset != wanted.preset:
        return f"--preset {stored.preset}, not {wanted.preset}"
    assert stored.scene_settings and stored.render_settings and wanted.scene_settings and wanted.render_settings
    old = asdict(stored.scene_settings) | asdict(stored.render_settings)
    new = asdict(wanted.scene_settings) | asdict(wanted.render_settings)
    return "; ".join(
        f"--{_FLAGS.get(name, name)} {_as_typed(name, old[name])}, not {_as_typed(name, new[name])}"
        for name in old
        if old[name] != new[name]
    )


def _as_typed(name: str, value: object) -> str:
    if isinstance(value, tuple) and name in _FLAGS:
        parts = [f"{part:g}" for part in value]
        return "x".join(parts) if name == "resolution_px" else ":".join(dict.fromkeys(parts))
    return "off" if value is None or value is False else "on" if value is True else str(value)


def missing_ranges(manifest: Manifest) -> list[tuple[str, range]]:
    """Test comes first, and train last."""
    missing = []
    for split in reversed(SPLITS):
        start = 0
        for shard in manifest.shards_of("scenes", split):
            missing.append((split, range(start, shard.start)))
            start = shard.stop
        missing.append((split, range(start, manifest.scene_counts[split])))
    return [(split, indices) for split, indices in missing if indices]


@dataclass(frozen=True)
class Cost:
    scenes: int
    size_bytes: float
    free_bytes: int
    seconds: dict[str, float]  # per engine
    cores: int

    def describe_time(self, engine: str) -> str:
        return f"about {format_duration(self.seconds[engine])} on {self.cores} CPU core{'s' * (self.cores > 1)}"

    def require_room(self, root: Path) -> None:
        if self.size_bytes > self.free_bytes:
            raise UserError(
                f"this needs about {format_size(self.size_bytes)} and the disk of {root} has "
                f"{format_size(self.free_bytes)} free: free some space, use another --data folder, or ask for less."
            )


def cost_of(root: Path, request: RenderRequest, manifest: Manifest) -> Cost:
    count = sum(len(indices) for _, indices in missing_ranges(manifest))
    existing = next(folder for folder in (root.absolute(), *root.absolute().parents) if folder.exists())
    free_bytes = shutil.disk_usage(existing).free
    if request.overwrite:
        free_bytes += sum(path.stat().st_size for path in root.glob("scenes/*.h5"))
    cores = available_cores() if request.render.engine == "blender" else min(available_cores(), request.local_workers)
    renders: dict[str, RenderSettings] = {"baked": RenderSettings("baked"), request.render.engine: request.render}
    seconds = {engine: count * scene_core_seconds(request.scenes, render) / cores for engine, render in renders.items()}
    return Cost(count, count * scene_bytes(request.scenes, request.render), free_bytes, seconds, cores)
