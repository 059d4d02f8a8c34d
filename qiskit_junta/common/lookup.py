"""Finding keys in an array."""

import numpy as np
from numpy.typing import ArrayLike


def find(wanted: ArrayLike, among: ArrayLike) -> np.ndarray:
    """Where each wanted key stands in ``among``, or -1.

    >>> find([40, 8, 7], [7, 93, 40]).tolist()
    [2, -1, 0]
    """
    keys = np.asarray(among)
    if not len(keys):
        return np.full(np.shape(wanted), -1)
    order = np.argsort(keys)
    places = order[np.searchsorted(keys, wanted, sorter=order) % len(keys)]
    return np.where(keys[places] == wanted, places, -1)
