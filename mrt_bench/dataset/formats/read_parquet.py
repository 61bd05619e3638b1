"""Reading our Parquet export."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import msgspec

from mrt_bench.dataset.formats.about import OWN_KEY, About
from mrt_bench.dataset.formats.fields import Fields, known
from mrt_bench.dataset.formats.incoming import Found, ImageSource, QuestionIn, SceneIn, to_question
from mrt_bench.dataset.formats.json_files import reading
from mrt_bench.dataset.formats.outgoing import image_stem
from mrt_bench.dataset.formats.question_pool import QuestionPool
from mrt_bench.dataset.formats.read_json import no_such_scene
from mrt_bench.dataset.formats.tables import IMAGE, JSON_COLUMNS, QUESTIONS, SCENES, VIEWS, Table, pa, pq
from mrt_bench.dataset.manifest import Task
from mrt_bench.errors import UserError
from mrt_bench.scenes.scene import CANONICAL_VIEW, SPLITS

MAX_GROUP_BYTES = 2**30
MAX_GROUP_ROWS = 10**6

_FOLLOW_FROM_CAMERA = ("azimuth_deg", "elevation_deg", "intrinsics", "world_to_camera")


class ParquetSource:
    """`abouts` and `notes` fill as `scenes` runs."""

    task: Task = "clevr"

    def __init__(self, source: Path, question_files: Sequence[Path], *, images: bool) -> None:
        self.home = source
        self.abouts: list[About] = []
        self.notes: set[str] = set()
        self._question_files, self._images = question_files, images
        self._group_images = lru_cache(maxsize=1)(_read_images)

    def scenes(self) -> Iterator[Found]:
        pool = QuestionPool(self._question_files)
        for split in SPLITS:
            views_of = _ByScene(self._rows(VIEWS, split))
            questions_of = _ByScene(iter(()) if self._question_files else self._rows(QUESTIONS, split))
            for row in self._rows(SCENES, split):
                index = row["scene_index"]
                views = views_of.take(index)
                with reading(where := f"{split} scene {index} of {self.home}"):
                    if not views:
                        raise ValueError(f"it has no rows in {VIEWS.folder}/")
                    given = _scene(split, row, views)
                    questions = [to_question(msgspec.convert(q, QuestionIn)) for q in questions_of.take(index)]
                images = {view["view"]: view["image"] for view in views if view.get("image")}
                yield Found(where, split, given, images, questions + pool.take(split, given))
            if views_of.has_more() or questions_of.has_more():
                raise UserError(
                    f"some {split} rows in {self.home} are out of order or have no scene in {SCENES.folder}/: "
                    "fetch the whole export, with its three folders."
                )
        for left_over in pool.left_over():
            raise no_such_scene(*left_over)
        self.notes |= pool.notes

    def _rows(self, table: Table, split: str) -> Iterator[Fields]:
        """An image is left in its file, with an ImageSource in its place."""
        names = [column.name for column in table.columns if column.type != IMAGE]
        names = [name for name in names if name not in _FOLLOW_FROM_CAMERA]
        names += ["image.path"] * (table is VIEWS and self._images)
        for path in _shard_files(self.home / table.folder, split):
            with _opened(path) as file:
                if not file.schema_arrow.equals(table.schema(b"")):
                    raise UserError(f"{path} has other columns than mrt-export writes: name a folder that it made.")
                about = About.of_info(msgspec.json.decode((file.metadata.metadata or {}).get(b"info", b"null")))
                if about not in self.abouts:
                    self.abouts.append(about)
                for group in range(file.num_row_groups):
                    size = file.metadata.row_group(group)
                    if size.total_byte_size > MAX_GROUP_BYTES or size.num_rows > MAX_GROUP_ROWS:
                        raise ValueError(f"a row group has over {MAX_GROUP_ROWS:,} rows or {MAX_GROUP_BYTES >> 30} GiB")
                    for position, row in enumerate(file.read_row_group(group, names, use_threads=False).to_pylist()):
                        if row.get("image"):
                            name = f"the image of scene {row['scene_index']}, view {row['view']} in {path}"
                            row["image"] = ImageSource(name, partial(self._image, path, group, position))
                        yield row

    def _image(self, path: Path, group: int, position: int) -> bytes:
        return self._group_images(path, group)[position]


def _scene(split: str, row: Fields, views: Sequence[Fields]) -> SceneIn:
    own = row | {name: msgspec.json.decode(row[name]) for name in JSON_COLUMNS if row[name]}
    fields = {
        "image_index": row["scene_index"],
        "image_filename": image_stem(split, row["scene_index"], CANONICAL_VIEW),
        "objects": row["objects"],
        "views": [known(name=view["view"], **view) for view in views],
    }
    return msgspec.convert({**fields, OWN_KEY: own}, SceneIn)


def _shard_files(folder: Path, split: str) -> list[Path]:
    paths = sorted(folder.glob(f"{split}-*.parquet"))
    stated = paths and re.search(r"-of-([0-9]{1,9})\.parquet$", paths[0].name)
    if stated and int(stated[1]) != len(paths):
        raise UserError(f"{folder} has {len(paths)} of the {int(stated[1])} {split} files: fetch the whole export.")
    return paths


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    with reading(path):
        try:
            with pq.ParquetFile(path, page_checksum_verification=True) as file:
                yield file
        except (pa.ArrowException, OSError) as error:
            raise ValueError(str(error)) from None


def _read_images(path: Path, group: int) -> list[bytes]:
    with _opened(path) as file:
        images = file.read_row_group(group, ["image.bytes"], use_threads=False)["image"].to_pylist()
    return [(image or {}).get("bytes") or b"" for image in images]


class _ByScene:
    """Rows that come in the order of their scenes."""

    def __init__(self, rows: Iterator[Fields]) -> None:
        self._groups = ((index, list(group)) for index, group in groupby(rows, itemgetter("scene_index")))
        self._next = next(self._groups, None)

    def take(self, scene_index: int) -> list[Fields]:
        if not self._next or self._next[0] != scene_index:
            return []
        rows, self._next = self._next[1], next(self._groups, None)
        return rows

    def has_more(self) -> bool:
        return self._next is not None
