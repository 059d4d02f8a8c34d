"""The shots that a model keeps for its parts that are too big for a table.

A wide state can have more large terms than any list holds: n qubits in 0 have 2^n. So a sparse
model and a big cluster both answer from the shots on their own qubits, and save those with them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ...common import planes
from ...common.lookup import find
from ...common.randomness import fixed_permutation
from ...data import merged
from ...data.record import Record
from ...data.records import Samples, Shadow
from ...io.results import Fields, Stored
from ...paulis.table import PauliTable
from ...paulis.transforms import outer
from ...tally.marginal import Marginal
from ...tally.readout import calibrate, with_common_readout
from ...tally.terms import Tally, tally

CLEAR = 4.0
"""Standard errors from 0, at which a term's own estimate says more than its prior."""


MAX_SAVED_CELLS = 2**24
"""Shots times columns in a file: 17 MB. A larger record is saved as a random part of its shots."""

_EXACT = 10**12  # Calibration shots, for factors that were stored without their error.


@dataclass(frozen=True)
class KeptShots(Stored):
    """The shots on some columns. The record's labels are those columns."""

    record: Record

    @classmethod
    def of(cls, record: Record, columns: Sequence[int]) -> "KeptShots":
        """These columns of all shots."""
        part = with_common_readout(record.select_columns(columns))
        return cls(part.changed(part.planes, len(part), qubits=columns, provenance={}))

    def as_shadow(self) -> "KeptShots":
        """Samples as a shadow that was measured in Z alone."""
        data = np.pad(self.record.planes, [(0, 0), (2, 0), (0, 0)])
        return KeptShots(_wrapped(data, len(self.record), qubits=self.record.qubits))

    def tally(self, paulis: PauliTable) -> tuple[Tally, np.ndarray]:
        """The counts and calibrated values of Paulis, without their factors on other columns."""
        columns = np.arange(1 + paulis.columns.max(initial=0))
        own = paulis.moved(find(columns, self.record.qubits))
        counts = tally(self.record, own)
        return counts, calibrate(self.record, own, counts)[0]

    def on(self, columns: Sequence[int]) -> Marginal:
        """All that they say about a few of their columns."""
        return Marginal(self.record, self.record.columns(columns))

    def clear_values(self, paulis: PauliTable) -> np.ndarray:
        """Each Pauli's estimate if it is clear and on these columns, and otherwise 0."""
        counts, values = self.tally(paulis)
        return values * _is_clear(counts) * paulis.within(self.record.qubits)

    def clear_marginal(self, columns: Sequence[int]) -> np.ndarray:
        """The same for every Pauli on any few columns, as a dense table."""
        inside = [column for column in columns if column in self.record.qubits]
        marginal = self.on(inside)
        radix = marginal.alphabet.radix
        strides = [radix ** columns.index(column) for column in inside]
        table = np.zeros(radix ** len(columns))
        indices = outer([np.arange(radix) * stride for stride in strides], np.add)
        table[indices] = marginal.values * _is_clear(marginal)
        return table

    def to_stored(self) -> Fields:
        record, most = self.record, MAX_SAVED_CELLS // self.record.num_qubits
        if len(record) > most:
            record = record[np.sort(fixed_permutation(len(record))[:most])]
        return {
            "planes": record.planes.view(np.uint32),  # JSON readers round past 2^53.
            "shots": len(record),
            "columns": record.qubits,
            "groups": record.groups,
            "calibrations": merged.to_stored(record.calibration)[0],
        }

    @classmethod
    def from_stored(cls, fields: Fields) -> Self:
        data, shots = fields["planes"].view(np.uint64), fields["shots"]
        if shots > 64 * data.shape[-1]:
            raise ValueError(f"its planes are too short for {shots} shots")
        calibration = merged.from_stored(fields["calibrations"], None)
        qubits, groups = fields["columns"], fields["groups"]
        return cls(_wrapped(data, shots, qubits=qubits, groups=groups, calibration=calibration))

    @classmethod
    def from_version_2(cls, fields: Fields) -> Self:
        """From a sparse model's own keys, which held the readout's factors alone."""
        flips = np.rint(_EXACT * (1 - fields["reserve_factors"]) / 2).astype(int).tolist()
        return cls.from_stored(
            {
                "planes": fields["reserve_planes"],
                "shots": fields["reserve_shots"],
                "columns": fields["columns"],
                "groups": None,
                "calibrations": [{"flips": flips, "shots": _EXACT}] if any(flips) else [],
            }
        )


def _wrapped(data: np.ndarray, shots: int, **fields: Any) -> Record:
    """Samples or a shadow, from planes that need not be aligned."""
    kind = Samples if data.shape[1] == 1 else Shadow
    return kind.from_planes(planes.select(data, range(len(data))), shots, **fields)


def _is_clear(counts: Tally | Marginal) -> np.ndarray:
    return counts.sums**2 > CLEAR**2 * counts.matches
