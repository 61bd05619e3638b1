"""The Inspect task, which Inspect finds through an entry point: `inspect eval mrt_bench/mrt -T data=DIR`."""

import base64
import os
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from pathlib import Path

import msgspec
from inspect_ai import Task, task
from inspect_ai._util.error import PrerequisiteError  # the one error that Inspect shows without a traceback
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.model import ContentImage, ContentText
from inspect_ai.scorer import CORRECT, INCORRECT, Metric, SampleScore, Score, Scorer, Target, Value, metric, scorer
from inspect_ai.solver import Generate, Solver, TaskState, generate, solver

from mrt_bench.dataset.store import Store
from mrt_bench.errors import UserError
from mrt_bench.questions.record import Question
from mrt_bench.scenes.scene import CANONICAL_VIEW, Scene
from mrt_bench.scoring import scorer as scoring
from mrt_bench.scoring.answers import normalise_answer
from mrt_bench.scoring.matching import Replies
from mrt_bench.scoring.metrics import Outcomes, measure
from mrt_bench.scoring.subset import balanced_subset
from mrt_bench.vlm import prompts

CONTROLS = ("no-image", "canonical", "text")
_UNFINISHED = ("max_tokens", "model_length", "content_filter")


@task
def mrt(
    data: str | None = None, split: str = "test", control: str | None = None, subset: int | None = None, seed: int = 0
) -> Task:
    """CLEVR Mental Rotation Tests: answer a question about a picture from another viewer's viewpoint.

    Args:
        data: The data set's folder. The default is $MRT_DATA, or else mrt-data.
        split: train, val or test.
        control: no-image, canonical (the canonical image) or text (the scene in words, in place of the image).
        subset: Ask only this many questions, balanced over angle and question type.
        seed: Draws the subset.
    """
    try:
        _check_options(control, subset, seed)
        store = Store(Path(str(data or os.environ.get("MRT_DATA") or "mrt-data")).expanduser())
        store.manifest.require_clevr(store.root, "this task")
        everything = scoring.Scorer(store, split).questions
        questions = balanced_subset(everything, subset, seed) if subset else everything
        samples = list(_samples(store, split, questions, control))
    except UserError as error:
        raise PrerequisiteError(f"Error: {str(error).replace('--data', '-T data=DIR')}", markup=False) from None
    is_subset = len(questions) < len(everything)
    name = f"{store.root.name} {split}" + (f", subset of {len(questions)}" if is_subset else "")
    return Task(
        dataset=MemoryDataset(samples, name=name),
        setup=None if control in ("no-image", "text") else show_picture(str(store.root), split),
        solver=generate(),
        scorer=mrt_answer(),
        score_on_error=True,  # or a question that fails would drop out of the accuracy
        version=prompts.PROMPT_VERSION,
        metadata={
            "prompt_version": prompts.PROMPT_VERSION,
            "control": control,
            "subset_seed": seed if is_subset else None,
        },
    )


def _check_options(control: object, subset: object, seed: object) -> None:
    if control not in (None, *CONTROLS):
        raise UserError(f"there is no control {control!r}: use one of {', '.join(CONTROLS)}, or leave it out.")
    if subset is not None and (type(subset) is not int or subset < 1):
        raise UserError(f"subset is {subset!r}: give a number of questions, such as -T subset=200.")
    if type(seed) is not int:
        raise UserError(f"seed is {seed!r}: give a whole number, such as -T seed=0.")


def _samples(store: Store, split: str, questions: Sequence[Question], control: str | None) -> Iterator[Sample]:
    if control not in ("no-image", "text") and not store.manifest.resolution_px:
        raise UserError(f"{store.root} has no images: import it with them, or use -T control=text.")
    for index, own in groupby(questions, attrgetter("scene_index")):
        scene = store.scene(split, index)
        for question in own:
            view = CANONICAL_VIEW if control == "canonical" else question.view
            yield Sample(
                _prompt(scene, view, question, in_words=control == "text"),
                target=question.answer or "",
                id=question.question_id,
                metadata={"view": view, "question": msgspec.to_builtins(question)},
            )


def _prompt(scene: Scene, view_name: str, question: Question, *, in_words: bool) -> str:
    view, canonical = next((view for view in scene.views if view.name == view_name), None), view_name == CANONICAL_VIEW
    viewpoint = prompts.viewpoint(question.angle_deg, canonical=canonical, marker=scene.marker_xy is not None)
    if not (view and viewpoint):
        raise UserError(f"{scene.split} scene {scene.index} lacks view {view_name} or its camera: use another set.")
    azimuth_deg = scene.canonical_azimuth_deg if canonical else view.camera.azimuth_deg if view.camera else None
    seen = prompts.PICTURE
    if in_words:
        if azimuth_deg is None or not scene.objects:
            raise UserError(f"{scene.split} scene {scene.index} has no scene graph to put in words: use another set.")
        seen = prompts.scene_in_words(scene.objects, scene.marker_xy, azimuth_deg)
    return prompts.build_prompt(seen, viewpoint, question.text, question.answer or "")


@solver
def show_picture(data: str, split: str) -> Solver:
    """Reads each image when its turn comes, since a whole split's would not fit in memory."""
    store = Store(data)

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        scene = store.scene(split, state.metadata["question"]["scene_index"])
        content = store.image_bytes(scene, scene.view_position(state.metadata["view"]))
        if not content:
            raise UserError(f"question {state.sample_id} has no image: import the set again with all of its images.")
        kind = "png" if content.startswith(b"\x89PNG") else "jpeg"
        picture = ContentImage(image=f"data:image/{kind};base64,{base64.b64encode(content).decode()}")
        state.user_prompt.content = [picture, ContentText(text=state.user_prompt.text)]
        return state

    return solve


@metric(scores="unreduced")
def mrt_metrics() -> Metric:
    def compute(scores: list[SampleScore]) -> Value:
        if not scores:
            return {}
        questions = [msgspec.convert((entry.sample_metadata or {})["question"], Question) for entry in scores]
        answers: dict[int, object] = {position: entry.score.answer for position, entry in enumerate(scores)}
        result = measure(Outcomes(questions, Replies(answers, {})), split="", majority_answer=None)
        low, high = result.interval or (None, None)
        values = {
            "accuracy": result.accuracy,
            "interval_low": low,
            "interval_high": high,
            "unparsed": result.unparsed,
            "rotation_critical": result.rotation_critical.accuracy if result.rotation_critical else None,
            "camera_blind_solver": result.camera_blind,
            "egocentric_solver": result.egocentric,
        }
        return {name: value for name, value in values.items() if value is not None}

    return compute


@scorer(metrics=[mrt_metrics()])
def mrt_answer() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        reply = state.output.completion
        # A reply that was cut off can still look whole: "Answer: 1" may have been going to be 10.
        finished = bool(state.output.choices) and state.output.stop_reason not in _UNFINISHED
        answer = normalise_answer(reply) if finished else None
        return Score(value=CORRECT if answer == target.text else INCORRECT, answer=answer, explanation=reply)

    return score
