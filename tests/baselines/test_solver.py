"""The scene solver: its geometry and reasoning on known inputs, and the command from end to end."""

import itertools
import json
import math
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from commands import run
from PIL import Image

import mrt_bench
from mrt_bench.questions.executor import execute
from mrt_bench.questions.record import Node
from mrt_bench.scenes.camera import Camera
from mrt_bench.scenes.objects import ATTRIBUTES, HALF_WIDTH, SceneObject
from mrt_bench.scenes.scene import Scene

pytestmark = pytest.mark.usefixtures("torch")
SIZE_PX = (320, 240)
TINY = [f"--set={each}" for each in ("image_width=96", "image_height=72", "width=12", "text_width=16", "validations=1")]
TINY.append("--set=val_questions=10")


def thing(words, x, y):
    size, *others = words.split()
    return SceneObject(size, *others, (x, y, HALF_WIDTH[size]), 0.0)


def chain(*steps):
    """Such as "color red", "unique", "relate left", from the whole scene."""
    nodes = [Node("scene")]
    for function, *values in map(str.split, steps):
        nodes.append(Node("filter_" * (function in ATTRIBUTES) + function, (len(nodes) - 1,), tuple(values)))
    return tuple(nodes)


def perfectly_seen(scene, camera, *, given=True):
    """What the solver makes of the votes that the detector is trained to give."""
    from mrt_bench.baselines.solver.detecting import cell_masses, label_table
    from mrt_bench.baselines.solver.perception import perceive
    from mrt_bench.render.visibility import mask_and_depth

    ids, labels = mask_and_depth(scene, camera, SIZE_PX)[0], label_table(scene)
    owners, mass, _ = cell_masses(ids, np.bincount(ids[ids >= 0], minlength=len(labels)))
    feet = [(*each.position[:2], 0) for each in scene.objects] + ([(*scene.marker_xy, 0)] if scene.marker_xy else [])
    feet_px = camera.project(feet, *SIZE_PX)[owners, :2]
    elevation = np.full(mass.shape, camera.elevation_deg)
    votes = [np.log(mass + 1e-9), feet_px, np.full(feet_px.shape, 0.3), elevation, np.log(labels[owners] + 1e-9)]
    return perceive(votes, camera if given else None, scene.canonical_azimuth_deg if given else 0.0, SIZE_PX, 0.75)


def even_density():
    from mrt_bench.baselines.solver.hiding import DENSITY_SHAPE

    density = np.zeros(DENSITY_SHAPE)
    density[:, 8:32, 8:32] = 3 / 24**2
    return density


@pytest.mark.parametrize("data", ["strict_set", "marker_set"])
def test_perfect_votes_recover_the_scene_in_the_canonical_frame(request, data):
    from mrt_bench.baselines.solver.reasoning import conclude

    items = [item for item in mrt_bench.load(request.getfixturevalue(data), "train") if not item.record.hidden_objects]
    assert len(items) > 10
    for item in items[:60]:
        scene = item.scene
        seen = perfectly_seen(scene, scene.views[item.view_position].camera, given=item.camera is not None)
        turn = np.exp(-1j * math.radians(scene.canonical_azimuth_deg))
        true = np.sort([complex(*each.position[:2]) * turn for each in scene.objects])
        np.testing.assert_allclose(np.sort([complex(*each.xy) for each in seen.detections]), true, atol=1e-4)
        assert next(iter(conclude(seen, item.record.program, even_density()).odds)) == item.answer


HIDING = Scene(
    "test",
    0,
    (
        thing("large blue rubber cube", 1.5, 1.5),
        thing("small red metal sphere", 0.6, 0.6),
        thing("small green metal cylinder", 2.0, -2.5),
    ),
    (),
    0.0,
)


def test_a_question_about_a_hidden_object_is_answered_from_where_it_could_hide():
    from mrt_bench.baselines.solver.diagnosis import cause_in_scene
    from mrt_bench.baselines.solver.reasoning import UNSEEN, conclude

    seen = perfectly_seen(HIDING, Camera.orbit(45, 20))
    assert len(seen.detections) == 2
    program = chain("color red", "unique", "relate left", "count")
    odds, things = conclude(seen, program, even_density())
    assert next(iter(odds)) == execute(program, HIDING.objects, 0.0) == "1"
    x, y, _ = things[UNSEEN].position
    assert things[UNSEEN].color == "red" and x < 1.5 and abs(x - y) < 1  # behind the cube, along the line of sight
    assert cause_in_scene(program, "1", HIDING, [False, True, False], seen) == "hidden object"
    assert cause_in_scene(program, "1", HIDING, [False, False, False], seen) == "detection"


def test_a_misplaced_object_is_blamed_on_position():
    from mrt_bench.baselines.solver.diagnosis import cause_in_scene

    seen = perfectly_seen(HIDING, Camera.orbit(-100, 30))
    cube = min(seen.detections, key=lambda each: math.dist(each.xy, (1.5, 1.5)))
    cube.xy[0] += 0.7
    program = chain("color green", "unique", "relate front", "count")
    assert cause_in_scene(program, "0", HIDING, [False] * 3, seen) == "position"


@pytest.mark.parametrize("seed", range(10))
def test_the_search_sums_what_listing_every_scene_would(seed, monkeypatch):
    from mrt_bench.baselines.solver import reasoning
    from mrt_bench.baselines.solver.detector import LABEL_SLICES

    for name, value in {"NEGLIGIBLE": 0, "MAX_RUNS": 10**4}.items():
        monkeypatch.setattr(reasoning, name, value)
    rng, shapes = np.random.default_rng(seed), ATTRIBUTES["shape"]
    seen = perfectly_seen(HIDING, Camera.orbit(-100, 30))
    chances, odds = rng.dirichlet([2] * 3, 3), np.exp(rng.normal(1, 1.5, 3))
    for detection, row in zip(seen.detections, chances, strict=True):
        detection.labels[LABEL_SLICES["shape"]] = (*row, 0)
    seen.detections[:] = [each._replace(odds=o) for each, o in zip(seen.detections, odds, strict=True)]
    program, expected = chain("shape cube", "unique", "relate left", "count"), Counter()
    for choice in itertools.product([None, 0, 1, 2], repeat=3):
        present = [(n, shape) for n, shape in enumerate(choice) if shape is not None]
        objects = [thing(f"large red metal {shapes[shape]}", *seen.detections[n].xy) for n, shape in present]
        if (answer := execute(program, objects, 0.0)) is not None:
            expected[answer] += math.prod(odds[n] * chances[n, shape] for n, shape in present)
    found = reasoning.conclude(seen, program, 0 * even_density()).odds
    shares = [{answer: each / sum(table.values()) for answer, each in table.items()} for table in (found, expected)]
    assert shares[0] == pytest.approx(shares[1])


@pytest.mark.parametrize("data", ["standard_set", "marker_set"])
def test_it_gets_nothing_but_image_camera_and_text(baseline, request, data):
    data = request.getfixturevalue(data)
    printed = baseline("run", "scene-solver", "--data", data, *TINY, "--steps", 8, "--out", "run")
    result = json.loads(Path("run/result-test.json").read_text())
    causes = [share for title, share in result["measures"].items() if title.startswith("Wrong by")]
    assert len(causes) == 4 and sum(causes) == pytest.approx(1 - result["accuracy"]) and "Exact programs" in printed
    assert "trained on scene labels: not like for like" in baseline("table", "run")

    run("mrt-export", "--data", data, "--format", "clevr", "--hide-answers", "--out", "export")
    run("mrt-import", "export", "--data", "hidden")
    assert "cannot be scored" in baseline("run", "scene-solver", "--data", "hidden", "--weights", "run")
    assert Path("predictions.json").read_bytes() == Path("run/predictions.json").read_bytes()

    picture = baseline("explain", "run", "test-000000-0", "--data", "hidden").strip()
    assert Image.open(picture).width > 1000
    assert "is a scene" in baseline("explain", "run", "0", "--data", data, status=2)
    Path("mine.png").write_text("mine")
    assert "--overwrite" in baseline("explain", "run", "test-0-0", "--data", data, "--out", "mine.png", status=2)


def test_it_refuses_pictures_of_another_shape_and_missing_cameras(baseline, mini_set, marker_set):
    baseline("run", "scene-solver", "--data", mini_set, *TINY, "--steps", 2, "--split", "val", "--out", "run")
    assert "needs the camera" in baseline("run", "scene-solver", "--data", marker_set, "--weights", "run", status=2)
    run("mrt-render", "--data", "wide", "--engine", "baked", "--scenes", 1, "--views", 1, "--resolution", "64x32")
    run("mrt-questions", "--data", "wide")
    assert "proportions" in baseline("run", "scene-solver", "--data", "wide", "--weights", "run", status=2)
