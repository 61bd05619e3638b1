"""From a scene to pixels: the job runner, the two engines, masks and visibility."""
