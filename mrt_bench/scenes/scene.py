"""A scene: frozen, plain data from which both its pictures and its answers follow."""

from dataclasses import dataclass
from typing import Any

from mrt_bench.scenes.camera import Camera, wrap_deg
from mrt_bench.scenes.objects import SceneObject

SPLITS = ("train", "val", "test")
CANONICAL_VIEW = "cc"


@dataclass(frozen=True)
class View:
    name: str  # "cc", "cam0", "cam1", ...
    camera: Camera | None  # None where an imported set gives none
    scorable: bool = True  # False for the canonical view, and where the marker is not wholly in sight


@dataclass(frozen=True)
class LightPose:
    """Where one of the look's area lights hangs. It shines straight down."""

    position: tuple[float, float, float]
    rotation_deg: float


@dataclass(frozen=True)
class Scene:
    split: str
    index: int  # within the split, from 0
    objects: tuple[SceneObject, ...]  # empty where an imported set hides its scene graphs
    views: tuple[View, ...]  # the canonical view first, unless an imported set hides it
    canonical_azimuth_deg: float | None  # None where an imported set hides it
    lights: tuple[LightPose, ...] = ()  # in the order of the look's lights; empty for imported scenes
    marker_xy: tuple[float, float] | None = None
    source: dict[str, Any] | None = None  # what an imported file said that has no field here

    @property
    def cameras(self) -> list[Camera]:
        return [view.camera for view in self.views if view.camera]

    def view_position(self, name: str) -> int:
        for position, view in enumerate(self.views):
            if view.name == name:
                return position
        raise KeyError(f"{self.split} scene {self.index} has no view {name!r}")

    def angle_from_canonical_deg(self, view: View) -> float | None:
        """How far the view's camera stands anticlockwise (seen from above) of the canonical one, in [-180, 180)."""
        if view.camera is None or self.canonical_azimuth_deg is None:
            return None
        return wrap_deg(view.camera.azimuth_deg - self.canonical_azimuth_deg)
