"""Where a point lies in a cache, and what the cache holds there.

The floor's cache is a grid over the whole plane that is densest in the middle. A solid's cache, its skin, is a cube
map indexed by position plus normal, which gives rounded edges their share of nodes.
"""

import math

from mrt_bench.render.compile import float32, float64, inline, kernel, uint64
from mrt_bench.render.solids import CONE, SPHERE, from_core
from mrt_bench.render.vectors import Array, Vec, add, dot, scale, step, turn, unit, vec
from mrt_bench.scenes.look import EDGE_ROUNDING
from mrt_bench.scenes.objects import MARKER_HEIGHT, MARKER_RADIUS

FLOOR_WARP = 30.0
SHORT_OF_ONE = 1.0 - 1e-5  # keeps a look-up's second node within the grid
LIFT = 1e-3  # off a surface, so that rays do not meet it again

Spot = tuple[int, float, float]  # face, row, column; the last two from 0 to 1


@inline
def floor_spot(coordinate: float) -> float:
    return 0.5 + 0.5 * SHORT_OF_ONE * coordinate / math.sqrt(coordinate * coordinate + FLOOR_WARP)


@inline
def floor_coordinate(node: float, nodes: int) -> float:
    warped = (2.0 * node / (nodes - 1) - 1.0) * SHORT_OF_ONE
    return warped * math.sqrt(FLOOR_WARP / (1.0 - warped * warped))


@inline
def grid_cell(row: float, column: float, nodes: int) -> tuple[int, int, float, float]:
    """The node before a spot, and how far past it the spot lies. Unsigned indices skip numba's test for negatives."""
    row, column = row * (nodes - 1), column * (nodes - 1)
    i, j = int(row), int(column)
    return uint64(i), uint64(j), float32(row - i), float32(column - j)


@inline
def blend(grid: Array, cell: tuple[int, int, float, float], channel: int) -> float:
    i, j, down, across = cell
    below, beside = i + uint64(1), j + uint64(1)
    upper = grid[i, j, channel] + across * (grid[i, beside, channel] - grid[i, j, channel])
    lower = grid[below, j, channel] + across * (grid[below, beside, channel] - grid[below, j, channel])
    return upper + down * (lower - upper)


@inline
def color_in(grid: Array, row: float, column: float) -> Vec:
    cell = grid_cell(row, column, len(grid))
    return float64(blend(grid, cell, 0)), float64(blend(grid, cell, 1)), float64(blend(grid, cell, 2))


@inline
def skin_spot(solid: Array, local: Vec, local_normal: Vec) -> Spot:
    if solid.kind == CONE:
        x, y, z = local[0] / MARKER_RADIUS, local[1] / MARKER_RADIUS, local[2] / MARKER_HEIGHT + 0.5
    else:
        x, y, z = step(local, local_normal, solid.half_width)
    if abs(z) >= max(abs(x), abs(y)):
        face, major, row, column = 4, z, x, y
    elif abs(x) >= abs(y):
        face, major, row, column = 0, x, y, z
    else:
        face, major, row, column = 2, y, z, x
    half = 0.5 * SHORT_OF_ONE / abs(major)
    return uint64(face + (major < 0.0)), 0.5 + row * half, 0.5 + column * half


@kernel
def fill_skin_nodes(nodes: Array) -> None:
    """The inverse of `skin_spot`: [kind, face, row, column] -> position at a half-width of 1, then the normal."""
    size = nodes.shape[2]
    for kind in range(len(nodes)):
        for face in range(6):
            for i in range(size):
                for j in range(size):
                    major, row, column = 1.0 - 2.0 * (face & 1), 2.0 * i / (size - 1) - 1, 2.0 * j / (size - 1) - 1
                    key = (
                        (major, row, column) if face < 2 else (column, major, row) if face < 4 else (row, column, major)
                    )
                    position, normal = _cone_node(key) if kind == CONE else _rounded_node(kind, unit(key))
                    for axis in range(3):
                        nodes[kind, face, i, j, axis] = position[axis]
                        nodes[kind, face, i, j, 3 + axis] = normal[axis]


@inline
def _rounded_node(kind: int, key: Vec) -> tuple[Vec, Vec]:
    if kind == SPHERE:
        return key, key
    # Position plus normal lies on the same shape grown by 1, so walk in to that along the key.
    distance, normal = 4.0, key
    for _ in range(12):
        offset = from_core(kind, 1.0 - EDGE_ROUNDING, scale(key, distance))
        normal = unit(offset)
        distance -= (dot(offset, normal) - 1.0 - EDGE_ROUNDING) / dot(normal, key)
    return step(scale(key, distance), normal, -1.0), normal


@inline
def _cone_node(key: Vec) -> tuple[Vec, Vec]:
    x, y, z = key[0] + 1e-6, key[1], max(key[2], 0.01)
    radius, tallness = math.sqrt(x * x + y * y), MARKER_HEIGHT / MARKER_RADIUS
    position = scale((x, y, z * tallness), 1.0 / (radius + z))
    return add(position, (0.0, 0.0, -0.5 * tallness)), unit((x, y, radius / tallness))


@inline
def node_in_world(solid: Array, node: Array) -> tuple[Vec, Vec]:
    """A point just off the surface, and the normal there."""
    normal = turn((node[3], node[4], node[5]), solid.cos, solid.sin)
    point = step(vec(solid.centre), turn(vec(node), solid.cos, solid.sin), solid.half_width)
    return step(point, normal, LIFT), normal


@inline
def put(texel: Array, color: Vec) -> None:
    texel[0], texel[1], texel[2] = color
