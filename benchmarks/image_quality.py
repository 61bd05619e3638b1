"""PSNR of each setting against 512-sample Cycles, lossless, on scenes that no setting was tuned on."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from mrt_bench.render.engines import make_engine
from mrt_bench.render.jobs import JobRunner, available_cores
from mrt_bench.render.settings import RenderSettings
from mrt_bench.render.visibility import RaySight, mask_and_depth
from mrt_bench.scenes.presets import SceneSettings
from mrt_bench.scenes.sampling import sample_scene
from mrt_bench.scenes.scene import Scene

RESOLUTION_PX = (320, 240)
SETTINGS = {
    "reference": RenderSettings(samples=512),
    "plain-64": RenderSettings(samples=64),
    "default": RenderSettings(),
    "baked": RenderSettings("baked"),
}
DIFFERENCE_GAIN = 8


def cases(seed: int, standard: int, hard: int) -> list[tuple[str, int, Scene]]:
    base = SceneSettings(seed=seed)

    def sample(settings: SceneSettings, split: str, index: int) -> Scene:
        return sample_scene(settings, split, index, RaySight())

    found = [("standard", i, sample(base, "test", i)) for i in range(standard)]
    found += [("crowded", i, sample(replace(base, object_count=(10, 10)), "val", i)) for i in range(hard)]
    for i in range(hard):
        scene = sample(replace(base, object_count=(7, 10)), "train", i)
        found.append(
            ("all-metal", i, replace(scene, objects=tuple(replace(o, material="metal") for o in scene.objects)))
        )
    return found


def draw(job: tuple[RenderSettings, Scene]) -> np.ndarray:
    settings, scene = job
    return next(make_engine(settings, RESOLUTION_PX, "cpu", available_cores()).render(scene, scene.cameras[1:2])).pixels


def psnr_db(image: np.ndarray, reference: np.ndarray) -> float:
    return 10 * np.log10(255**2 / np.mean((image.astype(float) - reference) ** 2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="keeps the plain Cycles pictures between runs, and gets engines.png")
    parser.add_argument("--seed", type=int, default=7000)
    parser.add_argument("--standard", type=int, default=8, help="scenes as the default preset draws them")
    parser.add_argument("--hard", type=int, default=3, help="crowded scenes, and as many all-metal ones")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    chosen = cases(options.seed, options.standard, options.hard)
    images: dict[str, list[np.ndarray]] = {name: [] for name in SETTINGS}
    with JobRunner(1) as runner:
        for name, settings in SETTINGS.items():
            for kind, index, scene in chosen:
                path = options.folder / f"{options.seed}-{kind}-{index}-{name}.png"
                if not (settings.samples and path.exists()):
                    Image.fromarray(next(runner.map(draw, [(settings, scene)], timeout_s=7200))).save(path)
                images[name].append(np.array(Image.open(path)))

    references = images.pop("reference")
    masks = [mask_and_depth(scene, scene.cameras[1], RESOLUTION_PX)[0] >= 0 for *_, scene in chosen]
    print("| Settings | Scenes | Mean dB | Worst dB | Mean dB on objects | Worst dB on objects |\n" + "|---" * 6 + "|")
    for name, pictures in images.items():
        whole = np.array([psnr_db(*pair) for pair in zip(pictures, references, strict=True)])
        objects = np.array([psnr_db(a[m], b[m]) for a, b, m in zip(pictures, references, masks, strict=True)])
        for group in ("all", "standard", "crowded", "all-metal"):
            rows = [group in ("all", kind) for kind, *_ in chosen]
            figures = " | ".join(f"{f(values[rows]):.1f}" for values in (whole, objects) for f in (np.mean, np.min))
            print(f"| {name} | {group} ({sum(rows)}) | {figures} |")

    sheet = []
    for row in (0, options.standard, options.standard + options.hard):
        difference = DIFFERENCE_GAIN * abs(images["baked"][row].astype(int) - references[row])
        sheet.append(
            np.hstack([references[row], images["default"][row], images["baked"][row], difference.clip(0, 255)])
        )
    Image.fromarray(np.vstack(sheet).astype(np.uint8)).save(options.folder / "engines.png", optimize=True)


if __name__ == "__main__":
    from benchmarks import image_quality  # workers find `draw` by its module's name

    image_quality.main()
