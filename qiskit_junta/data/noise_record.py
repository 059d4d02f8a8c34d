"""The record of a Clifford layer at several depths."""

from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum
from typing import NamedTuple, Self, Unpack

import numpy as np

from ..common import planes
from ..common.display import counted
from ..io import native
from ..io.archive import reporting_damage
from .clifford_layer import CliffordLayer
from .record import Fields, Record, frozen


class Twirl(IntEnum):
    """Which random Paulis stand between the copies of a layer."""

    FULL = 0  # Any. All errors become Pauli errors.
    OWN_AXES = 1  # Along each qubit's own axis. Rotations about those axes add up.
    RANDOM_AXES = 2  # Likewise, along an axis that each setting draws for each qubit.
    PULSES = 3  # Any, with the layer left out. What is left is the errors of the twirl itself.


class Rung(NamedTuple):
    """One step of the ladder: how many copies of the layer run, and how they are twirled."""

    depth: int
    twirl: int

    @property
    def is_full(self) -> bool:
        """Whether the twirl takes any Pauli."""
        return self.twirl in (Twirl.FULL, Twirl.PULSES)


class Shots(NamedTuple):
    """Tables of shots by qubits. A basis is 0, 1 or 2 for X, Y or Z, and bit 0 is eigenvalue +1."""

    axes: np.ndarray
    prepared: np.ndarray
    measured: np.ndarray
    signs: np.ndarray  # The bit of the eigenstate that was prepared.
    bits: np.ndarray

    def packed(self) -> np.ndarray:
        """As bit planes: X and Y for each table of bases, then the signs, then the outcomes."""
        bases = [(table, basis) for table in self[:3] for basis in (0, 1)]
        return planes.pack(*bases, (self.signs, 1), (self.bits, 1))


class NoiseRecord(Record):
    """What ``measure_noise`` gives, and ``learn_noise`` takes. All twirls are undone in it.

    Attributes:
        layer: The ideal layer.
        ladder: The (shots, 2) table of each shot's depth and kind of twirl.

    >>> from qiskit import QuantumCircuit
    >>> from qiskit_junta import measure_noise
    >>> record = measure_noise(QuantumCircuit(2), 1000, depths=[0, 8])
    >>> record, record.depths
    (<NoiseRecord: 1,000 shots; qubits 0, 1; 2 depths up to 8>, (0, 8))
    """

    layer: CliffordLayer
    ladder: np.ndarray

    def of_layer(self, layer: CliffordLayer, ladder: np.ndarray) -> Self:
        """Complete a record that ``from_planes`` has just made."""
        vars(self).update(layer=layer, ladder=frozen(ladder.astype(np.uint16)))
        return self

    @property
    def rungs(self) -> list[Rung]:
        """Those that have shots, by rising depth."""
        codes = np.unique(self.ladder[:, 0].astype(int) * len(Twirl) + self.ladder[:, 1])
        return [Rung(*divmod(int(code), len(Twirl))) for code in codes]

    @property
    def depths(self) -> tuple[int, ...]:
        """The numbers of copies, ascending."""
        return tuple(np.unique(self.ladder[:, 0]).tolist())

    def shots_of(self, rung: Rung) -> tuple[Shots, np.ndarray]:
        """A rung's shots with those of a setting adjacent, and where each setting starts."""
        shots = np.flatnonzero((self.ladder == rung).all(axis=1))
        groups = shots if self.groups is None else self.groups[shots]
        order = np.argsort(groups, kind="stable")
        starts = np.unique(groups[order], return_index=True)[1]
        *bases, signs, bits = planes.unpack(
            planes.take(self.planes, shots[order]), len(shots)
        ).swapaxes(0, 1)
        tables = [2 - 2 * in_x - in_y for in_x, in_y in zip(bases[::2], bases[1::2], strict=True)]
        return Shots(*(np.ascontiguousarray(each.T) for each in (*tables, signs, bits))), starts

    def select_columns(self, columns: Sequence[int]) -> Self:
        raise ValueError("A layer's noise is learned on all its qubits, so none can be selected.")

    def changed(self, data: np.ndarray, rows: int, **changes: Unpack[Fields]) -> Self:
        return super().changed(data, rows, **changes).of_layer(self.layer, self.ladder)

    def __getitem__(self, index: slice | int | Sequence[int] | np.ndarray) -> Self:
        return super().__getitem__(index).of_layer(self.layer, np.atleast_2d(self.ladder[index]))

    def __add__(self, other: Self) -> Self:
        if not isinstance(other, NoiseRecord):
            return super().__add__(other)
        if other.layer != self.layer:
            raise ValueError("Cannot add records of different layers.")
        return super().__add__(other).of_layer(self.layer, np.vstack([self.ladder, other.ladder]))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, NoiseRecord)
            and super().__eq__(other)
            and self.layer == other.layer
            and np.array_equal(self.ladder, other.ladder)
        )

    def __repr__(self) -> str:
        depths = f"{counted(len(self.depths), 'depth')} up to {self.depths[-1]}"
        return f"{super().__repr__().removesuffix('>')}; {depths}>"

    def to_native(self) -> native.Contents:
        return replace(super().to_native(), layer=self.layer.to_stored(), ladder=self.ladder)

    @classmethod
    def from_native(cls, contents: native.Contents) -> Self:
        with reporting_damage():
            layer, ladder = (
                CliffordLayer.from_stored(contents.layer or []),
                np.array(contents.ladder),
            )
            if layer.num_qubits != len(contents.qubits) or ladder.shape != (contents.shots, 2):
                raise ValueError("its layer and depths do not fit its shots.")
            if (ladder[:, 0] % layer.period).any() or ladder[:, 1].max() >= len(Twirl):
                raise ValueError("its depths or twirls do not fit its layer.")
        return super().from_native(contents).of_layer(layer, ladder)
