"""The layout of CLEVR v1.0, with each scene's other views added."""

from contextlib import ExitStack
from itertools import count
from pathlib import Path

from mrt_bench.dataset.formats.about import OWN_KEY
from mrt_bench.dataset.formats.families import Families
from mrt_bench.dataset.formats.fields import (
    Fields,
    object_fields,
    own_scene_fields,
    question_fields,
    relation_fields,
    view_fields,
)
from mrt_bench.dataset.formats.json_files import record_writer
from mrt_bench.dataset.formats.outgoing import Outgoing, image_stem
from mrt_bench.dataset.store import SceneRecord
from mrt_bench.scenes.scene import CANONICAL_VIEW

ENTRIES = ("images", "scenes", "questions")


def write(outgoing: Outgoing, folder: Path) -> None:
    families = Families()
    for split in outgoing.scene_counts:
        info, numbers = {"split": split, **outgoing.about.info()}, count()
        with ExitStack() as stack:
            put = {
                key: stack.enter_context(record_writer(folder / key / f"CLEVR_{split}_{key}.json", key, info))
                for key in (("scenes", "questions") if split in outgoing.question_counts else ("scenes",))
            }
            for entry in outgoing.entries(split):
                record, scene = entry.record, entry.record.scene
                views = _write_views(outgoing, record, folder / "images" / split)
                name = image_stem(scene.split, scene.index, CANONICAL_VIEW) + outgoing.image_suffix(record.images[0])
                place = {"split": split, "image_index": scene.index, "image_filename": name}
                put["scenes"]({**place, **_canonical_fields(record, views[0]), "views": views})
                for question in entry.questions:
                    family = families.in_release(question.template)
                    put["questions"]({"question_index": next(numbers), **place, **question_fields(question), **family})


def _write_views(outgoing: Outgoing, record: SceneRecord, folder: Path) -> list[Fields]:
    if any(record.images):
        folder.mkdir(parents=True, exist_ok=True)
    views = []
    for position, (view, image) in enumerate(zip(record.scene.views, record.images, strict=True)):
        name = image_stem(record.scene.split, record.scene.index, view.name) + outgoing.image_suffix(image)
        if image:
            (folder / name).write_bytes(image)
        fields = view_fields(record, position, outgoing.about.making.resolution_px)
        views.append({"name": view.name, "image_filename": name, **fields})
    return views


def _canonical_fields(record: SceneRecord, first_view: Fields) -> Fields:
    scene = record.scene
    fields = {**relation_fields(scene), OWN_KEY: own_scene_fields(scene)}
    if not scene.objects:
        return fields
    seen = first_view["objects"] if first_view["name"] == CANONICAL_VIEW else [{}] * len(scene.objects)
    return {"objects": [thing | sight for thing, sight in zip(object_fields(scene), seen, strict=True)], **fields}
