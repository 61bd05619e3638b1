"""The ray pass: which solid the centre of each pixel sees, and how far away. Both engines take their masks from it."""

import math

import numpy as np

from mrt_bench.render.compile import inline, kernel
from mrt_bench.render.solids import MISS, SPHERE, hit_distance
from mrt_bench.render.vectors import Array, Vec, add, clamp, dot, step, sub, turn, unit, vec
from mrt_bench.scenes.camera import Camera

NOTHING = -1

LENS = np.dtype(
    [
        ("origin", "f8", 3),
        ("right", "f8", 3),
        ("down", "f8", 3),
        ("forward", "f8", 3),
        ("focal_px", "f8"),
        ("width_px", "i8"),
        ("height_px", "i8"),
        ("border_px", "i8"),
    ]
)


def lens_of(camera: Camera, resolution_px: tuple[int, int], border_px: int = 0) -> Array:
    """The lens sees `border_px` more on every side than the picture shows."""
    right, down, forward = camera.world_to_camera[:3, :3]
    focal_px = camera.intrinsics(*resolution_px)[0, 0]
    size_px = (side_px + 2 * border_px for side_px in resolution_px)
    return np.array([(camera[:3], right, down, forward, focal_px, *size_px, border_px)], LENS)[0]


@inline
def pixel_ray(lens: Array, x_px: float, y_px: float) -> Vec:
    """Not of unit length."""
    ray = step(vec(lens.forward), vec(lens.right), (x_px - 0.5 * lens.width_px) * (1.0 / lens.focal_px))
    return step(ray, vec(lens.down), (y_px - 0.5 * lens.height_px) * (1.0 / lens.focal_px))


@inline
def screen_box(lens: Array, solid: Array, margin_px: float) -> tuple[int, int, int, int]:
    """Left, top, right and bottom (the last two exclusive) of the pixels that the solid may cover."""
    left, top, right, bottom = MISS, MISS, -MISS, -MISS
    for corner in range(8):
        signs = 2.0 * (corner & 1) - 1.0, (corner & 2) - 1.0, 0.5 * (corner & 4) - 1.0
        offset = signs[0] * solid.half_width, signs[1] * solid.half_width, signs[2] * solid.half_height
        if solid.kind != SPHERE:
            offset = turn(offset, solid.cos, solid.sin)
        seen = sub(add(vec(solid.centre), offset), vec(lens.origin))
        zoom = lens.focal_px / max(dot(seen, vec(lens.forward)), 1e-6)
        x_px = dot(seen, vec(lens.right)) * zoom + 0.5 * lens.width_px
        y_px = dot(seen, vec(lens.down)) * zoom + 0.5 * lens.height_px
        left, top, right, bottom = min(left, x_px), min(top, y_px), max(right, x_px), max(bottom, y_px)
    width_px, height_px = float(lens.width_px), float(lens.height_px)
    return (
        int(clamp(left - margin_px, 0.0, width_px)),
        int(clamp(top - margin_px, 0.0, height_px)),
        math.ceil(clamp(right + margin_px, 0.0, width_px)),
        math.ceil(clamp(bottom + margin_px, 0.0, height_px)),
    )


@kernel
def trace_pixels(lens: Array, solids: Array, ids: Array, distances: Array, sightings: Array) -> None:
    """Fills in each pixel's solid and, where there is one, its distance; and each solid's pixel count and box."""
    ids[:] = NOTHING
    origin = vec(lens.origin)
    for number in range(len(solids)):
        left, top, right, bottom = screen_box(lens, solids[number], 0.0)
        for y in range(top, bottom):
            for x in range(left, right):
                distance = hit_distance(solids[number], origin, unit(pixel_ray(lens, x + 0.5, y + 0.5)))
                if distance < MISS and (ids[y, x] == NOTHING or distance < distances[y, x]):
                    ids[y, x], distances[y, x] = number, distance
    for number in range(len(solids)):
        left, top, right, bottom = screen_box(lens, solids[number], 0.0)
        count, x_min, y_min, x_max, y_max = 0, right, bottom, left, top
        border = lens.border_px
        for y in range(max(top, border), min(bottom, lens.height_px - border)):
            for x in range(max(left, border), min(right, lens.width_px - border)):
                if ids[y, x] == number:
                    count += 1
                    x_min, y_min, x_max, y_max = min(x_min, x), min(y_min, y), max(x_max, x), max(y_max, y)
        row = (
            (count, x_min - border, y_min - border, x_max - x_min + 1, y_max - y_min + 1) if count else (0, 0, 0, 0, 0)
        )
        for field in range(5):
            sightings[number, field] = row[field]
