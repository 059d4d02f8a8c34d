"""One record's share in the pairs of shots that ``products`` sums over, a support at a time."""

import numpy as np

from ...common.jit import kernel
from ...common.planes import unpack
from ...data.record import Record
from ...kernels.popcount import popcount
from ...tally.groups import in_group_order
from ...tally.readout import check_alive, readout, with_common_readout

_SIGNS = np.array([1.0, -1])


class PairedShots:
    """One record's shots on some columns, and their cells: the shots of one setting and group."""

    def __init__(self, record: Record, columns: list[int], num_sums: int) -> None:
        check_alive(record, np.array(columns, np.intp))
        self.record, _ = in_group_order(with_common_readout(record))
        self.columns, self.is_grouped = columns, record.groups is not None
        self.keys, self.outcomes = np.zeros((2, len(record)), np.uint64)
        for place, column in enumerate(columns):
            is_x, is_y, bit = unpack(self.record.planes[column], len(record)).astype(np.uint64)
            self.keys |= (is_x + 2 * is_y) << np.uint64(2 * place)
            self.outcomes |= bit << np.uint64(place)
        calibrated = readout(self.record)
        self.factors = calibrated.factors[columns]
        self.relative_errors = calibrated.relative_errors[columns]
        self.groups = self.record.group_numbers()
        self.errors = np.zeros((num_sums, self.groups[-1] + 1))
        self._powers = np.zeros(3)  # Those of ``_even_powers``, over all supports.

    @property
    def typical_square(self) -> float:
        """An upper estimate of sum e^4 / sum e^2: the size of the squares that make up the purity.

        It is 1 for a stabilizer state and near 0 for a scrambled one. It comes from the repeats
        within each cell, which a frozen choice can only make purer, and is 1 without any.
        """
        squares, fourths, variance = self._powers
        return float(np.clip((fourths + 2 * variance**0.5) / squares, 0, 1)) if squares > 0 else 1.0

    def index(self, settings: np.ndarray) -> None:
        """Number the cells, given the sorted keys of all settings."""
        codes = np.searchsorted(settings, self.keys) + len(settings) * self.groups * self.is_grouped
        codes, self.cells, self.sizes = np.unique(codes, return_inverse=True, return_counts=True)
        self.cell_groups, self.cell_settings = np.divmod(codes, len(settings))

    def tally(self, support: int, paulis: np.ndarray, count: int) -> None:
        """Sum the signs on a support, given each setting's Pauli there, out of ``count``."""
        self.support = np.uint64(support)
        self.paulis = paulis[self.cell_settings]
        self.n = self.sizes
        self.y = _cell_sums(self.outcomes, self.support, self.cells, len(self.sizes))
        self._powers += _even_powers(self.y, self.n, 3.0 ** support.bit_count())
        if self.is_grouped and len(self.sizes) > self.errors.shape[1]:  # Several settings a group.
            codes, joined = np.unique(self.cell_groups * count + self.paulis, return_inverse=True)
            self.unit_groups, self.paulis = np.divmod(codes, count)
            self.y, self.n = np.bincount(joined, self.y), np.bincount(joined, self.n)
        else:
            self.unit_groups = self.cell_groups
        self.sums = np.bincount(self.paulis, self.y, count)
        self.matches = np.bincount(self.paulis, self.n, count)

    def own_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """For each Pauli, the sum and number of pairs of shots that are not independent."""
        if not self.is_grouped:
            return self.matches, self.matches
        count = len(self.sums)
        return np.bincount(self.paulis, self.y**2, count), np.bincount(
            self.paulis, self.n**2, count
        )

    def ranges(self, totals: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """``Readout.polynomial_range`` of each sum, given its slope in each column's log factor."""
        by_column = np.zeros((len(totals), self.record.num_qubits))
        by_column[:, self.columns] = slopes
        return np.array(list(map(readout(self.record).polynomial_range, totals, by_column)))

    def add_errors(
        self, other: "PairedShots", products: np.ndarray, pairs: np.ndarray, gains: np.ndarray
    ) -> None:
        """Add how far each product moves when a unit is left out, times each sum's gain."""
        if self.is_grouped:
            paulis, y, n = self.paulis, self.y, self.n
        else:
            paulis, y, n = np.arange(len(products))[:, None], _SIGNS, np.ones(1, np.intp)
        if other is self:
            lost, lost_pairs = 2 * y * (self.sums[paulis] - y), 2 * n * (self.matches[paulis] - n)
        else:
            lost, lost_pairs = y * other.sums[paulis], n * other.matches[paulis]
        residuals, left = lost - products[paulis] * lost_pairs, pairs[paulis] - lost_pairs
        jackknife = np.sqrt((1 - n / np.maximum(self.matches[paulis], 1)).clip(0))
        # Where no pair would be left, the whole product may be noise.
        moves = np.where(left > 0, jackknife * residuals / left.clip(1), 0.0)
        moves += (left <= 0) * lost / np.maximum(pairs[paulis], 1) / np.sqrt(2)
        for errors, gain in zip(self.errors, gains, strict=True):
            if gain and self.is_grouped:
                errors += gain * np.bincount(self.unit_groups, moves, len(errors))
            elif gain:
                _add_moves(
                    errors, self.outcomes, self.support, self.cells, self.paulis, gain * moves
                )


@kernel
def _cell_sums(
    outcomes: np.ndarray, support: np.uint64, cells: np.ndarray, count: int
) -> np.ndarray:
    """Each cell's sum of signs on the support. One step a shot."""
    sums = np.zeros(count, np.int64)
    for shot, cell in enumerate(cells):
        sums[cell] += 1 - 2 * (popcount(outcomes[shot] & support) & 1)
    return sums.astype(np.float64)


@kernel
def _even_powers(sums: np.ndarray, sizes: np.ndarray, weight: float) -> np.ndarray:
    """Over cells of four shots or more: the sums of mean^2 and mean^4, and the latter's variance.

    Each power is the average product of so many different signs, and so is unbiased.
    """
    powers = np.zeros(3)
    for cell in range(len(sums)):
        square, n = sums[cell] ** 2, float(sizes[cell])
        if n >= 4:
            pairs = n * (n - 1)
            quartets = pairs * (n - 2) * (n - 3)
            fourth = weight * (square**2 - (6 * n - 8) * square + 3 * n * (n - 2)) / quartets
            powers[0] += weight * (square - n) / pairs
            powers[1] += fourth
            powers[2] += fourth**2
    return powers


@kernel
def _add_moves(
    errors: np.ndarray,
    outcomes: np.ndarray,
    support: np.uint64,
    cells: np.ndarray,
    paulis: np.ndarray,
    moves: np.ndarray,
) -> None:
    """Add ``moves[pauli, parity]`` to each shot's error. One step a shot."""
    for shot, cell in enumerate(cells):
        errors[shot] += moves[paulis[cell], popcount(outcomes[shot] & support) & 1]
