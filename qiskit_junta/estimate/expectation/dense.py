"""Estimates of many Paulis on a few columns, through the table of all their outcomes."""

from collections.abc import Iterable

import numpy as np

from ...data.record import Record
from ...paulis.table import PauliTable
from ...paulis.transforms import HADAMARD, local
from ...tally.marginal import Marginal, cells, check_dense, sign_matrix
from ...tally.terms import Moments, independent_moments
from ...tally.twirl import ungrouped
from .term_estimates import TermEstimates

_PAULIS_A_PASS = 300  # Tallying so many Paulis takes as long as sorting the shots into a table.


def chosen_columns(record: Record, qubits: Iterable[int] | None) -> list[int]:
    """The columns of these qubits; by default of all, ascending."""
    return record.columns(sorted(record.qubits) if qubits is None else qubits)


def dense_estimates(
    record: Record, columns: list[int], method: str, indices: np.ndarray | None = None
) -> TermEstimates:
    """Estimates of the Paulis with these indices, as in ``transforms``; by default of all.

    It goes through the record once for each Pauli, or once in all, whichever is less work.
    """
    check_dense(record, len(columns))
    record = record if method == "paper" else ungrouped(record)
    if indices is None:
        indices = np.arange(4 ** len(columns))
    if len(indices) * len(record) < _PAULIS_A_PASS * (6 ** len(columns) + len(record)):
        return TermEstimates(record, PauliTable.from_indices(indices, columns), method)
    return _TableEstimates(record, columns, indices, method)


class _TableEstimates(TermEstimates):
    """The same estimates, through the table of all 6^k outcomes on the columns."""

    def __init__(self, record: Record, columns: list[int], paulis: np.ndarray, method: str) -> None:
        self._columns, self._paulis = columns, paulis
        super().__init__(record, PauliTable.from_indices(paulis, columns), method)

    def _count(self) -> Moments:
        if self.record.groups is not None:
            return super()._count()
        marginal = Marginal(self.record, self._columns)
        return independent_moments(marginal.sums[self._paulis], marginal.matches[self._paulis])

    def _by_shot(self, terms: slice, steps: np.ndarray) -> np.ndarray:
        signs, k = sign_matrix(self.record).T, len(self._columns)
        signed, constant = np.zeros((2, 4**k))
        constant[self._paulis[terms]], signed[self._paulis[terms]] = HADAMARD @ steps.T / 2
        table = local([signs] * k, signed)
        table += local([abs(signs)] * k, constant)
        return table[cells(self.record, self._columns)]
