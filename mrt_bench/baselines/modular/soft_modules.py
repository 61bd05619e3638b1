"""N2NMN's modules, which take a text vector where NMN's have weights for each word."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from mrt_bench.baselines.config import Config
from mrt_bench.baselines.modular.network import YES_WEIGHTS, Bearing, attended, extremes, yes_direction
from mrt_bench.baselines.modular.toolbox import Module, Sight

SCENE_LOGIT = 3.0
_EPSILON = 1e-6


class Product(nn.Module):
    """linear(normalised(places × vector)) as a map, by two matrix products that never form places × vector."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.linear = nn.Linear(width, 1)

    def forward(self, places: Tensor, vector: Tensor) -> Tensor:
        sums = places @ (vector * self.linear.weight)[..., None]
        squares = places.square() @ vector.square()[..., None] / vector.shape[1]
        return (sums * (squares.float() + _EPSILON).rsqrt())[..., 0] + self.linear.bias


class Steered(nn.Module):
    """The projected text, scaled by the camera if there is one."""

    def __init__(self, camera_width: int, config: Config) -> None:
        super().__init__()
        self.text = nn.Linear(config.word_width, config.module_width)
        self.camera = nn.Linear(camera_width, config.module_width) if camera_width else None

    def forward(self, sight: Sight, views: Tensor, text: Tensor) -> Tensor:
        return self.text(text) * (1 + self.camera(sight.cameras).index_select(0, views) if self.camera else 1)


class Scene(Module):
    def forward(self, sight: Sight, views: Tensor, text: Tensor) -> Tensor:
        return text.new_full((len(views), sight.places.shape[1]), SCENE_LOGIT)


class Find(Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.text, self.product = nn.Linear(config.word_width, config.module_width), Product(config.module_width)

    def forward(self, sight: Sight, views: Tensor, text: Tensor) -> Tensor:
        assert sight.keys is not None
        return self.product(sight.keys.index_select(0, views), self.text(text))


class Filter(Module):
    inputs = 1

    def __init__(self, find: Find) -> None:
        super().__init__()
        self.find = find

    def forward(self, sight: Sight, views: Tensor, text: Tensor, attention: Tensor) -> Tensor:
        return attention.minimum(self.find(sight, views, text))


class Transform(Module):
    inputs = 1

    def __init__(self, grid: tuple[int, int], channels: int, camera_width: int, config: Config) -> None:
        super().__init__()
        self.grid = grid
        self.convolution = nn.Conv2d(1, config.module_width, config.transform_size, padding="same")
        self.text, self.product = Steered(camera_width, config), Product(config.module_width)
        self.bearing = Bearing(channels, config.word_width, camera_width) if config.bearings else None

    def forward(self, sight: Sight, views: Tensor, text: Tensor, attention: Tensor) -> Tensor:
        around = self.convolution(attention.unflatten(1, (1, *self.grid))).flatten(2).mT
        moved = self.product(around, self.text(sight, views, text))
        return moved + self.bearing(sight, views, text, attention) if self.bearing else moved


class Relocate(Module):
    inputs = 1

    def __init__(self, channels: int, camera_width: int, config: Config) -> None:
        super().__init__()
        self.places, self.source = nn.Linear(channels, config.module_width), nn.Linear(channels, config.module_width)
        self.text, self.product = Steered(camera_width, config), Product(config.module_width)

    def forward(self, sight: Sight, views: Tensor, text: Tensor, attention: Tensor) -> Tensor:
        vector = self.text(sight, views, text) * self.source(attended(sight, views, attention))
        return self.product(self.places(sight.places).index_select(0, views), vector)


class Merge(Module):
    inputs = 2

    def __init__(self, operation: Callable[[Tensor, Tensor], Tensor]) -> None:
        super().__init__()
        self.operation = operation

    def forward(self, sight: Sight, views: Tensor, text: Tensor, first: Tensor, second: Tensor) -> Tensor:
        return self.operation(first, second)


class Exist(Module):
    inputs, output = 1, "answer"

    def __init__(self, answers: Sequence[str]) -> None:
        super().__init__()
        self.linear = nn.Linear(3, len(answers))
        with torch.no_grad():
            self.linear.weight.copy_(yes_direction(answers).outer(torch.tensor(YES_WEIGHTS)))

    def forward(self, sight: Sight, views: Tensor, text: Tensor, attention: Tensor) -> Tensor:
        return self.linear(extremes(attention))


class Count(Module):
    """Of one map; or, as `equal`, `more` and `less`, of two."""

    output = "answer"

    def __init__(self, inputs: int, places: int, answers: int) -> None:
        super().__init__()
        self.inputs = inputs
        self.linear = nn.Linear(inputs * (places + 3), answers)

    def forward(self, sight: Sight, views: Tensor, text: Tensor, *maps: Tensor) -> Tensor:
        return self.linear(torch.cat([part for each in maps for part in (each, extremes(each))], 1))


class Describe(Module):
    """Of one map; or, as `compare`, of two."""

    output = "answer"

    def __init__(self, inputs: int, channels: int, answers: int, config: Config) -> None:
        super().__init__()
        self.inputs, width = inputs, config.module_width
        self.text, self.linear = nn.Linear(config.word_width, width), nn.Linear(width, answers)
        self.sources = nn.ModuleList(nn.Linear(channels, width) for _ in range(inputs))

    def forward(self, sight: Sight, views: Tensor, text: Tensor, *maps: Tensor) -> Tensor:
        product = self.text(text)
        for source, attention in zip(self.sources, maps, strict=True):
            product = product * source(attended(sight, views, attention))
        return self.linear(functional.rms_norm(product.float(), product.shape[1:], eps=_EPSILON))
