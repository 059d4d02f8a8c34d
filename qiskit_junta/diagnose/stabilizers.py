"""The large terms of the state that a circuit prepares, at any weight.

The state U|0...0> is fixed by the Paulis U Z U* for each qubit's Z: its stabilizers, if U is a
Clifford circuit. A fault shows in these even when it leaves every light term as it was.
"""

import numpy as np

from ..common.lookup import find
from ..measure.template import Body
from ..paulis.propagation import Propagator, Step
from ..paulis.table import PauliTable, Z
from ..simulate.operations import Declined
from ..simulate.wiring import Wiring
from .ideal import STRONG


def large_terms(body: Body) -> PauliTable:
    """Those that lie on the measured qubits, on a record's columns.

    Weak terms are dropped after each gate, which leaves at most 1 / STRONG^2 for each qubit.
    """
    wiring = Wiring(body.circuit.num_qubits, prepared=range(body.circuit.num_qubits))
    try:
        wiring.extend(body.circuit, range(body.circuit.num_qubits))
        steps = [Step.fixed(operation) for operation in wiring.operations]
    except Declined:  # The circuit can still be simulated, and the scans still run.
        return PauliTable.join([])
    circuit = Propagator(steps, wiring.num_wires, forward=True)
    measured = [wiring.wire_of[place] for place in body.measured]
    wires = set(measured).union(*(operation.wires for operation in wiring.operations))
    starts = [PauliTable.from_rows([[(wire, Z)]]) for wire in sorted(wires - set(body.mixed))]
    images = [circuit.expand(start, np.zeros(0), tolerance=STRONG)[0] for start in starts]
    terms = PauliTable.join(images)
    terms = terms[terms.within(measured) & (terms.weights > 0)]
    terms = terms.moved(find(np.arange(wiring.num_wires), measured)).canonical()
    return terms[terms.distinct(np.zeros(len(terms)))]
