"""The checks, and the running record of what each has found."""

from dataclasses import dataclass, field
from typing import NamedTuple

MAX_NAMED_FAULTS = 10_000  # per check, so that memory stays flat on a set that is wrong throughout


class Check(NamedTuple):
    claim: str
    unit: str
    needs: str  # what a set lacks when the check is skipped


CHECKS = {
    "checksums": Check("every shard matches its checksum", "shards", "shards"),
    "records": Check("every record can be read and lies where it says", "scenes", "sound shards"),
    "splits": Check("no scene is in two splits", "scenes", "scene graphs"),
    "touching": Check("no objects touch", "scenes", "scene graphs"),
    "poses": Check("cameras lie on the common orbit", "scenes", "scenes made by mrt-render"),
    "visible": Check("the canonical view shows every object", "scenes", "rendered scenes at least 80 pixels wide"),
    "answers": Check("every answer follows from its program", "questions", "answers, programs and scene graphs"),
    "flags": Check("flags and solver answers follow from the program", "questions", "programs and scene graphs"),
    "ids": Check("every id matches its question's content", "questions", "questions made by mrt-questions"),
    "views": Check("every question has a fair view", "questions", "questions"),
    "strict": Check("questions need a rotation and hide no object", "questions", "questions of policy strict"),
    "images": Check("sampled images decode at the set's size", "images", "images"),
    "cameras": Check("sampled cameras agree with the pixels", "images", "cameras, and images at least 80 pixels wide"),
    "boxes": Check("sampled boxes and pixel counts match a new ray pass", "views", "scenes made by mrt-render"),
    "marker": Check("sampled scorable views show the marker", "views", "a marker"),
    "floor": Check(
        "the floor's brightness hides the canonical direction", "scenes", "20 sampled scenes with images and cameras"
    ),
}


@dataclass
class Tally:
    checked: int = 0
    failed: int = 0
    faults: list[str] = field(default_factory=list)

    @property
    def status(self) -> str:
        return "failed" if self.failed else "passed" if self.checked else "skipped"


class Findings(dict[str, Tally]):
    def __init__(self) -> None:
        super().__init__({name: Tally() for name in CHECKS})

    def record(self, check: str, subject: str, fault: str | None) -> None:
        """Counts one thing as checked."""
        self._add(check, Tally(1, 1, [f"{subject}: {fault}"]) if fault else _ONE_SOUND)

    def merge(self, other: "Findings") -> None:
        for check, tally in other.items():
            self._add(check, tally)

    def _add(self, check: str, more: Tally) -> None:
        tally = self[check]
        tally.checked += more.checked
        if more.failed:
            tally.failed += more.failed
            tally.faults += more.faults[: MAX_NAMED_FAULTS - len(tally.faults)]


_ONE_SOUND = Tally(1)
