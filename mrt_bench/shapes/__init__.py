"""SHAPES: yes-or-no questions about coloured shapes on a 3×3 grid. It shares the store, the loader and the scorer."""

PRESET = "shapes"
