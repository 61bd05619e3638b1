"""An audit as text, and as JSON."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from mrt_bench.audit.findings import CHECKS
from mrt_bench.audit.run import Audit
from mrt_bench.audit.shortcuts import Share, Shortcuts
from mrt_bench.progress import printable

SHOWN_FAULTS = 20

_SOLVERS = {
    "majority": "Majority (the commonest answer)",
    "majority_by_answer_type": "Majority within each answer type",
    "majority_by_family": "Majority within each family",
    "question_only": "Question-only (learnt on train, scored on the rest)",
    "egocentric": "Egocentric (answers in the frame of the view shown)",
    "camera_blind": "Camera-blind (commonest answer of the four frames)",
    "rarest_answer": "Rarest answer of the four frames",
}


def as_json(audit: Audit) -> dict[str, Any]:
    return {
        "ok": not audit.failed_checks,
        "failed_checks": audit.failed_checks,
        "scenes": audit.scene_counts,
        "sample": {"scenes": audit.sampled_scenes, "seed": audit.seed},
        "checks": {
            name: {"status": tally.status, "claim": CHECKS[name].claim, "unit": CHECKS[name].unit, **asdict(tally)}
            for name, tally in audit.findings.items()
        },
        "floor": audit.floor and asdict(audit.floor),
        "shortcuts": audit.shortcuts and {"split": audit.split, **asdict(audit.shortcuts)},
    }


def as_text(audit: Audit) -> str:
    return "\n".join(map(printable, _lines(audit)))


def _lines(audit: Audit) -> Iterator[str]:
    counts = ", ".join(f"{count:,} {split}" for split, count in audit.scene_counts.items())
    yield f"Audit of {audit.root}: {counts} scenes"
    yield f"Pixels are checked in a sample of {audit.sampled_scenes:,} scenes (seed {audit.seed})."
    yield ""
    for name, tally in audit.findings.items():
        claim, unit, needs = CHECKS[name]
        extent = f"{tally.checked:,} {unit}" if tally.checked else f"needs {needs}"
        if tally.failed:
            yield f"  FAILED   {name:<10} {claim} ({extent}; faults: {tally.failed:,})"
        else:
            yield f"  {tally.status:<8} {name:<10} {claim} ({extent})"
        yield from (f"           - {fault}" for fault in tally.faults[:SHOWN_FAULTS])
        if tally.failed > SHOWN_FAULTS:
            yield f"           and {tally.failed - SHOWN_FAULTS:,} more; --json names up to {len(tally.faults):,}"
    if floor := audit.floor:
        yield f"{'':22}strongest pattern: {floor.amplitude:.2%} of its brightness, p = {floor.p_value:.2g}"
    yield ""
    if audit.shortcuts:
        yield from _shortcut_lines(audit.shortcuts, audit.split)
    else:
        yield f"No shortcuts were measured: the {audit.split or 'whole'} set has no questions with answers."
    yield ""
    yield f"FAILED: {', '.join(audit.failed_checks)}" if audit.failed_checks else "No check failed."


def _shortcut_lines(shortcuts: Shortcuts, split: str | None) -> Iterator[str]:
    yield f"Shortcuts, on {shortcuts.questions:,} questions ({split or 'all splits'})"
    yield from (_row(_SOLVERS[name], share) for name, share in shortcuts.scores.items())
    yield ""
    yield "Hidden objects"
    yield _row("Questions that depend on one hidden in their view", shortcuts.depend_on_hidden_object)
    yield _row("Accuracy within reach from the visible objects", shortcuts.within_reach)
    yield ""
    yield "Rotation-critical questions"
    yield _row("All families", shortcuts.rotation_critical)
    yield from (_row(family, share) for family, share in shortcuts.rotation_critical_by_family.items())


def _row(label: str, share: Share) -> str:
    if share.share is None:
        return f"  {label:<54}   n/a"
    return f"  {label:<54}{share.share:6.1%}  {share.count:,} of {share.questions:,}"
