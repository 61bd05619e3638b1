"""The three tables of the Parquet export, declared once for the files, the data card and the Croissant metadata."""

import json
from typing import NamedTuple

from mrt_bench.errors import UserError, install_command

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ImportError as error:
    raise UserError(f"Parquet needs pyarrow ({error}): run {install_command('parquet')}") from None

__all__ = ["IMAGE", "JSON_COLUMNS", "QUESTIONS", "SCENES", "TABLES", "VIEWS", "Column", "Table", "pa", "pq"]

IMAGE = pa.struct([("bytes", pa.binary()), ("path", pa.string())])

_TEXT, _INTEGER, _FLAG, _REAL = pa.string(), pa.int32(), pa.bool_(), pa.float64()
_REALS = pa.list_(_REAL)
_NODE = pa.struct([("function", _TEXT), ("inputs", pa.list_(_INTEGER)), ("value_inputs", pa.list_(_TEXT))])
_OBJECT = pa.struct(
    [*((name, _TEXT) for name in ("size", "color", "material", "shape")), ("3d_coords", _REALS), ("rotation", _REAL)]
)
_SIGHT = pa.struct([("pixel_coords", _REALS), ("bbox", pa.list_(_INTEGER)), ("visible_pixels", _INTEGER)])


class Column(NamedTuple):
    name: str
    type: pa.DataType
    meaning: str


class Table(NamedTuple):
    name: str  # the configuration's, for `datasets.load_dataset`
    folder: str
    meaning: str
    columns: tuple[Column, ...]

    def schema(self, info: bytes) -> pa.Schema:
        features = {column.name: {"_type": "Image"} for column in self.columns if column.type == IMAGE}
        metadata = {"huggingface": json.dumps({"info": {"features": features}}), "info": info}
        return pa.schema([(column.name, column.type) for column in self.columns], metadata)


_PLACE = (
    Column("split", _TEXT, "train, val or test."),
    Column("scene_index", _INTEGER, "The scene's number within its split."),
)
_CAMERA_MEANING = "World position x, y, z, then Blender's XYZ Euler angles in radians."

QUESTIONS = Table(
    "questions",
    "data",
    "A question, with the view on which it is scored.",
    (
        Column("question_id", _TEXT, "The key for predictions."),
        Column("image", IMAGE, "The view on which the question is scored."),
        Column("question", _TEXT, "To be answered as seen from the canonical viewpoint."),
        Column("answer", _TEXT, "A word or a count, in the canonical frame."),
        *_PLACE,
        Column("view", _TEXT, "The name of the view in the image."),
        Column("cam_params", _REALS, f"{_CAMERA_MEANING} Null on a set with a marker."),
        Column("program", pa.list_(_NODE), "CLEVR's functional program, in topological order."),
        Column("template", _TEXT, "The name of the question's family."),
        Column("question_type", _TEXT, "count, exist, compare_integer, query_attribute or compare_attribute."),
        Column("relation_count", _INTEGER, "The number of relate steps."),
        Column("rotation_critical", _FLAG, "No answer holds in over half of the four frames where it is well posed."),
        Column("blind_answer", _TEXT, "The commonest answer over those frames."),
        Column("egocentric_answer", _TEXT, "The answer in the frame of the view shown; null if ill posed there."),
        Column("angle_deg", _REAL, "Degrees anticlockwise from the canonical camera to the view's."),
        Column("hidden_objects", _INTEGER, "How many objects the view all but hides."),
    ),
)
VIEWS = Table(
    "views",
    "views",
    "One view of a scene.",
    (
        Column("image", IMAGE, "The view."),
        *_PLACE,
        Column("view", _TEXT, "cc for the canonical view, else cam0, cam1 and so on."),
        Column("scorable", _FLAG, "False for the canonical view, and where a marker is not wholly in sight."),
        Column("azimuth_deg", _REAL, "Degrees anticlockwise from +x to the camera, seen from above."),
        Column("elevation_deg", _REAL, "Degrees above the floor."),
        Column("cam_params", _REALS, _CAMERA_MEANING),
        Column("intrinsics", pa.list_(_REALS), "3 by 3, in pixels."),
        Column("world_to_camera", pa.list_(_REALS), "4 by 4, in OpenCV's convention: x right, y down, z forward."),
        Column("objects", pa.list_(_SIGHT), "Per object: centre (x, y, depth), box (x, y, width, height), pixels."),
    ),
)
SCENES = Table(
    "scenes",
    "scenes",
    "A scene graph.",
    (
        *_PLACE,
        Column("objects", pa.list_(_OBJECT), "Attributes, centre in the world (z up) and rotation in degrees."),
        Column("canonical_azimuth_deg", _REAL, "Where the canonical viewer stands."),
        Column("marker_xy", _REALS, "The cone's place on the floor, on a set with a marker."),
        Column("lights", _TEXT, "JSON: the position and rotation in degrees of each area light."),
        Column("source", _TEXT, "JSON: file names and other fields of an imported scene."),
    ),
)
TABLES = (QUESTIONS, VIEWS, SCENES)
JSON_COLUMNS = ("lights", "source")
