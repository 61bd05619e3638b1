"""The camera model.

The world has z up. An azimuth is the direction from the origin to a viewer, anticlockwise from +x as seen from above.
Pixel coordinates run right and down from the picture's top-left corner, so the first pixel's centre is (0.5, 0.5).
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

CANONICAL_AZIMUTH_DEG = -45.0
DISTANCE = math.hypot(7, -7, 6)
LENS_MM = 35.0
SENSOR_WIDTH_MM = 32.0


def wrap_deg(angle_deg: float) -> float:
    """The same angle within [-180, 180)."""
    return (angle_deg + 180.0) % 360.0 - 180.0


class Camera(NamedTuple):
    """The paper's six numbers: world position, then Blender's XYZ Euler angles."""

    x: float
    y: float
    z: float
    euler_x_rad: float
    euler_y_rad: float
    euler_z_rad: float

    @classmethod
    def orbit(cls, azimuth_deg: float, elevation_deg: float) -> "Camera":
        """An upright camera at the common distance, aimed at the origin."""
        azimuth, elevation = math.radians(azimuth_deg), math.radians(elevation_deg)
        reach = DISTANCE * math.cos(elevation)
        position = (reach * math.cos(azimuth), reach * math.sin(azimuth), DISTANCE * math.sin(elevation))
        euler = (math.pi / 2 - elevation, 0.0, math.radians(wrap_deg(azimuth_deg + 90.0)))
        # Rounding hides the last-digit differences between platforms' maths libraries.
        return cls(*(round(value, 10) for value in position + euler))

    @property
    def azimuth_deg(self) -> float:
        return round(math.degrees(math.atan2(self.y, self.x)), 6)

    @property
    def elevation_deg(self) -> float:
        return round(math.degrees(math.atan2(self.z, math.hypot(self.x, self.y))), 6)

    @property
    def world_to_camera(self) -> NDArray[np.float64]:
        """4×4, in OpenCV's convention: x right, y down, z forward."""
        sx, sy, sz = map(math.sin, self[3:])
        cx, cy, cz = map(math.cos, self[3:])
        right = (cy * cz, cy * sz, -sy)
        down = (cx * sz - sx * sy * cz, -cx * cz - sx * sy * sz, -sx * cy)
        forward = (-cx * sy * cz - sx * sz, sx * cz - cx * sy * sz, -cx * cy)
        rows = [(a, b, c, -(a * self.x + b * self.y + c * self.z)) for a, b, c in (right, down, forward)]
        return np.array([*rows, (0.0, 0.0, 0.0, 1.0)])

    @staticmethod
    def intrinsics(width_px: float, height_px: float) -> NDArray[np.float64]:
        focal_px = width_px * LENS_MM / SENSOR_WIDTH_MM
        return np.array([[focal_px, 0.0, width_px / 2], [0.0, focal_px, height_px / 2], [0.0, 0.0, 1.0]])

    def project(self, points_world: ArrayLike, width_px: float, height_px: float) -> NDArray[np.float64]:
        """Rows of (x in pixels, y in pixels, depth along the viewing direction) for rows of world points."""
        pose = self.world_to_camera
        projected = (np.asarray(points_world) @ pose[:3, :3].T + pose[:3, 3]) @ self.intrinsics(width_px, height_px).T
        projected[..., :2] /= projected[..., 2:]
        return projected
