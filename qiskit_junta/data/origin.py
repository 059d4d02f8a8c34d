"""What every summary must say about the device behind a record."""

from collections.abc import Mapping
from typing import Any

from ..common.display import Rows, counted

MOCK = "A mock device returns random bits, so this says nothing about the circuit."
_BORROWED = (
    "If the circuit was transpiled before measuring, its wide gates may have used other qubits "
    "as if they were in 0. Transpile with qubits_initially_zero=False."
)


def origin_rows(provenance: Mapping[str, Any]) -> Rows:
    """Summary rows that mark a mock device, and say where qubits were moved. Usually none.

    >>> origin_rows({"backend": "ibm_fez", "moved": "0 -> 7, 1 -> 8"})
    [('Placed', 'On ibm_fez, your qubit -> physical qubit: 0 -> 7, 1 -> 8')]
    """
    rows = []
    for part in provenance.get("parts", [provenance]):
        if part.get("mock"):
            rows.append(("Mock", MOCK))
        if part.get("shots_left_out"):
            rows.append(("Left out", f"{counted(part['shots_left_out'], 'shot')} lacked an atom"))
        if part.get("moved"):
            where = f"On {part.get('backend')}, your qubit -> physical qubit: {part['moved']}"
            rows.append(("Placed", where))
    if provenance.get("reference_moved"):
        qubits = provenance["reference_moved"]
        rows.append(("Elsewhere", f"The reference had qubits {qubits} on other physical qubits."))
    if provenance.get("reference_borrows"):
        rows.append(("Transpiled", _BORROWED))
    return list(dict.fromkeys(rows))
