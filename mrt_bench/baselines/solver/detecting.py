"""Training the detector on crops, with targets that follow from the train scenes' labels."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from mrt_bench.baselines.batches import centred
from mrt_bench.baselines.experiment import Stage
from mrt_bench.baselines.solver.detector import CELL_PX, LABEL_COUNT, LABEL_SLICES, LABELS, MARKER, Crops, Votes
from mrt_bench.baselines.tasks import Answering
from mrt_bench.render.solids import solids_of
from mrt_bench.render.visibility import instance_mask
from mrt_bench.scenes.camera import Camera
from mrt_bench.scenes.scene import Scene

CROP_SHARE = (0.5, 0.4)  # of the width and the height. Most of a picture is bare floor, which teaches little.
BLIND_CROP_SHARE = 0.1  # placed anywhere, rather than on an object
WHOLE_SHARE = 0.8  # an object with less of its pixels in the crop is left out of the mass's loss
POSITION_WEIGHT, ELEVATION_WEIGHT, MASS_WEIGHT = 0.3, 0.02, 2.0


class Targets(NamedTuple):
    """By cell, as in `Votes`."""

    mass: Tensor
    counted: Tensor  # whether the mass is known
    foot_px: Tensor
    elevation_deg: Tensor
    labels: Tensor  # 1 for each that holds


def label_table(scene: Scene) -> NDArray[np.float32]:
    """[solid, label]"""
    things = [{name: getattr(thing, name) for name in LABELS} for thing in scene.objects]
    things += [{"shape": MARKER}] if scene.marker_xy else []
    table = np.zeros((len(things), LABEL_COUNT), np.float32)
    for row, thing in zip(table, things, strict=True):
        for name, value in thing.items():
            row[LABEL_SLICES[name].start + LABELS[name].index(value)] = 1
    return table


def cell_masses(ids: NDArray[np.int8], visible_px: NDArray[np.int32]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each cell's solid and mass, and the share of each solid that `ids` holds.

    A cell goes to the solid that has the largest share of itself there, so that a sliver keeps a cell of its own.
    """
    rows, columns, solids = ids.shape[0] // CELL_PX, ids.shape[1] // CELL_PX, len(visible_px)
    y, x = np.nonzero(ids >= 0)
    places = (y // CELL_PX * columns + x // CELL_PX) * solids + ids[y, x]
    shares = np.bincount(places, minlength=rows * columns * solids).reshape(rows, columns, solids) / visible_px.clip(1)
    owners, mass, inside = shares.argmax(2), shares.max(2), shares.sum((0, 1))
    kept = np.bincount(owners.ravel(), mass.ravel(), solids)
    return owners, mass * (inside / kept.clip(1e-9))[owners], inside


class Detecting:
    """It is validated as the whole solver is used: by its answers."""

    label = "Training the detector"

    def __init__(self, stage: Stage) -> None:
        run = stage.settings
        assert run.image_size_px
        self.maker, self.seed, self.crops = stage.train, run.seed, run.config.views_per_batch
        self.size_px = np.array(run.image_size_px)
        self.crop_px = ((self.size_px * CROP_SHARE).astype(int) // CELL_PX).clip(2) * CELL_PX
        self.traced_px = (run.image_size_px[0], round(run.image_size_px[0] * run.shapes.height_share))
        self.views = np.concatenate(self.maker.examples.shown_views)
        self.batches_per_epoch = len(self.views) / self.crops
        self.validate = Answering(stage.train, stage.val, None, run.config, run.seed).validate

    def batch(self, number: int) -> tuple[Crops, Targets]:
        rng = np.random.default_rng([self.seed, 2, number])
        views = rng.choice(self.views, self.crops)
        images = self.maker.pixels(views).permute(0, 2, 3, 1).numpy()
        crops = [self._crop(image, view, rng) for image, view in zip(images, views, strict=True)]
        pixels, corners_px, *targets = (torch.from_numpy(np.stack(part)) for part in zip(*crops, strict=True))
        return Crops(pixels.permute(0, 3, 1, 2), corners_px.float()), Targets(*(each.float() for each in targets))

    def _truth(self, scene: Scene, camera: Camera) -> tuple[NDArray[np.int8], NDArray[np.float64]]:
        """The mask of the solids and where they stand, in the image as it is stretched."""
        solids = solids_of(scene)
        height_px = self.size_px[1]
        rows = ((np.arange(height_px) + 0.5) * self.traced_px[1] / height_px).astype(int)
        feet_px = camera.project(solids["centre"] * (1, 1, 0), *self.traced_px)[:, :2] * self.size_px / self.traced_px
        return instance_mask(scene, camera, self.traced_px)[rows], feet_px

    def _crop(self, image: NDArray[np.uint8], view: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        scene, position = self.maker.examples.scene_and_position(view)
        camera = scene.views[position].camera
        assert camera
        ids, feet_px = self._truth(scene, camera)
        if rng.random() < 0.5:  # a mirrored scene is as good a scene, and no label here says left or right
            image, ids, feet_px = image[:, ::-1], ids[:, ::-1], feet_px * (-1, 1) + (self.size_px[0], 0)
        visible_px = np.bincount(ids[ids >= 0], minlength=len(feet_px))
        room_px = self.size_px - self.crop_px
        if rng.random() < BLIND_CROP_SHARE:
            corner_px = rng.integers(room_px + 1)
        else:
            odds = 1 / np.sqrt(visible_px + 50)  # small and half-hidden objects cause most mistakes
            foot_px = feet_px[rng.choice(len(odds), p=odds / odds.sum())]
            corner_px = (foot_px - self.crop_px * rng.uniform((0.25, 0.45), (0.75, 0.8))).astype(int).clip(0, room_px)
        (x, y), (width, height) = corner_px, self.crop_px
        window = np.s_[y : y + height, x : x + width]
        owners, mass, inside = cell_masses(ids[window], visible_px)
        counted = (mass == 0) | (inside[owners] >= WHOLE_SHARE)
        elevation_deg = np.full(mass.shape, camera.elevation_deg)
        return image[window], corner_px, mass, counted, feet_px[owners], elevation_deg, label_table(scene)[owners]

    def loss(self, model: nn.Module, batch: tuple[Crops, Targets]) -> tuple[Tensor, int]:
        crops, targets = batch
        votes: Votes = model(crops._replace(pixels=centred(crops.pixels)))
        # Poisson's and Laplace's likelihoods, so that a mass and an error mean what they say.
        mass = votes.log_mass.exp() - targets.mass + targets.mass * (targets.mass.clamp(1e-9).log() - votes.log_mass)
        position = ((votes.foot_px - targets.foot_px).abs() / votes.error_px + votes.error_px.log()).sum(3)
        elevation = (votes.elevation_deg - targets.elevation_deg).abs()
        labels = -(votes.log_labels * targets.labels).sum(3)
        described = targets.mass * (labels + POSITION_WEIGHT * position + ELEVATION_WEIGHT * elevation)
        return (MASS_WEIGHT * mass * targets.counted + described).sum() / len(mass), len(mass)
