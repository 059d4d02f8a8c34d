"""A circuit's size, depth and light cone, and Theorem 18's truncation."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import Choi, DensityMatrix

from ..common.checks import check_count, check_qubits
from ..data.labels import brief
from .bounds import check_epsilon, truncation_bound
from .choi import check_choi_inputs, purification
from .gates import Gate, read_gates


class _Walk(NamedTuple):
    """The cone's qubits, and the places in ``gates`` of those in the cone and those dropped."""

    cone: set[int]
    kept: set[int]
    dropped: set[int]


@dataclass(frozen=True, repr=False)
class Analysis:
    """A QAC0 circuit as a channel from its inputs to one output. Other qubits start in 0.

    Attributes:
        num_qubits: The circuit's width.
        inputs: The input qubits.
        output: The output qubit, which may also be an input.
        gates: Every gate in order, with its layer and whether it is in the cone or dropped.
        cone: The qubits that can affect the output through the gates that are kept, ascending.
        max_width: The widest Toffoli that ``truncate`` allowed, or ``None`` before truncation.
        error_bound: A bound on D between the Choi states with and without the dropped gates, where
            D^2 is the sum over all Paulis of the squared differences in Tr(rho P).
    """

    num_qubits: int
    inputs: tuple[int, ...]
    output: int
    gates: tuple[Gate, ...]
    cone: tuple[int, ...] = ()
    max_width: int | None = None
    error_bound: float = 0.0

    @property
    def size(self) -> int:
        """The number of Toffolis, dropped or not. One-qubit gates are free."""
        return sum(gate.width > 1 for gate in self.gates)

    @property
    def depth(self) -> int:
        """The number of layers of Toffolis, dropped or not."""
        return max((gate.layer for gate in self.gates), default=0)

    @property
    def auxiliary(self) -> tuple[int, ...]:
        """The qubits that some gate touches, other than the inputs and the output."""
        touched = {qubit for gate in self.gates for qubit in gate.qubits}
        return tuple(sorted(touched - {*self.inputs, self.output}))

    @property
    def junta(self) -> tuple[int, ...]:
        """The inputs in the cone, ascending. Without the dropped gates, no other input matters."""
        return tuple(sorted(set(self.cone).intersection(self.inputs)))

    @property
    def dropped(self) -> tuple[Gate, ...]:
        """The gates that truncation removed."""
        return tuple(gate for gate in self.gates if gate.dropped)

    def truncate(self, max_width: int | None = None, *, epsilon: float | None = None) -> "Analysis":
        """Theorem 18: walk back from the output, dropping each wide Toffoli that the cone meets.

        It always starts from the whole circuit. Give one of the two arguments.

        Args:
            max_width: The widest Toffoli to keep, counting the controls and the target.
            epsilon: Use the smallest ``max_width`` for which ``error_bound`` is at most this.

        >>> circuit = QuantumCircuit(22)
        >>> _ = circuit.mcx(list(range(1, 21)), 21), circuit.cx(0, 21)
        >>> near = analyze(circuit, range(21), 21).truncate(epsilon=0.01)
        >>> near.junta, [gate.width for gate in near.dropped], round(near.error_bound, 4)
        ((0,), [21], 0.0048)
        """
        if (max_width is None) == (epsilon is None):
            raise ValueError("Give either max_width or epsilon.")
        if epsilon is None:
            widths = [check_count("max_width", max_width)]
        else:
            epsilon = check_epsilon(epsilon)
            widths = sorted({1, *(gate.width for gate in self.gates)})
        num_clean = len(self._walk_back(math.inf).cone.difference(self.inputs))
        for width in widths:  # The last of several drops nothing, so its bound is 0.
            dropped = self._walk_back(width).dropped
            bound = truncation_bound([self.gates[place].width for place in dropped], num_clean)
            if epsilon is None or bound <= epsilon:
                break
        return replace(self._marked(width), max_width=width, error_bound=bound)

    def to_circuit(self) -> QuantumCircuit:
        """The circuit without its dropped gates."""
        circuit = QuantumCircuit(self.num_qubits)
        for gate in self.gates:
            if not gate.dropped:
                circuit.append(gate.operation, gate.qubits)
        return circuit

    @property
    def choi(self) -> Choi:
        """The exact channel from ``junta``, without the dropped gates, in Qiskit's normalisation.

        >>> circuit = QuantumCircuit(3)
        >>> _ = circuit.ccx(0, 1, 2)
        >>> DensityMatrix.from_label("11").evolve(analyze(circuit, [0, 1], 2).choi).probabilities()
        array([0., 1.])
        """
        return self.marginal(self.junta)

    def marginal(self, inputs: Iterable[int]) -> Choi:
        """The exact channel from any few inputs, the first as subsystem 0. Others are mixed."""
        kept = self._chosen(inputs)
        check_choi_inputs(len(kept))
        rows = self._purification(kept).reshape(2 ** (len(kept) + 1), -1)
        return Choi(rows @ rows.conj().T, input_dims=2 ** len(kept), output_dims=2)

    def choi_state(self, inputs: Iterable[int] | None = None) -> DensityMatrix:
        """``choi``, or ``marginal(inputs)``, with trace 1. The output is subsystem 0."""
        matrix = self.marginal(self._chosen(inputs)).data
        return DensityMatrix(matrix * (2 / len(matrix)))

    @property
    def transition_matrix(self) -> np.ndarray:
        """Entry [x, y] is the chance of reading y after x on ``junta``."""
        return (abs(self._purification(self.junta)) ** 2).sum(axis=2).round(14)

    @property
    def truth_table(self) -> np.ndarray:
        """The likeliest output for each x, whose lowest bit is the first of ``junta``."""
        return self.transition_matrix.argmax(axis=1)

    def __repr__(self) -> str:
        text = (
            f"size {self.size}, depth {self.depth}, {len(self.auxiliary)} auxiliary; "
            f"output {self.output} sees inputs {brief(self.junta)}"
        )
        if self.max_width is not None:
            text += (
                f"; {len(self.dropped)} dropped above width {self.max_width}, "
                f"D <= {self.error_bound:.3g}"
            )
        return f"<Analysis: {text}>"

    def _chosen(self, inputs: Iterable[int] | None) -> tuple[int, ...]:
        chosen = self.junta if inputs is None else check_qubits("inputs", inputs)
        if strangers := set(chosen).difference(self.inputs):
            raise ValueError(
                f"Qubit {min(strangers)} is not among the inputs {brief(self.inputs)}."
            )
        return chosen

    def _purification(self, kept: tuple[int, ...]) -> np.ndarray:
        mixed = [qubit for qubit in self.junta if qubit not in kept]
        return purification([gate for gate in self.gates if gate.in_cone], self.output, kept, mixed)

    def _walk_back(self, max_width: float) -> _Walk:
        cone, kept, dropped = {self.output}, set(), set()
        for place in reversed(range(len(self.gates))):
            qubits = self.gates[place].qubits
            if cone.isdisjoint(qubits):
                continue
            if len(qubits) > max_width:
                dropped.add(place)
            else:
                kept.add(place)
                cone.update(qubits)
        return _Walk(cone, kept, dropped)

    def _marked(self, max_width: float) -> "Analysis":
        cone, kept, dropped = self._walk_back(max_width)
        gates = tuple(
            replace(gate, in_cone=place in kept, dropped=place in dropped)
            for place, gate in enumerate(self.gates)
        )
        return replace(self, gates=gates, cone=tuple(sorted(cone)))


def analyze(circuit: QuantumCircuit, inputs: Iterable[int], output: int) -> Analysis:
    """Check that a circuit has only QAC0's gates, and find its size, depth and light cone.

    Args:
        circuit: One-qubit gates and Toffolis of any width, which include CX, CZ, multi-controlled Z
            and open controls. Barriers and final measurements are ignored.
        inputs: The input qubits. All others start in 0.
        output: The output qubit.

    Raises:
        ValueError: Naming the first gate that is outside the class.

    >>> circuit = QuantumCircuit(5)
    >>> _ = circuit.ccx(0, 1, 3), circuit.cx(3, 4), circuit.cx(2, 0)
    >>> analyze(circuit, inputs=[0, 1, 2], output=4)
    <Analysis: size 3, depth 2, 1 auxiliary; output 4 sees inputs 0, 1>
    """
    if not isinstance(circuit, QuantumCircuit):
        raise ValueError(f"circuit must be a QuantumCircuit, not {type(circuit).__name__}.")
    width = circuit.num_qubits
    inputs = check_qubits("inputs", inputs, width=width)
    (output,) = check_qubits("output", [check_count("output", output, least=0)], width=width)
    return Analysis(width, inputs, output, read_gates(circuit))._marked(math.inf)
