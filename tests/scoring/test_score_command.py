import base64
import csv
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from commands import refusal, run

import mrt_bench
from mrt_bench.dataset.store import Store
from mrt_bench.errors import UserError

CLEVR = Path(__file__).parents[3] / "shared" / "data"
HOSTILE = ["<script>alert(1)</script>", "\x1b[2J[bold]", "=1+1;@SUM(A1)", "\ud800"]


@pytest.fixture
def predictions(standard_set, tmp_path):
    """4 unparsed, 1 missing, the rest right."""
    questions = list(Store(standard_set).questions("test"))[:-1]
    answers = [*HOSTILE, *(q.answer for q in questions[4:])]
    path = tmp_path / "<b>model.json"
    path.write_text(json.dumps({q.question_id: a for q, a in zip(questions, answers, strict=True)}))
    return path


def test_json_is_what_python_returns(standard_set, predictions):
    printed = json.loads(run("mrt-score", predictions, "--data", standard_set, "--json").stdout)
    assert [printed[key] for key in ("accuracy", "questions", "correct", "missing", "unparsed")] == [0.9, 50, 45, 1, 4]
    assert printed == mrt_bench.score(predictions, standard_set).to_dict()


def test_users_text_stays_text_in_every_output(standard_set, predictions, tmp_path):
    options = ("--report", "r.html", "--csv", "o.csv", "--against", predictions, "--by-family")
    printed = run("mrt-score", predictions, "--data", standard_set, *options, cwd=tmp_path).stdout
    assert "Accuracy 90.00%" in printed and "+0.0 points" in printed
    assert "\\x1b[2J[bold]" in printed and "\x1b" not in printed

    page = (tmp_path / "r.html").read_text()
    assert "&lt;script&gt;alert" in page and "<script" not in page and "<b>model" not in page
    assert all(source.startswith("data:") for source in re.findall(r'(?:src|href)="([^"]*)', page))

    with (tmp_path / "o.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["outcome"] for row in rows] == ["unparsed"] * 4 + ["correct"] * 45 + ["missing"]
    assert rows[2]["given"] == "'=1+1;'@SUM(A1)"


def test_the_gallery_shows_the_given_view_then_the_canonical_one(standard_set, tmp_path):
    store = Store(standard_set)
    question = store.question("test", 12)
    (tmp_path / "p.json").write_text(json.dumps({question.question_id: 99}))
    for _ in range(2):  # its own page may be replaced
        run("mrt-score", "p.json", "--data", standard_set, "--report", "r.html", cwd=tmp_path)
    shown = [base64.b64decode(data) for data in re.findall(r'base64,([^"]*)', (tmp_path / "r.html").read_text())]
    record = store.record("test", question.scene_index)
    assert shown[:2] == [record.images[record.scene.view_position(question.view)], record.images[0]]
    assert len(shown) == 3


def test_other_files_are_not_replaced(standard_set, predictions, tmp_path):
    (tmp_path / "mine.html").write_text("mine")
    command = ("mrt-score", predictions, "--data", standard_set, "--report")
    assert "--overwrite" in refusal(*command, tmp_path / "mine.html")
    assert (tmp_path / "mine.html").read_text() == "mine"
    assert "holds the predictions" in refusal(*command, predictions, "--overwrite")


def test_mistakes_in_the_call(standard_set, scenes_only_set, strict_set, predictions):
    assert "cannot be read" in refusal("mrt-score", "nowhere.json", "--data", standard_set)
    for data, split, cause in [
        (scenes_only_set, "test", "run mrt-questions"),
        (strict_set, "test", "another generation"),
        (standard_set, "val", "--split test"),
        (standard_set, "dev", "no split"),
    ]:
        with pytest.raises(UserError, match=cause):
            mrt_bench.score(predictions, data, split)


@pytest.mark.skipif(not CLEVR.is_dir(), reason="needs a sample of the released CLEVR")
def test_released_clevr_by_its_own_numbers(tmp_path):
    data, source = tmp_path / "data", CLEVR / "CLEVR_val_questions_100.json"
    run("mrt-import", CLEVR / "CLEVR_val_scenes_100.json", "--questions", source, "--data", data)
    questions = json.loads(source.read_text())["questions"]
    assert mrt_bench.score([q["answer"] for q in questions], data, "val").correct == 1000
    path = tmp_path / "p.json"
    path.write_text(json.dumps([{"question_id": q["question_index"], "answer": "yes"} for q in questions[::-1]]))
    printed = run("mrt-score", path, "--data", data, "--split", "val", "--json", "--report", tmp_path / "r.html").stdout
    assert json.loads(printed)["correct"] == sum(q["answer"] is True for q in questions) > 0
    assert "no image" in (tmp_path / "r.html").read_text()
    for name in ("scene.png", "scene.html"):
        run("mrt-view", "--data", data, "--out", tmp_path / name)
    assert "--split val" in refusal("mrt-score", path, "--data", data)
    assert "no train answers" in refusal("mrt-baseline", "run", "majority", "--data", data, "--split", "val")


def test_scoring_loads_nothing_heavy(standard_set, predictions):
    code = "import sys, mrt_bench; mrt_bench.score(*sys.argv[1:]); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code, predictions, standard_set], capture_output=True, check=True)
    assert not {b"numba", b"torch", b"bpy", b"matplotlib", b"jinja2"} & set(done.stdout.split())
