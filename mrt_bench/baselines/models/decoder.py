"""From a question's words to a postfix sequence: the scene solver's parser, and N2NMN's layout policy."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from mrt_bench.baselines.config import Config
from mrt_bench.baselines.examples import PADDING
from mrt_bench.baselines.grammar import END, Grammar
from mrt_bench.baselines.models.parts import TwoWayLstm

_MASKED = -1e4  # finite, so that an entropy holds no 0 × infinity


class Decoded(NamedTuple):
    tokens: Tensor  # [question, step], padded with END
    log_probabilities: Tensor  # [question, step, token]
    attention: Tensor  # [question, step, word]
    words: Tensor  # [question, word, channel]: their embeddings
    question: Tensor  # [question, channel]: the encoder's final states

    @property
    def log_likelihood(self) -> Tensor:
        """[question]. Padding adds nothing, since the mask allows only END after END."""
        return self.log_probabilities.gather(2, self.tokens[..., None]).sum((1, 2))

    @property
    def entropy(self) -> Tensor:
        """[question], summed over the steps."""
        return -(self.log_probabilities.exp() * self.log_probabilities).sum((1, 2))


def trimmed(tokens: Tensor) -> Tensor:
    """[question, step], without the padding past the longest sequence's END."""
    return tokens[:, : int((tokens != END).sum(1).max()) + 1]


class Decoder(nn.Module):
    """An LSTM encoder and decoder with additive attention. A mask leaves only tokens that can end validly in time."""

    following: Tensor
    steps_needed: Tensor

    def __init__(self, words: int, grammar: Grammar, steps: int, config: Config) -> None:
        super().__init__()
        width, layers, tokens = config.text_width, config.text_layers, len(grammar.operators) + 1
        self.steps = steps
        self.words = nn.Embedding(words, config.word_width, PADDING)
        self.encoder = TwoWayLstm(config.word_width, width, layers)
        self.tokens = nn.Embedding(tokens, config.word_width)  # END stands for the start too
        self.start = nn.Linear(2 * width, 2 * layers * width)
        self.lstm = nn.LSTM(config.word_width, width, layers, batch_first=True)
        self.keys, self.query = nn.Linear(2 * width, width // 2), nn.Linear(width, width // 2, bias=False)
        self.relevance = nn.Linear(width // 2, 1, bias=False)
        self.choice = nn.Sequential(nn.Linear(3 * width, width), nn.ReLU(), nn.Linear(width, tokens))
        self.register_buffer("following", torch.from_numpy(grammar.following), persistent=False)
        self.register_buffer("steps_needed", torch.from_numpy(grammar.steps_needed), persistent=False)

    def forward(self, words: Tensor, lengths: Tensor, given: Tensor | None = None, *, sample: bool = False) -> Decoded:
        """Follows the `given` valid sequences [question, step]. Otherwise it samples tokens, or takes the likeliest."""
        embedded = self.words(words)
        states, question = self.encoder(embedded, lengths)
        keys, padding = self.keys(states)[:, None], (words == PADDING)[:, None]
        start = self.start(question).unflatten(1, (2, self.lstm.num_layers, -1)).permute(1, 2, 0, 3)
        memory = start[0].tanh().contiguous(), start[1].contiguous()

        def advance(previous: Tensor, allowed: Tensor) -> tuple[Tensor, Tensor]:
            nonlocal memory
            outputs, memory = self.lstm(self.tokens(previous), memory)
            relevance = self.relevance((keys + self.query(outputs)[:, :, None]).tanh())[..., 0]
            attention = relevance.masked_fill(padding, _MASKED).softmax(2)
            logits = self.choice(torch.cat([outputs, attention @ states], 2)).float()
            return logits.masked_fill(~allowed, _MASKED).log_softmax(2), attention

        token = state = torch.full_like(lengths, END)
        if given is not None:
            masks = []
            for step, column in enumerate(given.T):
                masks.append(self.steps_needed[state] <= self.steps - step)
                state = self.following[state, column]
            previous = torch.cat([token[:, None], given[:, :-1]], 1)
            return Decoded(given, *advance(previous, torch.stack(masks, 1)), embedded, question)
        steps = []
        for step in range(self.steps):
            log_probabilities, attention = advance(
                token[:, None], (self.steps_needed[state] <= self.steps - step)[:, None]
            )
            scores = log_probabilities[:, 0]
            token = scores.exp().multinomial(1)[:, 0] if sample else scores.argmax(1)
            state = self.following[state, token]
            steps.append((token[:, None], log_probabilities, attention))
            if (token == END).all():
                break
        tokens, log_probabilities, attention = (torch.cat(parts, 1) for parts in zip(*steps, strict=True))
        return Decoded(tokens, log_probabilities, attention, embedded, question)
