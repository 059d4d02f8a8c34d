"""From grown terms to a model: its values, and how unsure it is."""

from typing import NamedTuple

import numpy as np

from ...data.paulis import PauliTable
from ...estimate.families import Space
from .boolean import Completion, complete
from .growth import Grown

_PRUNED = 0.01  # Tiny terms are dropped while they add at most this part to the squared error.


class Beliefs(NamedTuple):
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


def beliefs_of(grown: Grown, support: Space) -> Beliefs:
    """The shrunk terms, with the table of each output that turns out to be a Boolean function."""
    attempts = {output: complete(grown, support, output) for output in support.outputs}
    tables = {output: table for output, table in attempts.items() if table is not None}
    kept = np.ones(len(grown.pool.keys), bool)
    for table in tables.values():
        kept &= ~table.replaced
    paulis = PauliTable.join([grown.pool.paulis[kept], *(t.paulis for t in tables.values())])
    values = np.concatenate([grown.belief.means[kept], *(t.values for t in tables.values())])
    variances = np.pad(grown.belief.variances[kept], (0, len(values) - kept.sum()))
    return Beliefs(paulis, values, variances, grown.tail, tables)
