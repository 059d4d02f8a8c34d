"""Dividing a chance of error among many tests."""

import math


def tail_exponent(tests: int, delta: float) -> float:
    """The L at which this many tests, each wrong with chance 2 exp(-L), share a chance ``delta``.

    By Hoeffding's inequality, a sum of N fair signs passes sqrt(2 L N) with at most that chance.
    """
    return math.log(2 * max(tests, 1)) - math.log(delta)


def delta_fraction(step: int) -> float:
    """The part of delta for step 1, 2, ... of an open-ended search. All parts add up to 1."""
    return 1 / (step * (step + 1))
