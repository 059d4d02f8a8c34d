"""The paper's states, as circuits to measure and as matrices to compare with."""

from dataclasses import dataclass

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import UnitaryGate
from qiskit.quantum_info import DensityMatrix

from ...common.checks import check_count, check_fraction, check_qubits
from ...paulis.states import as_density_matrix
from ...paulis.transforms import outer, to_matrix, to_values
from ...tally.marginal import MAX_QUBITS
from .state import JuntaState

_ROUNDING = 1e-12  # A smaller eigenvalue is 0.


@dataclass(frozen=True)
class PlantedJunta:
    """A known junta state. Measure it with ``measure_state(j.circuit, shots, **j.layout)``.

    Attributes:
        circuit: Prepares the state. Qubits past ``num_qubits`` only purify it.
        num_qubits: The width of the register.
        qubits: The relevant qubits, ascending.
        density_matrix: Their state.
    """

    circuit: QuantumCircuit
    num_qubits: int
    qubits: tuple[int, ...]
    density_matrix: DensityMatrix

    @property
    def layout(self) -> dict[str, list[int]]:
        """The ``qubits`` and ``mixed`` arguments of ``measure_state``."""
        register = list(range(self.num_qubits))
        return {"qubits": register, "mixed": [q for q in register if q not in self.qubits]}

    def distance(self, learned: JuntaState) -> float:
        """The trace distance from a learned state, over the whole register."""
        union = sorted({*self.qubits, *learned.qubits})
        ours = _embedded(to_values(self.density_matrix.data), self.qubits, union)
        difference = ours - _embedded(learned.values, learned.qubits, union)
        return float(abs(np.linalg.eigvalsh(to_matrix(difference))).sum() / 2)


def _embedded(values: np.ndarray, qubits: tuple[int, ...], among: list[int]) -> np.ndarray:
    """A state's values on more qubits, the others being maximally mixed."""
    wide = np.zeros(4 ** len(among))
    wide[outer([np.arange(4) * 4 ** among.index(qubit) for qubit in qubits], np.add)] = values
    return wide


def plant_junta(state: DensityMatrix, qubits: tuple[int, ...], num_qubits: int) -> PlantedJunta:
    """Hide a state among maximally mixed qubits, with subsystem i on ``qubits[i]``, ascending.

    >>> plant_junta(DensityMatrix.from_label("r0"), (2, 5), 8).layout["mixed"]
    [0, 1, 3, 4, 6, 7]
    """
    state = DensityMatrix(as_density_matrix(state, MAX_QUBITS))
    qubits = check_qubits("qubits", qubits, width=check_count("num_qubits", num_qubits))
    if len(qubits) != state.num_qubits or list(qubits) != sorted(qubits):
        raise ValueError(f"qubits must list {state.num_qubits} ascending indices, not {qubits}.")
    weights, vectors = np.linalg.eigh(state.data)
    weights, vectors = weights[::-1].clip(0), vectors[:, ::-1]
    rank = int(np.sum(weights > _ROUNDING))
    extra = (rank - 1).bit_length()
    circuit = QuantumCircuit(num_qubits + extra)
    if extra:  # Draw an eigenvector's number, and leave a copy of it outside the register.
        amplitudes = np.sqrt(weights[: 2**extra])
        circuit.prepare_state(amplitudes, qubits[:extra], normalize=True)
        circuit.cx(qubits[:extra], range(num_qubits, num_qubits + extra))
    circuit.append(UnitaryGate(vectors), qubits)
    return PlantedJunta(circuit, num_qubits, qubits, state)


def random_junta(
    num_qubits: int, k: int, *, rank: int = 1, seed: int | np.random.Generator | None = None
) -> PlantedJunta:
    """A random state of this rank (Haar for rank 1, Ginibre above) on k random qubits.

    >>> random_junta(100, 3, rank=2, seed=1).density_matrix.num_qubits
    3
    """
    if check_count("k", k) > min(check_count("num_qubits", num_qubits), MAX_QUBITS):
        raise ValueError(f"k is {k}, but it can be at most {min(num_qubits, MAX_QUBITS)} here.")
    if check_count("rank", rank) > 2**k:
        raise ValueError(f"rank is {rank}, but a state of {k} qubits has rank at most {2**k}.")
    rng = np.random.default_rng(seed)
    qubits = tuple(sorted(rng.choice(num_qubits, k, replace=False).tolist()))
    root = rng.normal(size=(2**k, 2 * rank)).view(complex)
    root /= np.linalg.norm(root)
    return plant_junta(DensityMatrix(root @ root.conj().T), qubits, num_qubits)


def hard_junta(num_qubits: int, qubit: int, epsilon: float) -> PlantedJunta:
    """A member of Theorem 3's hard family: (I + epsilon Z) / 2 on one qubit.

    Two members are epsilon / 2 apart, and telling which it is takes log(n) / epsilon^2 copies.

    >>> hard_junta(1000, 7, 0.2).density_matrix.probabilities()
    array([0.6, 0.4])
    """
    bias = check_fraction("epsilon", epsilon)
    return plant_junta(DensityMatrix(np.diag([1 + bias, 1 - bias]) / 2), (qubit,), num_qubits)
