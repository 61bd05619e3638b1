"""NMN (Andreas et al., 2016): modules with weights for each word, on layouts that rules take from the text."""

from functools import lru_cache

import torch
from torch import Tensor, nn
from torch.nn import functional

from mrt_bench.baselines.batches import Batch
from mrt_bench.baselines.config import Config
from mrt_bench.baselines.examples import PADDING, UNKNOWN_WORD
from mrt_bench.baselines.models.parts import LstmReader
from mrt_bench.baselines.modular.network import YES_WEIGHTS, Bearing, ModuleNetwork, attended, extremes, yes_direction
from mrt_bench.baselines.modular.rules import INSTANCES, Layout, photo_layout, scene_layout
from mrt_bench.baselines.modular.toolbox import Module, Plan, Sight, Toolbox
from mrt_bench.baselines.run_folder import RunSettings

REMEMBERED_LAYOUTS = 2**16


class WordLinear(nn.Module):
    """A linear layer for each of a module's few words. Running them all is faster than gathering their weights."""

    def __init__(self, module: str, inputs: int, outputs: int) -> None:
        super().__init__()
        self.outputs = outputs
        self.linear = nn.Linear(inputs, len(INSTANCES[module]) * outputs)

    def forward(self, rows: Tensor, words: Tensor) -> Tensor:
        each = self.linear(rows).unflatten(1, (-1, self.outputs))
        return each.gather(1, words[:, None, None].expand(-1, 1, self.outputs))[:, 0]


class Find(Module):
    def __init__(self, words: int, channels: int) -> None:
        super().__init__()
        self.filters = nn.Embedding(words, channels + 1)  # the last is a bias
        nn.init.normal_(self.filters.weight, std=channels**-0.5)

    def forward(self, sight: Sight, views: Tensor, words: Tensor) -> Tensor:
        distinct, which = words.unique(return_inverse=True)
        filters = self.filters(distinct)
        maps = functional.linear(sight.places, filters[:, :-1], filters[:, -1]).mT
        return maps.flatten(0, 1).index_select(0, views * len(distinct) + which)


class Transform(Module):
    inputs = 1

    def __init__(self, places: int, channels: int, camera_width: int, config: Config) -> None:
        super().__init__()
        self.first = WordLinear("transform", places + camera_width, config.module_width)
        self.second = WordLinear("transform", config.module_width, places)
        self.bearing = Bearing(channels, len(INSTANCES["transform"]), camera_width) if config.bearings else None

    def forward(self, sight: Sight, views: Tensor, words: Tensor, attention: Tensor) -> Tensor:
        camera = [] if sight.cameras is None else [sight.cameras.index_select(0, views)]
        moved = self.second(self.first(torch.cat([attention, *camera], 1), words).relu(), words)
        if not self.bearing:
            return moved
        return moved + self.bearing(
            sight, views, functional.one_hot(words, len(INSTANCES["transform"])).float(), attention
        )


class Match(Module):
    """The places that are like the attended one in some attribute. The slides' five modules cannot say that."""

    inputs = 1

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.wanted = WordLinear("match", channels, channels)
        self.itself = nn.Parameter(torch.zeros(()))

    def forward(self, sight: Sight, views: Tensor, words: Tensor, attention: Tensor) -> Tensor:
        wanted = self.wanted(attended(sight, views, attention), words)
        likeness = (sight.places.index_select(0, views) @ wanted[..., None])[..., 0] * wanted.shape[1] ** -0.5
        return likeness - self.itself * attention.relu()


class Combine(Module):
    """A 1×1 convolution of the two maps and their minimum. It starts as the minimum for "and", the maximum for "or"."""

    inputs = 2

    def __init__(self) -> None:
        super().__init__()
        self.weights = nn.Embedding.from_pretrained(torch.tensor([[0.0, 0.0, 1.0], [1.0, 1.0, -1.0]]), freeze=False)

    def forward(self, sight: Sight, views: Tensor, words: Tensor, first: Tensor, second: Tensor) -> Tensor:
        return (torch.stack([first, second, first.minimum(second)], 1) * self.weights(words)[..., None]).sum(1)


class Describe(Module):
    inputs, output = 1, "answer"

    def __init__(self, channels: int, outputs: int) -> None:
        super().__init__()
        self.linear = WordLinear("describe", channels, outputs)

    def forward(self, sight: Sight, views: Tensor, words: Tensor, attention: Tensor) -> Tensor:
        return self.linear(attended(sight, views, attention), words)


class Measure(Module):
    """Of one map; or, as `compare`, of two."""

    output = "answer"

    def __init__(self, name: str, inputs: int, places: int, outputs: int, config: Config) -> None:
        super().__init__()
        self.inputs = inputs
        self.first = WordLinear(name, inputs * (places + 3), config.module_width)
        self.second = WordLinear(name, config.module_width, outputs)

    def forward(self, sight: Sight, views: Tensor, words: Tensor, *maps: Tensor) -> Tensor:
        summary = torch.cat([part for each in maps for part in (each.sigmoid(), extremes(each))], 1)
        return self.second(self.first(summary, words).relu(), words)


class Leaning(Measure):
    """`measure`, with a shortcut from the map to the output that says yes."""

    def __init__(self, places: int, towards_yes: Tensor, config: Config) -> None:
        super().__init__("measure", 1, places, len(towards_yes), config)
        self.lean = nn.Parameter(torch.tensor(YES_WEIGHTS).outer(towards_yes))

    def forward(self, sight: Sight, views: Tensor, words: Tensor, *maps: Tensor) -> Tensor:
        asks_is = words[:, None] == INSTANCES["measure"].index("is")
        return super().forward(sight, views, words, *maps) + asks_is * (extremes(maps[0]) @ self.lean)


class Nmn(ModuleNetwork):
    def __init__(self, run: RunSettings, *, lstm: bool) -> None:
        super().__init__(run)
        config, shapes, places, channels = run.config, run.shapes, self.stem.places, self.stem.channels
        outputs = config.classifier_width if lstm else shapes.answers
        towards_yes = yes_direction(run.vocabulary.answers)
        self.reader = LstmReader(shapes.words, config) if lstm else None
        if lstm:
            self.prior, self.last = nn.Linear(config.text_width, outputs), nn.Linear(outputs, shapes.answers)
            towards_yes = towards_yes @ self.last.weight.detach()
        self.toolbox = Toolbox(
            {
                "find": Find(shapes.words, channels),
                "transform": Transform(places, channels, self.camera_width, config),
                "match": Match(channels),
                "combine": Combine(),
                "describe": Describe(channels, outputs),
                "measure": Leaning(places, towards_yes, config),
                "compare": Measure("compare", 2, places, outputs, config),
            }
        )
        self._rule = photo_layout if run.task == "vqa" else scene_layout
        self._words = run.vocabulary.words
        self._numbers = {word: number for number, word in enumerate(self._words)}
        self._numbered = lru_cache(REMEMBERED_LAYOUTS)(self._number)

    def _layout(self, tokens: tuple[int, ...]) -> Layout:
        return self._rule([self._words[token] for token in tokens if token != PADDING])

    def _number(self, tokens: tuple[int, ...]) -> tuple[tuple[int, ...], list[int]]:
        """A layout's modules and words."""
        layout, numbers = self._layout(tokens), self._numbers
        return tuple(self.toolbox.names.index(module) for module, _ in layout), [
            numbers.get(word, numbers.get(word + "s", UNKNOWN_WORD))
            if module == "find"
            else INSTANCES[module].index(word)
            for module, word in layout
        ]

    def plan(self, batch: Batch) -> Plan:
        rows = zip(batch.tokens.tolist(), batch.lengths.tolist(), strict=True)
        layouts, words = zip(*(self._numbered(tuple(row[:length])) for row, length in rows), strict=True)
        steps = max(map(len, words))
        return Plan(layouts, batch.tokens.new_tensor([each + [0] * (steps - len(each)) for each in words]))

    def step_words(self, batch: Batch, words: list[str]) -> list[str]:
        return [step.word for step in self._layout(tuple(batch.tokens[0].tolist()))]

    def forward(self, batch: Batch) -> Tensor:
        root = self.toolbox(self.plan(batch), self.look(batch), batch.view_of)
        return self.last((root + self.prior(self.reader(batch))).relu()) if self.reader else root
