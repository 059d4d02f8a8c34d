"""The ``demo`` command."""

from argparse import Namespace

from qiskit.quantum_info import Pauli

import qiskit_junta as qj

from ..common.checks import check_count
from ..data.labels import brief
from .output import Output

_TERMS_SHOWN = 6


def demo(given: Namespace) -> None:
    """Plant a state, learn it, and print it beside the truth."""
    output, seed = Output(given), check_count("seed", given.seed, least=0)
    junta = qj.random_junta(given.num_qubits, given.k, seed=seed)
    qubits, mixed = junta.layout["qubits"], junta.layout["mixed"]
    shadow = qj.measure_state(junta.circuit, given.snapshots, qubits=qubits, mixed=mixed, seed=seed)
    learned = qj.learn_junta_state(shadow, given.k)
    distance, width = junta.distance(learned), 6 * given.k
    lines = [
        f"\nThe truth is on qubits {brief(junta.qubits)}. "
        f"The learned state is at trace distance {distance:.4f} from it.",
        f"  {'Term':<{width}}    Truth  Learned",
    ]
    for term in learned.terms[:_TERMS_SHOWN]:
        acts_on = [int(qubit) for qubit in term.qubits]
        if set(acts_on) <= set(junta.qubits):
            pauli = Pauli(term.label[::-1])
            places = [junta.qubits.index(qubit) for qubit in acts_on]
            exact = junta.density_matrix.expectation_value(pauli, places).real
            fitted = learned.expectation(pauli, qubits=acts_on)
            lines.append(f"  {term.name:<{width}}  {exact:+.4f}  {fitted:+.4f}")
    output.show(
        learned,
        "\n".join([str(learned), *lines]),
        true_qubits=junta.qubits,
        trace_distance=distance,
    )
