"""Light that has bounced: rays that end in the caches."""

from mrt_bench.render.baked.caches import color_in
from mrt_bench.render.baked.metal import blurred_highlights, lobe_ray
from mrt_bench.render.baked.trace import backdrop, nearest_neighbour, surface
from mrt_bench.render.baked.world import World
from mrt_bench.render.compile import inline, uint64
from mrt_bench.render.rays import NOTHING
from mrt_bench.render.vectors import BLACK, WHITE, Vec, add, mul, scale, step, vec

# Cycles' glossy blur widens both of metal's lobes to about this, for a ray that left a diffuse or rough surface.
ALPHA_AFTER_DIFFUSE = 0.46
ALPHA_AFTER_ROUGH = 0.36
MAX_METAL_BOUNCES = 2


@inline
def scattered_radiance(world: World, hit: tuple[int, float], origin: Vec, direction: Vec, alpha: float, k: int) -> Vec:
    """What the `k`th ray of a bundle sees, given the solid that it meets first."""
    number, distance = hit
    total, carried = BLACK, WHITE
    for bounce in range(MAX_METAL_BOUNCES):
        if number == NOTHING:
            break
        origin = step(origin, direction, distance)
        solid = uint64(number)
        normal, spot = surface(world.solids[solid], origin)
        if not world.materials[solid].metal:
            return add(total, mul(carried, color_in(world.skins[solid, spot[0]], spot[1], spot[2])))
        carried = mul(carried, scale(vec(world.materials[solid].color), world.sharp_weight + world.rough_weight))
        total = add(total, mul(carried, blurred_highlights(world, solid, origin, normal, spot, direction, alpha)))
        cos, sin = world.spiral[uint64(3 * k + bounce) % uint64(1024)]
        share = 0.5 + 0.7548776662 * (k + bounce)
        direction, weight = lobe_ray(normal, direction, alpha, share - int(share), cos, sin)
        if weight == 0.0:
            return total
        carried = scale(carried, weight)
        number, distance = nearest_neighbour(world, number, origin, direction)
    if number != NOTHING:
        return total
    return add(total, mul(carried, backdrop(world.floor, origin, direction)))
