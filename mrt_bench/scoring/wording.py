"""A score in words, the same in the terminal, the report and the leaderboard."""

from typing import NamedTuple

from mrt_bench.scoring.bootstrap import Interval
from mrt_bench.scoring.marking import CONSENSUS, MARKINGS
from mrt_bench.scoring.metrics import SECTOR_DEG
from mrt_bench.scoring.results import Accuracy, Score

UNKNOWN = "n/a"
_CRITICAL_NOTE = (
    "A question is rotation-critical if no answer holds from more than half of the sides where it makes sense."
)


class Breakdown(NamedTuple):
    title: str
    groups: dict[str, Accuracy]
    note: str = ""


def percent(share: float | None) -> str:
    return UNKNOWN if share is None else f"{share:.1%}"


def span(interval: Interval | None, sign: str = "") -> str:
    return UNKNOWN if interval is None else f"{100 * interval[0]:{sign}.1f} to {100 * interval[1]:{sign}.1f}"


def by_consensus(score: Score) -> bool:
    return MARKINGS[score.task] is CONSENSUS


def counted(count: float, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def breakdowns(score: Score) -> dict[str, Breakdown]:
    """Those that the data set allows."""
    critical = {"rotation-critical": score.rotation_critical} if score.rotation_critical else {}
    every = {
        "overall": Breakdown(
            "Questions",
            {"all": score, **critical},
            _CRITICAL_NOTE if critical else "",
        ),
        "type": Breakdown(
            "Answer type" if by_consensus(score) else "Question type",
            {name.replace("_", " "): group for name, group in score.by_type.items()},
        ),
        "relations": Breakdown("Relations", score.by_relations, "How many spatial relations the question holds."),
        "size": Breakdown("Layout size", score.by_size, "How many modules the question's layout has."),
        "angle": Breakdown(
            "Angle from canonical",
            {angle_label(int(middle)): group for middle, group in score.by_angle.items()},
            f"Where the given view's camera stands, in sectors of {SECTOR_DEG}°, anticlockwise as seen from above.",
        ),
        "occlusion": Breakdown("Hidden objects", score.by_occlusion, "How many objects the given view all but hides."),
        "family": Breakdown("Family", score.by_family),
    }
    if score.by_size:  # the others would repeat its groups
        every = {key: every[key] for key in ("overall", "size")}
    return {key: breakdown for key, breakdown in every.items() if breakdown.groups}


def angle_label(angle_deg: int) -> str:
    return f"{angle_deg}°" if angle_deg in (0, 180) else f"{angle_deg:+}°"


def findings(score: Score, other_name: str = "") -> list[str]:
    """The sentences that follow the headline."""
    lines = []
    if by_consensus(score):
        lines.append("Consensus accuracy: an answer earns 0.3 for each of ten people who gave it, and 1 from four on.")
    if run := score.run:
        model = f" of {run.model}" if run.model else ""
        control = f" This is the {run.control} control, not the task itself." if run.control else ""
        lines.append(f"From the {run.harness} log{model}, with prompt version {run.prompt_version}.{control}")
        if run.subset:
            how = "picked by the run" if run.subset.seed is None else f"balanced, from seed {run.subset.seed}"
            lines.append(f"Subset: {score.questions:,} of {run.subset.split_questions:,} questions, {how}.")
    if score.missing:
        cause = " Only an answer on a question's fixed view is scored." if score.other_view_answers else ""
        lines.append(f"Missing: {counted(score.missing, 'answer')}, counted as wrong.{cause}")
    if score.unparsed:
        lines.append(f"Unparsed: {counted(score.unparsed, 'answer')}, counted as wrong.")
    if (errors := score.egocentric_errors) and errors.errors:
        lines.append(
            f"Egocentric errors: {errors.egocentric:,} of {counted(errors.errors, 'readable wrong answer')} "
            f"({percent(errors.share)}) would be right from the view given."
        )
    if views := score.consistency:
        lines.append(
            f"Consistency: {percent(views.consistent)} of the {counted(views.questions, 'question')} answered on "
            f"several views got one answer throughout. Two views agree {percent(views.pairwise)} of the time, "
            f"and {percent(views.accuracy)} of those {views.answers:,} answers are right."
        )
    if other := score.against:
        gaps = f", {other.missing:,} missing, {other.unparsed:,} unparsed" if other.missing or other.unparsed else ""
        ahead = (
            "More credit here: {:,}; there: {:,}."
            if by_consensus(score)
            else "Right only here: {:,}; only there: {:,}."
        )
        lines.append(
            f"Against {other_name} ({percent(other.accuracy)}{gaps}): {100 * other.difference:+.1f} points, "
            f"95% interval {span(other.interval, '+')}. "
            + ahead.format(other.only_this_correct, other.only_other_correct)
        )
    return lines
