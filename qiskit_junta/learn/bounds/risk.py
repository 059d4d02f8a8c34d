"""How one error bound divides its chance of failing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...data.record import Record
from ...paulis.table import PauliTable
from ...stats.shares import CALIBRATION
from ...tally.readout import Readout, readout


@dataclass(frozen=True)
class Risk:
    """The chance that a bound may take on any one set of columns.

    Attributes:
        nats: Minus the logarithm of the chance that is left for the shots.
        drift: The fraction by which each column's readout factor may be off.
        readout: The record's, which says how much of its error may be the start's.
    """

    nats: float
    drift: np.ndarray
    readout: Readout

    @classmethod
    def of(cls, record: Record, delta: float, size: int, num_sets: int = 1) -> "Risk":
        """For bounds on ``num_sets`` sets of ``size`` columns, which all hold but for ``delta``."""
        for_readout = 0 if record.calibration is None else delta * CALIBRATION
        num_factors = max(min(size * num_sets, record.num_qubits), 1)
        drift = readout(record).relative_bounds(for_readout / num_factors)
        return cls(math.log(num_sets) - math.log(delta - for_readout), drift, readout(record))

    def exponent(self, part: float) -> float:
        """The t for which exp(-t) is this part of the chance."""
        return self.nats - math.log(part)

    def with_preparation(self, radius: float, columns: Sequence[int], centre: np.ndarray) -> float:
        """Widen a ball about calibrated values, for an error that may be the start's.

        If each true value is r_P times its calibrated one, the radius grows to
        max(r) radius + |(r - 1) centre|.
        """
        if self.readout.is_split_known:
            return radius
        paulis = PauliTable.from_indices(np.arange(len(centre)), columns)
        _, most = self.readout.truth_ratios(paulis)
        moved = self.readout.term_ranges(paulis, centre).max(axis=0)
        return float(most.max() * radius + np.linalg.norm(moved))
