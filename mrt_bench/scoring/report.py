"""The HTML report."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, zip_longest

import numpy as np
from PIL import Image

from mrt_bench.dataset.manifest import TASK_TITLES
from mrt_bench.dataset.store import Store
from mrt_bench.pictures.pages import render_page
from mrt_bench.pictures.subject import question_facts
from mrt_bench.pictures.top_down import MAP_KEY, top_down_map
from mrt_bench.questions.record import Question
from mrt_bench.scenes.scene import CANONICAL_VIEW
from mrt_bench.scenes.seeds import seeded
from mrt_bench.scoring import wording
from mrt_bench.scoring.metrics import SECTOR_DEG, Outcomes
from mrt_bench.scoring.predictions import quoted
from mrt_bench.scoring.results import Score

STAMP = "Made by mrt-score"
GALLERY_SIZE = 20
PLOT_RADIUS = 100


@dataclass(frozen=True)
class Mistake:
    question: Question
    answer: str
    credit: float
    given_image: bytes
    canonical_image: bytes
    map: Image.Image | None


def report_page(score: Score, outcomes: Outcomes, store: Store, name: str, other_name: str = "") -> str:
    return render_page(
        "mrt_bench.scoring",
        "report.html",
        {"percent": wording.percent, "span": wording.span, "counted": wording.counted, "facts": question_facts},
        stamp=STAMP,
        name=name,
        score=score,
        title=TASK_TITLES[score.task],
        has_cameras=score.task == "clevr",
        findings=wording.findings(score, other_name),
        breakdowns=wording.breakdowns(score),
        spokes={angle: wording.angle_label(angle) for angle in range(SECTOR_DEG - 180, 181, SECTOR_DEG)},
        polar=polar_point,
        mistakes=list(_mistakes(outcomes, store, score.split)),
        mistake_count=int((~outcomes.correct & ~outcomes.missing).sum()),
        map_key=MAP_KEY,
    )


def polar_point(angle_deg: float, share: float) -> tuple[float, float]:
    """In SVG's coordinates, laid out like the map: the canonical view at the bottom, angles anticlockwise."""
    angle = math.radians(angle_deg)
    return round(PLOT_RADIUS * share * math.sin(angle), 2), round(PLOT_RADIUS * share * math.cos(angle), 2)


def _mistakes(outcomes: Outcomes, store: Store, split: str) -> Iterator[Mistake]:
    """A seeded sample that takes the question types in turn. A missing answer has nothing to show."""
    wrong = np.flatnonzero(~outcomes.correct & ~outcomes.missing).tolist()
    seeded(0, "gallery").shuffle(wrong)
    by_type: dict[str | None, list[int]] = {}
    for position in wrong:
        by_type.setdefault(outcomes.questions[position].question_type, []).append(position)
    in_turn = [position for position in chain(*zip_longest(*by_type.values())) if position is not None]
    for position in in_turn[:GALLERY_SIZE]:
        question = outcomes.questions[position]
        scene = store.scene(split, question.scene_index)
        shown = (question.view, CANONICAL_VIEW)
        images = {view.name: store.image_bytes(scene, n) for n, view in enumerate(scene.views) if view.name in shown}
        yield Mistake(
            question,
            outcomes.answers[position] or f"{quoted(outcomes.replies.fixed[position])} (unparsed)",
            outcomes.credit[position],
            images[question.view],
            images.get(CANONICAL_VIEW, b""),
            top_down_map(scene, question.view, height_px=300, detailed=False),
        )
