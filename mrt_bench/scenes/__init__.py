"""Objects, cameras, relations, presets, sampling and the look: plain data and NumPy."""
