"""What a camera sees of a scene: masks, depth, boxes and pixel counts."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mrt_bench.render.rays import NOTHING, lens_of, trace_pixels
from mrt_bench.render.solids import solids_of
from mrt_bench.render.vectors import Array
from mrt_bench.scenes.camera import Camera
from mrt_bench.scenes.look import FLOOR_RADIUS
from mrt_bench.scenes.scene import Scene


class RayPass(NamedTuple):
    ids: NDArray[np.int8]  # [y, x]: an object's index, their count for the marker, or -1
    distances: NDArray[np.float64]  # from the camera; undefined where the id is -1
    sightings: NDArray[np.int32]  # per solid: visible pixels, then their box as x, y, width, height


def ray_pass(lens: Array, solids: Array) -> RayPass:
    shape = (lens["height_px"], lens["width_px"])
    result = RayPass(np.empty(shape, np.int8), np.empty(shape), np.empty((len(solids), 5), np.int32))
    trace_pixels(lens, solids, *result)
    return result


def instance_mask(scene: Scene, camera: Camera, resolution_px: tuple[int, int]) -> NDArray[np.int8]:
    return ray_pass(lens_of(camera, resolution_px), solids_of(scene)).ids


def mask_and_depth(
    scene: Scene, camera: Camera, resolution_px: tuple[int, int]
) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """The instance mask, as `RayPass.ids`, and depth along the viewing direction, which is infinite for the sky."""
    lens = lens_of(camera, resolution_px)
    ids, distances, _ = ray_pass(lens, solids_of(scene))
    x, y = ((np.arange(size_px) + 0.5 - size_px / 2) / lens["focal_px"] for size_px in resolution_px)
    rays = lens["forward"] + x[None, :, None] * lens["right"] + y[:, None, None] * lens["down"]
    depth = camera.z / np.maximum(-rays[..., 2], 1e-12)
    depth[np.hypot(camera.x + depth * rays[..., 0], camera.y + depth * rays[..., 1]) > FLOOR_RADIUS] = np.inf
    hit = ids != NOTHING
    depth[hit] = distances[hit] / np.linalg.norm(rays[hit], axis=-1)
    return ids, depth.astype(np.float32)


class RaySight:
    """Answers the scene sampler's questions."""

    def visible_pixels(self, scene: Scene, camera: Camera, resolution_px: tuple[int, int]) -> list[int]:
        return ray_pass(lens_of(camera, resolution_px), solids_of(scene)).sightings[:, 0].tolist()

    def shows_whole_marker(self, scene: Scene, camera: Camera, resolution_px: tuple[int, int]) -> bool:
        lens, solids = lens_of(camera, resolution_px), solids_of(scene)
        count, x, y, width, height = ray_pass(lens, solids[-1:]).sightings[0].tolist()
        inside = x > 0 and y > 0 and x + width < resolution_px[0] and y + height < resolution_px[1]
        return inside and int(ray_pass(lens, solids).sightings[-1, 0]) == count
