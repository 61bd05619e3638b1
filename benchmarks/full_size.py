"""The main job on a large set with the baked engine: time, disk and memory of each command."""

import argparse
import json
from pathlib import Path

from benchmarks.measure import measure
from mrt_bench.dataset.manifest import read_manifest
from mrt_bench.progress import format_size

STEPS = ("render", "questions", "audit", "baseline", "score")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="gets the data set and the predictions; a run resumes in it")
    parser.add_argument("--scenes", type=int, default=45_600)
    parser.add_argument("--resolution", default="320x240")
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=STEPS)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    arguments = {
        "render": ["--scenes", options.scenes, "--resolution", options.resolution, "--engine", "baked"],
        "baseline": ["run", "majority"],
        "score": ["predictions.json", "--json"],
    }
    print("| Command | Seconds | CPU seconds | Largest process |\n|---|---|---|---|")
    results = {}
    for step in options.steps:
        results[step] = measure(f"mrt-{step}", *arguments.get(step, []), "--data", "data", cwd=options.folder)
        print(f"| `mrt-{step}` | {results[step].cells} |", flush=True)

    shards = read_manifest(options.folder / "data").shards
    for kind in ("scenes", "questions"):
        own = [shard for shard in shards if shard.kind == kind]
        print(f"\n{sum(s.entries for s in own):,} {kind} in {format_size(sum(s.size_bytes for s in own))}")
    if "render" in results and len(memory := results["render"].total_bytes) >= 10:
        first, last = max(memory[: len(memory) // 10]), max(memory[-len(memory) // 10 :])
        print(
            f"\nAll of mrt-render's processes: {format_size(first)} in its first tenth, {format_size(last)} in its last"
        )
    if "score" in results:
        print(f"\nMajority accuracy: {json.loads(results['score'].stdout)['accuracy']:.2%}")


if __name__ == "__main__":
    main()
