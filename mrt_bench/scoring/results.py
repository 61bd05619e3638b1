"""What scoring returns. `mrt-score --json` prints these fields. Shares run from 0 to 1; None means not known."""

from dataclasses import dataclass, field
from typing import Any

import msgspec

from mrt_bench.dataset.manifest import Task
from mrt_bench.scoring.bootstrap import Interval


@dataclass(frozen=True, kw_only=True)
class Accuracy:
    """On some group of questions, with what the reference solvers score on the same ones."""

    accuracy: float
    interval: Interval | None  # 95%, from a bootstrap over scenes
    questions: int
    correct: float  # whole, except where answers earn partial credit, as in VQA
    majority: float | None  # always the train split's commonest answer
    camera_blind: float | None  # knows the scene, but not the canonical direction
    egocentric: float | None  # answers in the frame of the view shown


@dataclass(frozen=True)
class EgocentricErrors:
    errors: int  # wrong answers that could be read
    egocentric: int  # those that are right in the frame of the view shown
    share: float | None


@dataclass(frozen=True)
class Consistency:
    """Over the questions that were answered on two views or more. An unparsed answer agrees with nothing."""

    questions: int
    answers: int
    consistent: float  # share of questions with one answer on all of their views
    pairwise: float  # chance that two views of a question agree; unlike `consistent`, it does not fall with more views
    accuracy: float  # of all those answers


@dataclass(frozen=True)
class Comparison:
    """With other predictions for the same questions."""

    accuracy: float  # theirs, as are the next two
    missing: int
    unparsed: int
    difference: float  # ours minus theirs
    interval: Interval | None
    only_this_correct: int  # or, with partial credit, the questions on which this earns more
    only_other_correct: int


@dataclass(frozen=True)
class Unparsed:
    question_id: str
    answer: str  # quoted and shortened


@dataclass(frozen=True)
class Subset:
    """Says that the score is of only some of the split's questions."""

    split_questions: int
    seed: int | None  # of the balanced subset; None if they were picked in another way


@dataclass(frozen=True)
class Run:
    """What a harness's log says of how the predictions were made."""

    harness: str  # "inspect" or "lmms-eval"
    model: str | None
    prompt_version: int
    control: str | None = None
    subset: Subset | None = None


@dataclass(frozen=True, kw_only=True)
class Score(Accuracy):
    missing: int  # questions with no answer on their fixed view; they count as wrong
    unparsed: int  # answers that could not be read; they count as wrong
    task: Task
    split: str
    scenes: int
    fingerprint: str  # of the questions
    majority_answer: str | None
    rotation_critical: Accuracy | None
    egocentric_errors: EgocentricErrors | None
    other_view_answers: int
    consistency: Consistency | None
    against: Comparison | None
    run: Run | None
    unparsed_examples: list[Unparsed] = field(repr=False)
    by_type: dict[str, Accuracy] = field(repr=False)
    by_relations: dict[str, Accuracy] = field(repr=False)
    by_size: dict[str, Accuracy] = field(repr=False)  # in SHAPES, keyed by the number of modules in the layout
    by_angle: dict[str, Accuracy] = field(repr=False)  # keyed by the middle of each sector, in degrees
    by_occlusion: dict[str, Accuracy] = field(repr=False)  # keyed by how many objects the view hides
    by_family: dict[str, Accuracy] = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """As `mrt-score --json` prints it."""
        return msgspec.json.decode(msgspec.json.encode(self))
