"""The baked engine: solve a scene's diffuse light once, and make each view mostly look-ups."""
