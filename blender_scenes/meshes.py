"""Meshes with the exact normals of the analytic solids. Objects have a half-width of 1."""

import math
from collections.abc import Sequence

import bpy

from mrt_bench.scenes.look import EDGE_ROUNDING, FLOOR_RADIUS
from mrt_bench.scenes.objects import MARKER_HEIGHT, MARKER_RADIUS

Point = tuple[float, float, float]
Ring = list[tuple[Point, Point]]  # position and normal, anticlockwise about z

QUARTER_STEPS = 16


def _loft(name: str, rings: Sequence[Ring]) -> bpy.types.Mesh:
    """Joins rings that rise one above the other, and closes both ends."""
    size = len(rings[0])
    faces: list[Sequence[int]] = [
        (row + i, row + (i + 1) % size, row + size + (i + 1) % size, row + size + i)
        for row in range(0, (len(rings) - 1) * size, size)
        for i in range(size)
    ]
    faces += [range(size)[::-1], range((len(rings) - 1) * size, len(rings) * size)]
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata([position for ring in rings for position, _ in ring], [], faces, shade_flat=False)
    mesh.normals_split_custom_set_from_vertices([normal for ring in rings for _, normal in ring])
    mesh.materials.append(None)
    return mesh


def _direction(longitude: float, latitude: float) -> Point:
    return math.cos(longitude) * math.cos(latitude), math.sin(longitude) * math.cos(latitude), math.sin(latitude)


def _longitudes(quarter_steps: int = QUARTER_STEPS) -> list[float]:
    return [math.pi / 2 * step / quarter_steps for step in range(4 * quarter_steps)]


def object_mesh(shape: str) -> bpy.types.Mesh:
    """Each shape is a sharp core with a ball rolled over it: the sphere's core is a point."""
    rounding = 1.0 if shape == "sphere" else EDGE_ROUNDING
    core = 1.0 - rounding
    steps = QUARTER_STEPS if shape == "sphere" else QUARTER_STEPS // 2
    if shape == "cube":
        corners = [(core, core), (-core, core), (-core, -core), (core, -core)]
        outline = [(xy, math.pi / 2 * (n + step / steps)) for n, xy in enumerate(corners) for step in range(steps + 1)]
    else:
        outline = [((core * math.cos(angle), core * math.sin(angle)), angle) for angle in _longitudes()]
    profile = [(-core, step - steps) for step in range(steps + 1)] + [(core, step) for step in range(steps + 1)]
    rings = []
    for z, step in dict.fromkeys(profile):  # the sphere has its equator once
        # Stopping just short of the poles keeps the sphere's last faces from having no area.
        latitude = math.pi / 2 * step / steps * 0.9999
        normals = [_direction(longitude, latitude) for _, longitude in outline]
        rings.append(
            [
                ((x + rounding * n[0], y + rounding * n[1], z + rounding * n[2]), n)
                for ((x, y), _), n in zip(outline, normals, strict=True)
            ]
        )
    return _loft(shape, rings)


def marker_mesh() -> bpy.types.Mesh:
    slant = math.atan2(MARKER_RADIUS, MARKER_HEIGHT)
    rings = []
    for share in (1.0, 0.5, 0.25, 0.12, 0.05, 0.001):  # of the base's radius
        radius, z = MARKER_RADIUS * share, MARKER_HEIGHT * (1 - share)
        rings.append([((radius * math.cos(a), radius * math.sin(a), z), _direction(a, slant)) for a in _longitudes()])
    return _loft("marker", rings)


def floor_mesh() -> bpy.types.Mesh:
    rim = [(FLOOR_RADIUS * math.cos(angle), FLOOR_RADIUS * math.sin(angle), 0.0) for angle in _longitudes(4)]
    mesh = bpy.data.meshes.new("floor")
    mesh.from_pydata(rim, [], [range(len(rim))])
    mesh.materials.append(None)
    return mesh
