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


def related_bits(
    centres: Sequence[tuple[float, float, float]],
    index: int,
    direction: tuple[float, float],
    margin: float = RELATION_MARGIN,
) -> int:
    """Bit j is set if centre j lies from centre `index` in that direction, which is one of the `directions`."""
    dx, dy = direction
    limit = centres[index][0] * dx + centres[index][1] * dy + margin
    bits, bit = 0, 1
    for x, y, _ in centres:
        if x * dx + y * dy > limit:
            bits += bit
        bit += bit
    return bits


def relationships(objects: Sequence[SceneObject], azimuth_deg: float) -> dict[str, list[list[int]]]:
    """`result["left"][i]` lists the objects that are left of object i."""
    centres, indices = [thing.position for thing in objects], range(len(objects))
    result = {}
    for relation, direction in directions(azimuth_deg).items():
        rows = (related_bits(centres, index, direction) for index in indices)
        result[relation] = [[j for j in indices if bits >> j & 1] for bits in rows]
    return result
