"""Which pixels of a denoised draft get more samples, and how those are merged in."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

BUNDLE_SAMPLES = 32
DRAFT_WORTH = 5.5  # at an edge, a sample of the denoised draft is as good as this many plain ones
CONTRAST_PER_BUNDLE = 0.05
MAX_BUNDLES = 24
METAL_FACTOR = 1.6  # glints make metal noisier than its draft shows
MUCH_METAL = 0.07  # of the picture


def draft_samples(metal: NDArray[np.bool_]) -> int:
    return 8 if metal.mean() > MUCH_METAL else 4


def bundles_per_pixel(draft: NDArray[np.float32], metal: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Noise that the denoiser cannot remove lies at edges and glints, and follows the contrast there."""
    shown = np.sqrt(np.pad(draft.clip(0, 1), ((1, 1), (1, 1), (0, 0)), mode="edge"))
    centre = shown[1:-1, 1:-1]
    beside = (shown[:-2, 1:-1], shown[2:, 1:-1], shown[1:-1, :-2], shown[1:-1, 2:])
    contrast = np.sqrt(2 * np.mean([(other - centre) ** 2 for other in beside], axis=(0, 3)))
    near_metal = sliding_window_view(np.pad(metal, 1), (3, 3)).any(axis=(2, 3))
    return np.minimum(contrast * np.where(near_metal, METAL_FACTOR, 1) / CONTRAST_PER_BUNDLE, MAX_BUNDLES).astype(
        np.intp
    )


def merged(
    draft: NDArray[np.float32], samples: int, pixels: NDArray[np.intp], bundles: NDArray[np.float32]
) -> NDArray[np.float32]:
    """`bundles[k]` is the radiance found for the flat pixel index `pixels[k]`."""
    draft_weight = DRAFT_WORTH * samples / BUNDLE_SAMPLES
    total = draft.reshape(-1, 3) * np.float32(draft_weight)
    np.add.at(total, pixels, bundles)
    weights = np.bincount(pixels, minlength=len(total)) + draft_weight
    return (total / weights[:, None]).astype(np.float32).reshape(draft.shape)
