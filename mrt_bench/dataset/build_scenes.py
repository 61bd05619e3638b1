"""Filling the store with rendered scenes."""

import time
from collections.abc import Iterator
from pathlib import Path

from mrt_bench import __version__
from mrt_bench.dataset.manifest import Manifest
from mrt_bench.dataset.render_plan import RenderRequest, cost_of, missing_ranges, planned_manifest
from mrt_bench.dataset.store import SceneRecord
from mrt_bench.dataset.writer import StoreWriter, locked, shard_is_full
from mrt_bench.progress import format_duration, format_size, note, progress
from mrt_bench.render.batch import Batch, Studio, render_batch, warm_up
from mrt_bench.render.estimate import scene_core_seconds
from mrt_bench.render.jobs import JobRunner, available_cores

BATCH_S = 0.5  # long enough to hide the cost of handing it out
CHECKPOINT_S = 60.0  # the most finished work that a kill can lose
LONG_JOB_S = 3600.0
START_TIMEOUT_S = 900.0  # kernels may have to compile, Cycles' GPU kernels too
TIMEOUT_FACTOR = 20.0
MIN_THREADS = 2  # given one, Cycles keeps a second core spinning to no purpose
GPU_WORKERS = 2  # one prepares a view while the other's is traced


def build_scenes(root: Path, request: RenderRequest) -> Manifest:
    """Makes whatever the request asks for and the folder lacks."""
    cost_of(root, request, planned_manifest(root, request)).require_room(root)  # before the folder is made
    with locked(root), JobRunner(request.local_workers, request.scheduler) as runner:
        manifest = planned_manifest(root, request)
        # An engine that cannot start must not cost the user the set that it was to replace or extend.
        studio = _start_engine(root, request, manifest, runner) if missing_ranges(manifest) else None
        writer = StoreWriter(root, manifest)
        writer.drop_damaged("scenes")
        if missing := missing_ranges(manifest):
            _render(writer, runner, studio or _start_engine(root, request, manifest, runner), missing)
    return manifest


def _start_engine(root: Path, request: RenderRequest, manifest: Manifest, runner: JobRunner) -> Studio:
    cost, engine = cost_of(root, request, manifest), request.render.engine
    where = f"the cluster at {request.scheduler}" if request.scheduler else cost.describe_time(engine)
    note(f"{cost.scenes:,} scenes to render with the {engine} engine: about {format_size(cost.size_bytes)}, {where}.")
    if engine == "blender" and cost.seconds[engine] > LONG_JOB_S and not request.scheduler:
        note(f"With --engine baked they would take about {format_duration(cost.seconds['baked'])}.")
    threads = (
        MIN_THREADS if request.scheduler else max(MIN_THREADS, available_cores() // min(runner.slots, cost.scenes))
    )
    studio = Studio(request.scenes, request.render, request.device, threads)
    [(device, versions)] = runner.map(warm_up, [studio], START_TIMEOUT_S)
    if device != "CPU":
        note(f"Cycles found a GPU ({device}).")
        if not request.workers:
            runner.use_at_most(GPU_WORKERS)
    for name, version in ({"mrt-bench": __version__, "device": device} | versions).items():
        used = manifest.versions[name].split(", ") if name in manifest.versions else []
        manifest.versions[name] = ", ".join(dict.fromkeys([*used, version]))
    return studio


def _render(writer: StoreWriter, runner: JobRunner, studio: Studio, missing: list[tuple[str, range]]) -> None:
    scene_s = scene_core_seconds(studio.scenes, studio.render)
    size = max(1, int(BATCH_S / scene_s))
    batches = (Batch(studio, split, run[i : i + size]) for split, run in missing for i in range(0, len(run), size))
    results = runner.map(render_batch, batches, START_TIMEOUT_S + TIMEOUT_FACTOR * size * scene_s)
    records = (SceneRecord(*result) for batch in results for result in batch)
    with progress("Rendering", sum(len(run) for _, run in missing), "scenes") as advance:
        for split, run in missing:
            for _ in _fill(writer, split, run, records):
                advance(1)


def _fill(writer: StoreWriter, split: str, run: range, records: Iterator[SceneRecord]) -> Iterator[None]:
    """Stores the next records as the scenes of `run`, yielding after each. Shards end where one long run's would."""
    held = _unfilled_shard(writer, split, run.start)
    image_bytes = _image_bytes(held)
    saved_at, unsaved = time.monotonic(), False
    try:
        for index in run:
            held.append(next(records))
            image_bytes += _image_bytes(held[-1:])
            full, unsaved = shard_is_full(index + 1, image_bytes), True
            if full or time.monotonic() - saved_at >= CHECKPOINT_S:
                writer.put_scenes(held)
                saved_at, unsaved = time.monotonic(), False
            if full:
                held, image_bytes = [], 0
            yield
    finally:
        if unsaved:  # at the end of the run, and also after Ctrl-C or a failed job
            writer.put_scenes(held)


def _unfilled_shard(writer: StoreWriter, split: str, stop: int) -> list[SceneRecord]:
    """The scenes of the shard that ends at `stop`, if it has room for more."""
    shard = next((shard for shard in writer.manifest.shards_of("scenes", split) if shard.stop == stop), None)
    if shard is None:
        return []
    store = writer.reader()
    records = [store.record(split, index) for index in range(shard.start, stop)]
    return [] if shard_is_full(stop, _image_bytes(records)) else records


def _image_bytes(records: list[SceneRecord]) -> int:
    return sum(len(image) for record in records for image in record.images)
