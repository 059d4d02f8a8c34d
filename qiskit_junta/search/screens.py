"""Scanning a family within a budget: on all shots, or first on a few, and noting what was covered.

A strong term shows in few shots. So a *screen* scans a random part of them with a low threshold,
and only the Paulis that pass are tested on all shots, with the full threshold. What a screen finds
is thus a part of what the full scan would find, and costs no further chance of error.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..paulis.table import BITS, QUBITS, PauliTable
from ..tally.groups import shuffled_shots
from .driver import WorkBudget
from .families import Family
from .sweep import Hits, Sweeper

_WORTH_SCREENING = 2e10  # Operations: below about half a second, a screen gains nothing.
# The matches of a Pauli in each screen. The first fills one vector in the kernel's inner loop.
_SCREEN_MATCHES = {QUBITS: (50, 400), BITS: (512, 8192)}
_LEAST_SAVING = 2  # A screen before a full scan must cost at most 1 / this of it,
_LEAST_SAVING_ALONE = 8  # and one that stands in for a mere check, 1 / this.
_CONFIRMING_COST = 1000  # One word of one Pauli, as operations, with room to spare.
_LINK_COST = 2.5  # A test across clusters, in plain scans.


class Scanned(NamedTuple):
    """How a family was scanned.

    Attributes:
        exponent: That of the threshold.
        fewest_matches: Of any Pauli in the family, or 0 if some had too few to pass.
        rarest: That Pauli.
        shots: How many were scanned: fewer than all, for a screen.
        screen_exponent: That of the screen's lower threshold; for a full scan, the same.
    """

    exponent: float
    fewest_matches: int
    rarest: PauliTable
    shots: int
    screen_exponent: float


class Scan:
    """The scan of one family, at one threshold.

    Args:
        sweeper: Holds the independent shots.
        family: The Paulis.
        exponent: That of the threshold.
        clusters: As for ``Sweeper.sweep``.

    Attributes:
        done: The largest scan that ran to its end, if any.
    """

    def __init__(
        self, sweeper: Sweeper, family: Family, exponent: float, clusters: np.ndarray | None = None
    ) -> None:
        self._sweeper, self._family, self._exponent = sweeper, family, exponent
        self._clusters, self._shots = clusters, len(sweeper.record)
        self.done: Scanned | None = None

    @property
    def work(self) -> float:
        """The operations that the full scan takes."""
        return self._work(self._shots)

    @property
    def can_tell(self) -> bool:
        """Whether any Pauli is likely to have enough matches to be significant."""
        weight = self._family.weight
        return weight == 1 or self._sweeper.most_matches(weight) > self._exponent

    def full(self) -> Iterator[Hits]:
        """The significant Paulis, block by block."""
        return self._sweep(self._sweeper, self._exponent)

    def screens(self, budget: WorkBudget, *, needed: bool) -> Iterator[Hits]:
        """Paulis to confirm, by falling strength, from the screens that the budget pays for.

        A needed scan is screened first, in the hope of an early answer, though never at the price
        of the full scan. Any other is screened only in place of a full scan that costs too much.
        """
        if self.work < _WORTH_SCREENING or (not needed and self.work <= budget.spare):
            return
        alphabet = self._family.alphabet
        for matches in _SCREEN_MATCHES[alphabet]:
            shots = matches * alphabet.num_bases**self._family.weight
            work = self._work(shots)
            if work * (_LEAST_SAVING if needed else _LEAST_SAVING_ALONE) > self.work:
                return
            crowds_out = needed and self.work <= budget.main < self.work + work
            if crowds_out or not budget.spend(work, main=needed, spare=True):
                return
            part = self._sweeper.record[shuffled_shots(self._shots)[:shots]]
            # So many may pass by chance that confirming them costs less than the screen did.
            strays = work / (_CONFIRMING_COST * self._shots / 64)
            exponent = min(math.log(max(self._family.size / strays, math.e)), self._exponent)
            yield from self._sweep(Sweeper(part, self._sweeper.executor), exponent)

    def _work(self, shots: int) -> float:
        return self._family.work(shots) * (1 if self._clusters is None else _LINK_COST)

    def _sweep(self, sweeper: Sweeper, exponent: float) -> Iterator[Hits]:
        shots = len(sweeper.record)
        fewest, rarest = shots, PauliTable.join([])
        for block in sweeper.sweep(self._family, exponent, self._clusters):
            if block.fewest_matches < fewest:
                fewest, rarest = block.fewest_matches, block.rarest
            if len(block.hits):
                yield block.hits
        self.done = Scanned(self._exponent, fewest, rarest, shots, exponent)
