import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from question_helpers import naive_answer

from mrt_bench.questions.executor import SIGNATURES, Frames, ProgramError, answer_text, check_program, execute
from mrt_bench.questions.facts import blind_answer, is_rotation_critical, rarest_answer
from mrt_bench.questions.record import Node
from mrt_bench.scenes.objects import ATTRIBUTES, SceneObject
from mrt_bench.scenes.relations import relationships


def trace(program, objects, azimuth_deg):
    """Each node's output as CLEVR's generator records it. None if the program is ill posed."""
    outputs, failed = Frames(objects, (azimuth_deg,)).run(program)
    plain = {
        "set": lambda bits: [n for n in range(len(objects)) if bits >> n & 1],
        "object": lambda bits: bits.bit_length() - 1,
    }
    kinds = (SIGNATURES[node[0]].output for node in program)
    return (
        None
        if failed
        else [plain.get(kind, lambda each: each[0])(out) for kind, out in zip(kinds, outputs, strict=True)]
    )


def world(scene):
    objects = [SceneObject(*(o[name] for name in ATTRIBUTES), tuple(o["3d_coords"]), 0) for o in scene["objects"]]
    x, y, _ = scene["directions"]["front"]
    return objects, math.degrees(math.atan2(y, x))


def test_relations_agree_with_every_released_scene(released):
    assert len(released[0]) == 100
    for scene in released[0]:
        assert relationships(*world(scene)) == scene["relationships"]


def test_answers_and_every_node_agree_with_the_original_generator(released):
    scenes, questions = released
    assert len(questions) == 1000
    for question in questions:
        program = tuple(Node(n["type"], tuple(n["inputs"]), tuple(n["value_inputs"])) for n in question["program"])
        objects, azimuth_deg = world(scenes[question["image_index"]])
        assert execute(program, objects, azimuth_deg) == answer_text(question["answer"])
        assert trace(program, objects, azimuth_deg) == [node["_output"] for node in question["program"]]


@given(data=st.data(), azimuths_deg=st.lists(st.floats(-360, 360), min_size=1, max_size=6))
def test_any_program_in_any_frames_agrees_with_plain_sets(questions_of_all_families, scenes, data, azimuths_deg):
    start = data.draw(st.integers(0, len(questions_of_all_families) - 20))
    for question in questions_of_all_families[start : start + 20]:
        for objects in (scenes[question.scene_index].objects, scenes[start % len(scenes)].objects, ()):
            expected = [naive_answer(question.program, objects, azimuth_deg) for azimuth_deg in azimuths_deg]
            assert Frames(objects, azimuths_deg).answers(question.program) == expected


def test_a_half_turn_swaps_left_and_right():
    cube = SceneObject("large", "red", "metal", "cube", (0, 0, 0.7), 0)
    ball = SceneObject("large", "blue", "metal", "sphere", (0, -2, 0.7), 0)  # on the left, seen from +x
    program = (
        Node("scene"),
        Node("filter_shape", (0,), ("cube",)),
        Node("unique", (1,)),
        Node("relate", (2,), ("left",)),
        Node("unique", (3,)),
        Node("query_color", (4,)),
    )
    assert Frames([cube, ball], (0, 90, 180, 270)).answers(program) == ["blue", None, None, None]
    assert trace(program, [cube, ball], 0) == [[0, 1], [0], 0, [1], 1, "blue"]
    assert trace(program, [cube, ball], 180) is None


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        ((), "1 to 1000 nodes"),
        ((Node("scene"),), "not an answer"),
        ((Node("scene"), Node("sum", (0,))), "node 1 .* not a known function"),
        ((Node("scene"), Node("count", (1,))), "not an earlier node"),
        ((Node("scene"), Node("count", (-1,))), "not an earlier node"),
        ((Node("scene"), Node("count", (0, 0))), "takes 1 input"),
        ((Node("scene"), Node("count", (0,), ("red",))), "takes no value"),
        ((Node("scene"), Node("query_color", (0,))), "kind object"),
        ((Node("scene"), Node("filter_color", (0,), ("cube",))), "takes one of gray"),
    ],
)
def test_malformed_programs_are_refused(program, cause):
    with pytest.raises(ProgramError, match=cause):
        check_program(program)


@pytest.mark.parametrize(
    ("answers", "critical"),
    [
        ("aabb", True),
        ("aabc", True),
        ("aaab", False),
        ("ab--", True),
        ("aab-", False),
        ("a---", False),
        ("----", False),
    ],
)
def test_rotation_critical(answers, critical):
    assert is_rotation_critical([None if answer == "-" else answer for answer in answers]) is critical


def test_blind_solvers_ignore_the_order_of_frames():
    assert blind_answer(["1", "2", "2", None], "?") == "2"
    assert rarest_answer(["1", "2", "2", None], "?") == "1"
    guesses = [blind_answer(["yes", "no", "no", "yes"], f"{n}?") for n in range(20)]
    assert guesses == [blind_answer(["no", "yes", "yes", "no"], f"{n}?") for n in range(20)]
    assert set(guesses) == {"yes", "no"}
