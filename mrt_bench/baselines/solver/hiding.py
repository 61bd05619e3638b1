"""Where an object that the view does not show could stand."""

from collections.abc import Iterable, Sequence

import numpy as np

from mrt_bench.baselines.solver.detector import CELL_PX
from mrt_bench.baselines.solver.perception import Floats, Perceived
from mrt_bench.scenes.objects import ATTRIBUTES, HALF_WIDTH, SceneObject
from mrt_bench.scenes.relations import directions
from mrt_bench.scenes.sampling import MIN_GAP
from mrt_bench.scenes.scene import Scene

GRID_REACH, GRID_STEPS = 5.0, 40
SPOTS_PER_SIZE = 8
SIZES = ATTRIBUTES["size"]
DENSITY_SHAPE = (len(SIZES), GRID_STEPS, GRID_STEPS)
COVER_SHARPNESS = 8  # an object is missed with its covered share to this power

_EDGES = np.linspace(-GRID_REACH, GRID_REACH, GRID_STEPS + 1)
_MIDDLES = (_EDGES[1:] + _EDGES[:-1]) / 2
_SPOTS = np.stack(np.meshgrid(_MIDDLES, _MIDDLES, indexing="ij"), 2).reshape(-1, 2)
_CORNERS = np.stack(np.meshgrid(*[(-0.7, 0.7)] * 3), 3).reshape(-1, 3)
_PROBES = np.concatenate([_CORNERS, np.eye(3), -np.eye(3)]) + np.array([0, 0, 1])  # in half-widths from the foot


def in_canonical_frame(scene: Scene) -> Floats:
    """[object, xy]"""
    assert scene.canonical_azimuth_deg is not None
    axes = directions(scene.canonical_azimuth_deg)
    return np.array([thing.position[:2] for thing in scene.objects]) @ np.array([axes["front"], axes["right"]]).T


def object_density(scenes: Iterable[Scene]) -> Floats:
    """[size, x, y]: how many objects a scene has in each square of the floor, on average."""
    counts, total = np.zeros(DENSITY_SHAPE), 0
    for scene in scenes:
        squares = (np.searchsorted(_EDGES, in_canonical_frame(scene)) - 1).clip(0, GRID_STEPS - 1)
        np.add.at(counts, ([SIZES.index(thing.size) for thing in scene.objects], *squares.T), 1)
        total += 1
    return counts / total


def hiding_places(seen: Perceived, things: Sequence[SceneObject], density: Floats) -> dict[str, tuple[float, Floats]]:
    """For each size: the odds that such an object is hidden, and some equally likely spots for it."""
    columns, rows = (-(-side // CELL_PX) for side in seen.size_px)
    cover_depth = np.pad(np.full((rows, columns), np.inf), 1)  # the border is what lies outside the picture
    depths = seen.to_px(np.reshape([(*each.xy, 0) for each in seen.detections], (-1, 3)))[:, 2]
    for detection, foot_depth in zip(seen.detections, depths, strict=True):
        cover_depth[tuple(detection.cells.T + 1)] = foot_depth
    places = {}
    for size, usual in zip(SIZES, density, strict=True):
        odds = usual.ravel().copy()
        for thing in things:
            odds[np.hypot(*(_SPOTS - thing.position[:2]).T) < HALF_WIDTH[size] + thing.half_width + MIN_GAP] = 0
        spots, odds = _SPOTS[odds > 0], odds[odds > 0]
        probes = np.pad(spots, ((0, 0), (0, 1))) + HALF_WIDTH[size] * _PROBES[:, None]
        x, y, depth = seen.to_px(probes).transpose(2, 0, 1)
        cells = (y / CELL_PX + 1).clip(0, rows + 1).astype(int), (x / CELL_PX + 1).clip(0, columns + 1).astype(int)
        cumulative = np.cumsum(odds * (cover_depth[cells] < depth).mean(0) ** COVER_SHARPNESS)
        if len(spots) and cumulative[-1] > 0:
            quantiles = (np.arange(SPOTS_PER_SIZE) + 0.5) / SPOTS_PER_SIZE
            places[size] = cumulative[-1], spots[np.searchsorted(cumulative, quantiles * cumulative[-1])]
    return places
