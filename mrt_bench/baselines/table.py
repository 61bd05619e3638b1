"""Finished runs as Markdown tables, beside the paper's figures."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import NamedTuple

import msgspec

from mrt_bench.baselines.catalog import BASELINES, NCE_ACCURACY, PAIRS
from mrt_bench.baselines.config import CONFIGS, usual_config
from mrt_bench.baselines.run_folder import CHECKPOINT_NAME, SETTINGS_NAME, Result, RunSettings, read_json, result_name
from mrt_bench.dataset.manifest import Task
from mrt_bench.errors import UserError
from mrt_bench.progress import printable
from mrt_bench.scoring.leaderboard.entries import package_json

PLATEAU_MARGIN = 0.03  # a model that sees images has left the plateau once it beats gru by more than this on val
PUBLISHED_NCE_PERCENT = {"2d": 9.13, "3d": 99.72, "2d+3d": 98.14}
# From the slides on module networks, by a row's name and `max_relations`
PUBLISHED_PERCENT: dict[Task, dict[tuple[str, int | None], str]] = {
    "shapes": {
        ("majority", None): "63.0 (64.4, 62.5, 61.7)",
        ("cnn-lstm", None): "65.3 (71.9, 62.5, 61.7)",
        ("nmn", None): "90.6 (89.7, 92.4, 85.2)",
        ("nmn", 1): "90.8 (97.7, 91.1, 89.7)",
        ("n2nmn-cloning", None): "100.0",
        ("n2nmn-scratch", None): "96.2",
    },
    "vqa": {
        ("cnn-lstm", None): "53.7",
        ("cnn-lstm-mcb", None): "64.7",
        ("nmn", None): "54.8",
        ("nmn-lstm", None): "58.0",
        ("n2nmn-cloning", None): "64.2",
        ("n2nmn-search", None): "64.9",
    },
}
LAYOUT_SIZES = ("4", "5", "6")
_COMPARED: dict[Task, tuple[str, ...]] = {
    "clevr": ("Paper v1", "Paper v2"),
    "shapes": (*(f"Size {size}" for size in LAYOUT_SIZES), "Published (by size)"),
    "vqa": ("Published (test-dev)",),
}


class Run(NamedTuple):
    settings: RunSettings
    result: Result | None  # None until it has finished
    tested: bool


def find_runs(folders: Sequence[Path]) -> list[Run]:
    found = set()
    for folder in folders:
        if not folder.is_dir():
            raise UserError(f"there is no folder {folder}: name one that holds runs of mrt-baseline run.")
        for name in (CHECKPOINT_NAME, result_name("val"), result_name("test")):
            found |= {path.parent.resolve() for path in folder.rglob(name) if path.with_name(SETTINGS_NAME).exists()}
    runs = []
    for folder in sorted(found):
        test, val = (folder / result_name(split) for split in ("test", "val"))
        result = next((read_json(path, Result) for path in (test, val) if path.exists()), None)
        tested = bool(test.exists() and result and result.accuracy is not None)
        runs.append(Run(read_json(folder / SETTINGS_NAME, RunSettings), result, tested))
    return runs


def tables(runs: Sequence[Run]) -> str:
    """One for each data set. Without runs, the paper's figures alone."""
    by_data = defaultdict(list)
    for run in runs:
        by_data[run.settings.data, run.settings.data_sha256].append(run)
    sections = [_table(f"{data} ({sha256[:8]})", by_data[data, sha256]) for data, sha256 in sorted(by_data)]
    legend = (
        "Accuracy in percent: the mean of all seeds, ± their standard deviation. Val is that of the best checkpoint. "
        "The paper's figures are on its own data and test split, or its validation split where marked (val)."
    )
    return "\n\n".join([*(sections or [_table("none", [])]), legend])


def _table(data: str, runs: Sequence[Run]) -> str:
    task = runs[0].settings.task if runs else "clevr"
    columns = ("Model", "Config", "Budget", "Seeds", "Val", "Test", *_COMPARED[task], "Notes")
    rows = [columns, ("---",) * len(columns), *_rows(runs, task)]
    lines = ("| " + " | ".join(map(_plain, row)) + " |" for row in rows)
    return f"Data: {_plain(data)}\n\n" + "\n".join(lines)


def _plain(text: str) -> str:
    return re.sub(r"([\\|<\[`*])", r"\\\1", printable(text))


def _rows(runs: Sequence[Run], task: Task) -> Iterator[tuple[str, ...]]:
    groups: defaultdict[tuple[str, str | None], defaultdict[tuple[str, ...], list[Run]]]
    groups = defaultdict(lambda: defaultdict(list))
    tests = {run.result.fingerprint: run.result.majority for run in runs if run.result and run.tested}
    for run in runs:
        settings = run.settings
        budget = str(settings.budget) + (f" × {settings.processes} processes" if settings.processes > 1 else "")
        # Scores on different test questions are never averaged.
        questions = f"test questions {run.result.fingerprint}" if run.result and run.tested and len(tests) > 1 else ""
        groups[settings.name, settings.pairs][_config(settings), budget, questions].append(run)
    blind = [run.result.val_accuracy for run in runs if run.result and run.settings.images is None]

    for fingerprint, majority in tests.items() or [(None, None)]:
        questions = f"test questions {fingerprint}" if len(tests) > 1 else ""
        yield "majority", "", "", "", "", _percent([majority]), *_compared(task, "majority", None, []), questions
    known = [
        (name, pairs)
        for name, baseline in BASELINES.items()
        if baseline.trained
        for pairs in (PAIRS if baseline.design and baseline.design.encoder == "contrastive" else [None])
    ]
    for name, pairs in dict.fromkeys([*known, *groups]):
        label = f"{name} ({pairs})" if pairs else name
        if not runs:
            yield label, "", "", "", "", "", *_published(name, pairs), "not run"
        for (config, budget, questions), group in sorted(groups[name, pairs].items()):
            seeds, val, test, notes = _measured(
                sorted(group, key=lambda run: run.settings.seed), max(blind, default=None)
            )
            yield (
                label,
                config,
                budget,
                seeds,
                val,
                test,
                *_compared(task, name, pairs, group),
                "; ".join(filter(None, [*notes, questions])),
            )


def _measured(group: Sequence[Run], blind: float | None) -> tuple[str, str, str, list[str]]:
    done = {run.settings.seed: run for run in sorted(group, key=lambda run: run.tested) if run.result}
    results = {seed: run.result for seed, run in sorted(done.items()) if run.result}
    tested = {seed: result.accuracy for seed, result in results.items() if done[seed].tested}
    settings, notes = group[0].settings, []
    if settings.images and results and blind is None and settings.task == "clevr":
        notes.append("no gru run to tell a plateau by")
    elif settings.images and blind is not None:
        stuck = [seed for seed, result in results.items() if result.val_accuracy <= blind + PLATEAU_MARGIN]
        which = "" if len(stuck) == len(results) else f" (seed {_listed(stuck)})"
        notes += [f"on the plateau{which}"] if stuck else []
    supervision = BASELINES[settings.name].supervision if settings.name in BASELINES else "answers"
    if supervision != "answers":
        notes.append(f"trained on {supervision.replace('-', ' ')}: not like for like")
    if settings.pairs in PUBLISHED_NCE_PERCENT and results:
        nce = _percent([result.measures.get(NCE_ACCURACY) for result in results.values()])
        notes.append(f"NCE {nce} (paper {PUBLISHED_NCE_PERCENT[settings.pairs]:.1f})")
    if len(results) > 1 and tested:
        notes.append("test by seed " + ", ".join(f"{seed}: {_percent([share])}" for seed, share in tested.items()))
    if unfinished := sorted({run.settings.seed for run in group} - set(results)):
        notes.append(f"unfinished: seed {_listed(unfinished)}")
    val = _percent([result.val_accuracy for result in results.values()])
    return _listed(list(results)), val, _percent(list(tested.values())), notes


def _listed(seeds: Sequence[int]) -> str:
    return ", ".join(map(str, seeds))


def _config(settings: RunSettings) -> str:
    usual = usual_config(settings.name, settings.size, settings.task) if settings.size in CONFIGS else None
    fields = msgspec.structs.asdict(settings.config).items()
    return ", ".join(
        [settings.size, *(f"{key}={value}" for key, value in fields if value != getattr(usual, key, value))]
    )


def _percent(shares: Sequence[float | None]) -> str:
    known = [100 * share for share in shares if share is not None]
    return (f"{fmean(known):.1f}" if known else "") + (f" ± {stdev(known):.1f}" if len(known) > 1 else "")


def _compared(task: Task, name: str, pairs: str | None, group: Sequence[Run]) -> list[str]:
    """The cells under `_COMPARED`."""
    if task == "clevr":
        return _published(name, pairs)
    results = {run.settings.seed: run.result for run in group if run.result and run.tested}.values()
    by_size = [_percent([result.by_size.get(size) for result in results]) for size in LAYOUT_SIZES if task == "shapes"]
    return [
        *by_size,
        PUBLISHED_PERCENT[task].get((name, group[0].settings.config.max_relations if group else None), ""),
    ]


def _published(name: str, pairs: str | None) -> list[str]:
    """On v1, and on v2."""
    title = BASELINES[name].published if name in BASELINES else None
    figures = {model["name"]: model["percent"] for model in package_json("paper.json")["models"]}
    percent = figures.get((title or "").format(pairs=(pairs or "").upper()), [None] * 4)
    return [
        f"{test[0]:.1f}" if test else f"{val[0]:.1f} (val)" if val else "" for val, test in (percent[:2], percent[2:])
    ]
