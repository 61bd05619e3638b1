"""Giving a data set its questions: what `mrt-questions` does."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from mrt_bench.dataset.manifest import QuestionSettings, read_manifest
from mrt_bench.dataset.store import Store
from mrt_bench.dataset.writer import StoreWriter, locked
from mrt_bench.errors import UserError
from mrt_bench.progress import note, progress
from mrt_bench.questions.blocks import BLOCK_SCENES, SAMPLER_VERSION, Block, make_questions
from mrt_bench.questions.examples import TRIAL_SCENES, example
from mrt_bench.questions.families import Family
from mrt_bench.questions.policies import POLICIES
from mrt_bench.questions.templates import load_families
from mrt_bench.render.jobs import JobRunner, available_cores
from mrt_bench.scenes.presets import PRESETS
from mrt_bench.scenes.scene import SPLITS

BLOCK_TIMEOUT_S = 1800


def build_questions(
    root: str | os.PathLike[str],
    *,
    per_scene: int = 10,
    test_per_scene: int = 5,
    policy: str | None = None,
    templates: Path | None = None,
    all_families: bool = False,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
) -> dict[str, int]:
    """Makes whichever questions the set lacks, and returns how many each split then has."""
    root = Path(root)
    manifest = read_manifest(root)
    manifest.require_clevr(root, "making questions from templates")
    preset = PRESETS.get(manifest.preset or "")
    policy = policy or (preset.policy if preset else "paper")
    if policy not in POLICIES or min(per_scene, test_per_scene) < 1:
        raise UserError(f"the policy must be {' or '.join(POLICIES)}, and each scene needs at least one question.")
    if all_families and policy == "strict":
        raise UserError("under policy strict every question is spatial: drop --all-families, or add --policy paper.")
    with locked(root):
        writer = StoreWriter(root)
        writer.reader().require_finished(questions=False)
        families = _spatial(load_families(templates), templates, policy, all_families)
        families = _suited(
            families, writer.reader(), one_hop_only=bool(preset and preset.one_hop_only and not templates)
        )
        if templates:
            _try_out(families, policy, templates)
        digest = hashlib.sha256(msgspec.json.encode((SAMPLER_VERSION, families))).hexdigest()
        settings = QuestionSettings(policy, seed, per_scene, test_per_scene, digest)
        stored = writer.manifest.question_settings
        if stored and stored != settings and not overwrite:
            raise UserError(_refusal(root, stored, settings))
        if policy == "strict" and preset and preset.scenes.placement != "disc":
            note("These scenes' layouts can hint at the canonical view; those of mrt-render --preset strict do not.")
        with JobRunner(workers or available_cores(), scheduler) as runner:
            if stored != settings:
                writer.manifest.question_settings = settings
                writer.drop([shard for shard in writer.manifest.shards if shard.kind == "questions"])
            writer.drop_damaged("questions")
            _fill(writer, runner, families, settings)
        store = writer.reader()
    counts = {split: store.question_count(split) for split in SPLITS}
    wanted = sum(store.scene_count(split) * _per_scene(settings, split) for split in SPLITS)
    if short := wanted - sum(counts.values()):
        note(f"{short:,} of {wanted:,} questions were not made: some scenes allow no more that are new and balanced.")
    return counts


def _per_scene(settings: QuestionSettings, split: str) -> int:
    return settings.test_per_scene if split == "test" else settings.per_scene


def _spatial(families: list[Family], templates: Path | None, policy: str, all_families: bool) -> list[Family]:
    spatial = [family for family in families if family.is_spatial]
    if all_families or len(spatial) == len(families):
        return families
    if not spatial and policy == "strict":
        raise UserError(f"no template in {templates} has a relation, which policy strict needs: add --policy paper.")
    if not spatial:
        note(f"No template in {templates} has a relation, so no question will need a mental rotation.")
    elif templates:
        note(f"Leaving out {len(families) - len(spatial)} of the families as not spatial; --all-families keeps them.")
    return spatial or families


def _suited(families: list[Family], store: Store, *, one_hop_only: bool) -> list[Family]:
    """The families that make sense on this set's scenes."""
    if store.manifest.scene_settings:
        sizes = set(store.manifest.scene_settings.sizes)
    else:
        sizes = set()
        for scene in (scene for split in SPLITS for scene in store.scenes(split)):
            if not scene.objects or scene.canonical_azimuth_deg is None:
                raise UserError(
                    f"{scene.split} scene {scene.index} in {store.root} has no scene graph or no canonical direction, "
                    "so it cannot be given questions: import a copy that has them."
                )
            sizes.update(thing.size for thing in scene.objects)
    families = [family for family in families if len(sizes) > 1 or not family.asks_about_size]
    if not families:
        raise UserError(f"every template asks about size, and all objects in {store.root} have one size: add others.")
    return [family for family in families if family.is_one_hop or not one_hop_only]


def _try_out(families: Sequence[Family], policy: str, templates: Path) -> None:
    barren = [family.name for family in families if not example(family, policy)]
    cause = f"no question on {TRIAL_SCENES} trial scenes under policy {policy}, and may never be satisfied"
    if len(barren) == len(families):
        raise UserError(f"every template in {templates} ({', '.join(barren[:5])}) gave {cause}: check the constraints.")
    for name in barren:
        note(f"Template {name} gave {cause}: check its constraints.")


def _refusal(root: Path, stored: QuestionSettings, wanted: QuestionSettings) -> str:
    if stored.policy == "imported":
        return f"{root} holds imported questions: add --overwrite to replace them."
    names = [
        name
        for name in ("policy", "seed", "per_scene", "test_per_scene")
        if getattr(stored, name) != getattr(wanted, name)
    ]
    made_with = [f"--{name.replace('_', '-')} {getattr(stored, name)}" for name in names]
    if stored.templates_sha256 != wanted.templates_sha256:
        made_with.append("other templates (or another version of mrt-bench)")
    return (
        f"the questions in {root} were made with {' and '.join(made_with)}: "
        "use the same settings to go on, or add --overwrite to replace them."
    )


def _fill(writer: StoreWriter, runner: JobRunner, families: list[Family], settings: QuestionSettings) -> None:
    # A block that a longer set has outgrown is made again, and starts with the questions that it had.
    done = {(shard.split, shard.start, shard.stop) for shard in writer.manifest.shards if shard.kind == "questions"}
    spans = [
        (split, start, min(start + BLOCK_SCENES, count))
        for split, count in writer.manifest.scene_counts.items()
        for start in range(0, count, BLOCK_SCENES)
    ]
    spans = [span for span in spans if span not in done]
    if not spans:
        note("Every scene already has its questions.")
        return

    def blocks() -> Iterator[Block]:
        for split, start, stop in spans:
            store = writer.reader()  # a new one, as it keeps an index of every shard that it has read
            scenes = [store.scene(split, index) for index in range(start, stop)]
            sightings = [store.sightings(scene) for scene in scenes]
            per_scene = _per_scene(settings, split)
            yield Block(
                scenes, sightings, store.manifest.resolution_px, families, settings.policy, per_scene, settings.seed
            )

    with progress("Making questions", sum(stop - start for _, start, stop in spans), "scenes") as advance:
        results = runner.map(make_questions, blocks(), BLOCK_TIMEOUT_S)
        for (split, start, stop), questions in zip(spans, results, strict=True):
            writer.put_questions(split, start, stop, questions)
            advance(stop - start)
