"""The ``estimate`` command."""

import json
from argparse import Namespace
from typing import Any

from qiskit.quantum_info import SparseObservable

import qiskit_junta as qj

from ..common.display import counted
from ..data.labels import brief
from ..data.record import Record
from ..io.observables import SparseTerm, parse_sum, read_sums
from ..stats.estimate import preparation_note
from ..tally.consistency import check_consistency
from .inputs import read
from .options import picked
from .output import origin

_QUESTIONS = ("sums", "observables", "hamiltonian", "purity", "fidelity")
_UNMATCHED = (
    "A term that no snapshot matches counts as 0, with the widest error bar. In random bases, one "
    "snapshot in 3^w matches a term on w qubits."
)


def estimate(given: Namespace) -> None:
    """Print each quantity that was asked for, with its standard error."""
    if not picked(given, *_QUESTIONS):
        raise ValueError(
            'Give observables such as "Z0 Z1", or --observables, --hamiltonian, --purity or '
            "--fidelity."
        )
    record: Any = read(given.file, given, qj.load_record)  # Each estimator checks the kind.
    found = _expectations(record, given)
    for qubits in getattr(given, "purity", []):
        found.append((f"Purity on {brief(qubits)}", qj.purity(record, qubits)))
    if "fidelity" in given:
        fidelity = qj.fidelity(record, qj.load_circuit(given.fidelity), **picked(given, "qubits"))
        found.append((f"Fidelity with {given.fidelity}", fidelity))
    if "json" in given:
        rows = [
            {"name": n, "value": e.value, "std_error": e.std_error, "interval": e.interval()}
            for n, e in found
        ]
        print(json.dumps({"estimates": rows}))
        return
    print(f"From {record}{_order(record)}, with standard errors:{origin(record)}")
    width = max(len(name) for name, _ in found)
    for name, result in found:
        print(
            f"  {name:<{width}}  {_rounded(result)}{preparation_note(result.below, result.above)}"
        )
    if any(result.value == 0 and result.std_error > 0 for _, result in found):
        print(_UNMATCHED)
    for title, text in check_consistency(record).rows():
        print(f"{title}: {text}")


def _expectations(record: Record, given: Namespace) -> list[tuple[str, qj.Estimate]]:
    qubits = getattr(given, "qubits", sorted(record.qubits))
    sums = [(text, parse_sum(text, qubits)) for text in getattr(given, "sums", [])]
    if "observables" in given:
        sums += read_sums(given.observables, qubits)
    if "hamiltonian" in given:
        terms = [term for _, line in read_sums(given.hamiltonian, qubits) for term in line]
        count = counted(len(terms), "term")
        sums.append((f"Energy of {given.hamiltonian} ({count})", terms))
    if not sums:
        return []
    if not isinstance(record, qj.Shadow | qj.Samples):
        raise ValueError(f"Observables need a shadow or counts, but {given.file} holds {record}.")
    found = qj.expectation(record, [_observable(terms, record) for _, terms in sums])
    return list(zip((name for name, _ in sums), found, strict=True))


def _observable(terms: list[SparseTerm], record: Record) -> SparseObservable:
    """An observable whose position i is the qubit labelled i."""
    highest = max([*record.qubits, *(qubit for term in terms for qubit in term.qubits)])
    return SparseObservable.from_sparse_list(terms, highest + 1)


def _order(record: Record) -> str:
    order = record.provenance.get("bit_order")
    return f", read with qubit 0 {order}most" if order in ("left", "right") else ""


def _rounded(result: qj.Estimate) -> str:
    """The value to the digits that its error supports, and the error to two."""
    exponent = int(f"{result.std_error:.1e}".partition("e")[-1] or 0) if result.std_error else -5
    digits = min(max(1 - exponent, 0), 15)
    return f"{result.value:+.{digits}f} +- {result.std_error:.{digits}f}"
