"""Light that comes straight from the lamps: how much falls on a point, and what stands in its way."""

import math

from mrt_bench.render.compile import inline, lowest_bit
from mrt_bench.render.solids import MISS, hit_distance
from mrt_bench.render.vectors import Array, Vec, add, dot, sub, turn, unit, vec

SHADOW_RAYS = 21


@inline
def falloff(light: Array, to_light: Vec) -> tuple[Vec, float, float]:
    """The light's direction, its irradiance per unit of intensity, and its half-side as an angle."""
    squared = dot(to_light, to_light)
    inverse = 1.0 / math.sqrt(squared)
    direction = to_light[0] * inverse, to_light[1] * inverse, to_light[2] * inverse
    half_angle = light.half_side * inverse
    return direction, direction[2] * inverse * inverse, half_angle


@inline
def soft_cosine(cosine: float, half_angle: float) -> float:
    """The mean cosine over a light that may be partly under the surface's horizon."""
    if cosine >= half_angle:
        return cosine
    return max(0.0, cosine + half_angle) ** 2 / (4.0 * half_angle)


@inline
def blockers(solids: Array, among: int, light: Array, point: Vec, slack: float) -> int:
    """The bit mask of those solids that may shade something within `slack` of the point."""
    direction, _, half_angle = falloff(light, sub(vec(light.position), point))
    found = 0
    while among:
        number = lowest_bit(among)
        among &= among - 1
        solid = solids[number]
        to_centre = sub(vec(solid.centre), point)
        along = dot(to_centre, direction)
        reach = solid.bound_radius + slack + 1.5 * half_angle * max(0.0, along + solid.half_height)
        if along > -reach and dot(to_centre, to_centre) - along * along < reach * reach:
            found |= 1 << number
    return found


@inline
def _blocker(solids: Array, among: int, light: Array, point: Vec, spot: tuple[float, float]) -> int:
    """The bit of a solid that hides one spot on the light, or 0."""
    offset = turn((spot[0] * light.half_side, spot[1] * light.half_side, 0.0), light.cos, light.sin)
    direction = unit(sub(add(vec(light.position), offset), point))
    while among:
        number = lowest_bit(among)
        if hit_distance(solids[number], point, direction) < MISS:
            return 1 << number
        among &= among - 1
    return 0


@inline
def unshaded_share(solids: Array, among: int, light: Array, point: Vec, patch: tuple[float, float]) -> float:
    """Averaged over a level patch with those half-sides, or hard shadows would show the cache's grid."""
    if not among:
        return 1.0
    # Solids are convex and look larger than the lights, so when the corners agree, all of the light does.
    by_any, by_all = 0, among
    for corner in range(4):
        x, y = 1.8 * (corner & 1) - 0.9, 0.9 * (corner & 2) - 0.9
        blocker = _blocker(solids, among, light, add(point, (x * patch[0], y * patch[1], 0.0)), (x, y))
        by_any, by_all = by_any | blocker, by_all & blocker
    if by_all or not by_any:
        return 0.0 if by_all else 1.0
    free = 0
    for k in range(SHADOW_RAYS):
        start = add(point, (_lattice(5 * k + 3) * patch[0], _lattice(2 * k + 11) * patch[1], 0.0))
        free += not _blocker(solids, by_any, light, start, (_lattice(k), _lattice(13 * k + 6)))
    return free / SHADOW_RAYS


@inline
def _lattice(k: int) -> float:
    """From -1 to 1. Whole multiples of a ray's number spread the rays evenly in each dimension."""
    return (2 * (k % SHADOW_RAYS) + 1) / SHADOW_RAYS - 1.0
