"""What an export says of the whole set: the `info` block of its files."""

from typing import Annotated, Any

import msgspec

from mrt_bench.dataset.manifest import Manifest

OWN_KEY = "mrt_bench"  # holds what CLEVR's layouts have no field for, in an `info` block and in a scene
IMPORTED_POLICY = "imported"

_Side = Annotated[int, msgspec.Meta(gt=0, le=2**16)]


class Making(msgspec.Struct, frozen=True, omit_defaults=True):
    marker: bool = False
    resolution_px: tuple[_Side, _Side] | None = None  # boxes and pixel counts refer to it, even without images
    answers_hidden: bool = False
    settings: dict[str, Any] = {}  # never holds a seed
    seeds: dict[str, int] = {}


class About(msgspec.Struct, frozen=True):
    credit: dict[str, str] = {}  # the licence, version, date and whatever else the set's makers wrote
    making: Making = Making()

    @classmethod
    def of_info(cls, info: Any) -> "About":
        """May raise msgspec.ValidationError."""
        if not isinstance(info, dict):
            return cls()
        credit = {key: str(value) for key, value in info.items() if isinstance(value, str | int | float)}
        credit.pop("split", None)
        return cls(credit, msgspec.convert(info.get(OWN_KEY, {}), Making))

    @classmethod
    def of_manifest(cls, manifest: Manifest) -> "About":
        credit = dict(manifest.source_info)
        earlier = msgspec.json.decode(credit.pop(OWN_KEY, "{}"), type=Making)
        settings, seeds = dict(earlier.settings), dict(earlier.seeds)
        if manifest.scene_settings:
            settings.update(preset=manifest.preset, render=manifest.render_settings, versions=manifest.versions)
        asked = manifest.question_settings
        own_questions = asked if asked and asked.policy != IMPORTED_POLICY else None
        for name, part in (("scenes", manifest.scene_settings), ("questions", own_questions)):
            if part:
                settings[name] = msgspec.to_builtins(part)
                seeds[name] = settings[name].pop("seed")
        resolution_px = manifest.resolution_px or earlier.resolution_px
        return cls(credit, Making(manifest.marker, resolution_px, earlier.answers_hidden, settings, seeds))

    def info(self) -> dict[str, Any]:
        return {**self.credit, OWN_KEY: self.making}

    def source_info(self) -> dict[str, str]:
        """As an imported set's manifest holds it."""
        if self.making == Making():
            return self.credit
        return {**self.credit, OWN_KEY: msgspec.json.encode(self.making, order="sorted").decode()}
