"""Sums of products of two Pauli values: Tr(rho sigma) = 2^-k sum_P Tr(rho P) Tr(sigma P).

A product is estimated without bias by a U-statistic: the mean over pairs of independent shots that
both match P. The sum goes one *support* at a time, which is the set of qubits that P acts on, so no
table of 4^k is built. Uniform bases treat all Paulis on a support alike. So if a share q of them
have a pair, their sum is divided by q, a Horvitz-Thompson weight.

An error has two parts, as in any two-stage sample. One is the noise of the shots, by the jackknife.
The other is from which Paulis have pairs, by the scatter of their products. That scatter cannot
show a large Pauli that was missed, so the rule of three allows for it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...common.parallel import progress_bar
from ...data.labels import brief
from ...data.record import Record
from ...kernels.hashing import number_keys
from ...stats.error_bars import RARE_EVENTS, Z_95, Scatter, std_error, step_of_mean
from ...stats.estimate import Estimate
from ...tally.groups import rare_event_units
from .pairing import PairedShots

_MAX_QUBITS = 20  # Their 3^20 Paulis are more than any record has pairs to match.
_QUICK_WORK = 2**25  # Supports times shots: about a second.
_MAX_WORK = 2**35  # Supports times shots: a minute or a few.


@dataclass(frozen=True)
class Products:
    """Estimates of several sums from the same shots.

    Attributes:
        values: One for each sum.
        unit_errors: For each record, the (sums, groups) contributions to their errors.
        steps: For each sum, how far one more unusual group or Pauli would move it.
        known_errors: The (sums, sources) standard errors from the settings and the calibration.
        ranges: Each sum's ``Estimate.below`` and ``above``.
    """

    values: np.ndarray
    unit_errors: list[np.ndarray]
    steps: np.ndarray
    known_errors: np.ndarray
    ranges: np.ndarray

    def estimate(self, index: int) -> Estimate:
        """One of the sums."""
        error = self.std_error(np.eye(len(self.values))[index])
        return Estimate(float(self.values[index]), error, *self.ranges[index].tolist())

    def std_error(self, slopes: Sequence[float] | np.ndarray) -> float:
        """The standard error of ``slopes @ values``, by the delta method."""
        scatters = [Scatter.of(slopes @ errors) for errors in self.unit_errors]
        known = np.square(slopes @ self.known_errors).sum()
        return float(std_error(*scatters, step=np.linalg.norm(slopes * self.steps), known=known))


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
    parts = [PairedShots(*pair, len(subsystems)) for pair in zip(records, columns, strict=True)]
    first, second = parts[0], parts[-1]
    settings = np.unique(np.concatenate([part.keys for part in parts]))
    for part in parts:
        part.index(settings)
    _check_signal(first, second, len(settings))
    masks = np.array(subsystems)
    scales = 0.5 ** np.bitwise_count(masks)
    values = scales.copy()
    unmeasured, missed_gains = np.zeros((2, len(masks)))
    setting_errors, slopes = np.zeros((len(masks), len(settings))), np.zeros((len(masks), k))
    is_checked = False
    with progress_bar(2**k - 1, "Pairing shots", "support") as bar:
        for step in range(1, 2**k):
            support = step ^ step >> 1  # Gray's code: it differs from the last in one qubit.
            places = [place for place in range(k) if support >> place & 1]
            paulis, count = number_keys(
                settings & np.uint64(sum(3 << 2 * place for place in places))
            )
            for part in parts:
                part.tally(support, paulis, count)
            totals, pairs = first.sums * second.sums, first.matches * second.matches
            if first is second:
                own_totals, own_pairs = first.own_pairs()
                totals, pairs = totals - own_totals, pairs - own_pairs
            has_pair = pairs > 0
            products = has_pair * totals / np.maximum(pairs, 1)
            share = has_pair.sum() / 3 ** len(places)
            if share < 1 and not is_checked:
                _check_uniform(parts, places, strict)
                is_checked = True
            bar.update()
            gains = scales * (masks & support == support)
            if not share:
                unmeasured += gains * 3 ** len(places)
                continue
            gains /= share * (first.factors * second.factors)[places].prod()
            values += gains * products.sum()
            slopes[:, places] += gains[:, None] * products.sum()
            for part, other in zip(parts, parts[::-1], strict=True):
                part.add_errors(other, products, pairs, gains * np.sqrt(share))
            if share < 1:
                centre = products[has_pair].mean() * (has_pair.sum() > 1)
                spread = has_pair * (products - centre) / np.sqrt(np.bincount(paulis))
                setting_errors += np.outer(gains * np.sqrt(1 - share), spread[paulis])
                missed_gains = np.maximum(missed_gains, gains * np.sqrt(1 - share))

    # A rare group moves an overlap by up to 1, and a purity by twice its value.
    powers = 2 / len(parts)
    jumps = powers * values.clip(scales, 1)
    units = [rare_event_units(p.record, p.record.independent_units, len(p.record)) for p in parts]
    rare_groups = np.linalg.norm([step_of_mean(jumps, count) for count in units], axis=0)
    missed = np.sqrt(first.typical_square * second.typical_square) * missed_gains
    whole_range = np.maximum(values, 1 - values) / Z_95  # An interval need not pass 0 and 1.
    steps = np.hypot(rare_groups, missed.clip(max=whole_range / math.sqrt(RARE_EVENTS)))
    calibration = [powers * slopes * part.relative_errors for part in parts]
    known = np.hstack([setting_errors, np.diag(unmeasured.clip(max=1)), *calibration])
    ranges = sum(part.ranges(values - scales, powers * slopes) for part in parts)
    return Products(values, [part.errors for part in parts], steps, known, np.asarray(ranges))


def _check_size(k: int, shots: int) -> None:
    most = min(_MAX_QUBITS, (_MAX_WORK // shots).bit_length() - 1)
    if k > most:
        raise ValueError(
            f"{k} qubits are above the limit of {most} for {shots:,} single-copy snapshots. "
            "The Bell pairs of measure_pairs give a purity at any width."
        )


def _check_signal(first: PairedShots, second: PairedShots, num_settings: int) -> None:
    """Refuse a long sum whose error is known to be above 1, for uniform bases.

    A Pauli of weight w has M_w = pairs / 9^w + (pairs with equal settings) / 3^w. Its product has a
    variance of about 1 / M_w whatever the state, so the sum's is 4^-k sum_w C(k, w) 3^w / M_w.
    """
    k, shots = len(first.columns), len(first.record)
    if 2**k * shots < _QUICK_WORK or not first.record.design.is_uniform(first.columns):
        return
    ours, theirs = (np.bincount(p.cell_settings, p.sizes, num_settings) for p in (first, second))
    pairs, alike = float(shots * len(second.record)), float(ours @ theirs)
    if first is second:  # A pair counts once, and its shots must be independent.
        own = float(first.sizes @ first.sizes) if first.is_grouped else shots
        pairs, alike = (pairs - own) / 2, (alike - own) / 2
    variance = sum(math.comb(k, w) * 3**w / (pairs / 9**w + alike / 3**w) for w in range(1, k + 1))
    if variance > 4**k:
        raise ValueError(
            f"On {k} qubits, these {shots:,} snapshots would give an error of about "
            f"{math.sqrt(variance / 4**k):.2g}, for a value between 0 and 1. Take fewer qubits, "
            "or many shots of each setting, or for a purity the Bell pairs of measure_pairs."
        )


def _check_uniform(parts: list[PairedShots], places: list[int], strict: bool) -> None:
    """Refuse Paulis without a pair, unless uniform bases let the others stand for them."""
    for part in parts:
        if strict or not part.record.design.is_uniform(part.columns):
            qubits = brief(part.record.qubits[part.columns[place]] for place in places)
            raise ValueError(
                f"Some Paulis on qubits {qubits} lack two independent matching snapshots. That "
                "takes the default method and uniformly random bases, or a plan that covers them."
            )
