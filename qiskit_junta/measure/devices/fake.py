"""IBM's fake backends: costed as the real device, and simulated as quickly as on Aer."""

import functools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit.transpiler import Target
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel

from ...simulate import Task
from ...simulate.operations import Declined
from ..schedule import Chunk
from ..template import Body, Settings
from .aer import AerDevice
from .base import Program
from .runtime import RuntimeDevice, named
from .runtime_adapter import FakeBackendV2

_Used = frozenset[tuple[str, tuple[int, ...]]]  # instructions' names, each with its qubits
_END_GATES = ("rz", "sx", "measure")  # what prepares and measures a qubit


class FakeDevice(RuntimeDevice):
    """A fake backend or its name, with ``AerSimulator.from_backend``'s noise once scheduled."""

    exact_start = True

    def __init__(self, fake: FakeBackendV2 | str) -> None:
        self._given_name = fake if isinstance(fake, str) else None
        super().__init__(_named(fake) if isinstance(fake, str) else fake, None)
        self._simulators: dict[_Used, AerDevice] = {}

    def direct_task(self, body: Body, shots: int) -> Task:
        body = replace(body, circuit=self._timed(body.circuit, body.prepared))
        return self._aer(body).direct_task(body, shots)

    def accept(self, program: Program) -> dict[str, Any]:
        if not isinstance(program, Task):
            super().accept(program)  # A user's pass manager may have left gates that it lacks.
        return self._aer(program).accept(program)

    def announce(
        self, template: QuantumCircuit, first: Settings, run: Chunk, reason: Declined | None
    ) -> None:
        self._aer(template).announce(template, first, run, reason)

    def batch(self, template: QuantumCircuit, shots: int) -> int:
        return self._aer(template).batch(template, shots)

    def run(
        self, program: Program, settings: Settings, shots: int, rng: np.random.Generator
    ) -> np.ndarray:
        return self._aer(program).run(program, settings, shots, rng)

    def _aer(self, program: Program | Body) -> AerDevice:
        """A simulator with the errors that a program meets. All of a device's take seconds."""
        names = self.backend.operation_names  # Injected errors get no noise.
        used = frozenset(each for each in _instructions(program) if each[0] in names)
        for covered, simulator in self._simulators.items():
            if used <= covered:
                return simulator
        if self._given_name is None:
            noise = _noise(self.target, used)
        else:
            noise = _noise_of_named(self._given_name, used)
        return self._simulators.setdefault(used, AerDevice(AerSimulator(noise_model=noise)))


def is_fake(backend: object) -> bool:
    """Whether it is a fake backend, or has the name of one."""
    if isinstance(backend, str):
        return backend.lower().startswith("fake")
    return isinstance(backend, FakeBackendV2)


def _instructions(program: Program | Body) -> _Used:
    if not isinstance(program, QuantumCircuit):
        ends = {*program.prepared, *program.measured}
        return _instructions(program.circuit) | {(name, (q,)) for name in _END_GATES for q in ends}
    used = set()
    for step in program.data:
        qubits = tuple(program.find_bit(qubit).index for qubit in step.qubits)
        used.add((step.name, qubits))
        for block in step.operation.blocks if step.is_control_flow() else ():
            used |= {
                (name, tuple(qubits[i] for i in inner)) for name, inner in _instructions(block)
            }
    return frozenset(used)


@dataclass(frozen=True)
class _Excerpt:
    """What ``NoiseModel.from_backend`` reads of a backend."""

    target: Target
    operation_names: list[str]
    dt: float | None
    version: int = 2


def _noise(target: Target, used: _Used) -> NoiseModel:
    excerpt = Target(
        num_qubits=target.num_qubits, dt=target.dt, qubit_properties=target.qubit_properties
    )
    for name, properties in target.items():
        kept = {qubits: value for qubits, value in properties.items() if (name, qubits) in used}
        if kept:
            excerpt.add_instruction(target.operation_from_name(name), kept, name=name)
    return NoiseModel.from_backend(_Excerpt(excerpt, list(target.operation_names), target.dt))


# A backend made from its name is ours alone, so nothing can change it between calls.
_named = functools.lru_cache(maxsize=4)(named)


@functools.lru_cache(maxsize=8)
def _noise_of_named(name: str, used: _Used) -> NoiseModel:
    return _noise(_named(name).target, used)
