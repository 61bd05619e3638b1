"""A scene from above, turned so that left and right on the map are the canonical viewer's."""

import math
import textwrap
from collections.abc import Collection, Sequence
from functools import cache

from PIL import Image, ImageDraw, ImageFont

from mrt_bench.progress import printable
from mrt_bench.scenes.look import COLORS_255
from mrt_bench.scenes.objects import MARKER_RADIUS, SceneObject
from mrt_bench.scenes.relations import directions
from mrt_bench.scenes.scene import CANONICAL_VIEW, Scene

PAPER, INK, FAINT = "#f1f1ee", "#1c1e21", "#74787e"
CANONICAL_COLOR, GIVEN_COLOR, MARKER_COLOR = "#0b63ce", "#c2185b", "#ff7a00"
MAP_KEY = (
    "On the map, squares are cubes, discs are spheres, ringed discs are cylinders, and a white glint marks metal. "
    "Cameras are drawn in their true direction, but closer than they stand."
)

_OVERSAMPLING = 2  # Pillow draws shapes without anti-aliasing
_RING_SHARE = 0.41  # the radius of the cameras' ring, as a share of the map's height
_LABEL_ROOM_DEG = 6.0
_CHARACTER_WIDTH = 0.53  # on the wide side of average, as a share of the font's size

Point = tuple[float, float]


@cache
def font(size_px: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size_px)


def wrapped(text: str, size_px: int, width_px: int) -> list[str]:
    return textwrap.wrap(printable(text), int(width_px / size_px / _CHARACTER_WIDTH))


def top_down_map(
    scene: Scene, given_view: str | None = None, *, height_px: int = 360, detailed: bool = True
) -> Image.Image | None:
    """4:3. `detailed` numbers the objects and shows every camera. None if the scene is hidden."""
    if not scene.objects or scene.canonical_azimuth_deg is None:
        return None
    drawing = MapDrawing(scene, scene.canonical_azimuth_deg, height_px * _OVERSAMPLING, detailed=detailed)
    for number, thing in enumerate(scene.objects):
        drawing.thing(thing, str(number) if detailed else "")
    if scene.marker_xy:
        drawing.cone(scene.marker_xy)
    angles_deg = {view.name: scene.angle_from_canonical_deg(view) for view in scene.views}
    if detailed:
        drawing.cameras(
            sorted((a % 360, name) for name, a in angles_deg.items() if a is not None and name != CANONICAL_VIEW)
        )
    drawing.camera(0.0, CANONICAL_COLOR, "canonical")
    if given_view and given_view != CANONICAL_VIEW and (angle_deg := angles_deg[given_view]) is not None:
        drawing.camera(angle_deg, GIVEN_COLOR, "given")
    return drawing.image.reduce(_OVERSAMPLING)


def recovered_map(
    objects: Sequence[SceneObject],
    labels: Sequence[str],
    marker_xy: Point | None,
    given_angle_deg: float,
    height_px: int,
    marked: Collection[int] | None = None,
) -> Image.Image:
    """Of objects whose canonical viewer is at azimuth 0. With `marked`, it is bare and the others are faint."""
    scene = Scene("", 0, tuple(objects), (), 0.0, marker_xy=marker_xy)
    drawing = MapDrawing(scene, 0.0, height_px * _OVERSAMPLING, detailed=marked is None)
    for thing, label in zip(objects, labels, strict=True):
        drawing.thing(thing, label)
    if marked is not None:
        drawing.draw.rectangle((0, 0, *drawing.image.size), (255, 255, 255, 205))
        for index in marked:
            drawing.thing(objects[index], labels[index])
        return drawing.image.reduce(_OVERSAMPLING)
    if marker_xy:
        drawing.cone(marker_xy)
    drawing.camera(0.0, CANONICAL_COLOR, "canonical")
    drawing.camera(given_angle_deg, GIVEN_COLOR, "given")
    return drawing.image.reduce(_OVERSAMPLING)


def _spread(angles_deg: list[float]) -> list[float]:
    """Ascending angles, moved until each has room for a label. If they cannot all fit, the first falls below 0."""
    spread = [0.0]
    for angle_deg in angles_deg:
        spread.append(max(angle_deg, spread[-1] + _LABEL_ROOM_DEG))
    room_below_deg = 360.0
    for position in range(len(angles_deg), 0, -1):
        spread[position] = room_below_deg = min(spread[position], room_below_deg - _LABEL_ROOM_DEG)
    return spread[1:]


class MapDrawing:
    def __init__(self, scene: Scene, azimuth_deg: float, height_px: int, *, detailed: bool) -> None:
        self.image = Image.new("RGB", (height_px * 4 // 3, height_px), PAPER)
        self.draw = ImageDraw.Draw(self.image, "RGBA")
        self.centre = (self.image.width / 2, height_px / 2)
        self.ring_px = height_px * _RING_SHARE
        self.text_px = round(height_px / (30 if detailed else 16))  # a plain map is shown small
        self.axes = directions(azimuth_deg)
        reach = max((math.hypot(*each.position[:2]) + each.footprint_radius for each in scene.objects), default=0.0)
        marker_reach = math.hypot(*scene.marker_xy) + 2 * MARKER_RADIUS if scene.marker_xy else 0.0
        self.px_per_unit = 0.92 * self.ring_px / max(reach, marker_reach, 3.0)
        self._disc(self.centre, self.ring_px, fill="white", outline="#c9cbcf", width=2)
        margin = self.text_px / 2
        self._text((margin, self.centre[1]), "left", FAINT, "lm")
        self._text((self.image.width - margin, self.centre[1]), "right", FAINT, "rm")
        self._text((margin, margin), "top: behind", FAINT, "lt")

    def to_px(self, x: float, y: float) -> Point:
        (right_x, right_y), (front_x, front_y) = self.axes["right"], self.axes["front"]
        return (
            self.centre[0] + (x * right_x + y * right_y) * self.px_per_unit,
            self.centre[1] + (x * front_x + y * front_y) * self.px_per_unit,
        )

    def thing(self, thing: SceneObject, label: str) -> None:
        (x, y, _), color = thing.position, COLORS_255[thing.color]
        centre, radius_px = self.to_px(x, y), thing.half_width * self.px_per_unit
        ink = INK if thing.color in ("cyan", "yellow") else "white"
        if thing.shape == "cube":
            turns = [math.radians(thing.rotation_deg + 45 + 90 * corner) for corner in range(4)]
            reach = thing.footprint_radius
            corners = [self.to_px(x + reach * math.cos(turn), y + reach * math.sin(turn)) for turn in turns]
            self.draw.polygon(corners, fill=color, outline=INK, width=2)
        else:
            self._disc(centre, radius_px, fill=color, outline=INK, width=2)
        if thing.shape == "cylinder":
            self._disc(centre, 0.75 * radius_px, outline=ink, width=3)
        if thing.material == "metal":
            glint = (centre[0] - 0.55 * radius_px, centre[1] - 0.55 * radius_px)
            self._disc(glint, 0.12 * radius_px + 4, fill="white", outline=INK)
        self._text(centre, label, ink)

    def cone(self, xy: Point) -> None:
        self.draw.regular_polygon((self.to_px(*xy), 1.3 * MARKER_RADIUS * self.px_per_unit), 3, 0, MARKER_COLOR, INK)

    def cameras(self, names_by_angle_deg: list[tuple[float, str]]) -> None:
        """Dots, with numbers that move aside for each other. Too many for that go without."""
        labels_deg = _spread([angle_deg for angle_deg, _ in names_by_angle_deg])
        for (angle_deg, name), label_deg in zip(names_by_angle_deg, labels_deg, strict=True):
            self._disc(self._on_ring(angle_deg), self.text_px / 5, fill=FAINT)
            if labels_deg[0] > 0:
                self.draw.line((self._on_ring(angle_deg), self._on_ring(label_deg, 0.9 * self.text_px)), FAINT, 2)
                self._text(self._on_ring(label_deg, 1.6 * self.text_px), name.removeprefix("cam"), FAINT)

    def camera(self, angle_deg: float, color: str, label: str) -> None:
        """An arrowhead that points the way the camera looks, and its name in a corner."""
        size = 0.085 * self.ring_px
        corners = [(angle_deg, -size), (angle_deg - 4, size), (angle_deg + 4, size)]
        self.draw.polygon([self._on_ring(*corner) for corner in corners], fill=color, outline="white", width=2)
        margin, first = self.text_px / 2, color == CANONICAL_COLOR
        corner = (margin if first else self.image.width - margin, self.image.height - margin)
        self._text(corner, label, color, "ld" if first else "rd")

    def _on_ring(self, angle_deg: float, outward_px: float = 0.0) -> Point:
        """Angles run anticlockwise from the canonical camera, which is at the bottom."""
        radius_px, angle = self.ring_px + outward_px, math.radians(angle_deg)
        return self.centre[0] + radius_px * math.sin(angle), self.centre[1] + radius_px * math.cos(angle)

    def _disc(
        self,
        centre: Point,
        radius_px: float,
        fill: str | tuple[int, int, int] | None = None,
        outline: str | None = None,
        width: int = 1,
    ) -> None:
        (x, y), r = centre, radius_px
        self.draw.ellipse((x - r, y - r, x + r, y + r), fill, outline, width)

    def _text(self, at: Point, text: str, color: str, anchor: str = "mm") -> None:
        self.draw.text(at, text, color, font(self.text_px), anchor)
