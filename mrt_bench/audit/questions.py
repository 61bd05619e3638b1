"""Checks of one scene's questions, and what each shortcut makes of them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mrt_bench.audit.findings import Findings
from mrt_bench.audit.shortcuts import Observation
from mrt_bench.dataset.manifest import Manifest
from mrt_bench.questions.executor import Frames, ProgramError, check_program
from mrt_bench.questions.facts import FrameAnswers, SceneFacts, hidden_mask, rarest_answer
from mrt_bench.questions.record import Question, question_id, scene_digest
from mrt_bench.scenes.scene import Scene


def check_questions(
    scene: Scene,
    sightings: NDArray[np.int32] | None,
    questions: Sequence[Question],
    manifest: Manifest,
    findings: Findings,
) -> list[Observation]:
    """Returns an observation for each question that has an answer."""
    if not (questions and manifest.question_settings):
        return []
    policy, resolution_px = manifest.question_settings.policy, manifest.resolution_px
    known = scene.objects and scene.canonical_azimuth_deg is not None
    facts = SceneFacts(scene, sightings, resolution_px) if known else None
    hidden = hidden_mask(sightings, resolution_px) if sightings is not None and resolution_px else None
    # A set without other views, such as released CLEVR, can only ask on the canonical one.
    fair_views = {view.name for view in scene.views if view.scorable} or {view.name for view in scene.views}
    digest, observations = scene_digest(scene), []
    for number, question in enumerate(questions):
        subject = f"{question.question_id} ({question.text})"
        if policy != "imported":
            expected = question_id(scene, digest, number, question.text, question.view, question.answer)
            findings.record("ids", subject, None if question.question_id == expected else f"it should be {expected}")
        fair = question.view in fair_views or (policy == "imported" and question.view == scene.views[0].name)
        findings.record("views", subject, None if fair else f"it cannot be scored on view {question.view}")
        observation = Observation.of(question)
        if facts and fair and (answers := _check_answer(question, facts, subject, findings, policy)):
            derived = facts.complete(question, answers)
            findings.record("flags", subject, _flags_fault(question, derived, imported=policy == "imported"))
            if policy == "strict":
                findings.record("strict", subject, _strict_fault(derived))
            observation = observation._replace(
                rotation_critical=derived.rotation_critical,
                camera_blind=derived.blind_answer == question.answer,
                rarest_answer=rarest_answer(answers, question.text) == question.answer,
                egocentric=None if derived.angle_deg is None else derived.egocentric_answer == question.answer,
                needs_hidden=None if hidden is None else _needs_hidden(question, answers[0], scene, hidden),
            )
        if question.answer is not None:
            observations.append(observation)
    return observations


def _check_answer(
    question: Question, facts: SceneFacts, subject: str, findings: Findings, policy: str
) -> FrameAnswers | None:
    """The program's answers in the four frames, if it has a program that can run."""
    if policy == "imported" and not question.program:
        return None
    try:
        check_program(question.program)
    except ProgramError as error:
        findings.record("answers", subject, f"its program cannot run: {error}")
        return None
    answers = facts.frame_answers(question.program)
    if question.answer is not None or policy != "imported":
        outcome = "is ill posed" if answers[0] is None else f"gives {answers[0]}"
        agree = answers[0] is not None and answers[0] == question.answer
        findings.record(
            "answers", subject, None if agree else f"its answer is {question.answer}, but its program {outcome}"
        )
    return answers


def _flags_fault(stored: Question, derived: Question, *, imported: bool) -> str | None:
    for name in Question.__struct_fields__ if stored != derived else ():
        given, right = getattr(stored, name), getattr(derived, name)
        # An import may keep a field and lack what it follows from, such as the images.
        if given != right and not (imported and None in (given, right)):
            return f"{name} is {given}, but should be {right}"
    return None


def _strict_fault(derived: Question) -> str | None:
    if not derived.rotation_critical:
        return "it is not rotation-critical"
    return f"view {derived.view} hides {derived.hidden_objects} object(s)" if derived.hidden_objects else None


def _needs_hidden(question: Question, answer: str | None, scene: Scene, hidden: NDArray[np.bool_]) -> bool:
    """Whether the answer changes, or is lost, once the objects that the view hides are taken away."""
    assert scene.canonical_azimuth_deg is not None
    in_view = hidden[scene.view_position(question.view)].tolist()
    if not any(in_view):
        return False
    visible = [thing for thing, is_hidden in zip(scene.objects, in_view, strict=True) if not is_hidden]
    return Frames(visible, (scene.canonical_azimuth_deg,)).answers(question.program)[0] != answer
