"""Scenes and questions as files give them, checked and turned into ours."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from mrt_bench.dataset.formats.families import imported_template
from mrt_bench.dataset.formats.fields import DERIVED_FIELDS, known
from mrt_bench.questions.executor import answer_text, check_program
from mrt_bench.questions.record import Node, Question
from mrt_bench.scenes.camera import Camera
from mrt_bench.scenes.objects import ATTRIBUTES, SceneObject
from mrt_bench.scenes.relations import relationships
from mrt_bench.scenes.scene import CANONICAL_VIEW, SPLITS, LightPose, Scene, View

MAX_SCENE_OBJECTS = 100
MAX_SCENE_VIEWS = 10_000
MAX_TEXT_CHARACTERS = 10_000
MAX_COORDINATE = 1e9

VIEW_NAME = re.compile(rf"{CANONICAL_VIEW}|cam[0-9]{{1,9}}")  # names become part of an export's file names

_Number = Annotated[float, msgspec.Meta(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
_Count = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
_Point = tuple[_Number, _Number, _Number]
_Name = Annotated[str, msgspec.Meta(max_length=255)]


class SightIn(msgspec.Struct, kw_only=True, gc=False):
    """An object as one view shows it."""

    pixel_coords: _Point | None = None
    bbox: tuple[_Count, _Count, _Count, _Count] | None = None
    visible_pixels: _Count | None = None


class ObjectIn(SightIn, gc=False):
    size: str
    color: str
    material: str
    shape: str
    position: _Point = msgspec.field(name="3d_coords")
    rotation: _Number = 0.0


class ViewIn(msgspec.Struct, gc=False):
    name: _Name = CANONICAL_VIEW
    image_filename: _Name | None = None
    cam_params: tuple[_Number, _Number, _Number, _Number, _Number, _Number] | None = None
    scorable: bool = True
    objects: list[SightIn] | None = None


class _Source(msgspec.Struct, omit_defaults=True):
    """What `Scene.source` holds."""

    split: _Name | None = None
    image_index: int | None = None
    image_filenames: dict[str, _Name] = {}  # by view
    pixel_coords: dict[str, list[_Point]] = {}  # by view
    directions: dict[str, _Point] | None = None
    relationships: dict[str, list[list[_Count]]] | None = None  # only if they do not follow from the rest


class _Own(msgspec.Struct):
    """See `own_scene_fields`."""

    canonical_azimuth_deg: _Number | None = None
    lights: tuple[LightPose, ...] | None = None
    marker_xy: tuple[_Number, _Number] | None = None
    source: _Source | None = None


class SceneIn(msgspec.Struct):
    split: _Name | None = None
    image_index: int | None = None
    image_filename: _Name | None = None
    objects: Annotated[list[ObjectIn], msgspec.Meta(max_length=MAX_SCENE_OBJECTS)] | None = None
    directions: dict[str, _Point] | None = None
    relationships: dict[str, list[list[_Count]]] | None = None
    cam_params: tuple[_Number, _Number, _Number, _Number, _Number, _Number] | None = None
    scorable: bool = True
    views: Annotated[list[ViewIn], msgspec.Meta(max_length=MAX_SCENE_VIEWS)] | None = None
    mrt_bench: _Own | None = None

    def own_view(self, name: str = CANONICAL_VIEW) -> ViewIn:
        """The one that its top-level fields describe."""
        return ViewIn(name, self.image_filename, self.cam_params, self.scorable, list(self.objects or ()))

    def ordered_views(self) -> list[ViewIn]:
        views = self.views or [self.own_view()]
        for view in views:
            if not VIEW_NAME.fullmatch(view.name):
                raise ValueError(f"a view is named {view.name!r}, and not cc, cam0, cam1 or the like")
        if len({view.name for view in views}) < len(views):
            raise ValueError("two views have the same name")
        return sorted(views, key=lambda view: int(view.name[3:] or -1))


class _NodeIn(msgspec.Struct, gc=False):
    function: str | None = None
    type: str | None = None  # the generator's word
    inputs: tuple[int, ...] = ()
    value_inputs: tuple[str, ...] = ()
    side_inputs: tuple[str, ...] = ()


class QuestionIn(msgspec.Struct, gc=False):
    question: Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_TEXT_CHARACTERS)]
    answer: bool | int | float | _Name | None = None
    program: list[_NodeIn] | None = None
    question_family_index: _Count | None = None
    template_filename: _Name | None = None
    question_id: int | _Name | None = None
    question_index: _Count | None = None
    view: _Name | None = None
    template: _Name | None = None
    question_type: _Name | None = None
    relation_count: _Count | None = None
    rotation_critical: bool | None = None
    blind_answer: _Name | None = None
    egocentric_answer: _Name | None = None
    angle_deg: _Number | None = None
    hidden_objects: _Count | None = None


class ImageSource(NamedTuple):
    name: str  # for messages
    read: Callable[[], bytes]


@dataclass
class Found:
    """A scene of the source, with all that belongs to it."""

    where: str  # for messages
    split: str | None  # as the source names it
    given: SceneIn
    images: dict[str, ImageSource]  # by view
    questions: list[Question] = field(default_factory=list)  # from `to_question`


def our_split(name: str | None) -> str | None:
    """None for a name that says nothing, such as the generator's "new". CoGenT's names end in A or B."""
    name = re.sub(r"(?<=[a-z])[AB]$", "", name or "").strip().lower()
    name = {"valid": "val", "validation": "val"}.get(name, name)
    return name if name in SPLITS else None


def to_scene(given: SceneIn, split: str, index: int) -> tuple[Scene, NDArray[np.int32] | None]:
    """With its sightings. May raise ValueError."""
    objects = tuple(map(_to_object, given.objects or ()))
    given_views = given.ordered_views()
    views = tuple(
        View(v.name, Camera(*v.cam_params) if v.cam_params else None, v.scorable and v.name != CANONICAL_VIEW)
        for v in given_views
    )
    own = given.mrt_bench or _Own()
    azimuth_deg = own.canonical_azimuth_deg
    if azimuth_deg is None:
        azimuth_deg = _canonical_azimuth_deg(given, views[0])
    if objects and azimuth_deg is None:
        raise ValueError("it has no `directions`, so left and right have no meaning")
    if given.mrt_bench is None:
        own.source = _source(given, given_views, objects, azimuth_deg)
    source = msgspec.to_builtins(own.source)
    scene = Scene(split, index, objects, views, azimuth_deg, own.lights or (), own.marker_xy, source)
    return scene, _sightings(given_views, len(objects))


def _to_object(given: ObjectIn) -> SceneObject:
    for attribute, values in ATTRIBUTES.items():
        if (value := getattr(given, attribute)) not in values:
            raise ValueError(f"an object's {attribute} is {value[:40]!r}, and not one of {', '.join(values)}")
    return SceneObject(given.size, given.color, given.material, given.shape, given.position, given.rotation)


def _canonical_azimuth_deg(given: SceneIn, first_view: View) -> float | None:
    if given.directions:
        x, y, _ = given.directions.get("front", (0.0, 0.0, 0.0))
    elif first_view.name == CANONICAL_VIEW and first_view.camera:
        x, y = (-first_view.camera.world_to_camera[2, :2]).tolist()
    else:
        return None
    if not (x or y):
        raise ValueError("its `directions` do not say where on the floor `front` is")
    return math.degrees(math.atan2(y, x))


def _source(
    given: SceneIn, views: Sequence[ViewIn], objects: Sequence[SceneObject], azimuth_deg: float | None
) -> _Source:
    pixel_coords = {view.name: [o.pixel_coords for o in view.objects or () if o.pixel_coords] for view in views}
    follow = azimuth_deg is not None and given.relationships == relationships(objects, azimuth_deg)
    return _Source(
        given.split,
        given.image_index,
        {view.name: view.image_filename for view in views if view.image_filename},
        {name: points for name, points in pixel_coords.items() if points and len(points) == len(objects)},
        given.directions,
        None if follow else given.relationships,
    )


def _sightings(views: Sequence[ViewIn], object_count: int) -> NDArray[np.int32] | None:
    rows = [
        [(o.visible_pixels, *o.bbox) for o in view.objects or () if o.bbox and o.visible_pixels is not None]
        for view in views
    ]
    return np.array(rows, np.int32) if object_count and all(len(row) == object_count for row in rows) else None


def to_question(given: QuestionIn, position: int | None = None) -> Question:
    """The id and the view are empty where none is given, and the scene is not yet known. May raise ValueError."""
    program = tuple(
        Node(node.function or node.type or "", node.inputs, node.value_inputs or node.side_inputs)
        for node in given.program or ()
    )
    if program:
        check_program(program)
    answer: Any = given.answer
    if isinstance(answer, float) and answer.is_integer():
        answer = int(answer)
    ours = isinstance(given.question_id, str) and bool(given.view)  # others may mean other things by these names
    index = next((n for n in (given.question_index, given.question_id) if isinstance(n, int)), position)
    numbers = known(source_position=position, source_index=index)
    return Question(
        str(given.question_id) if ours else "",
        0,
        given.view or "",
        given.question,
        None if answer in (None, "") else answer_text(answer),
        program,
        given.template or imported_template(given.template_filename, given.question_family_index),
        **(known(**{name: getattr(given, name) for name in DERIVED_FIELDS}) if ours else numbers),
    )
