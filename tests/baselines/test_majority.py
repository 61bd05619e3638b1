import json
from collections import Counter

import msgspec
import pytest
from commands import refusal, run

import mrt_bench
from mrt_bench.baselines import run as running
from mrt_bench.baselines.request import Request
from mrt_bench.dataset.store import Store
from mrt_bench.dataset.writer import StoreWriter, locked
from mrt_bench.errors import UserError


def run_baseline(name, store, split, out, overwrite=False):
    return running.run_baseline(Request(name, store, split, out, overwrite, trains=False)).path


def with_answers(root, split, answer):
    store = Store(root)
    questions = [msgspec.structs.replace(q, answer=answer) for q in store.questions(split)]
    with locked(root):
        StoreWriter(root).put_questions(split, 0, store.scene_count(split), questions)
    return root


def test_the_users_path_as_typed(mini_set, copy_of, tmp_path):
    store = Store(copy_of(mini_set, "mrt-data"))
    printed = run("mrt-baseline", "run", "majority", cwd=tmp_path).stdout
    counts = Counter(q.answer for q in store.questions("train"))
    (answer,) = set(json.loads((tmp_path / "predictions.json").read_text()).values())
    assert counts[answer] == max(counts.values())
    score = json.loads(run("mrt-score", "predictions.json", "--json", cwd=tmp_path).stdout)
    truth = [q.answer for q in store.questions("test")]
    assert score["accuracy"] == score["majority"] == truth.count(answer) / len(truth)
    assert f"{score['accuracy']:.2%}" in printed


def test_it_is_fitted_on_train_alone(standard_set, copy_of, tmp_path):
    root = with_answers(with_answers(copy_of(standard_set), "train", "cyan"), "test", "red")
    path = run_baseline("majority", Store(root), "test", tmp_path)
    assert set(json.loads(path.read_text()).values()) == {"cyan"}
    assert mrt_bench.score(path, root).majority == 0


def test_it_replaces_only_what_it_wrote(standard_set, strict_set, tmp_path):
    for root in (standard_set, standard_set, strict_set):
        path = run_baseline("majority", Store(root), "test", tmp_path)
        assert mrt_bench.score(path, root).missing == 0
    mine = json.dumps(dict.fromkeys(json.loads(path.read_text()), "cube"))
    path.write_text(mine)
    assert "--overwrite" in refusal("mrt-baseline", "run", "majority", "--data", strict_set, cwd=tmp_path)
    assert path.read_text() == mine
    run_baseline("majority", Store(strict_set), "test", tmp_path, overwrite=True)
    assert path.read_text() != mine


def test_hidden_answers_get_predictions_and_no_score(standard_set, copy_of, tmp_path):
    root = with_answers(copy_of(standard_set), "test", None)
    printed = run("mrt-baseline", "run", "majority", "--data", root, "--out", tmp_path / "out").stdout
    assert "cannot be scored" in printed
    assert mrt_bench.score(tmp_path / "out" / "predictions.json", standard_set).missing == 0
    assert "hides the answers" in refusal("mrt-score", tmp_path / "out" / "predictions.json", "--data", root)


def test_true_answers_in_another_spelling(standard_set, copy_of, tmp_path):
    root = with_answers(with_answers(copy_of(standard_set), "train", "Grey"), "test", "grey")
    score = mrt_bench.score(run_baseline("majority", Store(root), "test", tmp_path), root)
    assert score.accuracy == score.majority == 1
    with pytest.raises(UserError, match="not one of CLEVR's"):
        mrt_bench.score(["cone"] * 50, with_answers(root, "test", "cone"))


def test_list():
    assert run("mrt-baseline", "list").stdout.startswith("majority ")
