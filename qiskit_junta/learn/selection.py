"""Choosing the best k columns when more than k have evidence."""

import itertools
import math

import numpy as np

from ..estimate.sweep import Hits
from .search import Search

IDLE = 0.8
"""A qubit whose Z is above this counts as idling in 0."""

_MAX_SETS = 50_000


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
    size = max(m for m in range(k, 63) if math.comb(m, k) <= _MAX_SETS)
    busy = [column for column in found if not idle[column]]
    shortlist = list(dict.fromkeys(found[:k] + busy[: (size - k + 1) // 2] + found))[:size]

    hits = Hits.join([search.evidence.hits, *search.look_inside(shortlist, k, max_work)])
    hits = hits.take(np.isin(hits.factors // 3, [-1, *search.outputs, *shortlist]).all(axis=1))
    bits = np.zeros(search.record.num_qubits + 1, np.int64)
    bits[shortlist] = 1 << np.arange(len(shortlist))
    supports, index = np.unique(bits[hits.factors // 3].sum(axis=1), return_inverse=True)
    energies = np.bincount(index, (hits.sums / hits.matches) ** 2, len(supports))
    energies = np.where(supports & bits[:-1][idle].sum(), 0.9 * energies, energies)

    sets = np.array([sum(chosen) for chosen in itertools.combinations(bits[shortlist].tolist(), k)])
    held = np.zeros(len(sets))
    for term in np.argsort(-energies, kind="stable")[:2000]:
        held += energies[term] * (sets & supports[term] == supports[term])
    return [column for column in shortlist if bits[column] & sets[held.argmax()]]
