"""What ``compare`` finds."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ..learn.models.report import Report, Reported
from ..paulis.spectrum import PauliSpectrum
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
class ComparisonFindings(Reported):
    """What a comparison found. ``Comparison`` explains the fields."""

    _report: Report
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
