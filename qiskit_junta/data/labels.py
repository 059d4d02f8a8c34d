"""The qubit numbers by which users know a record's columns."""

from collections.abc import Iterable, Sequence

from ..common.checks import check_qubits
from ..common.lookup import find


def check_labels(qubits: Iterable[int] | None, width: int, num_inputs: int) -> tuple[int, ...]:
    """A label for each of a record's columns; by default, its number."""
    if qubits is None:
        qubits = range(width)
    if num_inputs:  # A qubit may be both an input and an output.
        given = tuple(qubits)
        inputs, outputs = given[:num_inputs], given[num_inputs:]
        labels = check_qubits("inputs", inputs) + check_qubits("outputs", outputs)
    else:
        labels = check_qubits("qubits", qubits)
    if len(labels) != width:
        raise ValueError(f"There are {len(labels)} qubit labels for {width} columns.")
    return labels


def places(name: str, wanted: Iterable[int], labels: Sequence[int]) -> list[int]:
    """Where each wanted qubit stands among a record's ``name``: its qubits, inputs or outputs."""
    qubits = check_qubits(name, wanted)
    found = find(qubits, labels)
    if (found < 0).any():
        raise ValueError(
            f"Qubit {qubits[found.argmin()]} is not in this record, which holds {name} "
            f"{brief(labels)}."
        )
    return found.tolist()


def brief(qubits: Iterable[int], most: int = 12) -> str:
    """Indices for a message, with runs joined.

    >>> brief([0, 1, 2, 3, 7, 8])
    '0-3, 7, 8'
    """
    runs: list[list[int]] = []
    for qubit in qubits:
        if runs and runs[-1][-1] == qubit - 1:
            runs[-1].append(qubit)
        else:
            runs.append([qubit])
    words: list[str] = []
    for run in runs:
        words += [f"{run[0]}-{run[-1]}"] if len(run) > 3 else map(str, run)
    if len(words) > most:
        words[most:] = ["..."]
    return ", ".join(words) or "none"
