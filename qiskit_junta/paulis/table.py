"""Tables of Paulis on a record's columns, and the two alphabets that they are written in."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..data.record import Record

X, Y, Z = range(3)
LETTERS = "XYZ"
NO_COLUMN = -1
"""Fills up the rows of Paulis that have fewer factors than the heaviest."""

Columns = Sequence[int] | np.ndarray
Index = slice | Sequence[int] | np.ndarray


@dataclass(frozen=True)
class Alphabet:
    """What can be measured on one column: X, Y and Z on a qubit, or only Z on a bit.

    Attributes:
        unit: What a column is called.
        bases: The bases that it can be measured in.
        max_dense: The most columns on which a table of all terms is built: about 10^7 cells.
    """

    unit: str
    bases: tuple[int, ...]
    max_dense: int

    @property
    def num_bases(self) -> int:
        """3 for qubits, 1 for bits."""
        return len(self.bases)

    @property
    def radix(self) -> int:
        """The terms on one column, with the identity: the base of an index into a dense table."""
        return self.num_bases + 1

    @property
    def num_outcomes(self) -> int:
        """The pairs of basis and bit that one column can show."""
        return 2 * self.num_bases


QUBITS = Alphabet("qubit", (X, Y, Z), max_dense=10)
BITS = Alphabet("bit", (Z,), max_dense=24)


def alphabet_of(record: Record) -> Alphabet:
    """``BITS`` for samples, and ``QUBITS`` for measurements in Pauli bases."""
    return BITS if record.planes.shape[1] == 1 else QUBITS


def encode(columns: ArrayLike, bases: ArrayLike) -> np.ndarray:
    """Each factor as the one integer that kernels take."""
    return np.where(np.less(columns, 0), NO_COLUMN, 3 * np.asarray(columns) + bases)


def decode(factors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns and bases of encoded factors."""
    return np.divmod(factors, 3)


@dataclass(frozen=True, eq=False)
class PauliTable:
    """A list of Paulis, one a row, each a few factors on distinct columns of a record.

    Attributes:
        factors: For kernels and files alone: ``3 * column + basis``, padded with -1.

    >>> paulis = PauliTable.from_rows([[(0, X), (2, Z)], [(1, Y)]])
    >>> paulis.weights.tolist(), paulis.within([0, 2]).tolist(), paulis.name(0, [7, 8, 9])
    ([2, 1], [True, False], 'X7 Z9')
    """

    factors: np.ndarray

    @classmethod
    def from_columns(cls, columns: ArrayLike, bases: ArrayLike) -> Self:
        """From (Paulis, factors) tables, which broadcast. ``NO_COLUMN`` marks an unused place."""
        return cls(encode(columns, bases).astype(np.int32))

    @classmethod
    def from_flat(cls, weights: np.ndarray, columns: np.ndarray, bases: np.ndarray) -> Self:
        """From all factors end to end, and how many of them each Pauli takes."""
        used = np.arange(weights.max(initial=1)) < weights[:, None]
        factors = np.full(used.shape, NO_COLUMN, np.int32)
        factors[used] = encode(columns, bases)
        return cls(factors)

    @classmethod
    def from_rows(cls, rows: Iterable[Sequence[tuple[int, int]]]) -> Self:
        """From each Pauli's ``(column, basis)`` pairs."""
        rows = list(rows)
        pairs = np.array([pair for row in rows for pair in row], int).reshape(-1, 2)
        return cls.from_flat(np.array([len(row) for row in rows], int), *pairs.T)

    @classmethod
    def from_indices(
        cls, indices: np.ndarray, columns: Columns, alphabet: Alphabet = QUBITS
    ) -> Self:
        """From indices into a dense table, whose digit i stands for ``columns[i]``."""
        factors = np.empty((len(indices), len(columns)), np.int32)
        for place, column in enumerate(columns):
            meanings = np.append(NO_COLUMN, encode(column, alphabet.bases))
            factors[:, place] = meanings[indices // alphabet.radix**place % alphabet.radix]
        return cls(factors)

    @classmethod
    def singles(cls, columns: Columns, alphabet: Alphabet = QUBITS) -> Self:
        """Every Pauli of weight 1 on these columns, column by column."""
        repeated = np.repeat(np.asarray(columns, int), alphabet.num_bases)
        return cls.from_columns(repeated[:, None], np.tile(alphabet.bases, len(columns))[:, None])

    @classmethod
    def on_pairs(cls, pairs: ArrayLike) -> Self:
        """The nine Paulis of weight 2 on each of these pairs of columns."""
        columns = np.repeat(np.reshape(pairs, (-1, 2)), 9, axis=0)
        return cls.from_columns(columns, np.resize(list(np.ndindex(3, 3)), columns.shape))

    @classmethod
    def join(cls, tables: Sequence["PauliTable"]) -> Self:
        """The rows of several tables, or of none."""
        width = max((table.factors.shape[1] for table in tables), default=1)
        factors = np.full((sum(map(len, tables)), max(width, 1)), NO_COLUMN, np.int32)
        start = 0
        for table in tables:
            factors[start : start + len(table), : table.factors.shape[1]] = table.factors
            start += len(table)
        return cls(factors)

    def __len__(self) -> int:
        return len(self.factors)

    def __getitem__(self, index: Index) -> Self:
        return type(self)(self.factors[index])

    def __iter__(self) -> Iterator[list[tuple[int, int]]]:
        """Each Pauli's ``(column, basis)`` pairs."""
        for row in self.factors.tolist():
            yield [divmod(factor, 3) for factor in row if factor != NO_COLUMN]

    @property
    def columns(self) -> np.ndarray:
        """Each factor's column, or ``NO_COLUMN``."""
        return self.factors // 3

    @property
    def bases(self) -> np.ndarray:
        """Each factor's basis. It means nothing where ``used`` is false."""
        return self.factors % 3

    @property
    def used(self) -> np.ndarray:
        """Which places hold a factor."""
        return self.factors != NO_COLUMN

    @cached_property
    def weights(self) -> np.ndarray:
        """Each Pauli's number of factors."""
        return self.used.sum(axis=1)

    def within(self, columns: Columns) -> np.ndarray:
        """Which Paulis have all their factors on these columns."""
        return np.asarray(np.isin(self.columns, [NO_COLUMN, *columns]).all(axis=1))

    def touches(self, columns: Columns) -> np.ndarray:
        """Which Paulis have a factor on one of these columns."""
        return np.asarray(np.isin(self.columns, columns).any(axis=1))

    def shares_factor(self, other: "PauliTable") -> np.ndarray:
        """Which Paulis have a factor that one of the others has."""
        return np.asarray(np.isin(self.factors, other.factors[other.used]).any(axis=1))

    def lookup(self, by_column: np.ndarray, fill: float) -> np.ndarray:
        """Each factor's entry in an array over the columns, and ``fill`` in unused places."""
        return np.append(by_column, fill)[self.columns]  # NO_COLUMN picks the last entry.

    def product(self, by_column: np.ndarray) -> np.ndarray:
        """For each Pauli, the product of its columns' entries."""
        return self.lookup(by_column, 1).prod(axis=1)

    def total(self, by_column: np.ndarray) -> np.ndarray:
        """For each Pauli, the sum of its columns' entries."""
        return self.lookup(by_column, 0).sum(axis=1)

    def column_totals(self, by_pauli: np.ndarray, num_columns: int) -> np.ndarray:
        """For each column, the sum of the entries of the Paulis that touch it."""
        entries = np.repeat(by_pauli, self.factors.shape[1])
        return np.bincount(self.columns.ravel() + 1, entries, num_columns + 1)[1:]

    def column_maxima(self, by_pauli: np.ndarray, num_columns: int) -> np.ndarray:
        """For each column, the largest entry of a Pauli that touches it, and at least 0."""
        maxima = np.zeros(num_columns + 1)
        for columns in self.columns.T:
            np.maximum.at(maxima, columns, by_pauli)
        return maxima[:-1]

    def moved(self, new_columns: np.ndarray) -> Self:
        """With column c as ``new_columns[c]``. Factors sent to ``NO_COLUMN`` are dropped."""
        return self.from_columns(self.lookup(new_columns, NO_COLUMN), self.bases)

    def beside(self, other: "PauliTable") -> Self:
        """Row by row, the product with Paulis on other columns."""
        return type(self)(np.hstack([self.factors, other.factors]))

    def to_indices(self, columns: Columns, alphabet: Alphabet = QUBITS) -> np.ndarray:
        """Indices into a dense table on these columns. Factors elsewhere are ignored."""
        digits = self.bases - alphabet.bases[0] + 1
        indices = np.zeros(len(self), np.intp)
        for place, column in enumerate(columns):
            indices += alphabet.radix**place * (digits * (self.columns == column)).sum(axis=1)
        return indices

    def canonical(self) -> Self:
        """With each row's columns descending, so that equal Paulis have equal rows."""
        return type(self)(-np.sort(-self.factors))

    def distinct(self, priorities: np.ndarray) -> np.ndarray:
        """The row of highest priority for each Pauli, in an order that the Paulis alone decide."""
        factors = self.canonical().factors
        order = np.lexsort(factors.T)  # Quick, as rows mostly come in order and priorities do not.
        changes = np.diff(factors[order], axis=0, prepend=NO_COLUMN - 1).any(axis=1)
        if changes.all():
            return order
        return order[np.lexsort([-priorities[order], changes.cumsum()])[changes]]

    def name(self, row: int | np.integer, labels: Sequence[int]) -> str:
        """One Pauli for a message, such as ``X0 Z7``, given each column's label."""
        (pairs,) = self[[int(row)]]
        return " ".join(f"{LETTERS[basis]}{labels[column]}" for column, basis in pairs)
