"""A score as plain text."""

from mrt_bench.progress import printable
from mrt_bench.scoring.results import Accuracy, Score
from mrt_bench.scoring.wording import breakdowns, counted, findings, percent, span

_HEADINGS = ("Count", "Accuracy", "95% interval", "Majority", "Camera-blind")


def score_text(score: Score, other_name: str = "", *, shown: tuple[str, ...] = ("overall", "type", "size")) -> str:
    """`shown` names the breakdowns to include."""
    subset = " (a subset)" if score.run and score.run.subset else ""
    lines = [
        f"Accuracy {score.accuracy:.2%} (95% interval {span(score.interval)}): "
        f"{score.correct:,} of {counted(score.questions, f'{score.split} question')}{subset}, "
        f"{score.missing:,} missing, {score.unparsed:,} unparsed"
    ]
    rows: list[tuple[str, ...]] = []
    for key, breakdown in breakdowns(score).items():
        if key in shown:
            rows += [(), (breakdown.title, *(() if rows else _HEADINGS))]
            rows += [(f"  {printable(name)[:50]}", *_cells(group)) for name, group in breakdown.groups.items()]
    columns = 1 + len(_HEADINGS) - (score.task != "clevr")  # only 3D scenes have a camera to be blind to
    widths = [max(len(row[column]) for row in rows if len(row) > column) for column in range(columns)]
    for row in rows:
        cells = [cell.rjust(width) for cell, width in zip(row[1:], widths[1:], strict=False)]
        lines.append("  ".join([row[0].ljust(widths[0]), *cells]).rstrip() if row else "")
    if sentences := findings(score, other_name):
        lines += ["", *map(printable, sentences)]
    if score.unparsed_examples:
        lines += ["", "Examples of unparsed answers:"]
        lines += [printable(f"  {example.question_id}  {example.answer}") for example in score.unparsed_examples]
    return "\n".join(lines)


def _cells(group: Accuracy) -> tuple[str, ...]:
    references = percent(group.majority), percent(group.camera_blind)
    return f"{group.questions:,}", percent(group.accuracy), span(group.interval), *references
