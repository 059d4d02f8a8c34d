"""Incoherent loss at a record's ends, as more parameters of a fit."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from ...paulis.table import PauliTable
from .gauss_newton import Predict, Prior
from .observations import Counts, Observations
from .term_fit import TermFit, fit_terms

LOSS_WIDTH = 0.5
"""The width of a loss's prior."""

_MARGIN = 3  # Standard errors. With them, a prior moves a loss by at most 1/6 of one.
_HIDDEN_LOSS = 0.01  # A loss that an angle can mimic does not show. It is taken to be of this size.


@dataclass(frozen=True, eq=False)
class EndLoss:
    """Each column of each record shrinks the terms on it by exp(-loss).

    That takes up errors of preparation and readout, and the error of a calibration. A loss may come
    out below 0, so that its noise does not push the other parameters one way.

    Attributes:
        touches: The (terms, losses) table of which losses act on which term.
    """

    touches: sparse.csr_array

    @classmethod
    def of(cls, observations: Observations, by_basis: bool = False) -> Self:
        """With one loss for each column, record by record.

        ``by_basis`` adds one for each of X, Y and Z on a channel's outputs, to allow for dephasing.
        A state's record cannot tell that from a rotation.
        """
        blocks = []
        for record, terms in observations.parts:
            tables = [_touches(terms.used, terms.columns, record.num_qubits)]
            if by_basis and record.num_inputs:
                outputs = terms.columns - record.num_inputs
                count = 3 * (record.num_qubits - record.num_inputs)
                tables.append(_touches(outputs >= 0, 3 * outputs + terms.bases, count))
            blocks.append(sparse.hstack(tables))
        return cls(sparse.csr_array(sparse.block_diag(blocks)))

    def __len__(self) -> int:
        return self.touches.shape[1]

    def after(self, predict: Predict) -> Predict:
        """The model with these losses, which follow its own parameters."""

        def lossy(parameters: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
            own, losses = np.split(parameters, [len(parameters) - len(self)])
            values, jacobian = predict(own)
            kept = np.exp(-(self.touches @ losses))
            by_own = sparse.diags_array(kept) @ sparse.csr_array(jacobian)
            by_loss = sparse.diags_array(-kept * values) @ self.touches
            return kept * values, sparse.hstack([by_own, by_loss], format="csr")

        return lossy

    def extend(self, start: np.ndarray, widths: np.ndarray | float) -> tuple[np.ndarray, ...]:
        """A fit's ``start`` and ``widths``, with those of the losses added."""
        widths = np.broadcast_to(widths, len(start))
        return np.append(start, np.zeros(len(self))), np.append(widths, [LOSS_WIDTH] * len(self))


def _touches(used: np.ndarray, losses: np.ndarray, count: int) -> sparse.csr_array:
    places = np.nonzero(used)[0], losses[used]
    return sparse.csr_array((np.ones(len(places[0])), places), shape=(len(used), count))


def fit_with_losses(
    observations: Observations, predict: Predict, lossless: Prior, inner: int = 0
) -> TermFit:
    """``fit_terms`` with an ``EndLoss``, and a prior that suits the noise that the record shows.

    The data often fix only sums of losses. But no loss is negative, so none is larger than it would
    be if it alone had to explain the record. That size is the width of its prior.

    Args:
        observations: The records and their terms.
        predict: The model.
        lossless: The minimum without any loss, and the widths of those parameters.
        inner: How many losses ``predict`` takes after them.
    """
    ends, count = EndLoss.of(observations, by_basis=True), len(lossless.centres)
    lossy, start = ends.after(predict), np.pad(lossless.centres, (0, inner + len(ends)))
    (values, jacobian), counts = lossy(start), observations.training
    by_loss = jacobian[:, count:]
    information = by_loss.power(2).T @ counts.weights + LOSS_WIDTH**-2
    alone = by_loss.T @ counts.weighted_residuals(values) / information
    widths = np.sqrt(alone**2 + _MARGIN**2 / information + _HIDDEN_LOSS**2)
    return fit_terms(observations, lossy, start, np.append(lossless.widths, widths))


def kept_signal(terms: PauliTable, counts: Counts, ideal: np.ndarray, columns: int) -> np.ndarray:
    """For each column, the slope of the seen values against the ideal ones, over its terms.

    It is sum w seen ideal / sum w ideal^2, taken towards 1 where the terms tell little.
    """
    prior = (LOSS_WIDTH / _MARGIN) ** -2
    seen = terms.column_totals(counts.weights * counts.values * ideal, columns)
    return (seen + prior) / (terms.column_totals(counts.weights * ideal**2, columns) + prior)
