"""The leaderboard as tables, which the page and the Markdown both show."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import NamedTuple

from mrt_bench.progress import printable
from mrt_bench.scoring.leaderboard.entries import Entry, package_json
from mrt_bench.scoring.wording import counted, percent, span

TRACKS = {
    "answers": "Trained on answers only",
    "programs": "Trained with programs",
    "scene-labels": "Trained with scene labels",
    "zero-shot": "Zero-shot",
}
INTRODUCTION = (
    "Results are ranked together only if they have the same test questions and the same supervision. Scores are "
    "computed from the predictions; supervision and compute are as their submitters state them. Intervals are 95%, "
    "from a bootstrap over scenes.",
    "Anyone who knows a data set's seed can reproduce its test answers, so results on a public seed rest on trust.",
)


class Cell(NamedTuple):
    text: str
    number: float | None = None  # to sort by
    url: str | None = None


@dataclass(frozen=True)
class Table:
    title: str
    columns: dict[str, bool]  # heading -> whether it holds numbers
    rows: list[list[Cell]]


@dataclass(frozen=True)
class Section:
    title: str
    note: str
    tables: list[Table]


def sections(entries: list[Entry]) -> list[Section]:
    """One for each set of test questions, the largest first, and then the paper's."""
    by_questions: dict[tuple[int, str], list[Entry]] = {}
    for entry in entries:
        by_questions.setdefault((-entry["result"]["questions"], entry["data"]["fingerprint"]), []).append(entry)
    return [*(_section(by_questions[key]) for key in sorted(by_questions)), _paper_section()]


def _section(entries: list[Entry]) -> Section:
    first = max(entries, key=lambda entry: entry["data"]["train_scenes"])  # whose majority is the best fitted
    data, result = first["data"], first["result"]
    kind = "Imported set" if data["engine"] == "imported" else f"Preset {data['preset']}, policy {data['policy']}"
    seed = " Made from the default seed, which is public." if data["default_seed"] else ""
    subsets = [subset for entry in entries if (subset := entry.get("run", {}).get("subset"))]
    part = ", a balanced subset of {split_questions:,} (seed {seed})".format(**subsets[0]) if subsets else ""
    tracks = {title: [e for e in entries if e["supervision"] == track] for track, title in TRACKS.items()}
    return Section(
        printable(
            f"{kind}{', with marker' if data['marker'] else ''}: {counted(result['questions'], 'test question')}{part}"
        ),
        f"Fingerprint {data['fingerprint']}, {counted(data['test_scenes'], 'scene')}.{seed} On these questions "
        f"majority scores {percent(result['majority'])} and the camera-blind solver {percent(result['camera_blind'])}.",
        [_ranking(title, members) for title, members in tracks.items() if members],
    )


def _ranking(title: str, entries: list[Entry]) -> Table:
    entries = sorted(entries, key=lambda entry: (-entry["result"]["correct"], entry["name"]))
    order = [-entry["result"]["correct"] for entry in entries]
    rows = [_row(entry, 1 + bisect_left(order, -entry["result"]["correct"])) for entry in entries]  # ties share a rank
    text_columns = ("Model", "Images", "Prompt", "Compute", "Date", "Notes")
    headings = [heading for heading in rows[0] if any(row[heading].text for row in rows)]
    return Table(title, {h: h not in text_columns for h in headings}, [[row[h] for h in headings] for row in rows])


def _row(entry: Entry, rank: int) -> dict[str, Cell]:
    data, result = entry["data"], entry["result"]
    unanswered = result["missing"] + result["unparsed"]
    size = " {}×{}".format(*data["resolution_px"]) if data["resolution_px"] else ""
    run = entry.get("run", {})
    return {
        "Rank": Cell(str(rank), rank),
        "Model": Cell(printable(entry["name"]), url=entry.get("url")),
        "Accuracy": Cell(f"{result['accuracy']:.2%}", result["accuracy"]),
        "Interval": Cell(span(result["interval"]), result["interval"] and result["interval"][0]),
        "Rotation-critical": Cell(percent(result["rotation_critical"]), result["rotation_critical"]),
        "Missing or unparsed": Cell(f"{unanswered:,}", unanswered),
        "Train scenes": Cell(f"{data['train_scenes']:,}", data["train_scenes"]),
        "Images": Cell("none (control)" if run.get("control") else data["engine"] + size),
        "Prompt": Cell(f"version {run['prompt_version']}" if run else ""),
        "Compute": Cell(printable(entry["compute"])),
        "Date": Cell(entry["date"]),
        "Notes": Cell(printable(entry.get("notes", ""))),
    }


def _paper_section() -> Section:
    paper = package_json("paper.json")
    rows = [
        [Cell(model["name"]), *(Cell(f"{p[0]:.2f} ± {p[1]:.2f}", p[0]) if p else Cell("") for p in model["percent"])]
        for model in paper["models"]
    ]
    return Section(
        "Reported by the paper's authors, on their own data",
        f"From {paper['citation']} ({paper['source']}). These figures were not measured with mrt-bench, come from "
        "other images and questions, and are not ranked with any above. Each is a mean and standard deviation over "
        "runs, in percent; the 3D FiLM rows and all v2 figures take the best three runs of six.",
        [Table("", {"Model": False, **dict.fromkeys(paper["columns"], True)}, rows)],
    )
