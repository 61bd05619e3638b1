"""The grid world and its pictures."""

from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

COLORS = ("red", "green", "blue")  # in the order of the channels
SHAPES = ("circle", "square", "triangle")
CELLS = 3  # to a side
CELL_PX = 10
RESOLUTION_PX = (CELLS * CELL_PX, CELLS * CELL_PX)
EMPTY_SHARE = 0.2
WIDTHS_PX = (5.0, 7.5)
WIDTH_NOISE = 0.1
CHANNEL_NOISE = 0.2
_SAMPLES = 4  # to a pixel's side


class Figure(NamedTuple):
    """It lies in the middle of its cell."""

    row: int  # from the top
    column: int
    color: str
    shape: str
    width_px: float  # and height
    rgb: tuple[int, ...]


Grid = tuple[Figure, ...]


def sample_grid(rng: Random) -> Grid:
    cells = [(row, column) for row in range(CELLS) for column in range(CELLS) if rng.random() >= EMPTY_SHARE]
    return tuple(_sample_figure(rng, *cell) for cell in cells)


def _sample_figure(rng: Random, row: int, column: int) -> Figure:
    color, shape = rng.choice(COLORS), rng.choice(SHAPES)
    width_px = rng.choice(WIDTHS_PX) * (1 + rng.uniform(-WIDTH_NOISE, WIDTH_NOISE))
    levels = ((channel == color) + rng.uniform(-CHANNEL_NOISE, CHANNEL_NOISE) for channel in COLORS)
    rgb = tuple(round(255 * min(max(level, 0.0), 1.0)) for level in levels)
    return Figure(row, column, color, shape, round(width_px, 2), rgb)


def _covering_widths_px() -> dict[str, NDArray[np.float64]]:
    """[sample, y, x] -> the least width at which the shape covers that point of its cell."""
    steps_px = (np.arange(CELL_PX) + (np.arange(_SAMPLES)[:, None] + 0.5) / _SAMPLES) - CELL_PX / 2
    x, y = np.abs(steps_px)[None, :, None, :], steps_px[:, None, :, None]
    half_widths = np.hypot(x, y), np.maximum(x, np.abs(y)), np.maximum(y, 2 * x - y)  # the triangle points up
    return {shape: 2 * half.reshape(-1, CELL_PX, CELL_PX) for shape, half in zip(SHAPES, half_widths, strict=True)}


_COVERING_WIDTHS_PX = _covering_widths_px()


def draw(grid: Grid) -> NDArray[np.uint8]:
    """[y, x, RGB], on black and with smoothed edges."""
    cells = np.zeros((CELLS, CELLS, CELL_PX, CELL_PX, 3), np.uint8)
    if grid:
        rows, columns, _, shapes, widths_px, colors = zip(*grid, strict=True)
        inside = np.array([_COVERING_WIDTHS_PX[shape] for shape in shapes]) <= np.reshape(widths_px, (-1, 1, 1, 1))
        cells[rows, columns] = np.rint(inside.mean(1)[..., None] * np.reshape(colors, (-1, 1, 1, 3)))
    return cells.swapaxes(1, 2).reshape(*RESOLUTION_PX, 3)
