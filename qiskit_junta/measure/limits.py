"""What one IBM job may hold, and what a run will cost."""

from dataclasses import dataclass, fields

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit.exceptions import QiskitError
from qiskit.transpiler import Target

# Control instructions on a qubit for each operation. Any other gate counts as a two-qubit one.
_INSTRUCTIONS = {"rz": 1, "delay": 1, "sx": 2, "x": 2, "id": 2, "measure": 10, "reset": 17}
_TWO_QUBIT, _INITIALISATION = 5, 50


@dataclass(frozen=True)
class Limits:
    """The most that one job holds, and the service's pace, from IBM's guides. Override any field.

    Attributes:
        executions: Settings times shots.
        instructions: Control instructions on the busiest qubit, over all settings.
        angles: Parameter values. The default keeps a request far below the service's 64 MB, and
            the memory used to encode it well under 1 GB.
        seconds: QPU time.
        seconds_per_job: The QPU time that a job takes to start.
        seconds_per_execution: The QPU time of a shot, apart from the circuit's own duration.

    >>> Limits(executions=5_000).executions
    5000
    """

    executions: int = 10_000_000
    instructions: int = 26_800_000
    angles: int = 2**23
    seconds: float = 3 * 3600
    seconds_per_job: float = 2.0
    seconds_per_execution: float = 0.35e-3

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if not isinstance(value, int | float) or not 0 < value < np.inf:
                raise ValueError(f"Limits.{field.name} must be a positive number, not {value!r}.")

    def shot_seconds(self, template: QuantumCircuit, target: Target | None) -> float:
        """The QPU time of one execution."""
        try:
            return self.seconds_per_execution + (
                template.estimate_duration(target) if target else 0
            )
        except QiskitError:  # Control flow, or a gate with no listed duration.
            return self.seconds_per_execution

    def settings_per_job(self, template: QuantumCircuit, shots: int, target: Target | None) -> int:
        """How many settings of this many shots fit in a job."""
        seconds = shots * self.shot_seconds(template, target)
        room = {
            "executions": self.executions / shots,
            "instructions": self.instructions / (_INITIALISATION + _instructions(template).max()),
            "angles": self.angles / max(template.num_parameters, 1),
            "seconds": (self.seconds - self.seconds_per_job) / seconds,
        }
        name, settings = min(room.items(), key=lambda item: item[1])
        if settings < 1:
            raise ValueError(
                f"One setting of {shots:,} shots is above a job's limit of "
                f"{getattr(self, name):,} {name}. Lower shots_per_setting or shorten the circuit."
            )
        return int(settings)


def _instructions(circuit: QuantumCircuit) -> np.ndarray:
    """The control instructions on each qubit, with every branch of control flow counted."""
    counts = np.zeros(circuit.num_qubits, int)
    for step in circuit.data:
        wires: list[int] = [circuit.find_bit(qubit).index for qubit in step.qubits]
        if step.is_control_flow():
            counts[wires] += sum(_instructions(block) for block in step.operation.blocks)
        elif not step.is_directive():
            counts[wires] += _INSTRUCTIONS.get(step.name, _TWO_QUBIT)
    return counts


@dataclass(frozen=True)
class Cost:
    """What an experiment will take. For a fake backend, what the real device would.

    Attributes:
        backend: The backend's name.
        jobs: The number of jobs, calibration included.
        settings: The number of settings, calibration apart.
        shots: The number of shots, calibration apart.
        calibration_shots: The shots of readout calibration.
        qpu_seconds: Estimated QPU time, or 0 for a backend that is not IBM's. IBM documents no
            cost for each setting, so compare with ``job.usage()`` after a small run.
    """

    backend: str
    jobs: int
    settings: int
    shots: int
    calibration_shots: int
    qpu_seconds: float

    def __str__(self) -> str:
        text = (
            f"{self.backend}: {self.jobs:,} job{'s' * (self.jobs != 1)}, "
            f"{self.shots:,} shots in {self.settings:,} settings"
        )
        if self.calibration_shots:
            text += f", plus {self.calibration_shots:,} to calibrate readout"
        if self.qpu_seconds:
            return f"{text}. About {self.qpu_seconds:,.0f} s of QPU time."
        return f"{text}. No IBM QPU time."
