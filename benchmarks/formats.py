"""Time and peak memory of each export, and of importing it again."""

import argparse
import shutil
import tempfile
from pathlib import Path

from benchmarks.measure import measure
from mrt_bench.dataset.formats import FORMATS
from mrt_bench.dataset.manifest import read_manifest
from mrt_bench.progress import format_size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a finished data set (default: a small one is made)")
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=FORMATS)
    parser.add_argument("--no-images", action="store_true")
    parser.add_argument("--scratch", type=Path, help="a folder with room for 3 copies of the set")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.scratch) as name:
        data, out, back = options.data or Path(name, "data"), Path(name, "out"), Path(name, "back")
        if not options.data:
            measure("mrt-render", "--data", data, "--engine", "baked", "--preset", "mini", "--scenes", 400)
            measure("mrt-questions", "--data", data)
        manifest = read_manifest(data)
        questions = sum(shard.entries for shard in manifest.shards if shard.kind == "questions")
        print(f"{sum(manifest.scene_counts.values()):,} scenes, {questions:,} questions\n")
        print("| Format | Size | Export s | CPU s | Peak memory | Import s | CPU s | Peak memory |")
        print("|---" * 8 + "|")
        for layout in options.formats:
            flags = ["--no-images"] * options.no_images
            exporting = measure("mrt-export", "--data", data, "--format", layout, "--out", out, *flags)
            size_bytes = sum(path.stat().st_size for path in out.rglob("*") if path.is_file())
            importing = measure("mrt-import", out, "--data", back)
            print(f"| `{layout}` | {format_size(size_bytes)} | {exporting.cells} | {importing.cells} |", flush=True)
            shutil.rmtree(out)
            shutil.rmtree(back)


if __name__ == "__main__":
    main()
