"""Choosing the best k columns when more than k have evidence."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...paulis.transforms import local
from ...search.backgrounds.findings import Findings
from ...search.sweep import Hits, Sweeper
from ...stats.tails import tail_exponent

NEAR_ZERO = 0.8
"""A qubit whose Z is above this is near 0: it reads 1 less than a tenth of the time."""

_SHORTLIST = 18  # All 2^18 subsets take a few milliseconds.
_NEAR_ZERO_DISCOUNT = 0.9
_STRAY_TERMS = 1000  # So many terms of noise, in each family, hardly change the weights.
_LEAST_EXPONENT = 4  # Small families still need nearly three standard errors.


def near_zero(sweeper: Sweeper) -> np.ndarray:
    """Which columns' Z is above ``NEAR_ZERO``."""
    return sweeper.one_body.sums[:, -1] > NEAR_ZERO * sweeper.one_body.matches[:, -1]


def best_columns(findings: Findings, k: int, max_work: float) -> list[int]:
    """The k found columns that hold the most squared weight, which minimises the distance D.

    The search is exhaustive over a shortlist. Any pure state holds the same weight, so qubits near
    0 are marked down a little: in a tie, the qubits that did something are the useful answer.
    """
    found = list(findings.found)
    if len(found) <= k or not k:
        return found[:k]
    resting = near_zero(findings.sweeper)
    size = max(_SHORTLIST, k + 1)
    busy = [column for column in found if not resting[column]]
    shortlist = list(dict.fromkeys(found[:k] + busy[: (size - k + 1) // 2] + found))[:size]

    hits = Hits.join([findings.hits, *_likely_terms(findings, shortlist, k, max_work)])
    hits = hits[hits.paulis.within([*findings.space.outputs, *shortlist])]
    flags = np.zeros(findings.record.num_qubits, np.int64)  # A set is the sum of its flags.
    flags[shortlist] = 1 << np.arange(len(shortlist))
    supports = hits.paulis.total(flags)
    discounts = np.where(supports & flags[resting].sum(), _NEAR_ZERO_DISCOUNT, 1)
    squares = (hits.sums / hits.matches) ** 2 * discounts
    by_support = np.bincount(supports, squares, 2 ** len(shortlist))
    held = local([np.tri(2)] * len(shortlist), by_support)  # Each set's sum over its subsets.
    held[np.bitwise_count(np.arange(len(held))) != k] = -1
    return [column for column in shortlist if flags[column] & held.argmax()]


def _likely_terms(
    findings: Findings, columns: list[int], k: int, max_work: float
) -> Iterator[Hits]:
    """Terms among the columns, to weight k. They are only weighed, so a few may be noise."""
    space = replace(findings.space, candidates=columns)
    for family in map(space.family, space.rising(k)):
        max_work -= family.work(len(findings.independent))
        if max_work < 0:
            return
        exponent = max(tail_exponent(family.size, _STRAY_TERMS), _LEAST_EXPONENT)
        yield findings.sweeper.hits(family, exponent)
