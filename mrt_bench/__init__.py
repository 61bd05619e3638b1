"""CLEVR Mental Rotation Tests: render the data, generate questions, score predictions."""

__version__ = "0.1.0"
