"""Learning to answer questions."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn
from torch.nn import functional

from mrt_bench.baselines.backbone import Backbone
from mrt_bench.baselines.batches import Batch, BatchMaker, seen
from mrt_bench.baselines.config import Config
from mrt_bench.baselines.examples import Indices, Selection, Shuffler
from mrt_bench.baselines.loop import loaded
from mrt_bench.progress import progress


def choices(
    model: nn.Module, maker: BatchMaker, selections: Sequence[Selection], backbone: Backbone | None, on: Accelerator
) -> Iterator[tuple[Indices, Indices]]:
    """For each selection, its questions' positions and the model's answers."""
    for batch in loaded(maker, selections, on):
        with torch.no_grad(), on.autocast():
            chosen = model(batch if getattr(model, "takes_bytes", False) else seen(batch, backbone)).argmax(1)
        yield batch.positions.cpu().numpy(), chosen.cpu().numpy()


def predict(model: nn.Module, maker: BatchMaker, backbone: Backbone | None, config: Config, on: Accelerator) -> Indices:
    """An answer's number for each question, on its fixed view."""
    answers = np.zeros(len(maker.examples.questions), np.int64)
    selections = maker.examples.on_fixed_views(config.batch_size)
    with progress(f"Answering {maker.examples.split}", len(answers), "questions") as advance:
        for positions, chosen in choices(model.to(on.device).eval(), maker, selections, backbone, on):
            answers[positions] = chosen
            advance(len(positions))
    return answers


class Answering:
    """Cross-entropy on random views, and accuracy on the fixed views of the val split."""

    label = "Training"

    def __init__(
        self, train: BatchMaker, val: BatchMaker, backbone: Backbone | None, config: Config, seed: int
    ) -> None:
        self.train, self.val, self.backbone = train, val, backbone
        self.shuffler = Shuffler(train.examples, config.views_per_batch, config.questions_per_view, seed)
        self.batches_per_epoch = self.shuffler.batches_per_epoch
        self.val_selections = val.examples.on_fixed_views(config.batch_size, config.val_questions)

    def batch(self, number: int) -> tuple[Batch, Tensor]:
        selection = self.shuffler.selection(number)
        return self.train(selection), torch.from_numpy(self.train.examples.answers[selection.questions])

    def loss(self, model: nn.Module, batch: tuple[Batch, Tensor]) -> tuple[Tensor, int]:
        inputs, answers = batch
        return functional.cross_entropy(model(seen(inputs, self.backbone)), answers), len(answers)

    def validate(self, model: nn.Module, accelerator: Accelerator) -> tuple[int, int]:
        share = self.val_selections[accelerator.process_index :: accelerator.num_processes]
        right = cases = 0
        for positions, chosen in choices(model, self.val, share, self.backbone, accelerator):
            right += int((chosen == self.val.examples.answers[positions]).sum())
            cases += len(positions)
        return right, cases
