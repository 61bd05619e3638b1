"""A Blender scene that is built once and then dressed for each of our scenes."""

import math

import bpy

from blender_scenes.meshes import floor_mesh, marker_mesh, object_mesh
from mrt_bench.scenes.camera import LENS_MM, SENSOR_WIDTH_MM, Camera
from mrt_bench.scenes.look import FLOOR_RADIUS, Look, Rgb
from mrt_bench.scenes.objects import ATTRIBUTES
from mrt_bench.scenes.scene import Scene


def new_material(name: str) -> bpy.types.Material:
    """With an empty node tree."""
    material = bpy.data.materials.new(name)
    if bpy.app.version < (5, 0):
        material.use_nodes = True
    material.node_tree.nodes.clear()
    return material


def _material(name: str, color: Rgb, metal_look: Look | None = None) -> bpy.types.Material:
    material = new_material(name)
    nodes, links = material.node_tree.nodes, material.node_tree.links
    if metal_look:
        surface = nodes.new("ShaderNodeAddShader")
        for lobe, socket in zip((metal_look.sharp_lobe, metal_look.rough_lobe), surface.inputs, strict=True):
            glossy = nodes.new("ShaderNodeBsdfAnisotropic")
            glossy.distribution = "GGX"
            glossy.inputs["Color"].default_value = (*(lobe.weight * channel for channel in color), 1.0)
            glossy.inputs["Roughness"].default_value = lobe.roughness
            links.new(glossy.outputs[0], socket)
    else:
        surface = nodes.new("ShaderNodeBsdfDiffuse")
        surface.inputs["Color"].default_value = (*color, 1.0)
    links.new(surface.outputs[0], nodes.new("ShaderNodeOutputMaterial").inputs["Surface"])
    return material


class Stage:
    """Making one discards all else that Blender holds."""

    def __init__(self, look: Look) -> None:
        bpy.ops.wm.read_factory_settings(use_empty=True)  # no world, so the sky is black
        self.look = look
        self.scene = bpy.context.scene
        self.things: list[bpy.types.Object] = []  # the objects in their order, then the marker
        self._meshes = {shape: object_mesh(shape) for shape in ATTRIBUTES["shape"]} | {"marker": marker_mesh()}
        self._materials = {
            (name, material): _material(f"{name} {material}", color, look if material == "metal" else None)
            for name, color in look.colors.items()
            for material in ATTRIBUTES["material"]
        }
        self._marker_material = _material("marker", look.marker_color)
        self.add(floor_mesh(), _material("floor", (look.floor_albedo,) * 3))

        sun = bpy.data.lights.new("sun", "SUN")
        sun.energy, sun.angle = look.sun_strength, look.sun_angle_rad
        self.add(sun)
        self._lights = []
        for light in look.lights:
            area = bpy.data.lights.new("area", "AREA")
            area.shape, area.size, area.energy, area.color = "SQUARE", light.side, light.power_w, light.color
            self._lights.append(self.add(area))
            self._lights[-1].visible_camera = False

        lens = bpy.data.cameras.new("camera")
        lens.lens, lens.sensor_width, lens.sensor_fit = LENS_MM, SENSOR_WIDTH_MM, "HORIZONTAL"
        lens.clip_end = 2 * FLOOR_RADIUS
        self.camera = self.add(lens)

    def dress(self, scene: Scene) -> None:
        while self.things:
            bpy.data.objects.remove(self.things.pop())
        for thing in scene.objects:
            added = self.add(self._meshes[thing.shape], self._materials[thing.color, thing.material])
            added.location, added.scale = thing.position, (thing.half_width,) * 3
            added.rotation_euler.z = math.radians(thing.rotation_deg)
            self.things.append(added)
        if scene.marker_xy:
            self.things.append(self.add(self._meshes["marker"], self._marker_material))
            self.things[-1].location = (*scene.marker_xy, 0.0)
        for light, pose in zip(self._lights, scene.lights, strict=True):
            light.location = pose.position
            light.rotation_euler.z = math.radians(pose.rotation_deg)

    def aim(self, camera: Camera) -> None:
        self.camera.location, self.camera.rotation_euler = camera[:3], camera[3:]

    def add(self, data: bpy.types.ID, material: bpy.types.Material | None = None) -> bpy.types.Object:
        added = bpy.data.objects.new(data.name, data)
        self.scene.collection.objects.link(added)
        if material:
            added.material_slots[0].link = "OBJECT"  # so that objects of one shape share a mesh
            added.material_slots[0].material = material
        return added
