"""The result of ``compare``."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

from ..common.display import Rows, Summarised
from ..io.results import Fields, Saved
from ..learn.models.report import Report, Reported
from ..paulis.spectrum import PauliSpectrum
from . import wording
from .gates import GateError
from .rotations import Rotation


class Fault(NamedTuple):
    """The rotations on one gate, or else on one qubit or pair, the largest first."""

    qubits: tuple[int, ...]
    rotations: tuple[Rotation, ...]

    @property
    def size(self) -> float:
        """The root of the sum of the squared angles, in radians."""
        return float(sum(rotation.angle**2 for rotation in self.rotations) ** 0.5)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Reported, Summarised, Saved):
    """How a record differs from its reference. All of it is true, except with chance ``delta``.

    Attributes:
        support: The fewest qubits found that account for the difference, ascending. For a channel
            they are outputs.
        alternatives: Pairs of a qubit in ``support`` and another that would do as well.
        terms: The Paulis that differ, as record minus reference, the strongest evidence first.
        small_terms: Those that are confidently below ``min_effect``.
        resolution: A difference of this size in any one-qubit term has an even chance to show.
        rotations: For a channel against a circuit: the coherent errors, the largest first.
        gates: Likewise: each last gate's or other qubit's infidelity, the worst first.
        angle_resolution: Likewise: the angle at which a typical rotation on a pair has an even
            chance to show; pi if none would. Otherwise ``None``.
        open_outputs: Likewise: outputs that also depend on qubits that are no inputs. They are in
            ``terms`` and ``support``, but have no rotations or infidelity.
        against: "circuit" or "record".
        noun: "state", "distribution" or "channel".
        calibrated: Whether the record's readout error was undone.
    """

    report: Report
    support: tuple[int, ...]
    alternatives: tuple[tuple[int, int], ...]
    terms: PauliSpectrum
    small_terms: PauliSpectrum
    resolution: float
    against: str
    noun: str
    calibrated: bool
    rotations: tuple[Rotation, ...] = ()
    gates: tuple[GateError, ...] = ()
    angle_resolution: float | None = None
    open_outputs: tuple[int, ...] = ()

    stored_fields = (
        "support",
        "alternatives",
        "terms",
        "small_terms",
        "resolution",
        "against",
        "noun",
        "calibrated",
        "rotations",
        "gates",
        "angle_resolution",
        "open_outputs",
    )

    @cached_property
    def faults(self) -> tuple[Fault, ...]:
        """The rotations gathered by place, the largest first: one bad gate is one fault."""
        gate_of = {qubit: gate.qubits for gate in self.gates for qubit in gate.qubits}
        places: dict[tuple[int, ...], list[Rotation]] = {}
        for rotation in self.rotations:
            gate = gate_of[rotation.qubits[0]]
            place = gate if set(rotation.qubits) <= set(gate) else rotation.qubits
            places.setdefault(place, []).append(rotation)
        faults = (Fault(place, tuple(rotations)) for place, rotations in places.items())
        return tuple(sorted(faults, key=lambda fault: -fault.size))

    def highlights(self) -> dict[str, object]:
        """Plain values for other programs."""
        return {
            "summary": wording.headline(self),
            "support": self.support,
            "rotations": [rotation.to_stored() for rotation in self.rotations],
            "gates": [gate.to_stored() for gate in self.gates],
            "terms": self.terms[:100].to_sparse_list(),
        }

    def summary(self) -> tuple[str, Rows]:
        """The headline and the rows that ``repr`` and Jupyter show."""
        return wording.headline(self), wording.rows(self)

    def to_stored(self) -> Fields:
        return self.report.to_stored() | super().to_stored()

    @classmethod
    def from_stored(cls, fields: Fields) -> Self:
        return cls(Report.from_stored(fields), **{name: fields[name] for name in cls.stored_fields})
