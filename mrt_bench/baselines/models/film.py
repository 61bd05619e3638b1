"""FiLM, on maps and on volumes. Work that does not depend on the question is done once for each view."""

import torch
from torch import Tensor, nn

from mrt_bench.baselines.batches import Batch
from mrt_bench.baselines.config import Config
from mrt_bench.baselines.models.parts import (
    CameraLinear,
    QuestionReader,
    classifier,
    convolution,
    coordinates,
    normalised_layer,
)


def modulate(features: Tensor, gamma: Tensor, beta: Tensor) -> Tensor:
    """With 1 + gamma, so that a conditioning vector near zero lets features and gradients through."""
    return torch.addcmul(beta, features, 1 + gamma)


class ConvBlock(nn.Module):
    def __init__(self, axes: int, inputs: int, width: int, condition_width: int) -> None:
        super().__init__()
        conv, norm = (nn.Conv2d, nn.BatchNorm2d) if axes == 2 else (nn.Conv3d, nn.BatchNorm3d)
        self.layers = nn.Sequential(
            conv(inputs + axes, width, 3, padding=1, bias=False),
            norm(width, affine=False),
            nn.ReLU(),
            conv(width, width, 3, padding=1, bias=False),
            norm(width, affine=False),
        )
        self.shortcut = nn.Identity() if inputs == width else conv(inputs, width, 1)
        self.film = nn.Linear(condition_width, 2 * width)

    def forward(self, features: Tensor, condition: Tensor, view_of: Tensor | None = None) -> Tensor:
        """With `view_of`, the features come once for each view."""
        where = coordinates(features.shape[2:], features.device)
        changed = self.layers(torch.cat([features, where.expand(len(features), *where.shape)], 1))
        kept = self.shortcut(features)
        if view_of is not None:
            changed, kept = changed.index_select(0, view_of), kept.index_select(0, view_of)
        gamma, beta = self.film(condition).view(len(condition), -1, *[1] * len(where)).chunk(2, 1)
        return (modulate(changed, gamma, beta) + kept).relu()


class ConvHead(nn.Module):
    """The paper's: residual blocks of 3×3 convolutions, and a global average."""

    def __init__(self, axes: int, channels: int, camera_width: int, answers: int, config: Config) -> None:
        super().__init__()
        inputs = [channels] + [config.width] * (config.blocks - 1)
        condition_width = config.text_width + camera_width
        self.blocks = nn.ModuleList(ConvBlock(axes, each, config.width, condition_width) for each in inputs)
        self.last = convolution(axes, config.width, config.classifier_width, 1)
        self.linear = nn.Linear(config.classifier_width, answers)

    def forward(self, features: Tensor, view_of: Tensor, question: Tensor, camera: Tensor | None) -> Tensor:
        condition = question if camera is None else torch.cat([question, camera[view_of]], 1)
        for number, block in enumerate(self.blocks):
            features = block(features, condition, None if number else view_of)
        return self.linear(self.last(features).flatten(2).mean(2))


class PooledHead(nn.Module):
    """For a CPU: 1×1 blocks, each conditioned also on what the block before found, pooled over all places.

    That lets a place compare itself with an object anywhere in the view, which takes many 3×3 layers.
    """

    POSITION_WIDTH = 8
    GLANCES = 2  # softmax poolings in each block, beside the maximum: they give every place a gradient

    def __init__(self, axes: int, channels: int, camera_width: int, answers: int, config: Config) -> None:
        super().__init__()
        hidden, blocks, width = config.classifier_width, config.blocks, config.width + self.POSITION_WIDTH
        self.content = nn.Sequential(
            normalised_layer(channels, 2 * config.width),
            nn.Linear(2 * config.width, config.width, bias=False),
            nn.BatchNorm1d(config.width),
        )
        self.position = nn.Linear(axes, self.POSITION_WIDTH, bias=False)
        nn.init.normal_(self.position.weight, std=2.0)
        self.camera_film = nn.Linear(camera_width, self.POSITION_WIDTH) if camera_width else None
        if self.camera_film:  # large from the start, or products of camera and position take long to appear
            nn.init.normal_(self.camera_film.weight, std=camera_width**-0.5)
        self.condition = normalised_layer(config.text_width + camera_width, hidden)
        pooled_width = (1 + self.GLANCES) * width
        self.films = nn.ModuleList(
            nn.Linear(hidden + (pooled_width if number else 0), (2 + self.GLANCES) * width) for number in range(blocks)
        )
        self.mixers = nn.ModuleList(nn.Linear(width, width, bias=False) for _ in range(blocks))
        self.norms = nn.ModuleList(nn.BatchNorm1d(pooled_width) for _ in range(blocks))
        self.classifier = classifier(hidden + blocks * pooled_width + width, hidden, answers)

    def _places(self, features: Tensor, camera: Tensor | None) -> Tensor:
        """[view, place, channel]: what is there, and where that is."""
        content = self.content(features.flatten(2).mT.flatten(0, 1)).unflatten(0, (len(features), -1))
        position = self.position(coordinates(features.shape[2:], features.device).flatten(1).T)
        if self.camera_film:
            position = position * self.camera_film(camera)[:, None]
        return torch.cat([content, position.expand(len(features), -1, -1)], 2)

    def forward(self, features: Tensor, view_of: Tensor, question: Tensor, camera: Tensor | None) -> Tensor:
        places = self._places(features, camera).index_select(0, view_of)
        found = [self.condition(question if camera is None else torch.cat([question, camera[view_of]], 1))]
        for number, (film, mixer, norm) in enumerate(zip(self.films, self.mixers, self.norms, strict=True)):
            vectors = film(torch.cat([found[0], found[-1]], 1) if number else found[0])
            gamma, beta, queries = vectors.unflatten(1, (2 + self.GLANCES, -1)).split([1, 1, self.GLANCES], 1)
            glances = (queries @ places.mT * places.shape[2] ** -0.5).softmax(2) @ places
            changed = mixer(modulate(places, gamma, beta)).relu_()
            found.append(norm(torch.cat([changed.max(1).values, glances.flatten(1)], 1)))
            if number < len(self.films) - 1:
                places = places + changed
        return self.classifier(torch.cat([*found, changed.mean(1)], 1))  # counting needs the mean


class Film(nn.Module):
    """`lift`, if there is one, turns a batch into volumes with `channels` channels."""

    def __init__(
        self, words: int, answers: int, channels: int, config: Config, *, embedding: bool, lift: nn.Module | None = None
    ) -> None:
        super().__init__()
        self.reader = QuestionReader(words, config)
        self.camera = CameraLinear(config, config.camera_width) if embedding else None
        self.lift = lift
        head = ConvHead if config.head == "conv" else PooledHead
        self.head = head(3 if lift else 2, channels, config.camera_width if embedding else 0, answers, config)

    def forward(self, batch: Batch) -> Tensor:
        features = self.lift(batch) if self.lift else batch.images
        camera = self.camera(batch.cameras) if self.camera else None
        return self.head(features, batch.view_of, self.reader(batch), camera)
