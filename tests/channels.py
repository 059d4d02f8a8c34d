"""Channels with known Choi states, for tests and benchmarks."""

import numpy as np
from qiskit import QuantumCircuit

import qiskit_junta as qj


def build(width, *gates):
    circuit = QuantumCircuit(width)
    for name, *arguments in gates:
        getattr(circuit, name)(*arguments)
    return circuit


def _address_terms():
    """y[x] is the sum over addresses a of Z(y_a) (1 +- Z(x_0)) (1 +- Z(x_1)) / 4."""
    return {
        "IZ"[subset & 1] + "IZ"[subset >> 1] + "I" * a + "Z" + "I" * (3 - a) + "Z": sign / 4
        for a in range(4)
        for subset in range(4)
        for sign in [(-1) ** (a & subset).bit_count()]
    }


_DECAY = 0.36
_TURN = np.arcsin(_DECAY**0.5)
_DAMPING = build(2, ("ry", _TURN, 1), ("cx", 0, 1), ("ry", -_TURN, 1), ("cx", 0, 1), ("cx", 1, 0))
_TOFFOLI = (
    {"IIXX": 1}
    | dict.fromkeys(["IIZZ", "IZZZ", "ZIZZ", "ZZYY"], 0.5)
    | dict.fromkeys(["ZZZZ", "IIYY", "IZYY", "ZIYY"], -0.5)
)

# Circuit, inputs, output, and the non-zero terms with the inputs left to right and the output last.
EXACT = {
    "identity": (build(1), [0], 0, {"XX": 1, "YY": -1, "ZZ": 1}),
    "NOT": (build(1, ("x", 0)), [0], 0, {"XX": 1, "YY": 1, "ZZ": -1}),
    "H": (build(1, ("h", 0)), [0], 0, {"XZ": 1, "ZX": 1, "YY": 1}),
    "S": (build(1, ("s", 0)), [0], 0, {"XY": 1, "YX": 1, "ZZ": 1}),
    "damping": (_DAMPING, [0], 0, {"IZ": _DECAY, "XX": 0.8, "YY": -0.8, "ZZ": 1 - _DECAY}),
    "AND": (*qj.qac0.and_circuit(2), {"IIZ": 0.5, "IZZ": 0.5, "ZIZ": 0.5, "ZZZ": -0.5}),
    "Toffoli": (build(3, ("ccx", 0, 1, 2)), [0, 1, 2], 2, _TOFFOLI),
    "CNOT": (build(2, ("cx", 0, 1)), [0, 1], 1, {"IXX": 1, "ZZZ": 1, "ZYY": -1}),
    "parity": (*qj.qac0.parity_circuit(3), {"ZZZZ": 1}),
    "address 1": (
        *qj.qac0.address_circuit(1),
        {"IZIZ": 0.5, "IIZZ": 0.5, "ZZIZ": 0.5, "ZIZZ": -0.5},
    ),
    "address 2": (*qj.qac0.address_circuit(2), _address_terms()),
}


def choi_terms(choi):
    """With the labels of ``EXACT``: the inputs from left to right, and then the output."""
    return {label[-2::-1] + label[-1]: value for label, value in qj.qac0.choi_terms(choi).items()}


def squared_distance(channel, terms):
    """D^2 between a learned channel, or a ``Choi``, and exact terms on the same inputs."""
    learned = choi_terms(getattr(channel, "choi", channel))
    return sum((learned.get(p, 0) - terms.get(p, 0)) ** 2 for p in learned.keys() | terms.keys())


def near_junta(armed=False):
    """Depth 3: (x3 AND x41) XOR x77 XOR the AND of 20 controls, of which ``armed`` sets 19 to 1."""
    circuit, prepared = QuantumCircuit(103), range(51, 70) if armed else []
    for qubit in prepared:
        circuit.x(qubit)
    circuit.ccx(3, 41, 100)
    circuit.mcx(list(range(50, 70)), 101)
    circuit.cx(77, 102)
    circuit.cx(101, 100)
    circuit.cx(100, 102)
    return circuit, [q for q in range(100) if q not in prepared], [102]


def crosstalk():
    """Qubit 0 should idle, but has an unwanted ZZ coupling with one of 50 spectators."""
    return build(51, ("rzz", 0.25, 0, 31)), range(51), [0]
