"""Cycles' settings and devices."""

import bpy

from mrt_bench.errors import UserError
from mrt_bench.scenes.look import Look

GPU_BACKENDS = ("OPTIX", "CUDA", "HIP", "METAL", "ONEAPI")
GLOSSY_BLUR = 2.0
TUNED_SAMPLES = 12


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


def configure(
    scene: bpy.types.Scene, look: Look, resolution_px: tuple[int, int], samples: int | None, threads: int
) -> None:
    """With `samples`, Cycles' own defaults stand for all that is not part of the look."""
    render, cycles = scene.render, scene.cycles
    render.engine = "CYCLES"
    render.resolution_x, render.resolution_y = resolution_px
    render.resolution_percentage = 100
    render.threads_mode, render.threads = "FIXED", threads
    render.use_persistent_data = True
    render.use_compositing = render.use_sequencer = False
    render.dither_intensity = 0.0
    render.image_settings.file_format, render.image_settings.color_mode = "BMP", "RGB"
    scene.view_settings.view_transform = "Standard"
    cycles.pixel_filter_type, cycles.filter_width = "BLACKMAN_HARRIS", look.filter_width_px
    cycles.blur_glossy = GLOSSY_BLUR
    cycles.use_adaptive_sampling = False
    cycles.samples = samples or TUNED_SAMPLES
    cycles.use_denoising = samples is None
    if samples is None:
        cycles.use_light_tree = False
        cycles.denoiser = "OPENIMAGEDENOISE"
        cycles.denoising_quality, cycles.denoising_prefilter = "FAST", "NONE"
