"""The speed of mrt-questions, start-up and writing included, and how near policy paper is to the original."""

import argparse
import tempfile
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks.measure import measure
from mrt_bench.dataset.manifest import FORMAT_VERSION, Manifest, read_manifest, write_manifest
from mrt_bench.dataset.store import SceneRecord, Store
from mrt_bench.dataset.writer import SHARD_SCENES, StoreWriter, locked
from mrt_bench.questions.record import Question
from mrt_bench.render.visibility import RaySight
from mrt_bench.scenes.presets import PRESETS, split_sizes
from mrt_bench.scenes.sampling import sample_scene
from mrt_bench.scenes.scene import SPLITS

# Measured on the original generator's output, with both sizes and its 44 spatial families.
ORIGINAL = {
    "Words per question": 23.1,
    "Nodes per question": 14.5,
    "Commonest answer, %": 24.5,
    "Commonest answer per family, %": 44.5,
    "Camera-blind solver, %": 83.7,
    "Rotation-critical, %": 30.0,
}


def make_scenes(root: Path, preset: str, count: int) -> Path:
    """Real scenes and pixel counts, without the images, which questions do not read."""
    settings, counts, sight = PRESETS[preset].scenes, split_sizes(count, 0), RaySight()

    def record(split: str, index: int) -> SceneRecord:
        scene = sample_scene(settings, split, index, sight)
        sightings = np.zeros((len(scene.views), len(scene.objects), 5), np.int32)
        sightings[..., 0] = [sight.visible_pixels(scene, view.camera, settings.resolution_px) for view in scene.views]
        return SceneRecord(scene, sightings, (b"",) * len(scene.views))

    with locked(root):
        writer = StoreWriter(root, Manifest(FORMAT_VERSION, counts, settings.resolution_px, False, preset, settings))
        for split, total in counts.items():
            for start in range(0, total, SHARD_SCENES):
                writer.put_scenes([record(split, index) for index in range(start, min(start + SHARD_SCENES, total))])
    return root


def link_scenes(source: Path, root: Path) -> Path:
    """A set without questions that shares the source's scene files and leaves the source alone."""
    manifest = read_manifest(source)
    shards = [shard for shard in manifest.shards if shard.kind == "scenes"]
    (root / "scenes").mkdir(parents=True)
    for shard in shards:
        (root / shard.file).symlink_to((source / shard.file).resolve())
    write_manifest(root, replace(manifest, shards=shards, question_settings=None))
    return root


def stored_questions(root: Path) -> list[Question]:
    return [question for split in SPLITS for question in Store(root).questions(split)]


def distribution(questions: list[Question]) -> list[float]:
    """In the order of ORIGINAL."""
    by_family = defaultdict(Counter)
    for question in questions:
        by_family[question.template][question.answer] += 1
    return [
        fmean(len(question.text.split()) for question in questions),
        fmean(len(question.program) for question in questions),
        100 * max(Counter(question.answer for question in questions).values()) / len(questions),
        100 * sum(max(answers.values()) for answers in by_family.values()) / len(questions),
        100 * fmean(question.blind_answer == question.answer for question in questions),
        100 * fmean(bool(question.rotation_critical) for question in questions),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=2000)
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--data", type=Path, help="use this set's scenes for both policies; it is not changed")
    options = parser.parse_args()
    print("| Policy | Workers | Questions | Seconds | CPU seconds | Questions a second | Same questions |")
    print("|---|---|---|---|---|---|---|")
    made = {}
    with tempfile.TemporaryDirectory() as folder:
        for policy, preset in (("paper", "standard"), ("strict", "strict")):
            source = options.data or make_scenes(Path(folder, preset + "-scenes"), preset, options.scenes)
            for number, workers in enumerate(options.workers):
                root = link_scenes(source, Path(folder, f"{policy}-{number}"))
                run = measure("mrt-questions", "--data", root, "--policy", policy, "--workers", workers)
                questions = stored_questions(root)
                same = "yes" if made.setdefault(policy, questions) == questions else "NO"
                figures = (
                    f"{len(questions):,} | {run.wall_s:.1f} | {run.cpu_s:.1f} | {len(questions) / run.wall_s:,.0f}"
                )
                print(f"| {policy} | {workers} | {figures} | {same if number else ''} |", flush=True)
    print("\n| Policy paper | Here | Original |\n|---|---|---|")
    for (name, original), ours in zip(ORIGINAL.items(), distribution(made["paper"]), strict=True):
        print(f"| {name} | {ours:.1f} | {original} |")


if __name__ == "__main__":
    main()
