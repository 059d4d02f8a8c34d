"""Sums of products of two Pauli values: Tr(rho sigma) = 2^-k sum_P Tr(rho P) Tr(sigma P).

A product is estimated without bias from pairs of independent shots that both match P. The sum goes
one *support* at a time, which is the set of qubits that P acts on, so no table of 4^k is built.
Uniform bases treat all Paulis on a support alike. So those that have a pair stand for the rest.

An error has two parts, as in any two-stage sample: the noise of the shots, by the jackknife, and
the luck of which Paulis have pairs, by the scatter of their products.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..common.kernels import kernel
from ..common.parallel import progress_bar
from ..common.planes import unpack
from ..data.record import Record, brief
from .combination import check_alive
from .draws import KEY_COLUMNS, has_uniform_bases
from .popcount import popcount
from .readout import levelled, readout
from .terms import in_group_order, independent_units, unseen_variance, widened_variance

_MAX_WORK = 2**35  # Supports times shots: a minute or a few.
_SIGNS = np.array([1.0, -1])


@dataclass(frozen=True)
class Products:
    """Estimates of several sums from the same shots.

    Attributes:
        values: One for each sum.
        unit_errors: For each record, the (sums, groups) parts of their errors.
        other_errors: The (sums, sources) parts from the settings, rare events and calibration.
    """

    values: np.ndarray
    unit_errors: list[np.ndarray]
    other_errors: np.ndarray

    def std_error(self, slopes: Sequence[float] | np.ndarray) -> float:
        """That of ``slopes @ values``."""
        variance = sum(widened_variance(slopes @ errors) for errors in self.unit_errors)
        return float(np.sqrt(variance + np.square(slopes @ self.other_errors).sum()))


class _Side:
    """One record's shots on some columns, and their cells: the shots of one setting and group."""

    def __init__(self, record: Record, columns: list[int], num_sums: int) -> None:
        check_alive(record, np.array(columns, np.intp))
        self.record, _ = in_group_order(levelled(record))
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

    def add_errors(
        self, other: "_Side", products: np.ndarray, pairs: np.ndarray, gains: np.ndarray
    ) -> None:
        """Add how far each product moves when a unit is left out, times each sum's gain."""
        if self.is_grouped:
            paulis, y, n = self.paulis, self.y, self.n
        else:
            paulis, y, n = np.arange(len(products))[:, None], _SIGNS, 1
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


def pauli_products(
    records: Sequence[Record], columns: Sequence[list[int]], subsystems: Sequence[int], strict: bool
) -> Products:
    """The purities of one record, or the overlaps of two, on subsystems of the chosen columns.

    Args:
        records: One record or two independent ones.
        columns: The columns of each.
        subsystems: Each has bit i set if it holds the i-th of the columns.
        strict: Refuse, rather than estimate, the Paulis that have no pair.
    """
    k = len(columns[0])
    _check_size(k, sum(map(len, records)))
    sides = [_Side(*pair, len(subsystems)) for pair in zip(records, columns, strict=True)]
    first, second = sides[0], sides[-1]
    settings = np.unique(np.concatenate([side.keys for side in sides]))
    for side in sides:
        side.index(settings)
    masks = np.array(subsystems)
    scales = 0.5 ** np.bitwise_count(masks)
    values, unmeasured = scales.copy(), np.zeros(len(masks))
    setting_errors, slopes = np.zeros((len(masks), len(settings))), np.zeros((len(masks), k))
    is_checked = False
    with progress_bar(2**k - 1, "Pairing shots", "support") as bar:
        for support in range(1, 2**k):
            places = [place for place in range(k) if support >> place & 1]
            paulis, count = _number(settings & np.uint64(sum(3 << 2 * place for place in places)))
            for side in sides:
                side.tally(support, paulis, count)
            totals, pairs = first.sums * second.sums, first.matches * second.matches
            if first is second:
                own_totals, own_pairs = first.own_pairs()
                totals, pairs = totals - own_totals, pairs - own_pairs
            products, has_pair = totals / np.maximum(pairs, 1), pairs > 0
            share = has_pair.sum() / 3 ** len(places)
            if share < 1 and not is_checked:
                _check_uniform(sides, places, strict)
                is_checked = True
            bar.update()
            gains = scales * (masks & support == support)
            if not share:
                unmeasured += gains * 3 ** len(places)
                continue
            gains /= share * (first.factors * second.factors)[places].prod()
            values += gains * products.sum()
            slopes[:, places] += gains[:, None] * products.sum()
            for side, other in zip(sides, sides[::-1], strict=True):
                side.add_errors(other, products, pairs, gains * np.sqrt(share))
            if share < 1:
                centre = products[has_pair].mean() * (has_pair.sum() > 1)
                spread = has_pair * (products - centre) / np.sqrt(np.bincount(paulis))
                setting_errors += np.outer(gains * np.sqrt(1 - share), spread[paulis])

    # A rare group moves an overlap by up to 1, and a purity by twice its value.
    powers = 2 / len(sides)
    jumps = powers * values.clip(scales, 1)
    rare = sum(unseen_variance(jumps, independent_units(record)) for record in records)
    calibration = [powers * slopes * side.relative_errors for side in sides]
    unknown = np.diag(np.sqrt(rare + unmeasured.clip(max=1) ** 2))
    others = np.hstack([setting_errors, unknown, *calibration])
    return Products(values, [side.errors for side in sides], others)


def _check_size(k: int, shots: int) -> None:
    most = min(KEY_COLUMNS, (_MAX_WORK // shots).bit_length() - 1)
    if k > most:
        raise ValueError(
            f"{k} qubits are above the limit of {most} for {shots:,} single-copy snapshots. "
            "The Bell pairs of measure_pairs give a purity at any width."
        )


def _check_uniform(sides: list[_Side], places: list[int], strict: bool) -> None:
    """Refuse Paulis without a pair, unless uniform bases let the others stand for them."""
    for side in sides:
        if strict or not has_uniform_bases(side.record, side.columns):
            qubits = brief(side.record.qubits[side.columns[place]] for place in places)
            raise ValueError(
                f"Some Paulis on qubits {qubits} lack two independent matching snapshots. That "
                "takes the default method and uniformly random bases, or a plan that covers them."
            )


@kernel
def _number(keys: np.ndarray) -> tuple[np.ndarray, int]:
    """Number the distinct keys from 0, through a hash table. Gives the numbers and their count."""
    bits = int(np.log2(len(keys))) + 2
    firsts = np.full(1 << bits, -1, np.intp)
    numbers, count = np.empty(len(keys), np.intp), 0
    for i, key in enumerate(keys):
        slot = np.intp(key * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - bits))  # Fibonacci's.
        while firsts[slot] >= 0 and keys[firsts[slot]] != key:
            slot = (slot + 1) & (len(firsts) - 1)
        if firsts[slot] < 0:
            firsts[slot], numbers[i] = i, count
            count += 1
        else:
            numbers[i] = numbers[firsts[slot]]
    return numbers, count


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
