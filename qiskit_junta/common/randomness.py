"""Random choices that are the same every time, so that a record always gives the same result."""

import numpy as np


def fixed_rng(purpose: str) -> np.random.Generator:
    """A generator seeded by its purpose, and so unrelated to any seed that made the data."""
    return np.random.default_rng(list(purpose.encode()))


def fixed_permutation(count: int) -> np.ndarray:
    """A random order of so many shots or groups. A file's own order may follow the outcomes."""
    return fixed_rng("permutation").permutation(count)
