"""The settings from which scenes follow, and the named sets of them."""

from dataclasses import dataclass
from typing import Literal

VAL_EVERY = 20
TEST_SHARE = 10_000 / 45_600  # the paper's


@dataclass(frozen=True)
class SceneSettings:
    seed: int = 0
    sizes: tuple[str, ...] = ("large", "small")
    object_count: tuple[int, int] = (3, 10)
    placement: Literal["square", "disc"] = "square"
    views: int = 20  # beside the canonical one
    resolution_px: tuple[int, int] = (320, 240)
    elevation_deg: tuple[float, float] = (30.0, 30.0)  # the canonical camera is at the upper end
    marker: bool = False


@dataclass(frozen=True)
class Preset:
    scenes: SceneSettings
    policy: Literal["paper", "strict"] = "paper"
    one_hop_only: bool = False


PRESETS = {
    "standard": Preset(SceneSettings()),
    "v1": Preset(SceneSettings(sizes=("large",))),
    "v2": Preset(SceneSettings(elevation_deg=(20.0, 30.0))),
    "strict": Preset(SceneSettings(placement="disc"), policy="strict"),
    "mini": Preset(
        SceneSettings(sizes=("large",), object_count=(3, 5), placement="disc", views=4, resolution_px=(80, 60)),
        policy="strict",
        one_hop_only=True,
    ),
}


def split_sizes(scenes: int, test_scenes: int | None = None) -> dict[str, int]:
    """Every twentieth of `scenes` is val, so raising it only adds to each split."""
    if test_scenes is None:
        test_scenes = max(1, round(scenes * TEST_SHARE))
    return {"train": scenes - scenes // VAL_EVERY, "val": scenes // VAL_EVERY, "test": test_scenes}
