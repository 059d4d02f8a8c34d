"""The exact test of whether two signs are independent, however rarely either is -1.

A 2 by 2 table is given by four counts: all shots, those where the first sign is -1, those where the
second is, and those where both are.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..common.jit import kernel, subkernel

_OBVIOUS = 8  # Four times the threshold of Pearson's statistic for fair signs.
_NEGLIGIBLE = 1e-12  # A term of a tail that is this small, beside the sum so far, ends it.


def fisher_evidence(
    total: ArrayLike, first: ArrayLike, second: ArrayLike, both: ArrayLike
) -> np.ndarray:
    """Minus the logarithm of Fisher's two-sided p-value, for each table.

    For independent signs it exceeds x with chance at most exp(-x), whatever their biases.

    >>> float(fisher_evidence(10, 5, 5, 5).round(3)), round(math.log(252 / 2), 3)
    (4.836, 4.836)
    """
    counts = np.array(np.broadcast_arrays(total, first, second, both), float)
    evidence = np.empty(counts.shape[1:])
    _write_evidence(counts.reshape(4, -1), evidence.reshape(-1))
    return evidence


def pearson_statistic(
    total: np.ndarray, first: np.ndarray, second: np.ndarray, both: np.ndarray
) -> np.ndarray:
    """Pearson's chi-squared: n (n both - first second)^2 over the product of the four margins.

    It is about twice ``fisher_evidence``, and never far below it.
    """
    margins = first * second * (total - first) * (total - second)
    return total * np.square(total * both - first * second) / np.maximum(margins, 1)


def significant_tables(counts: Sequence[np.ndarray], delta: float) -> np.ndarray:
    """Pearson's statistic for the tables that pass Fisher's test, and 0 for the others.

    By the union bound, the chance that any table of independent signs passes is at most ``delta``.
    """
    statistics = pearson_statistic(*(np.asarray(count, float) for count in counts))
    needed = math.log(statistics.size / delta)
    strong = statistics > needed  # No weaker table passes.
    if strong.any():
        tables = (count[strong] for count in np.broadcast_arrays(*counts))
        strong[strong] = fisher_evidence(*tables) > needed
    return statistics * strong


def evidence_over_runs(
    total: np.ndarray, first: np.ndarray, second: np.ndarray, both: np.ndarray
) -> np.ndarray:
    """Minus ln p for (runs, tables) counts, where each run may have biases of its own.

    This is the Cochran-Mantel-Haenszel test, with a tail bound in place of its normal
    approximation. Given its margins, a run's ``both`` is hypergeometric, and so is a sum of
    independent bits. Let their total over the runs have variance v, and be x from its mean.
    Bennett's inequality gives p <= 2 exp(x - (v + x) ln(1 + x / v)). One run gets Fisher's test.
    """
    if len(total) == 1:
        return fisher_evidence(total[0], first[0], second[0], both[0])
    shots = np.maximum(total, 2.0)
    expected = first * (second / np.maximum(total, 1))
    variance = (expected * (shots - first) * (shots - second) / shots / (shots - 1)).sum(axis=0)
    excess = abs((both - expected).sum(axis=0))
    exponent = (variance + excess) * np.log1p(excess / variance.clip(1e-300)) - excess
    return (exponent - math.log(2)).clip(0)


def mutual_information(
    total: ArrayLike, first: ArrayLike, second: ArrayLike, both: ArrayLike
) -> np.ndarray:
    """The mutual information H(a) + H(b) - H(a, b) of each table's two signs, in bits: 0 to 1.

    >>> float(mutual_information(100, 50, 50, 50))
    1.0
    """
    n, a, b, ab = np.array(np.broadcast_arrays(total, first, second, both), float)
    cells = _n_log_n(ab) + _n_log_n(a - ab) + _n_log_n(b - ab) + _n_log_n(n - a - b + ab)
    margins = _n_log_n(a) + _n_log_n(n - a) + _n_log_n(b) + _n_log_n(n - b)
    return ((cells - margins + _n_log_n(n)) / np.maximum(n, 1)).round(12).clip(0, 1)


def _n_log_n(counts: np.ndarray) -> np.ndarray:
    return counts * np.log2(np.maximum(counts, 1))


@kernel(inline="always")
def is_dependent(total: int, first: int, second: int, both: int, exponent: float) -> bool:
    """Whether a table's p-value may be below 2 exp(-exponent), for use inside kernels.

    Pearson's statistic dismisses nearly every table first. It is about twice the exponent for fair
    signs at the threshold, and falls to the exponent itself only when rare events avoid each other.
    """
    n, a, b = float(total), float(first), float(second)
    excess = n * both - a * b
    least = exponent * a * b * (n - a) * (n - b)
    if excess * excess * n <= least:
        return False
    if excess * excess * n > _OBVIOUS * least and min(a, n - a) * min(b, n - b) > n * exponent:
        return True  # No cell is rare, so the statistic can be trusted.
    return _table_evidence(n, a, b, float(both)) > exponent - math.log(2)


@kernel
def _write_evidence(tables: np.ndarray, evidence: np.ndarray) -> None:
    for i in range(len(evidence)):
        evidence[i] = _table_evidence(tables[0, i], tables[1, i], tables[2, i], tables[3, i])


@kernel
def _table_evidence(total: float, first: float, second: float, both: float) -> float:
    """From twice the smaller hypergeometric tail. Its terms fall fast: the cost is O(sqrt n)."""
    if both * total < first * second:  # Flip the second sign, so that the tail is the upper one.
        second, both = total - second, first - both
    log_first_term = (
        _log_choose(first, both)
        + _log_choose(total - first, second - both)
        - _log_choose(total, second)
    )
    tail = term = 1.0
    while term > _NEGLIGIBLE * tail:
        neither = total - first - second + both
        term *= (first - both) * (second - both) / ((both + 1) * (neither + 1))
        tail += term
        both += 1
    evidence = -log_first_term - math.log(2 * tail)
    return evidence if evidence > 0 else 0.0


@subkernel
def _log_choose(n: float, k: float) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
