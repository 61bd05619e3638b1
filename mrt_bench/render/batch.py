"""What a render worker does: sample some scenes, draw their views and encode them."""

import functools
from dataclasses import dataclass
from importlib.metadata import version

import numpy as np
from numpy.typing import NDArray

from mrt_bench.render.engines import Engine, make_engine
from mrt_bench.render.images import encode_image
from mrt_bench.render.settings import RenderSettings
from mrt_bench.scenes.presets import SceneSettings
from mrt_bench.scenes.sampling import sample_scene
from mrt_bench.scenes.scene import Scene


@dataclass(frozen=True)
class Studio:
    scenes: SceneSettings
    render: RenderSettings
    device: str
    threads: int

    def __str__(self) -> str:
        return f"starting the {self.render.engine} engine"


@dataclass(frozen=True)
class Batch:
    studio: Studio
    split: str
    indices: range

    def __str__(self) -> str:
        return f"rendering from {self.split} scene {self.indices.start}"


@functools.lru_cache(maxsize=1)
def _engine(studio: Studio) -> Engine:
    return make_engine(studio.render, studio.scenes.resolution_px, studio.device, studio.threads)


def warm_up(studio: Studio) -> tuple[str, dict[str, str]]:
    """Returns the device and the versions in use. Run before any batch, so that kernels compile in one worker only."""
    from mrt_bench.render.visibility import RaySight

    engine = _engine(studio)
    scene = sample_scene(SceneSettings(views=1), "train", 0, RaySight())
    if studio.render.engine == "baked":
        next(engine.render(scene, scene.cameras))
    return engine.device, engine.versions | {name: version(name) for name in ("numpy", "numba", "Pillow")}


def render_batch(batch: Batch) -> list[tuple[Scene, NDArray[np.int32], tuple[bytes, ...]]]:
    """Each scene with its sightings and its encoded images."""
    # Imported here so that the process which only hands out batches need not load numba.
    from mrt_bench.render.visibility import RaySight

    settings, image_format = batch.studio.scenes, batch.studio.render.image_format
    results = []
    for index in batch.indices:
        scene = sample_scene(settings, batch.split, index, RaySight())
        images, sightings = [], []
        for picture in _engine(batch.studio).render(scene, scene.cameras):
            images.append(encode_image(picture.pixels, image_format))
            sightings.append(picture.sightings[: len(scene.objects)])
        results.append((scene, np.stack(sightings), tuple(images)))
    return results
