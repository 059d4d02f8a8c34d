"""Operations in Stim's language, if they are exactly Clifford gates or Pauli errors."""

import functools

import numpy as np
import stim

from .operations import Operation

ROUNDING = 1e-12  # of an entry of a transfer matrix, between exact and as computed
_MAX_GATE = 3  # qubits of a gate that is tested for being Clifford
# 1 where two of I, X, Y and Z commute, and -1 where they do not.
_COMMUTE = np.array([[1, 1, 1, 1], [1, 1, -1, -1], [1, -1, 1, -1], [1, -1, -1, 1]])


def stim_text(operation: Operation) -> str:
    """The operation in Stim's language, with {i} for its wire i, or "" if Stim cannot run it."""
    if operation.is_source or len(operation.wires) > _MAX_GATE:
        return ""
    matrix = operation.expanded().matrix
    if operation.noisy:
        return _error_text(matrix.tobytes(), len(operation.wires))
    return _gate_text(matrix.astype(complex, copy=False).tobytes(), len(operation.wires))


@functools.lru_cache(maxsize=4096)
def _gate_text(entries: bytes, width: int) -> str:
    unitary = np.frombuffer(entries, complex).reshape(2**width, -1)
    transfer = Operation(unitary, tuple(range(width))).as_noisy().matrix
    if abs(transfer - transfer.round()).max() > ROUNDING:  # Stim itself would round a near miss.
        return ""
    lines = ["I {0}"]
    for step in stim.Tableau.from_unitary_matrix(unitary, endian="big").to_circuit():
        wires = " ".join(f"{{{target.value}}}" for target in step.targets_copy())
        lines.append(f"{step.name} {wires}")
    return "\n".join(lines[1:] or lines)


@functools.lru_cache(maxsize=4096)
def _error_text(entries: bytes, width: int) -> str:
    transfer = np.frombuffer(entries).reshape(4**width, -1)
    if width > 2 or abs(transfer - np.diag(transfer.diagonal())).max() > ROUNDING:
        return ""
    commute = _COMMUTE if width == 1 else np.kron(_COMMUTE, _COMMUTE)
    chances = commute @ transfer.diagonal() / len(commute)
    chances[chances < ROUNDING / len(commute)] = 0
    arguments = ",".join(map(str, chances[1:] / chances.sum()))
    return f"PAULI_CHANNEL_{width}({arguments}) " + ("{0}" if width == 1 else "{0} {1}")
