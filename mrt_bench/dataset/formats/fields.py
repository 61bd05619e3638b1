"""Scenes, views and questions under CLEVR's field names, which all three exports use. What is unknown is left out."""

from typing import Any

import msgspec

from mrt_bench.dataset.store import SceneRecord
from mrt_bench.questions.record import Question
from mrt_bench.scenes.relations import directions, relationships
from mrt_bench.scenes.scene import Scene

Fields = dict[str, Any]

DERIVED_FIELDS = (
    "question_type",
    "relation_count",
    "rotation_critical",
    "blind_answer",
    "egocentric_answer",
    "angle_deg",
    "hidden_objects",
)


def known(**fields: Any) -> Fields:
    return {name: value for name, value in fields.items() if value is not None}


def object_fields(scene: Scene) -> list[Fields]:
    return [
        {
            "size": thing.size,
            "color": thing.color,
            "material": thing.material,
            "shape": thing.shape,
            "3d_coords": thing.position,
            "rotation": thing.rotation_deg,
        }
        for thing in scene.objects
    ]


def relation_fields(scene: Scene) -> Fields:
    """`directions` and `relationships`, as an imported file gave them or else in the canonical frame."""
    azimuth_deg, given = scene.canonical_azimuth_deg, scene.source or {}
    if azimuth_deg is None:
        return {}
    level = {name: (x, y, 0.0) for name, (x, y) in directions(azimuth_deg).items()}
    return {
        "directions": given.get("directions") or {**level, "above": (0.0, 0.0, 1.0), "below": (0.0, 0.0, -1.0)},
        "relationships": given.get("relationships") or relationships(scene.objects, azimuth_deg),
    }


def own_scene_fields(scene: Scene) -> Fields:
    """What CLEVR has no field for."""
    return known(
        canonical_azimuth_deg=scene.canonical_azimuth_deg,
        lights=msgspec.to_builtins(scene.lights) or None,
        marker_xy=scene.marker_xy,
        source=scene.source,
    )


def view_fields(record: SceneRecord, position: int, resolution_px: tuple[int, int] | None) -> Fields:
    scene = record.scene
    view = scene.views[position]
    fields: Fields = {"scorable": view.scorable}
    pixel_coords = (scene.source or {}).get("pixel_coords", {}).get(view.name)
    if camera := view.camera:
        fields.update(azimuth_deg=camera.azimuth_deg, elevation_deg=camera.elevation_deg, cam_params=list(camera))
        fields["world_to_camera"] = camera.world_to_camera.tolist()
        if resolution_px:
            fields["intrinsics"] = camera.intrinsics(*resolution_px).tolist()
        if resolution_px and scene.objects and not scene.source:
            projected = camera.project([thing.position for thing in scene.objects], *resolution_px).tolist()
            # Whole pixels, as in CLEVR, whose tools index images with them.
            pixel_coords = [(round(x, 0), round(y, 0), round(depth, 6)) for x, y, depth in projected]
    if scene.objects:
        seen: list[Fields] = [{} for _ in scene.objects]
        for thing, (x, y, depth) in zip(seen, pixel_coords or (), strict=False):
            thing["pixel_coords"] = (_plain(x), _plain(y), depth)
        if record.sightings is not None:
            for thing, (count, *box) in zip(seen, record.sightings[position].tolist(), strict=True):
                thing.update(bbox=box, visible_pixels=count)
        fields["objects"] = seen
    return fields


def _plain(number: float) -> float:
    return int(number) if number % 1 == 0 else number


def question_fields(question: Question, function_key: str = "function") -> Fields:
    program = [
        {function_key: function, "inputs": inputs, "value_inputs": values}
        for function, inputs, values in question.program
    ]
    return known(
        question_id=question.question_id,
        question=question.text,
        view=question.view,
        answer=question.answer,
        program=program or None,
        template=question.template,
        **{name: getattr(question, name) for name in DERIVED_FIELDS},
    )
