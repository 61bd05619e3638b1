"""GGX reflection: drawing rays from a lobe, and the highlights that the lights leave."""

import math

from mrt_bench.render.baked.caches import Spot, blend, grid_cell
from mrt_bench.render.baked.lights import falloff
from mrt_bench.render.baked.world import World
from mrt_bench.render.compile import inline
from mrt_bench.render.solids import CUBE, SPHERE
from mrt_bench.render.vectors import BLACK, Array, Vec, add, clamp, cross, dot, scale, step, sub, turn, unit, vec
from mrt_bench.scenes.look import EDGE_ROUNDING

MAX_SPREAD = 0.2  # of normals within one sample
HALO_SHARE = 0.08  # of the sharp lobe
FLAT = 1e-6


@inline
def mirrored(direction: Vec, normal: Vec) -> Vec:
    return step(direction, normal, -2.0 * dot(direction, normal))


@inline
def _masking(alpha: float, cosine: float) -> float:
    """Cosine × (1 + 2Λ), with Smith's Λ."""
    return math.sqrt(alpha * alpha + (1.0 - alpha * alpha) * cosine * cosine)


@inline
def lobe_ray(normal: Vec, direction: Vec, alpha: float, share: float, cos: float, sin: float) -> tuple[Vec, float]:
    """A reflected ray and its weight, by drawing a visible normal from a spherical cap."""
    cos_view = max(-dot(direction, normal), 1e-4)
    tangent = unit(add(step(scale(direction, -1.0), normal, -cos_view), (1e-7, 2e-7, 0.0)))
    length = _masking(alpha, cos_view)
    view_x, view_z = alpha * math.sqrt(max(0.0, 1.0 - cos_view * cos_view)) / length, cos_view / length
    z = 1.0 - share * (1.0 + view_z)
    radius = math.sqrt(max(0.0, 1.0 - z * z))
    facet = step(scale(normal, z + view_z), tangent, alpha * (radius * cos + view_x))
    facet = step(facet, cross(normal, tangent), alpha * radius * sin)
    ray = step(direction, facet, -2.0 * dot(direction, facet) / dot(facet, facet))
    cos_out = dot(ray, normal)
    if cos_out <= 0.0:
        return ray, 0.0
    return ray, cos_out * (cos_view + length) / (length * cos_out + _masking(alpha, cos_out) * cos_view)


@inline
def _ggx(alpha: float, cos_half_squared: float, cos_view: float, cos_light: float) -> float:
    """Reflected radiance per unit of irradiance across the light's direction."""
    peak = 1.0 - cos_half_squared * (1.0 - alpha * alpha)
    masking = _masking(alpha, cos_view) * cos_light + _masking(alpha, cos_light) * cos_view
    return alpha * alpha * cos_light / (2.0 * math.pi * peak * peak * masking)


@inline
def blurred_highlights(
    world: World, number: int, point: Vec, normal: Vec, spot: Spot, direction: Vec, alpha: float
) -> Vec:
    """Of a single wide lobe."""
    skin = world.skins[number, spot[0]]
    cell, cos_view, total = grid_cell(spot[1], spot[2], len(skin)), max(-dot(direction, normal), 1e-4), BLACK
    for k in range(len(world.lights)):
        light = world.lights[k]
        towards, irradiance, _ = falloff(light, sub(vec(light.position), point))
        cos_light = dot(towards, normal)
        if cos_light > 0.0:
            cos_half_squared = (cos_view + cos_light) ** 2 / (2.0 - 2.0 * dot(towards, direction) + 1e-9)
            lobe = _ggx(alpha, min(1.0, cos_half_squared), cos_view, cos_light)
            total = step(total, vec(light.intensity), lobe * irradiance * blend(skin, cell, k))
    return total


@inline
def highlights(world: World, number: int, point: Vec, normal: Vec, spot: Spot, direction: Vec, footprint: float) -> Vec:
    """Of both lobes, for a sample that stands for a patch `footprint` wide."""
    skin = world.skins[number, spot[0]]
    cell, cos_view, total = grid_cell(spot[1], spot[2], len(skin)), max(-dot(direction, normal), 1e-4), BLACK
    for k in range(len(world.lights)):
        light = world.lights[k]
        to_light = sub(vec(light.position), point)
        if dot(to_light, normal) <= 0.0:
            continue
        towards, irradiance, half_angle = falloff(light, to_light)
        cos_light = dot(towards, normal)
        cos_half_squared = min(1.0, (cos_view + cos_light) ** 2 / (2.0 - 2.0 * dot(towards, direction) + 1e-9))
        lobes = world.rough_weight * _ggx(world.rough_alpha, cos_half_squared, cos_view, cos_light)
        if cos_half_squared > 0.75:
            half = unit(sub(towards, direction))
            light_variance = half_angle * half_angle * towards[2] / (12.0 * max(dot(half, towards), 0.2))
            if normal[2] > 1.0 - FLAT:
                covered = _flat_cover(light, to_light, direction, world.sharp_alpha)
                glint, outside = covered / (4.0 * light.half_side**2 * irradiance), 1.0 - covered
            else:
                density, outside = _glint(world.solids[number], normal, direction, half, light_variance, footprint)
                glint = density / (4.0 * max(cos_view, 0.05))
            # GGX falls off with the fourth power of the angle, which leaves a halo around the light's image.
            halo = (
                world.sharp_alpha / max(1.0 - cos_half_squared - 2.0 * light_variance, 4.0 * light_variance)
            ) ** 2 / math.pi
            glint = (1.0 - HALO_SHARE) * glint + outside * halo / (4.0 * max(cos_view, 0.05))
            lobes += world.sharp_weight * glint
        total = step(total, vec(light.intensity), lobes * irradiance * blend(skin, cell, k))
    return total


@inline
def _flat_cover(light: Array, to_light: Vec, direction: Vec, alpha: float) -> float:
    """A flat top mirrors the light's square whole. This is the share of the sharp lobe that meets it."""
    distance = to_light[2] / max(-direction[2], 1e-3)
    miss = direction[0] * distance - to_light[0], direction[1] * distance - to_light[1], 0.0
    x, y, _ = turn(miss, light.cos, -light.sin)
    blur = 6.0 * alpha * distance
    return clamp(0.5 + (light.half_side - abs(x)) / blur, 0.0, 1.0) * clamp(
        0.5 + (light.half_side - abs(y)) / blur, 0.0, 1.0
    )


@inline
def _glint(
    solid: Array, normal: Vec, direction: Vec, half: Vec, light_variance: float, footprint: float
) -> tuple[float, float]:
    """The density of normals that mirror the light, over the patch of a curved surface that a sample stands for.

    A glint is far smaller than a pixel and far brighter than white, so point samples would miss it or flare. The
    light's size and the patch's bending each spread it along the two directions of curvature. The second value
    rises from 0 in the glint to 1 outside it.
    """
    axis, bend_along, bend_across = _curvature(solid, normal)
    other = cross(normal, axis)
    variance_a = light_variance + _spread(bend_along * footprint, dot(axis, direction))
    variance_b = light_variance + _spread(bend_across * footprint, dot(other, direction))
    a, b = dot(half, axis), dot(half, other)
    reach = (a * a / variance_a + b * b / variance_b) / 8.0
    core = max(0.0, 1.0 - reach) ** 2 * 3.0 / (8.0 * math.pi * math.sqrt(variance_a * variance_b))
    return core, min(1.0, reach)


@inline
def _spread(turning: float, foreshortening: float) -> float:
    return min(turning * turning / (6.0 * (1.01 - foreshortening * foreshortening)), MAX_SPREAD**2)


@inline
def _curvature(solid: Array, normal: Vec) -> tuple[Vec, float, float]:
    """One direction of curvature, the curvature along it, and that across it."""
    body, edge = 1.0 / solid.half_width, 1.0 / (solid.half_width * EDGE_ROUNDING)
    level = unit((-normal[1], normal[0] + 1e-9, 0.0))
    if solid.kind == SPHERE:
        return level, body, body
    upright = abs(normal[2]) < FLAT
    if solid.kind != CUBE:
        return level, body, 0.0 if upright else edge
    x, y, _ = turn(normal, solid.cos, -solid.sin)
    return level, edge if min(abs(x), abs(y)) > FLAT else 0.0, 0.0 if upright else edge
