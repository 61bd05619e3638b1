"""From a selection of questions and views to tensors, by way of the feature cache where it fits."""

import hashlib
import shutil
from pathlib import Path
from typing import NamedTuple

import filelock
import numpy as np
import platformdirs
import torch
from PIL import Image
from torch import Tensor

from mrt_bench.baselines.backbone import Backbone
from mrt_bench.baselines.examples import Examples, Indices, Selection
from mrt_bench.errors import UserError
from mrt_bench.files import atomic_write
from mrt_bench.progress import format_size, note, printable, progress
from mrt_bench.render.images import decode_image

CACHE_BATCH_PIXELS = 400_000
MAX_KEPT_BYTES = 2**27


class Batch(NamedTuple):
    """Images and cameras come once for each view, however many questions are asked on it."""

    tokens: Tensor  # [question, word], padded with zeros
    lengths: Tensor  # [question]
    view_of: Tensor  # [question] -> an index into `images` and `cameras`
    images: Tensor | None  # [view, channel, y, x]: the backbone's features, or RGB from -1 to 1
    cameras: Tensor | None  # [view, 6]; None where the data set gives models no camera
    positions: Tensor  # [question] -> its place in the split, by which a task finds its targets


class BatchMaker:
    """Runs in loader workers, so it leaves the backbone to `seen`. `size_px` is None for a model that is blind."""

    def __init__(self, examples: Examples, size_px: tuple[int, int] | None) -> None:
        self.examples, self.size_px = examples, size_px
        self._cache: tuple[Path, tuple[int, ...]] | None = None
        self._kept: Tensor | None = None

    def __call__(self, selection: Selection) -> Batch:
        examples, (questions, views, view_of) = self.examples, selection
        lengths = examples.lengths[questions]
        return Batch(
            torch.from_numpy(examples.tokens[questions, : lengths.max()]).long(),
            torch.from_numpy(lengths),
            torch.from_numpy(view_of),
            self._images(views),
            None if examples.cameras is None else torch.from_numpy(examples.cameras[views]),
            torch.from_numpy(questions),
        )

    def _images(self, views: Indices) -> Tensor | None:
        if self._kept is not None:
            return self._kept[views]
        if self._cache:
            path, shape = self._cache
            return torch.from_numpy(np.memmap(path, np.float16, "r", shape=shape)[views])
        return self.pixels(views) if self.size_px else None

    def pixels(self, views: Indices, *, required: bool = True) -> Tensor:
        """Bytes [view, RGB, y, x]. Unless `required`, a view without an image is black."""
        assert self.size_px
        stack = np.zeros((len(views), *self.size_px[::-1], 3), np.uint8)
        for row, view in enumerate(views):
            if content := self.examples.image_bytes(view):
                image = decode_image(content)
                fits = image.shape == stack.shape[1:]
                stack[row] = image if fits else Image.fromarray(image).resize(self.size_px, Image.Resampling.BILINEAR)
            elif required:
                raise UserError(
                    f"the {self.examples.split} split of {self.examples.store.root} lacks an image that this baseline "
                    "needs: import the set again with all of its images in place."
                )
        return torch.from_numpy(stack).permute(0, 3, 1, 2)

    def keep_pixels(self) -> None:
        """In memory, if they are few. Decoding images as small as SHAPES' takes longer than learning from them."""
        assert self.size_px
        count = int(self.examples.view_starts[-1])
        if count * 3 * self.size_px[0] * self.size_px[1] <= MAX_KEPT_BYTES:
            self._kept = self.pixels(np.arange(count), required=False)

    def feature_shape(self, backbone: Backbone) -> tuple[int, ...]:
        return tuple(backbone(self.pixels(self.examples.fixed_views[:1]).to(backbone.mean.device)).shape[1:])

    def cache_features(self, backbone: Backbone, limit_bytes: float) -> int:
        """Runs the backbone once on every view, unless an earlier run has. Returns the size, or 0 if too large."""
        assert self.size_px
        examples, device = self.examples, backbone.mean.device
        count = int(examples.view_starts[-1])
        shape = (count, *self.feature_shape(backbone))
        size_bytes = 2 * int(np.prod(shape))
        if size_bytes > limit_bytes:
            return 0
        shards = [shard.sha256 for shard in examples.store.manifest.shards_of("scenes", examples.split)]
        mixed = [torch.get_autocast_dtype(device.type)] if torch.is_autocast_enabled(device.type) else []
        key = hashlib.sha256(repr((backbone.sha256, self.size_px, shape, shards, *mixed)).encode()).hexdigest()[:32]
        path = platformdirs.user_cache_path("mrt-bench") / "features" / f"{key}.float16"
        path.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(path.with_suffix(".lock")):
            if not path.is_file() or path.stat().st_size != size_bytes:
                if 2 * size_bytes > shutil.disk_usage(path.parent).free:
                    return 0
                note(printable(f"Keeping {format_size(size_bytes)} of features for later runs in {path}"))
                step = max(1, CACHE_BATCH_PIXELS // (self.size_px[0] * self.size_px[1]))
                with atomic_write(path) as file, progress(f"Features of {examples.split}", count, "views") as advance:
                    for views in np.split(np.arange(count), range(step, count, step)):
                        file.write(backbone(self.pixels(views, required=False).to(device)).cpu().numpy().tobytes())
                        advance(len(views))
        self._cache = path, shape
        return size_bytes


def centred(pixels: Tensor) -> Tensor:
    """From bytes to the range -1 to 1."""
    return pixels.to(torch.float32, copy=True).div_(127.5).sub_(1)


def seen(batch: Batch, backbone: Backbone | None) -> Batch:
    """The batch as a model takes it: one backbone pass serves all of a view's questions."""
    images = batch.images
    if images is None:
        return batch
    if images.dtype == torch.uint8:
        images = backbone(images) if backbone else centred(images)
    return batch._replace(images=images.float())
