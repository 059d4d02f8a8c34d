"""The shots that a sparse state or distribution keeps, for the terms that its list lacks.

A wide state can have more large terms than any list holds: n qubits in 0 have 2^n.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...common import planes
from ...data.record import Record
from ...data.records import Samples, Shadow
from ...paulis.table import NO_COLUMN, PauliTable
from ...paulis.transforms import outer
from ...tally.marginal import Marginal
from ...tally.readout import levelled, readout
from ...tally.terms import tally
from ..sparse.growth import CLEAR

_MAX_CELLS = 2**24  # Shots times columns: at most 6 MB.
_SEED = 0x6B656570  # Fixed, so that a record always gives the same model.


@dataclass(frozen=True)
class Reserve:
    """Independent shots on a model's support.

    Attributes:
        record: The shots, uncalibrated. Its labels are the model's columns.
        factors: The factor by which readout shrinks each of its columns.
    """

    record: Record
    factors: np.ndarray

    @classmethod
    def of(cls, independent: Record, columns: Sequence[int]) -> "Reserve":
        """These columns of all shots, or of a random part if they are too many."""
        record = levelled(independent.select_columns(columns))
        most = _MAX_CELLS // len(columns)
        if len(record) > most:
            record = record[np.sort(np.random.default_rng(_SEED).permutation(len(record))[:most])]
        return cls.from_planes(record.planes, len(record), columns, readout(record).factors)

    @classmethod
    def from_planes(
        cls, data: np.ndarray, shots: int, columns: Sequence[int], factors: np.ndarray
    ) -> "Reserve":
        """From the bit planes of samples or of a shadow."""
        kind = Samples if data.shape[1] == 1 else Shadow
        aligned = planes.select(data, range(len(data)))
        return cls(kind.from_planes(aligned, shots, qubits=columns), factors)

    def as_shadow(self) -> "Reserve":
        """Samples as a shadow that was measured in Z alone."""
        data = np.pad(self.record.planes, [(0, 0), (2, 0), (0, 0)])
        return self.from_planes(data, len(self.record), self.record.qubits, self.factors)

    def values_of(self, paulis: PauliTable) -> np.ndarray:
        """Each Pauli's estimate if it is clear and on the support, and otherwise 0."""
        columns = list(self.record.qubits)
        places = np.full(1 + paulis.columns.max(initial=max(columns)), NO_COLUMN)
        places[columns] = np.arange(len(columns))
        own = paulis.moved(places)
        raw = tally(self.record, own)
        return (
            _clear_means(raw.sums, raw.matches) * paulis.within(columns) / own.product(self.factors)
        )

    def marginal(self, columns: Sequence[int]) -> np.ndarray:
        """The same for every Pauli on a few columns, as a dense table."""
        inside = [column for column in columns if column in self.record.qubits]
        own = self.record.columns(inside)
        raw = Marginal(self.record, own)
        radix = raw.alphabet.radix
        digits = np.arange(radix)
        shrinks = outer([np.where(digits, factor, 1) for factor in self.factors[own]])
        indices = outer([digits * radix ** columns.index(column) for column in inside], np.add)
        table = np.zeros(radix ** len(columns))
        table[indices] = _clear_means(raw.sums, raw.matches) / shrinks
        return table


def _clear_means(sums: np.ndarray, matches: np.ndarray) -> np.ndarray:
    return np.where(sums**2 > CLEAR**2 * matches, sums / np.maximum(matches, 1), 0)
