"""Tail bounds for sums of independent, bounded terms. docs/bounds.md proves them.

Each takes an ``exponent`` t, and fails with chance at most exp(-t).
"""

import math
from collections.abc import Callable

import numpy as np

_LANCZOS_SHORTFALL = 0.05  # A smaller one takes more steps, and gains a bound under 1%.


def bernstein(deviation: float, reach: float, exponent: float) -> float:
    """Bernstein's inequality: a sum passes its mean by at most sigma sqrt(2 t) + b t / 3.

    Here sigma is the sum's standard ``deviation``, and no term passes its own mean by more than b,
    the ``reach``.
    """
    return deviation * math.sqrt(2 * exponent) + reach * exponent / 3


def vector_radius(
    dimensions: int, total: float, widest: float, reach: float, exponent: float
) -> float:
    """How far a sum of vectors can be from its mean: Bernstein's inequality, in PAC-Bayes form.

    It is about total + widest sqrt(2 t) + 3 reach t / 8. docs/bounds.md gives the exact radius R,
    which is minimised here over its rate lambda.

    Args:
        dimensions: The number of real coordinates.
        total: The root of the sum of their variances.
        widest: The largest standard deviation along one direction.
        reach: The furthest that one term can be from its mean.
        exponent: t.
    """
    if not dimensions:
        return 0.0
    # The proof adds |term|^2 / (2 total) to each term. This floor keeps that below reach / 8.
    total = max(total, 4 * reach)
    deviation, third = widest + reach / 2, 9 / 8 * reach / 3
    # Every rate gives a bound. The best is 1 to 2 times the one for Bernstein's inequality.
    rates = 1 / (third + deviation / math.sqrt(2 * exponent) / np.linspace(1, 2, 11))
    spread = total / 2 + dimensions / (2 * rates) * np.log1p(rates * total / dimensions)
    tail = rates * deviation**2 / (2 * (1 - rates * third)) + exponent / rates
    return float(np.min(spread + tail))


def expected_norm(seen: float, largest: float, exponent: float) -> float:
    """The most that sqrt(E sum x^2) can be, given sqrt(sum x^2) and the ``largest`` possible x.

    By Maurer's inequality, sum x^2 is below its mean mu by at most b sqrt(2 t mu), where |x| <= b.
    So sqrt(mu) <= sqrt(t b^2 / 2) + sqrt(t b^2 / 2 + sum x^2).
    """
    slack = exponent * largest**2 / 2
    return math.sqrt(slack) + math.sqrt(slack + seen**2)


def largest_eigenvalue(
    apply: Callable[[np.ndarray], np.ndarray], size: int, exponent: float
) -> float:
    """An upper bound on the eigenvalues of a positive semidefinite map, by Lanczos's method.

    From a random start, m steps fall short by a fraction e with chance at most
    1.648 sqrt(size) exp(-(2 m - 1) sqrt(e)), as Kuczynski and Wozniakowski showed.
    """
    nats = exponent + math.log(1.648 * math.sqrt(size))
    steps = math.ceil((nats / math.sqrt(_LANCZOS_SHORTFALL) + 1) / 2)
    if size <= steps:
        return float(np.linalg.eigvalsh([apply(unit) for unit in np.eye(size)])[-1])
    basis, compressed = np.zeros((steps, size)), np.zeros((steps, steps))
    vector = np.random.default_rng(0).standard_normal(size)
    for step in range(steps):
        basis[step] = vector / np.linalg.norm(vector)
        image = apply(basis[step])
        compressed[step] = basis @ image  # Fills the lower triangle, which eigvalsh reads.
        vector = image - compressed[step] @ basis
        vector -= basis @ vector @ basis
        if np.linalg.norm(vector) <= 1e-10 * np.linalg.norm(image):
            break  # The start's whole orbit is spanned.
    return float(np.linalg.eigvalsh(compressed)[-1]) / (1 - _LANCZOS_SHORTFALL)
