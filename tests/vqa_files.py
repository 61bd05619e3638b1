"""A small set in the form of VQA's published files: pictures of one to three coloured discs or boxes."""

import json
import random

from PIL import Image, ImageDraw

SUBTYPES = {"train": "train2014", "val": "val2014", "test": "test2015"}
IMAGE_COUNTS = {"train": 40, "val": 8, "test": 8}
COLORS = {"red": (220, 40, 40), "dark green": (20, 110, 40), "grey": (128, 128, 128)}
SIZES_PX = ((48, 36), (36, 48), (40, 40), (64, 30))
MODES = ("RGB", "RGB", "RGB", "CMYK", "RGB", "RGB", "L")
NUMBER_WORDS = ("one", "two", "three")


def file_names(split, version=2):
    """Of the questions and the annotations."""
    prefix, stem = "v2_" * (version == 2), f"mscoco_{SUBTYPES.get(split, split)}"
    return f"{prefix}OpenEnded_{stem}_questions.json", f"{prefix}{stem}_annotations.json"


def write_vqa(folder, *, splits=tuple(SUBTYPES), annotated=tuple(SUBTYPES), version=2):
    """Four questions on each image. Unlike the real one, the test split has annotations unless told otherwise."""
    for split in splits:
        rng, subtype = random.Random(split), SUBTYPES[split]
        (folder / subtype).mkdir(parents=True)
        questions, annotations = [], []
        for number in range(IMAGE_COUNTS[split]):
            image_id = 9 + 7 * number + 1000 * list(SUBTYPES).index(split)
            color, thing, count = rng.choice(list(COLORS)), rng.choice(("ball", "block")), rng.randint(1, 3)
            picture = _picture(SIZES_PX[number % len(SIZES_PX)], color, thing, count)
            picture.convert(MODES[number % len(MODES)]).save(folder / subtype / f"COCO_{subtype}_{image_id:012d}.jpg")
            for place, (text, answer_type, answer, variant, wrong) in enumerate(_questions(color, thing, count)):
                ids = {"image_id": image_id, "question_id": image_id * (1000 if version == 2 else 10) + place}
                dissent = rng.randint(0, 4)
                said = [answer] * (9 - dissent) + [variant] + [wrong] * dissent
                rng.shuffle(said)
                questions.append({**ids, "question": text})
                annotations.append(
                    {
                        "question_type": " ".join(text.lower().split()[:2]),
                        "multiple_choice_answer": answer,
                        "answers": [
                            {"answer": each, "answer_confidence": "yes", "answer_id": n + 1}
                            for n, each in enumerate(said)
                        ],
                        "answer_type": answer_type,
                        **ids,
                    }
                )
        rng.shuffle(annotations)
        head = {
            "info": {"description": "Test pictures in VQA's format", "version": f"{version}.0"},
            "license": {"name": "CC0"},
            "data_type": "mscoco",
            "data_subtype": subtype,
        }
        questions_name, annotations_name = file_names(split, version)
        (folder / questions_name).write_text(json.dumps({**head, "task_type": "Open-Ended", "questions": questions}))
        if split in annotated:
            (folder / annotations_name).write_text(json.dumps({**head, "annotations": annotations}))
    return folder


def _questions(color, thing, count):
    """Each with its type, its answer, another spelling of that, and a wrong answer."""
    is_ball, is_not = ("yes", "no") if thing == "ball" else ("no", "yes")
    yield "Is there a ball?", "yes/no", is_ball, f"{is_ball}!", is_not
    yield f"How many {thing}s are there?", "number", str(count), NUMBER_WORDS[count - 1], "4"
    yield f"What color is the {thing}?", "other", color, color.replace(" ", "-"), "brown"
    yield "What is on the table?", "other", thing, f"a {thing}", "toy"


def _picture(size_px, color, thing, count):
    picture = Image.new("RGB", size_px, "white")
    draw, step_px, middle_px = ImageDraw.Draw(picture), size_px[0] // 3, size_px[1] // 2
    for number in range(count):
        box = (number * step_px + 1, middle_px - 5, number * step_px + 10, middle_px + 4)
        (draw.ellipse if thing == "ball" else draw.rectangle)(box, COLORS[color])
    return picture
