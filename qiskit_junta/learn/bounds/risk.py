"""How one error bound divides its chance of failing."""

import math
from dataclasses import dataclass

import numpy as np

from ...data.record import Record
from ...stats.shares import CALIBRATION
from ...tally.readout import readout


@dataclass(frozen=True)
class Risk:
    """The chance that a bound may take on any one set of columns.

    Attributes:
        nats: Minus the logarithm of the chance that is left for the shots.
        drift: The fraction by which each column's readout factor may be off.
    """

    nats: float
    drift: np.ndarray

    @classmethod
    def of(cls, record: Record, delta: float, size: int, num_sets: int = 1) -> "Risk":
        """For bounds on ``num_sets`` sets of ``size`` columns, which all hold but for ``delta``."""
        for_readout = 0 if record.calibration is None else delta * CALIBRATION
        num_factors = max(min(size * num_sets, record.num_qubits), 1)
        drift = readout(record).relative_bounds(for_readout / num_factors)
        return cls(math.log(num_sets) - math.log(delta - for_readout), drift)

    def exponent(self, part: float) -> float:
        """The t for which exp(-t) is this part of the chance."""
        return self.nats - math.log(part)
