"""What a channel's model lacks: at least what its faint terms hold, and at most what is left.

A channel's squared values add up to no more than a known total, so what the model holds limits what
it lacks. The remainder is either in terms too weak to see, or is lost to noise in the channel, and
the data cannot tell which.
"""

import math

import numpy as np

from ..models.kept_shots import CLEAR


def most_missing(
    values: np.ndarray, std_errors: np.ndarray, readout_error: float, num_outputs: int = 1
) -> float:
    """The sum of squares that these terms lack of a noiseless channel's.

    With m outputs, that sum is 2^m - 1 for a Boolean function, and doubles, counting the identity,
    with each output that is a perfect wire. The least such total that the terms allow is taken.
    """
    held = float(values @ values)
    error = 2 * math.hypot(float(np.linalg.norm(values * std_errors)), readout_error * held)
    exponent = math.ceil(math.log2(1 + max(held - CLEAR * error, 0)))
    return max(2 ** min(max(exponent, num_outputs), 2 * num_outputs) - 1 - held, 0)


def likely_missing(least: float, most: float, unexplained: float) -> float:
    """The geometric mean of the two limits, which is off by the least factor in the worst case.

    If a share of the inputs is ``unexplained``, the output is known to depend on them in a way that
    the model lacks. So that share of the remainder is not put down to noise.
    """
    return max(math.sqrt(least * max(least, most)), unexplained * most)
