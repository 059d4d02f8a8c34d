"""Which Paulis a Hamiltonian lacks, from the residuals of its first-order terms."""

import itertools
import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from ...paulis.algebra import multiply, rows_among
from ...paulis.table import NO_COLUMN, PauliTable, Y
from ...stats.shares import step_share
from ...stats.tails import z_threshold
from .term_model import distinct

MAX_WEIGHT = 4
"""The most qubits in one term."""


def on_one_or_two(width: int) -> PauliTable:
    """Every Pauli on one or two of so many qubits."""
    pairs = list(itertools.combinations(range(width), 2))
    return PauliTable.join([PauliTable.singles(range(width)), PauliTable.on_pairs(pairs)])


def suggested_by(terms: PauliTable, width: int) -> PauliTable:
    """The Paulis whose rotations would give these terms of a Choi state, to first order."""
    qubits, nowhere = np.arange(width), np.full(width, NO_COLUMN)
    before, after = terms.moved(np.append(qubits, nowhere)), terms.moved(np.append(nowhere, qubits))
    products = multiply(before, after)
    is_light = np.minimum(before.weights, after.weights) == 1
    # A single factor anticommutes with a Pauli exactly if it leaves that Pauli's weight as it is.
    anticommute = is_light & (products.weights == np.maximum(before.weights, after.weights))
    return products[anticommute & (products.weights <= MAX_WEIGHT)]


def thresholds(paulis: PauliTable, width: int, delta: float) -> np.ndarray:
    """The z-score for each, such that no Pauli of any weight passes but with chance ``delta``."""
    weights = range(1, MAX_WEIGHT + 1)
    by_weight = [z_threshold(math.comb(width, w) * 3**w, delta * step_share(w)) for w in weights]
    return np.array(by_weight)[paulis.weights - 1]


@dataclass(frozen=True, eq=False)
class FirstOrder:
    """The terms of a Choi state that a small rotation about each of some Paulis moves.

    A rotation exp(-i a P / 2) takes a factor Q on one of P's qubits to Q - i a P Q, and the reverse
    one does so with the other sign. The two directions together cancel all even orders in time.

    Attributes:
        terms: On the inputs, and then as many outputs.
        slopes: The (terms, Paulis) derivatives by a.
    """

    terms: PauliTable
    slopes: sparse.csr_array

    @classmethod
    def of(cls, paulis: PauliTable, width: int) -> Self:
        """For Paulis on so many qubits."""
        owners, places = np.nonzero(paulis.used)
        columns, bases = paulis.columns[owners, places], paulis.bases[owners, places]
        to_outputs = np.arange(width, 2 * width)
        tables, signs = [], []
        for turn, sign in (1, 1), (2, -1):  # -i X Y = Z, and -i X Z = -Y.
            single = PauliTable.from_columns(columns[:, None], (bases[:, None] + turn) % 3)
            product = multiply(paulis[owners], single)
            for before, after, direction in (single, product, 1), (product, single, -1):
                tables.append(before.beside(after.moved(to_outputs)))
                transposed = (before.used & (before.bases == Y)).sum(axis=1)
                signs.append(sign * direction * (-1.0) ** transposed)
        every, terms = PauliTable.join(tables), distinct(tables)
        entries = np.concatenate(signs), (rows_among(every, terms), np.tile(owners, len(tables)))
        slopes = sparse.csr_array(entries, shape=(len(terms), len(paulis)))
        return cls(terms, slopes.sign())  # On one qubit, both directions give the same terms.
