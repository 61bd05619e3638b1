"""The manual's examples, run page by page as a reader would, at a small size."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from commands import all_commands, run

import mrt_bench

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(<!-- not run: [^\n]+ -->\n)?```(\w*)\n(.*?)```", re.DOTALL)
# A later option overrides an earlier one. Blender has tests of its own, and the packages are installed already.
SHRINK = """
set -e
pip() { :; }
mrt-render() {
    [[ $* = *shapes* ]] || set -- "$@" --engine baked --scenes 20 --test-scenes 18 --views 2 --resolution 80x60
    command mrt-render "$@"
}
mrt-baseline() {
    [[ $1 = run ]] && set -- "$@" --steps 2 --set validations=1 --set val_questions=2 --cache-gb 0
    [[ $1 = run && $* != *shapes* ]] && set -- "$@" --backbone "$BACKBONE"
    [[ $2 = scene-solver ]] && set -- "$@" --set image_width=64 --set image_height=48 --set text_width=8
    command mrt-baseline "$@"
}
"""
# What the pages leave to the reader.
PRELUDE = """
import os, msgspec, mrt_bench
from mrt_bench.baselines.config import CONFIGS
CONFIGS["small"] = msgspec.structs.replace(CONFIGS["small"], backbone=os.environ["BACKBONE"], validations=1)
model = my_model = lambda *inputs: "yes"
"""


def examples(page):
    return [
        (kind, code)
        for left_out, kind, code in BLOCK.findall(page.read_text())
        if not left_out and kind not in ("text", "bibtex")
    ]


@pytest.fixture(scope="module")
def usual_set(tmp_path_factory):
    root = tmp_path_factory.mktemp("docs") / "data"
    run("mrt-render", "--data", root, "--engine", "baked", "--scenes", 20, "--test-scenes", 18, "--resolution", "80x60")
    run("mrt-questions", "--data", root)
    return root


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_examples_run(page, request, usual_set, backbone, tmp_path):
    blocks = examples(page)
    text = "".join(code for _, code in blocks)
    if not re.search(r"^mrt-render(?!.*--data)", text, re.MULTILINE):
        shutil.copytree(usual_set, tmp_path / "mrt-data")
        (tmp_path / "mine.json").write_text("yes\n" * len(mrt_bench.load(usual_set)))
        if "predictions.json" in text and "mrt-baseline" not in text:
            shutil.copy(tmp_path / "mine.json", tmp_path / "predictions.json")
    (tmp_path / "benchmarks").symlink_to(ROOT / "benchmarks")
    if "CLEVR_v1.0" in text:
        run("mrt-export", "--data", usual_set, "--out", tmp_path / "CLEVR_v1.0")
    if "VQA" in text:
        (tmp_path / "VQA").symlink_to(request.getfixturevalue("vqa_set").with_name("source"))
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    env = {**os.environ, "PATH": path, "BACKBONE": backbone, "MRT_DATA": "mrt-data", "HF_HUB_OFFLINE": "1"}
    for kind, code in blocks:
        if kind == "json":
            (tmp_path / "mine").mkdir()
            (tmp_path / "mine/colors.json").write_text(code)
            continue
        script = PRELUDE + code.replace("minutes=5", "steps=2, cache_gb=0")
        shell = SHRINK + code
        command = [sys.executable, "-c", script] if kind == "python" else ["bash", "-c", shell]
        result = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=900)
        assert result.returncode == 0, code + result.stdout[-2000:] + result.stderr[-2000:]


def test_the_reference_has_every_option():
    rows = re.findall(
        r"^\| `(mrt-[a-z]+(?: [a-z]+)?)`[^|]*\|([^|]*)\|", (ROOT / "docs/reference.md").read_text(), re.MULTILINE
    )
    listed = {name: {"--data", *re.findall(r"--[a-z-]+", options)} for name, options in rows}
    assert listed == {
        name: {p.opts[0] for p in command.params if p.opts[0][0] == "-"} for name, command in all_commands().items()
    }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub("`.*?`", "", page.read_text())):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
    assert page.name == "README.md" or f"docs/{page.name}" in PAGES[0].read_text()
