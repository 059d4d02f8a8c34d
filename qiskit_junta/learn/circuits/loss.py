"""Incoherent loss at a record's ends, as more parameters of a fit."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from ...paulis.table import PauliTable
from .gauss_newton import Predict
from .observations import Observations

LOSS_WIDTH = 0.5
"""The width of a loss's prior."""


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
    def of(cls, observations: Observations) -> Self:
        """With one loss for each column, record by record."""
        blocks = [_touches(terms, record.num_qubits) for record, terms in observations.parts]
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


def _touches(terms: PauliTable, num_columns: int) -> sparse.csr_array:
    places = np.nonzero(terms.used)[0], terms.columns[terms.used]
    return sparse.csr_array((np.ones(len(places[0])), places), shape=(len(terms), num_columns))
