"""What the loader hands out.

Each item is plain data, and also a mapping of just those fields that torch's default collate function can batch.
"""

import base64
import html
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from mrt_bench.errors import UserError
from mrt_bench.questions.record import ANSWERS, Question
from mrt_bench.render.images import decode_image, encode_image
from mrt_bench.scenes.camera import Camera
from mrt_bench.scenes.scene import Scene

_ANSWER_INDEX = {answer: index for index, answer in enumerate(ANSWERS)}


class _Batchable(Mapping[str, Any]):
    """torch cannot build one of these from a dict, so its batches are plain dicts."""

    def _fields(self) -> dict[str, Any]:
        """A method in place of a value puts off costly work until the value is asked for."""
        raise NotImplementedError

    @cached_property
    def _mapping(self) -> dict[str, Any]:
        return self._fields()

    def __getitem__(self, key: str) -> Any:
        value = self._mapping[key]
        return value(self) if callable(value) else value

    def __contains__(self, key: object) -> bool:
        return key in self._mapping

    def __iter__(self) -> Iterator[str]:
        return iter(self._mapping)

    def __len__(self) -> int:
        return len(self._mapping)


@dataclass(frozen=True, repr=False)
class ViewItem(_Batchable):
    """One view of a scene. Whatever an imported set lacks is None."""

    scene: Scene  # ground truth, like an answer: it holds the objects and every camera
    view_position: int  # in `scene.views`
    image_bytes: bytes
    resolution_px: tuple[int, int] | None
    hides_camera: bool
    sightings: NDArray[np.int32] | None = field(compare=False)  # this view's row of `SceneRecord.sightings`

    @property
    def view(self) -> str:
        return self.scene.views[self.view_position].name

    @property
    def camera(self) -> Camera | None:
        """World position, then XYZ Euler angles in radians. None on a set with a marker."""
        return None if self.hides_camera else self.scene.views[self.view_position].camera

    @cached_property
    def image(self) -> NDArray[np.uint8] | None:
        """[y, x, RGB]"""
        return decode_image(self.image_bytes) if self.image_bytes else None

    @property
    def visible_pixels(self) -> NDArray[np.int32] | None:
        """[object]"""
        return None if self.sightings is None else self.sightings[:, 0].copy()

    @property
    def boxes(self) -> NDArray[np.int32] | None:
        """[object] -> x, y, width and height of its visible pixels; zeros if it has none."""
        return None if self.sightings is None else self.sightings[:, 1:].copy()

    @cached_property
    def mask(self) -> NDArray[np.int8] | None:
        """[y, x] -> an index into `scene.objects`, their count for the marker, or -1."""
        if not (setting := self._setting):
            return None
        from mrt_bench.render.visibility import instance_mask  # loads numba

        return instance_mask(*setting)

    @cached_property
    def depth(self) -> NDArray[np.float32] | None:
        """[y, x] -> distance along the viewing direction in world units, infinite for the sky."""
        if not (setting := self._setting):
            return None
        from mrt_bench.render.visibility import mask_and_depth

        return mask_and_depth(*setting)[1]

    @property
    def _setting(self) -> tuple[Scene, Camera, tuple[int, int]] | None:
        """What a ray pass needs, if the set has it all."""
        camera = self.scene.views[self.view_position].camera
        return (
            (self.scene, camera, self.resolution_px) if camera and self.resolution_px and self.scene.objects else None
        )

    def require_image(self) -> NDArray[np.uint8]:
        if self.image is None:
            raise UserError(
                f"view {self.view} of {self.scene.split} scene {self.scene.index} has no image: "
                "import the set again with all of its images in place."
            )
        return self.image

    def batch_image(self) -> NDArray[np.uint8]:
        """At the set's resolution, which photos of many sizes need if they are to be stacked."""
        image = self.require_image()
        if not self.resolution_px or image.shape[1::-1] == self.resolution_px:
            return image
        return np.array(Image.fromarray(image).resize(self.resolution_px, Image.Resampling.BILINEAR))

    def _fields(self) -> dict[str, Any]:
        fields: dict[str, Any] = {"scene_index": self.scene.index, "view": self.view}
        if self.resolution_px:
            fields["image"] = ViewItem.batch_image
        if self.camera:
            fields["camera"] = np.array(self.camera, np.float32)
        return fields

    def _caption(self) -> str:
        return f"{self.scene.split} scene {self.scene.index}, view {self.view}"

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._caption()}>"

    def _repr_png_(self) -> bytes | None:
        return None if self.image is None else encode_image(self.image, "png")

    def _repr_html_(self) -> str:
        png = self._repr_png_()
        picture = f'<img alt="" src="data:image/png;base64,{base64.b64encode(png).decode()}">' if png else ""
        style = "display: inline-block; margin: 4px; max-width: 320px; vertical-align: top"
        return f'<figure style="{style}">{picture}<figcaption>{html.escape(self._caption())}</figcaption></figure>'


@dataclass(frozen=True, repr=False)
class Item(ViewItem):
    """A question, on one view of its scene."""

    record: Question  # as stored; its fields about a view describe the scored one

    @property
    def question_id(self) -> str:
        return self.record.question_id

    @property
    def question(self) -> str:
        return self.record.text

    @property
    def answer(self) -> str | None:
        """In the canonical frame, whichever view is shown."""
        return self.record.answer

    @property
    def program(self) -> list[dict[str, Any]]:
        """As in CLEVR's question files."""
        return [
            {"function": node.function, "inputs": list(node.inputs), "value_inputs": list(node.value_inputs)}
            for node in self.record.program
        ]

    def _fields(self) -> dict[str, Any]:
        fields = {"question_id": self.question_id, "question": self.question, **super()._fields()}
        if self.answer is not None:
            fields.update(answer=self.answer, answer_index=_ANSWER_INDEX.get(self.answer, -1))
        return fields

    def _caption(self) -> str:
        answer = "" if self.answer is None else f" Answer: {self.answer}"
        return f"{self.question_id}, view {self.view}: {self.question}{answer}"


@dataclass(frozen=True, repr=False)
class SceneItem(_Batchable):
    """Several views of one scene. The canonical one is kept apart, so that a model is not shown it by accident."""

    scene: Scene
    views: tuple[ViewItem, ...]
    canonical: ViewItem | None = None
    questions: tuple[Item, ...] = ()  # each on the view on which it is scored

    def _fields(self) -> dict[str, Any]:
        fields: dict[str, Any] = {"scene_index": self.scene.index}
        if self.views and all("image" in view for view in self.views):
            fields["images"] = SceneItem._images
        if self.views and all(view.camera for view in self.views):
            fields["cameras"] = np.stack([view["camera"] for view in self.views])
        if self.canonical and "image" in self.canonical:
            fields["canonical_image"] = SceneItem._canonical_image
        return fields

    def _images(self) -> NDArray[np.uint8]:
        return np.stack([view.batch_image() for view in self.views])

    def _canonical_image(self) -> NDArray[np.uint8]:
        assert self.canonical
        return self.canonical.batch_image()

    def __repr__(self) -> str:
        counts = f"{len(self.views)} views, {len(self.questions)} questions"
        return f"<SceneItem {self.scene.split} scene {self.scene.index}: {counts}>"

    def _repr_html_(self) -> str:
        figures = "".join(view._repr_html_() for view in (self.canonical, *self.views) if view)
        questions = "".join(f"<li>{html.escape(item._caption())}</li>" for item in self.questions)
        return f"<div>{figures}<ul>{questions}</ul></div>"
