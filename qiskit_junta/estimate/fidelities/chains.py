"""Matrix product states as targets, held as the chain of their density matrix.

Every operator on a qubit is a sum of four *units*: X, Y, |0><0| and |1><1|, scaled to be
orthonormal. The state's coefficient on a product of units is a product of real matrices, one for
each qubit. The squares of these coefficients sum to 1.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ...paulis.table import NO_COLUMN, PauliTable, X, Y, Z
from ...simulate.operations import PAULIS
from .base import LARGE_SCORE, MAX_TERMS, SEED, Scores, Spread, Terms, blocks

# Rows I, X, Y, Z in terms of the units.
_PAULI_UNITS = np.array([[0, 0, 1, 1], [2**0.5, 0, 0, 0], [0, 2**0.5, 0, 0], [0, 0, 1, -1]])
_IDENTITY, _MEASURED = _PAULI_UNITS[0], _PAULI_UNITS[1:]
_UNITS = np.einsum("pu,pst->ust", _PAULI_UNITS / 2, PAULIS)
_BASIS_OF_UNIT = np.array([X, Y, Z, Z], np.uint8)
_SECOND_Z_UNIT = 3

# The share of settings that are all Z whatever the state, which ``controls`` needs. It widens an
# error bar by at most an eighth, and for a good W state the controls then more than make up for it.
_Z_SHARE = 0.2
_ZERO = 1e-10  # A smaller Pauli value is rounding error.
_BLOCK_ENTRIES = 2**19  # Of the partial products that are held at once.
_MAX_LISTED = 2**24  # Entries of the partial products of all Paulis.
_PROBES = 1000  # Draws that measure the spread, of which ten lie beyond its reach.


@dataclass(frozen=True, eq=False)
class ChainTarget:
    """A pure state with small bonds.

    Attributes:
        links: For each place in the chain, a (unit, left bond, right bond) array; right-canonical.
        order: The qubit at each place.
    """

    links: tuple[np.ndarray, ...]
    order: tuple[int, ...]

    @classmethod
    def from_sites(cls, sites: Sequence[np.ndarray], order: Sequence[int]) -> Self:
        """From the right-canonical (left bond, qubit, right bond) sites of the amplitudes."""
        return cls(tuple(map(_link, sites)), tuple(order))

    @property
    def num_qubits(self) -> int:
        return len(self.order)

    @property
    def bond(self) -> int:
        """The largest bond of the chain, which is the square of that of the amplitudes."""
        return max(link.shape[2] for link in self.links)

    @cached_property
    def signature(self) -> bytes:
        """The mean of an arbitrary product function of the setting, whatever the chain's order."""
        jitter = np.random.default_rng(SEED).uniform(-1, 1, (1, self.num_qubits, 3))
        weights = 1 + jitter[:, :, _BASIS_OF_UNIT] / np.sqrt(self.num_qubits)
        return f"{self._square_sums(weights)[0]:.8g}".encode()

    @cached_property
    def spread(self) -> Spread:
        """From draws that weigh each outcome by its part in the fidelity, and so see rare ones."""
        units = self._draw_units(_PROBES, np.random.default_rng(SEED))
        bases, bits = _BASIS_OF_UNIT[units], units == _SECOND_Z_UNIT
        sizes = self._given_z(bases, bits, _IDENTITY / 2) / self.chances(bases)
        return Spread(max(sizes.mean() - 1, 0), np.quantile(sizes, LARGE_SCORE))

    def terms(self) -> Terms | None:
        products, letters = np.ones((1, 1)), np.zeros((1, 0), np.int8)
        for link in self.links:
            if len(products) * link.shape[2] > _MAX_LISTED:
                return None
            longer = products @ np.tensordot(_PAULI_UNITS, link, 1)
            letter, shorter = np.nonzero(abs(longer).max(axis=2) > _ZERO)
            if len(letter) > MAX_TERMS:  # Each has at least one ending that is not 0.
                return None
            products = longer[letter, shorter]
            letters = np.column_stack([letters[shorter], letter.astype(np.int8)])
        columns = np.where(letters > 0, np.array(self.order, np.int16), NO_COLUMN)
        return Terms(PauliTable.from_columns(columns, letters - 1), products[:, 0])

    def draw(self, settings: int, rng: np.random.Generator) -> np.ndarray:
        bases = np.empty((settings, self.num_qubits), np.uint8)
        for rows in self._blocks(settings):
            bases[rows] = _BASIS_OF_UNIT[self._draw_units(len(bases[rows]), rng)]
        bases[rng.random(settings) < _Z_SHARE] = Z
        return bases

    def chances(self, bases: np.ndarray) -> np.ndarray:
        """The chance that ``draw`` gives each setting."""
        distinct, index = distinct_rows(bases)
        sums = [
            self._square_sums(distinct[rows, :, None] == _BASIS_OF_UNIT)
            for rows in self._blocks(len(distinct), self.bond**2)
        ]
        all_z = (distinct == Z).all(axis=1)
        return ((1 - _Z_SHARE) * np.concatenate(sums) + _Z_SHARE * all_z)[index]

    def scores(self, bases: np.ndarray, bits: np.ndarray, factors: np.ndarray | None) -> Scores:
        factors = np.ones(self.num_qubits) if factors is None else factors
        chances = self.chances(bases)
        chances[chances <= _ZERO / 3.0**self.num_qubits] = np.nan  # No record holds one by chance.
        values, slopes = np.empty(len(bases)), np.zeros(self.num_qubits)
        for rows in self._blocks(len(bases), self.num_qubits * self.bond):
            # A qubit's estimate of its own operator: what it showed, and for Z the identity too.
            shown = _MEASURED[bases[rows]] * ((0.5 - bits[rows]) / factors)[:, :, None]
            estimates = shown + (bases[rows] == Z)[:, :, None] * _IDENTITY / 2
            lefts = [np.ones((len(shown), 1))]
            for link, qubit in zip(self.links, self.order, strict=True):
                lefts.append(_step(lefts[-1], link, estimates[:, qubit]))
            right = 1 / chances[rows, None]
            values[rows] = (lefts.pop() * right)[:, 0]
            for link, qubit in zip(self.links[::-1], self.order[::-1], strict=True):
                slopes[qubit] += (_step(lefts.pop(), link, shown[:, qubit]) * right).sum()
                right = _step(right, link.swapaxes(1, 2), estimates[:, qubit])
        return Scores(values, slopes)

    def expected_scores(self, bases: np.ndarray, bits: np.ndarray) -> np.ndarray:
        """The target's own mean score given the bits read in Z, times the setting's chance."""
        likelihood = self._given_z(bases, bits, _IDENTITY)
        signal = self._given_z(bases, bits, None)
        possible = likelihood > _ZERO * 0.5**self.num_qubits
        return np.divide(signal**2, likelihood, out=np.zeros(len(bases)), where=possible)

    def _given_z(self, bases: np.ndarray, bits: np.ndarray, rest: np.ndarray | None) -> np.ndarray:
        """The value of the projectors on the bits read in Z, times an operator on each other qubit.

        That is ``rest``, in terms of the units; or by default the unit of the qubit's basis.
        """
        operators = np.eye(4)
        if rest is not None:
            operators[[X, Y]] = rest
        units = bases + ((bases == Z) & (bits == 1))
        products = np.ones((len(bases), 1))
        for link, qubit in zip(self.links, self.order, strict=True):
            products = _step(products, link, operators.take(units[:, qubit], axis=0))
        return products[:, 0]

    def _draw_units(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Products of units, each with the square of its coefficient as its chance."""
        units, products = np.empty((count, self.num_qubits), np.uint8), np.ones((count, 1))
        for link, qubit in zip(self.links, self.order, strict=True):
            longer = products @ link
            totals = np.einsum("urb,urb->ur", longer, longer).cumsum(axis=0)
            units[:, qubit] = (totals[:-1] <= rng.random(count) * totals[-1]).sum(axis=0)
            products = longer[units[:, qubit], np.arange(count)]
        return units

    def _square_sums(self, weights: np.ndarray) -> np.ndarray:
        """For each row of (qubit, unit) weights, the weighted sum of all squared coefficients."""
        squares = np.ones((len(weights), 1, 1))
        for link, qubit in zip(self.links, self.order, strict=True):
            longer = np.zeros((len(weights), link.shape[2], link.shape[2]))
            for matrix, weight in zip(link, weights[:, qubit].T, strict=True):
                rows = np.flatnonzero(weight)
                half = np.tensordot(squares[rows], matrix, (1, 0))
                longer[rows] += weight[rows, None, None] * np.tensordot(half, matrix, (1, 0))
            squares = longer
        return squares[:, 0, 0]

    def _blocks(self, rows: int, entries: int = 0) -> Iterator[slice]:
        """Runs of rows that fit in cache, if each holds a step of the chain and so many entries."""
        return blocks(rows, _BLOCK_ENTRIES // (4 * self.bond + entries))


def distinct_rows(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The different rows of a table of bytes, and each row's place among them."""
    rows = np.ascontiguousarray(table).view(f"V{table.shape[1]}").ravel()
    _, first, index = np.unique(rows, return_index=True, return_inverse=True)
    return table[first], index


def _step(products: np.ndarray, link: np.ndarray, operators: np.ndarray) -> np.ndarray:
    """Each row's partial product, one qubit further, given its operator there in units."""
    return np.einsum("ru,urb->rb", operators, products @ link)


def _link(site: np.ndarray) -> np.ndarray:
    """A site's real matrices. A bond holds a Hermitian matrix, as its real plus imaginary part."""
    joined = np.einsum("ust,asc,btd->uabcd", _UNITS, site.conj(), site, optimize=True)
    mixed = (joined * (1 + 1j) + joined.swapaxes(1, 2) * (1 - 1j)) / 2
    return (mixed.real + mixed.imag).reshape(4, len(site) ** 2, -1)
