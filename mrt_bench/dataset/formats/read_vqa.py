"""Reading the published files of VQA v1 and v2. Each image becomes a scene with one view and no objects."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec

from mrt_bench.dataset.formats.about import About
from mrt_bench.dataset.formats.incoming import MAX_TEXT_CHARACTERS, Found, SceneIn
from mrt_bench.dataset.formats.json_files import MAX_RECORD_BYTES, mapped, reading
from mrt_bench.dataset.formats.layouts import ImageFinder
from mrt_bench.dataset.manifest import Task
from mrt_bench.errors import UserError
from mrt_bench.questions.record import Question
from mrt_bench.scenes.scene import CANONICAL_VIEW, SPLITS

SNIFFED_BYTES = 2**16
MAX_HUMAN_ANSWERS = 100

_SUBTYPE = re.compile(rf"(?<![a-z])({'|'.join(SPLITS)})(-dev)?([0-9]{{4}})?(?![a-z])")  # such as test-dev2015
_TASK_IN_NAME = re.compile(r"(openended|multiplechoice)_")
_YEARS = {"train": "2014", "val": "2014", "test": "2015"}

_Id = Annotated[int, msgspec.Meta(ge=0, lt=10**12)]
_Text = Annotated[str, msgspec.Meta(max_length=MAX_TEXT_CHARACTERS)]
_Name = Annotated[str, msgspec.Meta(max_length=255)]


class _Asked(msgspec.Struct, gc=False):
    question_id: _Id
    image_id: _Id
    question: Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_TEXT_CHARACTERS)]


class _QuestionsFile(msgspec.Struct):
    questions: list[_Asked]
    data_subtype: _Name | None = None
    info: Any = None
    license: Any = None


class _AnnotationsFile(msgspec.Struct):
    annotations: list[msgspec.Raw]  # parsed one at a time: v2 has over four million answers on train


class _Key(msgspec.Struct, gc=False):
    question_id: _Id


class _Said(msgspec.Struct, gc=False):
    answer: _Text | int


class _Annotation(msgspec.Struct, gc=False):
    image_id: _Id
    multiple_choice_answer: _Text | int
    answers: Annotated[list[_Said], msgspec.Meta(min_length=2, max_length=MAX_HUMAN_ANSWERS)]
    answer_type: _Name | None = None
    question_type: _Name | None = None  # the question's first words


_decode_key = msgspec.json.Decoder(_Key, strict=False).decode
_decode_annotation = msgspec.json.Decoder(_Annotation, strict=False).decode


def vqa_question_files(source: Path, named: Sequence[Path]) -> list[Path]:
    """Empty if the source is not VQA's. Its questions name an `image_id`, where CLEVR's name a file or an index."""
    candidates = named or (_json_files(source, "questions") if source.is_dir() else [source])
    for path in filter(Path.is_file, candidates):
        with path.open("rb") as file:
            start = file.read(SNIFFED_BYTES).replace(b"\0", b"")  # so that UTF-16 is refused as such
        if re.search(rb'"image_id"|"data_subtype"', start) and not re.search(rb'"image_(index|filename)"', start):
            return list(candidates)  # all, so that a broken one is refused and not passed over
    return []


def _json_files(folder: Path, word: str) -> list[Path]:
    """In the folder or one below it, as VQA's tools keep them in Questions/ and Annotations/."""
    paths = (path for pattern in ("[!.]*", "[!.]*/[!.]*") for path in folder.glob(f"{pattern}.[jJ][sS][oO][nN]"))
    return sorted(path for path in paths if word in path.name.lower())


class VqaSource:
    task: Task = "vqa"

    def __init__(self, source: Path, question_files: Sequence[Path], *, images: bool, image_dir: Path | None) -> None:
        folder = source.absolute().parent
        self.home = source if source.is_dir() else folder.parent if folder.name.lower() == "questions" else folder
        self.notes: set[str] = set()
        annotation_files = _json_files(self.home, "annotations")
        self._parts = [_Part(path, annotation_files, self.notes) for path in self._preferred(question_files)]
        self.abouts = [part.about for part in self._parts]
        self._check_parts()
        places = [self.home / "Images", *(self.home / name / "mscoco" for name in ("Images", "images"))]
        self._finder = ImageFinder(self.home, self.home, image_dir, more_roots=places) if images else None

    def _preferred(self, paths: Sequence[Path]) -> Iterator[Path]:
        """v1 has each question again with choices, and test-dev is a part of test."""
        names = {path.name.lower() for path in paths}
        for path in paths:
            name = path.name.lower()
            if {name.replace("multiplechoice", "openended"), name.replace("test-dev", "test")} - {name} & names:
                self.notes.add(f"Left out {path.name}, as another file has its questions; see --questions.")
            else:
                yield path

    def _check_parts(self) -> None:
        by_split: dict[str | None, _Part] = {}
        for part in self._parts:
            if (other := by_split.setdefault(part.split, part)) is not part:
                raise UserError(
                    f"{other.path} and {part.path} both hold {part.split or 'unnamed'} questions, as v1 and v2 would: "
                    "name one file for each split with --questions."
                )

    def scenes(self) -> Iterator[Found]:
        any_image = False
        for part in self._parts:
            for image_id, questions in part.by_image():
                name = f"COCO_{part.image_folder}_{image_id:012d}.jpg"
                image = self._finder and self._finder.find(part.image_folder, name)
                any_image |= bool(image)
                given = SceneIn(part.split, image_id, name)
                images = {CANONICAL_VIEW: image} if image else {}
                yield Found(f"image {image_id} of {part.path}", part.split, given, images, questions)
        if self._finder and not any_image:
            self.notes.add(
                "Warning: found no images with names such as train2014/COCO_train2014_000000000009.jpg. "
                "To add them, import into a new --data folder with --images DIR."
            )


class _Part:
    """A questions file with its annotations."""

    def __init__(self, path: Path, annotation_files: Sequence[Path], notes: set[str]) -> None:
        self.path = path
        content = _decode_file(path, "questions", _QuestionsFile)
        subtype = _SUBTYPE.search((content.data_subtype or path.name).lower())
        self.split = subtype[1] if subtype else None
        self.image_folder = subtype[1] + (subtype[3] or _YEARS[subtype[1]]) if subtype else "train2014"
        licence = content.license.get("name") if isinstance(content.license, dict) else content.license
        with reading(path):
            self.about = About({**About.of_info(content.info).credit, **About.of_info({"license": licence}).credit})
        self._asked: list[_Asked] = content.questions
        ids: set[int] = set()
        for asked in self._asked:
            if asked.question_id in ids:
                raise UserError(f"{path} has two questions with the id {asked.question_id}: keep one of them.")
            ids.add(asked.question_id)

        name = _TASK_IN_NAME.sub("", path.name.lower()).replace("questions", "annotations")
        beside = _json_files(path.parent, "annotations")
        self._annotations_path = next((p for p in (*beside, *annotation_files) if p.name.lower() == name), None)
        self._annotations = self._index(self._annotations_path, ids) if self._annotations_path else {}
        if not self._annotations_path and self.split != "test":
            notes.add(f"Warning: found no {name}, so the questions of {path.name} have no answers.")

    def _index(self, path: Path, ids: set[int]) -> dict[int, msgspec.Raw]:
        """Annotations without a question are passed over, so that a part of a questions file can be imported."""
        records = {}
        for number, record in enumerate(_decode_file(path, "annotations", _AnnotationsFile).annotations):
            with reading(f"annotation {number} of {path}"):
                if len(record) > MAX_RECORD_BYTES:
                    raise ValueError(f"it is larger than {MAX_RECORD_BYTES >> 20} MiB")
                question_id = _decode_key(record).question_id
            if question_id in records:
                raise UserError(f"{path} annotates question {question_id} twice: keep one of them.")
            records[question_id] = record
        if lacking := ids - records.keys():
            raise UserError(
                f"{path} lacks {len(lacking):,} of the questions in {self.path.name}, such as {min(lacking)}: "
                "use questions and annotations of the same version and split."
            )
        return records

    def by_image(self) -> Iterator[tuple[int, list[Question]]]:
        """In the order in which the file first names each image."""
        positions = defaultdict(list)
        for position, asked in enumerate(self._asked):
            positions[asked.image_id].append(position)
        for image_id, own in positions.items():
            yield image_id, list(map(self._question, own))

    def _question(self, position: int) -> Question:
        asked = self._asked[position]
        question = Question("", 0, "", asked.question, source_position=position, source_index=asked.question_id)
        if not self._annotations:
            return question
        with reading(f"the annotation of question {asked.question_id} in {self._annotations_path}"):
            annotation = _decode_annotation(self._annotations[asked.question_id])
            if annotation.image_id != asked.image_id:
                raise ValueError(f"it is of image {annotation.image_id}, and the question of image {asked.image_id}")
        return msgspec.structs.replace(
            question,
            answer=str(annotation.multiple_choice_answer),
            human_answers=tuple([str(said.answer) for said in annotation.answers]),
            question_type=annotation.answer_type,
            template=annotation.question_type,
        )


def _decode_file(path: Path, key: str, shape: type) -> Any:
    with reading(path):
        try:
            return msgspec.json.decode(mapped(path, key), type=shape, strict=False)
        except msgspec.DecodeError as error:
            raise ValueError(f"it is not a whole VQA {key} file in JSON, saved as UTF-8: {error}") from None
