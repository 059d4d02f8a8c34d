"""The large terms of the state that a circuit prepares, at any weight.

The state U|0...0> is fixed by the Paulis U Z U* for each qubit's Z: its stabilizers, if U is a
Clifford circuit. A fault shows in these even when it leaves every light term as it was.
"""

from collections.abc import Iterator, Sequence

from ..measure.template import Body
from ..paulis.propagation import HeisenbergGate, PauliSum, factors_of
from ..paulis.table import PauliTable
from ..simulate.operations import Declined, Operation
from ..simulate.wiring import Wiring
from .ideal import STRONG


def large_terms(body: Body) -> PauliTable:
    """Those that lie on the measured qubits, on a record's columns."""
    wiring = Wiring(body.circuit.num_qubits, prepared=range(body.circuit.num_qubits))
    try:
        wiring.extend(body.circuit, range(body.circuit.num_qubits))
        steps = [_forward(operation) for operation in wiring.operations]
    except Declined:  # The circuit can still be simulated, and the scans still run.
        return PauliTable.join([])
    column = {wiring.wire_of[place]: index for index, place in enumerate(body.measured)}
    wires = set(column).union(*(operation.wires for operation in wiring.operations))
    keys = {key for wire in wires - set(body.mixed) for key in _pushed(wire, steps)}
    rows = [list(factors_of(key)) for key in sorted(keys - {0})]
    measured = [row for row in rows if all(wire in column for wire, _ in row)]
    return PauliTable.from_rows([(column[wire], basis) for wire, basis in row] for row in measured)


def _forward(operation: Operation) -> HeisenbergGate:
    """Pulling back through the transpose of a transfer matrix pushes a Pauli forward."""
    transfer = operation.as_noisy()
    return HeisenbergGate(transfer._replace(matrix=transfer.matrix.T))


def _pushed(wire: int, steps: Sequence[HeisenbergGate]) -> Iterator[int]:
    """The large terms of Z on a wire, after the circuit. Dropping weak ones leaves at most 100."""
    reach = 3 * 4**wire
    terms: PauliSum = {reach: 1.0}
    for step in steps:
        if step.mask & reach:
            terms = {key: value for key, value in step.apply(terms).items() if abs(value) > STRONG}
            reach |= step.mask
    return iter(terms)
