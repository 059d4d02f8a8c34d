"""An Aer noise model, attached to the same instructions as Aer attaches it."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from qiskit.circuit import Delay, QuantumCircuit
from qiskit.quantum_info import PTM

from ..measure.template import Body, Settings, build_template, parameter_values
from .operations import BLOCH, MAX_NOISY_GATE, Declined, transfer_matrix
from .wiring import Wiring


class Noise:
    """The errors of a ``NoiseModel``, as Pauli transfer matrices.

    The model's public ``to_dict`` expands every error of a whole device, so its tables are read.
    """

    def __init__(self, model: Any):
        self._model = model
        self._matrices: dict[int, np.ndarray] = {}
        if any(len(qubits) > 1 for qubits in model._local_readout_errors):
            raise Declined
        # Device models add relaxation to delays with a transpiler pass. Others could do anything.
        if any(getattr(step, "_ops", None) != (Delay,) for step in model._custom_noise_passes):
            raise Declined

    def extend(self, wiring: Wiring, circuit: QuantumCircuit) -> None:
        """Append a circuit with its errors: before a measurement, and after anything else."""
        index = {qubit: i for i, qubit in enumerate(circuit.qubits)}
        for instruction in circuit.data:
            name, qubits = instruction.name, [index[qubit] for qubit in instruction.qubits]
            is_gate = instruction.is_standard_gate() or name in ("unitary", "mcx")
            error = self._error((is_gate and instruction.label) or name, qubits)
            if name == "delay" and self._model._custom_noise_passes:
                raise Declined
            if error is not None and not (is_gate or name in ("measure", "reset")):
                raise Declined
            if error is not None and name == "measure":
                wiring.add(error, qubits, noisy=True)
            wiring.append(instruction, qubits)
            if error is not None and name != "measure":
                wiring.add(error, qubits, noisy=True)

    def prepared(self, qubit: int) -> np.ndarray | None:
        """The values of I, X, Y and Z in the state that each code prepares, unless ideal."""
        layer = self._layer(_layers()[0], qubit)
        return None if layer is None else layer @ BLOCH[4]

    def effects(self, qubit: int) -> np.ndarray | None:
        """The Pauli coefficients of each setting's effect for outcome 0, unless ideal."""
        layer = self._layer(_layers()[1], qubit)
        return None if layer is None else (BLOCH[[4, 4, 4, 5, 5, 5], None] @ layer)[:, 0] / 2

    def readout(self, qubit: int) -> np.ndarray:
        """P(reading 0) by 2 * twirl + outcome, with the twirl undone."""
        error = self._model._local_readout_errors.get((qubit,), self._model._default_readout_error)
        odds = np.eye(2) if error is None else error.probabilities
        return np.array([odds[0, 0], odds[1, 0], odds[1, 1], odds[0, 1]])

    def _layer(self, steps: list[tuple[str, np.ndarray]], qubit: int) -> np.ndarray | None:
        errors = [self._error(name, [qubit]) for name, _ in steps]
        if all(error is None for error in errors):
            return None
        layer = np.eye(4)
        for (_, matrices), error in zip(steps, errors, strict=True):
            layer = matrices @ layer if error is None else error @ matrices @ layer
        return layer

    def _error(self, label: str, qubits: Sequence[int]) -> np.ndarray | None:
        local = self._model._local_quantum_errors.get(label, {})
        error = local.get(tuple(qubits), self._model._default_quantum_errors.get(label))
        if error is None:
            return None
        if error.num_qubits != len(qubits) or len(qubits) > MAX_NOISY_GATE:
            raise Declined
        if id(error) not in self._matrices:
            self._matrices[id(error)] = PTM(error.to_quantumchannel()).data.real
        return self._matrices[id(error)]


@functools.cache
def _layers() -> tuple[list[tuple[str, np.ndarray]], ...]:
    """The template's gates before and after the body: a name, and a matrix for each setting."""
    template = build_template(Body(QuantumCircuit(1), measured=(0,), inputs=(0,)), barrier=True)
    settings = np.arange(6, dtype=np.uint8)[:, None]
    values = parameter_values(template, Settings(settings, settings % 3, settings // 3))
    steps = []
    for same in zip(*(template.assign_parameters(row).data for row in values), strict=True):
        unitaries = [step.matrix if step.is_standard_gate() else np.eye(2) for step in same]
        steps.append((same[0].name, np.array([transfer_matrix([u]) for u in unitaries])))
    cut = [name for name, _ in steps].index("barrier")
    return steps[:cut], steps[cut + 1 :]
