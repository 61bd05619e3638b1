"""Scenes without pictures, and an executor that shares no code with the product's."""

import math
from dataclasses import replace
from functools import cache

from mrt_bench.dataset.manifest import FORMAT_VERSION, Manifest
from mrt_bench.dataset.store import SceneRecord, Store
from mrt_bench.dataset.writer import StoreWriter, locked
from mrt_bench.questions.blocks import Block, make_questions
from mrt_bench.questions.examples import trial_scene
from mrt_bench.questions.templates import load_families
from mrt_bench.scenes.scene import SPLITS


@cache
def spatial_families():
    return [family for family in load_families() if family.is_spatial]


def ask(scenes, families=None, policy="paper", per_scene=10, seed=0, sightings=None, resolution_px=(320, 240)):
    sightings = sightings or [None] * len(scenes)
    return make_questions(
        Block(scenes, sightings, resolution_px, families or spatial_families(), policy, per_scene, seed)
    )


def trial_scenes(count):
    return [trial_scene(index) for index in range(count)]


def store_scenes(root, scenes, counts):
    """Starts or extends a set as an import would, with `counts[split]` of the scenes in each split."""
    with locked(root):
        fresh = not (root / "manifest.json").exists()
        writer = StoreWriter(root, Manifest(FORMAT_VERSION, counts, None, False) if fresh else None)
        writer.manifest.scene_counts = counts
        for split, count in counts.items():
            writer.put_scenes(
                [SceneRecord(replace(s, split=split), None, (b"",) * len(s.views)) for s in scenes[:count]]
            )
    return root


def stored(root):
    return {split: list(Store(root).questions(split)) for split in SPLITS}


def naive_outputs(program, objects, azimuth_deg):
    """With plain sets, and with relations found by turning the world to face the viewer. None if ill posed."""
    turn = complex(math.cos(math.radians(azimuth_deg)), -math.sin(math.radians(azimuth_deg)))
    places = [complex(*thing.position[:2]) * turn for thing in objects]  # the viewer is now on +x, looking at -x
    towards = {"front": 1, "behind": -1, "right": 1j, "left": -1j}
    everything, outputs = set(range(len(objects))), []
    for function, inputs, values in program:
        a, b, *_ = [outputs[source] for source in inputs] + [None, None]
        match function.split("_"):
            case ["scene"]:
                output = everything
            case ["unique"]:
                if len(a) != 1:
                    return None
                output = min(a)
            case ["relate"]:
                output = {j for j in everything if ((places[j] - places[a]) / towards[values[0]]).real > 0.2}
            case ["filter", name]:
                output = {j for j in a if getattr(objects[j], name) == values[0]}
            case ["same", name]:
                output = {j for j in everything - {a} if getattr(objects[j], name) == getattr(objects[a], name)}
            case ["query", name]:
                output = getattr(objects[a], name)
            case ["equal", _]:
                output = a == b
            case ["less" | "greater" as way, "than"]:
                output = a < b if way == "less" else a > b
            case ["union" | "intersect" as way]:
                output = a | b if way == "union" else a & b
            case ["count" | "exist" as way]:
                output = len(a) if way == "count" else len(a) > 0
        outputs.append(output)
    return outputs


def naive_answer(program, objects, azimuth_deg):
    if (outputs := naive_outputs(program, objects, azimuth_deg)) is None:
        return None
    return "yes" if outputs[-1] is True else "no" if outputs[-1] is False else str(outputs[-1])


def naive_frame_answers(program, scene):
    return [naive_answer(program, scene.objects, scene.canonical_azimuth_deg + turn) for turn in (0, 90, 180, 270)]
