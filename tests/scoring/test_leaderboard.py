import json
import shutil
from pathlib import Path

import pytest
from commands import refusal, run
from markdown_it import MarkdownIt

import mrt_bench
from mrt_bench.dataset.store import Store
from mrt_bench.errors import UserError
from mrt_bench.scoring.leaderboard.build import build_board
from mrt_bench.scoring.leaderboard.entries import make_entry, write_entry
from mrt_bench.scoring.leaderboard.tables import sections

HOSTILE = "<img src=x onerror=alert(1)> | [a](javascript:b) **c** `d` &amp; \\"


@pytest.fixture
def entry(standard_set, tmp_path):
    def entry(name, right=10, data=standard_set, supervision="answers", **stated):
        store, path = Store(data), tmp_path / "p.json"
        path.write_text(json.dumps({q.question_id: q.answer for q in list(store.questions("test"))[:right]}))
        stated = {"name": name, "supervision": supervision, "compute": "none", **stated}
        return make_entry(mrt_bench.score(path, data), store.manifest, path, **stated)

    return entry


def test_add_scores_the_file_and_build_shows_it(standard_set, tmp_path):
    (tmp_path / "p.txt").write_text("".join(f"{q.answer}\n" for q in Store(standard_set).questions("test")))
    add = ("add", "p.txt", "--data", standard_set, "--name", "../oracle", "--supervision", "programs", "--compute", "0")
    run("mrt-leaderboard", *add, cwd=tmp_path)
    assert "--overwrite" in refusal("mrt-leaderboard", *add, cwd=tmp_path)
    (path,) = (tmp_path / "leaderboard" / "entries").iterdir()
    stored = json.loads(path.read_text())
    assert (stored["result"]["correct"], stored["data"]["engine"], stored["supervision"]) == (50, "baked", "programs")
    assert stored["data"]["fingerprint"] == mrt_bench.score(tmp_path / "p.txt", standard_set).fingerprint
    run("mrt-leaderboard", "build", cwd=tmp_path)
    for name in ("index.html", "README.md"):
        ours, papers = (tmp_path / "leaderboard" / name).read_text().split("Reported by the paper")
        assert "100.00%" in ours and "90.86" in papers and "90.86" not in ours


def test_only_like_is_ranked_with_like(entry, strict_set):
    entries = [entry("a", 10), entry("b", 30), entry("c", 30), entry("d", 40, supervision="zero-shot")]
    *ours, _ = sections([*entries, entry("e", 45, strict_set)])
    ranked = [[[row[0].text + row[1].text for row in table.rows] for table in section.tables] for section in ours]
    assert sorted(ranked) == [[["1b", "1c", "3a"], ["1d"]], [["1e"]]]


def test_names_stay_text(entry, tmp_path):
    write_entry(tmp_path, entry(HOSTILE, notes="a\n\x1b[2J# b", url='https://example.org/")<i>'), overwrite=False)
    page, markdown = (path.read_text() for path in build_board(tmp_path))
    assert "<img" not in page and "<i>" not in page and "\x1b" not in page + markdown
    tokens = MarkdownIt().enable("table").parse(markdown)
    (cell,) = [token.children for token in tokens if "onerror" in token.content]
    assert [(part.type, part.content) for part in cell] == [("link_open", ""), ("text", HOSTILE), ("link_close", "")]
    with pytest.raises(UserError, match="must start with https"):
        entry("a", url="javascript:alert(1)")
    with pytest.raises(UserError, match="name is empty"):
        entry(" ")


def test_a_secret_seed_is_not_recorded(tmp_path, entry):
    seed, data = str(2**62 + 12345), tmp_path / "data"
    run("mrt-render", "--data", data, "--engine", "baked", "--preset", "mini", "--scenes", 2, "--seed", seed)
    run("mrt-questions", "--data", data, "--seed", seed)
    private = entry("a", data=data)
    assert seed not in json.dumps(private) and not private["data"]["default_seed"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"accuracy": 0.2', '"accuracy": 0.9', "not result.correct"),
        ('"accuracy": 0.2', '"accuracy": NaN', "not JSON"),
        ('"correct": 10', '"correct": "10"', "at result.correct"),
        ('"answers"', '"magic"', "at supervision"),
        ('"compute": "none",', "", "'compute' is a required"),
        ('"none"', "[" * 30000, "not JSON"),
        ('"none"', " " * 70000, "limit"),
    ],
    ids=range(7),
)
def test_a_bad_entry_is_named(entry, tmp_path, old, new, cause):
    path = write_entry(tmp_path, entry("a"), overwrite=False)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(UserError, match=f"{path.name}.*{cause}"):
        build_board(tmp_path)


def test_build_leaves_someone_elses_readme(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(UserError, match="--overwrite"):
        build_board(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_the_projects_board_is_up_to_date(tmp_path):
    board = Path(__file__).parents[2] / "leaderboard"
    for path in build_board(shutil.copytree(board, tmp_path / "board")):
        assert path.read_text() == (board / path.name).read_text(), "run mrt-leaderboard build"
