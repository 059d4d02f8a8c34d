"""An ideal circuit in the Heisenberg picture: what each output Pauli is on the inputs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit

from ..data.paulis import PauliTable, Y, Z
from ..measure.circuits import make_body
from ..measure.options import Qubits
from ..measure.plan import Ends
from ..measure.template import Body
from ..simulate.gates import INERT
from ..simulate.operations import Declined, Operation
from ..simulate.wiring import Wiring

Pauli = tuple[tuple[int, int], ...]
"""``(qubit, basis)`` pairs, ascending. Qubits are the user's, not a record's columns."""

MAX_TERMS = 4**6
"""The most terms of one pulled-back Pauli: all of those on six qubits."""

MAX_GATE = 3
"""The widest gate that gets an infidelity of its own."""

_NEGLIGIBLE = 1e-5  # Smaller coefficients are dropped: 10^10 matches would not show them.

# A sum of Paulis on wires. In a key, base-4 digit w is wire w's factor: 0 for I, or 1 + basis.
_Sum = dict[int, float]


class Expansion(NamedTuple):
    """The Choi state's terms that carry one output Pauli: their input factors and ideal values.

    ``inputs_only`` is false if the Pauli also depends on a qubit that is no input.
    """

    paulis: PauliTable
    values: np.ndarray
    inputs_only: bool


class Ideal:
    """A circuit as a channel from some of its qubits to others.

    Args:
        body: The circuit, and where its inputs, outputs and mixed qubits are. Others start in 0.
        ends: The user's labels of the inputs and outputs, in the order of a record's columns.
    """

    def __init__(self, body: Body, ends: Ends) -> None:
        self._body, self.ends = body, ends
        self._place = dict(zip(ends.outputs, body.measured, strict=True))
        self._input_column = {wire: column for column, wire in enumerate(body.inputs)}
        self._output_column = {q: c for c, q in enumerate(ends.outputs, len(ends.inputs))}
        wiring = Wiring(body.circuit.num_qubits, prepared=[*body.inputs, *body.mixed])
        try:
            wiring.extend(body.circuit, range(body.circuit.num_qubits))
            self._steps = [_Step(operation) for operation in reversed(wiring.operations)]
        except Declined as reason:
            raise ValueError(f"The circuit cannot serve as a reference: {reason}.") from None
        self._wire_of = {qubit: wiring.wire_of[place] for qubit, place in self._place.items()}
        self._expansions: dict[Pauli, Expansion] = {}

    @classmethod
    def of(cls, circuit: QuantumCircuit, ends: Ends, mixed: Qubits | str = ()) -> "Ideal":
        """From a user's circuit, read as ``measure_channel`` reads it."""
        body, _ = make_body(circuit, ends.outputs, mixed, ends.inputs)
        return cls(body, ends)

    def followed_by(self, unitaries: Mapping[tuple[int, ...], np.ndarray]) -> "Ideal":
        """With these matrices, in Qiskit's order, applied to the outputs."""
        circuit = self._body.circuit.copy()
        for qubits, matrix in unitaries.items():
            circuit.unitary(matrix, [self._place[qubit] for qubit in qubits])
        return Ideal(replace(self._body, circuit=circuit), self.ends)

    def expansion(self, pauli: Pauli) -> Expansion:
        """The output Pauli P, pulled back through the circuit U: U* P U."""
        if pauli not in self._expansions:
            terms = {sum(basis + 1 << 2 * self._wire_of[qubit] for qubit, basis in pauli): 1.0}
            self._expansions[pauli] = self._on_inputs(_pull_back(terms, self._steps))
        return self._expansions[pauli]

    def singles(self, qubit: int) -> list[Expansion]:
        """The expansions of X, Y and Z on an output."""
        return [self.expansion(((qubit, basis),)) for basis in range(3)]

    @cached_property
    def cones(self) -> dict[int, frozenset[int]]:
        """The input columns on which each output depends."""
        tables = {
            q: PauliTable.join([e.paulis for e in self.singles(q)]) for q in self.ends.outputs
        }
        return {q: frozenset(table.columns[table.used].tolist()) for q, table in tables.items()}

    @cached_property
    def unitary_outputs(self) -> list[int]:
        """The outputs that depend on inputs alone, ascending. Only these have rotations."""
        return sorted(q for q in self.ends.outputs if all(e.inputs_only for e in self.singles(q)))

    @cached_property
    def last_gates(self) -> dict[tuple[int, ...], str]:
        """The qubits and name of each gate on several qubits that no other such gate follows."""
        output_at = {place: qubit for qubit, place in self._place.items()}
        gates, free = {}, set(output_at)
        for name, places in reversed(list(_joint_gates(self._body.circuit))):
            if free.issuperset(places):
                gates[tuple(sorted(output_at[place] for place in places))] = name
            free.difference_update(places)
        return gates

    @cached_property
    def has_ancillas(self) -> bool:
        """Whether an output depends on a qubit that is no input."""
        return len(self.unitary_outputs) < len(self.ends.outputs)

    def on_outputs(self, paulis: Sequence[Pauli]) -> PauliTable:
        """Output Paulis on a record's columns."""
        column = self._output_column
        return PauliTable.from_rows([(column[q], basis) for q, basis in row] for row in paulis)

    def terms(self, paulis: Sequence[Pauli]) -> PauliTable:
        """The Choi state's terms that carry these output Paulis and are not zero."""
        tables = [self.expansion(pauli).paulis for pauli in paulis]
        owners = np.repeat(np.arange(len(paulis)), [len(table) for table in tables])
        return PauliTable.join(tables).beside(self.on_outputs(paulis)[owners])

    def values(self, terms: PauliTable) -> np.ndarray:
        """The ideal value of each of the Choi state's terms."""
        split = len(self.ends.inputs)
        known: dict[Pauli, dict[frozenset, float]] = {}
        values = []
        for factors in terms:
            pauli = tuple(
                sorted((self.ends.outputs[c - split], b) for c, b in factors if c >= split)
            )
            if pauli not in known:
                rows, coefficients, _ = self.expansion(pauli)
                known[pauli] = dict(zip(map(frozenset, rows), coefficients.tolist(), strict=True))
            values.append(known[pauli].get(frozenset((c, b) for c, b in factors if c < split), 0))
        return np.array(values, float)

    def _on_inputs(self, terms: _Sum) -> Expansion:
        values: dict[Pauli, float] = defaultdict(float)
        inputs_only = True
        for key, value in terms.items():
            row = []
            for wire, basis in _factors(key):
                if wire in self._input_column:
                    row.append((self._input_column[wire], basis))
                    value *= -1 if basis == Y else 1  # The Choi state transposes its inputs.
                else:
                    inputs_only = False
                    value *= basis == Z and wire not in self._body.mixed
            if value:
                values[tuple(row)] += value
        return Expansion(PauliTable.from_rows(values), np.array([*values.values()]), inputs_only)


class _Step:
    """One operation's action on Paulis, worked out for each Pauli when it is first met."""

    def __init__(self, operation: Operation) -> None:
        transfer = operation.as_noisy()
        self._matrix = transfer.matrix
        self._keys = [0]  # Of each Pauli on the operation's wires, in the order of the matrix.
        for wire in transfer.targets:
            self._keys = [key | digit << 2 * wire for key in self._keys for digit in range(4)]
        self.mask = self._keys[-1]
        self._images: dict[int, _Sum] = {}

    def apply(self, terms: _Sum) -> _Sum:
        pulled: _Sum = defaultdict(float)
        for key, value in terms.items():
            rest = key & ~self.mask
            for local, coefficient in self._image(key & self.mask).items():
                pulled[rest | local] += value * coefficient
        return {key: value for key, value in pulled.items() if abs(value) > _NEGLIGIBLE}

    def _image(self, key: int) -> _Sum:
        if key not in self._images:
            row = self._matrix[self._keys.index(key)].round(12)
            self._images[key] = {self._keys[i]: float(row[i]) for i in np.flatnonzero(row)}
        return self._images[key]


def _pull_back(terms: _Sum, steps: Sequence[_Step]) -> _Sum:
    (reach,) = terms  # Has a digit on every wire that a term may touch.
    for step in steps:
        if step.mask & reach:
            terms = step.apply(terms)
            reach |= step.mask
            if len(terms) > MAX_TERMS:
                raise ValueError(
                    f"The circuit is too deep to serve as a reference: one output depends on more "
                    f"than {MAX_TERMS:,} Paulis of the inputs. Measure it a layer or two at a "
                    "time, or compare with a simulated record."
                )
    return terms


def _factors(key: int) -> Iterator[tuple[int, int]]:
    """A key's ``(wire, basis)`` pairs."""
    while key:
        wire = (key.bit_length() - 1) // 2
        digit, key = divmod(key, 4**wire)
        yield wire, digit - 1


def _joint_gates(circuit: QuantumCircuit) -> Iterator[tuple[str, list[int]]]:
    """The name and qubits of each gate on several qubits. Wide ones are opened up."""
    for instruction in circuit.data:
        qubits = [circuit.find_bit(qubit).index for qubit in instruction.qubits]
        if instruction.name in INERT or len(qubits) < 2:
            continue
        if len(qubits) <= MAX_GATE:
            yield instruction.name, qubits
        elif getattr(instruction.operation, "definition", None) is not None:
            for name, inner in _joint_gates(instruction.operation.definition):
                yield name, [qubits[index] for index in inner]
