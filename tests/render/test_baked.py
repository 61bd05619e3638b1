import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mrt_bench.render.engines import make_engine
from mrt_bench.render.settings import RenderSettings
from mrt_bench.render.visibility import mask_and_depth
from mrt_bench.scenes.camera import Camera
from mrt_bench.scenes.look import LOOK
from mrt_bench.scenes.objects import SceneObject


def render(scene, cameras, resolution_px=(160, 120)):
    return list(make_engine(RenderSettings("baked"), resolution_px).render(scene, cameras))


def test_the_bare_floor_is_as_bright_as_the_lights_make_it(scene):
    [picture] = render(replace(scene, objects=(), marker_xy=None), scene.cameras[:1], (161, 121))
    irradiance = np.full(3, LOOK.sun_strength)
    for light, pose in zip(LOOK.lights, scene.lights, strict=True):
        irradiance += (
            np.array(light.color) * light.power_w / math.pi * pose.position[2] ** 2 / math.hypot(*pose.position) ** 4
        )
    expected = 255 * (1.055 * (0.8 / math.pi * irradiance) ** (1 / 2.4) - 0.055)
    assert picture.pixels[60, 80] == pytest.approx(expected, abs=1)


def test_a_sphere_at_the_origin_has_the_area_and_depth_that_geometry_gives(scene):
    ball = SceneObject("large", "red", "rubber", "sphere", (0.0, 0.0, 0.0), 0.0)
    mask, depth = mask_and_depth(replace(scene, objects=(ball,), marker_xy=None), scene.cameras[1], (640, 480))
    assert (mask == 0).sum() == pytest.approx(math.pi * (700 * 0.7) ** 2 / (134 - 0.49), rel=0.005)
    assert depth[240, 320] == pytest.approx(math.sqrt(134) - 0.7, abs=1e-3)


@settings(max_examples=25)
@given(st.floats(-180, 180), st.floats(5, 85), st.integers(24, 200), st.integers(24, 200))
def test_counts_and_boxes_are_those_of_the_mask_at_any_size(scene, azimuth, elevation, width, height):
    camera = Camera.orbit(azimuth, elevation)
    [picture] = render(scene, [camera], (width, height))
    assert picture.pixels.shape == (height, width, 3)
    mask, _ = mask_and_depth(scene, camera, (width, height))
    for number, row in enumerate(picture.sightings.tolist()):
        ys, xs = np.nonzero(mask == number)
        assert row == ([len(xs), xs.min(), ys.min(), np.ptp(xs) + 1, np.ptp(ys) + 1] if len(xs) else [0] * 5)


def test_a_view_does_not_depend_on_what_was_rendered_before(scene):
    engine = make_engine(RenderSettings("baked"), (160, 120))
    list(engine.render(replace(scene, objects=scene.objects[:2]), scene.cameras))
    assert (list(engine.render(scene, scene.cameras))[-1].pixels == render(scene, scene.cameras[-1:])[0].pixels).all()


def test_a_large_picture_scales_down_to_the_small_one(scene):
    large, small = (render(scene, scene.cameras[1:2], size)[0].pixels for size in ((1280, 960), (320, 240)))
    assert abs(large.reshape(240, 4, 320, 4, 3).mean(axis=(1, 3)) - small).mean() < 1


def test_turning_the_world_with_its_camera_changes_nothing(scene):
    def turned(position):
        point = complex(*position[:2]) * np.exp(1j * math.radians(37))
        return (point.real, point.imag, *position[2:])

    def moved(things):
        return tuple(replace(t, position=turned(t.position), rotation_deg=t.rotation_deg + 37) for t in things)

    other = replace(scene, objects=moved(scene.objects), lights=moved(scene.lights), marker_xy=turned(scene.marker_xy))
    [a], [b] = render(scene, [Camera.orbit(10, 30)]), render(other, [Camera.orbit(47, 30)])
    assert abs(a.pixels.astype(float) - b.pixels).mean() < 0.6
