"""Time and peak memory of importing and scoring made-up files with the counts of VQA v2's train split."""

import argparse
import json
import random
import tempfile
from pathlib import Path

from PIL import Image

from benchmarks.measure import measure

IMAGES, QUESTIONS = 82_783, 443_757
ANSWERS = [f"answer {number}" for number in range(20_000)]


def write_files(folder: Path, share: float) -> int:
    """The images are tiny, so copying the real ones comes on top. Returns the number of questions."""
    rng, images, count = random.Random(0), round(share * IMAGES), round(share * QUESTIONS)
    (folder / "train2014").mkdir()
    Image.new("RGB", (32, 24)).save(folder / "image.jpg")
    image = (folder / "image.jpg").read_bytes()
    for number in range(images):
        (folder / f"train2014/COCO_train2014_{number:012d}.jpg").write_bytes(image)

    def question(number: int) -> dict:
        return {"image_id": number % images, "question_id": 7 * number, "question": f"What is thing {number} made of?"}

    def annotation(number: int) -> dict:
        said = rng.choices([ANSWERS[int(len(ANSWERS) ** rng.random()) - 1] for _ in range(3)], (6, 2, 1), k=10)
        return {
            "image_id": number % images,
            "question_id": 7 * number,
            "question_type": f"opening {number % 65}",
            "answer_type": ("yes/no", "number", "other")[number % 3],
            "multiple_choice_answer": max(said, key=said.count),
            "answers": [{"answer": each, "answer_confidence": "yes", "answer_id": n} for n, each in enumerate(said)],
        }

    def result(number: int) -> dict:
        return {"question_id": 7 * number, "answer": rng.choice(ANSWERS[:3])}

    for name, start, record, end in (
        (
            "v2_OpenEnded_mscoco_train2014_questions.json",
            '{"data_subtype": "train2014", "questions": [',
            question,
            "]}",
        ),
        ("v2_mscoco_train2014_annotations.json", '{"annotations": [', annotation, "]}"),
        ("results.json", "[", result, "]"),
    ):
        with (folder / name).open("w") as file:  # a record at a time: a child's peak memory starts at its parent's
            file.write(start)
            file.writelines(", " * (number > 0) + json.dumps(record(number)) for number in range(count))
            file.write(end)
    return count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shares", nargs="+", type=float, default=[0.25, 1.0], help="of the split's size")
    print("| Questions | Import s | CPU s | Peak memory | Score s | CPU s | Peak memory |")
    print("|--:" * 7 + "|")
    for share in parser.parse_args().shares:
        with tempfile.TemporaryDirectory() as name:
            source, data = Path(name, "source"), Path(name, "data")
            source.mkdir()
            count = write_files(source, share)
            importing = measure("mrt-import", source, "--data", data)
            scoring = measure("mrt-score", source / "results.json", "--data", data, "--split", "train")
            print(f"| {count:,} | {importing.cells} | {scoring.cells} |", flush=True)


if __name__ == "__main__":
    main()
