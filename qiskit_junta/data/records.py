"""The four kinds of record."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Self, Unpack

import numpy as np
from numpy.typing import ArrayLike

from ..common import planes
from ..common.atomic import PathLike
from ..common.checks import check_qubits
from ..common.tables import as_bases, as_bits
from ..io.huang import write_huang
from ..io.readers.counts import read_settings
from ..io.readers.options import Options
from .design import Design
from .labels import places
from .merged import AnyCalibration
from .record import Fields, Record, frozen


class PauliRecord(Record):
    """Outcomes in Pauli bases. The planes are: measured in X, measured in Y, outcome."""

    def _pack(self, bases: ArrayLike, bits: ArrayLike, **fields: Unpack[Fields]) -> None:
        bits, bases = as_bits(bits), as_bases(bases)
        if bases.shape != bits.shape:
            raise ValueError(f"bases has shape {bases.shape}, but bits has shape {bits.shape}.")
        self._fill(planes.pack((bases, 0), (bases, 1), (bits, 1)), len(bits), **fields)

    @cached_property
    def bases(self) -> np.ndarray:
        """The (snapshots, qubits) table of bases: 0, 1, 2 for X, Y, Z."""
        in_x, in_y = self.planes[:, 0], self.planes[:, 1]
        bases = planes.unpack(~(in_x | in_y), len(self))
        bases *= 2
        bases += planes.unpack(in_y, len(self))
        return _table(bases)

    @cached_property
    def bits(self) -> np.ndarray:
        """The (snapshots, qubits) table of outcomes: 0 for eigenvalue +1, 1 for -1."""
        return _table(planes.unpack(self.planes[:, -1], len(self)))


class Shadow(PauliRecord):
    """Single-copy Pauli measurements of a state.

    Args:
        bases: A (snapshots, qubits) table of 0, 1, 2 or of X, Y, Z.
        bits: Outcomes of the same shape. Bit 0 is eigenvalue +1.
        qubits: A label for each column; by default column i is qubit i.
        groups: A label for each snapshot, shared by shots of one setting if anything random was
            frozen in that setting (a twirl, an input, a flip that makes a qubit mixed).
        calibration: Twirled readout calibration, which every estimator then applies.
        provenance: JSON data to keep with the record.

    >>> shadow = Shadow([["X", "Z"], ["Y", "Z"]], [[0, 1], [1, 1]], qubits=[7, 40])
    >>> shadow + shadow[:1]
    <Shadow: 3 shots; qubits 7, 40>
    """

    def __init__(
        self,
        bases: ArrayLike,
        bits: ArrayLike,
        *,
        qubits: Iterable[int] | None = None,
        groups: ArrayLike | None = None,
        calibration: AnyCalibration | None = None,
        provenance: Mapping[str, object] | None = None,
    ) -> None:
        self._pack(
            bases,
            bits,
            qubits=qubits,
            groups=groups,
            calibration=calibration,
            provenance=provenance,
        )

    @classmethod
    def from_counts(
        cls,
        counts: Mapping[str, Mapping[str, int] | Mapping[int, int]],
        *,
        bit_order: str = "right",
        qubits: Iterable[int] | None = None,
    ) -> Self:
        """A shadow from the counts of each measurement setting, taken as independent shots.

        Args:
            counts: A counts dictionary for each string of bases.
            bit_order: The end of both strings that holds qubit 0: "right" as in Qiskit, or "left".
            qubits: A label for each qubit, starting from that end.

        >>> shadow = Shadow.from_counts({"XZY": {"011": 12}})
        >>> len(shadow), shadow.bases[0].tolist(), shadow.bits[0].tolist()
        (12, [1, 2, 0], [1, 1, 0])
        """
        reading = read_settings(counts, Options(bit_order=bit_order))
        return cls.from_planes(
            reading.planes,
            reading.shots,
            qubits=qubits,
            provenance=reading.provenance,
            design=Design.of_reading(reading),
        )

    def to_pennylane(self) -> np.ndarray:
        """PennyLane's (2, snapshots, qubits) array of bits and then recipes.

        Wire i is ``self.qubits[i]``. The form has no place for labels, and a record with
        groups or a calibration is refused.

        >>> bits, recipes = Shadow([["X", "Z"]], [[0, 1]]).to_pennylane()
        >>> bits.tolist(), recipes.tolist()
        ([[0, 1]], [[0, 2]])
        """
        self._check_exportable("PennyLane's arrays")
        return np.stack([self.bits, self.bases])

    def save_huang(self, path: PathLike) -> None:
        """Write the ``measurement.txt`` of Huang's ``prediction_shadow``, whole or not at all.

        Its qubit i is ``self.qubits[i]``. The form has no place for labels, and a record with
        groups or a calibration is refused.
        """
        self._check_exportable("Huang's text")
        write_huang(path, self.planes, len(self))

    def _check_exportable(self, form: str) -> None:
        if self.calibration is not None:
            raise ValueError(
                f"{form} cannot hold this shadow's readout calibration. "
                "Export shadow.raw for the uncorrected shots, or keep everything with save."
            )
        if self.num_groups < len(self):
            raise ValueError(
                f"{form} cannot hold this shadow's groups, and their shots would pass for "
                "independent ones. Export one_shot_a_group(shadow), or keep everything with save."
            )


class ChannelShadow(PauliRecord):
    """Pauli measurements of a channel's Choi state: the input columns, then the output columns.

    An input column holds the eigenstate that was prepared, with the bit inverted for Y. The
    calibration covers the outputs alone. Other arguments are as for ``Shadow``.

    >>> ChannelShadow([[0, 2, 2]], [[0, 1, 1]], inputs=[0, 1], outputs=[1])
    <ChannelShadow: 1 shot; inputs 0, 1; outputs 1>
    """

    def __init__(
        self,
        bases: ArrayLike,
        bits: ArrayLike,
        *,
        inputs: Iterable[int],
        outputs: Iterable[int],
        groups: ArrayLike | None = None,
        calibration: AnyCalibration | None = None,
        provenance: Mapping[str, object] | None = None,
    ) -> None:
        inputs, outputs = check_qubits("inputs", inputs), check_qubits("outputs", outputs)
        if not inputs or not outputs:
            raise ValueError("A channel needs at least one input and one output.")
        self._pack(
            bases,
            bits,
            qubits=inputs + outputs,
            num_inputs=len(inputs),
            groups=groups,
            calibration=calibration,
            provenance=provenance,
        )

    @property
    def inputs(self) -> tuple[int, ...]:
        """The input qubits, in column order."""
        return self.qubits[: self.num_inputs]

    @property
    def outputs(self) -> tuple[int, ...]:
        """The output qubits, in column order."""
        return self.qubits[self.num_inputs :]

    def select(  # type: ignore[override]
        self, *, inputs: Iterable[int] | None = None, outputs: Iterable[int] | None = None
    ) -> Self:
        """The record of the channel from these inputs to these outputs, by default all of each.

        The inputs that are left out were random, so they count as maximally mixed.

        >>> record = ChannelShadow([[0, 2, 2]], [[0, 1, 1]], inputs=[0, 1], outputs=[1])
        >>> record.select(inputs=[1])
        <ChannelShadow: 1 shot; inputs 1; outputs 1>
        """
        prepared = places("inputs", self.inputs if inputs is None else inputs, self.inputs)
        measured = places("outputs", self.outputs if outputs is None else outputs, self.outputs)
        return self.select_columns(prepared + [self.num_inputs + place for place in measured])


class Samples(Record):
    """Independent bitstrings, as a (shots, bits) table of 0 and 1 whose column i is bit i.

    >>> Samples([[0, 1, 1], [1, 1, 0]]).bits[0]
    array([0, 1, 1], dtype=int8)
    """

    def __init__(
        self,
        bits: ArrayLike,
        *,
        qubits: Iterable[int] | None = None,
        provenance: Mapping[str, object] | None = None,
    ) -> None:
        bits = as_bits(bits)
        self._fill(planes.pack((bits, 1)), len(bits), qubits=qubits, provenance=provenance)

    @cached_property
    def bits(self) -> np.ndarray:
        """The (shots, bits) table."""
        return _table(planes.unpack(self.planes[:, 0], len(self)))


class BellPairs(Record):
    """Two copies a and b of a state, measured after ``CX(a_i, b_i)`` and ``H(a_i)``.

    Args:
        first: The (pairs, qubits) outcomes on copy a, which give X X.
        second: Those on copy b, which give Z Z. Both are 1 for the singlet.

    >>> BellPairs([[0, 1]], [[1, 1]])
    <BellPairs: 1 shot; qubits 0, 1>
    """

    def __init__(
        self,
        first: ArrayLike,
        second: ArrayLike,
        *,
        qubits: Iterable[int] | None = None,
        groups: ArrayLike | None = None,
        provenance: Mapping[str, object] | None = None,
    ) -> None:
        first, second = as_bits(first, "first"), as_bits(second, "second")
        if first.shape != second.shape:
            raise ValueError(f"first has shape {first.shape}, but second has {second.shape}.")
        data = planes.pack((first, 1), (second, 1))
        self._fill(data, len(first), qubits=qubits, groups=groups, provenance=provenance)

    @cached_property
    def first(self) -> np.ndarray:
        """The outcomes on copy a."""
        return _table(planes.unpack(self.planes[:, 0], len(self)))

    @cached_property
    def second(self) -> np.ndarray:
        """The outcomes on copy b."""
        return _table(planes.unpack(self.planes[:, 1], len(self)))


def _table(by_column: np.ndarray) -> np.ndarray:
    """Shots by qubits. Signed, so that a user's ``1 - 2 * bits`` cannot wrap around."""
    return frozen(by_column.view(np.int8).T)
