"""Time and peak memory of each export, and of importing it again."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from mrt_bench.dataset.formats import FORMATS
from mrt_bench.dataset.manifest import read_manifest
from mrt_bench.progress import format_size


def run(module: str, *arguments: object) -> str:
    """Runs a command in a process of its own, and returns its table cells."""
    command = [sys.executable, "-c", f"from mrt_bench.cli.{module} import main; main()", *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            sys.exit(log.read())
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return f"{time.perf_counter() - started:.1f} | {usage.ru_utime + usage.ru_stime:.1f} | {format_size(peak_bytes)}"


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
            run("render", "--data", data, "--engine", "baked", "--preset", "mini", "--scenes", 400)
            run("questions", "--data", data)
        manifest = read_manifest(data)
        questions = sum(shard.entries for shard in manifest.shards if shard.kind == "questions")
        print(f"{sum(manifest.scene_counts.values()):,} scenes, {questions:,} questions\n")
        print("| Format | Size | Export s | CPU s | Peak memory | Import s | CPU s | Peak memory |")
        print("|---" * 8 + "|")
        for layout in options.formats:
            flags = ["--no-images"] * options.no_images
            exporting = run("export", "--data", data, "--format", layout, "--out", out, *flags)
            size_bytes = sum(path.stat().st_size for path in out.rglob("*") if path.is_file())
            importing = run("import_", out, "--data", back)
            print(f"| `{layout}` | {format_size(size_bytes)} | {exporting} | {importing} |", flush=True)
            shutil.rmtree(out)
            shutil.rmtree(back)


if __name__ == "__main__":
    main()
