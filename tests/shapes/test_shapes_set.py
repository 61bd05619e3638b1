"""SHAPES, checked from its pixels and its words alone."""

import json
import re
from collections import Counter

import numpy as np
import pytest
from commands import refusal, run
from hypothesis import given
from hypothesis import strategies as st

import mrt_bench
from mrt_bench.dataset.store import Store
from mrt_bench.errors import UserError
from mrt_bench.shapes.build import grid_of
from mrt_bench.shapes.queries import split_queries

WORD = r"red|green|blue|circle|square|triangle"


def seen(image):
    """word -> [row, column] flags. A square fills its box, a circle 79% of it, and a triangle is bottom-heavy."""
    cells = {word: np.zeros((3, 3), bool) for word in WORD.split("|")}
    for row, column in np.ndindex(3, 3):
        cell = image[10 * row : 10 * row + 10, 10 * column : 10 * column + 10].astype(float)
        if not cell.any():
            continue
        channel = cell.sum((0, 1)).argmax()
        cover = cell[..., channel] / cell[..., channel].max()
        fill = cover.sum() / cover.sum(1).max() ** 2
        shape = "triangle" if cover[5:].sum() > 1.5 * cover[:5].sum() else "square" if fill > 0.92 else "circle"
        cells[("red", "green", "blue")[channel]][row, column] = cells[shape][row, column] = True
    return cells


def lies(relation, cells):
    """The cells that lie one step in that relation to the given ones."""
    padded = np.pad(cells, 1)
    return {"left": padded[1:4, 2:], "right": padded[1:4, :3], "above": padded[2:, 1:4], "below": padded[:3, 1:4]}[
        relation
    ]


@pytest.mark.parametrize("split", ["train", "val", "test"])
def test_answers_follow_from_the_pixels_and_the_words(shapes_set, split):
    for item in mrt_bench.load(shapes_set, split)[:424]:
        cells = seen(item.image)
        subject, landmark = re.findall(WORD, item.question)
        relations = re.findall("left|right|above|below", item.question)
        places = cells[landmark]
        for relation in reversed(relations):
            places = lies(relation, places)
        assert cells[subject].any()
        assert item.answer == ("yes" if (cells[subject] & places).any() else "no"), item

        outputs = []
        steps = {"find": cells.get, "transform": lies, "and": np.logical_and, "exist": np.any}
        for node in item.program:
            outputs.append(steps[node["function"]](*node["value_inputs"], *(outputs[i] for i in node["inputs"])))
        assert outputs[-1] == (item.answer == "yes")
        size, record = 4 + len(relations), item.record
        assert (len(outputs), record.layout_size, record.template) == (size, size, f"size-{size}")
        assert record.relation_count == len(relations)


def test_the_set_has_the_published_make_up(shapes_set):
    store = Store(shapes_set)
    questions = {split: list(store.questions(split, programs=False)) for split in ("train", "val", "test")}
    assert [len(own) for own in questions.values()] == [13_568, 1_024, 1_024]
    everything = [question for own in questions.values() for question in own]
    assert Counter(Counter(question.text for question in everything).values()) == {64: 244}
    assert np.mean([question.answer == "no" for question in everything]) == pytest.approx(0.63, abs=0.015)
    assert "is a red shape left of a circle" in {question.text for question in everything}
    assert (store.manifest.preset, store.manifest.resolution_px) == ("shapes", (30, 30))

    figures = [figure for scene in store.scenes("val") for figure in grid_of(scene)]
    assert len(figures) / (9 * 1024) == pytest.approx(0.8, abs=0.02)
    assert all(4.5 <= figure.width_px <= 5.5 or 6.75 <= figure.width_px <= 8.25 for figure in figures)
    item = mrt_bench.load(shapes_set, "val", mode="all-views")[5]
    assert item.image_bytes.startswith(b"\x89PNG")
    assert (item["image"].shape, item.camera, item.mask, item.boxes) == ((30, 30, 3), None, None, None)


@given(st.integers(0, 2**63 - 1))
def test_every_seed_splits_by_question_with_all_sizes_in_each_split(seed):
    queries = split_queries(seed)
    assert len({query.text for own in queries.values() for query in own}) == 244
    sizes = {split: Counter(len(query.program) for query in own) for split, own in queries.items()}
    assert sizes == {"train": {4: 26, 5: 126, 6: 60}, "val": {4: 5, 5: 9, 6: 2}, "test": {4: 5, 5: 9, 6: 2}}
    assert queries != split_queries(seed ^ 1)


def test_lost_shards_are_made_again_as_they_were(shapes_set, copy_of):
    root = copy_of(shapes_set)
    (root / "scenes/val-000000-001023.h5").unlink()
    (root / "questions/train-013312-013567.h5").write_bytes(b"damaged")
    assert "--seed 0, not 1" in refusal("mrt-render", "--data", root, "--preset", "shapes", "--seed", 1)
    run("mrt-render", "--data", root, "--preset", "shapes")
    run("mrt-questions", "--data", root)
    ours, theirs = Store(root), Store(shapes_set)
    assert all(ours.damage(shard) is None for shard in ours.manifest.shards)
    assert [ours.record("val", index) for index in (0, 1023)] == [theirs.record("val", index) for index in (0, 1023)]
    assert ours.question("train", 13_567) == theirs.question("train", 13_567)


def test_the_score_is_by_layout_size(shapes_set, tmp_path):
    questions = Store(shapes_set).questions("test")
    wrong = {"yes": "no", "no": "yes"}
    answers = {q.question_id: wrong[q.answer] if q.relation_count == 2 else q.answer for q in questions}
    (file := tmp_path / "answers.json").write_text(json.dumps(answers))
    text = run("mrt-score", file, "--data", shapes_set, "--report", tmp_path / "report.html").stdout
    assert re.search(r"Layout size\n +4 +320 +100.0%.*\n +5 +576 +100.0%.*\n +6 +128 +0.0%", text)
    page = (tmp_path / "report.html").read_text()
    assert "87.5% on SHAPES" in page and "Layout size" in page and page.count("<img") == 20
    assert not re.search("camera-blind|canonical view|rotation", text + page, re.IGNORECASE)
    by_size = mrt_bench.score(answers, shapes_set).to_dict()["by_size"]
    assert {size: group["correct"] for size, group in by_size.items()} == {"4": 320, "5": 576, "6": 0}


def test_view_and_majority_work(shapes_set, tmp_path):
    run("mrt-view", "test-000003-0", "--data", shapes_set, "--out", tmp_path / "page.html")
    assert mrt_bench.load(shapes_set)[3].question in (tmp_path / "page.html").read_text()
    run("mrt-baseline", "run", "majority", "--data", shapes_set, cwd=tmp_path)
    assert set(json.loads((tmp_path / "predictions.json").read_text()).values()) == {"no"}


def test_what_means_nothing_here_is_refused(shapes_set, tmp_path):
    new = ("--data", tmp_path / "new")
    assert "out --scenes, --marker." in refusal("mrt-render", *new, "--preset", "shapes", "--scenes", 5, "--marker")
    assert "Missing option '--scenes'" in refusal("mrt-render", *new)
    assert "15,616" in run("mrt-render", *new, "--preset", "shapes", "--dry-run").stdout
    data = ("--data", shapes_set)
    assert "--preset shapes, not standard" in refusal("mrt-render", *data, "--scenes", 5)
    assert "leave out --per-scene, --seed." in refusal("mrt-questions", *data, "--per-scene", 10, "--seed", 2)
    entry = ("add", __file__, "--name", "n", "--supervision", "answers", "--compute", "c")
    for command in (("mrt-audit",), ("mrt-export",), ("mrt-leaderboard", *entry)):
        assert "holds SHAPES" in refusal(*command, *data, cwd=tmp_path)
    assert not any(tmp_path.iterdir())
    with pytest.raises(UserError, match="two views"):
        mrt_bench.load(shapes_set, mode="pairs")[0]
