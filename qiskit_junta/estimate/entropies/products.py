"""Sums of products of two Pauli values: Tr(rho sigma) = 2^-k sum_P Tr(rho P) Tr(sigma P).

A product is estimated without bias from pairs of independent shots that both match P. The sum goes
one *support* at a time, which is the set of qubits that P acts on, so no table of 4^k is built.
Uniform bases treat all Paulis on a support alike. So those that have a pair stand for the rest.

An error has two parts, as in any two-stage sample: the noise of the shots, by the jackknife, and
the luck of which Paulis have pairs, by the scatter of their products. That scatter cannot show a
large Pauli that was missed, so a few such are imagined.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...common.parallel import progress_bar
from ...data.labels import brief
from ...data.record import Record
from ...tally.matching import KEY_COLUMNS, has_uniform_bases
from ...tally.terms import IMAGINED_EVENTS, independent_units, unseen_variance, widened_variance
from .pairing import Side, number_keys

_MAX_WORK = 2**35  # Supports times shots: a minute or a few.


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
    sides = [Side(*pair, len(subsystems)) for pair in zip(records, columns, strict=True)]
    first, second = sides[0], sides[-1]
    settings = np.unique(np.concatenate([side.keys for side in sides]))
    for side in sides:
        side.index(settings)
    masks = np.array(subsystems)
    scales = 0.5 ** np.bitwise_count(masks)
    values = scales.copy()
    unmeasured, missed_gains = np.zeros((2, len(masks)))
    setting_errors, slopes = np.zeros((len(masks), len(settings))), np.zeros((len(masks), k))
    is_checked = False
    with progress_bar(2**k - 1, "Pairing shots", "support") as bar:
        for support in range(1, 2**k):
            places = [place for place in range(k) if support >> place & 1]
            paulis, count = number_keys(
                settings & np.uint64(sum(3 << 2 * place for place in places))
            )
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
                missed_gains = np.maximum(missed_gains, gains * np.sqrt(1 - share))

    # A rare group moves an overlap by up to 1, and a purity by twice its value.
    powers = 2 / len(sides)
    jumps = powers * values.clip(scales, 1)
    rare = sum(unseen_variance(jumps, independent_units(record)) for record in records)
    calibration = [powers * slopes * side.relative_errors for side in sides]
    missed = np.sqrt(IMAGINED_EVENTS * first.lumpiness * second.lumpiness) * missed_gains
    missed = missed.clip(max=np.maximum(values, 1 - values) / 2)  # Two bars then hold 0 and 1.
    unknown = np.diag(np.sqrt(rare + missed**2 + unmeasured.clip(max=1) ** 2))
    others = np.hstack([setting_errors, unknown, *calibration])
    return Products(values, [side.errors for side in sides], others)


def _check_size(k: int, shots: int) -> None:
    most = min(KEY_COLUMNS, (_MAX_WORK // shots).bit_length() - 1)
    if k > most:
        raise ValueError(
            f"{k} qubits are above the limit of {most} for {shots:,} single-copy snapshots. "
            "The Bell pairs of measure_pairs give a purity at any width."
        )


def _check_uniform(sides: list[Side], places: list[int], strict: bool) -> None:
    """Refuse Paulis without a pair, unless uniform bases let the others stand for them."""
    for side in sides:
        if strict or not has_uniform_bases(side.record, side.columns):
            qubits = brief(side.record.qubits[side.columns[place]] for place in places)
            raise ValueError(
                f"Some Paulis on qubits {qubits} lack two independent matching snapshots. That "
                "takes the default method and uniformly random bases, or a plan that covers them."
            )
