"""Checks of a scene's plain data. Each returns the fault in words, or None.

The sampler keeps objects apart by finding an axis that separates them. Nothing here uses that: it measures exact
distances to round objects, and clips a cube's sides against the other cube.
"""

import hashlib
import math
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mrt_bench.scenes.camera import DISTANCE, wrap_deg
from mrt_bench.scenes.objects import MARKER_HEIGHT, MARKER_RADIUS
from mrt_bench.scenes.presets import SceneSettings
from mrt_bench.scenes.sampling import JUDGING_WIDTH_PX, MIN_VISIBLE_PX
from mrt_bench.scenes.scene import CANONICAL_VIEW, Scene

TOLERANCE = 1e-4  # stored numbers are rounded
MIN_JUDGED_WIDTH_PX = 80  # in a smaller picture an object in plain sight is a few pixels across


class Body(NamedTuple):
    """An upright solid with sharp edges, which holds the rounded one."""

    shape: str
    x: float
    y: float
    z: float
    half_width: float
    rotation_deg: float = 0.0

    def local(self, x: float, y: float) -> complex:
        angle_rad = math.radians(self.rotation_deg)
        return complex(x - self.x, y - self.y) * complex(math.cos(angle_rad), -math.sin(angle_rad))

    def distance(self, x: float, y: float, z: float) -> float:
        """From a point; at most zero inside."""
        point, rise = self.local(x, y), abs(z - self.z)
        if self.shape == "sphere":
            return math.hypot(abs(point), rise) - self.half_width
        extents = (abs(point.real), abs(point.imag), rise) if self.shape == "cube" else (abs(point), rise)
        return math.hypot(*(max(0.0, extent - self.half_width) for extent in extents))


def touch(a: Body, b: Body) -> bool:
    """For two bodies that rest on the floor."""
    if math.hypot(a.x - b.x, a.y - b.y) > 1.5 * (a.half_width + b.half_width):
        return False
    a, b = sorted((a, b), key=lambda body: ("sphere", "cylinder", "cube").index(body.shape))
    if a.shape != "cube":
        # Two prisms on the floor meet if their outlines do, so a cylinder's axis is taken at the other's height.
        return b.distance(a.x, a.y, a.z if a.shape == "sphere" else b.z) <= a.half_width
    angles_rad = (math.radians(a.rotation_deg + 45 + 90 * corner) for corner in range(5))
    radius = a.half_width * math.sqrt(2)
    corners = [b.local(a.x + radius * math.cos(angle), a.y + radius * math.sin(angle)) for angle in angles_rad]
    return a.distance(b.x, b.y, a.z) <= 0 or any(_enters_square(*side, b.half_width) for side in pairwise(corners))


def _enters_square(start: complex, end: complex, half_width: float) -> bool:
    first, last = 0.0, 1.0  # the part of the segment that is still inside
    for origin, run in ((start.real, (end - start).real), (start.imag, (end - start).imag)):
        crossings = [(edge - origin) / (run or 1e-300) for edge in (-half_width, half_width)]
        first, last = max(first, min(crossings)), min(last, max(crossings))
    return first <= last


def touching_fault(scene: Scene, *, imported: bool) -> str | None:
    bodies = {}
    for number, thing in enumerate(scene.objects):
        name = f"object {number} ({thing.size} {thing.color} {thing.shape})"
        if imported:
            # Other generators size and turn their cubes in other ways. The height of the centre gives the size,
            # and the cylinder within a cube is there however it is turned.
            bodies[name] = Body(thing.shape.replace("cube", "cylinder"), *thing.position, thing.position[2])
        elif abs(thing.position[2] - thing.half_width) > TOLERANCE:
            return f"{name} does not rest on the floor"
        else:
            bodies[name] = Body(thing.shape, *thing.position, thing.half_width, thing.rotation_deg)
    if scene.marker_xy:
        bodies["the marker"] = Body("cylinder", *scene.marker_xy, MARKER_HEIGHT / 2, MARKER_RADIUS)
    return next((f"{a} touches {b}" for a, b in combinations(bodies, 2) if touch(bodies[a], bodies[b])), None)


def pose_fault(scene: Scene, settings: SceneSettings) -> str | None:
    """Each camera is upright, at the common distance and aimed at the origin, and the first is the canonical one."""
    cameras = [view.camera for view in scene.views if view.camera]
    if len(cameras) != settings.views + 1 or scene.views[0].name != CANONICAL_VIEW:
        return f"it should have the canonical view and {settings.views} others, each with a camera"
    x, y, z, tilt_rad, roll_rad, heading_rad = np.array(cameras).T
    backward = np.sin(tilt_rad) * np.sin(heading_rad), -np.sin(tilt_rad) * np.cos(heading_rad), np.cos(tilt_rad)
    elevation_deg = 90 - np.degrees(tilt_rad)
    errors = [
        *(np.array((x, y, z)) - DISTANCE * np.array(backward)),
        roll_rad,
        elevation_deg - elevation_deg.clip(*settings.elevation_deg),
    ]
    if (off := np.flatnonzero(np.abs(errors).max(axis=0) > TOLERANCE)).size:
        return f"the camera of view {scene.views[off[0]].name} is off the orbit, or not aimed at the origin"
    pointers_deg = {"canonical camera": math.degrees(heading_rad[0]) - 90}
    if scene.marker_xy:
        pointers_deg["marker"] = math.degrees(math.atan2(scene.marker_xy[1], scene.marker_xy[0]))
    for name, azimuth_deg in pointers_deg.items():
        if scene.canonical_azimuth_deg is None or abs(wrap_deg(azimuth_deg - scene.canonical_azimuth_deg)) > 0.01:
            return f"the {name} is not in the canonical direction"
    return None


def visibility_fault(sightings: NDArray[np.int32], resolution_px: tuple[int, int]) -> str | None:
    # The sampler counts at its own resolution. On a coarser grid the same object can cover far fewer pixels.
    least_px = MIN_VISIBLE_PX * (resolution_px[0] / JUDGING_WIDTH_PX) ** 2
    hidden = np.flatnonzero(sightings[0, :, 0] < least_px * (0.98 if resolution_px[0] == JUDGING_WIDTH_PX else 0.4))
    return f"object {hidden[0]} shows only {sightings[0, hidden[0], 0]} pixels" if hidden.size else None


def layout_key(scene: Scene) -> int:
    """The same for the same objects in the same places, whatever their order, views and lights."""
    layout = sorted((o.size, o.color, o.material, o.shape, *(round(c, 3) for c in o.position)) for o in scene.objects)
    return int.from_bytes(hashlib.blake2b(repr(layout).encode(), digest_size=7).digest())
