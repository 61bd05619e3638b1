"""The baselines beside which module networks were published. They differ in how image and question meet."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mrt_bench.baselines.batches import Batch
from mrt_bench.baselines.config import Config
from mrt_bench.baselines.examples import PADDING
from mrt_bench.baselines.models.parts import CameraLinear, LstmReader, classifier
from mrt_bench.baselines.models.stem import Stem
from mrt_bench.baselines.run_folder import RunSettings

POOLED_GRID = (3, 3)  # which keeps rough positions, and all of SHAPES' cells
ATTENTION_LAYERS = 2


class BagReader(nn.Module):
    def __init__(self, words: int, config: Config) -> None:
        super().__init__()
        self.bag = nn.EmbeddingBag(words, config.text_width, padding_idx=PADDING)

    def forward(self, batch: Batch) -> Tensor:
        return self.bag(batch.tokens)


class Concatenation(nn.Module):
    """Of the question and one vector for the whole image."""

    def __init__(self, stem: Stem, question_width: int, config: Config) -> None:
        super().__init__()
        self.grid, self.width = stem.grid, config.classifier_width + question_width
        self.image = nn.Linear(stem.channels * POOLED_GRID[0] * POOLED_GRID[1], config.classifier_width)

    def summary(self, places: Tensor, view_of: Tensor) -> Tensor:
        pooled = functional.adaptive_avg_pool2d(places.mT.unflatten(2, self.grid), POOLED_GRID)
        return self.image(pooled.flatten(1)).relu().index_select(0, view_of)

    def forward(self, places: Tensor, view_of: Tensor, question: Tensor) -> Tensor:
        return torch.cat([self.summary(places, view_of), question], 1)


class CountSketch(nn.Module):
    """Adds each channel, with a random sign, to a random one of `outputs` channels."""

    targets: Tensor
    signs: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.outputs = outputs
        self.register_buffer("targets", torch.randint(outputs, (inputs,)))
        self.register_buffer("signs", 2.0 * torch.randint(2, (inputs,)) - 1)

    def forward(self, rows: Tensor) -> Tensor:
        return self.signs.new_zeros(len(rows), self.outputs).index_add(1, self.targets, rows * self.signs)


class CompactBilinear(Concatenation):
    """MCB (Fukui et al., 2016): a sketch of the outer product, which is the convolution of the factors' sketches."""

    def __init__(self, stem: Stem, question_width: int, config: Config) -> None:
        super().__init__(stem, question_width, config)
        self.width = config.sketch_width
        self.of_image = CountSketch(config.classifier_width, self.width)
        self.of_question = CountSketch(question_width, self.width)

    def sketch(self, image: Tensor, question: Tensor) -> Tensor:
        return torch.fft.irfft(
            torch.fft.rfft(self.of_image(image)) * torch.fft.rfft(self.of_question(question)), self.width
        )

    def forward(self, places: Tensor, view_of: Tensor, question: Tensor) -> Tensor:
        sketch = self.sketch(self.summary(places, view_of), question)
        return functional.normalize(sketch * (sketch.abs() + 1e-3).rsqrt())  # a signed root with a finite slope at 0


class StackedAttention(nn.Module):
    """SA (Yang et al., 2016): each layer adds to the query what the query attends to."""

    def __init__(self, stem: Stem, question_width: int, config: Config) -> None:
        super().__init__()
        self.width, hidden = question_width, config.module_width
        self.values = nn.Linear(stem.channels, question_width)
        self.keys = nn.ModuleList(nn.Linear(question_width, hidden, bias=False) for _ in range(ATTENTION_LAYERS))
        self.queries = nn.ModuleList(nn.Linear(question_width, hidden) for _ in range(ATTENTION_LAYERS))
        self.scores = nn.ModuleList(nn.Linear(hidden, 1, bias=False) for _ in range(ATTENTION_LAYERS))

    def forward(self, places: Tensor, view_of: Tensor, question: Tensor) -> Tensor:
        values = self.values(places).tanh()
        asked = values.index_select(0, view_of)
        for key, query, score in zip(self.keys, self.queries, self.scores, strict=True):
            attention = score((key(values).index_select(0, view_of) + query(question)[:, None]).tanh()).softmax(1)
            question = question + (attention.mT @ asked)[:, 0]
        return question


FUSIONS: dict[str, tuple[type[BagReader | LstmReader], type[Concatenation | StackedAttention]]] = {
    "cnn-bow": (BagReader, Concatenation),
    "cnn-lstm": (LstmReader, Concatenation),
    "cnn-lstm-mcb": (LstmReader, CompactBilinear),
    "cnn-lstm-sa": (LstmReader, StackedAttention),
}


class Fusion(nn.Module):
    """The camera's embedding, if there is a camera, joins the question's vector."""

    def __init__(self, name: str, run: RunSettings) -> None:
        super().__init__()
        (reader, meeting), config = FUSIONS[name], run.config
        self.stem, self.reader = Stem(run), reader(run.shapes.words, config)
        self.camera = CameraLinear(config, config.camera_width) if run.shapes.camera else None
        question_width = config.text_width + (config.camera_width if self.camera else 0)
        self.meeting: Concatenation | StackedAttention = meeting(self.stem, question_width, config)
        self.classifier = classifier(self.meeting.width, config.classifier_width, run.shapes.answers)

    def forward(self, batch: Batch) -> Tensor:
        camera = [self.camera(batch.cameras)[batch.view_of]] if self.camera else []
        question = torch.cat([self.reader(batch), *camera], 1)
        return self.classifier(self.meeting(self.stem(batch.images), batch.view_of, question))
