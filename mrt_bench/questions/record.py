"""A question as it is stored."""

import hashlib
from typing import NamedTuple

import msgspec

from mrt_bench.scenes.objects import ATTRIBUTES, MAX_OBJECTS
from mrt_bench.scenes.scene import Scene

ANSWERS = (
    *(value for values in ATTRIBUTES.values() for value in values),
    "yes",
    "no",
    *map(str, range(MAX_OBJECTS + 1)),
)


class Node(NamedTuple):
    function: str
    inputs: tuple[int, ...] = ()
    value_inputs: tuple[str, ...] = ()


Program = tuple[Node, ...]


class Question(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """Fields from `answer` on keep their defaults where an imported set hides or lacks what they follow from."""

    question_id: str
    scene_index: int
    view: str  # the name of the view on which it is scored
    text: str
    answer: str | None = None
    program: Program = ()
    template: str | None = None  # the family's stable name
    # Worked out once from the program and the scene, so that scoring runs no programs.
    question_type: str | None = None  # count, exist, compare_integer, query_attribute or compare_attribute
    relation_count: int | None = None
    rotation_critical: bool | None = None
    blind_answer: str | None = None  # the commonest answer over the well-posed frames
    egocentric_answer: str | None = None  # in the frame of `view`; None where it is ill posed there
    angle_deg: float | None = None  # of `view` from the canonical one
    hidden_objects: int | None = None  # how many of the scene's objects `view` all but hides
    # Of an imported question, where they are not its position here. Predictions made on the source may go by either.
    source_position: int | None = None  # in its file
    source_index: int | None = None  # its `question_index`, or VQA's `question_id`
    layout_size: int | None = None  # in SHAPES: how many modules its program has
    human_answers: tuple[str, ...] = ()  # in VQA: what each person said; `answer` is their consensus


def scene_digest(scene: Scene) -> bytes:
    return hashlib.sha256(msgspec.json.encode((scene.objects, scene.views))).digest()


def source_digest(scene: Scene) -> bytes:
    """In place of `scene_digest` for a task without 3D scenes, where only `source` tells one from another."""
    return hashlib.sha256(msgspec.json.encode(scene.source)).digest()


def question_id(scene: Scene, digest: bytes, number: int, text: str, view: str, answer: str | None) -> str:
    """Such as `test-000017-3-9f2c41d0`: split, scene, number within the scene and a hash of the content.

    The hash takes in the scene's digest, so a published id cannot be used to try out the 28 answers.
    """
    content = hashlib.blake2b(f"{text}\n{view}\n{answer}".encode(), key=digest, digest_size=4)
    return f"{scene.split}-{scene.index:06d}-{number}-{content.hexdigest()}"
