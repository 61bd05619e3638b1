"""CLEVR Mental Rotation Tests: render the data, generate questions, score predictions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mrt_bench.dataset.loader import load as load
    from mrt_bench.questions.record import ANSWERS as ANSWERS
    from mrt_bench.scoring.scorer import score as score

__version__ = "0.1.0"

# Imported on first use, so that a command's --help loads no NumPy.
_LAZY = {
    "load": "mrt_bench.dataset.loader",
    "score": "mrt_bench.scoring.scorer",
    "ANSWERS": "mrt_bench.questions.record",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return [*globals(), *_LAZY]
