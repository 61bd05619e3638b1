"""How long a set takes to open, and how many decoded items a second random access gives on one core.

Without --data it renders a small set. Each shard's index is read on first use, so only a large set shows that cost.
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import mrt_bench
from benchmarks.measure import measure

OPEN = "import sys, time, mrt_bench; t = time.perf_counter(); len(mrt_bench.load(*sys.argv[1:3], mode=sys.argv[3]))"


def open_s(root: Path, split: str, mode: str) -> float:
    """In a new process, so that it includes importing NumPy, h5py and Pillow."""
    command = [sys.executable, "-c", f"{OPEN}; print(time.perf_counter() - t)", root, split, mode]
    return float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def report(root: Path, split: str, count: int) -> None:
    print(f"| Mode | Items | Open, s | First {count:,} random items, a second | Next {count:,}, a second |")
    print("|---|--:|--:|--:|--:|")
    for mode in ("fixed", "random", "all-views", "canonical"):
        items, rng, rates = mrt_bench.load(root, split, mode=mode), random.Random(mode), []
        for _ in range(2):
            indices = rng.choices(range(len(items)), k=count)
            started = time.perf_counter()
            for index in indices:
                dict(items[index])  # as a collate function does, which decodes the image
            rates.append(count / (time.perf_counter() - started))
        print(f"| {mode} | {len(items):,} | {open_s(root, split, mode):.2f} | {rates[0]:,.0f} | {rates[1]:,.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a data set with images and questions")
    parser.add_argument("--split", default="train")
    parser.add_argument("--items", type=int, default=5000, help="how many to read in each timing")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root = arguments.data or Path(folder) / "data"
        if not arguments.data:
            measure("mrt-render", "--data", root, "--engine", "baked", "--scenes", 40)
            measure("mrt-questions", "--data", root)
        report(root, arguments.split, arguments.items)


if __name__ == "__main__":
    main()
