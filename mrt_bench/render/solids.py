"""A scene's objects as analytic solids, and where a ray meets one."""

import math

import numpy as np

from mrt_bench.render.compile import inline
from mrt_bench.render.vectors import Array, Vec, clamp, dot, scale, step, sub, turn, unit, vec
from mrt_bench.scenes.look import EDGE_ROUNDING
from mrt_bench.scenes.objects import MARKER_HEIGHT, MARKER_RADIUS
from mrt_bench.scenes.scene import Scene

KIND_COUNT = 4
SPHERE, CUBE, CYLINDER, CONE = range(KIND_COUNT)
_KINDS = {"sphere": SPHERE, "cube": CUBE, "cylinder": CYLINDER}
MISS = 1e30  # not infinity, which fast maths assumes away
ON_SURFACE = 2e-4
MAX_EDGE_STEPS = 12

SOLID = np.dtype(
    [
        ("centre", "f8", 3),
        ("bound_radius", "f8"),
        ("footprint_radius", "f8"),
        ("half_width", "f8"),
        ("half_height", "f8"),
        ("cos", "f8"),
        ("sin", "f8"),
        ("kind", "i8"),
    ]
)


def solids_of(scene: Scene) -> Array:
    """The scene's objects in their order, then its marker if it has one."""
    rows = []
    for thing in scene.objects:
        kind, half, angle = _KINDS[thing.shape], thing.half_width, math.radians(thing.rotation_deg)
        corner = math.sqrt({SPHERE: 1, CYLINDER: 2, CUBE: 3}[kind])
        bound = half * (corner * (1 - EDGE_ROUNDING) + EDGE_ROUNDING)
        rows.append((thing.position, bound, thing.footprint_radius, half, half, math.cos(angle), math.sin(angle), kind))
    if scene.marker_xy:
        half = MARKER_HEIGHT / 2
        bound = math.hypot(half, MARKER_RADIUS)
        rows.append(((*scene.marker_xy, half), bound, MARKER_RADIUS, MARKER_RADIUS, half, 1.0, 0.0, CONE))
    return np.array(rows, SOLID)


@inline
def from_core(kind: int, core: float, local: Vec) -> Vec:
    """A rounded cube or cylinder is all points near a smaller, sharp core. This leads from the core to `local`."""
    x, y, z = local
    if kind == CUBE:
        x, y = x - clamp(x, -core, core), y - clamp(y, -core, core)
    else:
        outside = max(0.0, 1.0 - core / math.sqrt(x * x + y * y + 1e-20))
        x, y = x * outside, y * outside
    return x, y, z - clamp(z, -core, core)


@inline
def _slab(origin: float, direction: float, half: float) -> tuple[float, float]:
    inverse = 1.0 / math.copysign(max(abs(direction), 1e-12), direction)
    middle, reach = -origin * inverse, half * abs(inverse)
    return middle - reach, middle + reach


@inline
def _sharp_span(kind: int, half: float, origin: Vec, direction: Vec) -> tuple[float, float]:
    """Where a ray enters and leaves the unrounded cube or cylinder; the first is the larger if it misses."""
    near, far = _slab(origin[2], direction[2], half)
    if kind == CUBE:
        near_x, far_x = _slab(origin[0], direction[0], half)
        near_y, far_y = _slab(origin[1], direction[1], half)
        return max(near, max(near_x, near_y)), min(far, min(far_x, far_y))
    a = direction[0] * direction[0] + direction[1] * direction[1] + 1e-20
    b = origin[0] * direction[0] + origin[1] * direction[1]
    discriminant = b * b - a * (origin[0] * origin[0] + origin[1] * origin[1] - half * half)
    if discriminant < 0.0:
        return MISS, 0.0
    root, inverse = math.sqrt(discriminant), 1.0 / a
    return max(near, (-b - root) * inverse), min(far, (-b + root) * inverse)


@inline
def _hit_rounded(kind: int, half: float, origin: Vec, direction: Vec) -> float:
    distance, far = _sharp_span(kind, half, origin, direction)
    if distance > far or far < 0.0:
        return MISS
    distance = max(distance, 0.0)
    rounding = half * EDGE_ROUNDING
    # The gap to a convex shape is convex along a ray, so Newton's steps never overshoot. A flat face needs none.
    for _ in range(MAX_EDGE_STEPS):
        offset = from_core(kind, half - rounding, step(origin, direction, distance))
        squared = dot(offset, offset)
        if squared < (rounding + ON_SURFACE) ** 2:
            break
        approach = -dot(offset, direction)
        if approach <= 0.0:
            return MISS
        distance += (squared - rounding * math.sqrt(squared)) / approach
        if distance > far:
            return MISS
    return distance


@inline
def _hit_cone(solid: Array, origin: Vec, direction: Vec) -> float:
    """Its base lies on the floor, where no ray can come from."""
    slope_squared = (0.5 * solid.half_width / solid.half_height) ** 2
    z = origin[2] - solid.half_height  # from the tip
    a = direction[0] ** 2 + direction[1] ** 2 - slope_squared * direction[2] ** 2
    b = origin[0] * direction[0] + origin[1] * direction[1] - slope_squared * z * direction[2]
    discriminant = b * b - a * (origin[0] ** 2 + origin[1] ** 2 - slope_squared * z * z)
    if discriminant < 0.0 or abs(a) < 1e-12:
        return MISS
    distance = (-b - math.sqrt(discriminant)) / a
    on_cone = distance > 0.0 and -2.0 * solid.half_height <= z + distance * direction[2] <= 0.0
    return distance if on_cone else MISS


@inline
def hit_distance(solid: Array, origin: Vec, direction: Vec) -> float:
    """Along a unit direction from a point outside the solid; MISS if the ray passes it by."""
    origin = sub(origin, vec(solid.centre))
    along = -dot(origin, direction)
    outside = dot(origin, origin) - solid.bound_radius**2
    discriminant = along * along - outside
    if discriminant < 0.0 or (along < 0.0 and outside > 0.0):
        return MISS
    if solid.kind == SPHERE:
        return max(0.0, along - math.sqrt(discriminant))
    if solid.kind == CONE:
        return _hit_cone(solid, origin, direction)
    cos, sin = solid.cos, -solid.sin
    return _hit_rounded(solid.kind, solid.half_width, turn(origin, cos, sin), turn(direction, cos, sin))


@inline
def to_local(solid: Array, point: Vec) -> Vec:
    return turn(sub(point, vec(solid.centre)), solid.cos, -solid.sin)


@inline
def local_normal(solid: Array, local: Vec) -> Vec:
    if solid.kind == SPHERE:
        return scale(local, 1.0 / solid.half_width)
    if solid.kind == CONE:
        radius = math.sqrt(local[0] ** 2 + local[1] ** 2) + 1e-9
        return unit((local[0], local[1], radius * 0.5 * solid.half_width / solid.half_height))
    x, y, z = from_core(solid.kind, solid.half_width * (1.0 - EDGE_ROUNDING), local)
    return unit((x, y, z + 1e-12))
