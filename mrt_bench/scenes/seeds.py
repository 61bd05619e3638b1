"""Independent random streams, each a pure function of its name."""

import hashlib
import random

SECRET_SEEDS_FROM = 2**32  # smaller ones can simply be tried out


def seeded(seed: int, *purpose: str | int) -> random.Random:
    """For example `seeded(0, "objects", "test", 17)`.

    Python keys its generator with a string and that string's SHA-512, so neighbouring seeds and indices share nothing.
    The key can be worked back from a stream's numbers, so a seed that may guard a private test split stays out of it.
    """
    name = "/".join(map(str, (seed, *purpose)))
    return random.Random(hashlib.sha256(name.encode()).digest() if seed >= SECRET_SEEDS_FROM else name)
