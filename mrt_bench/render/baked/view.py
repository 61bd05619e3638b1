"""One view of a baked scene.

Each pixel's centre is shaded once. A cell is the square between four centres; where those disagree, the cell gets
more samples, which its four pixels share by tent weights. A tent spreads as widely as Cycles' filter, and one fixed
pattern in every cell leaves no grain.
"""

import math

from mrt_bench.render.baked.caches import FLOOR_WARP, SHORT_OF_ONE, blend, color_in, put
from mrt_bench.render.baked.metal import highlights, mirrored
from mrt_bench.render.baked.trace import backdrop, nearest, nearest_neighbour, surface
from mrt_bench.render.baked.world import World
from mrt_bench.render.compile import float32, inline, int64, kernel, uint64
from mrt_bench.render.rays import NOTHING, pixel_ray
from mrt_bench.render.vectors import BLACK, WHITE, Array, Vec, add, mul, scale, step, unit, vec

HORIZON = -2  # the id of a pixel so near the floor's rim that its cells need samples
MAX_MIRROR_BOUNCES = 3
CONTRAST_STEPS = (0.03, 0.08, 0.3)  # in the square root of radiance, which is near to what is displayed
CELL_SAMPLES = (2, 5, 13)
CELL_STRIDES = (1, 2, 5)  # with CELL_SAMPLES, Fibonacci lattices


@inline
def _radiance(world: World, gloss: Array, hit: tuple[int, float], origin: Vec, direction: Vec, cone: float) -> Vec:
    """Along a camera ray that stands for a cone of that angle."""
    number, distance = hit
    total, carried, footprint = BLACK, WHITE, cone * distance
    for bounce in range(MAX_MIRROR_BOUNCES):
        if number == NOTHING:
            break
        origin, solid = step(origin, direction, distance), uint64(number)
        normal, spot = surface(world.solids[solid], origin)
        if not world.materials[solid].metal:
            return add(total, mul(carried, color_in(world.skins[solid, spot[0]], spot[1], spot[2])))
        carried = mul(carried, vec(world.materials[solid].color))
        shine, weight = highlights(world, solid, origin, normal, spot, direction, footprint), world.sharp_weight
        if bounce == 0:
            shine = add(shine, color_in(gloss[solid, spot[0]], spot[1], spot[2]))
        else:  # the cache is for the camera's direction, so the mirror ray stands in for the rough lobe too
            weight += 0.85 * world.rough_weight
        total, carried = add(total, mul(carried, shine)), scale(carried, weight)
        direction, footprint = mirrored(direction, normal), 6.0 * footprint
        number, distance = nearest_neighbour(world, number, origin, direction)
    if number != NOTHING:
        return total
    return add(total, mul(carried, backdrop(world.floor, origin, direction)))


@kernel
def shade_floor(floor: Array, lens: Array, ids: Array, spots: Array, centres: Array) -> None:
    """Every pixel as if no solid stood there. The camera is upright, so a row meets the floor along one line."""
    origin, width, last = vec(lens.origin), lens.width_px, len(floor) - 1
    half, warp = float32(0.5 * last), float32(FLOOR_WARP)
    inner = float32(half * SHORT_OF_ONE)
    for y in range(lens.height_px):
        first = pixel_ray(lens, 0.5, y + 0.5)
        if first[2] > -0.02 - 2.0 / lens.focal_px:
            for x in range(width):
                put(centres[y, x], backdrop(floor, origin, pixel_ray(lens, x + 0.5, y + 0.5)))
                if ids[y, x] == NOTHING and first[2] < 2.0 / lens.focal_px:
                    ids[y, x] = HORIZON
            continue
        start = step(origin, first, -origin[2] / first[2])
        stride = scale(vec(lens.right), -origin[2] / (first[2] * lens.focal_px))
        for axis in range(2):  # `floor_spot` in single precision and a loop of its own, which compiles to vector code
            begin, move, row = float32(start[axis]), float32(stride[axis]), spots[axis]
            for x in range(width):
                coordinate = begin + move * float32(x)
                row[x] = half + inner * coordinate / math.sqrt(coordinate * coordinate + warp)
        for x in range(width):
            i, j = int(spots[1, x]), int(spots[0, x])
            cell = uint64(i), uint64(j), spots[1, x] - float32(i), spots[0, x] - float32(j)
            put(centres[y, x], (blend(floor, cell, 0), blend(floor, cell, 1), blend(floor, cell, 2)))


@kernel
def shade_solids(world: World, gloss: Array, lens: Array, ids: Array, distances: Array, centres: Array) -> None:
    for y in range(lens.height_px):
        for x in range(lens.width_px):
            if ids[y, x] >= 0:
                direction = unit(pixel_ray(lens, x + 0.5, y + 0.5))
                hit = int64(ids[y, x]), distances[y, x]
                put(centres[y, x], _radiance(world, gloss, hit, vec(lens.origin), direction, 1.0 / lens.focal_px))


@inline
def _contrast(centres: Array, y: int, x: int) -> float:
    most = 0.0
    for channel in range(3):
        a, b = centres[y, x, channel], centres[y, x + 1, channel]
        c, d = centres[y + 1, x, channel], centres[y + 1, x + 1, channel]
        low, high = min(min(a, b), min(c, d)), max(max(a, b), max(c, d))
        most = max(most, math.sqrt(high + 0.003) - math.sqrt(low + 0.003))
    return most


@kernel
def refine_cells(world: World, gloss: Array, lens: Array, ids: Array, centres: Array, pixels: Array) -> None:
    """Adds to `pixels`, a copy of `centres`, what the samples find that the centres missed."""
    origin = vec(lens.origin)
    for y in range(lens.height_px - 1):
        for x in range(lens.width_px - 1):
            corners = ids[y, x], ids[y, x + 1], ids[y + 1, x], ids[y + 1, x + 1]
            if corners[0] & corners[1] & corners[2] & corners[3] == NOTHING:
                continue
            contrast, level = _contrast(centres, y, x), -1
            for threshold in CONTRAST_STEPS:
                level += contrast > threshold
            if level < 0:
                continue
            among = 0
            for number in corners:
                among |= 1 << number if number >= 0 else 0
            samples, share = CELL_SAMPLES[level], 1.0 / CELL_SAMPLES[level]
            cone = math.sqrt(share) / lens.focal_px
            for k in range(samples):
                across, down = (k + 0.5) * share, (k * CELL_STRIDES[level] % samples + 0.5) * share
                direction = unit(pixel_ray(lens, x + 0.5 + across, y + 0.5 + down))
                color = _radiance(
                    world, gloss, nearest(world.solids, among, origin, direction), origin, direction, cone
                )
                for i in range(2):
                    for j in range(2):
                        weight = share * (down if i else 1.0 - down) * (across if j else 1.0 - across)
                        for channel in range(3):
                            pixels[y + i, x + j, channel] += weight * (color[channel] - centres[y + i, x + j, channel])


@kernel
def to_srgb(pixels: Array, table: Array, image: Array) -> None:
    """From rows of radiance with a border of one pixel, to rows of bytes without."""
    last = float32(len(table) - 1)
    for y in range(len(image)):
        source, target = pixels[y + 1, 3:], image[y]
        for x in range(len(target)):
            target[x] = table[uint64(int(min(max(source[x], float32(0.0)), float32(1.0)) * last + float32(0.5)))]
