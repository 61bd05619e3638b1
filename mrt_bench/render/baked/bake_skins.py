"""The solids' caches: direct and bounced light on rubber, and for each view the rough lobe of metal."""

import math

from mrt_bench.render.baked.bounce import ALPHA_AFTER_DIFFUSE, ALPHA_AFTER_ROUGH, scattered_radiance
from mrt_bench.render.baked.caches import SHORT_OF_ONE, color_in, node_in_world, put
from mrt_bench.render.baked.lights import blockers, falloff, soft_cosine, unshaded_share
from mrt_bench.render.baked.metal import lobe_ray
from mrt_bench.render.baked.trace import nearest_neighbour
from mrt_bench.render.baked.world import World
from mrt_bench.render.compile import kernel
from mrt_bench.render.vectors import BLACK, Array, Vec, add, around, dot, mul, scale, step, sub, unit, vec

GLOSS_RAYS = 13


@kernel
def bake_skins_direct(world: World, nodes: Array) -> None:
    solids, size = world.solids, nodes.shape[2]
    for number in range(len(solids)):
        solid, material = solids[number], world.materials[number]
        others = (1 << len(solids)) - 1 - (1 << number)
        for k in range(len(world.lights)):
            light = world.lights[k]
            near = blockers(solids, others, light, vec(solid.centre), solid.bound_radius)
            color = scale(mul(vec(light.intensity), vec(material.color)), 1.0 / math.pi)
            for face in range(6):
                for i in range(size):
                    for j in range(size):
                        point, normal = node_in_world(solid, nodes[solid.kind, face, i, j])
                        direction, irradiance, half_angle = falloff(light, sub(vec(light.position), point))
                        cosine, share = dot(direction, normal), 1.0
                        if near and cosine > -0.3:
                            share = unshaded_share(
                                solids, blockers(solids, near, light, point, 0.0), light, point, (0.0, 0.0)
                            )
                        texel = world.skins[number, face, i, j]
                        if material.metal:
                            texel[k] = share
                        else:
                            for channel in range(3):
                                texel[channel] += color[channel] * irradiance * share * soft_cosine(cosine, half_angle)


@kernel
def bake_skins_bounce(world: World, nodes: Array, rays: int, bounce: Array) -> None:
    size = nodes.shape[2]
    for number in range(len(world.solids)):
        solid, material = world.solids[number], world.materials[number]
        if material.metal:
            continue
        for face in range(6):
            for i in range(size):
                for j in range(size):
                    point, normal = node_in_world(solid, nodes[solid.kind, face, i, j])
                    point, total = (point[0], point[1], max(point[2], 1e-4)), BLACK
                    for k in range(rays):
                        cos, sin = world.spiral[k]
                        direction = around(normal, math.sqrt((k + 0.5) / rays), cos, sin)
                        hit = nearest_neighbour(world, number, point, direction)
                        total = add(total, scattered_radiance(world, hit, point, direction, ALPHA_AFTER_DIFFUSE, k))
                    put(bounce[number, face, i, j], scale(mul(total, vec(material.color)), 1.0 / rays))


@kernel
def add_to_skins(world: World, bounce: Array, sign: float) -> None:
    size = world.skins.shape[2]
    spacing = SHORT_OF_ONE / (size - 1)
    for number in range(len(world.solids)):
        if world.materials[number].metal:
            continue
        for face in range(6):
            for i in range(size):
                for j in range(size):
                    color = color_in(bounce[number, face], i * spacing, j * spacing)
                    for channel in range(3):
                        world.skins[number, face, i, j, channel] += sign * color[channel]


@kernel
def bake_gloss(world: World, nodes: Array, eye: Vec, gloss: Array) -> None:
    """What the rough lobe reflects of the floor and the other solids changes slowly, so a few nodes hold it."""
    size = nodes.shape[2]
    for number in range(len(world.solids)):
        solid = world.solids[number]
        if not world.materials[number].metal:
            continue
        for face in range(6):
            for i in range(size):
                for j in range(size):
                    point, normal = node_in_world(solid, nodes[solid.kind, face, i, j])
                    point, total = (point[0], point[1], max(point[2], 1e-4)), BLACK
                    view = unit(sub(point, eye))
                    facing = -dot(view, normal)
                    if facing > -2.5 / size:  # nodes just past the outline are blended into what is seen
                        view = unit(step(view, normal, min(0.0, facing - 0.05)))
                        for k in range(GLOSS_RAYS):
                            cos, sin = world.spiral[k]
                            ray, weight = lobe_ray(normal, view, world.rough_alpha, (k + 0.5) / GLOSS_RAYS, cos, sin)
                            if weight > 0.0:
                                hit = nearest_neighbour(world, number, point, ray)
                                seen = scattered_radiance(world, hit, point, ray, ALPHA_AFTER_ROUGH, k)
                                total = step(total, seen, weight)
                    put(gloss[number, face, i, j], scale(total, world.rough_weight / GLOSS_RAYS))
