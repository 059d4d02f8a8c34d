"""Incoherent loss at a record's ends, as more parameters of a fit."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from ...paulis.algebra import rows_among
from ...paulis.table import NO_COLUMN, PauliTable, Z
from .gauss_newton import Predict, Prior
from .held_out import design_effect
from .observations import Counts, Observations
from .term_fit import TermFit, fit_terms

LOSS_WIDTH = 0.5
"""The width of a loss's prior."""

_MARGIN = 3  # Standard errors. With them, a prior moves a loss by at most 1/6 of one.
_SURELY_SEEN = 9  # Standard errors: three more than a search needs.
_NO_LOSS = 1e-4  # A prior this narrow holds a loss at 0.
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


def _relaxed(predict: Predict, terms: PauliTable, width: int) -> Predict:
    """A state's model with one more parameter g for each qubit: its chance to decay to 0.

    Besides a loss, that adds g times the value of P to that of P Z. A P that is not among the terms
    counts as 0, and the Jacobian lacks what is of order g.
    """
    rows, places = np.nonzero(terms.used & (terms.bases == Z))
    others = terms.columns[rows]
    others[np.arange(len(rows)), places] = NO_COLUMN
    sources = rows_among(PauliTable.from_columns(others, terms.bases[rows]), terms)
    is_single, decaying = terms.weights[rows] == 1, (rows, terms.columns[rows, places])

    def relaxed(parameters: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
        values, jacobian = predict(parameters[:-width])
        gains = np.where(is_single, 1, np.append(values, 0)[sources])
        by_decay = sparse.csr_array((gains, decaying), shape=(len(terms), width))
        whole = sparse.hstack([jacobian, by_decay], format="csr")
        return values + by_decay @ parameters[-width:], whole

    return relaxed


def fit_with_losses(
    observations: Observations,
    predict: Predict,
    lossless: Prior,
    picked: np.ndarray,
    inner: int = 0,
) -> TermFit:
    """``fit_terms`` with an ``EndLoss``, and a prior that suits the noise that the record shows.

    The data often fix only sums of losses. But no loss is negative, so none is larger than it would
    be if it alone had to explain the record. That size is the width of its prior.

    In a state's record, angles can mimic dephasing and decay almost exactly. Their priors then set
    the error bars, and so get no margin: only the unbiased square of the loss that shows. A qubit's
    decay is at most the largest of its three losses.

    Args:
        observations: The records and their terms.
        predict: The model.
        lossless: The minimum without any loss, and the widths of those parameters.
        picked: Which terms are there only because they stood out. They are checked, and fitted only
            where the model says that they could not have been missed.
        inner: How many losses ``predict`` takes after them.
    """
    (record, terms), *_ = observations.parts
    ends, count = EndLoss.of(observations, by_basis=True), len(lossless.centres)
    relaxing = 0 if record.num_inputs else record.num_qubits
    lossy = _relaxed(ends.after(predict), terms, relaxing) if relaxing else ends.after(predict)
    start = np.pad(lossless.centres, (0, inner + len(ends) + relaxing))
    (values, jacobian), counts = lossy(start), observations.training
    noise = design_effect(counts.weights * (counts.values - values) ** 2)
    fitted = ~picked | (counts.weights * values**2 > _SURELY_SEEN**2 * noise)

    by_loss = jacobian[:, count:].T
    information = by_loss.power(2) @ (counts.weights * fitted) + LOSS_WIDTH**-2
    alone = by_loss @ (counts.weighted_residuals(values) * fitted) / information
    widths = np.sqrt(alone**2 + _MARGIN**2 * noise / information + _HIDDEN_LOSS**2)
    if relaxing:
        squares = (alone**2 - noise / information).clip(_NO_LOSS**2)[-4 * relaxing : -relaxing]
        widths[-4 * relaxing :] = np.sqrt(np.append(squares, squares.reshape(-1, 3).max(axis=1)))
    return fit_terms(observations, lossy, start, np.append(lossless.widths, widths), fitted=fitted)


def kept_signal(terms: PauliTable, counts: Counts, ideal: np.ndarray, columns: int) -> np.ndarray:
    """For each column, the slope of the seen values against the ideal ones, over its terms.

    It is sum w seen ideal / sum w ideal^2, taken towards 1 where the terms tell little.
    """
    prior = (LOSS_WIDTH / _MARGIN) ** -2
    seen = terms.column_totals(counts.weights * counts.values * ideal, columns)
    return (seen + prior) / (terms.column_totals(counts.weights * ideal**2, columns) + prior)
