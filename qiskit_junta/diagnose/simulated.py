"""An ideal record of a state or of samples, and its large terms, to compare a measured one with."""

import zlib

import numpy as np
from qiskit import QuantumCircuit

from ..data.labels import brief
from ..data.records import Samples, Shadow
from ..measure.api import measure_state
from ..measure.circuits import make_body
from ..measure.options import Qubits
from ..measure.plans import fixed_plan
from ..paulis.algebra import is_diagonal
from ..paulis.table import PauliTable
from .stabilizers import large_terms

# The ideal record repeats each shot's bases up to this often, so that it adds 6% to an error bar,
_MAX_REPEATS = 8
_MAX_SHOTS = 400_000  # but not past this size, which takes seconds.


def ideal_record(
    record: Shadow | Samples, circuit: QuantumCircuit, mixed: Qubits | str
) -> Shadow | Samples:
    """Noiseless shots of the circuit in the record's own bases, the same ones every time."""
    shots = len(record) * int(np.clip(_MAX_SHOTS // len(record), 1, _MAX_REPEATS))
    seed = zlib.crc32(record.planes[0].tobytes())  # Unrelated to the seed that made the record.
    if isinstance(record, Shadow):
        plan = fixed_plan(record.bases)
        return measure_state(
            circuit, shots, qubits=record.qubits, mixed=mixed, plan=plan, seed=seed
        )
    qubits = _qubits_read(circuit, record.qubits)
    plan = fixed_plan("Z" * len(qubits))
    shadow = measure_state(circuit, shots, qubits=qubits, mixed=mixed, plan=plan, seed=seed)
    return Samples(shadow.bits, qubits=record.qubits)


def large_terms_of(
    record: Shadow | Samples, circuit: QuantumCircuit, mixed: Qubits | str
) -> PauliTable:
    """The large terms of the circuit's state that a record of this kind can show."""
    is_shadow = isinstance(record, Shadow)
    qubits = record.qubits if is_shadow else _qubits_read(circuit, record.qubits)
    terms = large_terms(make_body(circuit, qubits, mixed)[0])
    return terms if is_shadow else terms[is_diagonal(terms)]


def _qubits_read(circuit: QuantumCircuit, bits: tuple[int, ...]) -> list[int]:
    """The qubit that each classical bit holds. With no measurement, bit i is qubit i."""
    source: dict[int, int] = {}
    for step in circuit.data:
        places = [circuit.find_bit(qubit).index for qubit in step.qubits]
        if step.name == "measure":
            source[circuit.find_bit(step.clbits[0]).index] = places[0]
        elif step.name not in ("barrier", "delay"):
            source = {bit: place for bit, place in source.items() if place not in places}
    if "measure" not in circuit.count_ops():
        return list(bits)
    missing = [bit for bit in bits if bit not in source]
    if missing:
        raise ValueError(
            f"The samples have bits {brief(missing)}, which no final measurement of the circuit "
            "writes. Leave them out with select."
        )
    # measure_state numbers the qubits of a transpiled circuit as they were before transpiling.
    body, _ = make_body(circuit, None, ())
    return [body.measured.index(source[bit]) for bit in bits]
