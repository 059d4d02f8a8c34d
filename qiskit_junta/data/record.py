"""What all records share: labels, groups, slicing, joining and saving."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, Self, TypeVar

import numpy as np

from ..common import planes
from ..common.atomic import PathLike
from ..common.checks import check_cells, check_qubits
from ..common.tables import as_groups
from ..io import native
from .calibration import Calibration


class Record:
    """An immutable table of shots by qubits, held as bit planes: what all records share.

    It has a length, and takes slices, masks, ``+`` and ``==``.

    Attributes:
        planes: The data, laid out as ``data.planes`` describes.
        qubits: The user's label for each column.
        num_inputs: How many leading columns are a channel's inputs, prepared and not measured.
        groups: A label for each shot, or ``None``. Shots with the same label share some random
            choice, so they count as one in error bars.
        calibration: The readout calibration of the measured columns, or ``None``.
    """

    planes: np.ndarray
    qubits: tuple[int, ...]
    num_inputs: int
    groups: np.ndarray | None
    calibration: Calibration | None
    _rows: int
    _provenance: str

    @classmethod
    def from_planes(cls, data: np.ndarray, rows: int, **fields: Any) -> Self:
        """Wrap planes that are already packed, without copying them."""
        record = cls.__new__(cls)
        record._fill(data, rows, **fields)
        return record

    def _fill(
        self,
        data: np.ndarray,
        rows: int,
        *,
        qubits: Iterable[int] | None = None,
        num_inputs: int = 0,
        groups: Any = None,
        calibration: Calibration | None = None,
        provenance: Mapping[str, Any] | None = None,
    ) -> None:
        labels = range(len(data)) if qubits is None else qubits
        if num_inputs:  # A qubit may be both an input and an output.
            labels = tuple(labels)
            labels = check_qubits("inputs", labels[:num_inputs]) + check_qubits(
                "outputs", labels[num_inputs:]
            )
        else:
            labels = check_qubits("qubits", labels)
        if len(labels) != len(data):
            raise ValueError(f"There are {len(labels)} qubit labels for {len(data)} columns.")
        if calibration is not None and len(calibration.flips) != len(data) - num_inputs:
            raise ValueError(
                f"The calibration covers {len(calibration.flips)} qubits, "
                f"but {len(data) - num_inputs} were measured."
            )
        try:
            text = json.dumps(dict(provenance or {}))
        except TypeError as error:
            raise ValueError(f"provenance must be plain JSON data: {error}") from error
        groups = as_groups(groups, rows)
        vars(self).update(
            planes=frozen(data),
            qubits=labels,
            num_inputs=num_inputs,
            groups=None if groups is None else frozen(groups),
            calibration=calibration,
            _rows=rows,
            _provenance=text,
        )

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"A {type(self).__name__} is immutable.")

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"A {type(self).__name__} is immutable.")

    def __len__(self) -> int:
        return self._rows

    @property
    def num_qubits(self) -> int:
        """The number of columns."""
        return len(self.qubits)

    @property
    def provenance(self) -> dict[str, Any]:
        """Where the data came from: backend, seed, versions, file."""
        return json.loads(self._provenance)

    @property
    def raw(self) -> Self:
        """The same shots without their calibration, for uncorrected estimates."""
        return self.with_calibration(None)

    def with_calibration(self, calibration: Calibration | None) -> Self:
        """The same shots with another calibration."""
        fields = self._fields() | {"calibration": calibration}
        return self.from_planes(self.planes, len(self), **fields)

    def columns(self, qubits: Any) -> list[int]:
        """The columns that hold these qubits, in the order given."""
        position = {qubit: column for column, qubit in enumerate(self.qubits)}
        try:
            return [position[qubit] for qubit in check_qubits("qubits", qubits)]
        except KeyError as error:
            raise ValueError(
                f"Qubit {error} is not in this record, which holds qubits {brief(self.qubits)}."
            ) from None

    def save(self, path: PathLike) -> None:
        """Write the native ``.npz`` file to exactly this path, whole or not at all."""
        native.write(path, type(self).__name__, self.planes, len(self), self._fields())

    def _fields(self) -> dict[str, Any]:
        names = ("qubits", "num_inputs", "groups", "calibration", "provenance")
        return {name: getattr(self, name) for name in names}

    def __getitem__(self, index: Any) -> Self:
        """The shots picked by a slice, a list of indices or a mask."""
        shots = np.atleast_1d(np.arange(len(self))[index])
        if shots.ndim != 1 or not len(shots):
            raise ValueError(f"The index {index!r} picks no snapshots.")
        fields = self._fields()
        if self.groups is not None:
            fields["groups"] = self.groups[shots]
        return self.from_planes(planes.take(self.planes, shots), len(shots), **fields)

    def __add__(self, other: Self) -> Self:
        """Both records' shots, with their groups kept apart."""
        if not isinstance(other, Record):
            return NotImplemented
        if type(other) is not type(self):
            raise ValueError(f"Cannot add a {type(other).__name__} to a {type(self).__name__}.")
        if (self.qubits, self.num_inputs) != (other.qubits, other.num_inputs):
            raise ValueError(f"Cannot add records with different qubits: {self} and {other}.")
        if self.calibration != other.calibration:
            raise ValueError(
                "Cannot add records with different calibrations. Add their .raw forms instead."
            )
        check_cells(len(self) + len(other), self.num_qubits)
        fields = self._fields()
        if self.groups is not None or other.groups is not None:
            first, second = self.group_numbers(), other.group_numbers()
            fields["groups"] = np.concatenate([first, second + first.max() + 1])
        if self.provenance != other.provenance:
            sources = (self.provenance, other.provenance)
            fields["provenance"] = {"parts": [p for s in sources for p in s.get("parts", [s])]}
        data = planes.concatenate([(part.planes, len(part)) for part in (self, other)])
        return self.from_planes(data, len(self) + len(other), **fields)

    def group_numbers(self) -> np.ndarray:
        """Each shot's group, numbered from 0. A lone shot is a group."""
        if self.groups is None:
            return np.arange(len(self))
        return np.unique(self.groups, return_inverse=True)[1]

    def __eq__(self, other: object) -> bool:
        """Whether the shots, labels, groups and calibration agree. Provenance does not count."""
        return (
            isinstance(other, type(self))
            and (len(self), self.qubits, self.num_inputs, self.calibration)
            == (len(other), other.qubits, other.num_inputs, other.calibration)
            and np.array_equal(self.planes, other.planes)
            and np.array_equal(self.group_numbers(), other.group_numbers())
        )

    def __repr__(self) -> str:
        parts = [f"{len(self):,} shots"]
        if self.num_inputs:
            parts.append(f"inputs {brief(self.qubits[: self.num_inputs])}")
        measured = brief(self.qubits[self.num_inputs :])
        parts.append(f"outputs {measured}" if self.num_inputs else f"qubits {measured}")
        if self.groups is not None:
            parts.append(f"{len(np.unique(self.groups)):,} groups")
        if self.calibration is not None:
            parts.append("calibrated")
        return f"<{type(self).__name__}: {'; '.join(parts)}>"


R = TypeVar("R", bound=Record)


def expect(record: object, kind: type[R]) -> R:
    """Return ``record``, if it is of the kind that the caller works on."""
    if not isinstance(record, kind):
        uses = {
            "Shadow": "learn_junta_state",
            "ChannelShadow": "learn_channel",
            "Samples": "learn_junta_distribution",
            "BellPairs": "certify_junta",
        }
        name = type(record).__name__
        hint = f" {name} records are for {uses[name]}." if name in uses else ""
        raise ValueError(f"Expected a {kind.__name__} record, not {name}.{hint}")
    return record


def frozen(array: np.ndarray) -> np.ndarray:
    """Make the array read-only and return it."""
    array.flags.writeable = False
    return array


def brief(qubits: Iterable[int], most: int = 12) -> str:
    """Indices for a message, with runs joined.

    >>> brief([0, 1, 2, 3, 7, 8])
    '0-3, 7, 8'
    """
    runs: list[list[int]] = []
    for qubit in qubits:
        if runs and runs[-1][-1] == qubit - 1:
            runs[-1].append(qubit)
        else:
            runs.append([qubit])
    words = [w for r in runs for w in ([f"{r[0]}-{r[-1]}"] if len(r) > 3 else map(str, r))]
    return ", ".join(words[:most] + ["..."] * (len(words) > most)) or "none"
