"""Testing Paulis against 0 by the sums of their groups, which shows weaker terms."""

from collections.abc import Iterator

import numpy as np

from ..data.record import Record
from ..stats.betting import evidence_of_mean
from ..tally.terms import moments
from .families import Family
from .sweep import Hits, Sweeper

GROUP_WEIGHT = 2
"""Up to this weight, a search of a record with groups runs this test too."""


def group_sweep(record: Record, family: Family, exponent: float) -> Iterator[Hits]:
    """The Paulis that are significant by betting on their groups.

    A group's y is its sum of signs over the largest group's size, so that |y| <= 1. No group lies
    further on the wrong side of 0 than the root of all squared residuals. Each hit is scaled to the
    independent shots that would give the same mean and p-value.
    """
    largest = np.bincount(record.group_numbers()).max()
    for block in Sweeper(record).sweep(family, exponent, find_rarest=False):
        found = moments(record, block.hits.paulis)
        losses = np.sqrt(found.squared_residuals) / largest
        evidence = evidence_of_mean(found.sums / largest, found.yy / largest**2, losses)
        matches = 2 * evidence / found.means**2
        yield Hits(block.hits.paulis, found.means * matches, matches)[evidence > exponent]
