"""What to simulate."""

from collections.abc import Sequence
from dataclasses import dataclass

from qiskit import QuantumCircuit

from ..data.clifford_layer import CliffordLayer


@dataclass(frozen=True, eq=False)
class Task:
    """A circuit, and what happens at its two ends.

    Attributes:
        circuit: A circuit with bound parameters and no final measurements.
        prepared: The qubits that start in given Pauli eigenstates. The others start in 0.
        measured: The qubits that are measured, in the order of the columns.
        mixed: Those of ``prepared`` whose codes are a fresh, fair choice of Z+ or Z- for every
            shot, and are then forgotten. The sampler may ignore their codes.
        bell: The circuit is two copies and then the Bell rotation, and every basis will be Z.
        layer: The ideal layer, if the circuit is one copy of it and is to be repeated.
    """

    circuit: QuantumCircuit
    prepared: Sequence[int]
    measured: Sequence[int]
    mixed: Sequence[int] = ()
    bell: bool = False
    layer: CliffordLayer | None = None
