"""Seconds per view of mrt-render, end to end and on all cores: plain 64-sample Cycles, the default, and baked."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.measure import measure
from mrt_bench.progress import format_size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=6, help="for Blender; the baked engine makes these and more")
    parser.add_argument("--views", type=int, default=5, help="for Blender, whose cost per view hardly depends on it")
    parser.add_argument("--baked-scenes", type=int, default=400)
    parser.add_argument("--seed", type=int, default=7001)
    options = parser.parse_args()
    rows = {
        "`--samples 64`": (options.scenes, options.views, ["--samples", 64, "--device", "cpu"]),
        "default": (options.scenes, options.views, ["--device", "cpu"]),
        "`--engine baked`": (options.baked_scenes, 20, ["--engine", "baked"]),
    }
    print(
        "| Settings | Views | Seconds a view | CPU seconds a view | Speed-up | Largest process |\n" + "|---" * 6 + "|"
    )
    with tempfile.TemporaryDirectory() as folder:
        measure("mrt-render", "--data", Path(folder, "compile"), "--scenes", 1, "--engine", "baked")
        plain_s = 0.0
        for number, (name, (scenes, views, flags)) in enumerate(rows.items()):
            size = ["--scenes", scenes, "--test-scenes", 0, "--views", views, "--seed", options.seed]
            run = measure("mrt-render", "--data", Path(folder, str(number)), *size, *flags)
            count = scenes * (views + 1)
            plain_s = plain_s or run.wall_s / count
            figures = f"{run.wall_s / count:.4f} | {run.cpu_s / count:.4f} | {plain_s * count / run.wall_s:.1f}×"
            print(f"| {name} | {count:,} | {figures} | {format_size(run.peak_bytes)} |", flush=True)


if __name__ == "__main__":
    main()
