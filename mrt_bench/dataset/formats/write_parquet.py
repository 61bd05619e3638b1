"""Parquet shards as Hugging Face `datasets` reads them."""

from contextlib import ExitStack, closing
from pathlib import Path

import msgspec

from mrt_bench.dataset.formats.card import CARD_NAME, CROISSANT_NAME, write_card, write_croissant
from mrt_bench.dataset.formats.fields import Fields, object_fields, own_scene_fields, question_fields, view_fields
from mrt_bench.dataset.formats.outgoing import Entry, Outgoing, image_stem
from mrt_bench.dataset.formats.tables import IMAGE, JSON_COLUMNS, QUESTIONS, SCENES, TABLES, VIEWS, Table, pa, pq

ENTRIES = (*(table.folder for table in TABLES), CARD_NAME, CROISSANT_NAME)

SHARD_BYTES = 400 * 10**6
GROUP_IMAGE_BYTES = 8 * 2**20  # a row group is held in memory, by this writer and by readers
GROUP_ROWS = 2000


def write(outgoing: Outgoing, folder: Path) -> None:
    info = msgspec.json.encode(outgoing.about.info())
    for split in outgoing.scene_counts:
        with ExitStack() as stack:
            shards = {table.name: stack.enter_context(closing(_Shards(folder, table, split, info))) for table in TABLES}
            for entry in outgoing.entries(split):
                for name, rows in _rows(outgoing, entry).items():
                    shards[name].add(rows)
            for shard in shards.values():
                shard.finish()
    write_card(outgoing, folder)
    write_croissant(outgoing, folder)


def _rows(outgoing: Outgoing, entry: Entry) -> dict[str, list[Fields]]:
    scene, making = entry.record.scene, outgoing.about.making
    place, views = {"split": scene.split, "scene_index": scene.index}, {}
    for position, (view, image) in enumerate(zip(scene.views, entry.record.images, strict=True)):
        views[view.name] = {**place, "view": view.name, **view_fields(entry.record, position, making.resolution_px)}
        if image:
            name = image_stem(scene.split, scene.index, view.name) + outgoing.image_suffix(image)
            views[view.name]["image"] = {"bytes": image, "path": name}
    shown = ("image",) if making.marker else ("image", "cam_params")
    own = own_scene_fields(scene)
    own |= {name: msgspec.json.encode(own[name]).decode() for name in JSON_COLUMNS if name in own}
    return {
        SCENES.name: [{**place, "objects": object_fields(scene) or None, **own}],
        VIEWS.name: list(views.values()),
        QUESTIONS.name: [
            {**place, **question_fields(question), **{name: views[question.view].get(name) for name in shown}}
            for question in entry.questions
        ],
    }


class _Shards:
    """One split of one table. No rows make no file, since `datasets` refuses an empty split."""

    def __init__(self, folder: Path, table: Table, split: str, info: bytes) -> None:
        self._folder, self._split, self._schema = folder / table.folder, split, table.schema(info)
        self._rows: list[Fields] = []
        self._image_bytes = 0
        self._paths: list[Path] = []
        self._writer: pq.ParquetWriter | None = None

    def add(self, rows: list[Fields]) -> None:
        for row in rows:
            self._rows.append(row)
            self._image_bytes += len(row["image"]["bytes"]) if row.get("image") else 0
            if len(self._rows) >= GROUP_ROWS or self._image_bytes >= GROUP_IMAGE_BYTES:
                self._flush()

    def finish(self) -> None:
        self._flush()
        self.close()
        for path in self._paths:
            path.rename(path.with_name(f"{path.name}-of-{len(self._paths):05d}.parquet"))

    def close(self) -> None:
        if self._writer:
            self._writer.close()
            self._writer = None

    def _flush(self) -> None:
        if not self._rows:
            return
        if not self._writer:
            self._folder.mkdir(exist_ok=True)
            self._paths.append(self._folder / f"{self._split}-{len(self._paths):05d}")
            # Statistics would keep whole images in memory until the file ends.
            plain = [column.name for column in self._schema if column.type != IMAGE]
            self._writer = pq.ParquetWriter(
                self._paths[-1], self._schema, write_statistics=plain, write_page_checksum=True
            )
        self._writer.write_table(pa.Table.from_pylist(self._rows, self._schema))
        self._rows, self._image_bytes = [], 0
        if self._paths[-1].stat().st_size >= SHARD_BYTES:
            self.close()
