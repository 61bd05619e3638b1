"""A split's questions and views as arrays, and the order in which training visits them."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from mrt_bench.dataset.store import Store
from mrt_bench.errors import UserError
from mrt_bench.questions.record import Question
from mrt_bench.scenes.scene import CANONICAL_VIEW, Scene
from mrt_bench.scoring.marking import true_answer

PADDING, UNKNOWN_WORD = 0, 1
NO_ANSWER = -1
MAX_WORDS = 256  # in a question

Indices = NDArray[np.int64]
_WORD = re.compile(r"\w+|[^\w\s]")


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.lower())


class Vocabulary(msgspec.Struct, frozen=True):
    """A token is an index into `words`, and a model's outputs are in the order of `answers`."""

    words: tuple[str, ...]
    answers: tuple[str, ...]

    @classmethod
    def of(cls, questions: Sequence[Question], max_answers: int | None = None) -> "Vocabulary":
        chunks = set(chain.from_iterable(question.text.split() for question in questions))
        counts = Counter(answer for answer in map(true_answer, questions) if answer is not None)
        answers = (answer for answer, _ in counts.most_common(max_answers))
        return cls(("<padding>", "<unknown>", *sorted(set(words_of(" ".join(chunks))))), tuple(sorted(answers)))


class Selection(NamedTuple):
    """Some questions, and the views on which they are asked."""

    questions: Indices  # positions in `Examples.questions`
    views: Indices  # numbered through the whole split
    view_of: Indices  # [question] -> an index into `views`


class Examples:
    """With `canonical`, only canonical views are shown. Without, they never are, unless a scene has no other."""

    def __init__(
        self,
        store: Store,
        split: str,
        questions: Sequence[Question],
        vocabulary: Vocabulary,
        *,
        canonical: bool = False,
    ) -> None:
        self.store, self.split, self.questions = store, split, questions
        self.scene_of = np.array([question.scene_index for question in questions], np.int64)
        self._read_text(vocabulary)
        self._read_views(canonical)

    def _read_text(self, vocabulary: Vocabulary) -> None:
        numbers = {word: number for number, word in enumerate(vocabulary.words)}
        rows = [[numbers.get(w, UNKNOWN_WORD) for w in words_of(q.text)] or [UNKNOWN_WORD] for q in self.questions]
        self.lengths = np.array([len(row) for row in rows], np.int64)
        if (longest := self.lengths.max()) > MAX_WORDS:
            name = self.questions[int(self.lengths.argmax())].question_id
            raise UserError(f"question {name} has {longest:,} words, and the baselines take {MAX_WORDS}: shorten it.")
        self.tokens = np.full((len(rows), longest), PADDING, np.int32)
        self.tokens[np.arange(longest) < self.lengths[:, None]] = list(chain.from_iterable(rows))
        answers: dict[str | None, int] = {answer: number for number, answer in enumerate(vocabulary.answers)}
        self.answers = np.array([answers.get(each, NO_ANSWER) for each in map(true_answer, self.questions)], np.int64)

    def _read_views(self, canonical: bool) -> None:
        cameras: list[NDArray[np.float32]] = []
        starts, numbers = [0], []
        self.shown_views: list[list[int]] = []  # [scene] -> the views that training may draw
        for scene in self.store.scenes(self.split):
            number_of = {view.name: starts[-1] + position for position, view in enumerate(scene.views)}
            if canonical and CANONICAL_VIEW not in number_of:
                raise UserError(
                    f"{self.store.root} hides the canonical views of its {self.split} split, and this baseline looks "
                    "at nothing else: choose another baseline or data set."
                )
            others = [view.name for view in scene.views if view.scorable and view.name != CANONICAL_VIEW]
            shown = [CANONICAL_VIEW] if canonical else others or list(number_of)
            self.shown_views.append([number_of[name] for name in shown])
            cameras.append(np.array([view.camera or [np.nan] * 6 for view in scene.views], np.float32))
            numbers.append(number_of)
            starts.append(starts[-1] + len(scene.views))
        self.view_starts = np.array(starts, np.int64)
        self.fixed_views = np.array(
            [numbers[q.scene_index][CANONICAL_VIEW if canonical else q.view] for q in self.questions], np.int64
        )
        known = np.concatenate(cameras)
        used = [*chain.from_iterable(self.shown_views), *self.fixed_views]
        self.cameras = None if self.store.manifest.marker or np.isnan(known[used]).any() else known

    def scene_and_position(self, view: int) -> tuple[Scene, int]:
        index = int(np.searchsorted(self.view_starts, view, side="right")) - 1
        return self.store.scene(self.split, index), int(view - self.view_starts[index])

    def image_bytes(self, view: int) -> bytes:
        return self.store.image_bytes(*self.scene_and_position(view))

    def on_fixed_views(self, size: int, limit: int | None = None) -> list[Selection]:
        """The first `limit` questions, each on the view on which it is scored, `size` at a time."""
        order = np.argsort(self.fixed_views[:limit], kind="stable")
        parts = np.split(order, range(size, len(order), size))
        return [Selection(part, *np.unique(self.fixed_views[part], return_inverse=True)) for part in parts]


class Shuffler:
    """Each epoch deals a scene's questions into groups, and asks each group on one random view.

    A batch is a pure function of the seed and its number. So resuming needs no state, and no two loader workers or
    processes can repeat each other's random draws.
    """

    def __init__(self, examples: Examples, views_per_batch: int, questions_per_view: int, seed: int) -> None:
        self._examples, self._views_per_batch, self._seed = examples, views_per_batch, seed
        self._answered = np.flatnonzero(examples.answers != NO_ANSWER)
        self._scenes = examples.scene_of[self._answered]
        _, starts, counts = np.unique(np.sort(self._scenes), return_index=True, return_counts=True)
        self._bounds = [0]
        for start, count in zip(starts.tolist(), counts.tolist(), strict=True):
            groups = -(-count // questions_per_view)
            self._bounds += [start + count * (group + 1) // groups for group in range(groups)]
        self._groups = len(self._bounds) - 1
        self._dealt: tuple[int, Indices, Indices] | None = None

    @property
    def batches_per_epoch(self) -> float:
        return self._groups / self._views_per_batch

    def _group(self, number: int) -> Indices:
        epoch, place = divmod(number, self._groups)
        if self._dealt is None or self._dealt[0] != epoch:
            rng = np.random.default_rng([self._seed, 0, epoch])
            by_scene = self._answered[np.lexsort((rng.random(len(self._scenes)), self._scenes))]
            self._dealt = epoch, by_scene, rng.permutation(self._groups)
        _, by_scene, order = self._dealt
        return by_scene[self._bounds[order[place]] : self._bounds[order[place] + 1]]

    def selection(self, number: int) -> Selection:
        size, examples = self._views_per_batch, self._examples
        groups = [self._group(each) for each in range(number * size, (number + 1) * size)]
        choices = [examples.shown_views[examples.scene_of[group[0]]] for group in groups]
        picks = np.random.default_rng([self._seed, 1, number]).integers([len(views) for views in choices])
        views = np.array([views[pick] for views, pick in zip(choices, picks, strict=True)], np.int64)
        return Selection(np.concatenate(groups), views, np.repeat(np.arange(size), [len(group) for group in groups]))
