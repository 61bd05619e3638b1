"""Files of the form {"info": ..., KEY: [records]}, written and read one record at a time."""

import codecs
import json
import mmap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from mrt_bench.dataset.formats.about import About
from mrt_bench.errors import UserError

MAX_FILE_BYTES = 32 * 2**30
MAX_RECORD_BYTES = 16 * 2**20


@contextmanager
def record_writer(path: Path, key: str, info: dict[str, Any]) -> Iterator[Callable[[Any], None]]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(b'{"info":%b,"%b":[' % (_encode(info), key.encode()))
        separator = b"\n"

        def write(record: Any) -> None:
            nonlocal separator
            file.write(separator + _encode(record))
            separator = b",\n"

        yield write
        file.write(b"\n]}\n")


def _encode(value: Any) -> bytes:
    """As ASCII, since CLEVR's tools open files in whatever encoding the system prefers."""
    content = msgspec.json.encode(value)
    return content if content.isascii() else json.dumps(json.loads(content)).encode()


@contextmanager
def reading(where: str | Path) -> Iterator[None]:
    """Turns a complaint about content into a message that says where it is."""
    try:
        yield
    except RecursionError:
        raise UserError(
            f"{where} is nested too deeply to be a data set's file: check that it is the right file."
        ) from None
    except (ValueError, msgspec.DecodeError) as error:
        raise UserError(f"{where} cannot be read ({str(error)[:300]}): correct it, or fetch the file again.") from None


class _Outline(msgspec.Struct):
    info: msgspec.Raw = msgspec.Raw(b"null")
    scenes: list[msgspec.Raw] | None = None
    questions: list[msgspec.Raw] | None = None
    objects: msgspec.Raw = msgspec.Raw()  # the generator also writes each scene to a file of its own


class RecordFile(NamedTuple):
    about: About
    split: str | None  # as its `info` says
    records: list[msgspec.Raw]  # not yet parsed: views into the mapped file


def mapped(path: Path, key: str) -> memoryview:
    """The file's bytes, past any byte-order mark. `key` says what it should hold."""
    if not path.is_file() or not 0 < path.stat().st_size <= MAX_FILE_BYTES:
        raise UserError(f"{path} is empty, over {MAX_FILE_BYTES >> 30} GiB or not a plain file: name a {key} file.")
    with path.open("rb") as file:
        content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    return content[3:] if content[:3] == codecs.BOM_UTF8 else content


def read_records(path: Path, key: str) -> RecordFile:
    """`key` is "scenes" or "questions"."""
    content = mapped(path, key)
    with reading(path):
        try:
            outline: Any = msgspec.json.decode(content, type=_Outline | list[msgspec.Raw])
        except msgspec.DecodeError as error:
            raise ValueError(f"it is not a whole {key} file in JSON, saved as UTF-8: {error}") from None
        if isinstance(outline, list):
            outline = _Outline(**{key: outline})  # type: ignore[arg-type]
        records = [msgspec.Raw(content)] if key == "scenes" and outline.objects else getattr(outline, key)
        if records is None:
            cure = "name it with --questions, after its scenes" if outline.questions else f"name a CLEVR {key} file"
            raise UserError(f'{path} has no "{key}" list: {cure}.')
        if max(map(len, [outline.info, *records])) > MAX_RECORD_BYTES:
            raise ValueError(f"one of its records is larger than {MAX_RECORD_BYTES >> 20} MiB")
        info = msgspec.json.decode(outline.info)
        split = info.get("split") if isinstance(info, dict) else None
        return RecordFile(About.of_info(info), split if isinstance(split, str) else None, records)
