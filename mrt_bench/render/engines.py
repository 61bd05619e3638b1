"""The engines behind one interface."""

import re
import sys
from collections.abc import Iterator, Sequence
from typing import Protocol

from mrt_bench.errors import UserError
from mrt_bench.render.images import Picture
from mrt_bench.render.settings import RenderSettings
from mrt_bench.scenes.camera import Camera
from mrt_bench.scenes.look import LOOK, Look
from mrt_bench.scenes.scene import Scene

DEBIAN_PACKAGES = {
    "libSM": "libsm6",
    "libICE": "libice6",
    "libXi": "libxi6",
    "libXrender": "libxrender1",
    "libXfixes": "libxfixes3",
    "libXxf86vm": "libxxf86vm1",
    "libXext": "libxext6",
    "libX11": "libx11-6",
    "libxkbcommon": "libxkbcommon0",
    "libGL": "libgl1",
}
BPY_PYTHONS = ((3, 11), (3, 13))


class Engine(Protocol):
    device: str
    versions: dict[str, str]

    def render(self, scene: Scene, cameras: Sequence[Camera]) -> Iterator[Picture]: ...


def make_engine(
    settings: RenderSettings, resolution_px: tuple[int, int], device: str = "auto", threads: int = 1, look: Look = LOOK
) -> Engine:
    """Blender has one scene per process, so only the Blender engine that was made last works."""
    if settings.engine == "baked":
        from mrt_bench.render.baked.engine import BakedEngine

        return BakedEngine(look, resolution_px)
    try:
        from blender_scenes.engine import BlenderEngine
    except ImportError as error:
        raise UserError(explain_bpy_failure(error, sys.version_info[:2])) from None
    return BlenderEngine(look, resolution_px, settings.samples, device, threads)


def explain_bpy_failure(error: ImportError, python: tuple[int, int]) -> str:
    instead = "or use --engine baked, which needs no Blender."
    if missing := re.search(r"(lib[\w+-]+)\.so[.\d]*(?=: cannot open)", str(error)):
        packages = dict.fromkeys([DEBIAN_PACKAGES.get(missing[1], missing[1].lower()), *DEBIAN_PACKAGES.values()])
        return (
            f"Blender needs the system library {missing[0]}: install it (on Debian or Ubuntu, "
            f"`apt-get install {' '.join(packages)}`), {instead}"
        )
    if python not in BPY_PYTHONS:
        return (
            f"Blender's bpy package exists for Python 3.11 and 3.13, and this is {python[0]}.{python[1]}: "
            f"install mrt-bench on one of those, {instead}"
        )
    return f"Blender's bpy package does not load ({error}): reinstall mrt-bench with its dependencies, {instead}"
