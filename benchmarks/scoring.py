"""How long mrt-score takes, start-up included, on the paper-size test split and on ten times that.

The questions of 100 real scenes are repeated under new ids, since scoring reads neither scenes nor images.
"""

import argparse
import csv
import json
import random
import statistics
import tempfile
from dataclasses import replace
from pathlib import Path

import msgspec

from benchmarks.measure import measure
from mrt_bench.dataset.store import SceneRecord, Store
from mrt_bench.dataset.writer import SHARD_SCENES, StoreWriter, locked
from mrt_bench.questions.record import ANSWERS, Question
from mrt_bench.scenes.scene import Scene

QUESTIONS_PER_SCENE = 5


def real_questions(root: Path) -> Store:
    size = ("--scenes", "20", "--test-scenes", str(SHARD_SCENES), "--views", "2", "--resolution", "32x24")
    measure("mrt-render", "--data", root, "--engine", "baked", *size)
    measure("mrt-questions", "--data", root)
    return Store(root)


def repeated_set(root: Path, source: Store, count: int) -> list[tuple[str, str]]:
    """Returns ids with predictions, about two thirds of them right."""
    scenes, pool, rng = count // QUESTIONS_PER_SCENE, list(source.questions("test", programs=False)), random.Random(0)
    counts = {"train": 1, "val": 0, "test": scenes}
    manifest = replace(source.manifest, scene_counts=counts, shards=[])
    predictions = []
    with locked(root):
        writer = StoreWriter(root, manifest)
        writer.put_scenes([SceneRecord(Scene("train", 0, (), (), None), None, ())])
        writer.put_questions("train", 0, 1, source.scene_questions("train", 0))
        for start in range(0, scenes, SHARD_SCENES):
            indices = range(start, min(start + SHARD_SCENES, scenes))
            questions: list[Question] = [
                msgspec.structs.replace(
                    rng.choice(pool), question_id=f"test-{i:06d}-{n}-{rng.getrandbits(32):08x}", scene_index=i
                )
                for i in indices
                for n in range(QUESTIONS_PER_SCENE)
            ]
            writer.put_scenes([SceneRecord(Scene("test", i, (), (), None), None, ()) for i in indices])
            writer.put_questions("test", start, indices.stop, questions)
            for question in questions:
                answer = str(question.answer) if rng.random() < 2 / 3 else rng.choice(ANSWERS)
                predictions.append((question.question_id, answer))
    return predictions


def write_forms(folder: Path, predictions: list[tuple[str, str]]) -> dict[str, Path]:
    paths = {"JSON object": "p.json", "JSON Lines": "p.jsonl", "CSV": "p.csv", "JSON Lines, reasoning": "long.jsonl"}
    (folder / "p.json").write_text(json.dumps(dict(predictions)))
    with (folder / "p.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("question_id", "answer"), *predictions])
    with (folder / "p.jsonl").open("w") as short, (folder / "long.jsonl").open("w") as long:
        for question_id, answer in predictions:
            print(json.dumps({"question_id": question_id, "text": f"{answer.capitalize()}."}), file=short)
            reply = f"To answer {question_id}, I turn the scene in my head and look again. <answer>{answer}</answer>"
            print(json.dumps({"question_id": question_id, "text": reply}), file=long)
    return {form: folder / name for form, name in paths.items()}


def timed_score(path: Path, root: Path, count: int) -> tuple[float, float]:
    """Seconds on the wall, and of CPU."""
    run = measure("mrt-score", path, "--data", root, "--json")
    score = json.loads(run.stdout)
    if (score["questions"], score["missing"], score["unparsed"]) != (count, 0, 0):
        raise SystemExit(f"{path} was not scored in full")
    return run.wall_s, run.cpu_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[50_000, 500_000], help="numbers of predictions")
    parser.add_argument("--repeats", type=int, default=3, help="runs to take the median of")
    parser.add_argument("--data", type=Path, help="a set to take the questions from, in place of making one")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        source = Store(arguments.data) if arguments.data else real_questions(folder / "source")
        print("| Predictions | Form | Wall (s) | CPU (s) |\n|--:|---|--:|--:|")
        for size in arguments.sizes:
            predictions = repeated_set(folder / str(size), source, size)
            for form, path in write_forms(folder, predictions).items():
                runs = [timed_score(path, folder / str(size), len(predictions)) for _ in range(arguments.repeats)]
                wall_s, cpu_s = map(statistics.median, zip(*runs, strict=True))
                print(f"| {len(predictions):,} | {form} | {wall_s:.2f} | {cpu_s:.2f} |", flush=True)


if __name__ == "__main__":
    main()
