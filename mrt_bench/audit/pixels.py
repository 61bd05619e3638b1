"""Checks that decode a scene's images and trace its views again. They run on a sample."""

from dataclasses import replace
from itertools import product

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from mrt_bench.audit.findings import Findings
from mrt_bench.audit.floor import FloorReadings, Harmonics
from mrt_bench.audit.geometry import MIN_JUDGED_WIDTH_PX
from mrt_bench.dataset.manifest import Manifest
from mrt_bench.dataset.store import SceneRecord
from mrt_bench.render.images import decode_image
from mrt_bench.render.rays import NOTHING, lens_of
from mrt_bench.render.solids import solids_of
from mrt_bench.render.vectors import Array
from mrt_bench.render.visibility import RayPass, ray_pass
from mrt_bench.scenes.camera import Camera
from mrt_bench.scenes.objects import MARKER_HEIGHT
from mrt_bench.scenes.scene import CANONICAL_VIEW, Scene

OUTLINE_SHIFTS_PX = (-3, -2, 2, 3)
MIN_OUTLINE_STEPS = 100  # with fewer, a sound view could fail by chance
MIN_OUTLINE_GAIN = 1.3  # right cameras give 1.7 or more, even at one sample per pixel
SURE_OUTLINE_GAIN = 4.0  # below it, cameras nearby are tried too
RIVAL_STEPS_DEG = ((1, 0), (2, 0), (4, 0), (7, 0), (10, 0), (0, 2), (0, 5))  # in azimuth and elevation, either way
MAX_RIVAL_LEAD = 1.5  # over a right camera, a rival leads by 1.25 at most
MIN_MARKER_SHARE = 0.8  # the sampler asks for all of it, but at a resolution of its own


def check_pixels(record: SceneRecord, manifest: Manifest, findings: Findings) -> Harmonics | None:
    """Returns what the scene adds to the test of the floor."""
    scene, resolution_px = record.scene, manifest.resolution_px
    if not resolution_px:
        return None
    generated = manifest.scene_settings is not None
    solids, floor = solids_of(scene), FloorReadings(scene)
    for position, (view, content) in enumerate(zip(scene.views, record.images, strict=True)):
        subject = f"{scene.split} scene {scene.index}, view {view.name}"
        image = _decode(content, resolution_px, subject, findings) if content or generated else None
        if not (view.camera and scene.objects):
            continue
        seen = ray_pass(lens_of(view.camera, resolution_px), solids)
        if generated:
            findings.record("boxes", subject, _sightings_fault(record, position, seen))
        if scene.marker_xy and view.scorable:
            findings.record("marker", subject, _marker_fault(scene, view.camera, resolution_px, seen))
        if image is None:
            continue
        # Other generators size and turn their cubes in other ways, so those outlines are not known.
        unsure = [] if generated else [number for number, thing in enumerate(scene.objects) if thing.shape == "cube"]
        if (gain := outline_gain(image, seen.ids, unsure)) is not None:
            findings.record("cameras", subject, _camera_fault(gain, image, view.camera, solids, unsure))
        if view.name != CANONICAL_VIEW:
            floor.read(image, seen.ids == NOTHING, view.camera)
    return floor.harmonics()


def _decode(
    content: bytes, resolution_px: tuple[int, int], subject: str, findings: Findings
) -> NDArray[np.uint8] | None:
    try:
        image = decode_image(content)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):  # Pillow's errors vary with the damage
        findings.record("images", subject, "it is not a whole JPEG or PNG image")
        return None
    height_px, width_px, _ = image.shape
    fits = (width_px, height_px) == resolution_px
    findings.record("images", subject, None if fits else f"it has {width_px}x{height_px} pixels")
    return image if fits else None


def _camera_fault(
    gain: float, image: NDArray[np.uint8], camera: Camera, solids: Array, unsure: list[int]
) -> str | None:
    if gain < MIN_OUTLINE_GAIN:
        return f"the objects are not where its camera puts them (outline gain {gain:.2f})"
    if gain >= SURE_OUTLINE_GAIN:
        return None
    height_px, width_px, _ = image.shape
    for (turn_deg, rise_deg), sign in product(RIVAL_STEPS_DEG, (1, -1)):
        rival = Camera.orbit(camera.azimuth_deg + sign * turn_deg, camera.elevation_deg + sign * rise_deg)
        rival_gain = outline_gain(image, ray_pass(lens_of(rival, (width_px, height_px)), solids).ids, unsure)
        if rival_gain and rival_gain > MAX_RIVAL_LEAD * gain:
            return f"a camera {turn_deg or rise_deg}° away fits better (outline gain {rival_gain:.2f}, not {gain:.2f})"
    return None


def outline_gain(image: NDArray[np.uint8], ids: NDArray[np.int8], unsure: list[int]) -> float | None:
    """The image's contrast across the outlines in `ids`, over its contrast a few pixels to either side of them.

    It is about 1 for a wrong camera, and needs no knowledge of colours or lights. None if there is too little outline.
    """
    if ids.shape[1] < MIN_JUDGED_WIDTH_PX:
        return None
    margin = max(OUTLINE_SHIFTS_PX)
    contrasts = []
    for pixels, labels in ((image, ids), (image.swapaxes(0, 1), ids.T)):
        rows, columns = np.nonzero(labels[:, :-1] != labels[:, 1:])
        keep = (columns >= margin) & (columns + 1 + margin < labels.shape[1])
        for number in unsure:
            keep &= (labels[rows, columns] != number) & (labels[rows, columns + 1] != number)
        rows, columns = rows[keep, None], columns[keep, None] + np.array((0, *OUTLINE_SHIFTS_PX))
        contrasts.append(np.abs(pixels[rows, columns].astype(np.int16) - pixels[rows, columns + 1]).sum(axis=-1))
    steps = np.concatenate(contrasts)
    if len(steps) < MIN_OUTLINE_STEPS:
        return None
    return float((steps[:, 0].mean() + 1) / (steps[:, 1:].mean() + 1))


def _sightings_fault(record: SceneRecord, position: int, seen: RayPass) -> str | None:
    if record.sightings is None:
        return "it has no boxes"
    stored, traced = record.sightings[position], seen.sightings[: len(record.scene.objects)]
    # Another processor may round a grazing ray the other way. Such a pixel can lie far from the rest of a box.
    wrong = np.abs(stored[:, 0] - traced[:, 0]) > 2
    wrong |= (stored[:, 0] == traced[:, 0]) & (np.abs(stored - traced).max(axis=1) > 1)
    if not wrong.any():
        return None
    number = wrong.argmax()
    return f"object {number} is stored as {stored[number].tolist()} but traced as {traced[number].tolist()}"


def _marker_fault(scene: Scene, camera: Camera, resolution_px: tuple[int, int], seen: RayPass) -> str | None:
    assert scene.marker_xy
    ends_px = camera.project([(*scene.marker_xy, 0.0), (*scene.marker_xy, MARKER_HEIGHT)], *resolution_px)[:, :2]
    if (ends_px < -1).any() or (ends_px > np.add(resolution_px, 1)).any():
        return "the marker leaves the picture"
    alone = ray_pass(lens_of(camera, resolution_px), solids_of(replace(scene, objects=()))).sightings[0, 0]
    return "an object hides the marker" if seen.sightings[-1, 0] + 1 < MIN_MARKER_SHARE * alone else None
