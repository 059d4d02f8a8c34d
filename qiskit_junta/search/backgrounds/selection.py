"""Choosing the best k columns when more than k have evidence."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...paulis.transforms import local
from ..driver import Search
from ..steps import Need, Step
from ..sweep import Hits, Sweeper
from .findings import Findings

NEAR_ZERO = 0.8
"""A qubit whose Z is above this is near 0: it reads 1 less than a tenth of the time."""

_SHED = 0.2  # The part of the columns past k that is dropped before they are weighed again.
_WEIGHING_WORK = 1 / 100  # The part of max_work for finding the terms that weigh the columns.
_SHORTLIST = 18  # All 2^18 subsets take a few milliseconds.
_NEAR_ZERO_DISCOUNT = 0.9
_STRAY_TERMS = 1000  # So many terms of noise, in each family, hardly change the sums.
_LEAST_EXPONENT = 4  # Small families still need nearly three standard errors.


def near_zero(sweeper: Sweeper) -> np.ndarray:
    """Which columns' Z is above ``NEAR_ZERO``."""
    return sweeper.one_body.sums[:, -1] > NEAR_ZERO * sweeper.one_body.matches[:, -1]


def model_columns(findings: Findings, max_work: float) -> list[int]:
    """A channel's outputs and then at most k of the columns found, each by rising label."""
    if findings.k <= findings.kind.max_dense:
        chosen = _best_columns(findings, findings.k, max_work * _WEIGHING_WORK)
    else:
        chosen = _heaviest_columns(findings, findings.k)
    label = findings.record.qubits.__getitem__
    return sorted(findings.space.outputs, key=label) + sorted(chosen, key=label)


def _heaviest_columns(findings: Findings, k: int) -> list[int]:
    """About the k found columns with the largest sum of squared terms, by backward elimination."""
    chosen, hits = list(findings.found), findings.hits
    while len(chosen) > k:
        hits = hits[hits.paulis.within([*findings.space.outputs, *chosen])]
        squares = (hits.sums / hits.matches) ** 2
        weights = hits.paulis.column_totals(squares, findings.record.num_qubits)[chosen]
        kept = len(chosen) - max(int(_SHED * (len(chosen) - k)), 1)
        chosen = [chosen[place] for place in np.argsort(-weights, kind="stable")[:kept]]
    return chosen


def _best_columns(findings: Findings, k: int, max_work: float) -> list[int]:
    """The k found columns with the largest sum of squared terms, which minimises the distance D.

    The search is exhaustive over a shortlist. Every pure state has the same sum, so qubits near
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
    search = Search.over(findings.sweeper, _STRAY_TERMS, max_work)
    families = map(space.family, space.rising(k))
    return search.in_turn(
        Step(
            family, need=Need.BASIC, exponent=max(search.exponent(1, family.size), _LEAST_EXPONENT)
        )
        for family in families
    )
