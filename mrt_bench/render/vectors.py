"""Three-vectors and colours as tuples, which compile to registers."""

import math
from typing import Any

from mrt_bench.render.compile import inline

Vec = tuple[float, float, float]
Array = Any  # an array or one of its records, as a kernel sees it

BLACK = (0.0, 0.0, 0.0)
WHITE = (1.0, 1.0, 1.0)


@inline
def vec(values: Array) -> Vec:
    return values[0], values[1], values[2]


@inline
def add(a: Vec, b: Vec) -> Vec:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inline
def sub(a: Vec, b: Vec) -> Vec:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def mul(a: Vec, b: Vec) -> Vec:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@inline
def scale(a: Vec, factor: float) -> Vec:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inline
def step(a: Vec, b: Vec, factor: float) -> Vec:
    """a + factor × b"""
    return a[0] + b[0] * factor, a[1] + b[1] * factor, a[2] + b[2] * factor


@inline
def dot(a: Vec, b: Vec) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def cross(a: Vec, b: Vec) -> Vec:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def around(axis: Vec, height: float, cos: float, sin: float) -> Vec:
    """The unit vector that reaches `height` along a unit axis, turned about it from the horizontal."""
    level = unit((-axis[1], axis[0] + 1e-9, 0.0))
    radius = math.sqrt(max(0.0, 1.0 - height * height))
    return step(step(scale(axis, height), level, radius * cos), cross(axis, level), radius * sin)


@inline
def unit(a: Vec) -> Vec:
    return scale(a, 1.0 / math.sqrt(dot(a, a)))


@inline
def turn(a: Vec, cos: float, sin: float) -> Vec:
    """Anticlockwise about z."""
    return a[0] * cos - a[1] * sin, a[0] * sin + a[1] * cos, a[2]


@inline
def clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
