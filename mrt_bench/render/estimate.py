"""Rough time and size of a render, for --dry-run, the disk check and timeouts.

The rates are those of docs/performance.md. A running job's ETA is measured instead.
"""

from mrt_bench.render.settings import RenderSettings
from mrt_bench.scenes.presets import SceneSettings

BASE_PIXELS = 320 * 240
# Core-seconds for each view: a fixed part, and a part for BASE_PIXELS.
BAKED_VIEW_S = (0.001, 0.008)
TUNED_VIEW_S = (0.3, 1.5)
PLAIN_SAMPLE_S = 0.14
# Bytes for BASE_PIXELS. Larger pictures are smoother, so size grows more slowly than the pixel count.
IMAGE_BYTES = {"jpeg": 12_500, "png": 50_000}
NOISY_IMAGE_FACTOR = 2.0
SIZE_EXPONENT = 0.72
VIEW_DATA_BYTES = 950  # an image's header, its camera and its boxes


def _pixel_ratio(scenes: SceneSettings) -> float:
    return scenes.resolution_px[0] * scenes.resolution_px[1] / BASE_PIXELS


def scene_core_seconds(scenes: SceneSettings, render: RenderSettings) -> float:
    fixed_s, base_s = BAKED_VIEW_S if render.engine == "baked" else TUNED_VIEW_S
    if render.samples:
        base_s = PLAIN_SAMPLE_S * render.samples
    return (scenes.views + 1) * (fixed_s + base_s * _pixel_ratio(scenes))


def scene_bytes(scenes: SceneSettings, render: RenderSettings) -> float:
    image_bytes = IMAGE_BYTES[render.image_format] * _pixel_ratio(scenes) ** SIZE_EXPONENT
    return (scenes.views + 1) * (image_bytes * (NOISY_IMAGE_FACTOR if render.samples else 1) + VIEW_DATA_BYTES)
