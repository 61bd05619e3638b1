"""What the viewer shows, and the words that go with it in both the sheet and the page."""

import re
from collections import Counter
from dataclasses import dataclass

from mrt_bench.dataset.store import SceneRecord, Store
from mrt_bench.errors import UserError
from mrt_bench.questions.record import Program, Question
from mrt_bench.scenes.scene import CANONICAL_VIEW, SPLITS, View

STAMP = "Made by mrt-view"

_TARGET = re.compile(r"(?:(train|val|test)-)?([0-9]{1,12})(-[0-9]+(?:-[0-9a-f]+)?)?")


@dataclass(frozen=True)
class Subject:
    """A scene with its questions, or one question with its scene."""

    name: str  # fit for a file
    title: str
    record: SceneRecord
    questions: list[Question]
    given_view: str | None = None

    @property
    def is_flat(self) -> bool:
        """Just one picture, of which no geometry is known."""
        scene = self.record.scene
        return len(scene.views) == 1 and not scene.cameras and scene.canonical_azimuth_deg is None

    def views(self) -> list[tuple[View, bytes]]:
        """With their images: the canonical view, the given one, then the rest by their angle."""
        scene = self.record.scene

        def order(pair: tuple[View, bytes]) -> tuple[bool, bool, float]:
            view = pair[0]
            angle_deg = scene.angle_from_canonical_deg(view) or 0.0
            return view.name != CANONICAL_VIEW, view.name != self.given_view, angle_deg % 360

        return sorted(zip(scene.views, self.record.images, strict=True), key=order)

    def caption(self, view: View) -> str:
        if self.is_flat:
            return "Image given"
        if view.name == CANONICAL_VIEW:
            return f"{view.name}: canonical view"
        angle_deg = self.record.scene.angle_from_canonical_deg(view)
        caption = view.name if angle_deg is None else f"{view.name}: {angle_deg:+.0f}°"
        return f"{caption}, the view given" if view.name == self.given_view else caption


def find_subject(store: Store, target: str, split: str | None = None) -> Subject:
    """`target` is a scene's number, or a question's id with or without its hash."""
    if not (found := _TARGET.fullmatch(target.strip().lower())) or (found[3] and not found[1]):
        raise UserError(f"{target[:60]!r} is neither a scene's number nor a question's id: try 0, or test-000000-0.")
    if found[1] and split and found[1] != split:
        raise UserError(f"{found[0]} is of the {found[1]} split, not {split}: leave --split out.")
    split = found[1] or split or next((s for s in reversed(SPLITS) if store.manifest.shards_of("scenes", s)), "test")
    index, count = int(found[2]), store.scene_count(split)
    try:
        record = store.record(split, index)
    except IndexError:
        if index < count:
            store.require_finished(questions=False)
        cure = f"give a number from 0 to {count - 1}" if count else "choose another --split"
        raise UserError(f"the {split} split of {store.root} has no scene {index}: {cure}.") from None
    try:
        questions = store.scene_questions(split, index)
    except IndexError:  # they are still to be made
        questions = []
    name = f"{split}-{index:06d}"
    if not found[3]:
        return Subject(name, f"{split.capitalize()} scene {index}", record, questions)
    for question in questions:
        if name + found[3] in (question.question_id, question.question_id.rpartition("-")[0]):
            return Subject(question.question_id, f"Question {question.question_id}", record, [question], question.view)
    raise UserError(f"{store.root} has no question {found[0]}: check --data, or view {name} to see that scene's.")


def question_facts(question: Question) -> str:
    facts = [question.question_id, f"view {question.view}", question.template]
    if question.rotation_critical:
        facts.append("rotation-critical")
    if question.egocentric_answer not in (None, question.answer):
        facts.append(f"egocentric answer: {question.egocentric_answer}")
    if question.human_answers:
        said = ", ".join(f"{answer} ({count})" for answer, count in Counter(question.human_answers).most_common())
        facts.append(f"VQA id {question.source_index}, answered: {said}")
    return ", ".join(filter(None, facts))


def program_steps(program: Program) -> list[str]:
    """Such as `filter_color[red](#0)`, where #0 is the output of the first step."""
    return [
        function + "".join(f"[{value}]" for value in values) + f"({', '.join(f'#{i}' for i in inputs)})"
        for function, inputs, values in program
    ]
