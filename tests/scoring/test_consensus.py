import csv
import json
import random

import numpy as np
import pytest
from commands import run
from hypothesis import given
from hypothesis import strategies as st
from vqa_files import file_names

import mrt_bench
from mrt_bench.dataset.store import Store
from mrt_bench.errors import UserError
from mrt_bench.questions.record import Question
from mrt_bench.scoring.free_form import consensus_credit, normalise_free_form
from mrt_bench.scoring.marking import true_answer


def left_out_in_turn(answer, said):
    return np.mean([min((said[:n] + said[n + 1 :]).count(answer) / 3, 1) for n in range(len(said))])


@pytest.mark.parametrize(
    ("raw", "read"),
    [
        *[("Yes.", "yes"), (True, "yes"), ("Two", "2"), (2, "2"), (np.float32(2), "2"), ("none", "0")],
        *[("the  Red\tball", "red ball"), ("T-shirt", "t shirt"), ("black, white", "black white"), ("1,000", "1000")],
        *[("2.5", "2.5"), ("10:30", "10:30"), ("U.S.", "us"), ("dont know", "don't know"), ("were", "were")],
        *[("A", "a"), ("?", "?"), ("eleven", "eleven"), ("grey", "grey"), ("true", "true")],
        *[("Cafe\u0301", "caf\u00e9"), ("\uff54wo", "2")],
        *[(" ", None), (None, None), (float("nan"), None), (["yes"], None)],
    ],
)
def test_spelling(raw, read):
    assert normalise_free_form(raw) == read


@given(st.lists(st.sampled_from([*"aT1 .,-?'/", "the", "two", "dont", "İ"])).map("".join))
def test_a_normalised_answer_stays_as_it_is(text):
    once = normalise_free_form(text)
    assert normalise_free_form(once) == once


@given(st.lists(st.sampled_from("abc"), min_size=2, max_size=12))
def test_credit_is_the_mean_with_each_person_left_out(said):
    assert consensus_credit("a", said) == pytest.approx(left_out_in_turn("a", said))


def test_the_published_steps_of_credit():
    assert [consensus_credit("a", ["a"] * n + ["b"] * (10 - n)) for n in range(6)] == [0, 0.3, 0.6, 0.9, 1, 1]


def test_a_vocabulary_keeps_free_form_answers():
    assert true_answer(Question("", 0, "", "", "Ball", human_answers=("ball",) * 10)) == "ball"
    assert true_answer(Question("", 0, "", "", "Ball")) == "sphere"


def test_results_in_vqas_own_format(vqa_set, tmp_path):
    annotations = json.loads((vqa_set.parent / "source" / file_names("val")[1]).read_text())["annotations"]
    rng, results, credits = random.Random(0), [], {}
    for annotation in annotations[1:]:
        truth, said = annotation["multiple_choice_answer"], [each["answer"] for each in annotation["answers"]]
        wrong = {"yes": "no", "no": "yes"}.get(truth) or next((a for a in said if a in ("4", "brown", "toy")), "sphere")
        answer = rng.choice([truth, wrong, wrong])
        results.append({"question_id": annotation["question_id"], "answer": f"The {answer.upper()}."})
        said = [each if each == wrong else truth for each in said]  # the rest are spellings of the truth
        credits.setdefault(annotation["answer_type"], []).append(left_out_in_turn(answer, said))
    credits[annotations[0]["answer_type"]].append(0)
    (file := tmp_path / "results.json").write_text(json.dumps(results))

    outputs = ("--report", tmp_path / "report.html", "--csv", tmp_path / "rows.csv")
    score = json.loads(run("mrt-score", file, "--data", vqa_set, "--split", "val", "--json", *outputs).stdout)
    total = sum(map(sum, credits.values()))
    assert (score["correct"], score["accuracy"]) == pytest.approx((total, total / 32))
    assert (score["task"], score["missing"], score["unparsed"]) == ("vqa", 1, 0)
    assert score["interval"][0] < score["accuracy"] < score["interval"][1]
    by_type = {name: group["accuracy"] for name, group in score["by_type"].items()}
    assert by_type == pytest.approx({name: np.mean(credits[name]) for name in ("yes/no", "number", "other")})
    rows = list(csv.DictReader((tmp_path / "rows.csv").read_text("utf-8-sig").splitlines()))
    assert sum(float(row["credit"]) for row in rows) == pytest.approx(total)
    assert {row["outcome"] for row in rows} == {"correct", "partial", "wrong", "missing"}
    assert "Credit: 0." in (tmp_path / "report.html").read_text()

    truths = {question.question_id: question.answer for question in Store(vqa_set).questions("val")}
    assert mrt_bench.score(truths, vqa_set, "val", against=file).against.difference == pytest.approx(1 - total / 32)
    with pytest.raises(UserError, match="check --split"):
        mrt_bench.score(file, vqa_set, "test")
