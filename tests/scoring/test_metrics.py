import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mrt_bench
from mrt_bench.dataset.store import Store
from mrt_bench.questions.record import Question
from mrt_bench.scoring.bootstrap import scene_bootstrap
from mrt_bench.scoring.matching import Replies
from mrt_bench.scoring.metrics import Outcomes, angle_sector_deg, measure


def question(number, answer, kind, critical, blind, egocentric, angle_deg, hidden):
    return Question(
        f"test-{number}", number // 2, "cam0", "?", answer, template=f"family{number % 2}", question_type=kind,
        relation_count=number % 3, rotation_critical=critical, blind_answer=blind, egocentric_answer=egocentric,
        angle_deg=angle_deg, hidden_objects=hidden,
    )  # fmt: skip


QUESTIONS = [
    question(0, "yes", "exist", False, "yes", "yes", 5.0, 0),
    question(1, "no", "exist", True, "yes", "yes", 170.0, 0),
    question(2, "2", "count", True, "2", None, -179.0, 1),
    question(3, "3", "count", True, "1", "0", 100.0, 2),
    question(4, "yes", "exist", False, "yes", "yes", -14.0, 5),
    question(5, "1", "count", False, "1", "1", -80.0, 0),
]
ANSWERS = {0: "Yes", 1: True, 2: "two", 3: "25", 4: "yes or no"}


def counts(groups):
    return {name: (group.correct, group.questions) for name, group in groups.items()}


def test_a_score_worked_out_on_paper():
    score = measure(Outcomes(QUESTIONS, Replies(ANSWERS, {})), "test", "yes")
    assert (score.correct, score.questions, score.missing, score.unparsed, score.scenes) == (2, 6, 1, 1, 3)
    assert (score.accuracy, score.majority, score.camera_blind, score.egocentric) == (2 / 6, 2 / 6, 4 / 6, 3 / 6)
    critical = score.rotation_critical
    assert (critical.accuracy, critical.majority, critical.camera_blind) == (1 / 3, 0, 1 / 3)
    assert counts(score.by_type) == {"count": (1, 3), "exist": (1, 3)}
    assert counts(score.by_family) == {"family0": (2, 3), "family1": (0, 3)}
    assert counts(score.by_relations) == {"0": (1, 2), "1": (0, 2), "2": (1, 2)}
    assert counts(score.by_angle) == {"-90": (0, 1), "0": (1, 2), "90": (0, 1), "180": (1, 2)}
    assert counts(score.by_occlusion) == {"0": (1, 3), "1": (1, 1), "2+": (0, 2)}
    assert (score.egocentric_errors.egocentric, score.egocentric_errors.errors) == (1, 2)
    assert [(e.question_id, e.answer) for e in score.unparsed_examples] == [("test-4", "'yes or no'")]
    assert score.consistency is None


def test_other_views_give_consistency_and_leave_the_headline():
    others = {(0, "cam1"): True, (1, "cam1"): "yes", (1, "cam2"): "no", (4, "cam1"): "yes or no", (5, "cam1"): "1"}
    score = measure(Outcomes(QUESTIONS, Replies(ANSWERS, others)), "test", "yes")
    assert (score.correct, score.missing) == (2, 1)
    views = score.consistency
    assert (views.questions, views.answers, views.consistent, views.accuracy) == (3, 7, 1 / 3, 3 / 7)
    assert views.pairwise == pytest.approx((1 + 1 / 3 + 0) / 3)


def test_what_is_unknown_is_not_reported_as_zero():
    bare = [Question("test-0", 0, "cc", "?", "yes"), Question("test-1", 0, "cc", "?", "no")]
    score = measure(Outcomes(bare, Replies({0: "yes"}, {})), "test", None)
    assert score.accuracy == 0.5
    assert {score.interval, score.majority, score.camera_blind, score.egocentric, score.egocentric_errors} == {None}
    assert not (score.by_type or score.by_angle or score.by_occlusion or score.rotation_critical)


@given(st.floats(-180, 180))
def test_an_angle_lies_in_its_sector(angle_deg):
    middle = angle_sector_deg(angle_deg)
    assert middle in range(-150, 181, 30)
    assert abs((angle_deg - middle + 180) % 360 - 180) <= 15 + 1e-9


@pytest.mark.parametrize("lowest", [0, -1])
def test_the_interval_is_that_of_resampling_scenes_one_by_one(lowest):
    rng = np.random.default_rng(1)
    by_scene = [np.full(rng.integers(1, 8), rng.integers(lowest, 2)) * (rng.random() < 0.9) for _ in range(200)]
    scenes = np.repeat(np.arange(200) * 3, [len(values) for values in by_scene])
    means = [np.concatenate([by_scene[i] for i in rng.integers(0, 200, 200)]).mean() for _ in range(3000)]
    low, high = np.quantile(means, [0.025, 0.975])
    values = np.concatenate(by_scene)
    assert scene_bootstrap(values, scenes) == pytest.approx((low, high), abs=0.05 * (high - low))
    assert scene_bootstrap(values, scenes) == scene_bootstrap(values, scenes)
    as_if_independent = scene_bootstrap(values, np.arange(len(values)))
    assert as_if_independent[1] - as_if_independent[0] < 0.6 * (high - low)


def test_the_difference_is_paired(standard_set):
    truth = {q.question_id: q.answer for q in Store(standard_set).questions("test")}
    # Both fail whole scenes, but in each of the others ours gets exactly one question more.
    ours = {i: answer for i, answer in truth.items() if int(i.split("-")[1]) < 5 or i.split("-")[2] == "0"}
    theirs = {i: answer for i, answer in ours.items() if i.split("-")[2] != "0"}
    score = mrt_bench.score(ours, standard_set, against=theirs)
    assert score.interval[1] - score.interval[0] > 0.3
    assert (score.against.difference, score.against.interval) == (0.2, (0.2, 0.2))
    assert (score.against.only_this_correct, score.against.only_other_correct) == (10, 0)


def test_the_loaders_items_on_every_view_score_on_the_fixed_one(standard_set):
    fixed = {item.question_id: item.view for item in mrt_bench.load(standard_set)}
    records = [
        {"question_id": i.question_id, "view": i.view, "answer": i.answer if i.view == fixed[i.question_id] else 99}
        for i in mrt_bench.load(standard_set, mode="all-views")
    ]
    score = mrt_bench.score(records, standard_set)
    assert (score.accuracy, score.consistency.consistent, score.consistency.accuracy) == (1, 0, 1 / 4)
