"""The order of the baked engine's steps."""

from collections.abc import Iterator, Sequence

import numpy as np

from mrt_bench.render.baked.bake_floor import add_to_floor, bake_floor_bounce, bake_floor_direct
from mrt_bench.render.baked.bake_skins import add_to_skins, bake_gloss, bake_skins_bounce, bake_skins_direct
from mrt_bench.render.baked.caches import fill_skin_nodes
from mrt_bench.render.baked.view import refine_cells, shade_floor, shade_solids, to_srgb
from mrt_bench.render.baked.world import Detail, World, world_of
from mrt_bench.render.images import SRGB_TABLE, Picture
from mrt_bench.render.rays import lens_of
from mrt_bench.render.solids import KIND_COUNT
from mrt_bench.render.vectors import Array
from mrt_bench.render.visibility import ray_pass
from mrt_bench.scenes.camera import Camera
from mrt_bench.scenes.look import Look
from mrt_bench.scenes.scene import Scene

FIRST_BOUNCE_NODES = 3
FIRST_BOUNCE_RAYS = 21
BOUNCE_RAYS = 55


def _skin_nodes(size: int) -> Array:
    nodes = np.empty((KIND_COUNT, 6, size, size, 6))
    fill_skin_nodes(nodes)
    return nodes


def _blank_skins(world: World, nodes: Array) -> Array:
    return np.zeros((len(world.solids), *nodes.shape[1:4], 3), np.float32)


def _smoothed(grid: Array) -> Array:
    """Neighbouring nodes used different rays, in a pattern that repeats every three."""
    grid[1:-1] = 0.27 * (grid[:-2] + grid[2:]) + 0.46 * grid[1:-1]
    grid[:, 1:-1] = 0.27 * (grid[:, :-2] + grid[:, 2:]) + 0.46 * grid[:, 1:-1]
    return grid


class BakedEngine:
    def __init__(self, look: Look, resolution_px: tuple[int, int]) -> None:
        self.device = "CPU"
        self.versions: dict[str, str] = {}
        self._look, self._resolution_px = look, resolution_px
        self._detail = detail = Detail.for_width(resolution_px[0])
        self._nodes = {n: _skin_nodes(n) for n in (detail.skin, detail.skin_bounce, detail.gloss, FIRST_BOUNCE_NODES)}
        # With a border, so that the picture's outer pixels have all four cells.
        self._centres = np.empty((resolution_px[1] + 2, resolution_px[0] + 2, 3), np.float32)
        self._pixels = np.empty_like(self._centres)

    def render(self, scene: Scene, cameras: Sequence[Camera]) -> Iterator[Picture]:
        world = self._bake(scene)
        return (self._view(world, camera) for camera in cameras)

    def _bake(self, scene: Scene) -> World:
        detail = self._detail
        world = world_of(scene, self._look, detail)
        bake_floor_direct(world, np.empty(detail.floor))
        bake_skins_direct(world, self._nodes[detail.skin])
        # Solids and floor light each other: a rough pass on the solids, then the floor, then the solids again.
        first = self._skin_bounce(world, FIRST_BOUNCE_NODES, FIRST_BOUNCE_RAYS)
        add_to_skins(world, first, 1.0)
        floor_bounce = np.empty((detail.floor_bounce, detail.floor_bounce, 3), np.float32)
        bake_floor_bounce(world, floor_bounce)
        add_to_floor(world.floor, _smoothed(floor_bounce))
        add_to_skins(world, self._skin_bounce(world, detail.skin_bounce, BOUNCE_RAYS), 1.0)
        add_to_skins(world, first, -1.0)
        return world

    def _skin_bounce(self, world: World, size: int, rays: int) -> Array:
        bounce = _blank_skins(world, self._nodes[size])
        bake_skins_bounce(world, self._nodes[size], rays, bounce)
        return bounce

    def _view(self, world: World, camera: Camera) -> Picture:
        width_px, height_px = self._resolution_px
        lens = lens_of(camera, self._resolution_px, border_px=1)
        ids, distances, sightings = ray_pass(lens, world.solids)
        nodes = self._nodes[self._detail.gloss]
        gloss = _blank_skins(world, nodes)
        bake_gloss(world, nodes, camera[:3], gloss)
        shade_floor(world.floor, lens, ids, np.empty((2, width_px + 2), np.float32), self._centres)
        shade_solids(world, gloss, lens, ids, distances, self._centres)
        np.copyto(self._pixels, self._centres)
        refine_cells(world, gloss, lens, ids, self._centres, self._pixels)
        image = np.empty((height_px, width_px, 3), np.uint8)
        to_srgb(self._pixels.reshape(height_px + 2, -1), SRGB_TABLE, image.reshape(height_px, -1))
        return Picture(image, sightings)
