"""Random numbers that depend on a seed and a place alone, however threads share the work."""

import numpy as np

from ..common.jit import kernel

# Sums may be reordered, so that they vectorise, and nothing checks for a division by zero.
fast_kernel = kernel(error_model="numpy", fastmath={"reassoc", "contract"})


@fast_kernel
def random_word(seed: np.uint64, index: int) -> np.uint64:
    """Element ``index`` of the SplitMix64 stream."""
    z = seed + np.uint64(index) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return z ^ z >> np.uint64(31)


@fast_kernel
def uniform(seed: np.uint64, index: int) -> float:
    """The same, as a number in [0, 1)."""
    return np.int64(random_word(seed, index) >> np.uint64(11)) * 2.0**-53
