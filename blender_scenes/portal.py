"""Tracing chosen pixels only.

Cycles gives every pixel of a picture its samples. So a second camera, hidden under the floor, films a Ray Portal
surface whose textures send each of its pixels' rays from the real camera through a pixel of our choice.
"""

import bpy
import numpy as np
from numpy.typing import NDArray

from blender_scenes.stage import Stage, new_material
from mrt_bench.scenes.camera import Camera

FILTER_TEXELS = 64
ROW_PIXELS = 128
MIN_ROWS = 4  # Blender's smallest picture


def _filter_offsets_px(width_px: float) -> NDArray[np.float64]:
    """[row, column] -> (x, y), spread as Cycles' Blackman-Harris filter, which reaches `width_px` to each side."""
    along = np.linspace(0, 1, 1025)
    window = sum(a * np.cos(2 * np.pi * k * along) for k, a in enumerate((0.35875, -0.48829, 0.14128, -0.01168)))
    cumulative = np.cumsum(window) - window / 2
    shares = (np.arange(FILTER_TEXELS) + 0.5) / FILTER_TEXELS
    offsets_px = np.interp(shares, cumulative / cumulative[-1], (2 * along - 1) * width_px)
    return np.stack(np.meshgrid(offsets_px, offsets_px), axis=-1)


def _image(vectors: NDArray[np.float64]) -> bpy.types.Image:
    rows, columns, _ = vectors.shape
    image = bpy.data.images.new("rays", columns, rows, float_buffer=True, is_data=True)
    texels = np.ones((rows, columns, 4), np.float32)
    texels[..., :3] = vectors[::-1]  # Blender's rows run upwards
    image.pixels.foreach_set(texels.ravel())
    return image


class Portal:
    def __init__(self, stage: Stage) -> None:
        self._offsets_px = _filter_offsets_px(stage.look.filter_width_px)
        material = new_material("portal")
        nodes, link = material.node_tree.nodes, material.node_tree.links.new
        self._centres, self._offsets = nodes.new("ShaderNodeTexImage"), nodes.new("ShaderNodeTexImage")
        self._centres.interpolation = self._offsets.interpolation = "Closest"
        self._in_pixels, direction = nodes.new("ShaderNodeVectorMath"), nodes.new("ShaderNodeVectorMath")
        self._in_pixels.operation, direction.operation = "MULTIPLY", "ADD"
        self._origin, portal = nodes.new("ShaderNodeCombineXYZ"), nodes.new("ShaderNodeBsdfRayPortal")
        window = nodes.new("ShaderNodeTexCoord").outputs["Window"]
        link(window, self._centres.inputs["Vector"])
        link(window, self._in_pixels.inputs[0])
        link(self._in_pixels.outputs[0], self._offsets.inputs["Vector"])  # so it repeats in every pixel
        link(self._centres.outputs["Color"], direction.inputs[0])
        link(self._offsets.outputs["Color"], direction.inputs[1])
        link(direction.outputs[0], portal.inputs["Direction"])
        link(self._origin.outputs[0], portal.inputs["Position"])
        link(portal.outputs[0], nodes.new("ShaderNodeOutputMaterial").inputs["Surface"])

        screen = bpy.data.meshes.new("portal")
        screen.from_pydata([(-2, -2, -3), (4, -2, -3), (-2, 4, -3)], [], [(0, 1, 2)])
        screen.materials.append(None)
        stage.add(screen, material)
        lens = bpy.data.cameras.new("portal")
        lens.type, lens.ortho_scale = "ORTHO", 1.0
        self.camera = stage.add(lens)
        self.camera.location.z = -2

    def aim(self, camera: Camera, resolution_px: tuple[int, int], pixels: NDArray[np.intp]) -> tuple[int, int]:
        """Returns the size at which to render, with a box filter. That picture, row by row, is the flat `pixels`."""
        rows = max(MIN_ROWS, -(-len(pixels) // ROW_PIXELS))
        y, x = np.divmod(np.resize(pixels, (rows, ROW_PIXELS)), resolution_px[0])
        to_ray = camera.world_to_camera[:3, :3].T @ np.linalg.inv(camera.intrinsics(*resolution_px))
        # Cycles knows an image by its address and keeps its pixels, so both must be new while the old ones still exist.
        old = (self._centres.image, self._offsets.image)
        self._centres.image = _image(np.stack([x + 0.5, y + 0.5, np.ones(x.shape)], axis=-1) @ to_ray.T)
        self._offsets.image = _image(self._offsets_px @ to_ray[:, :2].T)
        for image in filter(None, old):
            bpy.data.images.remove(image)
        self._in_pixels.inputs[1].default_value = (ROW_PIXELS, rows, 1)
        for socket, coordinate in zip(self._origin.inputs, camera[:3], strict=True):
            socket.default_value = coordinate
        return ROW_PIXELS, rows
