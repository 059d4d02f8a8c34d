"""What a background asks the search to scan, what that may cost, and what comes back."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from ..paulis.table import PauliTable
from .families import Family


@dataclass
class WorkBudget:
    """The operations that a search may still spend.

    Attributes:
        main: For tests that the answer depends on.
        spare: For further checks.
    """

    main: float
    spare: float

    def spend(self, work: float, *, main: bool, spare: bool) -> bool:
        """Take the work from the first of the accounts allowed that can pay for it, if any."""
        if main and work <= self.main:
            self.main -= work
        elif spare and work <= self.spare:
            self.spare -= work
        else:
            return False
        return True


class Need(Enum):
    """How much a result depends on a step, which decides who pays for it."""

    ALWAYS = auto()  # It runs, and nothing is charged.
    BASIC = auto()  # From the main work, even if it is unlikely to show anything.
    NEEDED = auto()  # From the main work if it could show a term, and otherwise from the spare.
    OPTIONAL = auto()  # From the spare work, and only if it could show a term.


class Screen(Enum):
    """When a step is scanned on a small part of the shots."""

    NEVER = auto()
    INSTEAD = auto()  # If the full scan cannot be paid for.
    FIRST = auto()  # Also before a needed scan, whose caller stops at its first find.


@dataclass(frozen=True, eq=False)
class Step:
    """One family of Paulis to test.

    Attributes:
        family: The Paulis.
        share: The part of delta that ``num_tests`` tests like these have between them.
        need: Who pays.
        num_tests: By default, the family's own size.
        exponent: A threshold to use in place of the one that the share gives.
        by_group: Whether a record with groups is also tested by their sums, which is slower.
        screen: Whether a part of the shots may be scanned.
        known: Columns within which a screen's terms are no news, and are not confirmed.
        clusters: As for ``Sweeper.sweep``. The hits are then only candidates.
        overhead: Operations to charge besides the scan's own.
        find_rarest: Whether to count every Pauli's matches, for coverage and bounds. It is slower.
        most_hits: How many of the strongest ``Scan.hits`` keeps; by default all.
    """

    family: Family
    share: float = 1.0
    need: Need = Need.ALWAYS
    num_tests: int | None = None
    exponent: float | None = None
    by_group: bool = False
    screen: Screen = Screen.NEVER
    known: Sequence[int] = ()
    clusters: np.ndarray | None = None
    overhead: float = 0.0
    find_rarest: bool = True
    most_hits: int | None = None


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
