"""The one rule for an error bar.

A *unit* is a part of the data that is independent of all others: a shot, a group of shots or a
batch. An estimator says how much each unit adds to its error, and how far one unit can move it.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

RARE_EVENTS = 3
"""The rule of three: an event that is due 3 times is missed altogether in 5% of runs."""

Z_95 = NormalDist().inv_cdf(0.975)
"""Standard errors from a value to the end of its 95% interval."""

_LEAST_FREEDOM = 4  # With fewer units, the rule of three already makes the bar wide enough.


class Scatter(NamedTuple):
    """An estimate's sample variance over its units, and the degrees of freedom of that."""

    variance: np.ndarray | float
    freedom: np.ndarray | float = np.inf

    @classmethod
    def of(cls, contributions: np.ndarray) -> "Scatter":
        """The variance sum c^2, from each unit's contribution: for a mean, c = (x - mean) / n.

        It has n - 1 degrees of freedom, or fewer if a few units make most of it. By
        Satterthwaite's approximation they are 2 / (sum c^4 / (sum c^2)^2 - 1 / n).
        """
        squares = np.square(contributions)
        variance = float(squares.sum())
        if not variance:
            return cls(0.0)
        count = max(int(np.count_nonzero(squares)), 2)
        excess = np.square(squares / variance).sum() - 1 / count
        return cls(variance, 2 / max(excess, 2 / (count - 1)))


def std_error(*scatters: Scatter, step: ArrayLike = 0.0, known: ArrayLike = 0.0) -> np.ndarray:
    """The standard error of an estimate, such that 1.96 of them cover the truth in 95% of runs.

        std_error^2 = (t / 1.96)^2 variance + 3 step^2 + known

    The first part is the sample variance. t is the 97.5% quantile of Student's distribution at its
    degrees of freedom, which widens the bar where the units are few. The second part is the rule of
    three. A sample variance misses an outcome that never came up, and one that is expected 3 times
    is absent from 5% of runs. A Poisson count with mean 3 has variance 3, which adds 3 step^2.

    Args:
        scatters: The sample variance from each independent record behind the estimate. They add.
        step: How far one more unit, with the most unusual outcome, would move the estimate.
            ``step_of_mean`` gives it for an average.
        known: Variance that is known from elsewhere, such as that of a calibration.

    Here 100 shots all gave +1. They show no scatter, and one shot of -1 is 2 away:

    >>> float(std_error(Scatter(0.0), step=step_of_mean(2, 100)).round(3))
    0.034
    """
    variance = sum(_student(freedom) ** 2 * variance for variance, freedom in scatters)
    return np.sqrt(variance + RARE_EVENTS * np.square(step) + known)


def step_of_mean(distance: ArrayLike, units: ArrayLike) -> np.ndarray:
    """How far a mean of so many units moves with one more, at this distance from it.

    That is distance / (units + 2), with the two added units of Laplace's rule of succession.
    """
    return np.divide(distance, np.add(units, 2))


def sign_error(sums: np.ndarray, count: np.ndarray) -> np.ndarray:
    """The standard error of a mean of n independent signs: sqrt((1 - m^2) / (n - 1)).

    Here m = sum / (n + 6) is the mean with three signs of each kind added, as in Agresti and
    Coull's interval. That is close to ``std_error``. No variable between -1 and 1 with that mean
    varies more.
    """
    return np.sqrt((1 - (sums / (count + 2 * RARE_EVENTS)) ** 2) / np.maximum(count - 1, 1))


def _student(freedom: ArrayLike) -> np.ndarray | float:
    """Student's t for a 95% interval, over the normal distribution's 1.96."""
    if np.isinf(freedom).all():
        return 1.0
    from scipy.special import stdtrit

    rounded = np.asarray(freedom, float).round().clip(_LEAST_FREEDOM)
    distinct, index = np.unique(rounded, return_inverse=True)
    return (stdtrit(distinct, 0.975) / Z_95)[index].reshape(rounded.shape)
