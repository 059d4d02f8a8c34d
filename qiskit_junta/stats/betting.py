"""Tests by betting, for independent units y that are bounded but may be far from normal.

If the y add up to mu on average, and a stake s keeps every 1 + s y positive, the *wealth*
prod (1 + s y) has a mean of at most exp(s mu). By Markov's inequality, ln(wealth) passes s mu + L
with chance at most exp(-L). The best stake is unknown, so several are tried, and share that chance.
"""

import math

import numpy as np

# As fractions of the largest stake that no unit can lose entirely.
# The best stake is near sqrt(2 L / sum y^2).
_STAKES = 0.9 * 0.6 ** np.arange(10)
_COST_OF_STAKES = math.log(len(_STAKES))
_LEAST_LOSS = 0.01  # Below it the curvature is 1/2 anyway, and its formula loses precision.


def least_total(units: np.ndarray, largest: float, exponent: float) -> float:
    """A lower limit on mu that fails with chance exp(-exponent), if no |y| can pass ``largest``.

    It is the largest (sum ln(1 + s y) - L - ln J) / s over the J stakes s, for the exponent L.
    """
    cost = exponent + _COST_OF_STAKES
    return float(max((np.log1p(s * units).sum() - cost) / s for s in _STAKES / largest))


def evidence_of_mean(totals: np.ndarray, squares: np.ndarray, losses: np.ndarray) -> np.ndarray:
    """Scores that pass L with chance at most 2 exp(-L) if mu = 0, for units with |y| <= 1.

        score = max over the J stakes s of (s |sum y| - c sum y^2) - ln J

    For y >= -m, ln(1 + s y) >= s y - c y^2, with c = (-ln(1 - s m) - s m) / m^2 (Fan's inequality).
    So a score is at most ln(wealth) at the best stake, and needs only the units' moments.

    Args:
        totals: For each test, the sum of y.
        squares: The sum of y^2.
        losses: The m: how far any y lies on the other side of 0 from the total, at most.
    """
    worst = losses.clip(_LEAST_LOSS, 1)[:, None]
    curvatures = (-np.log1p(-_STAKES * worst) - _STAKES * worst) / worst**2
    log_wealth = np.outer(abs(totals), _STAKES) - curvatures * squares[:, None]
    return log_wealth.max(axis=1) - _COST_OF_STAKES
