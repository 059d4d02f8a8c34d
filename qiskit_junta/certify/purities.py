"""Bounds on the distance to the k-juntas from purities, however they were measured."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..data.labels import brief
from .certificate import Bound

_ENDLESS = 1e200  # So many times the copies leave no statistical error.
_NOISE_FRACTION = 1 / 3  # An estimate below this part of its upper limit is forecast to be 0.


class Ends(NamedTuple):
    """The ends of some confidence intervals."""

    low: np.ndarray
    high: np.ndarray


Intervals = Callable[[float], Ends]
"""The intervals for some purities, given so many times the copies."""


def too_pure(
    qubits: Sequence[int], k: int, purity: float, least: Callable[[float], float]
) -> Bound:
    """The lower bound from more than k qubits whose purity is at least ``least(1)``.

    On them, no k-junta has an eigenvalue above c = 2^(k - qubits). If the state's eigenvalues pass
    c by t in all, its distance is at least t and its purity at most c + c t + t^2.
    """
    cap = 2.0 ** (k - len(qubits))

    def distance(growth: float) -> float:
        return math.sqrt(cap**2 / 4 + max(least(growth) - cap, 0)) - cap / 2

    qubits = tuple(sorted(qubits))
    note = (
        f"Witness: qubits {brief(qubits)} have purity {purity:.3g}, "
        f"and a {k}-junta has at most {cap:.3g} there."
    )
    return Bound(distance(1), distance, note, (("purity", qubits, float(purity)),))


def frobenius_bounds(
    qubits: Sequence[int], supports: Sequence[tuple[int, ...]], intervals: Intervals
) -> tuple[Bound, Bound]:
    """Both ends, from the purity of the whole state followed by that of each k-qubit marginal.

    With D_K^2 = 2^n Tr rho^2 - 2^k Tr rho_K^2, the distance to the juntas on K lies between
    D_K / 2^((n + 1) / 2) and D_K / 2.
    """
    n, k = len(qubits), len(supports[0])

    def squares(growth: float) -> Ends:
        low, high = intervals(growth)
        return Ends(2**n * low[0] - 2**k * high[1:], 2**n * high[0] - 2**k * low[1:])

    def lower(growth: float) -> float:
        return math.sqrt(max(squares(growth).low.min(), 0) / 2 ** (n + 1))

    best = int(squares(1).high.argmin())
    estimate, most = squares(_ENDLESS).high[best], squares(1).high[best]
    noise = estimate if estimate < most * _NOISE_FRACTION else 0

    def upper(growth: float) -> float:
        return math.sqrt(max(squares(growth).high[best] - noise, 0)) / 2

    purities = intervals(_ENDLESS).low
    witness = (
        ("purity", tuple(sorted(qubits)), float(purities[0])),
        ("purity", tuple(sorted(supports[best])), float(purities[1 + best])),
    )
    note = (
        f"Witness: the purity is {purities[0]:.3g}, and a {k}-junta with one of these marginals "
        f"has at most {2 ** (k - n) * purities[1:].max():.3g}."
    )
    return (
        Bound(lower(1), lower, note, witness),
        Bound(math.sqrt(max(most, 0)) / 2, upper, support=supports[best]),
    )
