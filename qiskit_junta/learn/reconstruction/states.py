"""The circuit behind a state's record: small pure clusters, and a stabilizer state on the rest."""

from collections.abc import Sequence

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import PauliList

from ...data.record import Record
from ...paulis.table import QUBITS, PauliTable
from ...paulis.transforms import num_digits, to_values
from ...stats.shares import CIRCUIT
from ...stats.tails import z_threshold
from ...tally.marginal import Marginal
from ..circuits.observations import split
from ..clusters.fitting import MAX_TABLE, learn_clusters
from ..synthesis.states import pure_circuit
from .candidate import DOMINANT, Candidate, Fidelities, Projector, check_zeros
from .cliffords import to_table
from .stabilizers import Generators, completed, independent, stabilizer_circuit


def learn_preparation(record: Record, delta: float, max_work: float) -> Candidate:
    """A circuit that prepares the state from 0."""
    (training, held_out), width = split(record), record.num_qubits
    share = CIRCUIT.terms * delta / 3  # For the links, the rounding of clusters, and generators.
    pure = _pure_parts(training, share, max_work)
    circuit, projectors, is_stabilizer = QuantumCircuit(width), [], True
    for part, vector in pure.items():
        values = to_values(np.outer(vector, vector.conj()))
        rounded = np.sign(values) * (abs(values) > DOMINANT)
        if _is_stabilizer(Marginal(training, part), rounded, share / len(pure)):
            values, gates = rounded, stabilizer_circuit(_generators(rounded))
        else:
            gates, is_stabilizer = pure_circuit(vector), False
        circuit.compose(gates, part, inplace=True)
        held = np.flatnonzero(values)[1:]
        projectors.append(Projector(part, PauliTable.from_indices(held, part), values[held]))

    rest = sorted(set(range(width)).difference(*pure))
    search = Generators.of(training, rest, share, max_work)
    if rest:
        generators = completed(_on(search.found, rest))
        circuit.compose(stabilizer_circuit(generators), rest, inplace=True)
        projectors += _projectors(generators, rest)
    circuit.global_phase = 0  # No record shows it, and no file keeps it.
    return Candidate(
        form="stabilizer" if is_stabilizer else "clusters",
        circuit=circuit,
        fidelities=Fidelities.of(held_out, projectors),
        missed=check_zeros(record, to_table(search.others), CIRCUIT.check * delta),
        complete=search.complete,
    )


def _pure_parts(
    training: Record, delta: float, max_work: float
) -> dict[tuple[int, ...], np.ndarray]:
    """The small clusters and the lone qubits in which one state vector dominates."""
    found = learn_clusters(training, delta=delta, max_work=max_work)
    alone = sorted(set(training.qubits).difference(*found.clusters))
    pure = {}
    for part in [*found.clusters, *((qubit,) for qubit in alone)]:
        if len(part) <= MAX_TABLE[QUBITS]:
            chances, vectors = np.linalg.eigh(found.state(part).data)
            if len(chances) * chances[-1] - 1 > (len(chances) - 1) * DOMINANT:
                pure[part] = vectors[:, -1]
    return pure


def _is_stabilizer(marginal: Marginal, rounded: np.ndarray, delta: float) -> bool:
    """Whether these values are a stabilizer state's, and no other term is significant."""
    zeros = rounded == 0
    limits = z_threshold(len(rounded), delta) * marginal.std_errors[zeros]
    is_whole = np.count_nonzero(rounded) == 2 ** len(marginal.columns)
    return is_whole and bool((abs(marginal.values[zeros]) <= limits).all())


def _generators(values: np.ndarray) -> PauliList:
    """Those of the stabilizer state with this table of values."""
    held, width = np.flatnonzero(values), num_digits(values)
    digits = held[:, None] // 4 ** np.arange(width) % 4
    z, x = np.isin(digits, [2, 3]), np.isin(digits, [1, 2])
    return independent(PauliList.from_symplectic(z, x, 2 * (values[held] < 0)))


def _on(paulis: PauliList, qubits: Sequence[int]) -> PauliList:
    return PauliList.from_symplectic(paulis.z[:, qubits], paulis.x[:, qubits], paulis.phase)


def _projectors(generators: PauliList, qubits: Sequence[int]) -> list[Projector]:
    table, signs = to_table(generators).moved(np.array(qubits)), 1.0 - generators.phase
    return [
        Projector(tuple(column for column, _ in factors), table[[row]], signs[[row]])
        for row, factors in enumerate(table)
    ]
