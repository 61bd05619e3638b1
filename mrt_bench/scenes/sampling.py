"""Drawing a scene from its settings, split and index."""

import math
import random
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from mrt_bench.errors import UserError
from mrt_bench.scenes.camera import CANONICAL_AZIMUTH_DEG, Camera
from mrt_bench.scenes.look import LIGHT_HEIGHT, LIGHT_JITTER, LOOK
from mrt_bench.scenes.objects import ATTRIBUTES, HALF_WIDTH, MARKER_DISTANCE, MARKER_RADIUS, SceneObject, clearance
from mrt_bench.scenes.presets import SceneSettings
from mrt_bench.scenes.relations import FRAME_TURNS_DEG, directions
from mrt_bench.scenes.scene import CANONICAL_VIEW, LightPose, Scene, View
from mrt_bench.scenes.seeds import seeded

SQUARE_HALF_SIDE = 3.0
DISC_RADIUS = 3.39  # the same area
MIN_GAP = 0.25
MIN_AXIS_GAP = 0.4
MIN_CLEARANCE = 0.1  # between surfaces, which MIN_GAP alone does not keep apart at a cube's corners
JUDGING_WIDTH_PX = 320  # visibility is judged at this width, so a scene is the same at every size of one shape
MIN_VISIBLE_PX = 200
LOW_ELEVATION_DEG = 20.0  # under it objects cannot help covering each other, so less of each has to show

MAX_SPOT_TRIES = 60
MAX_LAYOUT_TRIES = 10_000
TRIES_PER_DRAW = 400  # a very few draws, such as ten large cubes, hardly fit at all
MAX_VIEW_TRIES = 200


class Sight(Protocol):
    """What the sampler asks of the ray pass."""

    def visible_pixels(self, scene: Scene, camera: Camera, resolution_px: tuple[int, int]) -> Sequence[int]: ...

    def shows_whole_marker(self, scene: Scene, camera: Camera, resolution_px: tuple[int, int]) -> bool: ...


def sample_scene(settings: SceneSettings, split: str, index: int, sight: Sight) -> Scene:
    def stream(purpose: str) -> random.Random:
        return seeded(settings.seed, purpose, split, index)

    azimuth_deg, marker_xy = CANONICAL_AZIMUTH_DEG, None
    if settings.marker:
        azimuth_deg = round(stream("marker").uniform(-180, 180), 4)
        marker_xy = _polar(MARKER_DISTANCE, math.radians(azimuth_deg))
    scene = Scene(split, index, (), (), azimuth_deg, _lights(stream("lights")), marker_xy)
    scene = _with_objects(scene, azimuth_deg, settings, stream("objects"), sight)
    canonical = View(CANONICAL_VIEW, Camera.orbit(azimuth_deg, settings.elevation_deg[1]), scorable=False)
    return replace(scene, views=(canonical, *_other_views(scene, settings, stream("views"), sight)))


def _polar(radius: float, angle_rad: float) -> tuple[float, float]:
    return round(radius * math.cos(angle_rad), 6), round(radius * math.sin(angle_rad), 6)


def _judging_resolution_px(settings: SceneSettings) -> tuple[int, int]:
    width_px, height_px = settings.resolution_px
    return JUDGING_WIDTH_PX, max(1, round(JUDGING_WIDTH_PX * height_px / width_px))


def _lights(rng: random.Random) -> tuple[LightPose, ...]:
    # Square lights, moved along two axes, would mark those axes. So the whole rig is turned at random.
    turn_deg = round(rng.uniform(0, 360), 4)
    poses = []
    for _ in LOOK.lights:
        x, y, z = (rng.uniform(-LIGHT_JITTER, LIGHT_JITTER) for _ in range(3))
        turned = _polar(math.hypot(x, y), math.atan2(y, x) + math.radians(turn_deg))
        poses.append(LightPose((*turned, round(LIGHT_HEIGHT + z, 6)), turn_deg))
    return tuple(poses)


def _with_objects(scene: Scene, azimuth_deg: float, settings: SceneSettings, rng: random.Random, sight: Sight) -> Scene:
    count = rng.randint(*settings.object_count)
    # On the disc all four frames must show every object, or the one that does would stand out as canonical.
    turns_deg = FRAME_TURNS_DEG if settings.placement == "disc" else FRAME_TURNS_DEG[:1]
    cameras = [Camera.orbit(azimuth_deg + turn_deg, settings.elevation_deg[1]) for turn_deg in turns_deg]
    resolution_px = _judging_resolution_px(settings)
    axes = [directions(azimuth_deg)[relation] for relation in ("left", "behind")]
    least_px = MIN_VISIBLE_PX * min(1.0, settings.elevation_deg[1] / LOW_ELEVATION_DEG) ** 2
    placed: list[SceneObject] = []
    for tries in range(MAX_LAYOUT_TRIES):
        if tries % TRIES_PER_DRAW == 0:
            # Objects in the way are moved, not drawn again, so that failing layouts skew neither count nor attributes.
            placed, waiting = [], [_unplaced_object(settings, rng) for _ in range(count)]
        waiting.sort(key=lambda thing: thing.footprint_radius)  # the widest is hardest to fit, so it goes first
        while waiting and (moved := _find_spot(waiting[-1], placed, scene.marker_xy, axes, settings, rng)):
            placed.append(moved)
            waiting.pop()
        if waiting:
            lifted = set(rng.sample(range(len(placed)), min(2, len(placed))))
        else:
            rng.shuffle(placed)
            scene = replace(scene, objects=tuple(placed))
            seen_px = [sight.visible_pixels(scene, camera, resolution_px) for camera in cameras]
            lifted = {i for i in range(len(placed)) if any(frame[i] < least_px for frame in seen_px)}
            if not lifted:
                return scene
        waiting += [thing for i, thing in enumerate(placed) if i in lifted]
        placed = [thing for i, thing in enumerate(placed) if i not in lifted]
    raise UserError(
        f"found no layout for the {count} objects of {scene.split} scene {scene.index} in "
        f"{MAX_LAYOUT_TRIES} tries: they must not touch, and the canonical view must show them all. "
        "Use a higher --elevation or a --resolution nearer to 4:3."
    )


def _unplaced_object(settings: SceneSettings, rng: random.Random) -> SceneObject:
    size = rng.choice(settings.sizes)
    color, material, shape = (rng.choice(ATTRIBUTES[name]) for name in ("color", "material", "shape"))
    return SceneObject(size, color, material, shape, (0.0, 0.0, HALF_WIDTH[size]), 0.0)


def _find_spot(
    thing: SceneObject,
    placed: Sequence[SceneObject],
    marker_xy: tuple[float, float] | None,
    axes: Sequence[tuple[float, float]],
    settings: SceneSettings,
    rng: random.Random,
) -> SceneObject | None:
    for _ in range(MAX_SPOT_TRIES):
        if settings.placement == "disc":
            x, y = _polar(DISC_RADIUS * math.sqrt(rng.random()), rng.uniform(0, math.tau))
        else:
            x, y = (round(rng.uniform(-SQUARE_HALF_SIDE, SQUARE_HALF_SIDE), 6) for _ in range(2))
        if marker_xy and math.dist((x, y), marker_xy) < thing.footprint_radius + MARKER_RADIUS + MIN_GAP:
            continue
        if any(_crowds(x, y, thing.half_width, other, axes) for other in placed):
            continue
        moved = replace(thing, position=(x, y, thing.half_width), rotation_deg=round(rng.uniform(0, 360), 4))
        if all(clearance(moved, other) >= MIN_CLEARANCE for other in placed):
            return moved
    return None


def _crowds(x: float, y: float, half_width: float, other: SceneObject, axes: Sequence[tuple[float, float]]) -> bool:
    """CLEVR's spacing rule, which looks at centres alone."""
    dx, dy = x - other.position[0], y - other.position[1]
    if math.hypot(dx, dy) < half_width + other.half_width + MIN_GAP:
        return True
    return any(abs(dx * axis_x + dy * axis_y) < MIN_AXIS_GAP for axis_x, axis_y in axes)


def _other_views(scene: Scene, settings: SceneSettings, rng: random.Random, sight: Sight) -> list[View]:
    resolution_px = _judging_resolution_px(settings)
    for _ in range(MAX_VIEW_TRIES):
        views = []
        for number in range(settings.views):
            camera = Camera.orbit(round(rng.uniform(-180, 180), 4), round(rng.uniform(*settings.elevation_deg), 4))
            scorable = not settings.marker or sight.shows_whole_marker(scene, camera, resolution_px)
            views.append(View(f"cam{number}", camera, scorable))
        if any(view.scorable for view in views):
            return views
    raise UserError(
        f"no view of {scene.split} scene {scene.index} showed the whole marker in {MAX_VIEW_TRIES} tries. "
        "Use an --elevation nearer to 30 or a --resolution nearer to 4:3."
    )
