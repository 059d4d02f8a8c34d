"""Choosing the largest of many estimates, without choosing them for their noise."""

import numpy as np


def leaders(
    estimates: np.ndarray, std_errors: np.ndarray, ranks: np.ndarray, z: float, most: int
) -> np.ndarray:
    """The places of up to ``most`` large estimates, each more than z standard errors from 0.

    The largest of many estimates is too large on average, which is the winner's curse. So each pick
    starts from the best lower limit, |estimate| - z std_error. All estimates within z standard
    errors of that one tie with it, and the tie goes to the lowest rank, and then the first place.
    Neither may depend on the noise.

    >>> estimates, std_errors = np.array([0.49, 0.51, 0.9, 1.0]), np.array([0.01, 0.01, 0.01, 0.3])
    >>> leaders(estimates, std_errors, np.zeros(4), z=4, most=2).tolist()
    [2, 0]
    """
    places = np.flatnonzero(abs(estimates) > z * std_errors)
    picks: list[int] = []
    while len(places) and len(picks) < most:
        sizes, errors = abs(estimates[places]), std_errors[places]
        best = np.argmax(sizes - z * errors)
        tied = places[sizes[best] - sizes <= z * np.hypot(errors, errors[best])]
        picks.append(tied[ranks[tied].argmin()])
        places = places[places != picks[-1]]
    return np.array(picks, int)
