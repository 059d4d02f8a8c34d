"""From grown terms to a model: its values, and how unsure it is."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...paulis.algebra import multiply, values_among
from ...paulis.table import PauliTable
from ...search.families import Space
from .boolean import Completion, complete
from .growth import Grown, Pool, Squares

_PRUNED = 0.01  # Tiny terms are dropped while they add at most this part to the squared error.
_MAX_FACTORS, _LEAST_PRODUCT = 200, 0.01  # The terms taken from each side, and the least product.


class ShrunkTerms(NamedTuple):
    """A model's terms, and what it may have wrong.

    Attributes:
        paulis: The terms.
        values: Their values.
        variances: How far each may be off, squared.
        faint: What the model lacks of terms that do not stand out of their noise, or that were not
            estimated. It comes from the prior, and is not part of ``variances``.
        scale_errors: For each output column that was completed as a Boolean function, the
            relative error that all terms of its table share.
    """

    paulis: PauliTable
    values: np.ndarray
    variances: np.ndarray
    faint: Squares = Squares()
    scale_errors: Mapping[int, float] = {}

    @property
    def squared_error(self) -> float:
        """The D^2 to expect of the terms that are not ``faint``."""
        scales = sum(
            error**2 * np.sum(self.values[self.paulis.touches([output])] ** 2)
            for output, error in self.scale_errors.items()
        )
        return float(self.variances.sum() + scales)

    def worth_keeping(self) -> np.ndarray:
        """The rows of all but the tiniest terms, the largest first."""
        order = np.argsort(abs(self.values), kind="stable")
        unsure = self.variances.sum() + self.faint.squares.sum()
        dropped = np.cumsum(self.values[order] ** 2) <= _PRUNED * unsure
        return order[~dropped][::-1]


def shrunk_terms(grown: Grown, support: Space) -> ShrunkTerms:
    """The shrunk terms, with the table of each output that turns out to be a Boolean function."""
    paulis, (means, variances), clear = grown.pool.paulis, grown.posterior, grown.clear
    faint = Squares.join([Squares(paulis, variances).take(~clear), grown.tail])
    shrunk = ShrunkTerms(paulis, means, variances * clear, faint)
    for output in support.outputs:
        table = complete(grown, support, output)
        if table is not None:
            shrunk = _with_table(shrunk, table, output)
    for output in support.outputs[1:]:
        shrunk = _with_products(shrunk, grown.pool, support, output)
    return shrunk


def _with_table(shrunk: ShrunkTerms, table: Completion, output: int) -> ShrunkTerms:
    """With the table if it is likelier than not. If not, its terms may still be missing."""
    if table.chance < 1 / 2:
        gaps = table.values - values_among(table.paulis, shrunk.paulis, shrunk.values)
        possible = Squares(table.paulis, table.chance * gaps**2)
        return shrunk._replace(faint=Squares.join([shrunk.faint, possible]))
    kept = ~table.covers(shrunk.paulis)
    return ShrunkTerms(
        paulis=PauliTable.join([shrunk.paulis[kept], table.paulis]),
        values=np.append(shrunk.values[kept], table.values),
        variances=np.append(shrunk.variances[kept], table.variances),
        faint=shrunk.faint.take(~table.covers(shrunk.faint.paulis)),
        scale_errors={**shrunk.scale_errors, output: table.relative_error},
    )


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
