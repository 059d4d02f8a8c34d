"""The pieces of a ``Clusters`` result."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...io.results import Stored
from ...paulis.table import LETTERS, Alphabet
from ...search.backgrounds.selection import NEAR_ZERO
from ...search.links import LinkTable
from ..models.chain import Table

_MIXED = 0.1  # A qubit counts as mixed unless one of its values is surely above this.
_SURELY = 4  # Standard errors: among 1,000 qubits, hardly one strays so far.


class Link(NamedTuple):
    """Evidence that some qubits depend on each other.

    Attributes:
        qubits: Ascending.
        label: The bases that show it most strongly: ``label[i]`` is measured on ``qubits[i]``.
        strength: The mutual information, in bits from 0 to 1, between the parities that were read
            on the two sides of its weakest cut.
        log10_p: The logarithm of the p-value of the exact test.
    """

    qubits: tuple[int, ...]
    label: str
    strength: float
    log10_p: float

    @property
    def name(self) -> str:
        """Such as ``X7 Z40``."""
        return " ".join(f"{p}{q}" for p, q in zip(self.label, self.qubits, strict=True))


def to_links(table: LinkTable, labels: tuple[int, ...]) -> tuple[Link, ...]:
    """A table's links, on the user's own qubits."""
    links = []
    numbers = zip(table.strengths.tolist(), table.evidence.tolist(), strict=True)
    for factors, (strength, evidence) in zip(table.paulis, numbers, strict=True):
        named = sorted((labels[column], LETTERS[basis]) for column, basis in factors)
        qubits, letters = zip(*named, strict=True)
        links.append(Link(qubits, "".join(letters), strength, -evidence / math.log(10)))
    return tuple(links)


@dataclass(frozen=True, eq=False)
class ClusterFit(Stored):
    """What was fitted to one cluster.

    Attributes:
        columns: In the order of their labels.
        table: Its state or distribution; ``None`` if it is too big for one.
        branches: For a big cluster of bits, a table for each link of its strongest tree, each
            overlapping an earlier one.
        marginal_bound: The distance from ``table`` to the truth.
        entangled: Whether the data prove it; ``None`` for bits.
    """

    columns: tuple[int, ...]
    table: Table | None = None
    branches: tuple[Table, ...] = ()
    marginal_bound: float | None = None
    entangled: bool | None = None

    stored_fields = ("columns", "table", "branches", "marginal_bound", "entangled")


@dataclass(frozen=True, eq=False)
class Singles(Stored):
    """Each column on its own, as (columns, bases) tables.

    Attributes:
        values: Its Bloch vector, or for a bit its Z. Zeros for a dead column.
        std_errors: Their standard errors: 1 or more where the data say nothing.
    """

    values: np.ndarray
    std_errors: np.ndarray

    stored_fields = ("values", "std_errors")

    def table(self, column: int) -> Table:
        """One column's state."""
        return Table((column,), np.append(1, self.values[column]))

    def near_zero(self, alphabet: Alphabet) -> np.ndarray:
        """Which columns may be near 0, and cannot be mixed."""
        return self._like_zero(alphabet) & ~self._like(0, _MIXED)

    def mixed(self, alphabet: Alphabet) -> np.ndarray:
        """Which columns may be mixed, and cannot be pure along any axis."""
        known = _SURELY * self.std_errors.max(axis=1) < 1
        return known & self._like(0, _MIXED) & ~self._like_zero(alphabet)

    def _like_zero(self, alphabet: Alphabet) -> np.ndarray:
        return self._like(np.eye(alphabet.num_bases)[-1], 1 - NEAR_ZERO)

    def _like(self, vector: np.ndarray | float, tolerance: float) -> np.ndarray:
        return (abs(self.values - vector) - _SURELY * self.std_errors).max(axis=1) <= tolerance
