"""Independent random streams, each a pure function of its name."""

import random


def seeded(seed: int, *purpose: str | int) -> random.Random:
    """For example `seeded(0, "objects", "test", 17)`.

    Python hashes a string seed with SHA-512, so neighbouring seeds and indices share nothing.
    """
    return random.Random("/".join(map(str, (seed, *purpose))))
