"""Reading QPY without losing the inverse of a ``StatePreparation``, as Qiskit's reader does."""

import io
import re

from qiskit import qpy
from qiskit.circuit import QuantumCircuit
from qiskit.circuit.library import StatePreparation

# In the file, a label follows its gate's class name. Only a label's final Dg marks an inverse.
_LABELS = re.compile(rb"StatePreparation([ -~]*? Dg)?")
_INVERSE = b"State Preparation Dg"


def load_qpy(content: bytes) -> list[QuantumCircuit]:
    """The circuits in a QPY file.

    Raises:
        ValueError: If the file holds an inverse that cannot be restored.
    """
    circuits = qpy.load(io.BytesIO(content))
    labels = _LABELS.findall(content)
    if not any(labels):
        return circuits
    places = [
        (circuit, index)
        for circuit in circuits
        for index, step in enumerate(circuit.data)
        if isinstance(step.operation, StatePreparation)
    ]
    if len(places) != len(labels) or set(labels) - {b"", _INVERSE}:
        raise ValueError(
            "it holds the inverse of a StatePreparation that is nested or labelled, which QPY "
            "reads back as the forward gate. Decompose that gate before saving."
        )
    for (circuit, index), label in zip(places, labels, strict=True):
        step = circuit.data[index]
        if label and step.name == "state_preparation":
            circuit.data[index] = step.replace(operation=step.operation.inverse())
    return circuits
