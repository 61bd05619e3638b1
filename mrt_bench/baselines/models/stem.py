"""From a view to a grid of places, for the module networks and their baselines."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mrt_bench.baselines.models.parts import coordinates, normalised_layer
from mrt_bench.baselines.run_folder import RunSettings


class Stem(nn.Module):
    """A place is one of the backbone's, or without a backbone a square of pixels as wide as the config's stride."""

    def __init__(self, run: RunSettings) -> None:
        super().__init__()
        assert run.image_size_px
        config, (width_px, height_px) = run.config, run.image_size_px
        self.grid = (-(-height_px // config.backbone_stride), -(-width_px // config.backbone_stride))
        self.places = self.grid[0] * self.grid[1]
        self.patch = config.backbone_stride if run.images == "pixels" else 1
        widths = [run.shapes.channels * self.patch**2] + [config.stem_width] * config.stem_layers
        self.layers = nn.Sequential(*map(normalised_layer, widths, widths[1:]))
        self.channels = widths[-1] + 2

    def forward(self, images: Tensor) -> Tensor:
        """[view, place, channel], with y and x as the last two channels."""
        size = (self.grid[0] * self.patch, self.grid[1] * self.patch)
        if images.shape[2:] != size:  # the backbone rounds its sizes otherwise, or patches do not fill the image
            images = functional.adaptive_avg_pool2d(images, size)
        patches = images.unflatten(3, (-1, self.patch)).unflatten(2, (-1, self.patch)).permute(0, 2, 4, 3, 5, 1)
        content = self.layers(patches.reshape(len(images) * self.places, -1)).unflatten(0, (len(images), -1))
        position = coordinates(self.grid, images.device).flatten(1).T
        return torch.cat([content, position.expand(len(images), -1, -1)], 2)
