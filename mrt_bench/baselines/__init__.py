"""Reference models, and the loop that trains them. Only running one imports torch."""

from typing import Any


def __getattr__(name: str) -> Any:
    if name != "fit":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from mrt_bench.baselines.custom import fit

    return fit
