"""A seeded part of a split, balanced over angle and question type, for models that cost money to run."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from mrt_bench.questions.record import Question
from mrt_bench.scenes.seeds import seeded
from mrt_bench.scoring.metrics import angle_sector_deg


def balanced_subset(questions: Sequence[Question], size: int, seed: int) -> list[Question]:
    """In the split's order. A larger subset of the same seed holds a smaller one, so cached replies carry over."""
    shuffled = list(range(len(questions)))
    seeded(seed, "subset").shuffle(shuffled)
    cells: defaultdict[tuple[str | None, int | None], list[int]] = defaultdict(list)
    for position in shuffled:
        angle_deg = questions[position].angle_deg
        sector_deg = None if angle_deg is None else angle_sector_deg(angle_deg)
        cells[questions[position].question_type, sector_deg].append(position)

    chosen: list[int] = []
    by_type: Counter[str | None] = Counter()
    by_angle: Counter[int | None] = Counter()
    by_cell: Counter[tuple[str | None, int | None]] = Counter()
    while cells and len(chosen) < size:
        cell = min(cells, key=lambda cell: (by_type[cell[0]] + by_angle[cell[1]], by_cell[cell]))
        chosen.append(cells[cell].pop())
        by_type[cell[0]] += 1
        by_angle[cell[1]] += 1
        by_cell[cell] += 1
        if not cells[cell]:
            del cells[cell]
    return [questions[position] for position in sorted(chosen)]
