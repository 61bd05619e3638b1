"""Progress on standard error: a bar on a terminal, sparse log lines elsewhere."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

LOG_INTERVAL_S = 30.0


def printable(text: object) -> str:
    """Users' text, unable to break a line or steer a terminal."""
    return "".join(character if character.isprintable() else " " for character in str(text))


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def format_duration(seconds: float) -> str:
    for unit, unit_s in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * unit_s:
            return f"{seconds / unit_s:.1f} {unit}"
    return f"{seconds:.0f} s"


def format_size(size_bytes: float) -> str:
    for unit, unit_bytes in (("GB", 1e9), ("MB", 1e6)):
        if size_bytes >= unit_bytes:
            return f"{size_bytes / unit_bytes:,.1f} {unit}"
    return f"{size_bytes / 1e3:.0f} kB"


@contextmanager
def progress(label: str, total: int, unit: str) -> Iterator[Callable[[int], None]]:
    """Yields a function to call with the number of units just finished."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        # One Blender job can outlast rich's default window of 30 s, which would blank the ETA.
        with Progress(*columns, unit, console=Console(stderr=True), speed_estimate_period=1800) as bar:
            task = bar.add_task(label, total=total)
            yield lambda count: bar.advance(task, count)
        return

    started = logged = time.monotonic()
    done = 0

    def advance(count: int) -> None:
        nonlocal done, logged
        done += count
        now = time.monotonic()
        if done and now - logged >= LOG_INTERVAL_S:
            logged = now
            left = format_duration((now - started) * (total - done) / done)
            note(f"{label}: {done:,}/{total:,} {unit}, ETA {left}")

    note(f"{label}: 0/{total:,} {unit}")
    yield advance
