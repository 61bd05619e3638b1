"""The floor's cache: shadows first, and later the light that the solids throw back."""

import math

from mrt_bench.render.baked.bounce import ALPHA_AFTER_DIFFUSE, scattered_radiance
from mrt_bench.render.baked.caches import LIFT, SHORT_OF_ONE, color_in, floor_coordinate, put
from mrt_bench.render.baked.lights import blockers, falloff, unshaded_share
from mrt_bench.render.baked.trace import nearest
from mrt_bench.render.baked.world import World
from mrt_bench.render.compile import inline, kernel
from mrt_bench.render.solids import CONE, CUBE, MISS, SPHERE, hit_distance, to_local
from mrt_bench.render.vectors import BLACK, Array, Vec, add, around, dot, scale, step, sub, turn, unit, vec
from mrt_bench.scenes.look import EDGE_ROUNDING

TILE = 6
MAX_PATCH = 0.2
RAYS_PER_ROOT_STERADIAN = 14.0
FAR = 25.0  # from the origin; no solid lights the floor this far out


@inline
def _in_the_open(solids: Array, point: Vec) -> Vec:
    """A node under a solid is moved out to its foot, or black would bleed from it."""
    for number in range(len(solids)):
        solid = solids[number]
        if solid.kind == SPHERE:
            continue
        x, y, z = to_local(solid, point)
        foot = solid.half_width * (1.0 if solid.kind == CONE else 1.0 - 0.5 * EDGE_ROUNDING) + LIFT
        extent = max(abs(x), abs(y)) if solid.kind == CUBE else math.sqrt(x * x + y * y)
        if extent < foot:
            grow = foot / max(extent, 1e-9)
            return add(vec(solid.centre), turn((x * grow, y * grow, z), solid.cos, solid.sin))
    return point


@kernel
def bake_floor_direct(world: World, coordinates: Array) -> None:
    floor, solids, nodes = world.floor, world.solids, len(coordinates)
    for i in range(nodes):
        coordinates[i] = floor_coordinate(i, nodes)
    floor[:] = 0.0
    for k in range(len(world.lights)):
        light = world.lights[k]
        color = scale(vec(light.intensity), world.floor_albedo / math.pi)
        for top in range(0, nodes, TILE):
            for left in range(0, nodes, TILE):
                bottom, right = min(top + TILE, nodes), min(left + TILE, nodes)
                x0, y0, x1, y1 = coordinates[left], coordinates[top], coordinates[right - 1], coordinates[bottom - 1]
                slack = 0.5 * math.sqrt((x1 - x0) ** 2 + (y1 - y0) ** 2)
                patch = min(0.6 * (x1 - x0) / TILE, MAX_PATCH), min(0.6 * (y1 - y0) / TILE, MAX_PATCH)
                near = blockers(solids, (1 << len(solids)) - 1, light, (0.5 * (x0 + x1), 0.5 * (y0 + y1), 0.0), slack)
                for i in range(top, bottom):
                    for j in range(left, right):
                        point = coordinates[j], coordinates[i], LIFT
                        direction, irradiance, _ = falloff(light, sub(vec(light.position), point))
                        irradiance *= direction[2]
                        if near:
                            among = blockers(solids, near, light, point, patch[0] + patch[1])
                            irradiance *= unshaded_share(solids, among, light, point, patch)
                        for channel in range(3):
                            floor[i, j, channel] += color[channel] * irradiance


@inline
def _light_from(world: World, number: int, point: Vec, salt: int) -> Vec:
    """Irradiance from one solid, by rays into the cone of its bounding sphere."""
    solids = world.solids
    to_centre = sub(vec(solids[number].centre), point)
    sine_squared = solids[number].bound_radius ** 2 / dot(to_centre, to_centre)
    axis, depth = unit(to_centre), 1.0 - math.sqrt(max(0.0, 1.0 - sine_squared))
    solid_angle = 2.0 * math.pi * depth
    rays = 1 + int(RAYS_PER_ROOT_STERADIAN * math.sqrt(solid_angle))
    others = 0
    for other in range(len(solids)):
        to_other = sub(vec(solids[other].centre), point)
        along = dot(to_other, axis)
        reach = solids[other].bound_radius + solids[number].bound_radius
        if other != number and 0.0 < along < dot(to_centre, axis) and dot(to_other, to_other) - along**2 < reach**2:
            others |= 1 << other
    total = BLACK
    for k in range(rays):
        cos, sin = world.spiral[k + salt]
        direction = around(axis, 1.0 - depth * (k + 0.5) / rays, cos, sin)
        if direction[2] <= 0.0:
            continue
        distance = hit_distance(solids[number], point, direction)
        if distance < MISS and nearest(solids, others, point, direction)[1] > distance:
            radiance = scattered_radiance(world, (number, distance), point, direction, ALPHA_AFTER_DIFFUSE, k + salt)
            total = step(total, radiance, direction[2])
    return scale(total, solid_angle / rays)


@kernel
def bake_floor_bounce(world: World, bounce: Array) -> None:
    nodes = len(bounce)
    for i in range(nodes):
        for j in range(nodes):
            point, total = (floor_coordinate(j, nodes), floor_coordinate(i, nodes), LIFT), BLACK
            if dot(point, point) < FAR * FAR:
                point = _in_the_open(world.solids, point)
                for number in range(len(world.solids)):
                    total = add(total, _light_from(world, number, point, 7 * (i % 3 * 3 + j % 3)))
            put(bounce[i, j], scale(total, world.floor_albedo / math.pi))


@kernel
def add_to_floor(floor: Array, bounce: Array) -> None:
    spacing = SHORT_OF_ONE / (len(floor) - 1)
    for i in range(len(floor)):
        for j in range(len(floor)):
            color = color_in(bounce, i * spacing, j * spacing)
            for channel in range(3):
                floor[i, j, channel] += color[channel]
