"""What every model says about its data and its search, whatever form the model has."""

from dataclasses import dataclass, field
from typing import Any

from ...data.record import Record
from ...io.results import Fields
from ...search.coverage import Coverage
from ...tally.consistency import Consistency, summary_check
from ...tally.readout import dead_qubits


@dataclass(frozen=True)
class Report:
    """The record that was searched, the question put, and how far the search went.

    ``Reported`` explains most fields.

    Attributes:
        crowded: Whether a search for a junta met a register that is not mostly maximally mixed.
        near_zero: If so, the qubits that are near 0 and correlate with no other,
        correlated: and those that do correlate with another.
    """

    labels: tuple[int, ...]
    num_inputs: int
    dead_qubits: tuple[int, ...]
    num_snapshots: int
    num_groups: int
    provenance: dict[str, Any]
    delta: float
    min_effect: float
    checked_weight: int
    complete: bool
    coverage: tuple[Coverage, ...] = ()
    crowded: bool = False
    near_zero: tuple[int, ...] = ()
    correlated: tuple[int, ...] = ()
    consistency: Consistency = field(default_factory=Consistency)

    @classmethod
    def of(cls, record: Record, **search: Any) -> "Report":
        """The report of a search of this record, given the fields that describe the search."""
        return cls(
            labels=record.qubits,
            num_inputs=record.num_inputs,
            dead_qubits=dead_qubits(record),
            num_snapshots=len(record),
            provenance=record.provenance,
            consistency=summary_check(record, search["delta"]),
            **search,
        )

    def to_stored(self) -> Fields:
        """The keys that stand in a model's file beside the model's own."""
        return dict(vars(self))

    @classmethod
    def from_stored(cls, fields: Fields) -> "Report":
        """The report in a model's file."""
        if "dead_qubits" not in fields:  # Version 1 kept them with the unexplained terms.
            fields = fields | {"dead_qubits": fields["unexplained"].dead_qubits}
        return cls(**{name: fields[name] for name in cls.__annotations__ if name in fields})


class Reported:
    """Gives a model the fields of its ``report`` as its own."""

    _report: Report

    @property
    def labels(self) -> tuple[int, ...]:
        """The label of each column of the record."""
        return self._report.labels

    @property
    def num_inputs(self) -> int:
        """How many leading columns are a channel's inputs."""
        return self._report.num_inputs

    @property
    def dead_qubits(self) -> tuple[int, ...]:
        """Qubits whose readout calibration shows no signal. No claim covers them."""
        return self._report.dead_qubits

    @property
    def num_snapshots(self) -> int:
        """The shots in the record."""
        return self._report.num_snapshots

    @property
    def num_groups(self) -> int:
        """How many of the shots are independent."""
        return self._report.num_groups

    @property
    def provenance(self) -> dict[str, Any]:
        """Where the record came from."""
        return self._report.provenance

    @property
    def consistency(self) -> Consistency:
        """Whether the shots look like one experiment, as ``check_consistency`` tells."""
        return self._report.consistency

    @property
    def delta(self) -> float:
        """The chance that a finding is false or that a bound fails."""
        return self._report.delta

    @property
    def min_effect(self) -> float:
        """As given: weaker findings are set aside."""
        return self._report.min_effect

    @property
    def checked_weight(self) -> int:
        """All Paulis up to this weight were scanned. For a channel it counts inputs."""
        return self._report.checked_weight

    @property
    def coverage(self) -> tuple[Coverage, ...]:
        """For each weight that was scanned, the size of term that would have shown."""
        return self._report.coverage

    @property
    def complete(self) -> bool:
        """False if the work limit stopped a scan that the answer depends on."""
        return self._report.complete
