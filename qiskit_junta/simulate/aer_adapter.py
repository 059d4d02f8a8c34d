"""Every use of a name that Aer keeps private, so that a change in Aer needs mending only here."""

from collections.abc import Sequence

from qiskit.circuit import Delay
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, QuantumError, ReadoutError
from qiskit_aer.primitives import SamplerV2


def simulator_of(sampler: SamplerV2) -> AerSimulator:
    """The simulator inside one of Aer's own samplers."""
    return sampler._backend


class ErrorTables:
    """The errors of a ``NoiseModel``, one at a time. Its public ``to_dict`` expands them all."""

    def __init__(self, model: NoiseModel):
        self._model = model

    def quantum_error(self, label: str, qubits: Sequence[int]) -> QuantumError | None:
        """The error for an instruction's label or name on these qubits."""
        local = self._model._local_quantum_errors.get(label, {})
        return local.get(tuple(qubits), self._model._default_quantum_errors.get(label))

    def readout_error(self, qubit: int) -> ReadoutError | None:
        return self._model._local_readout_errors.get((qubit,), self._model._default_readout_error)

    def has_correlated_readout(self) -> bool:
        return any(len(qubits) > 1 for qubits in self._model._local_readout_errors)

    def has_passes(self) -> bool:
        """Whether transpiler passes add further errors, as a device's model does to delays."""
        return bool(self._model._custom_noise_passes)

    def passes_touch_only_delays(self) -> bool:
        passes = self._model._custom_noise_passes
        return all(getattr(step, "_ops", None) == (Delay,) for step in passes)
