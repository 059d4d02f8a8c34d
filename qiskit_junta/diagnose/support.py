"""The fewest qubits that account for a set of differences."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple


class Cover(NamedTuple):
    """Qubits that between them touch every difference.

    Attributes:
        qubits: Ascending.
        alternatives: Pairs of one of them and another qubit that could take its place.
    """

    qubits: tuple[int, ...]
    alternatives: tuple[tuple[int, int], ...]


def cover(differences: Iterable[tuple[frozenset[int], float]]) -> Cover:
    """Choose greedily, given each difference's qubits and the weight of its evidence.

    A fault changes only terms that touch it, so every term that differs touches a faulty qubit.
    A term on one qubit proves that qubit faulty. The others are explained by any of theirs.
    """
    weights: dict[frozenset[int], float] = defaultdict(float)
    for qubits, weight in differences:
        weights[qubits] += weight
    proven = {qubit for qubits in weights if len(qubits) == 1 for qubit in qubits}
    unproven = [qubits for qubits in weights if proven.isdisjoint(qubits)]

    chosen, left = [], unproven
    while left:
        gains: dict[int, float] = defaultdict(float)
        for qubits in left:
            for qubit in qubits:
                gains[qubit] += weights[qubits]
        chosen.append(max(sorted(gains), key=gains.__getitem__))
        left = [qubits for qubits in left if chosen[-1] not in qubits]

    def stand_ins(qubit: int) -> frozenset[int] | None:
        """The qubits in all the terms that only this one explains; None if there are no such."""
        others = set(chosen) - {qubit}
        own = [qubits for qubits in unproven if qubit in qubits and others.isdisjoint(qubits)]
        return frozenset.intersection(*own) - {qubit} if own else None

    for qubit in chosen[::-1]:  # Later choices can make an earlier one needless.
        if stand_ins(qubit) is None:
            chosen.remove(qubit)
    alternatives = [(qubit, other) for qubit in chosen for other in stand_ins(qubit) or ()]
    return Cover(tuple(sorted([*proven, *chosen])), tuple(sorted(alternatives)))
