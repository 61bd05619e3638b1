"""MAC (Hudson and Manning, 2018), without its optional self-attention and gate."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mrt_bench.baselines.batches import Batch
from mrt_bench.baselines.config import Config
from mrt_bench.baselines.examples import PADDING
from mrt_bench.baselines.models.parts import CameraLinear, TwoWayLstm

DROPOUT = 0.15


class Mac(nn.Module):
    def __init__(self, words: int, answers: int, channels: int, config: Config, *, embedding: bool) -> None:
        super().__init__()
        width = config.mac_width
        question_width = 2 * width + (config.camera_width if embedding else 0)
        self.stem = nn.Sequential(
            nn.Conv2d(channels, width, 3, padding=1), nn.ELU(), nn.Conv2d(width, width, 3, padding=1), nn.ELU()
        )
        self.words = nn.Embedding(words, config.word_width, PADDING)
        self.lstm = TwoWayLstm(config.word_width, width)
        self.context = nn.Linear(2 * width, width)
        self.camera = CameraLinear(config, config.camera_width) if embedding else None
        self.first_control, self.first_memory = nn.Parameter(torch.zeros(width)), nn.Parameter(torch.zeros(width))
        self.step_questions = nn.ModuleList(nn.Linear(question_width, width) for _ in range(config.mac_steps))
        self.control = nn.Linear(2 * width, width)
        self.word_score = nn.Linear(width, 1, bias=False)
        self.read_memory = nn.Linear(width, width)
        # One projection of [memory × features, features], in two halves: the second is the same at every step.
        self.read_product, self.read_features = nn.Linear(width, width, bias=False), nn.Linear(width, width)
        self.place_score = nn.Linear(width, 1, bias=False)
        self.write = nn.Linear(2 * width, width)
        self.classifier = nn.Sequential(
            nn.Linear(width + question_width, config.classifier_width),
            nn.ELU(),
            nn.Linear(config.classifier_width, answers),
        )

    def _read_question(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """A vector for each word, and one for the question and its camera."""
        words, final = self.lstm(self.words(batch.tokens), batch.lengths)
        camera = [self.camera(batch.cameras)[batch.view_of]] if self.camera else []
        return self.context(words), torch.cat([final, *camera], 1)

    def forward(self, batch: Batch) -> Tensor:
        words, question = self._read_question(batch)
        places = self.stem(batch.images).flatten(2).transpose(1, 2)
        places, projected = (each.index_select(0, batch.view_of) for each in (places, self.read_features(places)))
        control, memory = (first.expand(len(words), -1) for first in (self.first_control, self.first_memory))
        keep_control, keep_memory = functional.dropout(control.new_ones(2, *control.shape), DROPOUT, self.training)
        for step_question in self.step_questions:
            query = self.control(torch.cat([control, step_question(question)], 1))
            scores = self.word_score(query[:, None] * words).masked_fill(batch.tokens[..., None] == PADDING, -torch.inf)
            control = (scores.softmax(1) * words).sum(1) * keep_control
            merged = self.read_product(self.read_memory(memory)[:, None] * places) + projected
            read = (self.place_score(merged * control[:, None]).softmax(1) * places).sum(1)
            memory = self.write(torch.cat([read, memory], 1)) * keep_memory
        return self.classifier(torch.cat([memory, question], 1))
