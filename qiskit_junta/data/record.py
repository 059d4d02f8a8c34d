"""What all records share: labels, groups, slicing, joining and saving."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Self, TypedDict, TypeVar, Unpack

import numpy as np
from numpy.typing import ArrayLike

from ..common import planes
from ..common.atomic import PathLike
from ..common.checks import check_cells, check_choice
from ..common.display import counted
from ..common.errors import Name, OptionError
from ..common.lookup import find
from ..common.randomness import fixed_permutation
from ..common.tables import as_groups
from ..io import native
from ..io.archive import reporting_damage
from . import merged
from .design import SHARED, Design
from .labels import brief, check_labels, places
from .merged import AnyCalibration, MergedCalibration
from .origin import origin_rows
from .provenance import provenance_of_columns, provenance_of_picked, provenance_of_sum, share_a_seed

T = TypeVar("T")


class Fields(TypedDict, total=False):
    """What a record holds besides its shots.

    ``twirls`` has one plane for each column, set where the qubit was inverted before readout.
    """

    qubits: Iterable[int] | None
    num_inputs: int
    groups: ArrayLike | None
    calibration: AnyCalibration | None
    provenance: Mapping[str, object] | None
    design: Design | None
    twirls: np.ndarray | None


class Record:
    """An immutable table of shots by qubits, held as bit planes: what all records share.

    It has a length, and takes slices, masks, ``+``, ``sum`` and ``==``.

    Attributes:
        planes: The data, laid out as ``common.planes`` describes.
        qubits: The user's label for each column.
        num_inputs: How many leading columns are a channel's inputs, prepared and not measured.
        groups: A label for each shot, or ``None``. Shots with the same label share some random
            choice, so they count as one in error bars.
        calibration: The readout calibration of the measured columns, or ``None``. In a sum of
            records it is a ``MergedCalibration``, with each run's own in ``parts``.
    """

    planes: np.ndarray
    qubits: tuple[int, ...]
    num_inputs: int
    groups: np.ndarray | None
    calibration: AnyCalibration | None
    _twirls: np.ndarray | None
    _rows: int
    _provenance: str
    _design: Design

    @classmethod
    def from_planes(cls, data: np.ndarray, rows: int, **fields: Unpack[Fields]) -> Self:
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
        groups: ArrayLike | None = None,
        calibration: AnyCalibration | None = None,
        provenance: Mapping[str, object] | None = None,
        design: Design | None = None,
        twirls: np.ndarray | None = None,
    ) -> None:
        labels = check_labels(qubits, len(data), num_inputs)
        if calibration is not None:
            merged.check_fits(calibration, rows, len(data) - num_inputs)
        try:
            text = json.dumps(dict(provenance or {}))
        except TypeError as error:
            raise ValueError(f"provenance must be plain JSON data: {error}") from error
        group_labels = as_groups(groups, rows)
        vars(self).update(
            planes=frozen(data),
            qubits=labels,
            num_inputs=num_inputs,
            groups=None if group_labels is None else frozen(group_labels),
            calibration=calibration,
            _twirls=None if twirls is None else frozen(twirls),
            _rows=rows,
            _provenance=text,
            _design=design or Design.stated_in(provenance or {}, rows, groups is not None),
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

    @cached_property
    def design(self) -> Design:
        """How the shots were taken: the plan, the repeats, what a group shares, and their order."""
        return self._design.completed(self.planes, self.independent_units)

    @cached_property
    def num_groups(self) -> int:
        """How many groups there are. A lone shot is a group."""
        return len(self) if self.groups is None else len(np.unique(self.groups))

    @cached_property
    def independent_units(self) -> float:
        """Kish's effective sample size: (sum n)^2 / sum n^2 over the groups' sizes n."""
        if self.groups is None:
            return len(self)
        return len(self) ** 2 / float(
            np.square(np.bincount(self.group_numbers()), dtype=float).sum()
        )

    @property
    def raw(self) -> Self:
        """The same shots without their calibration, for uncorrected estimates."""
        return self.with_calibration(None)

    def with_calibration(self, calibration: AnyCalibration | None) -> Self:
        """The same shots with another calibration."""
        return self.changed(self.planes, len(self), calibration=calibration)

    def with_preparation_error(self, chance: float | Sequence[float]) -> Self:
        """The same shots, with your word on the chance that each measured qubit starts in 1.

        The rest of the calibrated error is then the readout's, and claims are narrower.
        """
        if self.calibration is None:
            raise ValueError("This record has no calibration, so there is no error to split.")
        stated = partial(replace, preparation_error=chance)
        return self.with_calibration(merged.with_parts(self.calibration, stated))

    def with_provenance(self, provenance: Mapping[str, object]) -> Self:
        """The same shots with another provenance."""
        return self.changed(self.planes, len(self), provenance=provenance)

    def with_design(self, *, shared: Iterable[str]) -> Self:
        """The same shots, with your word on what the shots of one group have in common.

        Groups from another program count as sharing something ``"unknown"``, which is safe. If they
        share only the readout's twirl, say ``shared=["twirl"]`` for narrower error bars.
        """
        choices = {check_choice("Each of shared", name, SHARED) for name in shared}
        if self.groups is None or not choices:
            raise ValueError("shared must name one choice or more, of a record that has groups.")
        design = replace(self._design, shared=tuple(name for name in SHARED if name in choices))
        return self.changed(self.planes, len(self), design=design)

    def columns(self, qubits: Iterable[int]) -> list[int]:
        """The columns that hold these qubits, in the order given."""
        return places("qubits", qubits, self.qubits)

    def select(self, qubits: Iterable[int]) -> Self:
        """The record of these qubits alone, in the order given.

        It keeps their labels, calibration and physical qubits, and the groups.

        >>> from qiskit_junta import Samples
        >>> Samples([[0, 1, 1]], qubits=[7, 40, 93]).select([93, 7]).bits.tolist()
        [[1, 0]]
        """
        return self.select_columns(self.columns(qubits))

    def select_columns(self, columns: Sequence[int]) -> Self:
        """As ``select``, by column. A channel's inputs must come before its outputs."""
        measured = [column - self.num_inputs for column in columns if column >= self.num_inputs]
        num_inputs = len(columns) - len(measured)
        if not measured or (self.num_inputs and not num_inputs):
            least = "one input and one output" if self.num_inputs else "one qubit"
            raise ValueError(f"Select at least {least}.")
        dropped = sorted(set(range(self.num_inputs)) - set(columns))
        return self.changed(
            planes.select(self.planes, columns),
            len(self),
            qubits=[self.qubits[column] for column in columns],
            num_inputs=num_inputs,
            calibration=self.calibration and self.calibration.select(measured),
            provenance=provenance_of_columns(self.provenance, columns, self.num_qubits),
            design=self.design.of_columns(columns, [self.qubits[column] for column in dropped]),
            twirls=None if self._twirls is None else planes.select(self._twirls, columns),
        )

    def save(self, path: PathLike) -> None:
        """Write the native ``.npz`` file to exactly this path, whole or not at all."""
        native.write(path, self.to_native())

    def to_native(self) -> native.Contents:
        """What ``save`` writes."""
        calibrations, part_of = merged.to_stored(self.calibration)
        return native.Contents(
            kind=type(self).__name__,
            planes=self.planes,
            shots=len(self),
            qubits=self.qubits,
            num_inputs=self.num_inputs,
            groups=self.groups,
            calibrations=calibrations,
            part_of=part_of,
            provenance=self.provenance,
            design=self._design.to_stored(),
            twirls=self._twirls,
        )

    @classmethod
    def from_native(cls, contents: native.Contents) -> Self:
        """The record that ``save`` wrote. Before version 3, its provenance states its design."""
        with reporting_damage():
            design = None if contents.design is None else Design.from_stored(contents.design)
            if design and sum(design.runs) != contents.shots:
                raise ValueError(f"its runs do not add up to {contents.shots} shots.")
        return cls.from_planes(
            contents.planes,
            contents.shots,
            qubits=contents.qubits,
            num_inputs=contents.num_inputs,
            groups=contents.groups,
            calibration=merged.from_stored(contents.calibrations, contents.part_of),
            provenance=contents.provenance,
            design=design,
            twirls=contents.twirls,
        )

    def changed(self, data: np.ndarray, rows: int, **changes: Unpack[Fields]) -> Self:
        """A record of these planes that is otherwise like this one, but for the changes."""
        fields = Fields(
            qubits=self.qubits,
            num_inputs=self.num_inputs,
            groups=self.groups,
            calibration=self.calibration,
            provenance=self.provenance,
            design=self._design,
            twirls=self._twirls,
        )
        return self.from_planes(data, rows, **(fields | changes))

    def __getitem__(self, index: slice | int | Sequence[int] | np.ndarray) -> Self:
        """The shots picked by a slice, a list of indices or a mask.

        Counts come sorted by outcome, so a slice of them is a random sample of that size.
        """
        shots = np.atleast_1d(np.arange(len(self))[index])
        if shots.ndim != 1 or not len(shots):
            raise ValueError(f"The index {index!r} picks no snapshots.")
        if isinstance(index, slice) and self._design.order == "outcome":
            shots = np.sort(fixed_permutation(len(self))[shots])
        changes = Fields(design=self._design.of_shots(shots, is_slice=isinstance(index, slice)))
        if self.groups is not None:
            changes["groups"] = self.groups[shots]
        if self._twirls is not None:
            changes["twirls"] = planes.take(self._twirls, shots)
        if isinstance(self.calibration, MergedCalibration):
            changes["calibration"] = self.calibration.take(shots)
        if not isinstance(index, slice):
            changes["provenance"] = provenance_of_picked(self.provenance)
        return self.changed(planes.take(self.planes, shots), len(shots), **changes)

    def __add__(self, other: Self) -> Self:
        """Both records' shots, each with its own calibration, and with their groups kept apart."""
        if not isinstance(other, Record):
            return NotImplemented
        if type(other) is not type(self):
            raise ValueError(f"Cannot add a {type(other).__name__} to a {type(self).__name__}.")
        if not self.has_qubits_of(other):
            raise ValueError(f"Cannot add records with different qubits: {self} and {other}.")
        other = other.ordered_like(self)
        if share_a_seed(self.provenance, other.provenance) and self.repeats_shots_of(other):
            raise ValueError(
                "Cannot add these records: they were measured with one seed, and the same shots "
                "would count twice. Give each run a seed of its own."
            )
        check_cells(len(self) + len(other), self.num_qubits)
        changes = Fields(
            provenance=provenance_of_sum(self.provenance, other.provenance),
            calibration=merged.of_sum(self.calibration, len(self), other.calibration, len(other)),
            design=self._design + other._design,
            twirls=None,
        )
        if self._twirls is not None and other._twirls is not None:
            parts = [(self._twirls, len(self)), (other._twirls, len(other))]
            changes["twirls"] = planes.concatenate(parts)
        if self.groups is not None or other.groups is not None:
            first, second = self.group_numbers(), other.group_numbers()
            changes["groups"] = np.concatenate([first, second + first.max() + 1])
        data = planes.concatenate([(part.planes, len(part)) for part in (self, other)])
        return self.changed(data, len(self) + len(other), **changes)

    def __radd__(self, other: object) -> Self:
        """``sum`` starts from 0."""
        return self if isinstance(other, int) and other == 0 else NotImplemented

    def has_qubits_of(self, other: "Record") -> bool:
        """Whether both hold the same qubits, in any order."""
        return set(self._column_keys) == set(other._column_keys)

    def ordered_like(self, other: "Record") -> Self:
        """With its columns in the order of another record, which must have the same qubits."""
        if self._column_keys == other._column_keys:
            return self
        return self.select_columns(find(other._column_keys, self._column_keys).tolist())

    def repeats_shots_of(self, other: "Record") -> bool:
        """Whether one starts or ends with the other's shots, as a copy or an earlier sum does."""
        part, whole = sorted([self, other], key=len)

        def is_at(start: int) -> bool:
            """Column by column, since the first one mostly settles it."""
            shots = start + np.arange(len(part))
            taken = (planes.take(column[None], shots)[0] for column in whole.planes)
            return all(map(np.array_equal, taken, part.planes))

        return self.num_qubits == other.num_qubits and any(map(is_at, {0, len(whole) - len(part)}))

    def derived(self, make: Callable[[Self], T]) -> T:
        """``make(self)``, which is worked out once."""
        known = vars(self).setdefault("_derived", {})
        if make not in known:
            known[make] = make(self)
        return known[make]

    @property
    def _column_keys(self) -> list[int]:
        """The labels, with a channel's inputs made negative to tell them from its outputs."""
        return [~q if column < self.num_inputs else q for column, q in enumerate(self.qubits)]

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
        parts = [counted(len(self), "shot")]
        if self.num_inputs:
            parts.append(f"inputs {brief(self.qubits[: self.num_inputs])}")
        measured = brief(self.qubits[self.num_inputs :])
        parts.append(f"outputs {measured}" if self.num_inputs else f"qubits {measured}")
        if self.groups is not None:
            parts.append(counted(self.num_groups, "group"))
        if self.calibration is not None:
            runs = len(merged.parts_of(self.calibration))
            parts.append("calibrated" if runs == 1 else f"calibrated in {runs:,} parts")
        if "Mock" in dict(origin_rows(self.provenance)):
            parts.append("mock device")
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
            "NoiseRecord": "learn_noise",
        }
        name = type(record).__name__
        hint: list[str | Name] = (
            [f" {name} records are for ", Name(uses[name]), "."] if name in uses else []
        )
        raise OptionError(f"Expected a {kind.__name__} record, not {name}.", *hint)
    return record


def frozen(array: np.ndarray) -> np.ndarray:
    """Make the array read-only and return it."""
    array.flags.writeable = False
    return array


def split_by(record: R, labels: np.ndarray) -> list[R]:
    """The shots of each label, by rising label."""
    used = np.flatnonzero(np.bincount(labels))
    return [record[labels == label] for label in used] if len(used) > 1 else [record]
