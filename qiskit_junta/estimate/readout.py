"""How readout error shrinks a record's signal, column by column."""

from dataclasses import dataclass

import numpy as np

from ..data.calibration import Calibration
from ..data.paulis import PauliTable
from ..data.record import Record


@dataclass(frozen=True)
class Readout:
    """A record's calibration over all of its columns. Uncalibrated ones count as perfect.

    Attributes:
        factors: The factor by which each column's signal is shrunk.
        std_errors: Their standard errors.
        dead: Whether a column shows no signal. Nothing may be divided by its factor.
        calibration: What these come from. It covers the last columns: not a channel's inputs.
    """

    factors: np.ndarray
    std_errors: np.ndarray
    dead: np.ndarray
    calibration: Calibration | None

    @property
    def live(self) -> list[int]:
        """The columns that are not dead."""
        return np.flatnonzero(~self.dead).tolist()

    @property
    def relative_errors(self) -> np.ndarray:
        """The standard error of each factor, over that factor; 0 for a dead column."""
        zeros = np.zeros(len(self.factors))
        return np.divide(self.std_errors, self.factors, out=zeros, where=~self.dead)

    def shrinks(self, paulis: PauliTable) -> np.ndarray:
        """The factor by which each Pauli's signal is shrunk."""
        return paulis.product(self.factors)

    def relative_bounds(self, delta: float) -> np.ndarray:
        """How far each factor may be off, as a fraction of it. Each fails with chance ``delta``."""
        bounds = np.zeros(len(self.factors))
        if self.calibration is not None:
            factors = self.calibration.factors
            reach = abs(self.calibration.intervals(delta) - factors).max(axis=0)
            np.divide(reach, factors, out=bounds[-len(factors) :], where=~self.calibration.dead)
        return bounds


def readout(record: Record) -> Readout:
    """The readout of each column of a record."""
    size, measured = record.num_qubits, slice(record.num_inputs, None)
    factors, std_errors, dead = np.ones(size), np.zeros(size), np.zeros(size, bool)
    calibration = record.calibration
    if calibration is not None:
        factors[measured] = calibration.factors
        std_errors[measured] = calibration.std_errors
        dead[measured] = calibration.dead
    return Readout(factors, std_errors, dead, calibration)


def dead_qubits(record: Record) -> tuple[int, ...]:
    """The labels of the columns that show no signal."""
    return tuple(record.qubits[column] for column in np.flatnonzero(readout(record).dead))
