"""Every option of every command with senseless values, and every reader with broken files."""

import io
import json
import shutil
from importlib import import_module
from pathlib import Path

import click
import pytest
from click.testing import CliRunner
from commands import all_commands
from PIL import Image

COMMANDS = all_commands()
# Each works as it stands, in the folder that `home` makes.
SOUND = {
    "mrt-audit": "--sample 1 --workers 1",
    "mrt-baseline explain": "run test-000000-0",
    "mrt-baseline list": "",
    "mrt-baseline run": "gru --steps 1 --set validations=1 --out new",
    "mrt-baseline table": "",
    "mrt-export": "--no-images",
    "mrt-import": "clevr --data new",
    "mrt-leaderboard add": "records.json --name Other --supervision answers --compute none",
    "mrt-leaderboard build": "",
    "mrt-questions": "--workers 1",
    "mrt-render": "--data new --scenes 1 --views 1 --resolution 32x24 --engine baked --workers 1",
    "mrt-score": "records.json",
    "mrt-view": "",
}
BAD = {"zero": "0", "negative": "-1", "huge": "9" * 5000, "large": "9" * 20, "misspelt": "tset", "empty": ""}
NAMES = {"zero", "negative", "large", "misspelt"}  # which are good names for a new file, or for a model
FINE = {
    "--seed": {"zero"},
    "--test-scenes": {"zero"},
    "--sample": {"zero", "large"},
    "--cache-gb": {"zero", "large", "huge"},
    **dict.fromkeys(("--out", "--report", "--csv", "--name", "--compute", "--notes", "--license"), NAMES),
    "mrt-view --out": set(),
    "mrt-view target": {"zero"},
    "mrt-baseline explain --out": set(),
    **dict.fromkeys(("mrt-render --data", "mrt-import --data", "mrt-leaderboard add --board"), NAMES),
    # Unused: those commands read no set, and that run has no backbone.
    **dict.fromkeys(("mrt-baseline list --data", "mrt-leaderboard build --data"), (*NAMES, "huge")),
    "mrt-baseline explain --backbone": {*NAMES, "huge"},
}
# Any word could be a host's name, so an address gets bad values of its own, all on this machine.
ADDRESSES = ("tcp://127.0.0.1:-1", "tcp://127.0.0.1:99999999", "tpc://127.0.0.1:x", "tcp://127.0.0.1:port", "")


def invoke(name, *arguments):
    first, *rest = name.split()
    main = import_module(COMMANDS[name].callback.__module__).main
    return CliRunner().invoke(main, [*rest, *map(str, arguments)], prog_name=first, catch_exceptions=False)


def state():
    files = (path for path in Path().rglob("*") if path.is_file() and not path.name.endswith(".lock"))
    return {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in files}


def assert_refused(name, *arguments):
    before, result = state(), invoke(name, *arguments)
    shown = f"{name} {[str(each)[:30] for each in arguments]}: {result.output[:600]}"
    assert result.exit_code == 2 and not result.stdout, shown
    (line,) = (line for line in result.stderr.splitlines() if line.startswith("Error: "))
    assert result.stderr.endswith(line + "\n") and len(line) < 1000, shown
    assert state() == before, shown
    return line


@pytest.fixture(scope="module")
def furnished(tmp_path_factory, standard_set, torch):
    folder = tmp_path_factory.mktemp("furnished")
    shutil.copytree(standard_set, folder / "mrt-data")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for name, arguments in (
            ("mrt-baseline run", "scene-solver --steps 1 --set val_questions=1 --set width=6 --split val --out run"),
            ("mrt-baseline run", "majority"),
            ("mrt-leaderboard add", "predictions.json --name First --supervision answers --compute none"),
            *(("mrt-export", f"--format {each} --out {each}") for each in ("clevr", "clevr-mrt", "parquet")),
        ):
            assert invoke(name, *arguments.split()).exit_code == 0
    answers = json.loads((folder / "predictions.json").read_text())
    (folder / "records.json").write_text(json.dumps([{"question_id": key, "answer": answers[key]} for key in answers]))
    return folder


@pytest.fixture
def home(furnished, tmp_path, monkeypatch):
    monkeypatch.delenv("MRT_DATA", raising=False)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.chdir(shutil.copytree(furnished, tmp_path / "home"))


def test_no_command_is_left_out():
    assert set(COMMANDS) == set(SOUND)


@pytest.mark.parametrize("name", SOUND)
def test_senseless_values(home, name):
    sound, positions = SOUND[name].split(), iter(range(9))
    for parameter in COMMANDS[name].params:
        flag = parameter.opts[0]
        if getattr(parameter, "is_flag", False):
            assert "No such option" in assert_refused(name, *sound, flag + "x")
            continue
        fine = FINE.get(f"{name} {flag}", FINE.get(flag, ()))
        values = ADDRESSES if flag == "--scheduler" else [value for kind, value in BAD.items() if kind not in fine]
        if isinstance(parameter, click.Argument):
            place = next(positions)
            tries = [[*sound[:place], value, *sound[place + 1 :]] for value in values]
        else:
            unbudgeted = [each for each in sound if each not in ("--steps", "1")]
            seeing = [each.replace("gru", "mac") for each in sound]
            others = {"--minutes": unbudgeted, "--epochs": unbudgeted, "--backbone": seeing}
            tries = [[*others.get(flag, sound), flag, value] for value in values]
        for arguments in tries:
            assert_refused(name, *arguments)
    assert "is empty" in assert_refused(name, *sound, "--data=")
    assert invoke(name, *sound).exit_code == 0


def _picture():
    Image.new("RGB", (5, 5)).save(content := io.BytesIO(), "gif")
    return content.getvalue()


@pytest.mark.parametrize(
    ("pattern", "name", "arguments"),
    [
        ("mrt-data/manifest.json", "mrt-score", "predictions.json"),
        ("mrt-data/manifest.json", "mrt-questions", ""),
        ("mrt-data/manifest.json", "mrt-render", "--scenes 20 --engine baked"),
        ("mrt-data/questions/test-*", "mrt-score", "predictions.json"),
        ("mrt-data/scenes/test-*", "mrt-view", ""),
        ("mrt-data/scenes/test-*", "mrt-export", ""),
        ("predictions.json", "mrt-score", "predictions.json"),
        ("records.json", "mrt-leaderboard add", SOUND["mrt-leaderboard add"]),
        ("leaderboard/entries/*", "mrt-leaderboard build", ""),
        ("mine/*", "mrt-questions", "--templates mine --overwrite"),
        ("run/config.json", "mrt-baseline explain", SOUND["mrt-baseline explain"]),
        ("run/best.safetensors", "mrt-baseline run", "scene-solver --weights run"),
        ("run/result-val.json", "mrt-baseline table", "run"),
        ("clevr/scenes/*val*", "mrt-import", "clevr --data new"),
        ("clevr/questions/*val*", "mrt-import", "clevr --data new"),
        ("clevr-mrt/test/0/scenes.json", "mrt-import", "clevr-mrt --data new"),
        ("clevr-mrt/test/0/questions.json", "mrt-import", "clevr-mrt --data new"),
        ("clevr-mrt/metadata/valid_questions.h5", "mrt-import", "clevr-mrt --data new"),
        *((f"parquet/{part}/val*", "mrt-import", "parquet --data new") for part in ("data", "views", "scenes")),
        *((f"vqa/*val*{part}.json", "mrt-import", "vqa --data new") for part in ("questions", "annotations")),
    ],
)
def test_broken_files(home, vqa_set, pattern, name, arguments):
    shutil.copytree(vqa_set.with_name("source"), "vqa")
    shutil.copytree(Path(__file__).parents[1] / "benchmarks/easy_templates", "mine")
    path = min(Path().glob(pattern))
    whole = path.read_bytes()
    for content in (b"", whole[: len(whole) // 2], _picture(), json.dumps({"other": [1]}).encode()):
        path.write_bytes(content)
        assert path.name in assert_refused(name, *arguments.split())
