"""`mrt_bench.load`: a split as a sequence of items."""

import copy
import ctypes
import operator
import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from multiprocessing.context import get_spawning_popen
from multiprocessing.sharedctypes import RawValue
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, SupportsIndex, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from mrt_bench.dataset.items import Item, SceneItem, ViewItem
from mrt_bench.dataset.store import Store
from mrt_bench.errors import UserError
from mrt_bench.questions.record import Question
from mrt_bench.scenes.scene import CANONICAL_VIEW, Scene
from mrt_bench.scenes.seeds import seeded

T = TypeVar("T", covariant=True)
DataPath = str | os.PathLike[str] | None


class _Epoch:
    """A number in shared memory, so that worker processes which outlive an epoch see the next one."""

    def __init__(self, start: int | ctypes.c_int64 = 0) -> None:
        self.shared = RawValue(ctypes.c_int64, start) if isinstance(start, int) else start

    def __reduce__(self) -> tuple[Any, ...]:
        # Shared memory can pass only to a process that is being started; any other copy gets its own.
        return _Epoch, (self.shared if get_spawning_popen() else self.shared.value,)


class Items(Sequence[T]):
    """Reads each item when it is asked for and keeps no file open, so it is safe to fork, pickle and share."""

    mode: ClassVar[str]
    needs_questions: ClassVar[bool] = True

    def __init__(self, store: Store, split: str, seed: int) -> None:
        self.store, self.split, self.seed = store, split, seed
        self._epoch = _Epoch()

    @property
    def epoch(self) -> int:
        return self._epoch.shared.value

    def set_epoch(self, epoch: int) -> None:
        """Draws other views in modes `random` and `pairs`: here, in slices and in DataLoader workers."""
        self._epoch.shared.value = operator.index(epoch)

    def __len__(self) -> int:
        return len(self._positions)

    @overload
    def __getitem__(self, index: SupportsIndex) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: SupportsIndex | slice) -> T | Self:
        if isinstance(index, slice):
            part = copy.copy(self)
            part._positions = self._positions[index]
            return part
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"index {index} is out of range for {len(self):,} items")
        return self._read(self._positions[index])

    def __iter__(self) -> Iterator[T]:
        # Sequence's own would take any IndexError from the store for the end.
        return map(self._read, self._positions)

    def __repr__(self) -> str:
        return f"<{len(self):,} items: split {self.split}, mode {self.mode}, from {self.store.root}>"

    @cached_property
    def _positions(self) -> range:
        return range(self._count())

    def _count(self) -> int:
        return self.store.question_count(self.split) if self.needs_questions else self.store.scene_count(self.split)

    def _read(self, position: int) -> T:
        raise NotImplementedError

    def _view_fields(self, scene: Scene, view_position: int) -> dict[str, Any]:
        sightings = self.store.sightings(scene)
        return {
            "scene": scene,
            "view_position": view_position,
            "image_bytes": self.store.image_bytes(scene, view_position),
            "resolution_px": self.store.manifest.resolution_px,
            "hides_camera": self.store.manifest.marker,
            "sightings": None if sightings is None else sightings[view_position],
        }

    def _question_and_scene(self, position: int) -> tuple[Question, Scene]:
        question = self.store.question(self.split, position)
        return question, self.store.scene(self.split, question.scene_index)

    def _item(self, question: Question, scene: Scene, view_position: int) -> Item:
        return Item(**self._view_fields(scene, view_position), record=question)


def _askable_views(scene: Scene) -> Sequence[int]:
    """Positions of the views on which a question is fair. Released CLEVR has none, so its one view stands in."""
    return [position for position, view in enumerate(scene.views) if view.scorable] or range(len(scene.views))


def _other_views(scene: Scene) -> list[int]:
    return [position for position, view in enumerate(scene.views) if view.name != CANONICAL_VIEW]


class _FixedViews(Items[Item]):
    mode = "fixed"

    def _read(self, position: int) -> Item:
        question, scene = self._question_and_scene(position)
        return self._item(question, scene, scene.view_position(question.view))


class _RandomViews(Items[Item]):
    mode = "random"

    def _read(self, position: int) -> Item:
        question, scene = self._question_and_scene(position)
        rng = seeded(self.seed, "loader view", self.epoch, question.question_id)
        return self._item(question, scene, rng.choice(_askable_views(scene)))


class _CanonicalViews(Items[Item]):
    mode = "canonical"

    def _read(self, position: int) -> Item:
        question, scene = self._question_and_scene(position)
        if scene.views[0].name != CANONICAL_VIEW:
            raise UserError(f"the {self.split} split of {self.store.root} hides its canonical views: use another mode.")
        return self._item(question, scene, 0)


class _AllViews(Items[Item]):
    mode = "all-views"

    @cached_property
    def _starts(self) -> NDArray[np.int64]:
        """Where each question's items start."""
        settings = self.store.manifest.scene_settings
        if settings and not settings.marker:
            return np.arange(self.store.question_count(self.split) + 1) * settings.views
        views = [len(_askable_views(scene)) for scene in self.store.scenes(self.split)]
        return np.cumsum([0, *(views[q.scene_index] for q in self.store.questions(self.split, programs=False))])

    def _count(self) -> int:
        return int(self._starts[-1])

    def _read(self, position: int) -> Item:
        number = int(self._starts.searchsorted(position, side="right")) - 1
        question, scene = self._question_and_scene(number)
        return self._item(question, scene, _askable_views(scene)[position - self._starts[number]])


class _Scenes(Items[SceneItem]):
    mode = "scenes"
    needs_questions = False

    def _read(self, position: int) -> SceneItem:
        scene = self.store.scene(self.split, position)
        fields = {view.name: self._view_fields(scene, number) for number, view in enumerate(scene.views)}
        questions = tuple(Item(**fields[q.view], record=q) for q in self.store.scene_questions(self.split, position))
        views = {name: ViewItem(**own) for name, own in fields.items()}
        canonical = views.pop(CANONICAL_VIEW, None)
        return SceneItem(scene, tuple(views.values()), canonical, questions)


class _Pairs(Items[SceneItem]):
    mode = "pairs"
    needs_questions = False

    def _read(self, position: int) -> SceneItem:
        scene = self.store.scene(self.split, position)
        others = _other_views(scene)
        if len(others) < 2:
            raise UserError(
                f"mode 'pairs' needs two views beside the canonical one, and {self.split} scene {position} has "
                f"{len(others)}: use a set made with --views 2 or more."
            )
        pair = seeded(self.seed, "loader pair", self.epoch, self.split, position).sample(others, 2)
        return SceneItem(scene, tuple(ViewItem(**self._view_fields(scene, number)) for number in pair))


_KINDS: tuple[type[Items[Any]], ...] = (_FixedViews, _RandomViews, _AllViews, _CanonicalViews, _Scenes, _Pairs)
MODES = {kind.mode: kind for kind in _KINDS}


@overload
def load(
    data: DataPath = ...,
    split: str = ...,
    *,
    mode: Literal["fixed", "random", "all-views", "canonical"] = ...,
    seed: int = ...,
) -> Items[Item]: ...
@overload
def load(
    data: DataPath = ..., split: str = ..., *, mode: Literal["scenes", "pairs"], seed: int = ...
) -> Items[SceneItem]: ...
def load(data: DataPath = None, split: str = "test", *, mode: str = "fixed", seed: int = 0) -> Items[Any]:
    """A split of the data set in the folder `data` (default: `$MRT_DATA`, or `mrt-data`), as a sequence.

    Modes, and what one item is:
      fixed      a question on the view on which it is scored
      random     a question on a non-canonical view, drawn from `seed` and the epoch (see `Items.set_epoch`)
      all-views  a question on one non-canonical view, for each such view in turn
      canonical  a question on the canonical view
      scenes     a scene with all of its views and questions
      pairs      two non-canonical views of a scene, drawn from `seed` and the epoch
    """
    if mode not in MODES:
        raise UserError(f"there is no mode {mode!r}: use one of {', '.join(MODES)}.")
    store = Store(Path(data or os.environ.get("MRT_DATA") or "mrt-data").expanduser())
    store.scene_count(split)  # refuses a misspelt split
    kind = MODES[mode]
    store.require_finished(questions=kind.needs_questions)
    if kind is _Scenes and store.manifest.question_settings:
        store.require_finished(questions=True)  # or some scenes would silently lack theirs
    return kind(store, split, seed)
