"""A scene and the look as arrays for kernels, with the caches that baking fills."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mrt_bench.render.solids import solids_of
from mrt_bench.render.vectors import Array
from mrt_bench.scenes.look import Look
from mrt_bench.scenes.scene import Scene

SUN_HEIGHT = 1e4  # the sun is one more area light: round, and far away
SECTORS = 32

LIGHT = np.dtype(
    [
        ("position", "f8", 3),
        ("intensity", "f8", 3),  # straight down
        ("half_side", "f8"),  # for the sun, of a square that spreads as widely
        ("cos", "f8"),
        ("sin", "f8"),
    ]
)
MATERIAL = np.dtype([("color", "f8", 3), ("metal", "i8")])


class World(NamedTuple):
    solids: Array
    materials: Array
    lights: Array
    neighbours: Array  # [solid, sector] -> bit mask of the solids that a ray leaving that way may meet
    floor: Array  # [row, column, channel]: radiance
    skins: Array  # [solid, face, row, column, channel]: rubber's radiance, or how much of each light reaches metal
    spiral: Array  # [k] -> cosine and sine of k golden angles
    floor_albedo: float
    sharp_weight: float
    sharp_alpha: float
    rough_weight: float
    rough_alpha: float


@dataclass(frozen=True)
class Detail:
    """Nodes along the side of each cache, which follow the picture's width so that cost follows its pixel count."""

    floor: int
    floor_bounce: int
    skin: int
    skin_bounce: int
    gloss: int

    @classmethod
    def for_width(cls, width_px: int) -> "Detail":
        zoom = width_px / 320

        def nodes(at_320_px: int, power: float, least: int) -> int:
            return max(least, round(at_320_px * zoom**power))

        return cls(
            min(nodes(288, 1, 48), 2048), nodes(72, 0.8, 20), nodes(18, 0.8, 6), nodes(6, 0.5, 3), nodes(10, 0.7, 4)
        )


_GOLDEN_ANGLES = np.arange(1024) * math.pi * (3 - math.sqrt(5))
_SPIRAL = np.stack([np.cos(_GOLDEN_ANGLES), np.sin(_GOLDEN_ANGLES)], axis=1)


def world_of(scene: Scene, look: Look, detail: Detail) -> World:
    solids = solids_of(scene)
    materials = [(look.colors[thing.color], thing.material == "metal") for thing in scene.objects]
    if scene.marker_xy:
        materials.append((look.marker_color, False))
    lights = []
    for light, pose in zip(look.lights, scene.lights, strict=True):
        angle = math.radians(pose.rotation_deg)
        intensity = [light.power_w / math.pi * channel for channel in light.color]
        lights.append((pose.position, intensity, light.side / 2, math.cos(angle), math.sin(angle)))
    sun_half_side = SUN_HEIGHT * math.tan(look.sun_angle_rad / 2) * math.sqrt(3) / 2
    lights.append(((0.0, 0.0, SUN_HEIGHT), [look.sun_strength * SUN_HEIGHT**2] * 3, sun_half_side, 1.0, 0.0))
    return World(
        solids,
        np.array(materials, MATERIAL),
        np.array(lights, LIGHT),
        _neighbours(solids),
        np.empty((detail.floor, detail.floor, 3), np.float32),
        np.zeros((len(solids), 6, detail.skin, detail.skin, max(3, len(lights))), np.float32),
        _SPIRAL,
        float(look.floor_albedo),
        float(look.sharp_lobe.weight),
        float(look.sharp_lobe.roughness**2),
        float(look.rough_lobe.weight),
        float(look.rough_lobe.roughness**2),
    )


def _neighbours(solids: Array) -> Array:
    # The sectors of `trace.sector`: equal steps around the diamond |x| + |y| = 1.
    along = np.linspace(-1, 1, SECTORS // 2 + 1)
    borders = np.arctan2(1 - abs(along), along)
    middles, half_widths = (borders[1:] + borders[:-1]) / 2, (borders[:-1] - borders[1:]) / 2
    middles, half_widths = np.concatenate([middles, -middles]), np.tile(half_widths, 2)

    xy = solids["centre"][:, 0] + 1j * solids["centre"][:, 1]
    offsets = xy[None, :] - xy[:, None]
    sines = (solids["footprint_radius"][None, :] + solids["footprint_radius"][:, None]) / (abs(offsets) + 1e-9)
    spreads = np.where(sines < 1, np.arcsin(np.minimum(sines, 1)), np.pi)
    reached = abs(np.angle(offsets[..., None] * np.exp(-1j * middles))) <= spreads[..., None] + half_widths
    bits = (1 << np.arange(len(solids))) * (1 - np.eye(len(solids), dtype=np.int64))
    return (reached * bits[..., None]).sum(axis=1)
