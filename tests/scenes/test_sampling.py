import cmath
import itertools
import math
from collections import Counter
from dataclasses import FrozenInstanceError, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mrt_bench.errors import UserError
from mrt_bench.render.visibility import RaySight, mask_and_depth
from mrt_bench.scenes.camera import Camera
from mrt_bench.scenes.presets import PRESETS, SceneSettings, split_sizes
from mrt_bench.scenes.sampling import sample_scene


def sample(scene_settings, index=0, split="train"):
    return sample_scene(scene_settings, split, index, RaySight())


def outline(thing):
    """Points along the footprint's rim, as complex numbers."""
    rim = np.exp(2j * np.pi * np.arange(240) / 240)
    if thing.shape == "cube":
        rim = rim / np.maximum(abs(rim.real), abs(rim.imag)) * cmath.exp(1j * math.radians(thing.rotation_deg))
    return complex(*thing.position[:2]) + thing.half_width * rim


def test_a_scene_follows_from_its_settings_split_and_index_alone():
    scene = sample(SceneSettings(), 3)
    others = [sample(SceneSettings(), 4), sample(SceneSettings(seed=1), 2), sample(SceneSettings(), 3, "test")]
    assert sample(SceneSettings(), 3) == scene == sample(SceneSettings(resolution_px=(80, 60)), 3)
    assert len({s.objects for s in [scene, *others]}) == len({s.lights for s in [scene, *others]}) == 4
    with pytest.raises(FrozenInstanceError):
        scene.index = 0


@settings(max_examples=60)
@given(st.sampled_from(list(PRESETS)), st.integers(0, 10**6), st.booleans())
def test_scenes_keep_the_rules_of_their_preset(preset, index, marker):
    rules = replace(PRESETS[preset].scenes, marker=marker)
    scene = sample(rules, index)
    assert rules.object_count[0] <= len(scene.objects) <= rules.object_count[1]
    assert {thing.size for thing in scene.objects} <= set(rules.sizes)
    assert [view.name for view in scene.views] == ["cc", *(f"cam{n}" for n in range(rules.views))]
    for camera in scene.cameras:
        assert rules.elevation_deg[0] - 1e-4 <= camera.elevation_deg <= rules.elevation_deg[1] + 1e-4
    to_canonical = cmath.exp(-1j * math.radians(scene.canonical_azimuth_deg))
    for a, b in itertools.combinations(scene.objects, 2):
        assert abs(outline(a)[:, None] - outline(b)).min() >= 0.099
        offset = (complex(*a.position[:2]) - complex(*b.position[:2])) * to_canonical
        assert min(abs(offset.real), abs(offset.imag)) >= 0.4 - 1e-9
        assert abs(offset) >= a.half_width + b.half_width + 0.25 - 1e-9
    for turn in (0, 90, 180, 270) if rules.placement == "disc" else (0,):
        mask, _ = mask_and_depth(scene, Camera.orbit(scene.canonical_azimuth_deg + turn, 30), (320, 240))
        assert min((mask == n).sum() for n in range(len(scene.objects))) >= 200


def test_the_marker_points_at_the_canonical_camera_and_is_whole_in_scorable_views():
    scenes = [sample(SceneSettings(marker=True, object_count=(10, 10)), index) for index in range(4)]
    assert len({scene.canonical_azimuth_deg for scene in scenes}) == 4
    for scene in scenes:
        assert math.degrees(cmath.phase(complex(*scene.marker_xy))) == pytest.approx(
            scene.cameras[0].azimuth_deg, abs=0.01
        )
        for view in scene.views[1:]:
            shown = mask_and_depth(scene, view.camera, (320, 240))[0] == 10
            alone = mask_and_depth(replace(scene, objects=()), view.camera, (320, 240))[0] == 0
            assert view.scorable == (shown.sum() == alone.sum() == alone[1:-1, 1:-1].sum())
    assert {view.scorable for scene in scenes for view in scene.views[1:]} == {True, False}


def test_counts_views_and_lights_favour_nothing():
    scenes = [sample(SceneSettings(views=2), index) for index in range(400)]
    assert all(25 <= n <= 75 for n in Counter(len(scene.objects) for scene in scenes).values())
    angles = {
        "views": [camera.azimuth_deg for scene in scenes for camera in scene.cameras[1:]],
        "lights": [math.degrees(cmath.phase(complex(*pose.position[:2]))) for scene in scenes for pose in scene.lights],
        "light sides": [scene.lights[0].rotation_deg for scene in scenes],
        "objects": [thing.rotation_deg for scene in scenes for thing in scene.objects],
    }
    for name, degrees in angles.items():
        for folds in (1, 2, 4):  # Rayleigh's test: a mean vector this long has a chance of e^-9
            assert abs(np.exp(1j * folds * np.radians(degrees)).mean()) < 3 / math.sqrt(len(degrees)), name


@pytest.mark.parametrize("elevation", [5.0, 85.0])
@pytest.mark.parametrize("preset", list(PRESETS))
def test_every_preset_works_at_the_extreme_elevations(preset, elevation):
    scene = sample(replace(PRESETS[preset].scenes, elevation_deg=(elevation, elevation)), 1)
    mask, _ = mask_and_depth(scene, scene.cameras[0], (320, 240))
    assert set(np.unique(mask)) == {-1, *range(len(scene.objects))}


def test_an_impossible_request_ends(monkeypatch):
    monkeypatch.setattr("mrt_bench.scenes.sampling.MAX_LAYOUT_TRIES", 50)
    with pytest.raises(UserError, match="no layout for the 60 objects"):
        sample(SceneSettings(object_count=(60, 60)))


def test_split_sizes():
    assert split_sizes(45_600) == {"train": 43_320, "val": 2_280, "test": 10_000}
    assert split_sizes(1) == {"train": 1, "val": 0, "test": 1}
    assert split_sizes(39, 0) == {"train": 38, "val": 1, "test": 0}
