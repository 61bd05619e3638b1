"""Whether the floor's brightness gives away the canonical direction.

In one scene the floor is brighter on some side, since its lights are moved at random. Over many scenes no side may
stand out. So each scene gives the first harmonics of the brightness round the origin, with angles counted from the
canonical direction, and Rayleigh's test asks whether their phases agree.
"""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from mrt_bench.scenes.camera import Camera
from mrt_bench.scenes.objects import MARKER_HEIGHT
from mrt_bench.scenes.scene import Scene

Harmonics = NDArray[np.complex128]  # as shares of the mean brightness

ORDERS = np.arange(1, 5)  # a brighter side, a brighter axis, and three or four brighter corners
RING_RADII = np.array([3.0, 5.0, 7.0])
RING_ANGLES_RAD = np.linspace(0, math.tau, 72, endpoint=False)
SHADOW_REACH = 2.2  # from an object's centre, in object heights
MIN_SCENES = 20  # below about 13 the test could never fail
FALSE_ALARM_RATE = 1e-5
MIN_AMPLITUDE = 0.005  # fainter patterns come from light that objects throw back, which a large sample would detect


class FloorReadings:
    """One scene's brightness at points on rings round the origin."""

    def __init__(self, scene: Scene) -> None:
        self._known = scene.canonical_azimuth_deg is not None
        points = RING_RADII[:, None] * np.exp(1j * (RING_ANGLES_RAD + math.radians(scene.canonical_azimuth_deg or 0)))
        self._points_world = np.stack([points.real, points.imag, np.zeros(points.shape)], axis=-1)
        # Shadows follow the objects, whose square placement is a known clue of its own and not the floor's.
        casters = [(complex(*thing.position[:2]), 2 * thing.half_width) for thing in scene.objects]
        casters += [(complex(*scene.marker_xy), MARKER_HEIGHT)] if scene.marker_xy else []
        self._lit = np.ones(points.shape, bool)
        for centre, height in casters:
            self._lit &= np.abs(points - centre) > SHADOW_REACH * height
        self._sums, self._counts = np.zeros(points.shape), np.zeros(points.shape)

    def read(self, image: NDArray[np.uint8], is_floor: NDArray[np.bool_], camera: Camera) -> None:
        height_px, width_px = is_floor.shape
        x, y, depth = np.moveaxis(camera.project(self._points_world, width_px, height_px), -1, 0)
        use = self._lit & (depth > 0) & (x >= 1) & (x < width_px - 1) & (y >= 1) & (y < height_px - 1)
        columns, rows = x[use].astype(int), y[use].astype(int)
        clear = np.all([is_floor[rows + down, columns + right] for down in (-1, 0, 1) for right in (-1, 0, 1)], axis=0)
        self._sums[use] += clear * image[rows, columns].mean(axis=-1)
        self._counts[use] += clear

    def harmonics(self) -> Harmonics | None:
        seen = self._counts > 0
        if not (self._known and seen.any()):
            return None
        brightness = self._sums / np.maximum(self._counts, 1)
        ring_means = brightness.sum(axis=1, keepdims=True) / np.maximum(seen.sum(axis=1, keepdims=True), 1)
        excess = seen * (brightness - ring_means) / np.maximum(ring_means, 1)
        return 2 * excess.sum(axis=0) @ np.exp(1j * RING_ANGLES_RAD[:, None] * ORDERS) / seen.sum()


@dataclass(frozen=True)
class FloorResult:
    """Of the harmonic whose phases agree best, among those that are strong enough to matter if any is."""

    scenes: int
    harmonic: int
    amplitude: float  # as a share of the mean brightness
    brightest_deg: float  # anticlockwise from the canonical direction
    p_value: float  # allowing for the number of harmonics

    @property
    def fault(self) -> str | None:
        if self.p_value >= FALSE_ALARM_RATE or self.amplitude < MIN_AMPLITUDE:
            return None
        return (
            f"it is {self.amplitude:.1%} brighter at {self.brightest_deg:.0f}° from the canonical direction "
            f"(harmonic {self.harmonic}, p = {self.p_value:.1g})"
        )


@dataclass
class FloorTest:
    scenes: int = 0
    total: Harmonics = field(default_factory=lambda: np.zeros(len(ORDERS), complex))
    power: NDArray[np.float64] = field(default_factory=lambda: np.zeros(len(ORDERS)))

    def add(self, harmonics: Harmonics) -> None:
        self.scenes += 1
        self.total += harmonics
        self.power += np.abs(harmonics) ** 2

    def result(self) -> FloorResult | None:
        if self.scenes < MIN_SCENES:
            return None
        amplitudes = np.abs(self.total) / self.scenes
        agreement = np.abs(self.total) ** 2 / np.maximum(self.power, 1e-18)  # exponential, of mean 1, on a sound set
        best = max(range(len(ORDERS)), key=lambda k: (amplitudes[k] >= MIN_AMPLITUDE, agreement[k]))
        return FloorResult(
            self.scenes,
            int(ORDERS[best]),
            float(amplitudes[best]),
            float(np.degrees(np.angle(self.total[best])) / ORDERS[best]),
            min(1.0, len(ORDERS) * math.exp(-agreement[best])),
        )
