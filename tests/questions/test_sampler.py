from collections import Counter, defaultdict
from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest
from question_helpers import ask, naive_answer, naive_frame_answers, naive_outputs

from mrt_bench.questions.facts import rarest_answer
from mrt_bench.questions.record import ANSWERS, Node
from mrt_bench.scenes.camera import Camera
from mrt_bench.scenes.scene import View


@pytest.mark.parametrize("made", ["paper_questions", "strict_questions", "questions_of_all_families"])
def test_stored_fields_agree_with_an_independent_executor(made, scenes, request):
    questions = request.getfixturevalue(made)
    assert set(Counter(question.scene_index for question in questions).values()) == {10}
    for field in ("question_id", "text", "program"):
        assert len({(q.scene_index, getattr(q, field)) for q in questions}) == len(questions)
    for question in questions:
        scene = scenes[question.scene_index]
        answers = naive_frame_answers(question.program, scene)
        votes = Counter(filter(None, answers))
        assert question.answer == answers[0]
        assert question.answer in ANSWERS
        assert question.rotation_critical == (max(votes.values()) <= votes.total() / 2)
        assert votes[question.blind_answer] == max(votes.values())
        assert question.view == "cam0"
        assert question.egocentric_answer == naive_answer(
            question.program, scene.objects, scene.views[1].camera.azimuth_deg
        )


def test_every_family_is_asked_equally_often(paper_questions, questions_of_all_families):
    for questions, families in ((paper_questions, 44), (questions_of_all_families, 90)):
        counts = Counter(question.template for question in questions)
        assert len(counts) == families
        assert max(counts.values()) - min(counts.values()) <= 2


def test_paper_is_near_the_original(paper_questions):
    by_family = defaultdict(Counter)
    for question in paper_questions:
        by_family[question.template][question.answer] += 1
    total = len(paper_questions)
    assert fmean(len(q.text.split()) for q in paper_questions) == pytest.approx(23.1, rel=0.1)
    assert fmean(len(q.program) for q in paper_questions) == pytest.approx(14.5, rel=0.1)
    assert max(Counter(q.answer for q in paper_questions).values()) / total == pytest.approx(0.245, abs=0.03)
    assert sum(max(answers.values()) for answers in by_family.values()) / total == pytest.approx(0.445, abs=0.03)
    assert fmean(q.blind_answer == q.answer for q in paper_questions) == pytest.approx(0.837, abs=0.03)
    assert fmean(q.rotation_critical for q in paper_questions) == pytest.approx(0.30, abs=0.03)
    for answers in by_family.values():
        first, second = sorted(answers.values(), reverse=True)[:2]
        assert first <= 1.1 * second + 1


def test_no_question_names_the_attribute_that_it_asks_about(questions_of_all_families, strict_questions):
    """The original let a size comparison name the size of a compared object."""
    checked = 0
    for question in questions_of_all_families + strict_questions:
        for node in question.program:
            verb, _, attribute = node.function.partition("_")
            if verb in ("query", "same"):
                checked += 1
                node = question.program[question.program[node.inputs[0]].inputs[0]]
                while node.function.startswith("filter"):
                    assert node.function != f"filter_{attribute}", question.text
                    node = question.program[node.inputs[0]]
    assert checked > 1000


def test_compared_objects_differ_and_both_relations_of_an_and_matter(paper_questions, scenes):
    for question in paper_questions:
        scene, program = scenes[question.scene_index], question.program
        if question.template.startswith("comparison/"):
            outputs = naive_outputs(program, scene.objects, scene.canonical_azimuth_deg)
            assert len({outputs[program[query].inputs[0]] for query in program[-1].inputs}) == 2
        if question.template.startswith("single_and/"):
            for position in (p for p, node in enumerate(program) if node.function == "relate"):
                shorter = (*program[:position], Node("scene"), *program[position + 1 :])
                assert naive_frame_answers(shorter, scene)[0] != question.answer


def test_a_count_is_never_compared_with_itself(questions_of_all_families):
    def meaning(program, position):
        function, inputs, values = program[position]
        return function, values, [meaning(program, source) for source in inputs]

    for question in questions_of_all_families:
        if len(inputs := question.program[-1].inputs) == 2:
            assert meaning(question.program, inputs[0]) != meaning(question.program, inputs[1])


def test_strict_questions_need_the_rotation(strict_questions, scenes):
    answers = [naive_frame_answers(q.program, scenes[q.scene_index]) for q in strict_questions]
    assert all(None not in four and max(Counter(four).values()) <= 2 for four in answers)
    shares = Counter(question.template for question in strict_questions)
    assert len(shares) == 44
    assert min(shares.values()) >= 0.005 * len(strict_questions)
    assert fmean(q.blind_answer == q.answer for q in strict_questions) < 0.48
    assert (
        fmean(rarest_answer(four, q.text) == q.answer for q, four in zip(strict_questions, answers, strict=True)) < 0.48
    )


@pytest.mark.parametrize("turn_deg", [90, 180, 270])
def test_strict_questions_are_the_same_whichever_frame_is_canonical(
    strict_questions, paper_questions, scenes, turn_deg
):
    """So nothing about a scene's questions, alone or together, can tell which it is."""
    turned = [replace(scene, canonical_azimuth_deg=scene.canonical_azimuth_deg + turn_deg) for scene in scenes[:40]]

    def seen(questions):
        return [(question.text, question.program, question.view) for question in questions[:400]]

    again = ask(turned, policy="strict")
    assert seen(again) == seen(strict_questions)
    assert [q.answer for q in again] != [q.answer for q in strict_questions[:400]]
    assert seen(ask(turned[:3])) != seen(paper_questions[:30])


def test_scored_views(scenes):
    others = [View(f"cam{n}", Camera.orbit(40 * n, 30), scorable=n != 0) for n in range(4)]
    scene = replace(scenes[0], views=(scenes[0].views[0], *others))
    sightings = np.full((5, len(scene.objects), 5), 50, np.int32)  # just enough at half the usual width
    sightings[2, 0, 0] = 49

    def views(policy, scene=scene, sightings=sightings):
        questions = ask([scene], policy=policy, per_scene=40, sightings=[sightings], resolution_px=(160, 120))
        return {(question.view, question.hidden_objects) for question in questions}

    assert views("paper") == {("cam1", 1), ("cam2", 0), ("cam3", 0)}
    assert views("strict") == {("cam2", 0), ("cam3", 0)}
    assert views("strict", sightings=sightings * 0) == set()
    assert views("paper", replace(scene, views=(View("cc", None, scorable=False),)), None) == {("cc", None)}


def test_seeds_repeat_and_differ(scenes, paper_questions):
    assert ask(scenes[:5]) == paper_questions[:50]
    assert not {q.text for q in ask(scenes[:5], seed=1)} & {q.text for q in paper_questions[:50]}


@pytest.mark.parametrize("policy", ["paper", "strict"])
def test_odd_scenes_end_with_known_answers(scenes, policy):
    thing = scenes[0].objects[0]
    twins = tuple(replace(thing, position=(x, x * x % 7, 0)) for x in range(25))
    for objects in ((thing,), twins[:2], (replace(thing, shape="cube", color="cyan"), *twins[1:])):
        for question in ask([replace(scenes[0], objects=objects)], policy=policy, per_scene=30):
            assert question.answer in ANSWERS
            assert question.answer == naive_answer(question.program, objects, scenes[0].canonical_azimuth_deg)
