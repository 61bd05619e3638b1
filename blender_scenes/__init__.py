"""The Blender engine: the only package that imports bpy. It runs in worker processes."""
