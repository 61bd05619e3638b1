"""Cycles' settings and devices, and taking a picture."""

import tempfile
from pathlib import Path

import bpy
import numpy as np
from numpy.typing import NDArray

from mrt_bench.errors import UserError
from mrt_bench.scenes.look import Look

GPU_BACKENDS = ("OPTIX", "CUDA", "HIP", "METAL", "ONEAPI")
GLOSSY_BLUR = 2.0


def choose_device(scene: bpy.types.Scene, device: str) -> str:
    """Returns "CPU" or the back end of the GPUs that it switched on."""
    preferences = bpy.context.preferences.addons["cycles"].preferences
    built_in = {backend for backend, *_ in preferences.get_device_types(bpy.context)}
    for backend in GPU_BACKENDS if device != "cpu" else ():
        if backend in built_in and any(found.type == backend for found in preferences.get_devices_for_type(backend)):
            preferences.compute_device_type = backend
            for found in preferences.devices:
                found.use = found.type == backend
            scene.cycles.device = "GPU"
            scene.cycles.denoising_use_gpu = True
            return backend
    if device == "gpu":
        raise UserError("Cycles finds no GPU on this machine: check its driver, or use --device cpu.")
    scene.cycles.device = "CPU"
    return "CPU"


def configure(scene: bpy.types.Scene, look: Look, threads: int, *, tuned: bool) -> None:
    """Unless `tuned`, Cycles' own defaults stand for all that is not part of the look."""
    render, cycles = scene.render, scene.cycles
    render.engine = "CYCLES"
    render.threads_mode, render.threads = "FIXED", threads
    render.use_persistent_data = True
    render.use_compositing = render.use_sequencer = False
    render.image_settings.file_format = "OPEN_EXR"
    render.image_settings.color_depth, render.image_settings.exr_codec = "32", "NONE"
    cycles.filter_width = look.filter_width_px
    cycles.blur_glossy = GLOSSY_BLUR
    cycles.use_adaptive_sampling = False
    if tuned:
        cycles.use_light_tree = False  # it costs more than it saves among four lights
        # At few samples the albedo and normal passes are noisy at edges themselves, and do more harm than good.
        cycles.denoiser, cycles.denoising_input_passes = "OPENIMAGEDENOISE", "RGB"
        cycles.denoising_quality, cycles.denoising_prefilter = "BALANCED", "NONE"


def shoot(
    camera: bpy.types.Object,
    size_px: tuple[int, int],
    samples: int,
    *,
    denoise: bool = False,
    pixel_filter: str = "BLACKMAN_HARRIS",
) -> NDArray[np.float32]:
    """Linear radiance, [y, x, channel]."""
    scene = bpy.context.scene
    scene.camera = camera
    scene.render.resolution_x, scene.render.resolution_y = size_px
    scene.cycles.samples, scene.cycles.use_denoising, scene.cycles.pixel_filter_type = samples, denoise, pixel_filter
    bpy.ops.render.render()
    # Without a window, a file is the only way to a render's pixels.
    with tempfile.TemporaryDirectory(prefix="mrt-render-") as folder:
        path = str(Path(folder) / "view.exr")
        bpy.data.images["Render Result"].save_render(path)
        image = bpy.data.images.load(path)
        pixels = np.empty((size_px[1], size_px[0], 4), np.float32)
        image.pixels.foreach_get(pixels.ravel())
        bpy.data.images.remove(image)
    return pixels[::-1, :, :3]
