"""Circuits for a learned channel. Its inputs come first, then its outputs, and then ancillas."""

import numpy as np
from qiskit import QuantumCircuit

from ...paulis.algebra import is_diagonal
from ...paulis.table import BITS, QUBITS
from ...paulis.transforms import num_digits, to_fourier
from ...stats.tails import z_threshold
from ..models.dense_table import DenseTable
from ..models.sparse_table import SparseTable
from .boolean import boolean_circuit
from .distributions import add_chances, check_bits
from .states import spectral_form

_MAX_DILATION = QUBITS.max_dense + 1  # Qubits of one unitary: 64 MB. Enough for one output.


def channel_circuit(
    table: DenseTable | SparseTable,
    transitions: np.ndarray,
    boolean: bool | None,
    delta: float,
) -> QuantumCircuit:
    """The plainest circuit that fits. ``JuntaChannel.to_circuit`` explains ``boolean``."""
    num_outputs = table.kind.num_outputs
    check_bits(len(table.columns) - num_outputs)
    truth_table = transitions.argmax(axis=1)
    if boolean or (boolean is None and _agrees_with(table, truth_table, delta)):
        return boolean_circuit(truth_table, num_outputs)
    if isinstance(table, SparseTable) and is_diagonal(table.terms.paulis).all():
        return stochastic_circuit(transitions)
    return dilation_circuit(table.dense.values, num_outputs)


def _agrees_with(table: DenseTable | SparseTable, truth_table: np.ndarray, delta: float) -> bool:
    """Whether the estimates agree, within their errors, with the channel that computes this table.

    Each is tested alone. The data chose a sparse model's terms, so that threshold counts all Paulis
    on its columns. Noise shrinks all terms a little, and so their common factor is tested too.
    """
    joint = np.equal.outer(truth_table, range(2**table.kind.num_outputs)).ravel() / len(truth_table)
    terms = table.clearest()
    diagonal, exact = is_diagonal(terms.paulis), np.zeros(len(terms.paulis))
    exact[diagonal] = to_fourier(joint)[terms.paulis[diagonal].to_indices(table.columns, BITS)]
    gaps, sizes = (exact - terms.estimates) / terms.std_errors, exact / terms.std_errors
    each_agrees = abs(gaps).max(initial=0) <= z_threshold(4 ** len(table.columns), delta / 2)
    return bool(each_agrees and gaps @ sizes <= z_threshold(1, delta / 2) * np.linalg.norm(sizes))


def stochastic_circuit(transitions: np.ndarray) -> QuantumCircuit:
    """The channel that reads x and writes y with chance ``transitions[x, y]``."""
    num_inputs, num_outputs = (size.bit_length() - 1 for size in transitions.shape)
    circuit = QuantumCircuit(num_inputs + 2 * num_outputs)
    outputs = range(num_inputs, num_inputs + num_outputs)
    add_chances(circuit, transitions, range(num_inputs), outputs)
    circuit.cx(outputs, range(outputs.stop, circuit.num_qubits))  # A copy removes the coherence.
    return circuit


def dilation_circuit(values: np.ndarray, num_outputs: int) -> QuantumCircuit:
    """Stinespring's dilation of the channel whose Choi state has these values.

    With Kraus operators K_e, it takes |x> to sum_e K_e |x> on the outputs, and leaves the index e
    on the inputs' own qubits and on as many ancillas as it needs besides.
    """
    num_inputs = num_digits(values) - num_outputs
    chances, vectors = spectral_form(values)
    num_ancillas = max(num_digits(chances, 2) - num_inputs, 0)
    width = num_inputs + num_outputs + num_ancillas
    if width > _MAX_DILATION:
        raise ValueError(
            f"This channel's circuit is a unitary on {width} qubits, above the limit of "
            f"{_MAX_DILATION}. Learn fewer outputs at a time, or use learn_circuit."
        )
    ins, outs = 2**num_inputs, 2**num_outputs
    kraus = np.zeros((ins * outs, ins * 2**num_ancillas), complex)
    kraus[:, : len(chances)] = vectors[:, : len(chances)] * np.sqrt(ins * chances)
    isometry = np.einsum("xyae->ayex", kraus.reshape(ins, outs, -1, ins)).reshape(-1, ins)
    # The polar factor removes the rounding error, and the other singular vectors complete it.
    unitary, _, right = np.linalg.svd(isometry)
    unitary[:, :ins] = unitary[:, :ins] @ right
    circuit = QuantumCircuit(width)
    circuit.unitary(unitary, range(width))
    return circuit
