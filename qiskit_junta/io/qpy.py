"""What Qiskit's QPY loses: the inverse of a ``StatePreparation``, and the unit of a delay."""

import io
import re

from qiskit import qpy
from qiskit.circuit import QuantumCircuit
from qiskit.circuit.library import StatePreparation

# In the file, a label follows its gate's class name. Only a label's final Dg marks an inverse.
_LABELS = re.compile(rb"StatePreparation([ -~]*? Dg)?")
_INVERSE = b"State Preparation Dg"
# A delay's class name, label and qubit, and then a parameter that is a float. In dt it is an int.
_TIMED_DELAY = re.compile(rb"Delay[^\0]*q\0...f(\0{7}\x08|\x08\0{7})", re.S)


def has_timed_delay(content: bytes) -> bool:
    """Whether a QPY file has a delay in s, us or the like, which would be read as so many dt."""
    return bool(_TIMED_DELAY.search(content))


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
