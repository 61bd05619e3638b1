"""Making, checking and storing entries."""

import datetime
import hashlib
import json
import math
import re
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import jsonschema
import msgspec

from mrt_bench import __version__
from mrt_bench.dataset.manifest import Manifest
from mrt_bench.errors import UserError
from mrt_bench.files import atomic_write
from mrt_bench.progress import printable
from mrt_bench.scoring.results import Run, Score

ENTRIES_FOLDER = "entries"
MAX_ENTRY_BYTES = 64 * 2**10

Entry = dict[str, Any]  # see entry.schema.json


def package_json(name: str) -> Any:
    return json.loads(files(__package__).joinpath(name).read_bytes())


def make_entry(score: Score, manifest: Manifest, predictions: Path, **stated: str | None) -> Entry:
    """`stated` is what only the submitter knows: name, supervision and compute, and perhaps notes and url."""
    if score.run:
        _check_rankable(score.run)
    with predictions.open("rb") as file:
        predictions_sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    figures = score.to_dict()
    kept = ("accuracy", "interval", "questions", "correct", "missing", "unparsed", "majority", "camera_blind")
    entry = {
        "format_version": 1,
        **{field: " ".join(printable(text).split()) for field, text in stated.items() if text is not None},
        "date": datetime.datetime.now(datetime.UTC).date().isoformat(),
        "data": {
            "fingerprint": score.fingerprint,
            "preset": manifest.preset or "imported",
            "policy": manifest.question_settings and manifest.question_settings.policy,
            "marker": manifest.marker,
            "engine": manifest.render_settings.engine if manifest.render_settings else "imported",
            "resolution_px": manifest.resolution_px and list(manifest.resolution_px),
            "default_seed": manifest.scene_settings is not None and manifest.scene_settings.seed == 0,
            "train_scenes": manifest.scene_counts.get("train", 0),
            "test_scenes": score.scenes,
        },
        "result": {
            **{field: figures[field] for field in kept},
            "rotation_critical": score.rotation_critical.accuracy if score.rotation_critical else None,
            "by_type": {name: group.accuracy for name, group in score.by_type.items()},
        },
        # A log's name for a local model can be a private path.
        **({"run": {key: value for key, value in figures["run"].items() if key != "model"}} if score.run else {}),
        "predictions_sha256": predictions_sha256,
        "mrt_bench_version": __version__,
    }
    if fault := entry_fault(entry):
        raise UserError(f"the entry cannot be added: {fault}. Put that option right.")
    return entry


def _check_rankable(run: Run) -> None:
    if run.control not in (None, "no-image"):
        raise UserError(f"the {run.control} control makes the task easier, so it is not ranked: add a run without it.")
    if run.subset and run.subset.seed is None:
        raise UserError("the log covers only some of the questions: run the whole split, or a whole -T subset=N.")


@cache
def _validator() -> jsonschema.Draft202012Validator:
    return jsonschema.Draft202012Validator(package_json("entry.schema.json"))


def entry_fault(entry: Any) -> str | None:
    if error := jsonschema.exceptions.best_match(_validator().iter_errors(entry)):
        where = ".".join(map(str, error.absolute_path)) or "the top level"
        if error.validator == "maxLength":
            return f"{where} is longer than {error.validator_value} characters"
        if error.validator == "pattern" and where == "url":
            return "url must start with https:// or http://, and hold no spaces"
        if error.instance == "":
            return f"{where} is empty"
        return f"at {where}, {error.message[:200]}"
    result = entry["result"]
    if not math.isclose(result["accuracy"], result["correct"] / result["questions"]):
        return "result.accuracy is not result.correct over result.questions"
    if result["correct"] + result["missing"] + result["unparsed"] > result["questions"]:
        return "the correct, missing and unparsed answers are more than the questions"
    return None


def entry_name(entry: Entry) -> str:
    """One file for each model, supervision and data set. The hash keeps apart names that simplify alike."""
    slug = "-".join(re.findall(r"[a-z0-9]+", entry["name"].lower()))[:40] or "entry"
    identity = json.dumps([entry["name"], entry["supervision"], entry["data"]], sort_keys=True)
    return f"{slug}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}.json"


def write_entry(board: Path, entry: Entry, *, overwrite: bool) -> Path:
    path = board / ENTRIES_FOLDER / entry_name(entry)
    if path.exists() and not overwrite:
        raise UserError(f"{path} already holds a result under that name: give another --name, or add --overwrite.")
    with atomic_write(path) as file:
        file.write(json.dumps(entry, indent=2, ensure_ascii=False).encode() + b"\n")
    return path


def read_entries(board: Path) -> list[Entry]:
    if not board.is_dir():
        raise UserError(f"there is no leaderboard in {board}: start one with mrt-leaderboard add, or use --board.")
    paths: dict[str, Path] = {}
    entries = []
    for path in sorted((board / ENTRIES_FOLDER).glob("*.json")):
        entries.append(_read_entry(path))
        if (other := paths.setdefault(entry_name(entries[-1]), path)) != path:
            raise UserError(f"{other} and {path} are results of one model on one data set: remove one of them.")
    return entries


def _read_entry(path: Path) -> Entry:
    cure = "put it right, or make it again with mrt-leaderboard add"
    if path.stat().st_size > MAX_ENTRY_BYTES:
        raise UserError(f"{path} is past an entry's limit of {MAX_ENTRY_BYTES >> 10} KiB: {cure}.")
    try:
        entry: Entry = msgspec.json.decode(path.read_text("utf-8-sig"))  # which, unlike json, refuses NaN
        fault = entry_fault(entry)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise UserError(f"{path} is not JSON in UTF-8 ({error}): {cure}.") from None
    if fault:
        raise UserError(f"{path} is not a valid entry ({fault}): {cure}.")
    return entry
