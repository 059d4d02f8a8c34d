"""How readout error shrinks a record's signal. Estimators reach the calibration through this.

In a sum of records, each *part* has its own factors. A Pauli's mean sign is then shrunk by the
average, over the shots that match it, of their parts' products of factors.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..common import planes
from ..common.lookup import find
from ..common.randomness import fixed_rng
from ..data.calibration import Calibration
from ..data.merged import MergedCalibration, part_of, parts_of
from ..data.record import R, Record, split_by
from ..kernels.hashing import ranked_by_content
from ..paulis.table import PauliTable
from .terms import Tally, moments


@dataclass(frozen=True, eq=False)
class Readout:
    """A record's calibration over all of its columns. Uncalibrated ones count as perfect.

    Attributes:
        record: The record.
        part_factors: The (parts, columns) factors by which signals are shrunk.
        part_errors: Their standard errors over themselves; 0 for a dead column.
        dead: Whether a column shows no signal in some part. Nothing may be divided by its factor.
        start_factors: For each column, the least factor s by which preparation error may have
            shrunk its signal in the calibration. It is 1 if that error is known. An output's true
            readout factor is up to 1 / s times the calibrated one. An input that is also an output
            was prepared with its signal shrunk by up to s.
    """

    record: Record
    part_factors: np.ndarray
    part_errors: np.ndarray
    dead: np.ndarray
    start_factors: np.ndarray

    @property
    def is_merged(self) -> bool:
        """Whether there are several parts, so that no product of ``factors`` is a shrink."""
        return len(self.part_factors) > 1

    @property
    def part_of(self) -> np.ndarray:
        """Each shot's part."""
        return part_of(self.record.calibration, len(self.record))

    @cached_property
    def parts(self) -> list[Record]:
        """Each part's shots, as a record with a plain calibration."""
        return split_by(self.record, self.part_of) if self.is_merged else [self.record]

    @property
    def live(self) -> list[int]:
        """The columns that are not dead."""
        return np.flatnonzero(~self.dead).tolist()

    @property
    def factors(self) -> np.ndarray:
        """Each column's least factor in any part. Their product is at most any Pauli's shrink."""
        return self.part_factors.min(axis=0)

    @property
    def relative_errors(self) -> np.ndarray:
        """Each column's largest relative error in any part."""
        return self.part_errors.max(axis=0)

    @property
    def std_errors(self) -> np.ndarray:
        """Standard errors of ``factors``; 0 for a dead column."""
        return self.relative_errors * self.factors

    def relative_bounds(self, delta: float) -> np.ndarray:
        """How far each column's factor may be off in any part, as a fraction of it.

        These are Clopper-Pearson intervals, and each fails with chance ``delta``. A Pauli's shrink
        is off by at most the product of its columns' ``1 +- bound``.
        """
        bounds = np.zeros(self.part_factors.shape)
        measured = slice(self.record.num_inputs, None)
        for part, calibration in enumerate(parts_of(self.record.calibration)):
            factors = calibration.factors
            reach = abs(calibration.intervals(delta / len(bounds)) - factors).max(axis=0)
            np.divide(reach, factors, out=bounds[part, measured], where=~self.dead[measured])
        return bounds.max(axis=0)

    def shrinks(self, paulis: PauliTable) -> np.ndarray:
        """The factor by which each Pauli's mean sign is shrunk: the product of its columns'."""
        return self._shrinks_by_part(paulis).sum(axis=0)

    def shrink_errors(self, paulis: PauliTable) -> np.ndarray:
        """The relative error of each of ``shrinks``: its columns' ones, added in quadrature."""
        variances = np.array([paulis.total(errors**2) for errors in self.part_errors])
        return np.sqrt((self._signal_shares(paulis) ** 2 * variances).sum(axis=0))

    def sum_variance(self, paulis: PauliTable, terms: np.ndarray) -> float:
        """The variance that the calibration's error gives a sum of calibrated ``terms``.

        Each term is a Pauli's value times its coefficient. By the delta method, the variance is the
        sum over columns of (relative error * total of the terms that touch the column)^2.
        """
        width = self.record.num_qubits
        shares = self._signal_shares(paulis)
        slopes = np.array([paulis.column_totals(terms * share, width) for share in shares])
        return float(np.square(slopes * self.part_errors).sum())

    @property
    def is_split_known(self) -> bool:
        """Whether no part of the calibrated error may be preparation error."""
        return bool((self.start_factors == 1).all())

    def truth_ratios(self, paulis: PauliTable) -> tuple[np.ndarray, np.ndarray]:
        """The least and the most that each Pauli's true value is, over its calibrated one."""
        return truth_ratios(paulis, self.start_factors, self.record.num_inputs)

    def term_ranges(self, paulis: PauliTable, terms: np.ndarray) -> np.ndarray:
        """How far below and above these calibrated terms the truth can be, as two rows."""
        if self.is_split_known:
            return np.zeros((2, len(terms)))
        ends = terms * (np.array(self.truth_ratios(paulis)) - 1)
        return abs(np.array([ends.min(axis=0), ends.max(axis=0)]))

    def polynomial_range(self, total: float, slopes: np.ndarray) -> np.ndarray:
        """The same for a sum of products of terms, from its slope in each column's log factor.

        If all products are positive, by Jensen's inequality they shrink together by no more than
        exp(sum of slope * ln s / total).
        """
        is_input = np.arange(self.record.num_qubits) < self.record.num_inputs
        changes = slopes * np.log(self.start_factors) * np.where(is_input, -1, 1)
        scale = max(abs(total), abs(slopes).max(initial=0) / 2)
        if not scale:
            return np.zeros(2)
        return scale * abs(
            np.expm1([changes.clip(max=0).sum() / scale, changes.clip(0).sum() / scale])
        )

    def _shrinks_by_part(self, paulis: PauliTable) -> np.ndarray:
        """The (parts, Paulis) products of factors, times each part's share of the matches."""
        products = np.array([paulis.product(factors) for factors in self.part_factors])
        if not self.is_merged:
            return products
        matches = np.array([moments(part, paulis).matches for part in self.parts])
        return self.match_shares(matches) * products

    def _signal_shares(self, paulis: PauliTable) -> np.ndarray:
        """How much of each Pauli's signal comes from each part."""
        if not self.is_merged:
            return np.ones((1, len(paulis)))
        by_part = self._shrinks_by_part(paulis)
        return by_part / by_part.sum(axis=0)

    def match_shares(self, matches: np.ndarray) -> np.ndarray:
        """Each part's fraction of a Pauli's matches, or of all shots if it has no match."""
        sizes = np.array([len(part) for part in self.parts])
        weights = np.where(matches.any(axis=0), matches, sizes[:, None])
        return weights / weights.sum(axis=0)


def readout(record: Record) -> Readout:
    """The readout of each column of a record."""
    calibrations = parts_of(record.calibration)
    shape = (max(len(calibrations), 1), record.num_qubits)
    factors, std_errors, dead = np.ones(shape), np.zeros(shape), np.zeros(record.num_qubits, bool)
    measured = slice(record.num_inputs, None)
    for part, calibration in enumerate(calibrations):
        factors[part, measured] = calibration.factors
        std_errors[part, measured] = calibration.std_errors
        dead[measured] |= calibration.dead
    errors = np.divide(std_errors, factors, out=np.zeros(shape), where=~dead)
    starts = np.ones(record.num_qubits)
    if calibrations:
        least = np.min([calibration.start_factors for calibration in calibrations], axis=0)
        least = np.append(np.where(dead[measured], 1, least), 1)
        starts = least[find(record.qubits, record.qubits[measured])]
    return Readout(record, factors, errors, dead, starts)


def truth_ratios(
    paulis: PauliTable, start_factors: np.ndarray, num_inputs: int
) -> tuple[np.ndarray, np.ndarray]:
    """prod s over each Pauli's measured columns, and 1 / prod s over its inputs."""
    is_input = np.arange(len(start_factors)) < num_inputs
    least = paulis.product(np.where(is_input, 1, start_factors))
    return least, 1 / paulis.product(np.where(is_input, start_factors, 1))


def dead_qubits(record: Record) -> tuple[int, ...]:
    """The labels of the columns that show no signal."""
    return tuple(record.qubits[column] for column in np.flatnonzero(readout(record).dead))


def with_common_readout(record: R) -> R:
    """A record whose shots all have one readout, for methods that need a factor for each qubit.

    In a sum of records, bits are flipped at random until each qubit reads as badly in every part as
    in its worst. Without that, qubits that both read worse in one part would seem correlated. Any
    other record comes back as it is.
    """
    merged = record.calibration
    if not isinstance(merged, MergedCalibration):
        return record
    factors = np.array([part.factors for part in merged.parts])
    # As few shots as the smallest calibration had make errors at least as wide as any part's.
    shots = min(part.shots for part in merged.parts)
    flips = np.ceil(shots * (1 - factors.min(axis=0)) / 2).astype(int)
    flips[merged.dead] = (shots + 1) // 2
    drift = np.max([part.drift for part in merged.parts], axis=0)
    is_stated = all(part.preparation_error is not None for part in merged.parts)
    common = Calibration(
        tuple(flips), shots, tuple(drift), preparation_error=0 if is_stated else None
    )

    rng = fixed_rng("common readout")
    # The order of the shots in a group must not matter.
    ranks = ranked_by_content(record.planes, record.group_numbers()).argsort()
    data = planes.select(record.planes, range(record.num_qubits))
    for place in np.flatnonzero(~merged.dead):
        chances = (1 - common.factors[place] / factors[:, place]) / 2
        flipped = rng.random(len(record))[ranks] < chances[merged.part_of]
        planes.flip(data[record.num_inputs + place, -1], flipped)
    return record.changed(data, len(record), calibration=common)


def calibrate(record: Record, paulis: PauliTable, raw: Tally) -> tuple[np.ndarray, np.ndarray]:
    """Values and standard errors with the readout undone. No Pauli may touch a dead column.

    A mean sign m that readout shrinks by f gives the value m / f. By the delta method, its variance
    is (var m + m^2 var f / f^2) / f^2.
    """
    if record.calibration is None:
        return raw.means, raw.std_errors
    columns = readout(record)
    shrinks = columns.shrinks(paulis)
    spread = columns.shrink_errors(paulis)
    return raw.means / shrinks, np.hypot(raw.std_errors, raw.means * spread) / shrinks


def check_alive(record: Record, columns: np.ndarray) -> None:
    """Refuse columns whose readout shows no signal. -1 is padding."""
    calibrated = readout(record)
    if not calibrated.dead.any():
        return
    touched = columns[np.append(calibrated.dead, False)[columns]]
    if len(touched):
        raise ValueError(
            f"Qubit {record.qubits[touched[0]]} is dead: its readout factor of "
            f"{calibrated.factors[touched[0]]:.3g} cannot be told from 0. "
            "Leave it out, or use record.raw for uncorrected values."
        )


def as_read(record: R) -> R:
    """Without its calibration, unless the preparation error is known.

    A calibration also undoes preparation error, which could make a separable state look entangled.
    """
    return record if readout(record).is_split_known else record.raw
