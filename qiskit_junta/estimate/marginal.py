"""Everything that a record says about a few of its columns."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..common.planes import unpack
from ..data.paulis import BITS, QUBITS, PauliTable, alphabet_of
from ..data.record import Record
from .readout import readout
from .terms import Tally, calibrate, independent_tally, tally
from .transforms import HADAMARD, local, outer

MAX_QUBITS = QUBITS.max_dense

# Rows I, X, Y, Z; columns are the codes 2 * basis + bit. An entry is what that outcome adds.
_SIGNS = np.array(
    [[1.0, 1, 1, 1, 1, 1], [1, -1, 0, 0, 0, 0], [0, 0, 1, -1, 0, 0], [0, 0, 0, 0, 1, -1]]
)


def sign_matrix(record: Record) -> np.ndarray:
    """The sign of each one-qubit Pauli (row) on each code (column), or 0 for another basis."""
    return HADAMARD if alphabet_of(record) is BITS else _SIGNS


def check_dense(record: Record, size: int) -> None:
    """Refuse a table over more columns than the limit."""
    alphabet = alphabet_of(record)
    limit, unit = alphabet.max_dense, f"{alphabet.unit}s"
    if size > limit:
        raise ValueError(f"A dense table on {size} {unit} is above the limit of {limit} {unit}.")


def codes(record: Record, column: int) -> np.ndarray:
    """One column's ``2 * basis + bit`` in each shot, or just the bit for samples."""
    *flags, bit = unpack(record.planes[column], len(record))
    return bit + 4 - 4 * flags[0] - 2 * flags[1] if flags else bit


def cells(record: Record, columns: Sequence[int]) -> np.ndarray:
    """Each shot's codes on these columns as one number, with the first as the lowest digit."""
    index = np.zeros(len(record), np.intp)
    for column in reversed(columns):
        index *= alphabet_of(record).num_outcomes
        index += codes(record, column)
    return index


class Marginal:
    """All Paulis on some columns, indexed as in ``transforms``. Entry 0 is the identity.

    Args:
        record: A shadow, a channel shadow or samples.
        columns: Columns that are not dead. The first becomes subsystem 0.

    Attributes:
        counts: How often each cell (see ``cells``) occurred.
        sums: Each Pauli's sum of signs.
        matches: Each Pauli's number of matching shots.
        shrinks: The factor by which readout shrinks each Pauli.
        values: Calibrated estimates, 0 where nothing matches.
    """

    def __init__(self, record: Record, columns: Sequence[int]) -> None:
        check_dense(record, len(columns))
        self.record, self.columns, self.signs = record, list(columns), sign_matrix(record)
        self.alphabet = alphabet_of(record)
        k, outcomes = len(columns), self.alphabet.num_outcomes
        self.counts = np.bincount(cells(record, columns), minlength=outcomes**k).astype(float)
        self.sums = local([self.signs] * k, self.counts)
        self.matches = local([abs(self.signs)] * k, self.counts)
        shrinks = readout(record).factors[self.columns]
        self.shrinks = outer([np.array([1] + [eta] * self.alphabet.num_bases) for eta in shrinks])
        self.values = self.sums / np.where(self.matches > 0, self.matches, 1) / self.shrinks

    def paulis(self, indices: np.ndarray) -> PauliTable:
        """The Paulis with these indices."""
        return PauliTable.from_indices(indices, self.columns, self.alphabet)

    @cached_property
    def raw(self) -> Tally:
        """The uncalibrated tally, whose standard errors respect groups."""
        if self.record.groups is None:
            return independent_tally(self.sums, self.matches)
        return tally(self.record, self.paulis(np.arange(len(self.sums))))

    @cached_property
    def std_errors(self) -> np.ndarray:
        """Standard errors of ``values``, including the calibration's own."""
        errors = self.raw.std_errors
        if self.record.calibration is not None:
            errors = calibrate(self.record, self.paulis(np.arange(len(errors))), self.raw)[1]
        return np.append(0, errors[1:])
