"""Incoherent loss at a record's ends, as more parameters of a fit."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from ...paulis.table import PauliTable
from .gate_noise import NO_GATE_NOISE, GateNoise
from .gauss_newton import Predict, Prior
from .held_out import design_effect
from .observations import Counts, Observations
from .term_fit import TermFit, fit_terms

LOSS_WIDTH = 0.5
"""The width of a loss's prior."""

_MARGIN = 3  # Standard errors. With them, a prior moves a loss by at most 1/6 of one.
_SURELY_SEEN = 9  # Standard errors: three more than a search needs.
_NO_LOSS = 1e-4  # A prior this narrow holds a loss at 0.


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

        ``by_basis`` adds one for each of X, Y and Z on the measured qubits, to allow for dephasing.
        """
        blocks = []
        for record, terms in observations.parts:
            tables = [_touches(terms.used, terms.columns, record.num_qubits)]
            if by_basis:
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
    observations: Observations,
    predict: Predict,
    lossless: Prior,
    picked: np.ndarray,
    inner: GateNoise = NO_GATE_NOISE,
) -> TermFit:
    """``fit_terms`` with an ``EndLoss``, and a prior that suits the noise that the record shows.

    The data often fix only sums of losses. But no loss is negative, so none is larger than it would
    be if it were the only loss, with the model's own parameters free. That size, and a margin for
    its error, is the width of its prior.

    In a state's record, angles can mimic dephasing and decay almost exactly. Their priors then set
    the error bars, and so get no margin: only the unbiased square of the loss that shows. A qubit's
    decay, at any one place, is at most the largest of its three losses.

    Args:
        observations: The records and their terms.
        predict: The model.
        lossless: The minimum without any loss, and the widths of those parameters.
        picked: Which terms are there only because they stood out. They are checked, and fitted only
            where the model says that they could not have been missed.
        inner: The noise whose parameters ``predict`` takes after them.
    """
    ends, count = EndLoss.of(observations, by_basis=True), len(lossless.centres)
    lossy, start = ends.after(predict), np.pad(lossless.centres, (0, len(inner) + len(ends)))
    (values, jacobian), counts = lossy(start), observations.training
    noise = design_effect(counts.weights * (counts.values - values) ** 2)
    fitted = ~picked | (counts.weights * values**2 > _SURELY_SEEN**2 * noise)

    weights = counts.weights * fitted
    by_own, by_loss = jacobian[:, :count], jacobian[:, count:]
    pulls = by_loss.T @ (counts.weighted_residuals(values) * fitted)
    information = by_loss.T.power(2) @ weights + LOSS_WIDTH**-2
    left = information - _mimicked(by_own, by_loss, weights, lossless.widths)
    widths = np.sqrt((pulls / left) ** 2 + _MARGIN**2 * noise / left)
    if inner.decaying:
        by_basis = slice(-3 * observations.parts[0][0].num_qubits, None)
        squares = (pulls / information) ** 2 - noise / information
        widths[by_basis] = np.sqrt(squares[by_basis].clip(_NO_LOSS**2))
        by_column = widths[by_basis].reshape(-1, 3).max(axis=1)
        widths[inner.num_losses : len(inner)] = by_column[list(inner.decaying)]
    return fit_terms(observations, lossy, start, np.append(lossless.widths, widths), fitted=fitted)


def _mimicked(
    by_own: sparse.csr_array, by_loss: sparse.csr_array, weights: np.ndarray, widths: np.ndarray
) -> np.ndarray:
    """The part of each loss's Fisher information that the model's own parameters can take away.

    It is the diagonal of I_lo I_oo^-1 I_ol, so the rest is that of the Schur complement.
    """
    weighted = by_own.T @ sparse.diags_array(weights)
    own = (weighted @ by_own).toarray() + np.diag(widths**-2.0)
    shared = (weighted @ by_loss).toarray()
    return np.sum(shared * np.linalg.solve(own, shared), axis=0)


def kept_signal(terms: PauliTable, counts: Counts, ideal: np.ndarray, columns: int) -> np.ndarray:
    """For each column, the slope of the seen values against the ideal ones, over its terms.

    It is sum w seen ideal / sum w ideal^2, taken towards 1 where the terms tell little.
    """
    prior = (LOSS_WIDTH / _MARGIN) ** -2
    seen = terms.column_totals(counts.weights * counts.values * ideal, columns)
    return (seen + prior) / (terms.column_totals(counts.weights * ideal**2, columns) + prior)
