"""The random Paulis between the copies of a layer, and the circuit that has room for them.

The *frame* is the Pauli by which the state differs from that of a run without twirls. Each copy's
errors are conjugated by its frame. If that lies along the axes, rotations about them add up.
"""

from dataclasses import dataclass

import numpy as np
from qiskit.circuit import ParameterVector, QuantumCircuit

from ...data.clifford_layer import CliffordLayer, anticommute
from ...data.noise_record import Rung, Twirl
from ...simulate.eigenstates import needs_pulses, pauli_angles

END_OF_COPY = "copy"  # the label of the barrier after each copy


@dataclass(frozen=True, eq=False)
class Frames:
    """The twirls of some settings. They are undone in the outcomes, so no record holds them.

    Attributes:
        axes: The (settings, qubits) table of axes.
        seed: That of the frames, which are too many to keep.
    """

    layer: CliffordLayer
    rung: Rung
    axes: np.ndarray
    seed: int

    def draw(self, bases: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The angles of ``repeated``, and which outcomes in these bases the last frame flips."""
        rng, (settings, width), depth = (
            np.random.default_rng(self.seed),
            bases.shape,
            self.rung.depth,
        )
        frames = rng.integers(4, size=(settings, depth + 1, width), dtype=np.uint8)
        if not self.rung.is_full:
            along = np.arange(depth + 1)[:, None] % self.layer.strides(self.axes)[:, None] == 0
            frames = np.where(along, (frames & 1) * (self.axes[:, None] + 1), frames)
        frames[:, 0] = 0
        layer = self.layer.without_gates() if self.rung.twirl == Twirl.PULSES else self.layer
        paulis = layer.before(frames[:, 1:]) ^ frames[:, :-1]
        if needs_pulses(self.layer, self.rung):
            angles = pauli_angles(paulis, rng.integers(2, size=paulis.shape, dtype=np.uint8))
        else:
            angles = np.pi * (paulis > 0)
        return angles.reshape(settings, -1), anticommute(frames[:, -1], bases + 1)


def repeated(
    copy: QuantumCircuit, wires: tuple[int, ...], layer: CliffordLayer, rung: Rung
) -> QuantumCircuit:
    """A rung's copies of a layer's circuit, each after a parameterised Pauli on every wire."""
    pulses = 2 * needs_pulses(layer, rung)
    angles = iter(ParameterVector("frame", rung.depth * len(wires) * (pulses + 1)))
    circuit = QuantumCircuit(copy.num_qubits)
    for _ in range(rung.depth):
        for wire in wires:
            circuit.rz(next(angles), wire)
            for _ in range(pulses):
                circuit.sx(wire)
                circuit.rz(next(angles), wire)
        circuit.barrier(wires)
        if rung.twirl != Twirl.PULSES:
            circuit.compose(copy, inplace=True, copy=False)
            circuit.barrier(wires, label=END_OF_COPY)
    return circuit
