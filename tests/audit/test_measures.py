from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mrt_bench.audit.floor import FloorTest
from mrt_bench.audit.geometry import Body, touch
from mrt_bench.audit.run import audit
from mrt_bench.audit.shortcuts import Observation, ShortcutCounts
from mrt_bench.dataset.store import Store
from mrt_bench.questions.executor import execute
from mrt_bench.questions.facts import HIDDEN_BELOW_PX


def body(shape, half_width, x, y, rotation_deg=0.0):
    return Body(shape, x, y, half_width, half_width, rotation_deg)


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        # CLEVR's spacing rule allows centres 1.65 apart, where two corners reach 1.98.
        (body("cube", 0.7, 0, 0, 45), body("cube", 0.7, 1.7, 0, 45), True),
        (body("cube", 0.7, 0, 0), body("cube", 0.7, 1.41, 0), False),
        (body("cube", 0.7, 0, 0), body("cube", 0.7, 0, 0, 45), True),  # no corner lies inside the other
        (body("cube", 0.7, 0, 0), body("cube", 0.35, 0, 0), True),
        # Spheres of radii R and r on a floor touch at 2 √(R r) = 0.99, though their outlines overlap from 1.05.
        (body("sphere", 0.7, 0, 0), body("sphere", 0.35, 1.0, 0), False),
        (body("sphere", 0.7, 0, 0), body("sphere", 0.35, 0.98, 0), True),
        (body("cylinder", 0.7, 0, 0), body("cylinder", 0.35, 1.04, 0), True),
    ],
)
def test_touching_on_paper(a, b, expected):
    assert touch(a, b) == touch(b, a) == expected


def inside(solid, points, growth):
    offset = points - (solid.x, solid.y, solid.z)
    flat = (offset[:, 0] + 1j * offset[:, 1]) * np.exp(-1j * np.radians(solid.rotation_deg))
    across = np.maximum(abs(flat.real), abs(flat.imag)) if solid.shape == "cube" else abs(flat)
    reach = np.hypot(across, offset[:, 2]) if solid.shape == "sphere" else np.maximum(across, abs(offset[:, 2]))
    return reach <= solid.half_width + growth


GRID = np.mgrid[-1.1:1.1:0.05, -1.1:1.1:0.05, 0:1.4:0.05].reshape(3, -1).T
SHAPES, HALF_WIDTHS = st.sampled_from(["cube", "sphere", "cylinder"]), st.sampled_from([0.35, 0.7])
TURNS, PLACES = st.integers(0, 89), st.integers(-18, 18).map(lambda tenths: tenths / 10)


@settings(max_examples=150)
@given(
    st.builds(body, SHAPES, HALF_WIDTHS, st.just(0), st.just(0), TURNS),
    st.builds(body, SHAPES, HALF_WIDTHS, PLACES, PLACES, TURNS),
)
def test_touching_agrees_with_a_grid_of_points(a, b):
    if touch(a, b):
        assert (inside(a, GRID, 0.05) & inside(b, GRID, 0.05)).any()
    else:
        assert not (inside(a, GRID, -1e-9) & inside(b, GRID, -1e-9)).any()


@pytest.mark.parametrize("scenes", [20, 200])
def test_the_floor_s_p_value_is_not_too_small_when_no_side_stands_out(scenes):
    rng, p_values = np.random.default_rng(0), []
    for _ in range(400):
        test = FloorTest()
        for harmonics in rng.exponential(0.3, (scenes, 4)) * np.exp(2j * np.pi * rng.random((scenes, 4))):
            test.add(harmonics)
        assert test.result().fault is None
        p_values.append(test.result().p_value)
    assert np.mean(np.array(p_values) < 0.05) < 0.08


def test_the_figures_match_a_plain_derivation(standard_set):
    store = Store(standard_set)
    egocentric = critical = hidden = 0
    blind_bounds, rarest_bounds = np.zeros(2), np.zeros(2)
    questions = list(store.questions("train"))
    for question in questions:
        scene = store.scene("train", question.scene_index)
        position = scene.view_position(question.view)
        azimuth_deg = scene.views[position].camera.azimuth_deg
        egocentric += execute(question.program, scene.objects, azimuth_deg) == question.answer
        votes = Counter(execute(question.program, scene.objects, turn) for turn in (-45, 45, 135, 225))
        del votes[None]
        critical += max(votes.values()) <= votes.total() / 2
        for bounds, pick in ((blind_bounds, max), (rarest_bounds, min)):  # with ties all lost, and all won
            tied = [answer for answer, count in votes.items() if count == pick(votes.values())]
            bounds += (tied == [question.answer], question.answer in tied)
        pixels = store.sightings(scene)[position, :, 0]
        visible = [thing for thing, count in zip(scene.objects, pixels, strict=True) if count >= HIDDEN_BELOW_PX / 4]
        hidden += execute(question.program, visible, -45) != question.answer
    found = audit(standard_set, sample=0, split="train").shortcuts
    assert found.scores["majority"].count == Counter(question.answer for question in questions).most_common(1)[0][1]
    assert found.scores["egocentric"].count == egocentric
    assert blind_bounds[0] < found.scores["camera_blind"].count < blind_bounds[1]
    assert rarest_bounds[0] < found.scores["rarest_answer"].count < rarest_bounds[1]
    assert sum(share.count for share in found.rotation_critical_by_family.values()) == critical
    assert (found.rotation_critical.count, found.rotation_critical.questions) == (critical, 190)
    assert found.depend_on_hidden_object.count == hidden > 0
    assert found.within_reach.share == (190 - hidden) / 190
    assert found.scores["question_only"].share is None  # it is never scored on what it learnt from


@pytest.mark.parametrize(("leaks", "low", "high"), [(True, 0.95, 1.0), (False, 0.42, 0.58)])
def test_the_question_only_solver_finds_a_word_that_gives_the_answer_away(leaks, low, high):
    rng, counts = np.random.default_rng(0), ShortcutCounts(None)
    for split in ("train", "test"):
        for colour, coin in rng.integers(2, size=(500, 2)):
            answer = ("yes", "no")[colour if leaks else coin]
            counts.add(split, [Observation(answer, "exist", "family", (f"1 {('red', 'blue')[colour]}",))])
    scores = counts.result().scores
    assert low <= scores["question_only"].share <= high
    assert scores["majority_by_family"].share < 0.55
