"""The audit of a whole set: one job for each shard, and the sum of what they find."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import accumulate, groupby
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from mrt_bench.audit import geometry
from mrt_bench.audit.findings import Findings, Tally
from mrt_bench.audit.floor import FloorResult, FloorTest, Harmonics
from mrt_bench.audit.questions import check_questions
from mrt_bench.audit.shortcuts import Observation, ShortcutCounts, Shortcuts
from mrt_bench.dataset.columns import DamagedShardError
from mrt_bench.dataset.manifest import Manifest, Shard
from mrt_bench.dataset.store import Store
from mrt_bench.progress import progress
from mrt_bench.scenes.scene import SPLITS
from mrt_bench.scenes.seeds import seeded

JobMap = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]


@dataclass(frozen=True)
class Audit:
    root: Path
    scene_counts: dict[str, int]
    sampled_scenes: int
    seed: int
    split: str | None  # to which the shortcuts are confined
    findings: Findings
    floor: FloorResult | None
    shortcuts: Shortcuts | None

    @property
    def failed_checks(self) -> list[str]:
        return [name for name, tally in self.findings.items() if tally.failed]


@dataclass(frozen=True)
class _Job:
    root: Path
    manifest: Manifest  # listing only the shards that the job needs, its own first
    sampled: frozenset[int] = frozenset()

    @property
    def shard(self) -> Shard:
        return self.manifest.shards[0]

    def __str__(self) -> str:
        return f"the audit of {self.shard.file}"


@dataclass
class _Outcome:
    findings: Findings = field(default_factory=Findings)
    layouts: list[tuple[int, int, int]] = field(default_factory=list)  # key, split's number, index
    floor: list[Harmonics] = field(default_factory=list)
    observations: list[Observation] = field(default_factory=list)


def audit(root: Path, *, sample: int, seed: int = 0, split: str | None = None, job_map: JobMap = map) -> Audit:
    """Checks everything but the pixels, which it checks in `sample` scenes drawn from `seed`."""
    store = Store(root)
    store.manifest.require_clevr(root, "mrt-audit")
    store.require_finished(questions=store.manifest.question_settings is not None)
    findings, floor, shortcuts = Findings(), FloorTest(), ShortcutCounts(split)
    sound = _sound_shards(store, findings, job_map)
    jobs = list(_scene_jobs(store, sound, sample, seed))
    layouts = [np.empty((0, 3), np.int64)]
    with progress("Auditing", sum(job.shard.entries for job in jobs), "scenes") as advance:
        for job, outcome in zip(jobs, job_map(_audit_shard, jobs), strict=True):
            findings.merge(outcome.findings)
            layouts.append(np.array(outcome.layouts, np.int64).reshape(-1, 3))
            shortcuts.add(job.shard.split, outcome.observations)
            for harmonics in outcome.floor:
                floor.add(harmonics)
            advance(job.shard.entries)
    _check_splits(np.concatenate(layouts), findings)
    if result := floor.result():
        faults = [f"the floor: {result.fault}"] if result.fault else []
        findings["floor"] = Tally(result.scenes, len(faults), faults)
    sampled = sum(len(job.sampled) for job in jobs)
    return Audit(root, store.manifest.scene_counts, sampled, seed, split, findings, result, shortcuts.result())


def _sound_shards(store: Store, findings: Findings, job_map: JobMap) -> Manifest:
    """The manifest, less the shards that fail their checksums."""
    shards, sound = store.manifest.shards, []
    jobs = (_Job(store.root, replace(store.manifest, shards=[shard])) for shard in shards)
    with progress("Checking", len(shards), "shards") as advance:
        for shard, damage in zip(shards, job_map(_damage, jobs), strict=True):
            findings.record("checksums", shard.file, damage and f"it is {damage}")
            if not damage:
                sound.append(shard)
            advance(1)
    return replace(store.manifest, shards=sound)


def _damage(job: _Job) -> str | None:
    return Store(job.root, job.manifest).damage(job.shard)


def _scene_jobs(store: Store, sound: Manifest, sample: int, seed: int) -> Iterator[_Job]:
    *firsts, total = accumulate(map(store.scene_count, SPLITS), initial=0)
    sampled = set(seeded(seed, "audit").sample(range(total), min(sample, total)))
    for split, first in zip(SPLITS, firsts, strict=True):
        question_shards = sound.shards_of("questions", split)
        for shard in sound.shards_of("scenes", split):
            needed = [other for other in question_shards if other.start < shard.stop and shard.start < other.stop]
            own = frozenset(index for index in range(shard.start, shard.stop) if first + index in sampled)
            yield _Job(store.root, replace(sound, shards=[shard, *needed]), own)


def _audit_shard(job: _Job) -> _Outcome:
    store, outcome = Store(job.root, job.manifest), _Outcome()
    for index in range(job.shard.start, job.shard.stop):
        subject = f"{job.shard.split} scene {index}"
        try:
            fault = _audit_scene(store, job, index, subject, outcome)
        except (DamagedShardError, msgspec.DecodeError, LookupError, ValueError) as error:
            # The file is as it was written, so whatever wrote it got a field or a length wrong.
            fault = f"it is malformed ({type(error).__name__}: {error})"
        outcome.findings.record("records", subject, fault)
    return outcome


def _audit_scene(store: Store, job: _Job, index: int, subject: str, outcome: _Outcome) -> str | None:
    """Returns the fault of a record that is out of place, and notes all others in `outcome`."""
    manifest, split, findings = job.manifest, job.shard.split, outcome.findings
    scene = store.scene(split, index)
    if (scene.split, scene.index) != (split, index):
        return f"it calls itself {scene.split} scene {scene.index}"
    sightings, settings = store.sightings(scene), manifest.scene_settings
    if scene.objects:
        outcome.layouts.append((geometry.layout_key(scene), SPLITS.index(split), index))
        findings.record("touching", subject, geometry.touching_fault(scene, imported=settings is None))
    if settings:
        findings.record("poses", subject, geometry.pose_fault(scene, settings))
        if sightings is not None and settings.resolution_px[0] >= geometry.MIN_JUDGED_WIDTH_PX:
            findings.record("visible", subject, geometry.visibility_fault(sightings, settings.resolution_px))
    if index in job.sampled:
        from mrt_bench.audit.pixels import check_pixels  # loads numba, which the parent process does not need

        if (harmonics := check_pixels(store.record(split, index), manifest, findings)) is not None:
            outcome.floor.append(harmonics)
    if any(shard.start <= index < shard.stop for shard in manifest.shards[1:]):
        questions = store.scene_questions(split, index)
        if stray := next((question for question in questions if question.scene_index != index), None):
            return f"its question {stray.question_id} belongs to scene {stray.scene_index}"
        outcome.observations += check_questions(scene, sightings, questions, manifest, findings)
    return None


def _check_splits(layouts: np.ndarray, findings: Findings) -> None:
    in_order = map(np.ndarray.tolist, layouts[np.argsort(layouts[:, 0], kind="stable")])
    for _, rows in groupby(in_order, key=lambda row: row[0]):
        places = [(SPLITS[number], index) for _, number, index in rows]
        first_split, first_index = places[0]
        for split, index in places:
            fault = None if split == first_split else f"it is also {first_split} scene {first_index}"
            findings.record("splits", f"{split} scene {index}", fault)
