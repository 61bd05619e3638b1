"""Jobs that need bpy, which never runs in the tests' own process."""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from mrt_bench.render.engines import make_engine
from mrt_bench.render.settings import RenderSettings


def pictures(job):
    settings, look, resolution_px, shots = job
    engine = make_engine(settings, resolution_px, "cpu", 2, look)
    return [picture.pixels for scene, cameras in shots for picture in engine.render(scene, cameras)]


def blenders_own_png(job):
    import bpy

    scene, camera = job
    engine = make_engine(RenderSettings(samples=4), (80, 60), "cpu", 2)
    ours = next(engine.render(scene, [camera])).pixels
    settings = bpy.context.scene
    settings.view_settings.view_transform, settings.render.dither_intensity = "Standard", 0
    settings.render.image_settings.file_format, settings.render.image_settings.color_depth = "PNG", "8"
    path = Path(tempfile.gettempdir()) / "own.png"
    bpy.data.images["Render Result"].save_render(str(path))
    return ours, np.array(Image.open(path).convert("RGB"))


def index_and_depth_passes(job):
    import bpy

    from blender_scenes.cycles import shoot

    scene, camera, resolution_px = job
    stage = make_engine(RenderSettings(samples=1), resolution_px, "cpu", 2).stage
    stage.dress(scene)
    stage.aim(camera)
    for number, thing in enumerate(stage.things):
        thing.pass_index = number + 1
    layer = bpy.context.view_layer
    layer.use_pass_object_index = layer.use_pass_z = True
    stage.scene.render.use_compositing, stage.scene.cycles.filter_width = True, 0.01
    if bpy.app.version < (5, 0):
        stage.scene.use_nodes = True
        tree = stage.scene.node_tree
        source, output, name = tree.nodes["Render Layers"], tree.nodes["Composite"], "IndexOB"
    else:
        tree = stage.scene.compositing_node_group = bpy.data.node_groups.new("passes", "CompositorNodeTree")
        tree.interface.new_socket("Image", in_out="OUTPUT", socket_type="NodeSocketColor")
        source, output, name = (
            tree.nodes.new("CompositorNodeRLayers"),
            tree.nodes.new("NodeGroupOutput"),
            "Object Index",
        )
    passes = []
    for socket in (name, "Depth"):
        tree.links.new(source.outputs[socket], output.inputs[0])
        passes.append(shoot(stage.camera, resolution_px, 1)[..., 0])
    return passes


def device_for(request):
    return make_engine(RenderSettings(), (32, 24), request).device
