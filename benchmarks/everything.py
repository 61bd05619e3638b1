"""Time and peak memory of every command and of the Python API, on a set and on one ten times as large."""

import argparse
import shutil
import statistics
import tempfile
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path

from benchmarks.measure import Measured, measure
from mrt_bench.dataset.formats import FORMATS
from mrt_bench.progress import format_size, note

GROWTH = 10
API = {
    "`load`, and one item": "mrt_bench.load()[0].image",
    "`load`, and every train item": "all(map(dict, mrt_bench.load(split='train', mode='random')))",
    "`load`, and every test mask": "[item.mask.max() for item in mrt_bench.load()]",
    "`score` of a dict": "mrt_bench.score({item.question_id: 'yes' for item in mrt_bench.load()})",
}


def job(folder: Path, scale: int, scenes: int, seed: int) -> Iterator[tuple[str, Measured]]:
    """All runs in `folder`, and takes a trained run from beside it."""

    def run(command: str, *more: object) -> Measured:
        note(f"{scale}×: {command}")
        return measure(*command.split(), *more, cwd=folder)

    few = f"--scenes {2 * scale} --test-scenes 0 --views 1"
    yield "`mrt-render`, Blender, 4 and 40 images", run(f"mrt-render --data blender {few} --seed {seed}")
    yield "`mrt-render --engine baked`", run(f"mrt-render --engine baked --scenes {scenes * scale} --seed {seed}")
    yield "`mrt-questions --policy strict`", run(f"mrt-questions --policy strict --seed {seed}")
    yield "`mrt-questions`", run(f"mrt-questions --overwrite --seed {seed}")
    yield "`mrt-audit`", run("mrt-audit")
    for title, statement in API.items():
        yield title, run("python -c", f"import mrt_bench; {statement}")
    for layout in FORMATS:
        yield f"`mrt-export --format {layout}`", run(f"mrt-export --format {layout} --out out")
        yield "`mrt-import` of that", run("mrt-import out --data back")
        for name in ("out", "back"):
            shutil.rmtree(folder / name)
    yield "`mrt-baseline run majority`", run("mrt-baseline run majority")
    if scale == 1:
        run("mrt-baseline run film-2d-camera --steps 2 --set validations=1 --cache-gb 0 --split val --out ../run")
    yield "`mrt-baseline run film-2d-camera --weights`", run("mrt-baseline run film-2d-camera --weights ../run")
    yield "`mrt-score`", run("mrt-score predictions.json")
    yield "`mrt-score --report`", run("mrt-score predictions.json --report report.html")
    yield "`mrt-view`", run("mrt-view")
    yield "`mrt-view --out scene.html`", run("mrt-view --out scene.html")
    stated = "--name Model --supervision answers --compute none"
    yield "`mrt-leaderboard add`", run(f"mrt-leaderboard add predictions.json {stated}")
    yield "`mrt-leaderboard build`", run("mrt-leaderboard build")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=200, help="train and val scenes of the smaller set")
    parser.add_argument("--seed", type=int, default=8101)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure("mrt-render", "--data", Path(scratch, "compile"), "--scenes", 1, "--engine", "baked")
        jobs = []
        for scale in (1, GROWTH):
            (folder := Path(scratch, str(scale))).mkdir()
            jobs.append(job(folder, scale, options.scenes, options.seed))
        print(f"| `--scenes` | {options.scenes:,} | {options.scenes * GROWTH:,} | Time grows | Memory grows |")
        print("|---|--:|--:|--:|--:|")
        for (title, small), (_, large) in zip(*jobs, strict=True):
            cells = " | ".join(f"{each.wall_s:.1f} s, {format_size(each.peak_bytes)}" for each in (small, large))
            growth = f"{large.wall_s / small.wall_s:.1f}× | {large.peak_bytes / small.peak_bytes:.1f}×"
            print(f"| {title} | {cells} | {growth} |", flush=True)

    names = distribution("mrt-bench").entry_points.select(group="console_scripts").names
    help_s = {name: statistics.median(measure(name, "--help").wall_s for _ in range(5)) for name in names}
    slowest = max(help_s, key=help_s.get)
    print(f"\n--help takes {min(help_s.values()):.2f} to {help_s[slowest]:.2f} s, the longest for {slowest}.")


if __name__ == "__main__":
    main()
