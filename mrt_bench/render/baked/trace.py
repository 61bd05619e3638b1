"""Finding what a ray meets."""

from mrt_bench.render.baked.caches import Spot, color_in, floor_spot, skin_spot
from mrt_bench.render.baked.world import SECTORS, World
from mrt_bench.render.compile import inline, lowest_bit, uint64
from mrt_bench.render.rays import NOTHING
from mrt_bench.render.solids import MISS, hit_distance, local_normal, to_local
from mrt_bench.render.vectors import BLACK, Array, Vec, turn
from mrt_bench.scenes.look import FLOOR_RADIUS


@inline
def sector(direction: Vec) -> int:
    """Which way a ray heads over the floor, found without trigonometry."""
    along = direction[0] / (abs(direction[0]) + abs(direction[1]) + 1e-9)
    return uint64(int((along + 1.0) * (SECTORS // 4)) + (SECTORS // 2) * (direction[1] < 0.0))


@inline
def nearest(solids: Array, among: int, origin: Vec, direction: Vec) -> tuple[int, float]:
    """The first solid of a bit mask on the ray, and its distance. No solid reaches under the floor."""
    found, least = NOTHING, MISS
    while among:
        number = lowest_bit(among)
        among &= among - 1
        distance = hit_distance(solids[uint64(number)], origin, direction)
        if distance < least:
            found, least = number, distance
    return found, least


@inline
def nearest_neighbour(world: World, number: int, origin: Vec, direction: Vec) -> tuple[int, float]:
    """For a ray that leaves the solid `number`."""
    return nearest(world.solids, world.neighbours[uint64(number), sector(direction)], origin, direction)


@inline
def surface(solid: Array, point: Vec) -> tuple[Vec, Spot]:
    """The normal at a point of a solid, and the point's spot on its skin."""
    local = to_local(solid, point)
    normal = local_normal(solid, local)
    return turn(normal, solid.cos, solid.sin), skin_spot(solid, local, normal)


@inline
def backdrop(floor: Array, origin: Vec, direction: Vec) -> Vec:
    """The floor or the black sky, for a ray that meets no solid."""
    if direction[2] > -1e-9:
        return BLACK
    distance = -origin[2] / direction[2]
    x, y = origin[0] + distance * direction[0], origin[1] + distance * direction[1]
    if x * x + y * y > FLOOR_RADIUS**2:
        return BLACK
    return color_in(floor, floor_spot(y), floor_spot(x))
