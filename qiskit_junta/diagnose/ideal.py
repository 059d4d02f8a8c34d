"""An ideal circuit in the Heisenberg picture: what each output Pauli is on the inputs."""

import contextlib
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit

from ..common.lookup import find
from ..measure.circuits import make_body
from ..measure.options import Qubits
from ..measure.plan import Ends
from ..measure.template import Body
from ..paulis.algebra import fingerprints, values_among
from ..paulis.propagation import Propagator, Step, TooDeep
from ..paulis.table import NO_COLUMN, PauliTable, Y, Z
from ..simulate.gates import INERT
from ..simulate.operations import Declined
from ..simulate.wiring import Wiring

Pauli = tuple[tuple[int, int], ...]
"""``(qubit, basis)`` pairs, ascending. Qubits are the user's, not a record's columns."""

MAX_GATE = 3
"""The widest gate that gets an infidelity of its own."""

MAX_TERMS = 4**6
"""The most terms of one pulled-back Pauli: all of those on six qubits."""

STRONG = 0.1
"""The least size of a reference's large terms. Noise shows sooner in those than in weaker ones."""

_MAX_PAIR_TERMS = 256  # A pair's Pauli with more terms costs much and tells little.


class Expansion(NamedTuple):
    """The Choi state's terms that carry one output Pauli: their input factors and ideal values.

    ``unitary`` is false if the Pauli depends on a qubit that is no input, or on noise.
    """

    paulis: PauliTable
    values: np.ndarray
    unitary: bool


class Expansions(NamedTuple):
    """Several expansions end to end. ``owners`` says which of them each term belongs to."""

    paulis: PauliTable
    values: np.ndarray
    owners: np.ndarray


class Ideal:
    """A circuit as a channel from some of its qubits to others.

    Args:
        body: The circuit, and where its inputs, outputs and mixed qubits are. Others start in 0.
        ends: The user's labels of the inputs and outputs, in the order of a record's columns.
    """

    def __init__(self, body: Body, ends: Ends) -> None:
        self._body, self.ends = body, ends
        self._place = dict(zip(ends.outputs, body.measured, strict=True))
        self._output_column = {q: c for c, q in enumerate(ends.outputs, len(ends.inputs))}
        wiring = Wiring(body.circuit.num_qubits, prepared=[*body.inputs, *body.mixed])
        try:
            wiring.extend(body.circuit, range(body.circuit.num_qubits))
            steps = [Step.fixed(operation) for operation in wiring.operations]
        except Declined as reason:
            raise ValueError(f"The circuit cannot serve as a reference: {reason}.") from None
        self._propagator = Propagator(steps, wiring.num_wires, max_terms=4 * MAX_TERMS)
        self._input_column = find(np.arange(wiring.num_wires), body.inputs)
        self._wire_of = {qubit: wiring.wire_of[place] for qubit, place in self._place.items()}
        self._expansions: dict[Pauli, Expansion] = {}

    @classmethod
    def of(cls, circuit: QuantumCircuit, ends: Ends, mixed: Qubits | str = ()) -> "Ideal":
        """From a user's circuit, read as ``measure_channel`` reads it."""
        body, _ = make_body(circuit, ends.outputs, mixed, ends.inputs)
        return cls(body, ends)

    def followed_by(self, unitaries: Mapping[tuple[int, ...], np.ndarray]) -> "Ideal":
        """With these matrices, in Qiskit's order, applied to the outputs."""
        if not unitaries:
            return self
        circuit = self._body.circuit.copy()
        for qubits, matrix in unitaries.items():
            circuit.unitary(matrix, [self._place[qubit] for qubit in qubits])
        return Ideal(replace(self._body, circuit=circuit), self.ends)

    def expansion(self, pauli: Pauli) -> Expansion:
        """The output Pauli P, pulled back through the circuit U: U* P U."""
        if pauli not in self._expansions:
            factors = [(self._wire_of[qubit], basis) for qubit, basis in pauli]
            self._expansions[pauli] = self._on_inputs(*self._pulled_back(factors))
        return self._expansions[pauli]

    def expansions(self, paulis: Sequence[Pauli]) -> Expansions:
        """The expansions of these output Paulis, in one table."""
        numbers = {pauli: number for number, pauli in enumerate(dict.fromkeys(paulis))}
        parts = [self.expansion(pauli) for pauli in numbers]
        sizes = np.array([len(part.values) for part in parts], int)
        wanted = np.array([numbers[pauli] for pauli in paulis], int)
        owners = np.repeat(np.arange(len(wanted)), sizes[wanted])
        shifts = sizes.cumsum()[wanted] - sizes[wanted].cumsum()
        rows = np.arange(len(owners)) + shifts[owners]
        values = np.concatenate([[], *(part.values for part in parts)])
        return Expansions(
            PauliTable.join([part.paulis for part in parts])[rows], values[rows], owners
        )

    def singles(self, qubit: int) -> list[Expansion]:
        """The expansions of X, Y and Z on an output."""
        return [self.expansion(((qubit, basis),)) for basis in range(3)]

    def is_light(self, pauli: Pauli, most: int = _MAX_PAIR_TERMS) -> bool:
        """Whether a Pauli surely has at most so many terms. One on a single qubit always counts."""
        if len(pauli) == 1:
            return True
        cone = frozenset().union(*[self.cones[qubit] for qubit, _ in pauli])
        if 4 ** len(cone) <= most:
            return True
        return math.prod(len(self.expansion((factor,)).values) for factor in pauli) <= most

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
        return sorted(q for q in self.ends.outputs if all(e.unitary for e in self.singles(q)))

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

    def strong_terms(self, paulis: Sequence[Pauli]) -> PauliTable:
        """The Choi state's terms that carry these output Paulis and are far from 0."""
        terms, values = self.terms(paulis)
        return terms[abs(values) > STRONG]

    def values(self, terms: PauliTable) -> np.ndarray:
        """The ideal value of each of the Choi state's terms."""
        split, outputs = len(self.ends.inputs), self.ends.outputs
        unitary = [self._output_column[qubit] for qubit in self.unitary_outputs]
        needed = terms[~terms.within(unitary)]  # Mixed inputs leave such outputs mixed.
        output_of = np.append(np.full(split, NO_COLUMN), np.arange(len(outputs)))
        parts = needed.moved(output_of)
        parts = parts[parts.distinct(np.zeros(len(parts)))]
        paulis = [tuple(sorted((outputs[c], basis) for c, basis in part)) for part in parts]
        return values_among(terms, *self.terms(paulis))

    def terms(self, paulis: Sequence[Pauli]) -> tuple[PauliTable, np.ndarray]:
        """The Choi state's terms that carry these output Paulis, and their values."""
        inputs, values, owners = self.expansions(paulis)
        return inputs.beside(self.on_outputs(paulis)[owners]), values

    def _pulled_back(self, factors: Sequence[tuple[int, int]]) -> tuple[PauliTable, np.ndarray]:
        """A Pauli on wires at the circuit's end, as a sum of those at its start."""
        with contextlib.suppress(TooDeep):
            paulis, image = self._propagator.expand(PauliTable.from_rows([factors]), np.zeros(0))
            if len(paulis) <= MAX_TERMS:
                return paulis, image.values
        raise TooDeep(
            "The circuit is too deep to serve as a reference: one output depends on more than "
            f"{MAX_TERMS:,} Paulis of the inputs. Measure it a layer or two at a time, or compare "
            "with a simulated record."
        )

    def _on_inputs(self, paulis: PauliTable, coefficients: np.ndarray) -> Expansion:
        on_inputs = paulis.moved(self._input_column)
        elsewhere = paulis.used & ~on_inputs.used
        unitary = math.isclose(coefficients @ coefficients, 1, rel_tol=1e-6) and not elsewhere.any()
        # The Choi state transposes its inputs.
        values = coefficients * (-1) ** (on_inputs.used & (on_inputs.bases == Y)).sum(axis=1)
        # Any other wire starts in 0, where only Z has a value, or else mixed.
        kept = ~(elsewhere & (paulis.bases != Z)).any(axis=1) & ~paulis.touches(self._body.mixed)
        on_inputs = on_inputs[kept].canonical()
        keys = fingerprints(on_inputs, len(self._input_column))
        _, firsts, owners = np.unique(keys, return_index=True, return_inverse=True)
        width = on_inputs.weights.max(initial=1)
        distinct = PauliTable(on_inputs.factors[firsts, :width])
        return Expansion(distinct, np.bincount(owners, values[kept]).astype(float), unitary)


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
