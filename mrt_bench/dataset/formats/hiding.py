"""What may be published of a test split whose answers are secret.

Each function builds its result from the fields that may be shown, so a field added later stays hidden.
"""

from collections.abc import Sequence

from mrt_bench.dataset.formats.about import About, Making
from mrt_bench.dataset.store import SceneRecord
from mrt_bench.errors import UserError
from mrt_bench.questions.record import Question
from mrt_bench.scenes.scene import CANONICAL_VIEW, Scene, View

HIDDEN_SPLIT = "test"
GUESSABLE_SEED_BELOW = 2**48

_PUBLIC_CREDIT = ("license", "licence", "credit", "author", "contributor", "url", "version", "date")


def public_about(about: About) -> About:
    credit = {key: value for key, value in about.credit.items() if key in _PUBLIC_CREDIT}
    making = about.making
    return About(credit, Making(making.marker, making.resolution_px, answers_hidden=True, settings=making.settings))


def public_record(record: SceneRecord, *, marker: bool) -> SceneRecord:
    scene = record.scene
    # In plain CLEVR the canonical view is the only one, and is what a model is given.
    shown = [position for position, view in enumerate(scene.views) if view.name != CANONICAL_VIEW] or [0]
    views = (scene.views[position] for position in shown)
    public_views = tuple(View(view.name, None if marker else view.camera, view.scorable) for view in views)
    images = tuple(record.images[position] for position in shown)
    return SceneRecord(Scene(scene.split, scene.index, (), public_views, None), None, images)


def public_questions(questions: Sequence[Question], public_scene: Scene) -> list[Question]:
    shown = {view.name for view in public_scene.views}
    for question in questions:
        if question.view not in shown:
            raise UserError(
                f"question {question.question_id} is asked on the canonical view, which --hide-answers must leave "
                "out: export without that option, or make new questions with mrt-questions."
            )
    return [Question(q.question_id, q.scene_index, q.view, q.text) for q in questions]
