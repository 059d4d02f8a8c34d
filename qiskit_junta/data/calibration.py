"""Readout calibration, which travels with a record."""

from dataclasses import dataclass

import numpy as np

from ..common.checks import check_count


@dataclass(frozen=True)
class Calibration:
    """How often twirled readout misreported each qubit, in independent shots of a known state.

    Twirled readout shrinks a qubit's signal by ``1 - 2 flips / shots``, which estimators undo.

    Args:
        flips: The number of wrong outcomes, for each measured qubit in the record's column order.
        shots: The number of calibration shots.

    >>> Calibration(flips=(50, 0), shots=1000).factors
    array([0.9, 1. ])
    """

    flips: tuple[int, ...]
    shots: int

    def __post_init__(self) -> None:
        shots = check_count("shots", self.shots)
        flips = tuple(check_count("Each of flips", count, least=0) for count in self.flips)
        if max(flips, default=0) > shots:
            raise ValueError(f"flips holds {max(flips)}, more than the {shots} calibration shots.")
        object.__setattr__(self, "flips", flips)
        object.__setattr__(self, "shots", shots)

    @property
    def factors(self) -> np.ndarray:
        """Each qubit's shrink factor: 1 for perfect readout, 0 for a coin toss."""
        return 1 - 2 * np.array(self.flips) / self.shots

    @property
    def std_errors(self) -> np.ndarray:
        """Standard errors of the factors, by Laplace's rule so that none is zero."""
        rate = (np.array(self.flips) + 1) / (self.shots + 2)
        return 2 * np.sqrt(rate * (1 - rate) / self.shots)

    @property
    def dead(self) -> np.ndarray:
        """Whether each factor is within five standard errors of zero, or below: never divide."""
        return self.factors < 5 * self.std_errors

    def intervals(self, delta: float) -> tuple[np.ndarray, np.ndarray]:
        """The ends of each factor's Clopper-Pearson interval, which misses with chance delta."""
        from scipy.special import betaincinv

        def least_rate(events: np.ndarray) -> np.ndarray:
            return (events > 0) * betaincinv(events.clip(1), self.shots - events + 1, delta / 2)

        flips = np.array(self.flips)
        return 2 * least_rate(self.shots - flips) - 1, 1 - 2 * least_rate(flips)

    def __add__(self, other: "Calibration") -> "Calibration":
        """Two calibrations of the same readout, as one."""
        flips = tuple(a + b for a, b in zip(self.flips, other.flips, strict=True))
        return Calibration(flips, self.shots + other.shots)
