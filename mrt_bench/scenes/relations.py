"""What left, right, front and behind mean to a viewer at some azimuth."""

import math
from collections.abc import Sequence

from mrt_bench.scenes.objects import SceneObject

RELATIONS = ("left", "right", "front", "behind")
RELATION_MARGIN = 0.2
FRAME_TURNS_DEG = (0.0, 90.0, 180.0, 270.0)  # the four frames, as turns from the canonical one


def directions(azimuth_deg: float) -> dict[str, tuple[float, float]]:
    """Each relation's unit vector on the floor."""
    cos, sin = math.cos(math.radians(azimuth_deg)), math.sin(math.radians(azimuth_deg))
    return {"left": (sin, -cos), "right": (-sin, cos), "front": (cos, sin), "behind": (-cos, -sin)}


def relationships(objects: Sequence[SceneObject], azimuth_deg: float) -> dict[str, list[list[int]]]:
    """`result["left"][i]` lists the objects that are left of object i."""
    result = {}
    for relation, (dx, dy) in directions(azimuth_deg).items():
        along = [thing.position[0] * dx + thing.position[1] * dy for thing in objects]
        result[relation] = [[j for j, other in enumerate(along) if other - own > RELATION_MARGIN] for own in along]
    return result
