"""A small network in which each cell of the image votes for the object that it shows.

Voting, unlike a heat map of centres, also finds an object whose centre lies behind another.
"""

from itertools import accumulate, pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_weights

from mrt_bench.scenes.objects import ATTRIBUTES

CELL_PX = 8
MARKER = "cone"
LABELS = {**ATTRIBUTES, "shape": (*ATTRIBUTES["shape"], MARKER)}
LABEL_SLICES = {
    name: slice(*ends) for name, ends in zip(LABELS, pairwise([0, *accumulate(map(len, LABELS.values()))]), strict=True)
}
LABEL_COUNT = sum(map(len, LABELS.values()))

_OFFSET_UNIT_PX = 16.0
_MIN_ERROR_PX = 0.15  # keeps the position's loss from drowning the others
_USUAL_LOG_MASS = -5.0
_USUAL_ELEVATION_DEG, _ELEVATION_UNIT_DEG = 30.0, 10.0


class Crops(NamedTuple):
    pixels: Tensor  # [crop, RGB, y, x]
    corners_px: Tensor  # [crop, xy]


class Votes(NamedTuple):
    """Each [..., y, x] or [..., y, x, channel], by cell."""

    log_mass: Tensor  # an object's cells share a mass of 1
    foot_px: Tensor  # x and y of the point on the floor under the object's centre
    error_px: Tensor  # the expected error of each of those
    elevation_deg: Tensor  # of the camera, for a set that gives none
    log_labels: Tensor  # probabilities, within each of LABEL_SLICES


class _Layer(nn.Module):
    """A convolution with batch normalisation and ReLU. Answering folds the first two, to save a pass over memory."""

    def __init__(self, inputs: int, outputs: int, size: int, stride: int = 1) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, size, stride, 0 if size == stride else size // 2, bias=False)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, maps: Tensor) -> Tensor:
        norm = self.norm
        if self.training or norm.running_mean is None or norm.running_var is None:
            return norm(self.conv(maps)).relu_()
        folded = fuse_conv_bn_weights(
            self.conv.weight, None, norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
        )
        return functional.conv2d(maps, *folded, self.conv.stride, self.conv.padding).relu_()


class Detector(nn.Module):
    def __init__(self, width: int, size_px: tuple[int, int]) -> None:
        super().__init__()
        stem, wide, merged = 2 * width // 3, 2 * width, 4 * width // 3
        self.size_px = size_px
        self.stem = nn.Sequential(_Layer(3, stem, 4, 4), _Layer(stem, width, 3, 2))
        self.place = nn.Linear(2, width)  # a near small object looks as big as a far large one
        self.fine = _Layer(width, width, 3)
        self.down = _Layer(width, wide, 3, 2)
        self.coarse = nn.Sequential(_Layer(wide, wide, 3), _Layer(wide, wide, 3))
        self.up = nn.Conv2d(wide, 4 * merged, 1)
        self.across = nn.Conv2d(width, merged, 1)
        self.merge = _Layer(merged, merged, 3)
        self.head = nn.Sequential(nn.Linear(merged, wide), nn.ReLU(inplace=True), nn.Linear(wide, 6 + LABEL_COUNT))
        self.to(memory_format=torch.channels_last)

    def forward(self, images: Tensor, corners_px: Tensor) -> Votes:
        """`images` are from -1 to 1, and may be crops: `corners_px` [image, xy] says where each starts."""
        fine = self.stem(images.contiguous(memory_format=torch.channels_last))
        rows, columns = fine.shape[2:]
        steps = [torch.arange(count, device=fine.device) + 0.5 for count in (columns, rows)]
        centres_px = torch.stack(torch.meshgrid(*steps, indexing="xy"), 2) * CELL_PX + corners_px[:, None, None]
        fine = fine + self.place(4 * centres_px / centres_px.new_tensor(self.size_px) - 2).permute(0, 3, 1, 2)
        fine = fine + self.fine(fine)
        coarse = self.down(fine)
        coarse = functional.pixel_shuffle(self.up(coarse + self.coarse(coarse)), 2)
        merged = self.across(fine) + coarse[:, :, :rows, :columns]
        outputs = self.head((merged + self.merge(merged)).permute(0, 2, 3, 1)).float()
        mass, offset, error, elevation, labels = outputs.split([1, 2, 2, 1, LABEL_COUNT], 3)
        return Votes(
            mass[..., 0] + _USUAL_LOG_MASS,
            centres_px + offset * _OFFSET_UNIT_PX,
            _MIN_ERROR_PX + (error + 1).exp(),
            _USUAL_ELEVATION_DEG + _ELEVATION_UNIT_DEG * elevation[..., 0],
            torch.cat([labels[..., part].log_softmax(3) for part in LABEL_SLICES.values()], 3),
        )
