"""What the models share: the question reader, the camera's encoding, coordinates and the classifier."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from mrt_bench.baselines.batches import Batch
from mrt_bench.baselines.config import Config
from mrt_bench.baselines.examples import PADDING
from mrt_bench.scenes.camera import DISTANCE

BAG_SCALE = 0.3


def _at_last_word(states: Tensor, batch: Batch) -> Tensor:
    return states[torch.arange(len(states), device=states.device), batch.lengths - 1]


class QuestionReader(nn.Module):
    """A GRU's state at each question's last word, plus a bag of its words if the config has one."""

    def __init__(self, words: int, config: Config) -> None:
        super().__init__()
        self.words = nn.Embedding(words, config.word_width, PADDING)
        self.gru = nn.GRU(config.word_width, config.text_width, config.text_layers, batch_first=True)
        # A GRU learns to drop words that are no use yet, and relations are none until the view can be read.
        self.bag = nn.EmbeddingBag(words, config.text_width, mode="sum", padding_idx=PADDING) if config.bag else None

    def forward(self, batch: Batch) -> Tensor:
        last = _at_last_word(self.gru(self.words(batch.tokens))[0], batch)
        return last + BAG_SCALE * self.bag(batch.tokens) if self.bag else last


class LstmReader(nn.Module):
    """An LSTM's state at each question's last word."""

    def __init__(self, words: int, config: Config) -> None:
        super().__init__()
        self.words = nn.Embedding(words, config.word_width, PADDING)
        self.lstm = nn.LSTM(config.word_width, config.text_width, config.text_layers, batch_first=True)

    def forward(self, batch: Batch) -> Tensor:
        return _at_last_word(self.lstm(self.words(batch.tokens))[0], batch)


class TwoWayLstm(nn.Module):
    """Two stacks, one of which reads backwards. On a CPU, padded input has a fused kernel and packed input has none."""

    def __init__(self, inputs: int, width: int, layers: int = 1) -> None:
        super().__init__()
        self.forwards = nn.LSTM(inputs, width, layers, batch_first=True)
        self.backwards = nn.LSTM(inputs, width, layers, batch_first=True)

    def forward(self, words: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Each word's two states, and each question's two final ones. States of padding mean nothing."""
        rows = torch.arange(len(words), device=words.device)
        mirror = (rows[:, None], (lengths[:, None] - 1 - torch.arange(words.shape[1], device=words.device)).clamp(0))
        forwards, backwards = self.forwards(words)[0], self.backwards(words[mirror])[0][mirror]
        return torch.cat([forwards, backwards], 2), torch.cat([forwards[rows, lengths - 1], backwards[:, 0]], 1)


class CameraLinear(nn.Module):
    """A linear map of the camera's six numbers: raw, or scaled and with sines and cosines in place of angles."""

    def __init__(self, config: Config, width: int) -> None:
        super().__init__()
        self.raw = config.camera_encoding == "raw"
        self.linear = nn.Linear(6 if self.raw else 9, width)
        if not self.raw:
            nn.init.normal_(self.linear.weight, std=0.5)

    def forward(self, cameras: Tensor) -> Tensor:
        position, angles_rad = cameras[:, :3], cameras[:, 3:]
        encoded = cameras if self.raw else torch.cat([position / DISTANCE, angles_rad.sin(), angles_rad.cos()], 1)
        return self.linear(encoded)


def coordinates(shape: Sequence[int], device: torch.device) -> Tensor:
    """[axis, *shape], each from -1 to 1."""
    axes = [torch.linspace(-1, 1, size, device=device) for size in shape]
    return torch.stack(torch.meshgrid(*axes, indexing="ij"))


def normalised_layer(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs), nn.ReLU())


def classifier(inputs: int, hidden: int, answers: int) -> nn.Module:
    return nn.Sequential(normalised_layer(inputs, hidden), nn.Linear(hidden, answers))


def convolution(axes: int, inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Module:
    """With batch normalisation and ReLU, in two or three dimensions."""
    conv, norm = (nn.Conv2d, nn.BatchNorm2d) if axes == 2 else (nn.Conv3d, nn.BatchNorm3d)
    return nn.Sequential(
        conv(inputs, outputs, size, stride, size // 2, bias=False), norm(outputs), nn.ReLU(inplace=True)
    )


class QuestionOnly(nn.Module):
    def __init__(self, words: int, answers: int, config: Config) -> None:
        super().__init__()
        self.reader = QuestionReader(words, config)
        self.classifier = classifier(config.text_width, config.classifier_width, answers)

    def forward(self, batch: Batch) -> Tensor:
        return self.classifier(self.reader(batch))
