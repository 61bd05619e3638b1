"""The settings that decide a scene's pixels, and nothing else about it."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class RenderSettings:
    engine: Literal["blender", "baked"] = "blender"
    image_format: Literal["jpeg", "png"] = "jpeg"
    samples: int | None = None  # plain Cycles at this many samples, in place of the tuned settings
