"""From grown terms to a model: its values, and how unsure it is."""

from typing import NamedTuple

import numpy as np

from ...paulis.algebra import multiply, values_among
from ...paulis.table import PauliTable
from ...search.families import Space
from .boolean import Completion, complete
from .growth import Grown, Pool

_PRUNED = 0.01  # Tiny terms are dropped while they add at most this part to the squared error.
_MAX_FACTORS, _LEAST_PRODUCT = 200, 0.01  # The terms taken from each side, and the least product.


class ShrunkTerms(NamedTuple):
    """A model's terms, and what it may have wrong.

    Attributes:
        paulis: The terms.
        values: Their values.
        variances: How far each may be off, squared. It is 0 for the terms of ``tables``.
        tail: The sum of squares to expect of the terms that were not estimated.
        tables: For each output column that was completed as a Boolean function, its table.
    """

    paulis: PauliTable
    values: np.ndarray
    variances: np.ndarray
    tail: float
    tables: dict[int, Completion]

    @property
    def squared_error(self) -> float:
        """The D^2 to expect on the support."""
        tables = sum(
            table.unchecked + table.relative_error**2 * (table.values @ table.values)
            for table in self.tables.values()
        )
        return float(self.variances.sum() + (tables if self.tables else self.tail))

    def worth_keeping(self) -> np.ndarray:
        """The rows of all but the tiniest terms, the largest first."""
        order = np.argsort(abs(self.values), kind="stable")
        dropped = np.cumsum(self.values[order] ** 2) <= _PRUNED * self.variances.sum()
        return order[~dropped][::-1]


def shrunk_terms(grown: Grown, support: Space) -> ShrunkTerms:
    """The shrunk terms, with the table of each output that turns out to be a Boolean function."""
    attempts = {output: complete(grown, support, output) for output in support.outputs}
    tables = {output: table for output, table in attempts.items() if table is not None}
    kept = np.ones(len(grown.pool.keys), bool)
    for table in tables.values():
        kept &= ~table.replaced
    paulis = PauliTable.join([grown.pool.paulis[kept], *(t.paulis for t in tables.values())])
    values = np.concatenate([grown.posterior.means[kept], *(t.values for t in tables.values())])
    variances = np.pad(grown.posterior.variances[kept], (0, len(values) - kept.sum()))
    shrunk = ShrunkTerms(paulis, values, variances, grown.tail, tables)
    for output in support.outputs[1:]:
        shrunk = _with_products(shrunk, grown.pool, support, output)
    return shrunk


def _with_products(shrunk: ShrunkTerms, pool: Pool, support: Space, output: int) -> ShrunkTerms:
    """Add the products of this output's terms with those of earlier outputs on other inputs.

    They are exact if the outputs are independent given the inputs, and they are added only where
    they were too heavy to estimate. Each counts as unsure by all of its size.
    """
    order = np.argsort(-abs(shrunk.values), kind="stable")
    paulis, values = shrunk.paulis[order], shrunk.values[order]
    earlier = [column for column in support.outputs if column < output]
    own = np.flatnonzero(paulis.within([output, *support.candidates]))[:_MAX_FACTORS]
    others = np.flatnonzero(paulis.within([*earlier, *support.candidates]))[:_MAX_FACTORS]
    left, right = np.repeat(own, len(others)), np.tile(others, len(own))
    products, sizes = multiply(paulis[left], paulis[right]), values[left] * values[right]
    disjoint = products.weights == paulis.weights[left] + paulis.weights[right]
    known = PauliTable.join([pool.paulis, paulis])
    is_new = values_among(products, known, np.ones(len(known))) == 0
    rows = np.flatnonzero(disjoint & is_new & (abs(sizes) > _LEAST_PRODUCT))
    rows = rows[products[rows].distinct(abs(sizes[rows]))]
    return shrunk._replace(
        paulis=PauliTable.join([shrunk.paulis, products[rows]]),
        values=np.append(shrunk.values, sizes[rows]),
        variances=np.append(shrunk.variances, sizes[rows] ** 2),
    )
