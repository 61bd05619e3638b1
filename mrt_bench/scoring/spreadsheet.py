"""Each question's outcome, as CSV."""

import csv
import io
import re

from mrt_bench.progress import printable
from mrt_bench.scoring.metrics import Outcomes

MAX_CELL_CHARACTERS = 1000
_FACTS = (
    *("scene_index", "view", "question_type", "template", "relation_count", "rotation_critical"),
    *("angle_deg", "hidden_objects", "blind_answer", "egocentric_answer", "layout_size", "source_index"),
)
_COLUMNS = ("question_id", "outcome", "given", "read_as", "true_answer", "question", *_FACTS, "credit")
STAMP = ",".join(_COLUMNS[:5])
_FORMULA_START = re.compile(r"(^|;)(?=[ \"]*[=+@-])")


def outcomes_csv(outcomes: Outcomes) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(_COLUMNS)
    flags = {"correct": outcomes.correct, "missing": outcomes.missing, "unparsed": outcomes.unparsed}
    flags["partial"] = outcomes.credit > 0
    for position, question in enumerate(outcomes.questions):
        outcome = next((name for name, flag in flags.items() if flag[position]), "wrong")
        given = "" if (raw := outcomes.replies.fixed.get(position)) is None else str(raw)
        row = [question.question_id, outcome, given, outcomes.answers[position], question.answer, question.text]
        row += [getattr(question, name) for name in _FACTS] + [f"{outcomes.credit[position]:.4g}"]
        writer.writerow([_as_text(cell) if isinstance(cell, str) else cell for cell in row])
    return buffer.getvalue()


def _as_text(cell: str) -> str:
    """A spreadsheet runs a cell that starts like a formula. Where it splits at ";", a cell starts there too."""
    cell = printable(cell[:MAX_CELL_CHARACTERS])
    return _FORMULA_START.sub(r"\1'", cell)
