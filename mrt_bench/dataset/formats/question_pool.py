"""Questions files, looked up by scene. Each question stays unparsed in its file until its scene asks for it."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

import msgspec

from mrt_bench.dataset.formats.about import About
from mrt_bench.dataset.formats.incoming import VIEW_NAME, QuestionIn, SceneIn, our_split, to_question
from mrt_bench.dataset.formats.json_files import read_records, reading
from mrt_bench.errors import UserError
from mrt_bench.questions.record import Question

_PUBLISHED_NAME = re.compile(rf".*_(s[0-9]+)_(?:{VIEW_NAME.pattern})(?:\.\w+)?")

_Key = tuple[str | None, str | int | None]  # a split, and an image's name or index


class _Place(msgspec.Struct, gc=False):
    split: str | None = None
    image_index: int | None = None
    image_filename: str | None = None
    image: str | None = None


_decode_place = msgspec.json.Decoder(_Place, strict=False).decode
_decode_question = msgspec.json.Decoder(QuestionIn, strict=False).decode


def published_scene_id(image_filename: str) -> str | None:
    """The `s021700` of `CLEVR_train_s021700_cam17.png`."""
    match = _PUBLISHED_NAME.fullmatch(image_filename)
    return match[1] if match else None


def scene_key(split: str | None, image_filename: str | None, image_index: int | None) -> _Key:
    split = our_split(split) or split
    if not image_filename:
        return split, image_index
    if scene_id := published_scene_id(image_filename):
        # Those files' own splits cannot be relied on, and the name holds one.
        return None, image_filename[: image_filename.rindex(scene_id) + len(scene_id)]
    return split, re.sub(r"(?i)\.(png|jpe?g)$", "", PurePosixPath(image_filename).name)


class QuestionPool:
    def __init__(self, paths: Sequence[Path]) -> None:
        self.abouts: list[About] = []
        self.notes: set[str] = set()
        self._files: list[tuple[Path, list[msgspec.Raw]]] = []
        self._waiting: dict[_Key, list[tuple[int, int]]] = {}  # file, then position in it
        self._taken: set[_Key] = set()
        self._last_taken: dict[_Key, int] = {}  # by split and file
        for number, path in enumerate(paths):
            about, split, records = read_records(path, "questions")
            self.abouts.append(about)
            self._files.append((path, records))
            previous, group = None, []
            for position, record in enumerate(records):
                try:
                    place = _decode_place(record)
                    if place != previous:
                        name = place.image_filename or place.image
                        if not name and place.image_index is None:
                            raise ValueError("it has neither `image_filename` nor `image_index`")
                        group = self._waiting.setdefault(scene_key(place.split or split, name, place.image_index), [])
                except (ValueError, msgspec.DecodeError):
                    with reading(self._where(number, position)):
                        raise
                group.append((number, position))
                previous = place
        self._splits = {split for split, _ in self._waiting}

    def take(self, split: str | None, given: SceneIn) -> list[Question]:
        """The questions on a scene of the split that its file names."""
        names, labels = {given.image_filename, None}, (split, None) if split else self._splits
        keys = {scene_key(label, name, given.image_index) for label in labels for name in names}
        if ambiguous := keys & self._taken:
            raise UserError(
                f"the questions on image {ambiguous.pop()[1]!r} fit more than one scene: "
                "give each question its `split`, or import one scenes file at a time."
            )
        keys &= self._waiting.keys()
        self._taken |= keys
        questions = []
        for number, position in sorted(place for key in keys for place in self._waiting.pop(key)):
            if position < self._last_taken.get((split, number), 0):
                self.notes.add(
                    "The questions are not in the order of their scenes, which is the order that they now have: "
                    "predictions for them will need ids."
                )
            self._last_taken[split, number] = position
            try:
                questions.append(to_question(_decode_question(self._files[number][1][position]), position))
            except (ValueError, msgspec.DecodeError):
                with reading(self._where(number, position)):
                    raise
        return questions

    def left_over(self) -> Iterator[tuple[str, str | None, SceneIn]]:
        """For each scene that questions name and nobody has asked for: where, its split and what is known of it."""
        for (split, _), ((number, position), *_) in list(self._waiting.items()):
            place = _decode_place(self._files[number][1][position])
            name = place.image_filename or (place.image and f"{place.image}.png")
            yield self._where(number, position), split, SceneIn(place.split, place.image_index, name)

    def _where(self, number: int, position: int) -> str:
        return f"question {position} of {self._files[number][0]}"
