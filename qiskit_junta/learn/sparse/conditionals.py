"""A sparse model of bits as a true distribution: each bit in turn, given a few earlier ones.

A sum of some of a distribution's Fourier terms can be negative. Its marginals are made valid, and
their conditional chances multiply to something that sums to one.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...paulis.transforms import to_table
from ..models.sparse_table import SparseTable

_MAX_GIVEN = 8  # A larger marginal would lack many of its terms.
_UNSEEN = 1e-12  # Makes a bit fair after a pattern that the model rules out.


class Conditional(NamedTuple):
    """One bit's chance of 1 for each pattern of some earlier bits, the first being the lowest."""

    column: int
    given: list[int]
    chances: np.ndarray

    def chances_in(self, bits: np.ndarray) -> np.ndarray:
        """Its chance of 1 in each row of a (shots, bits) table."""
        return self.chances[bits[:, self.given] @ (1 << np.arange(len(self.given)))]


def conditionals(table: SparseTable) -> Iterator[Conditional]:
    """By rising column, each given the bits of the clearest terms that end on it."""
    terms = table.terms
    # Among terms of about one size, the lighter is the cause and the heavier a product.
    order = np.lexsort([terms.paulis.weights, -abs(terms.values).round(1)])
    paulis = terms.paulis[order]
    last_columns = paulis.columns.max(axis=1)
    for column in sorted(table.columns):
        given: set[int] = set()
        for pairs in paulis[last_columns == column]:
            wider = given | {other for other, _ in pairs if other != column}
            if len(wider) <= _MAX_GIVEN or not given:
                given = wider
            if len(given) >= _MAX_GIVEN:
                break
        joint = to_table(table.marginal([column, *sorted(given)])).clip(_UNSEEN).reshape(-1, 2)
        yield Conditional(column, sorted(given), joint[:, 1] / joint.sum(axis=1))
