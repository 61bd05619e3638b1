"""Learning to turn a question's words into a program. It knows the executor's functions, and no template."""

from collections.abc import Sequence

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn
from torch.nn import functional

from mrt_bench.baselines.batches import Batch, BatchMaker
from mrt_bench.baselines.config import Config
from mrt_bench.baselines.examples import Examples, Indices, Selection
from mrt_bench.baselines.grammar import END, Grammar, Operator
from mrt_bench.baselines.loop import loaded
from mrt_bench.baselines.models.decoder import Decoder, trimmed
from mrt_bench.baselines.programs import postfix
from mrt_bench.errors import UserError
from mrt_bench.questions.executor import ANSWER_KINDS, SIGNATURES, VALUES
from mrt_bench.questions.record import Node, Program

MAX_STEPS = 64
MAX_STACK = 4
READ_AT_ONCE = 256
SORTED_BATCHES = 4  # are drawn together and split by length, which halves the padding
QUESTIONS_PER_VIEW = 4  # a batch of questions is that many times one of crops

_MEANINGS: list[tuple[str, tuple[str, ...]]] = [
    (function, values)
    for function, signature in SIGNATURES.items()
    for values in ([(value,) for value in VALUES[signature.value]] if signature.value else [()])
]
_TOKENS = {meaning: token for token, meaning in enumerate(_MEANINGS, 1)}
GRAMMAR = Grammar([Operator(*SIGNATURES[function][:2]) for function, _ in _MEANINGS], ANSWER_KINDS, MAX_STACK)


def tokens_of(program: Program) -> list[int]:
    """Empty for a program that the parser could not write."""
    tokens = [_TOKENS.get((node.function, node.value_inputs), END) for node in postfix(program)]
    return tokens if END not in tokens and len(tokens) < MAX_STEPS and GRAMMAR.accepts(tokens) else []


def program_of(tokens: Sequence[int]) -> Program:
    meanings = (_MEANINGS[token - 1] for token in tokens)
    return tuple(Node(f, inputs, values) for inputs, (f, values) in zip(GRAMMAR.inputs(tokens), meanings, strict=False))


def parse(parser: Decoder, batch: Batch) -> list[Program]:
    return [program_of(row) for row in parser(batch.tokens, batch.lengths).tokens.tolist()]


def true_tokens(examples: Examples) -> Tensor:
    """[question, step], padded with END. A question without a usable program has nothing else."""
    places = {question.question_id: place for place, question in enumerate(examples.questions)}
    table = np.full((len(places), MAX_STEPS), END, np.uint8)
    for question in examples.store.questions(examples.split):
        if (place := places.get(question.question_id)) is not None:
            tokens = tokens_of(question.program)
            table[place, : len(tokens)] = tokens
    return torch.from_numpy(table)


def _blind(questions: Indices) -> Selection:
    return Selection(questions, questions[:0], questions)


def parsed_exactly(
    parser: nn.Module, examples: Examples, truth: Tensor, chosen: Sequence[int], on: Accelerator
) -> Tensor:
    """For each of the chosen questions."""
    order = np.array(chosen, np.int64)[np.argsort(examples.lengths[chosen], kind="stable")]  # for less padding
    parts = [part for part in np.split(order, range(READ_AT_ONCE, len(order), READ_AT_ONCE)) if len(part)]
    right = torch.zeros(len(truth), dtype=torch.bool)
    for batch in loaded(BatchMaker(examples, None), map(_blind, parts), on):
        written, positions = parser(batch.tokens, batch.lengths).tokens.cpu(), batch.positions.cpu()
        right[positions] = (functional.pad(written, (0, MAX_STEPS - written.shape[1])) == truth[positions]).all(1)
    return right[chosen]


class Parsing:
    """The likelihood of the train programs, and the share of val programs that come out exactly."""

    label = "Training the parser"

    def __init__(self, train: Examples, val: Examples, config: Config, seed: int) -> None:
        self.maker, self.val = BatchMaker(train, None), val
        self.train_tokens, self.val_tokens = true_tokens(train), true_tokens(val)
        self.usable = self.train_tokens[:, 0].nonzero()[:, 0].numpy()
        self.val_chosen = self.val_tokens[:, 0].nonzero()[: config.val_questions, 0].tolist()
        if not (len(self.usable) and self.val_chosen):
            raise UserError(
                f"the parser learns from programs, and the train or val questions of {train.store.root} have none: "
                "use a set that has, or answer with a trained run by --weights."
            )
        self.seed, self.size = seed, QUESTIONS_PER_VIEW * config.views_per_batch
        self.batches_per_epoch = len(self.usable) / self.size

    def batch(self, number: int) -> tuple[Batch, Tensor]:
        pool, place = divmod(number, SORTED_BATCHES)
        rng = np.random.default_rng([self.seed, 3, pool])
        drawn = rng.choice(self.usable, SORTED_BATCHES * self.size)
        drawn = drawn[np.argsort(self.maker.examples.lengths[drawn], kind="stable")]
        batch = self.maker(_blind(rng.permutation(drawn.reshape(SORTED_BATCHES, -1))[place]))
        return batch, trimmed(self.train_tokens[batch.positions].long())

    def loss(self, model: nn.Module, batch: tuple[Batch, Tensor]) -> tuple[Tensor, int]:
        inputs, tokens = batch
        return -model(inputs.tokens, inputs.lengths, tokens).log_likelihood.mean(), len(tokens)

    def validate(self, model: nn.Module, accelerator: Accelerator) -> tuple[int, int]:
        share = self.val_chosen[accelerator.process_index :: accelerator.num_processes]
        return int(parsed_exactly(model, self.val, self.val_tokens, share, accelerator).sum()), len(share)
