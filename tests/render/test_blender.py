"""Real Blender, and what is held against it."""

from dataclasses import replace

import blender_probe
import numpy as np
import pytest
from commands import needs_blender, run

import mrt_bench
from mrt_bench.dataset.store import Store
from mrt_bench.errors import UserError
from mrt_bench.render.jobs import JobRunner
from mrt_bench.render.settings import RenderSettings
from mrt_bench.render.visibility import mask_and_depth
from mrt_bench.scenes.camera import Camera
from mrt_bench.scenes.look import LOOK

pytestmark = needs_blender
BAKED, TUNED = RenderSettings("baked"), RenderSettings()


@pytest.fixture(scope="module")
def in_worker():
    with JobRunner(1) as runner:
        yield lambda function, *job: next(runner.map(function, [job if len(job) > 1 else job[0]], timeout_s=600))


def psnr_db(a, b):
    return 10 * np.log10(255**2 / np.mean((a.astype(float) - b) ** 2))


@pytest.mark.parametrize("elevation", [8, 30, 80])
def test_masks_and_depth_are_those_of_blenders_own_passes(in_worker, scene, elevation):
    camera = Camera.orbit(100, elevation)
    index, depth = in_worker(blender_probe.index_and_depth_passes, scene, camera, (320, 240))
    mask, our_depth = mask_and_depth(scene, camera, (320, 240))
    same = mask == np.rint(index) - 1
    assert (~same).sum() < 0.005 * (mask >= 0).sum()
    near = same & (our_depth < 100)
    assert np.percentile(abs(our_depth[near] / depth[near] - 1), 99.5) < 0.002
    assert (np.isinf(our_depth) != (depth > 1e6)).mean() < 0.005


def test_pixels_are_those_of_the_standard_view_transform(in_worker, scene):
    ours, blenders = in_worker(blender_probe.blenders_own_png, scene, scene.cameras[1])
    assert abs(ours.astype(int) - blenders).max() <= 1
    assert (ours == blenders).mean() > 0.95


def test_tuned_and_baked_pictures_match_plain_cycles_view_after_view(in_worker, scene):
    other = replace(scene, objects=scene.objects[2:], marker_xy=None)
    shots = [(scene, [Camera.orbit(20, 30), Camera.orbit(200, 10)]), (other, [Camera.orbit(-70, 70)])]
    plain, tuned, baked = (
        in_worker(blender_probe.pictures, settings, LOOK, (128, 96), shots)
        for settings in (RenderSettings(samples=128), TUNED, BAKED)
    )
    for reference, *pictures in zip(plain, tuned, baked, strict=True):
        for picture in pictures:
            assert psnr_db(picture, reference) > 37
            assert abs(np.mean(picture.astype(float) - reference)) < 0.7


@pytest.mark.parametrize(
    "change",
    [
        {"colors": LOOK.colors | {"red": (0.0, 0.9, 0.0), "yellow": (0.0, 0.0, 1.0), "cyan": (1.0, 0.0, 0.0)}},
        {"lights": (replace(LOOK.lights[0], color=(1.0, 0.1, 0.1)), *LOOK.lights[1:])},
        {"sun_strength": 1.5, "floor_albedo": 0.2},
    ],
)
def test_one_change_to_the_look_changes_both_engines_alike(in_worker, scene, change):
    def picture(settings, look):
        return in_worker(blender_probe.pictures, settings, look, (80, 60), [(scene, scene.cameras[:1])])[0]

    changed = replace(LOOK, **change)
    assert psnr_db(picture(BAKED, changed), picture(BAKED, LOOK)) < 28
    assert psnr_db(picture(BAKED, changed), picture(TUNED, changed)) > 34


def test_auto_takes_a_gpu_exactly_when_there_is_one(in_worker):
    if in_worker(blender_probe.device_for, "auto") == "CPU":
        with pytest.raises(UserError, match="no GPU"):
            in_worker(blender_probe.device_for, "gpu")
    else:
        assert in_worker(blender_probe.device_for, "gpu") != "CPU"


def test_the_main_job_gives_the_same_scenes_and_questions_with_either_engine(tmp_path):
    for engine in ("blender", "baked"):
        folder = tmp_path / f"{engine} größe"
        folder.mkdir()
        run("mrt-render", "--scenes", 2, "--views", 2, "--resolution", "80x60", "--engine", engine, cwd=folder)
        run("mrt-questions", cwd=folder)
        run("mrt-baseline", "run", "majority", cwd=folder)
        assert '"missing"' in run("mrt-score", "predictions.json", "--json", cwd=folder).stdout
    blender, baked = (Store(tmp_path / f"{engine} größe" / "mrt-data") for engine in ("blender", "baked"))
    assert blender.manifest.render_settings.engine == "blender" and "bpy" in blender.manifest.versions
    for split in ("train", "test"):
        assert list(blender.questions(split)) == list(baked.questions(split)) != []
        for ours, theirs in zip(blender.scenes(split), baked.scenes(split), strict=True):
            assert ours == theirs
            assert (blender.sightings(ours) == baked.sightings(theirs)).all()
    assert psnr_db(mrt_bench.load(blender.root, "test")[0].image, mrt_bench.load(baked.root, "test")[0].image) > 33
    run("mrt-audit", "--data", blender.root)
