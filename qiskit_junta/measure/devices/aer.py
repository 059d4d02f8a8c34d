"""Aer: sampling directly where that is exact, and otherwise choosing a method that suits."""

import copy
import hashlib
import json
import uuid
from functools import cached_property
from typing import Any

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit_aer import AerSimulator
from qiskit_aer.primitives import SamplerV2

from ...simulate import Declined, DirectSampler, Task
from ...simulate.aer_adapter import ErrorTables, simulator_of
from ...simulate.noise import Noise
from ..compiling import STANDARD, narrow_controls, place, translate
from ..template import Body, Settings, build_template
from .base import Device

_CHANNELS = {"kraus", "quantum_channel", "qerror_loc", "superop", "unitary", "store"}
_SETTERS = {"set_statevector", "set_density_matrix"}
_CLIFFORD = {"id", "x", "y", "z", "h", "s", "sdg", "sx", "sxdg", "cx", "cy", "cz", "swap", "ecr"}
_CLIFFORD |= {"pauli", "reset", "measure", "barrier", "delay"}


class AerDevice(Device):
    """An ``AerSimulator``. The user's own is never changed."""

    def __init__(self, simulator: AerSimulator | None = None) -> None:
        self.alias = "aer" if simulator is None else None
        self.aer = simulator or AerSimulator()
        self.name = self.aer.name
        self.noise = self.aer.options.noise_model
        if self.noise is not None and self.noise.is_ideal():
            self.noise = None
        self.noisy = self.noise is not None
        self._noisy_gates = (
            set(self.noise.noise_instructions) - {"measure"} if self.noise else set()
        )
        if self.aer.configuration().coupling_map:
            self.target = self.aer.target
        self._samplers: dict[Task, DirectSampler] = {}
        self._tasks: dict[str, Task] = {}

    @cached_property
    def _errors(self) -> list[dict[str, Any]]:
        errors = self.noise.to_dict(serializable=True)["errors"] if self.noise else []
        return [{key: value for key, value in error.items() if key != "id"} for error in errors]

    def identity(self) -> str:
        noise = hashlib.sha256(json.dumps(self._errors, default=str).encode()).hexdigest()
        return f"{self.name} with noise {noise[:12]}" if self.noisy else self.name

    def compile(self, body: Body, initial_layout: Any = None) -> QuantumCircuit:
        if body.circuit.num_vars:  # Aer fails on them, at times by aborting the process.
            raise ValueError("Aer cannot run classical variables. Condition on bits or registers.")
        if self.target is not None:
            return super().compile(body, initial_layout)
        template = build_template(body)
        if self._noisy_gates:
            return translate(template, self._gates())
        if self.aer.options.method in ("automatic", "matrix_product_state") and _is_wide(template):
            template = narrow_controls(template)
        for _ in range(2):  # Rewriting can change which method suits.
            template = translate(template, self._gates(self._method(template)))
        return template

    def _gates(self, method: str | None = None) -> set[str]:
        """What a method can run or, by default, the gates to which the noise model attaches."""
        simulator = AerSimulator(method=method) if method else self.aer
        gates = set(simulator.configuration().basis_gates)
        return gates & (STANDARD | _CHANNELS | _SETTERS | {"mcx"}) | self._noisy_gates

    def _method(self, circuit: QuantumCircuit) -> str:
        """Aer's own choice ignores matrix product states, without which wide circuits fail."""
        if self.aer.options.method != "automatic" or _SETTERS & set(circuit.count_ops()):
            return self.aer.options.method
        noise = {
            step["name"]
            for error in self._errors
            for term in error.get("instructions", ())
            for step in term
        }
        if noise <= _CLIFFORD and all(map(_is_clifford, circuit.data)):
            return "stabilizer"
        if _is_wide(circuit):
            return "matrix_product_state"
        return "automatic" if self.noisy else "statevector"

    def accept(self, program: QuantumCircuit | Task) -> dict[str, Any]:
        program = self._as_task(program)
        if isinstance(program, Task):
            return {"method": f"direct: {self._direct_sampler(program).method}"}
        return {"method": f"one circuit a setting: {self._method(program)}"}

    def sampler(self, template: QuantumCircuit, seed: int) -> SamplerV2:
        options: dict[str, Any] = {"method": self._method(template)}
        if self.aer.options.max_parallel_experiments is None:
            # A thread for each setting. Threads that share one small state mostly wait.
            options["max_parallel_experiments"] = 0
        return SamplerV2.from_backend(self.aer, seed=seed, options={"run_options": options})

    def direct_task(self, body: Body, shots: int, initial_layout: Any = None) -> Task:
        if self._noisy_gates and not {"rz", "sx"} <= self._gates():
            # The template's own gates would be rewritten, and their noise with them.
            raise Declined("the noise model's basis lacks rz or sx")
        circuit = body.circuit
        start = end = list(range(circuit.num_qubits))
        if self.target is not None:
            circuit = place(circuit, body, self.target, initial_layout)
            if circuit is not body.circuit and circuit.layout is not None:
                start = circuit.layout.initial_index_layout()
                end = circuit.layout.final_index_layout()
        elif self._noisy_gates:
            circuit = translate(circuit, self._gates())
        task = Task(
            circuit,
            prepared=[start[wire] for wire in body.prepared],
            measured=[end[wire] for wire in body.measured],
            mixed=[start[wire] for wire in body.mixed if shots == 1],
            bell=body.bell and circuit is body.circuit,  # Transpiling would disguise its end.
        )
        self._direct_sampler(task)
        return task

    def compile_direct(
        self, body: Body, shots: int, initial_layout: Any = None
    ) -> QuantumCircuit | None:
        try:
            task = self.direct_task(body, shots, initial_layout)
        except Declined:
            return None
        circuit = task.circuit.copy(uuid.uuid4().hex)
        circuit.metadata = {"direct": {k: v for k, v in vars(task).items() if k != "circuit"}}
        self._tasks[circuit.name] = task
        return circuit

    def _as_task(self, program: QuantumCircuit | Task) -> QuantumCircuit | Task:
        if isinstance(program, Task) or "direct" not in program.metadata:
            return program
        return self._tasks.setdefault(program.name, Task(program, **program.metadata["direct"]))

    def _direct_sampler(self, task: Task) -> DirectSampler:
        if task not in self._samplers:
            self._samplers[task] = DirectSampler(task, self._direct_noise)
        return self._samplers[task]

    @cached_property
    def _direct_noise(self) -> Noise | None:
        return None if self.noise is None else Noise(ErrorTables(self.noise))

    def run(
        self,
        program: QuantumCircuit | Task,
        settings: Settings,
        shots: int,
        rng: np.random.Generator,
    ) -> np.ndarray:
        program = self._as_task(program)
        if not isinstance(program, Task):
            return super().run(program, settings, shots, rng)
        states, bases, flips = settings
        bits = self._direct_sampler(program).sample(states, bases, shots, rng, flips)
        return bits.reshape(len(bases), shots, -1)


def from_sampler(sampler: SamplerV2) -> AerDevice:
    """The simulator inside one of Aer's own samplers, which offers no way to change its seed."""
    simulator = copy.deepcopy(simulator_of(sampler))
    known = set(vars(simulator.options)) | set(simulator.options)
    simulator.set_options(**{k: v for k, v in sampler.options.run_options.items() if k in known})
    return AerDevice(simulator)


def _is_clifford(step: Any) -> bool:
    if step.name == "rz":  # The only unbound angles are the template's, which are Clifford.
        return step.is_parameterized() or abs(np.sin(2 * float(step.params[0]))) < 1e-12
    return step.name in _CLIFFORD


def _is_wide(circuit: QuantumCircuit) -> bool:
    """Whether a matrix product state, at 8^b a gate for b bits across a cut, beats 2^qubits."""
    used, crossings = set(), np.zeros(circuit.num_qubits, int)
    for step in circuit.data:
        if step.qubits and not step.is_directive():
            wires = [circuit.find_bit(qubit).index for qubit in step.qubits]
            used.update(wires)
            standard = step.is_standard_gate() or step.is_controlled_gate()
            crossings[min(wires) : max(wires)] += 1 if standard else len(wires)
    return len(used) > min(26, 10 + 3 * crossings.max())
