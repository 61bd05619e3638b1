"""Trying a family out, without a data set."""

from collections.abc import Sequence
from functools import cache

from mrt_bench.questions.blocks import Block, make_questions
from mrt_bench.questions.families import Family
from mrt_bench.questions.record import Question
from mrt_bench.scenes.camera import Camera
from mrt_bench.scenes.presets import SceneSettings
from mrt_bench.scenes.sampling import MIN_VISIBLE_PX, sample_scene
from mrt_bench.scenes.scene import Scene

TRIAL_SCENES = 100
TRIAL_SETTINGS = SceneSettings(views=1)


class _AllSeeing:
    """Trial scenes are never drawn, so they need no ray pass."""

    def visible_pixels(self, scene: Scene, camera: Camera, resolution_px: tuple[int, int]) -> Sequence[int]:
        return [MIN_VISIBLE_PX] * len(scene.objects)

    def shows_whole_marker(self, scene: Scene, camera: Camera, resolution_px: tuple[int, int]) -> bool:
        return True


@cache
def trial_scene(index: int, settings: SceneSettings = TRIAL_SETTINGS) -> Scene:
    return sample_scene(settings, "train", index, _AllSeeing())


def example(family: Family, policy: str, seed: int = 0) -> Question | None:
    """None if the family gives no question on any of the trial scenes."""
    for index in range(TRIAL_SCENES):
        if questions := make_questions(Block([trial_scene(index)], [None], None, [family], policy, 1, seed)):
            return questions[0]
    return None
