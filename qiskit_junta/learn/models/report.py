"""What every model says about its data and its search, whatever form the model has."""

from dataclasses import dataclass
from typing import Any

from ...data.record import Record
from ...io.results import Fields
from ...search.coverage import Coverage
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

    @classmethod
    def of(
        cls,
        record: Record,
        num_groups: int,
        *,
        delta: float,
        min_effect: float,
        checked_weight: int,
        complete: bool,
        coverage: tuple[Coverage, ...] = (),
    ) -> "Report":
        """The report of a search of this record."""
        return cls(
            labels=record.qubits,
            num_inputs=record.num_inputs,
            dead_qubits=dead_qubits(record),
            num_snapshots=len(record),
            num_groups=num_groups,
            provenance=record.provenance,
            delta=delta,
            min_effect=float(min_effect),
            checked_weight=checked_weight,
            complete=complete,
            coverage=coverage,
        )

    def to_stored(self) -> Fields:
        """The keys that stand in a model's file beside the model's own."""
        return {
            "labels": self.labels,
            "num_inputs": self.num_inputs,
            "dead_qubits": self.dead_qubits,
            "num_snapshots": self.num_snapshots,
            "num_groups": self.num_groups,
            "provenance": self.provenance,
            "delta": self.delta,
            "min_effect": self.min_effect,
            "checked_weight": self.checked_weight,
            "complete": self.complete,
            "coverage": self.coverage,
            "crowded": self.crowded,
            "near_zero": self.near_zero,
            "correlated": self.correlated,
        }

    @classmethod
    def from_stored(cls, fields: Fields) -> "Report":
        """The report in a model's file."""
        if "dead_qubits" not in fields:  # Version 1 kept them with the unexplained terms.
            fields = fields | {"dead_qubits": fields["unexplained"].dead_qubits}
        return cls(
            labels=fields["labels"],
            num_inputs=fields["num_inputs"],
            dead_qubits=fields["dead_qubits"],
            num_snapshots=fields["num_snapshots"],
            num_groups=fields["num_groups"],
            provenance=fields["provenance"],
            delta=fields["delta"],
            min_effect=fields["min_effect"],
            checked_weight=fields["checked_weight"],
            complete=fields["complete"],
            coverage=fields.get("coverage", ()),
            crowded=fields.get("crowded", False),
            near_zero=fields.get("near_zero", ()),
            correlated=fields.get("correlated", ()),
        )


class Reported:
    """Gives a model the fields of its ``report`` as its own."""

    report: Report

    @property
    def labels(self) -> tuple[int, ...]:
        """The label of each column of the record."""
        return self.report.labels

    @property
    def num_inputs(self) -> int:
        """How many leading columns are a channel's inputs."""
        return self.report.num_inputs

    @property
    def dead_qubits(self) -> tuple[int, ...]:
        """Qubits whose readout calibration shows no signal. No claim covers them."""
        return self.report.dead_qubits

    @property
    def num_snapshots(self) -> int:
        """The shots in the record."""
        return self.report.num_snapshots

    @property
    def num_groups(self) -> int:
        """How many of the shots are independent."""
        return self.report.num_groups

    @property
    def provenance(self) -> dict[str, Any]:
        """Where the record came from."""
        return self.report.provenance

    @property
    def delta(self) -> float:
        """The chance that a finding is false or that a bound fails."""
        return self.report.delta

    @property
    def min_effect(self) -> float:
        """As given: weaker findings are set aside."""
        return self.report.min_effect

    @property
    def checked_weight(self) -> int:
        """All Paulis up to this weight were scanned. For a channel it counts inputs."""
        return self.report.checked_weight

    @property
    def coverage(self) -> tuple[Coverage, ...]:
        """For each weight that was scanned, the size of term that would have shown."""
        return self.report.coverage

    @property
    def complete(self) -> bool:
        """False if the work limit stopped a scan that the answer depends on."""
        return self.report.complete
