"""A sparse model of bits as a true distribution: each bit in turn, given a few earlier ones.

A sum of some of a distribution's Fourier terms can be negative. Its marginals are made valid, and
their conditional chances multiply to something that sums to one: a Bayesian network.
"""

from collections.abc import Iterator

import numpy as np

from ..models.chain import Table
from ..models.sparse_table import SparseTable

_MAX_GIVEN = 8  # A larger marginal would lack many of its terms.
_UNSEEN = 1e-9  # Uniform weight, which makes a bit fair after a pattern that the model rules out.


def conditional_tables(table: SparseTable) -> Iterator[Table]:
    """By rising column, its marginal with the bits of the clearest terms that end on it."""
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
        columns = (column, *sorted(given))
        yield Table(columns, np.append(1, table.marginal(columns)[1:] * (1 - _UNSEEN)))
