"""One record's share in the pairs of shots that ``products`` sums over, a support at a time."""

import numpy as np

from ...common.jit import kernel
from ...common.planes import unpack
from ...data.record import Record
from ...tally.readout import check_alive, readout, with_common_readout
from ...tally.twirl import centred_signs

_SIGNS = np.array([1.0, -1])


class PairedShots:
    """One record's shots on some columns, and their cells: the shots of one setting and group.

    A shot's *value* is the product of its signs on the support. The offsets of a lopsided readout
    are subtracted from the signs, so a value is near +1 or -1.
    """

    def __init__(self, record: Record, columns: list[int], num_sums: int) -> None:
        check_alive(record, np.array(columns, np.intp))
        self.record, self._signs = centred_signs(with_common_readout(record), columns)
        self.columns, self.is_grouped = columns, self.record.groups is not None
        self.keys = np.zeros(len(record), np.uint64)
        self._support, self._values = 0, np.ones(len(record))
        for place, column in enumerate(columns):
            is_x, is_y, _ = unpack(self.record.planes[column], len(record)).astype(np.uint64)
            self.keys |= (is_x + 2 * is_y) << np.uint64(2 * place)
        calibrated = readout(self.record)
        self.factors = calibrated.factors[columns]
        self.relative_errors = calibrated.relative_errors[columns]
        self.groups = self.record.group_numbers()
        self.errors = np.zeros((num_sums, self.groups.max() + 1))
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
        codes, cells, self.sizes = np.unique(codes, return_inverse=True, return_counts=True)
        self.cells = cells.astype(np.uint32)
        self.cell_groups, self.cell_settings = np.divmod(codes, len(settings))

    def tally(self, support: int, paulis: np.ndarray, count: int) -> None:
        """Sum the values on a support, given each setting's Pauli there, out of ``count``.

        The support must differ from the last in one qubit.
        """
        changed, self._support = support ^ self._support, support
        signs = self._signs[changed.bit_length() - 1]
        self._mean_square = _toggle(self._values, signs, bool(support & changed))
        self.y = _cell_sums(self._values, self.cells, len(self.sizes))
        self.paulis = paulis[self.cell_settings]
        self.n = self.sizes
        self._powers += _even_powers(
            self.y / self._mean_square**0.5, self.n, 3.0 ** support.bit_count()
        )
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
            return self.matches * self._mean_square, self.matches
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
        """Add the jackknife's residuals: how far each product moves when a unit is left out.

        Each is multiplied by sqrt(1 - n / N), for a unit with n of the N matches, and by each sum's
        gain.
        """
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
                _add_moves(errors, self._values, self.cells, self.paulis, gain * moves)


@kernel(fastmath={"reassoc"}, error_model="numpy")
def _toggle(values: np.ndarray, signs: np.ndarray, joins: bool) -> float:
    """Put a qubit's signs into the values, or take them out. Gives the values' mean square."""
    total = 0.0
    for shot in range(len(values)):
        values[shot] = values[shot] * signs[shot] if joins else values[shot] / signs[shot]
        total += values[shot] ** 2
    return total / len(values)


@kernel
def _cell_sums(values: np.ndarray, cells: np.ndarray, count: int) -> np.ndarray:
    """Each cell's sum of values. One step a shot.

    Repeats are adjacent, so the record's four quarters take turns: none waits for its last sum.
    """
    sums, quarter = np.zeros(count), len(values) // 4
    for start in range(quarter):
        for part in range(4):
            shot = np.uint64(start + part * quarter)
            sums[cells[shot]] += values[shot]
    for rest in range(4 * quarter, len(values)):
        sums[cells[rest]] += values[rest]
    return sums


@kernel
def _even_powers(sums: np.ndarray, sizes: np.ndarray, weight: float) -> np.ndarray:
    """Over cells of four shots or more: the sums of mean^2 and mean^4, and the latter's variance.

    Each power is a U-statistic: the average product of so many different signs. It is unbiased.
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
    errors: np.ndarray, values: np.ndarray, cells: np.ndarray, paulis: np.ndarray, moves: np.ndarray
) -> None:
    """Add ``moves[pauli, 0 or 1]`` to each shot's error, by its value's sign. One step a shot."""
    for shot, cell in enumerate(cells):
        errors[shot] += moves[paulis[cell], np.uint8(values[shot] < 0)]
