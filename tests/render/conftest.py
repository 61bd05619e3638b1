from dataclasses import replace

import pytest

from mrt_bench.render.visibility import RaySight
from mrt_bench.scenes.objects import SceneObject
from mrt_bench.scenes.presets import SceneSettings
from mrt_bench.scenes.sampling import sample_scene


@pytest.fixture(scope="session")
def scene():
    """Every shape in both materials, and a marker."""
    objects = (
        SceneObject("large", "red", "rubber", "cube", (-1.6, -1.4, 0.7), 30.0),
        SceneObject("large", "yellow", "metal", "cube", (1.7, 1.5, 0.7), 75.0),
        SceneObject("large", "blue", "metal", "sphere", (1.4, -1.5, 0.7), 0.0),
        SceneObject("small", "green", "rubber", "sphere", (0.0, 0.1, 0.35), 0.0),
        SceneObject("large", "cyan", "rubber", "cylinder", (-1.5, 1.8, 0.7), 0.0),
        SceneObject("small", "purple", "metal", "cylinder", (-0.1, -2.8, 0.35), 0.0),
    )
    return replace(sample_scene(SceneSettings(marker=True, views=3), "train", 0, RaySight()), objects=objects)
