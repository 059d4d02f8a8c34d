"""The fewest qubits that account for a set of differences."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..paulis.table import PauliTable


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
    terms_on: dict[int, list[frozenset[int]]] = defaultdict(list)
    for qubits in filter(proven.isdisjoint, weights):
        for qubit in qubits:
            terms_on[qubit].append(qubits)
    order = _greedy(terms_on, weights)
    chosen = set(order)

    def own_terms(qubit: int) -> list[frozenset[int]]:
        return [qubits for qubits in terms_on[qubit] if len(qubits & chosen) == 1]

    for qubit in reversed(order):  # Later choices can make an earlier one needless.
        if not own_terms(qubit):
            chosen.remove(qubit)
    alternatives = [
        (qubit, other)
        for qubit in chosen
        for other in frozenset.intersection(*own_terms(qubit)) - {qubit}
    ]
    return Cover(tuple(sorted(proven | chosen)), tuple(sorted(alternatives)))


def most_lost(paulis: PauliTable, losses: np.ndarray, num_columns: int) -> np.ndarray:
    """For each column, the most that a fault on it can have taken from any stabilizer.

    ``losses`` says how far below 1 each of these terms may be. Every Pauli error on a qubit flips
    one of any two axes, so the chance of any is bounded by the losses of two terms that have
    different axes there.
    """
    by_axis = np.full((num_columns, 3), np.inf)
    rows, places = np.nonzero(paulis.used)
    where = paulis.columns[rows, places], paulis.bases[rows, places]
    np.minimum.at(by_axis, where, losses[rows].clip(0))
    return np.sort(by_axis)[:, :2].sum(axis=1)


def _greedy(
    terms_on: dict[int, list[frozenset[int]]], weights: dict[frozenset[int], float]
) -> list[int]:
    """Time and again, the qubit that touches the most evidence that is not yet explained."""
    gains = {qubit: sum(map(weights.__getitem__, terms_on[qubit])) for qubit in sorted(terms_on)}
    left, order = {qubits for terms in terms_on.values() for qubits in terms}, []
    while left:
        best = max(gains, key=gains.__getitem__)
        order.append(best)
        for qubits in left.intersection(terms_on[best]):
            left.remove(qubits)
            for qubit in qubits:
                gains[qubit] -= weights[qubits]
        del gains[best]
    return order
