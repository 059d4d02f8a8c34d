"""Which terms to estimate next: those that are one step from large ones."""

import numpy as np

from ...common.lookup import find
from ...paulis.algebra import fingerprints, multiply
from ...paulis.table import PauliTable
from ...search.families import Space
from ...search.sweep import Sweeper

LEAST_MATCHES = 8
"""A term that fewer shots match is not estimated: its mean sign is far from normal."""

_ROUND_WORDS, _ROUND_TERMS = 8e7, 8000  # A round's limits: its terms times their words; its terms.
_SHORTLIST = 40_000  # Products that are written out in a round.
_MAX_PRODUCTS = 200_000  # Products that are ranked in a round.
_MAX_MULTIPLIERS = 64
_STEP_RATIO = (
    0.03  # A term's prior square from one that differs in one factor, over that one's square.
)
_LEAST_SIGNAL = (
    0.01  # A term whose prior square is less than this part of its noise is not estimated.
)


class Neighbours:
    """The products of the largest terms with single factors, and with each other.

    A product's *prior square*, a guess at its squared value, is the sum, over the ways to make
    it, of the product of the two terms' squares.

    Args:
        paulis: The terms so far.
        values: What they are believed to be.
        clear: Which of them are surely not 0.
        sweeper: For the record's bases.
        support: Where factors may lie.
    """

    def __init__(
        self,
        paulis: PauliTable,
        values: np.ndarray,
        clear: np.ndarray,
        sweeper: Sweeper,
        support: Space,
    ) -> None:
        self._sweeper, self._support = sweeper, support
        order = np.argsort(-abs(values), kind="stable")
        largest = order[clear[order]][:_MAX_MULTIPLIERS]
        self._multipliers, sizes = self._steps(paulis[largest], values[largest] ** 2)
        parents = order[: max(_MAX_PRODUCTS // len(sizes), 1)]
        self._parents = paulis[parents]

        width = sweeper.record.num_qubits
        keys = fingerprints(self._parents, width)[:, None] ^ fingerprints(self._multipliers, width)
        self._keys, self._first, ways = np.unique(keys, return_index=True, return_inverse=True)
        self._prior_squares = np.bincount(
            ways.ravel(), np.outer(values[parents] ** 2, sizes).ravel()
        )

    def prior_squares_of(self, keys: np.ndarray) -> np.ndarray:
        """Those of the terms with these fingerprints: 0 for one that is no neighbour."""
        return np.append(self._prior_squares, 0)[find(keys, self._keys)]

    def untried(self, tried: np.ndarray) -> tuple[PauliTable, np.ndarray]:
        """The new neighbours with the largest prior squares, and those squares."""
        new = np.flatnonzero(find(self._keys, tried) < 0)
        new = new[np.argsort(-self._prior_squares[new], kind="stable")[:_SHORTLIST]]
        parents, multipliers = np.divmod(self._first[new], len(self._multipliers))
        paulis = multiply(self._parents[parents], self._multipliers[multipliers])
        outputs = self._support.outputs
        free = paulis.touches(outputs) if outputs else paulis.weights > 0
        return paulis[free], self._prior_squares[new[free]]

    def most_promising(self, tried: np.ndarray) -> PauliTable:
        """The new neighbours with the most prior square over noise, as many as a round takes."""
        paulis, prior_squares = self.untried(tried)
        matches = self._expected_matches(paulis)
        signals = prior_squares * matches * (matches >= LEAST_MATCHES)
        words = len(self._sweeper.record) / 64
        best = np.argsort(-signals, kind="stable")[: int(min(_ROUND_WORDS / words, _ROUND_TERMS))]
        return paulis[best[signals[best] > _LEAST_SIGNAL]]

    def _steps(self, largest: PauliTable, squares: np.ndarray) -> tuple[PauliTable, np.ndarray]:
        """What to multiply terms by, and the part of a term's square that each passes on."""
        columns = [*self._support.outputs, *self._support.candidates]
        measured = self._sweeper.one_body.matches[columns].ravel() > 0
        singles = PauliTable.singles(columns, self._support.alphabet)[measured]
        steps, sizes = [singles, largest], [np.full(len(singles), _STEP_RATIO), squares]
        if self._support.outputs and len(largest) > 1:
            # Two terms with the same output Pauli cancel it, so a third has to bring it back.
            steps.append(multiply(largest[1:], largest[[0] * (len(largest) - 1)]))
            sizes.append(squares[1:])
        return PauliTable.join(steps), np.concatenate(sizes)

    def _expected_matches(self, paulis: PauliTable) -> np.ndarray:
        """How many shots should match each Pauli, if the columns' bases are independent."""
        record = self._sweeper.record
        rates = np.zeros((record.num_qubits, 3))
        rates[:, list(self._support.alphabet.bases)] = self._sweeper.one_body.matches / len(record)
        by_factor = np.where(paulis.used, rates[paulis.columns, paulis.bases], 1)
        return len(record) * by_factor.prod(axis=1)
