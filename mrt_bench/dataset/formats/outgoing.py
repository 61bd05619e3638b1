"""A stored set as the exports see it. Writers get nothing else, so they cannot write what is hidden here."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from mrt_bench.dataset.formats.about import About
from mrt_bench.dataset.formats.hiding import HIDDEN_SPLIT, public_about, public_questions, public_record
from mrt_bench.dataset.store import SceneRecord, Store
from mrt_bench.questions.record import Question
from mrt_bench.scenes.scene import CANONICAL_VIEW, SPLITS

_SCENES_PER_STORE = 2000  # a Store remembers the index of each shard that it has read


@dataclass(frozen=True)
class Entry:
    record: SceneRecord
    questions: list[Question]


class Outgoing:
    def __init__(self, root: Path, *, images: bool, hide_answers: bool, licence: str | None) -> None:
        store = Store(root)
        store.manifest.require_clevr(root, "mrt-export")
        self._root, self._manifest, self._hide = root, store.manifest, hide_answers
        store.require_finished(questions=store.manifest.question_settings is not None)
        self.has_images = images and store.manifest.resolution_px is not None
        self.scene_counts = {split: count for split in SPLITS if (count := store.scene_count(split))}
        self.question_counts = {split: count for split in SPLITS if (count := store.question_count(split))}
        about = About.of_manifest(store.manifest)
        if licence:
            about = About({**about.credit, "license": licence}, about.making)
        self.about = public_about(about) if hide_answers else about
        self.advance: Callable[[int], None] = lambda count: None

    def entries(self, split: str) -> Iterator[Entry]:
        for index in range(self.scene_counts.get(split, 0)):
            if index % _SCENES_PER_STORE == 0:
                store = Store(self._root, self._manifest)
            if self.has_images:
                record = store.record(split, index)
            else:
                scene = store.scene(split, index)
                record = SceneRecord(scene, store.sightings(scene), (b"",) * len(scene.views))
            questions = store.scene_questions(split, index)
            if self._hide and split == HIDDEN_SPLIT:
                record = public_record(record, marker=self._manifest.marker)
                questions = public_questions(questions, record.scene)
            yield Entry(record, questions)
            self.advance(1)

    def image_suffix(self, content: bytes) -> str:
        """Of an image, or of those that the set was rendered with if there is none."""
        if content:
            return ".png" if content.startswith(b"\x89PNG") else ".jpg"
        render = self._manifest.render_settings
        return ".jpg" if render and render.image_format == "jpeg" else ".png"


def image_stem(split: str, scene_index: int, view_name: str) -> str:
    """The canonical view has the name that CLEVR gives to a scene's one image."""
    stem = f"CLEVR_{split}_{scene_index:06d}"
    return stem if view_name == CANONICAL_VIEW else f"{stem}_{view_name}"
