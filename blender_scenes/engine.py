"""Pixels from Cycles: plain, or by default a denoised draft with more samples at its edges and glints."""

from collections.abc import Iterator, Sequence

import bpy
import numpy as np
from numpy.typing import NDArray

from blender_scenes import refinement
from blender_scenes.cycles import choose_device, configure, shoot
from blender_scenes.portal import Portal
from blender_scenes.stage import Stage
from mrt_bench.render.images import Picture, to_srgb
from mrt_bench.render.rays import lens_of
from mrt_bench.render.solids import solids_of
from mrt_bench.render.visibility import ray_pass
from mrt_bench.scenes.camera import Camera
from mrt_bench.scenes.look import Look
from mrt_bench.scenes.scene import Scene
from mrt_bench.scenes.seeds import seeded


class BlenderEngine:
    def __init__(
        self, look: Look, resolution_px: tuple[int, int], samples: int | None, device: str, threads: int
    ) -> None:
        self.stage = Stage(look)
        self._resolution_px, self._samples = resolution_px, samples
        self._portal = None if samples else Portal(self.stage)
        configure(self.stage.scene, look, threads, tuned=not samples)
        self.device = choose_device(self.stage.scene, device)
        self.versions = {"bpy": bpy.app.version_string}

    def render(self, scene: Scene, cameras: Sequence[Camera]) -> Iterator[Picture]:
        self.stage.dress(scene)
        for camera in cameras:
            self.stage.aim(camera)
            # Renders at different sample counts share no noise, so one can be the other's reference.
            self.stage.scene.cycles.seed = seeded(self._samples or 0, "cycles", *map(str, camera)).getrandbits(31)
            ids, _, sightings = ray_pass(lens_of(camera, self._resolution_px), solids_of(scene))
            if self._samples:
                radiance = shoot(self.stage.camera, self._resolution_px, self._samples)
            else:
                metals = [number for number, thing in enumerate(scene.objects) if thing.material == "metal"]
                radiance = self._tuned(camera, np.isin(ids, metals))
            yield Picture(to_srgb(radiance), sightings)

    def _tuned(self, camera: Camera, metal: NDArray[np.bool_]) -> NDArray[np.float32]:
        assert self._portal
        samples = refinement.draft_samples(metal)
        draft = shoot(self.stage.camera, self._resolution_px, samples, denoise=True)
        counts = refinement.bundles_per_pixel(draft, metal).ravel()
        pixels = np.repeat(np.arange(len(counts)), counts)
        if not len(pixels):
            return draft
        size_px = self._portal.aim(camera, self._resolution_px, pixels)
        bundles = shoot(self._portal.camera, size_px, refinement.BUNDLE_SAMPLES, pixel_filter="BOX")
        return refinement.merged(draft, samples, pixels, bundles.reshape(-1, 3)[: len(pixels)])
