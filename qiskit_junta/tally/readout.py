"""How readout error shrinks a record's signal. Estimators reach the calibration through this.

In a sum of records, each *part* has its own factors. A Pauli's mean sign is then shrunk by the
average, over the shots that match it, of their parts' products of factors.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..common import planes
from ..data.calibration import Calibration
from ..data.merged import MergedCalibration, part_of, parts_of
from ..data.record import R, Record
from ..paulis.table import PauliTable, alphabet_of
from ..paulis.transforms import outer
from .groups import ranked_shots

_LEVELLING_SEED = 0x6C6576656C  # Fixed, so that a record always gives the same result.


@dataclass(frozen=True, eq=False)
class Readout:
    """A record's calibration over all of its columns. Uncalibrated ones count as perfect.

    Attributes:
        record: The record.
        part_factors: The (parts, columns) factors by which signals are shrunk.
        part_errors: Their standard errors over themselves; 0 for a dead column.
        dead: Whether a column shows no signal in some part. Nothing may be divided by its factor.
    """

    record: Record
    part_factors: np.ndarray
    part_errors: np.ndarray
    dead: np.ndarray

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
        if not self.is_merged:
            return [self.record]
        return [self.record[self.part_of == part] for part in range(len(self.part_factors))]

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

        Each fails with chance ``delta``. A Pauli's shrink is off by at most the product of its
        columns' ``1 +- bound``.
        """
        bounds = np.zeros(self.part_factors.shape)
        measured = slice(self.record.num_inputs, None)
        for part, calibration in enumerate(parts_of(self.record.calibration)):
            factors = calibration.factors
            reach = abs(calibration.intervals(delta / len(bounds)) - factors).max(axis=0)
            np.divide(reach, factors, out=bounds[part, measured], where=~self.dead[measured])
        return bounds.max(axis=0)

    def shrinks(self, paulis: PauliTable) -> np.ndarray:
        """The factor by which each Pauli's mean sign is shrunk."""
        return self._shrinks_by_part(paulis).sum(axis=0)

    def dense_shrinks(self, columns: Sequence[int]) -> np.ndarray:
        """``shrinks`` of every Pauli on these columns, indexed as in ``transforms``."""
        from .marginal import Marginal

        num_bases = alphabet_of(self.record).num_bases
        products = (
            outer([np.array([1] + [factor] * num_bases) for factor in factors])
            for factors in self.part_factors[:, list(columns)]
        )
        if not self.is_merged:
            return next(products)
        matches = np.array([Marginal(part, columns).matches for part in self.parts])
        return (self._shares(matches) * list(products)).sum(axis=0)

    def shrink_errors(self, paulis: PauliTable) -> np.ndarray:
        """The standard error of each of ``shrinks``, over that shrink."""
        variances = np.array([paulis.total(errors**2) for errors in self.part_errors])
        return np.sqrt((self._signal_shares(paulis) ** 2 * variances).sum(axis=0))

    def sum_variance(self, paulis: PauliTable, terms: np.ndarray) -> float:
        """The variance that the calibration's error gives a sum of calibrated ``terms``.

        Each is a Pauli's value times its coefficient. A column's factor is shared by all of its.
        """
        width = self.record.num_qubits
        shares = self._signal_shares(paulis)
        slopes = np.array([paulis.column_totals(terms * share, width) for share in shares])
        return float(np.square(slopes * self.part_errors).sum())

    def _shrinks_by_part(self, paulis: PauliTable) -> np.ndarray:
        """The (parts, Paulis) products of factors, times each part's share of the matches."""
        from .terms import moments

        products = np.array([paulis.product(factors) for factors in self.part_factors])
        if not self.is_merged:
            return products
        matches = np.array([moments(part, paulis).matches for part in self.parts])
        return self._shares(matches) * products

    def _signal_shares(self, paulis: PauliTable) -> np.ndarray:
        """How much of each Pauli's signal comes from each part."""
        if not self.is_merged:
            return np.ones((1, len(paulis)))
        by_part = self._shrinks_by_part(paulis)
        return by_part / by_part.sum(axis=0)

    def _shares(self, matches: np.ndarray) -> np.ndarray:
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
    return Readout(record, factors, errors, dead)


def dead_qubits(record: Record) -> tuple[int, ...]:
    """The labels of the columns that show no signal."""
    return tuple(record.qubits[column] for column in np.flatnonzero(readout(record).dead))


def levelled(record: R) -> R:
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
    common = Calibration(tuple(flips), shots, tuple(drift))

    rng = np.random.default_rng(_LEVELLING_SEED)
    ranks = ranked_shots(record).argsort()  # The order of the shots in a group must not matter.
    data = planes.select(record.planes, range(record.num_qubits))
    for place in np.flatnonzero(~merged.dead):
        chances = (1 - common.factors[place] / factors[:, place]) / 2
        flipped = rng.random(len(record))[ranks] < chances[merged.part_of]
        packed = np.packbits(flipped, bitorder="little")
        data[record.num_inputs + place, -1].view(np.uint8)[: len(packed)] ^= packed
    return record.from_planes(
        data,
        len(record),
        qubits=record.qubits,
        num_inputs=record.num_inputs,
        groups=record.groups,
        calibration=common,
        provenance=record.provenance,
    )
