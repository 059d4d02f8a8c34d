"""What ``compare`` finds."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ..learn.models.report import Report, Reported
from ..paulis.spectrum import PauliSpectrum
from .gates import GateError
from .rotations import Rotation, by_place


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
    pulse_errors: tuple[Rotation, ...] = ()
    unresolved: tuple[int, ...] = ()
    num_untested: int = 0

    @cached_property
    def faults(self) -> tuple[Fault, ...]:
        """The rotations that pulses would not explain, by place, the largest first.

        One bad gate is one fault. Rotations on one qubit alone are that qubit's, not its gate's.
        """
        own = [rotation for rotation in self.rotations if rotation not in self.pulse_errors]
        faults = [
            Fault(tuple(sorted({qubit for r in found for qubit in r.qubits})), tuple(found))
            for found in by_place(own, [gate.qubits for gate in self.gates]).values()
        ]
        return tuple(sorted(faults, key=lambda fault: -fault.size))
