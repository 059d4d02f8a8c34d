"""Everything that a record says about a few of its columns."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from ..common.planes import unpack
from ..data.record import Record
from ..paulis.table import BITS, QUBITS, PauliTable, alphabet_of
from ..paulis.transforms import HADAMARD, Eigensystem, eigensystem, local, outer
from .readout import calibrate, readout
from .terms import Tally, independent_tally, tally

MAX_QUBITS = QUBITS.max_dense
_MAX_TABLE_QUBITS = 8  # The counts of 9 qubits take 80 MB, and few of those cells are filled.
_BLOCK_QUBITS = 6  # The counts of so many stay in the processor's cache.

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
        sums: Each Pauli's sum of signs.
        matches: Each Pauli's number of matching shots.
        shrinks: The factor by which readout shrinks each Pauli.
        values: Calibrated estimates, 0 where nothing matches.
    """

    def __init__(self, record: Record, columns: Sequence[int]) -> None:
        check_dense(record, len(columns))
        self.record, self.columns, self.signs = record, list(columns), sign_matrix(record)
        self.alphabet = alphabet_of(record)
        if self.alphabet is BITS:
            self.sums = local([self.signs] * len(columns), self.counts)
            self.matches = np.broadcast_to(float(len(record)), self.sums.shape)
        elif self.has_table:
            self.sums = local([self.signs] * len(columns), self.counts)
            self.matches = local([abs(self.signs)] * len(columns), self.counts)
        else:
            self.sums, self.matches = _tally_in_blocks(record, self.columns)
        self.values = self.sums / np.maximum(self.matches, 1)
        self.shrinks = np.broadcast_to(1.0, self.sums.shape)
        if record.calibration is not None:
            self.shrinks = _dense_shrinks(record, self.columns)
            self.values /= self.shrinks

    @property
    def has_table(self) -> bool:
        """Whether ``counts`` is small enough to work with."""
        return self.alphabet is BITS or len(self.columns) <= _MAX_TABLE_QUBITS

    @cached_property
    def counts(self) -> np.ndarray:
        """How often each cell (see ``cells``) occurred."""
        size = self.alphabet.num_outcomes ** len(self.columns)
        return np.bincount(cells(self.record, self.columns), minlength=size).astype(float)

    @cached_property
    def eigensystem(self) -> Eigensystem:
        """That of the estimated matrix."""
        return eigensystem(self.values)

    def paulis(self, indices: np.ndarray) -> PauliTable:
        """The Paulis with these indices."""
        return PauliTable.from_indices(indices, self.columns, self.alphabet)

    @cached_property
    def raw(self) -> Tally:
        """The uncalibrated tally, whose standard errors respect groups."""
        return self._tally()

    @cached_property
    def std_errors(self) -> np.ndarray:
        """Standard errors of ``values``, including the calibration's own."""
        if self.record.calibration is None:
            errors = self._tally().std_errors
        else:
            paulis = self.paulis(np.arange(len(self.sums)))
            _, errors = calibrate(self.record, paulis, self.raw)
        errors[0] = 0
        return errors

    def _tally(self) -> Tally:
        if self.record.groups is None:
            return independent_tally(self.sums, self.matches)
        return tally(self.record, self.paulis(np.arange(len(self.sums))))


def _tally_in_blocks(record: Record, columns: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """Each Pauli's sum of signs and its matches, without the whole table of counts."""
    block, num_high = 6**_BLOCK_QUBITS, len(columns) - _BLOCK_QUBITS
    ordered = np.sort(cells(record, columns))
    edges = np.searchsorted(ordered, block * np.arange(6**num_high + 1))

    def transform(signs: np.ndarray) -> np.ndarray:
        table = np.empty((4**_BLOCK_QUBITS, 6**num_high))
        for high, (start, stop) in enumerate(pairwise(edges)):
            counts = np.bincount(ordered[start:stop] % block, minlength=block).astype(float)
            table[:, high] = local([signs] * _BLOCK_QUBITS, counts)
        return local([signs] * num_high, table)  # This moves the high digits to the top.

    return transform(_SIGNS), transform(abs(_SIGNS))


def _dense_shrinks(record: Record, columns: Sequence[int]) -> np.ndarray:
    """``Readout.shrinks`` of every Pauli on these columns."""
    calibrated, num_bases = readout(record), alphabet_of(record).num_bases
    products = (
        outer([np.array([1] + [factor] * num_bases) for factor in factors])
        for factors in calibrated.part_factors[:, list(columns)]
    )
    if not calibrated.is_merged:
        return next(products)
    matches = np.array([Marginal(part, columns).matches for part in calibrated.parts])
    return (calibrated.match_shares(matches) * list(products)).sum(axis=0)
