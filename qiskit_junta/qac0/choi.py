"""Exact Choi states of small light cones.

As in Qiskit's ``Choi``, the output is subsystem 0 and input i is subsystem i + 1.
"""

from collections.abc import Sequence

import numpy as np
from qiskit.quantum_info import Choi, DensityMatrix, SparsePauliOp

from ..simulate.dense import amplitudes
from ..simulate.operations import Operation
from ..simulate.parts import Part
from .gates import Gate, as_operation

MAX_CHOI_INPUTS = 10
MAX_SIMULATED_QUBITS = 24


def check_choi_inputs(num_inputs: int) -> None:
    """Refuse a Choi matrix that is too large to hold."""
    if num_inputs > MAX_CHOI_INPUTS:
        raise ValueError(
            f"A dense Choi state on {num_inputs} inputs is above the limit of {MAX_CHOI_INPUTS}."
        )


def purification(
    gates: Sequence[Gate], output: int, kept: Sequence[int], mixed: Sequence[int]
) -> np.ndarray:
    """The gates' image of each basis state of the ``kept`` inputs, as (input, output, the rest).

    The ``mixed`` inputs are maximally mixed and all other qubits start in 0. The tensor has an axis
    for each qubit and one for each input's partner, and every gate costs one pass over it at most.
    """
    inputs = [*reversed(kept), *mixed]
    qubits = sorted({output, *inputs}.union(*(gate.qubits for gate in gates)))
    total = len(qubits) + len(inputs)
    if total > MAX_SIMULATED_QUBITS:
        raise ValueError(
            f"The light cone has {len(qubits)} qubits, {len(inputs)} of them inputs, which makes "
            f"{total} to simulate, above the limit of {MAX_SIMULATED_QUBITS}. Truncate it first."
        )
    idle = [Operation(np.eye(2), (qubit,)) for qubit in qubits]  # A wire with no gate gets no leg.
    tensor = amplitudes(Part(qubits, [*idle, *map(as_operation, gates)], inputs))
    partners = [~qubit for qubit in inputs]
    others = [qubit for qubit in qubits if qubit != output]
    state = tensor.ordered([*partners[: len(kept)], output, *partners[len(kept) :], *others])
    state *= 2 ** (-len(mixed) / 2)
    return state.reshape(2 ** len(kept), 2, -1)


def choi_terms(state: DensityMatrix | Choi, *, atol: float = 1e-9) -> dict[str, float]:
    """The non-zero Tr(rho P) of a one-output channel's Choi state, without the identity.

    The labels are Qiskit's: the output is rightmost, and the first input stands beside it.

    >>> from qiskit.circuit.library import HGate
    >>> choi_terms(Choi(HGate()))
    {'XZ': 1.0, 'YY': 1.0, 'ZX': 1.0}
    """
    if not isinstance(state, DensityMatrix | Choi):
        raise ValueError(f"Expected a DensityMatrix or a Choi, not {type(state).__name__}.")
    if isinstance(state, Choi) and state.output_dims() != (2,):
        raise ValueError(f"Expected one output qubit, not dimensions {state.output_dims()}.")
    scaled = state.data * len(state.data) / state.data.trace()
    paulis = SparsePauliOp.from_operator(scaled, atol=atol, rtol=atol)
    terms = {label: value.real for label, value in paulis.to_list()}
    return {label: round(float(terms[label]), 14) for label in sorted(terms) if label.strip("I")}
