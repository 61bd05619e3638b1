import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrt_bench.scenes.camera import Camera
from mrt_bench.scenes.objects import SceneObject
from mrt_bench.scenes.relations import relationships

azimuths, elevations = st.floats(-179, 179), st.floats(5, 85)


def test_elevation_is_in_degrees():
    camera = Camera.orbit(-45, 30)
    assert camera[:3] == pytest.approx((7.0887, -7.0887, 5.7879), abs=1e-4)
    assert camera[3:] == pytest.approx((math.radians(60), 0, math.radians(45)))


@given(azimuths, elevations)
def test_every_camera_looks_at_the_origin_from_one_distance(azimuth, elevation):
    camera = Camera.orbit(azimuth, elevation)
    assert camera.project([0, 0, 0], 320, 240) == pytest.approx([160, 120, math.sqrt(134)], abs=1e-6)
    assert (camera.azimuth_deg, camera.elevation_deg) == pytest.approx((azimuth, elevation), abs=1e-5)
    x, y, _ = camera.project([0, 0, 1], 320, 240)
    assert x == pytest.approx(160) and y < 120


@given(st.tuples(*[st.floats(-3, 3)] * 6))
def test_pose_is_blenders_xyz_euler_rotation_in_opencv_axes(numbers):
    def about(axis, angle):
        i, j = (axis + 1) % 3, (axis + 2) % 3
        matrix = np.eye(3)
        matrix[[i, i, j, j], [i, j, i, j]] = math.cos(angle), -math.sin(angle), math.sin(angle), math.cos(angle)
        return matrix

    camera_to_world = np.eye(4)
    camera_to_world[:3, :3] = about(2, numbers[5]) @ about(1, numbers[4]) @ about(0, numbers[3]) @ np.diag([1, -1, -1])
    camera_to_world[:3, 3] = numbers[:3]
    assert Camera(*numbers).world_to_camera @ camera_to_world == pytest.approx(np.eye(4), abs=1e-9)


@given(azimuths, st.floats(-3, 3), st.floats(-3, 3))
def test_relations_are_what_that_camera_sees(azimuth, x, y):
    things = [SceneObject("large", "red", "metal", "cube", (*xy, 0.0), 0.0) for xy in ((0.0, 0.0), (x, y))]
    seen = relationships(things, azimuth)
    x_px, _, depth = Camera.orbit(azimuth, 30).project([x, y, 0], 320, 240)
    across, away = (x_px - 160) * depth / 350, (depth - math.sqrt(134)) / math.cos(math.radians(30))
    for relation, amount in {"right": across, "left": -across, "behind": away, "front": -away}.items():
        if abs(amount - 0.2) > 1e-6:
            assert seen[relation][0] == ([1] if amount > 0.2 else [])
