"""Filling the store: what `mrt-render --preset shapes` and `mrt-questions` do. Each takes seconds, in one process."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from mrt_bench import __version__
from mrt_bench.dataset.manifest import FORMAT_VERSION, MANIFEST_NAME, Kind, Manifest, QuestionSettings, read_manifest
from mrt_bench.dataset.render_plan import other_settings_error
from mrt_bench.dataset.store import SceneRecord
from mrt_bench.dataset.writer import StoreWriter, locked
from mrt_bench.progress import progress
from mrt_bench.questions.record import Question, question_id, source_digest
from mrt_bench.render.images import encode_image
from mrt_bench.scenes.scene import CANONICAL_VIEW, SPLITS, Scene, View
from mrt_bench.scenes.seeds import seeded
from mrt_bench.shapes import PRESET
from mrt_bench.shapes.grid import RESOLUTION_PX, Grid, draw, sample_grid
from mrt_bench.shapes.queries import SCENE_COUNTS, Query, find, split_queries

SHARD_SCENES = 1024  # more than other sets', as a scene has about a kilobyte
_VIEWS = (View(CANONICAL_VIEW, None, scorable=False),)  # as in plain CLEVR, answers hold in the one view shown


def planned_manifest(root: Path, seed: int, *, overwrite: bool) -> Manifest:
    """The stored manifest, or a new one. Nothing is written."""
    if overwrite or not (root / MANIFEST_NAME).exists():
        versions = {"mrt-bench": __version__}
        counts = dict(SCENE_COUNTS)
        return Manifest(
            FORMAT_VERSION, counts, RESOLUTION_PX, False, PRESET, versions=versions, task="shapes", task_seed=seed
        )
    stored = read_manifest(root)
    if stored.preset != PRESET:
        raise other_settings_error(root, f"--preset {stored.preset}, not {PRESET}" if stored.preset else None)
    if stored.task_seed != seed:
        raise other_settings_error(root, f"--seed {stored.task_seed}, not {seed}")
    return stored


def build_scenes(root: Path, seed: int, *, overwrite: bool = False) -> Manifest:
    """Makes whichever scenes the folder lacks."""
    with locked(root):
        writer = StoreWriter(root, planned_manifest(root, seed, overwrite=overwrite))
        queries = split_queries(seed)
        for split, run in _missing_runs(writer, "scenes", "Drawing"):
            own = queries[split]
            writer.put_scenes([_record(seed, split, index, own[index % len(own)]) for index in run])
    return writer.manifest


def build_questions(root: Path) -> dict[str, int]:
    """Makes whichever questions the set lacks, and returns how many each split then has."""
    with locked(root):
        writer = StoreWriter(root)
        store, seed = writer.reader(), writer.manifest.task_seed or 0
        store.require_finished(questions=False)
        writer.manifest.question_settings = QuestionSettings(PRESET, seed, per_scene=1, test_per_scene=1)
        queries = split_queries(seed)
        for split, run in _missing_runs(writer, "questions", "Making questions"):
            own = queries[split]
            questions = [_question(store.scene(split, index), own[index % len(own)]) for index in run]
            writer.put_questions(split, run.start, run.stop, questions)
        return {split: writer.reader().question_count(split) for split in SPLITS}


def grid_of(scene: Scene) -> Grid:
    return msgspec.convert((scene.source or {}).get("grid"), Grid)


def _missing_runs(writer: StoreWriter, kind: Kind, label: str) -> Iterator[tuple[str, range]]:
    """One for each shard that is to be made, the damaged ones included."""
    writer.drop_damaged(kind)
    done = {(shard.split, shard.start) for shard in writer.manifest.shards if shard.kind == kind}
    runs = [
        (split, range(start, min(start + SHARD_SCENES, count)))
        for split, count in SCENE_COUNTS.items()
        for start in range(0, count, SHARD_SCENES)
        if (split, start) not in done
    ]
    if runs:
        with progress(label, sum(len(run) for _, run in runs), "scenes") as advance:
            for split, run in runs:
                yield split, run
                advance(len(run))


def _record(seed: int, split: str, index: int, query: Query) -> SceneRecord:
    rng = seeded(seed, "shapes grid", split, index)
    while not find(grid := sample_grid(rng), query.subject):  # a question takes its subject for granted
        pass
    scene = Scene(split, index, (), _VIEWS, None, source={"grid": grid})
    return SceneRecord(scene, None, (encode_image(draw(grid), "png"),))


def _question(scene: Scene, query: Query) -> Question:
    text, answer, program = query.text, query.answer(grid_of(scene)), query.program
    return Question(
        question_id(scene, source_digest(scene), 0, text, CANONICAL_VIEW, answer),
        scene.index,
        CANONICAL_VIEW,
        text,
        answer,
        program,
        template=f"size-{len(program)}",
        question_type="exist",
        relation_count=len(query.relations),
        layout_size=len(program),
    )
