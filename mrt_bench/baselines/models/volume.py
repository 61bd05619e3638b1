"""Feature maps folded into volumes [view, channel, depth, height, width], and those volumes turned.

Points are (x, y, z) along width, height and depth, in half-widths of the volume from its centre. The volume is as deep
as it is wide, and as high as the image's shape says, so a rotation is rigid whatever the number of voxels on each axis.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mrt_bench.baselines.batches import Batch
from mrt_bench.baselines.config import Config
from mrt_bench.baselines.models.parts import CameraLinear, convolution
from mrt_bench.scenes.camera import CANONICAL_AZIMUTH_DEG, Camera

_REFERENCE_CAMERA = Camera.orbit(CANONICAL_AZIMUTH_DEG, 30.0)


def rotation(angles_rad: Tensor) -> Tensor:
    """Rz · Ry · Rx for each row of angles about x, y and z."""
    (sx, sy, sz), (cx, cy, cz) = angles_rad.sin().unbind(1), angles_rad.cos().unbind(1)
    rows = (
        (cz * cy, cz * sy * sx - sz * cx, cz * sy * cx + sz * sx),
        (sz * cy, sz * sy * sx + cz * cx, sz * sy * cx - cz * sx),
        (-sy, cy * sx, cy * cx),
    )
    return torch.stack([torch.stack(row, 1) for row in rows], 1)


def transformed(volumes: Tensor, rotations: Tensor, shifts: Tensor, height_share: float) -> Tensor:
    """The output at p is the input at Rp + t: trilinear, and zero outside. `height_share` is height over width."""
    extent = shifts.new_tensor([1.0, height_share, 1.0])
    affine = torch.cat([rotations * extent, shifts[:, :, None]], 2) / extent[:, None]
    grid = functional.affine_grid(affine, list(volumes.shape), align_corners=False)
    return functional.grid_sample(volumes, grid, align_corners=False)


class LearnedPose(nn.Module):
    """Learned from answers alone. It starts as the identity."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        last = nn.Linear(32, 6)
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)
        self.layers = nn.Sequential(CameraLinear(config, 32), nn.BatchNorm1d(32), nn.ReLU(), last)

    def forward(self, cameras: Tensor) -> tuple[Tensor, Tensor]:
        angles_rad, shifts = self.layers(cameras).chunk(2, 1)
        return rotation(angles_rad), shifts


class TruePose(nn.Module):
    """From the canonical camera's frame to the given one's. Both look at the origin, which is the volume's centre."""

    def forward(self, cameras: Tensor) -> tuple[Tensor, Tensor]:
        flip = cameras.new_tensor([1.0, -1.0, -1.0])  # Blender's camera has y up and looks along -z
        reference = rotation(cameras.new_tensor([_REFERENCE_CAMERA[3:]])) * flip
        return (rotation(cameras[:, 3:]) * flip).mT @ reference, torch.zeros_like(cameras[:, :3])


class Frozen(nn.Module):
    """Neither its weights nor its batch statistics change."""

    def __init__(self, layers: nn.Module) -> None:
        super().__init__()
        self.layers = layers.requires_grad_(False).eval()

    def train(self, mode: bool = True) -> "Frozen":
        return super().train(False)

    def forward(self, images: Tensor) -> Tensor:
        return self.layers(images)


def post_processor(channels: int, config: Config) -> nn.Module:
    width, size = config.volume_channels * config.volume_depth, 3 if config.head == "conv" else 1
    layers = nn.Sequential(convolution(2, channels, width, size), convolution(2, width, width, size))
    for layer in layers.modules():
        if isinstance(layer, nn.Conv2d):  # keeps the features' scale, which a frozen normalisation cannot restore
            nn.init.kaiming_normal_(layer.weight)
    return layers


def folded(maps: Tensor, depth: int) -> Tensor:
    return maps.unflatten(1, (-1, depth))


class Lift(nn.Module):
    """From a batch to one volume for each view."""

    def __init__(self, encoder: nn.Module, pose: nn.Module | None, height_share: float, config: Config) -> None:
        super().__init__()
        self.encoder, self.pose, self.height_share = encoder, pose, height_share
        self.depth, self.halved = config.volume_depth, config.head == "pooled"

    def forward(self, batch: Batch) -> Tensor:
        volumes = folded(self.encoder(batch.images), self.depth)
        with torch.autocast(volumes.device.type, enabled=False):  # 16 bits are too coarse for angles
            volumes = volumes.float()
            if self.pose:
                rotations, shifts = self.pose(batch.cameras)
                volumes = transformed(volumes, rotations, shifts, self.height_share)
            if self.halved:
                volumes = functional.avg_pool3d(volumes, [min(2, side) for side in volumes.shape[2:]], ceil_mode=True)
        return volumes
