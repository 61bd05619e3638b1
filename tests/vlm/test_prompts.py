"""A reader who follows the prompt to the letter gets the stored answer."""

import cmath
import math
import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrt_bench.dataset.store import Store
from mrt_bench.questions.executor import execute
from mrt_bench.questions.record import Question
from mrt_bench.scenes.objects import SceneObject
from mrt_bench.scoring.metrics import angle_sector_deg
from mrt_bench.scoring.subset import balanced_subset
from mrt_bench.vlm import prompts

mrt = pytest.importorskip("mrt_bench.vlm.task").mrt

READER_AZIMUTH_DEG = -90  # where x runs to the reader's right, and y away from them


def asked(root, control=None):
    store = Store(root)
    for sample, question in zip(mrt(str(root), "train", control).dataset, store.questions("train"), strict=True):
        yield sample.input, question, store.scene("train", question.scene_index)


def viewer_azimuth_deg(prompt):
    degrees, hand, sense = re.search(r"walk (\d+) degrees .* to your (left|right) \((\w+) as seen", prompt).groups()
    assert sense == {"right": "counterclockwise", "left": "clockwise"}[hand]
    azimuth_deg = READER_AZIMUTH_DEG + int(degrees) * (1 if hand == "right" else -1)
    place = cmath.rect(1, math.radians(azimuth_deg))
    side = re.search(r"is on the (.*) side", prompt)[1].split()
    share = math.sin(math.pi / 8)
    holds = {"right": place.real, "left": -place.real, "far": place.imag, "near": -place.imag}
    assert set(side) == {word for word, amount in holds.items() if amount > share}
    return azimuth_deg


def as_seen(scene, view_name):
    """By the camera's own matrix, which the prompt does not use."""
    right, _, forward = scene.views[scene.view_position(view_name)].camera.world_to_camera[:3, :3]
    away = forward * (1, 1, 0) / np.hypot(*forward[:2])
    return [replace(o, position=(right @ o.position, away @ o.position, o.position[2])) for o in scene.objects]


def listed(prompt):
    rows = re.findall(r"^- (.*) at x = (\S+), y = (\S+)$", prompt, re.MULTILINE)
    objects = [SceneObject(*name.split(), (float(x), float(y), 0), 0) for name, x, y in rows if name != "orange cone"]
    return objects, [math.degrees(math.atan2(float(y), float(x))) for name, x, y in rows if name == "orange cone"]


@pytest.mark.parametrize("name", ["standard_set", "strict_set"])
def test_the_turn_in_the_prompt_gives_the_stored_answer(name, request):
    wrong_way = 0
    for prompt, question, scene in asked(request.getfixturevalue(name)):
        objects, azimuth_deg = as_seen(scene, question.view), viewer_azimuth_deg(prompt)
        assert execute(question.program, objects, azimuth_deg) == question.answer
        assert question.text in prompt
        assert question.answer in re.search(r"Allowed answers: (.*)\.", prompt)[1].split(", ")
        wrong_way += execute(question.program, objects, 2 * READER_AZIMUTH_DEG - azimuth_deg) != question.answer
    assert wrong_way > 50  # so the direction is put to the test


def test_the_text_control_can_be_solved_from_its_words_alone(strict_set):
    for prompt, question, _ in asked(strict_set, "text"):
        assert execute(question.program, listed(prompt)[0], viewer_azimuth_deg(prompt)) == question.answer


def test_with_a_marker_the_prompt_points_to_the_cone_and_gives_no_angle(marker_set):
    for prompt, _, _ in asked(marker_set):
        assert "behind the orange cone" in prompt
        assert "degrees" not in prompt
    for prompt, question, _ in asked(marker_set, "text"):
        objects, (cone_azimuth_deg,) = listed(prompt)
        assert execute(question.program, objects, cone_azimuth_deg) == question.answer


def test_the_canonical_control_asks_for_no_turn(standard_set):
    for prompt, question, scene in asked(standard_set, "canonical"):
        assert "from your own viewpoint" in prompt
        assert execute(question.program, as_seen(scene, "cc"), READER_AZIMUTH_DEG) == question.answer


@given(st.floats(-180, 180))
def test_any_angle_is_stated_to_half_a_degree(angle_deg):
    stated_deg = viewer_azimuth_deg(prompts.viewpoint(angle_deg, canonical=False, marker=False)) - READER_AZIMUTH_DEG
    assert abs(math.remainder(stated_deg + angle_deg, 360)) <= 0.5 + 1e-9


def test_the_words_of_version_1():
    """If this fails, raise PROMPT_VERSION: results of different prompts must not pass for the same."""
    viewer = prompts.viewpoint(-130.2, canonical=False, marker=False)
    assert (prompts.PROMPT_VERSION, prompts.build_prompt(prompts.PICTURE, viewer, "Which shape?", "cube")) == (
        1,
        "The picture shows objects on a floor. Shiny objects are metal, and matte ones are rubber.\n\n"
        "Answer from the viewpoint of another viewer, not from your own. To reach the viewer, you would walk 130 "
        "degrees around the center of the scene to your right (counterclockwise as seen from above). So the viewer is "
        "on the far right side of the scene as you see it, and faces its center.\n\n"
        'Judge by the centers of the objects: "left" and "right" mean further to the viewer\'s left and right, '
        '"in front" means nearer to the viewer, and "behind" means farther from the viewer.\n\n'
        "Question: Which shape?\nAllowed answers: cube, sphere, cylinder.\n"
        'End your reply with "Answer:" and one allowed answer.',
    )


def test_a_subset_is_balanced_seeded_and_nested():
    rng = np.random.default_rng(0)
    kinds = rng.choice(list("abcde"), 4000, p=[0.5, 0.2, 0.1, 0.1, 0.1])
    angles = rng.uniform(-180, 180, 4000)
    questions = [
        Question(str(n), n, "cam0", "", question_type=kind, angle_deg=angle)
        for n, (kind, angle) in enumerate(zip(kinds, angles, strict=True))
    ]
    subset = balanced_subset(questions, 200, seed=0)
    assert set(Counter(question.question_type for question in subset).values()) == {40}
    assert set(Counter(angle_sector_deg(question.angle_deg) for question in subset).values()) == {16, 17}
    assert set(Counter((q.question_type, angle_sector_deg(q.angle_deg)) for q in subset).values()) == {3, 4}
    assert set(balanced_subset(questions, 50, seed=0)) < set(subset)
    assert len(set(balanced_subset(questions, 200, seed=1)) & set(subset)) < 50
    assert balanced_subset(questions, 10**9, seed=0) == questions
