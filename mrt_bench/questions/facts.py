"""What follows from a question's program and its scene, beside the answer."""

import zlib
from collections.abc import Callable, Iterable, Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from mrt_bench.questions.executor import Frames, check_program
from mrt_bench.questions.record import Program, Question
from mrt_bench.scenes.objects import ATTRIBUTES
from mrt_bench.scenes.relations import FRAME_TURNS_DEG
from mrt_bench.scenes.sampling import JUDGING_WIDTH_PX, MIN_VISIBLE_PX
from mrt_bench.scenes.scene import CANONICAL_VIEW, Scene

HIDDEN_BELOW_PX = MIN_VISIBLE_PX  # in a picture JUDGING_WIDTH_PX wide: what the canonical view shows of each object

_TYPE_BY_LAST_FUNCTION = {
    "count": "count",
    "exist": "exist",
    **dict.fromkeys(("equal_integer", "less_than", "greater_than"), "compare_integer"),
    **{f"query_{name}": "query_attribute" for name in ATTRIBUTES},
    **{f"equal_{name}": "compare_attribute" for name in ATTRIBUTES},
}

FrameAnswers = Sequence[str | None]  # None for a frame in which the program is ill posed


def question_type(program: Program) -> str:
    return _TYPE_BY_LAST_FUNCTION[program[-1].function]


def relation_count(program: Program) -> int:
    return [node[0] for node in program].count("relate")


def is_rotation_critical(answers: Sequence[object]) -> bool:
    """Whether no answer holds in more than half of the frames where the question is well posed."""
    posed = [answer for answer in answers if answer is not None]
    return bool(posed) and 2 * max(map(posed.count, posed)) <= len(posed)


def blind_answer(answers: FrameAnswers, text: str) -> str | None:
    """The commonest answer over the well-posed frames."""
    return _extreme_answer(max, answers, text)


def rarest_answer(answers: FrameAnswers, text: str) -> str | None:
    return _extreme_answer(min, answers, text)


def _extreme_answer(pick: Callable[[Iterable[int]], int], answers: FrameAnswers, text: str) -> str | None:
    # Ties are broken by the question's text, since the order of the frames would give the canonical one away.
    if not (counts := {answer: answers.count(answer) for answer in answers if answer is not None}):
        return None
    extreme = pick(counts.values())
    tied = sorted([answer for answer, count in counts.items() if count == extreme])
    return tied[zlib.crc32(text.encode(errors="replace")) % len(tied)]


def hidden_mask(sightings: NDArray[np.int32], resolution_px: tuple[int, int]) -> NDArray[np.bool_]:
    """[view, object] -> whether the view all but hides the object."""
    return sightings[..., 0] < HIDDEN_BELOW_PX * (resolution_px[0] / JUDGING_WIDTH_PX) ** 2


class SceneFacts:
    """For a scene whose objects and canonical azimuth are known. Make one, and use it for all of its questions."""

    def __init__(
        self, scene: Scene, sightings: NDArray[np.int32] | None = None, resolution_px: tuple[int, int] | None = None
    ) -> None:
        if scene.canonical_azimuth_deg is None:
            raise ValueError(f"{scene.split} scene {scene.index} hides its canonical direction")
        self.scene = scene
        self.frames = Frames(scene.objects, [scene.canonical_azimuth_deg + turn for turn in FRAME_TURNS_DEG])
        self.hidden_counts: list[int] | None = None  # by view position
        if sightings is not None and resolution_px:
            self.hidden_counts = hidden_mask(sightings, resolution_px).sum(axis=1).tolist()

    def frame_answers(self, program: Program) -> FrameAnswers:
        """In the frames of FRAME_TURNS_DEG, so the canonical answer comes first. The program must be well formed."""
        return self.frames.answers(program)

    def egocentric_answer(self, program: Program, view_position: int) -> str | None:
        """In the frame of that view; None if the program is ill posed there, or the view's direction is unknown."""
        view = self.scene.views[view_position]
        if view.camera:
            return Frames(self.scene.objects, (view.camera.azimuth_deg,)).answers(program)[0]
        return self.frame_answers(program)[0] if view.name == CANONICAL_VIEW else None

    def complete(self, question: Question, answers: FrameAnswers | None = None) -> Question:
        """Fills every field from `question_type` on that can be worked out, and keeps the given answer.

        It may raise ProgramError. A caller that made the program itself can pass its `frame_answers`.
        """
        position, program = self.scene.view_position(question.view), question.program
        angle_deg = self.scene.angle_from_canonical_deg(self.scene.views[position])
        question = msgspec.structs.replace(
            question,
            angle_deg=None if angle_deg is None else round(angle_deg, 4),
            hidden_objects=self.hidden_counts[position] if self.hidden_counts else None,
        )
        if not program:
            return question
        if answers is None:
            check_program(program)
            answers = self.frame_answers(program)
        return msgspec.structs.replace(
            question,
            question_type=question_type(program),
            relation_count=relation_count(program),
            rotation_critical=is_rotation_critical(answers),
            blind_answer=blind_answer(answers, question.text),
            egocentric_answer=self.egocentric_answer(program, position),
        )
