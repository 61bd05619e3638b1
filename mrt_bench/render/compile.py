"""How kernels are compiled and cached."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.cpython.unsafe.numbers import trailing_zeros

from mrt_bench import __file__ as package_file

Function = TypeVar("Function", bound=Callable[..., Any])

# numba's casts and bit count, typed as the plain numbers that they are inside a kernel.
int64, uint64, lowest_bit = (cast(Callable[[float], int], f) for f in (numba.int64, numba.uint64, trailing_zeros))
float32, float64 = (cast(Callable[[float], float], f) for f in (numba.float32, numba.float64))


def _cache_dir() -> Path:
    """Outside the package, which may be read-only, and named after all sources that kernels take in.

    numba notices a change only in a kernel's own file, not in the functions and constants that it uses.
    """
    package = Path(package_file).parent
    sources = [*sorted((package / "render").rglob("*.py")), *sorted((package / "scenes").glob("*.py"))]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]
    return Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("mrt-bench")) / digest


CACHE_DIR = _cache_dir()

# No kernel allocates, so counting references to their arrays (numba's runtime) would be pure cost.
_OPTIONS: dict[str, Any] = {"fastmath": True, "error_model": "numpy", "_nrt": False}


def kernel(function: Function) -> Function:
    """For a function that Python calls: compiled on first use and cached on disk."""
    before, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(CACHE_DIR)  # type: ignore[attr-defined]
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = before  # type: ignore[attr-defined]


def inline(function: Function) -> Function:
    """For a function that only kernels call."""
    options = {**_OPTIONS, "forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(**options)(function))
