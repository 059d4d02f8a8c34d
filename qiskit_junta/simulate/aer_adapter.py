"""Every use of a name that Aer keeps private, so that a change in Aer needs mending only here."""

from collections.abc import Iterator, Sequence

from qiskit.circuit import Delay, Instruction
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, QuantumError, ReadoutError, RelaxationNoisePass
from qiskit_aer.primitives import SamplerV2

from .operations import Declined


def simulator_of(sampler: SamplerV2) -> AerSimulator:
    """The simulator inside one of Aer's own samplers."""
    return sampler._backend


def is_inlined(operation: Instruction) -> bool:
    """Whether Aer runs an ``initialize`` as resets and gates: when it has a label or an integer."""
    if operation.name != "initialize":
        return False
    return len(operation.params) == 1 or not isinstance(operation.params[0], complex)


def error_of(operation: Instruction) -> QuantumError | None:
    """The error that an instruction stands for, if one of Aer's was appended to a circuit."""
    return getattr(operation, "_quantum_error", None)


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
        return bool(self._model._custom_noise_passes)

    def delay_errors(self, delay: Delay, qubit: int) -> list[QuantumError]:
        """The errors that transpiler passes put after a delay, as a device's model has one do.

        Aer runs those passes only on a circuit that has a delay.
        """
        errors = []
        for step in reversed(self._model._custom_noise_passes):  # Each appends next to the delay.
            if not isinstance(step, RelaxationNoisePass) or step._ops != (Delay,):
                raise Declined("its noise model has transpiler passes of its own")
            errors.append(step._func(delay, [qubit]))
        return [error for error in errors if error is not None]

    def quantum_errors(self) -> Iterator[QuantumError]:
        """Every error in the tables."""
        yield from self._model._default_quantum_errors.values()
        for local in self._model._local_quantum_errors.values():
            yield from local.values()
