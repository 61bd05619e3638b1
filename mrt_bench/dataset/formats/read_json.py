"""Reading released CLEVR, its generator's output, the published CLEVR-MRT, and our exports in those layouts."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import msgspec

from mrt_bench.dataset.formats.about import About
from mrt_bench.dataset.formats.incoming import MAX_SCENE_VIEWS, VIEW_NAME, Found, SceneIn, our_split
from mrt_bench.dataset.formats.json_files import read_records, reading
from mrt_bench.dataset.formats.layouts import ImageFinder, Part, check_image_name, find_parts, validation_scene_ids
from mrt_bench.dataset.formats.question_pool import QuestionPool, published_scene_id, scene_key
from mrt_bench.dataset.manifest import Task
from mrt_bench.errors import UserError
from mrt_bench.scenes.scene import CANONICAL_VIEW

_decode_keys = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_decode_scene = msgspec.json.Decoder(SceneIn, strict=False).decode


class JsonSource:
    """`abouts` and `notes` fill as `scenes` runs."""

    task: Task = "clevr"

    def __init__(self, source: Path, question_files: Sequence[Path], *, images: bool, image_dir: Path | None) -> None:
        self.parts = find_parts(source)
        self.home = source if source.is_dir() else self.parts[0].folder
        self.abouts: list[About] = []
        self.notes: set[str] = set()
        self._question_files, self._images, self._image_dir = question_files, images, image_dir
        self._validation_ids = cache(lambda: validation_scene_ids(self.parts[0]))

    def scenes(self) -> Iterator[Found]:
        named_pool = QuestionPool(self._question_files) if self._question_files else None
        seen = set()
        for part in self.parts:
            pool = named_pool or QuestionPool(part.question_files)
            finder = ImageFinder(part.folder, self.home, self._image_dir)
            splits, group = set(), part.group
            for where, split, given in self._given_scenes(part):
                key = scene_key(split, given.image_filename, given.image_index)
                if (group, key) in seen and key[1] is not None:
                    raise UserError(f"{where} repeats the scene {key[1]!r}: keep one, or name a single scenes file.")
                seen.add((group, key))
                splits.add(our_split(split))
                found = self._found(where, split, given, finder, pool)
                if group:
                    found.split = self._published_split(group, given)
                yield found
            if not named_pool or part is self.parts[-1]:
                # Released CLEVR has test questions and images, but no test scenes.
                for where, split, given in pool.left_over():
                    if group or splits & {split, None} or not split or (named_pool and split != "test"):
                        raise no_such_scene(where, split, given)
                    self.notes.add(f"The {split} split has no scenes file, so its scenes have no objects.")
                    yield self._found(where, split, given, finder, pool)
                self.abouts += pool.abouts
                self.notes |= pool.notes

    def _given_scenes(self, part: Part) -> Iterator[tuple[str, str | None, SceneIn]]:
        for path in part.scene_files:
            about, split, records = read_records(path, "scenes")
            if about not in self.abouts[-1:]:
                self.abouts.append(about)
            for position, record in enumerate(records):
                with reading(where := f"scene {position} of {path}"):
                    given = _parse_scene(record)
                yield where, given.split or split, given

    def _found(self, where: str, split: str | None, given: SceneIn, finder: ImageFinder, pool: QuestionPool) -> Found:
        with reading(where):
            names = {view.name: view.image_filename for view in given.ordered_views() if view.image_filename}
            for name in (*names.values(), given.image_filename or ""):
                check_image_name(name)
        images = {view: image for view, name in names.items() if self._images and (image := finder.find(split, name))}
        return Found(where, split, given, images, pool.take(split, given))

    def _published_split(self, group: str, given: SceneIn) -> str:
        if group == "test":
            return "test"
        ids = self._validation_ids()
        if published_scene_id(given.image_filename or "") in (ids or ()):
            return "val"
        if given.mrt_bench:  # a val scene without questions is in no metadata file
            return "val" if given.split == "val" else "train"
        if ids is None:
            self.notes.add("There is no metadata/valid_questions.h5 to name the val scenes, so all count as train.")
        return "train"


def no_such_scene(where: str, split: str | None, given: SceneIn) -> UserError:
    image = given.image_filename or given.image_index
    return UserError(
        f"{where} is about image {image!r}{f' of split {split!r}' if split else ''}, which is not among the scenes: "
        "use the questions and the scenes that belong together."
    )


def _parse_scene(record: msgspec.Raw) -> SceneIn:
    members = _decode_keys(record)
    if "objects" in members or "views" in members:
        return _decode_scene(record)
    # The published CLEVR-MRT repeats the scene under the name of each camera.
    cameras = {name: _decode_scene(member) for name, member in members.items() if VIEW_NAME.fullmatch(name)}
    if not 0 < len(cameras) <= MAX_SCENE_VIEWS:
        raise ValueError(f"it has neither `objects` nor 1 to {MAX_SCENE_VIEWS:,} cameras named cc, cam0 and so on")
    given = cameras.get(CANONICAL_VIEW) or cameras[min(cameras, key=lambda name: int(name[3:] or -1))]
    return msgspec.structs.replace(given, views=[scene.own_view(name) for name, scene in cameras.items()])
