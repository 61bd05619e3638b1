"""Intervals that resample whole scenes, since the questions on one scene tend to be right or wrong together."""

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 2000
SEED = 0

Interval = tuple[float, float]


def scene_bootstrap(values: NDArray[np.generic], scenes: NDArray[np.int64]) -> Interval | None:
    """The 95% percentile interval of the mean of `values`. None for one scene, which shows no spread."""
    sizes = np.bincount(scenes)
    sums = np.bincount(scenes, values.astype(np.float64))[sizes > 0]
    sizes = sizes[sizes > 0]
    if len(sizes) < 2:
        return None
    # Scenes with the same sum and size are interchangeable, and there are few such kinds. Drawing how many of each
    # kind a resample holds gives the same distribution as drawing scenes, at a cost that does not grow with them.
    _, first, counts = np.unique(sums.round(9) + 1j * sizes, return_index=True, return_counts=True)
    draws = np.random.default_rng(SEED).multinomial(len(sizes), counts / len(sizes), RESAMPLES)
    low, high = np.quantile((draws @ sums[first]) / (draws @ sizes[first]), (0.025, 0.975))
    return float(low), float(high)
