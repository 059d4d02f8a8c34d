"""Tests and one-sided limits for sums of bounded terms.

An *exponent* L stands for a chance exp(-L) of being wrong, on each side.
"""

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike


def tail_exponent(tests: int, delta: float) -> float:
    """Bonferroni's correction, L = ln(2 tests / delta), for tests that fail with chance 2 exp(-L).

    By Hoeffding's inequality, a sum of N fair signs passes sqrt(2 L N) with at most that chance.
    """
    return math.log(2 * max(tests, 1)) - math.log(delta)


_COIN_TAIL = 3.18  # Bentkus and Dzindzalieva's constant.
_BISECTIONS = 30  # They leave an interval of 2e-9.

NEGLIGIBLE_CHANCE = 1e-9
"""The chance that a check of a record's design refuses a record that follows it."""


def z_threshold(tests: int, delta: float) -> float:
    """The z-score that none of so many weighted sums of fair signs passes, but with chance delta.

    By Bentkus and Dzindzalieva, such a sum's tail is at most 3.18 times a normal distribution's.

    So z solves 2 * 3.18 * tests * Pr[normal > z] = delta.
    """
    return -NormalDist().inv_cdf(delta / (2 * _COIN_TAIL * max(tests, 1)))


def discovered(chances: np.ndarray, delta: float) -> np.ndarray:
    """Benjamini and Hochberg's procedure: the k least of n p-values, for the largest k whose k-th
    is at most delta k / n. On average, a share delta of them at most is false.

    >>> discovered(np.array([0.04, 0.5, 0.06]), 0.1).tolist()
    [True, False, True]
    """
    ranked = np.sort(chances)
    passing = ranked[ranked * len(ranked) <= delta * np.arange(1, len(ranked) + 1)]
    return chances <= passing.max(initial=-1)


def sign_divergence(seen: np.ndarray, supposed: np.ndarray) -> np.ndarray:
    """The Kullback-Leibler divergence between signs with these two means.

    With p = (1 + seen) / 2 and q = (1 + supposed) / 2, it is
    p ln(p / q) + (1 - p) ln((1 - p) / (1 - q)). Chernoff's bound says that N independent signs of
    mean ``supposed`` reach the mean ``seen`` with chance at most exp(-N divergence).
    """
    from scipy.special import rel_entr

    return (rel_entr(1 + seen, 1 + supposed) + rel_entr(1 - seen, 1 - supposed)) / 2


def least_mean_sign(seen: np.ndarray, divergences: np.ndarray) -> np.ndarray:
    """Chernoff's lower limit: the least m with ``sign_divergence(seen, m) <= divergences``.

    For N signs and a chance exp(-L) of being wrong, pass the divergence L / N.
    """
    low, high = np.full(len(seen), -1.0), seen
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        beyond = sign_divergence(seen, middle) > divergences
        low, high = np.where(beyond, middle, low), np.where(beyond, high, middle)
    return low


def implausible(shares: ArrayLike, chances: ArrayLike, draws: float, among: int = 0) -> np.ndarray:
    """Which shares of so many draws are too far from their chances, by Chernoff's bound.

    ``among`` is how many shares these were picked from, if they are the most unusual of more.
    """
    seen, supposed = (2 * np.asarray(part, float) - 1 for part in (shares, chances))
    supposed = supposed.clip(np.nextafter(-1, 0), np.nextafter(1, 0))
    exponent = tail_exponent(max(seen.size, among), NEGLIGIBLE_CHANCE)
    return draws * sign_divergence(seen, supposed) > exponent
