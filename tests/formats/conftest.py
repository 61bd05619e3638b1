import json

import pytest
from format_checks import two_object_questions, two_object_scenes
from PIL import Image

from mrt_bench.dataset.formats.export import export_set


@pytest.fixture(scope="session")
def exported(tmp_path_factory):
    """`exported(root, "clevr", hide_answers=True)` is that export, made once. Do not change it."""
    made = {}

    def export(root, format_name, **options):
        key = (root, format_name, *options.items())
        if key not in made:
            out = tmp_path_factory.mktemp("export") / "out"
            export_set(root, out, format_name, **options)
            made[key] = out
        return made[key]

    return export


@pytest.fixture
def release(tmp_path):
    """CLEVR v1.0 in small: three val scenes with questions, and a test split with neither scenes nor answers."""
    root = tmp_path / "CLEVR_v1.0"
    for name in ("scenes", "questions", "images/val", "images/test"):
        (root / name).mkdir(parents=True)
    bare = [
        {"split": "test", "image_index": i, "image_filename": f"CLEVR_test_{i:06d}.png", "question": "Is it red?"}
        for i in (0, 0, 1)
    ]
    (root / "scenes/CLEVR_val_scenes.json").write_text(json.dumps(two_object_scenes(3)))
    (root / "questions/CLEVR_val_questions.json").write_text(json.dumps(two_object_questions(3)))
    (root / "questions/CLEVR_test_questions.json").write_text(json.dumps({"info": {}, "questions": bare}))
    for split, count in (("val", 3), ("test", 2)):
        for i in range(count):
            Image.new("RGB", (12, 8), (i, 0, 0)).save(root / f"images/{split}/CLEVR_{split}_{i:06d}.png")
    return root
