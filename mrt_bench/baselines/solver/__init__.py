"""The object-centric solver: detect objects, place them on the floor, parse the question and run it."""
