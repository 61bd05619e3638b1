"""What NMN and N2NMN share."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from mrt_bench.baselines.batches import Batch
from mrt_bench.baselines.models.parts import CameraLinear
from mrt_bench.baselines.models.stem import Stem
from mrt_bench.baselines.modular.toolbox import Plan, Sight, Toolbox
from mrt_bench.baselines.run_folder import RunSettings

BEARING_SLOPE = 4.0  # logits over half of the image, for a direction of length 1
# A network starts by leaning to yes where a map's `extremes` are high, with these weights. From a random start its maps
# may come out upside down, where a minimum is no "and". Most is on the mean, which gives every place a gradient.
YES_WEIGHTS = (0.05, 0.3, 0.1)


class ModuleNetwork(nn.Module):
    toolbox: Toolbox

    def __init__(self, run: RunSettings) -> None:
        super().__init__()
        self.stem = Stem(run)
        self.camera = CameraLinear(run.config, run.config.camera_width) if run.shapes.camera else None
        self.camera_width = run.config.camera_width if self.camera else 0

    def look(self, batch: Batch) -> Sight:
        return Sight(self.stem(batch.images), self.camera(batch.cameras) if self.camera else None)

    def plan(self, batch: Batch) -> Plan:
        """From the words alone."""
        raise NotImplementedError

    def step_words(self, batch: Batch, words: list[str]) -> list[str]:
        """For each step of the first question, the words that its module goes by."""
        raise NotImplementedError


def attended(sight: Sight, views: Tensor, attention: Tensor) -> Tensor:
    """[node, channel]: the mean of the places under a map."""
    return (attention.softmax(1)[:, None] @ sight.places.index_select(0, views))[:, 0]


def extremes(attention: Tensor) -> Tensor:
    return torch.stack([attention.amin(1), attention.mean(1), attention.amax(1)], 1)


def yes_direction(answers: Sequence[str]) -> Tensor:
    return torch.tensor([float(each == "yes") - float(each == "no") for each in answers])


class Bearing(nn.Module):
    """The things that lie from a map's centre in a direction which text and camera choose. Not in the slides.

    A relation in a 3D scene reaches across the whole image, and turns with the camera.
    """

    def __init__(self, channels: int, text_width: int, camera_width: int) -> None:
        super().__init__()
        self.direction = nn.Linear(text_width, 2 * (camera_width + 1))
        self.thing = nn.Linear(channels, 1)

    def forward(self, sight: Sight, views: Tensor, text: Tensor, attention: Tensor) -> Tensor:
        camera = text[:, :0] if sight.cameras is None else sight.cameras.index_select(0, views)
        direction = self.direction(text).unflatten(1, (2, -1)) @ functional.pad(camera, (0, 1), value=1.0)[..., None]
        along = BEARING_SLOPE * direction[..., 0] @ sight.places[0, :, -2:].detach().T
        ahead = along - (attention.softmax(1) * along).sum(1, keepdim=True)
        return self.thing(sight.places)[..., 0].index_select(0, views) + functional.logsigmoid(ahead)
