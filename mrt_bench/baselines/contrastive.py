"""Learning, without questions, an encoder under which views of one scene are alike."""

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn
from torch.nn import functional
from torchvision.transforms import v2

from mrt_bench.baselines.batches import BatchMaker, centred
from mrt_bench.baselines.config import Config
from mrt_bench.baselines.loop import loaded
from mrt_bench.errors import UserError

TEMPERATURE = 0.1
JITTER = 0.4
MAX_VAL_BATCHES = 16


def augmentation(size_px: tuple[int, int]) -> nn.Module:
    """No flip, which would swap left and right, and no greyscale or change of hue, since questions name colours."""
    shape = size_px[0] / size_px[1]
    crop = v2.RandomResizedCrop(size_px[::-1], scale=(0.5, 1.0), ratio=(shape * 3 / 4, shape * 4 / 3))
    return v2.Compose([crop, v2.RandomApply([v2.ColorJitter(JITTER, JITTER, JITTER)], 0.8)])


def info_nce(first: Tensor, second: Tensor) -> Tensor:
    """Each of the 2n embeddings must pick its partner from the other 2n - 1."""
    both = torch.cat([first, second])
    similarities = (both @ both.T / TEMPERATURE).fill_diagonal_(-torch.inf)
    return functional.cross_entropy(similarities, torch.arange(len(both), device=both.device).roll(len(first)))


def nce_hits(first: Tensor, second: Tensor) -> int:
    """How many of the n largest among all n × n similarities are of true pairs."""
    largest = (first.float() @ second.float().T).flatten().topk(len(first)).indices
    return int((largest % (len(first) + 1) == 0).sum())


class Matching:
    """Pairs are one view augmented twice (2d), two plain views (3d) or two augmented views (2d+3d)."""

    label = "Pretraining"

    def __init__(self, train: BatchMaker, val: BatchMaker, pairs: str, config: Config, seed: int) -> None:
        assert train.size_px
        self.train, self.val, self.pairs, self.seed = train, val, pairs, seed
        self.augment = augmentation(train.size_px)
        self.train_views, self.val_views = (_with_two_views(maker) for maker in (train, val))
        self.size = min(config.pairs_per_batch, len(self.train_views))
        self.val_size = min(config.pairs_per_batch, len(self.val_views))
        self.batches_per_epoch = len(self.train_views) / self.size

    def views(self, number: int) -> np.ndarray:
        """[2, pair]. No scene comes twice, since it would be its own negative."""
        rng = np.random.default_rng([self.seed, 2, number])
        scenes = rng.choice(len(self.train_views), self.size, replace=False)
        views = np.array([rng.choice(self.train_views[scene], 2, replace=False) for scene in scenes]).T
        return views[[0, 0]] if self.pairs == "2d" else views

    def batch(self, number: int) -> Tensor:
        """The pairs' first images, then their second ones."""
        views, places = np.unique(self.views(number).ravel(), return_inverse=True)
        pixels = self.train.pixels(views)[places]
        if self.pairs == "3d":
            return pixels
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(np.random.default_rng([self.seed, 3, number]).integers(2**63)))
            return torch.stack([self.augment(image) for image in pixels])

    def loss(self, model: nn.Module, batch: Tensor) -> tuple[Tensor, int]:
        return info_nce(*model(centred(batch)).chunk(2)), len(batch) // 2

    def _val_batch(self, number: int) -> Tensor:
        scenes = self.val_views[number * self.val_size : (number + 1) * self.val_size]
        return self.val.pixels(np.array([views[:2] for views in scenes]).T.ravel())

    def validate(self, model: nn.Module, accelerator: Accelerator) -> tuple[int, int]:
        """On two plain views of each scene. Only full batches count, since a smaller one is easier."""
        count = min(MAX_VAL_BATCHES, len(self.val_views) // self.val_size)
        numbers = range(accelerator.process_index, count, accelerator.num_processes)
        batches = loaded(self._val_batch, numbers, accelerator)
        return sum(nce_hits(*model(centred(batch)).chunk(2)) for batch in batches), len(numbers) * self.val_size


def _with_two_views(maker: BatchMaker) -> list[list[int]]:
    examples = maker.examples
    views = [views for views in examples.shown_views if len(views) > 1]
    if len(views) < 2:
        raise UserError(
            f"contrastive training needs two {examples.split} scenes with two views each beside the canonical one, and "
            f"{examples.store.root} has {len(views)}: render a set with more --scenes and --views."
        )
    return views
