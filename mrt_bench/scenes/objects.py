"""The things in a scene and the words for them."""

import math
from dataclasses import dataclass

# In the order in which a description names them.
ATTRIBUTES: dict[str, tuple[str, ...]] = {
    "size": ("large", "small"),
    "color": ("gray", "red", "blue", "green", "brown", "purple", "cyan", "yellow"),
    "material": ("rubber", "metal"),
    "shape": ("cube", "sphere", "cylinder"),
}
HALF_WIDTH = {"large": 0.7, "small": 0.35}  # also the radius and the half-height
MAX_OBJECTS = 10

MARKER_DISTANCE = 4.3  # from the origin: the cone stays in a 4:3 picture from every side
MARKER_RADIUS = 0.35
MARKER_HEIGHT = 1.0


@dataclass(frozen=True)
class SceneObject:
    size: str
    color: str
    material: str
    shape: str
    position: tuple[float, float, float]  # of the centre, in the world frame: z is up and the floor is z = 0
    rotation_deg: float  # anticlockwise about z

    @property
    def half_width(self) -> float:
        return HALF_WIDTH[self.size]

    @property
    def footprint_radius(self) -> float:
        """Of a circle on the floor that holds the whole object, a cube's corners included."""
        return self.half_width * (math.sqrt(2) if self.shape == "cube" else 1.0)

    def reach(self, direction_rad: float) -> float:
        """How far the footprint extends from the centre along a direction on the floor."""
        if self.shape != "cube":
            return self.half_width
        angle_rad = direction_rad - math.radians(self.rotation_deg)
        return self.half_width * (abs(math.cos(angle_rad)) + abs(math.sin(angle_rad)))


def clearance(a: SceneObject, b: SceneObject) -> float:
    """At most the distance between two footprints: the widest gap along their centres' line or a cube's side."""
    dx, dy = b.position[0] - a.position[0], b.position[1] - a.position[1]
    axes_rad = [math.atan2(dy, dx)]
    axes_rad += [math.radians(c.rotation_deg + turn) for c in (a, b) if c.shape == "cube" for turn in (0, 90)]
    return max(abs(dx * math.cos(axis) + dy * math.sin(axis)) - a.reach(axis) - b.reach(axis) for axis in axes_rad)
