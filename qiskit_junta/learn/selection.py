"""Choosing the best k columns when more than k have evidence."""

import itertools
from collections.abc import Iterator

import numpy as np

from ..estimate.scan import level
from ..estimate.sweep import Family, Hits
from ..estimate.transforms import local
from .search import Search

IDLE = 0.8
"""A qubit whose Z is above this counts as idling in 0."""

_SHORTLIST = 18


def best_columns(search: Search, k: int, max_work: float) -> list[int]:
    """The k found columns that hold the most squared weight, which minimises the distance D.

    The search is exhaustive over a shortlist. Any pure state holds the same weight, so idle qubits
    are marked down a little: in a tie, the qubits that did something are the useful answer.
    """
    found = search.found
    if len(found) <= k or not k:
        return found[:k]
    sums, matches = (table[:, -1] for table in search.sweeper.one_body)
    idle = sums > IDLE * matches
    size = max(_SHORTLIST, k + 1)
    busy = [column for column in found if not idle[column]]
    shortlist = list(dict.fromkeys(found[:k] + busy[: (size - k + 1) // 2] + found))[:size]

    hits = Hits.join([search.evidence.hits, *_likely_terms(search, shortlist, k, max_work)])
    hits = hits.take(np.isin(hits.factors // 3, [-1, *search.outputs, *shortlist]).all(axis=1))
    bits = np.zeros(search.record.num_qubits + 1, np.int64)
    bits[shortlist] = 1 << np.arange(len(shortlist))
    supports = bits[hits.factors // 3].sum(axis=1)
    energies = (hits.sums / hits.matches) ** 2 * np.where(supports & bits[:-1][idle].sum(), 0.9, 1)
    by_support = np.bincount(supports, energies, 2 ** len(shortlist))
    held = local([np.tri(2)] * len(shortlist), by_support)  # Each set's sum over its subsets.
    held[np.bitwise_count(np.arange(len(held))) != k] = -1
    return [column for column in shortlist if bits[column] & held.argmax()]


def _likely_terms(search: Search, columns: list[int], k: int, max_work: float) -> Iterator[Hits]:
    """Terms among the columns, to weight k. They are only weighed, so a few may be noise."""
    for weight, count in itertools.product(range(1, k + 1), search.output_counts):
        family = Family(((search.outputs, count), (columns, weight)), search.sweeper.letters)
        if (max_work := max_work - family.work(len(search.record))) < 0:
            return
        limit = max(level(family.size, 1000), 4)
        yield from (hits for hits, _ in search.sweeper.sweep(family, limit))
