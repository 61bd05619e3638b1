"""The contrastive encoder: h makes a volume from pixels, and z a unit vector from that volume."""

from torch import Tensor, nn
from torch.nn import functional

from mrt_bench.baselines.config import Config
from mrt_bench.baselines.models.parts import convolution
from mrt_bench.baselines.models.volume import folded


def volume_encoder(config: Config) -> nn.Module:
    """h, before its channels are folded into depth."""
    last = config.volume_channels * config.volume_depth
    first, second, third = (max(1, last // share) for share in (8, 4, 2))
    return nn.Sequential(
        convolution(2, 3, first, 7),
        convolution(2, first, second, 3, stride=2),
        convolution(2, second, third, 3, stride=2),
        nn.Conv2d(third, last, 3, stride=2, padding=1),
    )


class ViewEmbedder(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.depth = config.volume_depth
        self.encoder = volume_encoder(config)
        widths = [config.volume_channels] + [config.width] * config.projector_blocks
        blocks = (convolution(3, inputs, config.width, 3, stride=2) for inputs in widths[:-1])
        self.projector = nn.Sequential(*blocks, nn.Conv3d(config.width, config.width, 1))

    def forward(self, images: Tensor) -> Tensor:
        return functional.normalize(self.projector(folded(self.encoder(images), self.depth)).flatten(2).mean(2))
