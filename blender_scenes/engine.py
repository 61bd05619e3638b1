"""Pixels from Cycles."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import bpy
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from blender_scenes.cycles import choose_device, configure
from blender_scenes.stage import Stage
from mrt_bench.scenes.camera import Camera
from mrt_bench.scenes.look import Look
from mrt_bench.scenes.scene import Scene
from mrt_bench.scenes.seeds import seeded


class BlenderEngine:
    def __init__(
        self, look: Look, resolution_px: tuple[int, int], samples: int | None, device: str, threads: int
    ) -> None:
        self.stage = Stage(look)
        configure(self.stage.scene, look, resolution_px, samples, threads)
        self.device = choose_device(self.stage.scene, device)
        self.versions = {"bpy": bpy.app.version_string}

    def render(self, scene: Scene, cameras: Sequence[Camera]) -> Iterator[NDArray[np.uint8]]:
        self.stage.dress(scene)
        cycles = self.stage.scene.cycles
        for camera in cameras:
            self.stage.aim(camera)
            # Renders at different sample counts share no noise, so one can be the other's reference.
            cycles.seed = seeded(cycles.samples, "cycles", *map(str, camera)).getrandbits(31)
            yield self._shoot()

    def _shoot(self) -> NDArray[np.uint8]:
        # Without a window, a file is the only way to a render's pixels.
        with tempfile.TemporaryDirectory(prefix="mrt-render-") as folder:
            path = Path(folder) / "view.bmp"
            bpy.ops.render.render()
            bpy.data.images["Render Result"].save_render(str(path))
            with Image.open(path) as image:
                return np.array(image.convert("RGB"))
