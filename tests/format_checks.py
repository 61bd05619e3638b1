"""Small files in CLEVR's layouts, and comparisons of data sets, for the tests of import and export."""

import json

from mrt_bench.dataset.store import Store
from mrt_bench.scenes.scene import SPLITS

INFO = {"license": "Creative Commons Attribution (CC BY 4.0)", "version": "1.0"}


def two_object_scene(split, index, name=None):
    """The viewer stands on the -y side, so the red cube at x = -1 is left of the blue sphere at x = 2."""
    cube = {"color": "red", "shape": "cube", "3d_coords": [-1, 0, 0.7], "pixel_coords": [3, 4, 10.5]}
    sphere = {"color": "blue", "shape": "sphere", "3d_coords": [2, 1, 0.7], "pixel_coords": [9, 3, 11.5]}
    return {
        "split": split,
        "image_index": index,
        "image_filename": name or f"CLEVR_{split}_{index:06d}.png",
        "objects": [{"size": "large", "material": "metal", "rotation": 10.0 + index, **o} for o in (cube, sphere)],
        "directions": {"front": [0, -1, 0], "behind": [0, 1, 0], "left": [-1, 0, 0], "right": [1, 0, 0]},
        "relationships": {"left": [[], [0]], "right": [[1], []], "front": [[], [0]], "behind": [[1], []]},
    }


def two_object_question(split, index, name=None, function_key="function", answer="1"):
    steps = [("scene", []), ("filter_shape", ["sphere"]), ("unique", []), ("relate", ["left"]), ("count", [])]
    return {
        "split": split,
        "image_index": index,
        "image_filename": name or f"CLEVR_{split}_{index:06d}.png",
        "question": "How many things are left of the ball?",
        "answer": answer,
        "program": [
            {function_key: function, "inputs": [position - 1] if position else [], "value_inputs": values}
            for position, (function, values) in enumerate(steps)
        ],
        "question_family_index": 7,
    }


def two_object_scenes(count, split="val"):
    return {"info": {"split": split, **INFO}, "scenes": [two_object_scene(split, i) for i in range(count)]}


def two_object_questions(count, split="val", **options):
    questions = [two_object_question(split, i, **options) for i in range(count)]
    return {"info": {"split": split, **INFO}, "questions": questions}


def read_json(path):
    return json.loads(path.read_bytes())


def write_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))
    return path


def edit_json(path, change):
    content = read_json(path)
    change(content)
    write_json(path, content)


def files_of(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def contents(root, splits=SPLITS, images=True):
    """All that a data set holds, in a form that can be compared."""
    store = Store(root)
    records = [store.record(split, index) for split in splits for index in range(store.scene_count(split))]
    assert records
    return {
        "scenes": [record.scene for record in records],
        "sightings": [None if r.sightings is None else r.sightings.tolist() for r in records],
        "images": images and [record.images for record in records],
        "questions": [question for split in splits for question in store.questions(split)],
        "marker": store.manifest.marker,
    }
