"""What one IBM job may hold, and what a run will cost."""

from collections import Counter
from dataclasses import dataclass, fields

import numpy as np
from qiskit.circuit import QuantumCircuit, Qubit
from qiskit.exceptions import QiskitError
from qiskit.transpiler import Target

from ..data.origin import origin_rows

# Control instructions on a qubit for each operation. Any other gate counts as a two-qubit one.
_INSTRUCTIONS = {"rz": 1, "delay": 1, "sx": 2, "x": 2, "id": 2, "measure": 10, "reset": 17}
_TWO_QUBIT, _INITIALISATION = 5, 50
_TYPICAL_SHOT_SECONDS = 0.35e-3  # IBM's rule of thumb, for a device that names no rep_delay.
# A job that overruns is cancelled, billed and lost, and its time is known only from below.
_PLANNED_SHARE_OF_TIME = 0.5


@dataclass(frozen=True)
class Limits:
    """The most that one job holds, and the service's pace, from IBM's guides. Override any field.

    Attributes:
        executions: Settings times shots.
        instructions: Control instructions on the busiest qubit, over all settings, once Runtime
            has added its twirls and dynamical decoupling.
        angles: Parameter values. The default keeps a request far below the service's 64 MB, and
            the memory used to encode it well under 1 GB.
        seconds: QPU time, or Runtime's ``max_execution_time`` if that is less. A job's shots are
            planned to fill half of it.
        seconds_per_job: The QPU time that a job takes to start.
        seconds_per_execution: The QPU time of a shot, apart from the circuit's own duration. By
            default, the ``rep_delay`` of the options or of the device.
        seconds_per_setting: The QPU time to load a setting. IBM publishes none: take it from the
            usage of a small run.

    >>> Limits(executions=5_000).executions
    5000
    """

    executions: int = 10_000_000
    instructions: int = 26_800_000
    angles: int = 2**23
    seconds: float = 3 * 3600
    seconds_per_job: float = 2.0
    seconds_per_execution: float | None = None
    seconds_per_setting: float = 0.0

    def __post_init__(self) -> None:
        for field in fields(self):
            value, is_pace = getattr(self, field.name), field.name.startswith("seconds_per")
            if value is None and field.default is None:
                continue
            is_number = isinstance(value, int | float) and 0 <= value < np.inf
            if not is_number or not (value or is_pace):
                kind = "number of at least 0" if is_pace else "positive number"
                raise ValueError(f"Limits.{field.name} must be a {kind}, not {value!r}.")

    def shot_seconds(self, template: QuantumCircuit, target: Target | None) -> float:
        """The QPU time of one execution."""
        pause = self.seconds_per_execution
        return (_TYPICAL_SHOT_SECONDS if pause is None else pause) + _duration(template, target)

    def settings_per_job(
        self,
        template: QuantumCircuit,
        shots: int,
        target: Target | None,
        *,
        copies: int = 1,
        angles: int | None = None,
    ) -> int:
        """How many settings of this many shots fit in a job.

        A setting may be run as several twirled ``copies``, and be sent as fewer ``angles`` than
        the template has parameters.
        """
        angles = template.num_parameters if angles is None else angles
        instructions = copies * (_INITIALISATION + _instructions(template))
        seconds = shots * self.shot_seconds(template, target) + copies * self.seconds_per_setting
        planned_seconds = _PLANNED_SHARE_OF_TIME * (self.seconds - self.seconds_per_job)
        room = {
            "executions": self.executions / shots,
            "instructions": self.instructions / instructions,
            "angles": self.angles / max(angles, 1),
            "seconds": planned_seconds / seconds if seconds else np.inf,
        }
        name = min(room, key=room.__getitem__)
        if room[name] < 1:
            raise ValueError(
                f"One setting of {shots:,} shots does not fit in a job's limit of "
                f"{getattr(self, name):,} {name}. Lower shots_per_setting or shorten the circuit."
            )
        return int(room[name])


def _with_every_branch(circuit: QuantumCircuit) -> QuantumCircuit:
    """The circuit with each block of its control flow in turn: what a job must have room for."""
    if not circuit.has_control_flow_op():
        return circuit
    flat = circuit.copy_empty_like()
    for step in circuit.data:
        if not step.is_control_flow():
            flat.append(step, copy=False)
            continue
        for block in map(_with_every_branch, step.operation.blocks):
            qubit_of = dict(zip(block.qubits, step.qubits, strict=True))
            clbit_of = dict(zip(block.clbits, step.clbits, strict=True))
            for inner in block.data:
                if inner.qubits:
                    bits = [qubit_of[q] for q in inner.qubits], [clbit_of[c] for c in inner.clbits]
                    flat.append(inner.operation, *bits, copy=False)
    return flat


def _duration(circuit: QuantumCircuit, target: Target | None) -> float:
    try:
        return 0.0 if target is None else _with_every_branch(circuit).estimate_duration(target)
    except QiskitError:  # A gate with no listed duration.
        return 0.0


def _instructions(circuit: QuantumCircuit) -> int:
    """The control instructions on the busiest qubit."""
    counts: Counter[Qubit] = Counter()
    for step in _with_every_branch(circuit).data:
        if not step.is_directive():
            counts.update(dict.fromkeys(step.qubits, _INSTRUCTIONS.get(step.name, _TWO_QUBIT)))
    return max(counts.values(), default=0)


@dataclass(frozen=True)
class Cost:
    """What an experiment will take. For a fake backend, what the real device would.

    Attributes:
        backend: The backend's name.
        jobs: The number of jobs, calibration included.
        settings: The number of settings, calibration apart.
        shots: The number of shots, calibration apart.
        calibration_shots: The shots of readout calibration.
        qpu_seconds: The least QPU time, by IBM's formula, or 0 for a backend that is not IBM's.
            The formula has no cost for each setting. A run's ``status()`` gives the real usage.
        moved: Where your qubits go, or nothing if they stay where they are.
        physical_qubits: The physical qubit behind each column of the record.
        mock: Whether the device is one of IBM's mocks, which return random bits.
        billed_circuits: All circuits that another provider than IBM will run, or else 0.
        billed_shots: All shots of those.
    """

    backend: str
    jobs: int
    settings: int
    shots: int
    calibration_shots: int
    qpu_seconds: float
    moved: str = ""
    physical_qubits: tuple[int, ...] = ()
    mock: bool = False
    billed_circuits: int = 0
    billed_shots: int = 0

    def __str__(self) -> str:
        size = (
            f"{self.backend}: {self.jobs:,} job{'s' * (self.jobs != 1)}, "
            f"{self.shots:,} shots in {self.settings:,} settings"
        )
        if self.calibration_shots:
            size += f", plus {self.calibration_shots:,} to calibrate readout"
        lines = [f"{size}. No IBM QPU time."]
        if self.qpu_seconds:
            lines = [
                f"{size}.",
                f"At least {self.qpu_seconds:,.0f} s of QPU time. IBM does not say what each "
                "setting adds, so try a small run first.",
            ]
        elif self.billed_circuits:
            lines = [
                f"{size}.",
                f"The provider runs {self.billed_circuits:,} circuits and {self.billed_shots:,} "
                "shots in all, and may bill for each. More shots a setting mean fewer circuits.",
            ]
        return "\n".join(lines + [text for _, text in origin_rows(vars(self))])
