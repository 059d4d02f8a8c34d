"""Readout calibration, which travels with a record."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..common.checks import check_count
from ..stats.error_bars import RARE_EVENTS

# A factor must stand this many standard errors above 0, or dividing by it gives heavy tails.
_ALIVE_SIGMAS = 5
# The chance that a steady qubit's rounds are taken for a trend: about one qubit in six devices.
_DRIFT_LEVEL = 1e-3
_COUNTLESS = 10**12  # So many shots leave a factor no error that matters.


@dataclass(frozen=True)
class Calibration:
    """How often twirled readout misreported each qubit, in independent shots of a known state.

    Twirled readout shrinks a qubit's signal by ``1 - 2 flips / shots``, which estimators undo. A
    flip may also come from a qubit that started in 1, and no experiment tells the two apart. So
    intervals, bounds and proofs hold for any split, unless ``preparation_error`` states it.

    Args:
        flips: The number of wrong outcomes, for each measured qubit in the record's column order.
        shots: The number of calibration shots.
        drift: How far each factor strayed from its mean during the run; by default not at all.
            ``from_rounds`` finds it.
        preparation_error: The chance that a qubit starts in 1, for all qubits or for each.
        added_noise: Factors by which the outcomes were shrunk on purpose, after they were read.

    >>> Calibration(flips=(50, 0), shots=1000).factors
    array([0.9, 1. ])
    """

    flips: tuple[int, ...]
    shots: int
    drift: tuple[float, ...] = field(default=(), repr=False)
    preparation_error: Any = field(default=None, repr=False, kw_only=True)
    added_noise: tuple[float, ...] = field(default=(), repr=False, kw_only=True)

    def __post_init__(self) -> None:
        shots = check_count("shots", self.shots)
        flips = tuple(check_count("Each of flips", count, least=0) for count in self.flips)
        if max(flips, default=0) > shots:
            raise ValueError(f"flips holds {max(flips)}, more than the {shots} calibration shots.")
        drift = tuple(map(float, self.drift)) or (0.0,) * len(flips)
        if len(drift) != len(flips) or not all(0 <= each < np.inf for each in drift):
            raise ValueError(
                f"drift must hold a number of at least 0 for each of {len(flips)} qubits."
            )
        vars(self).update(
            flips=flips,
            shots=shots,
            drift=drift,
            preparation_error=_chances(self.preparation_error, len(flips)),
            added_noise=tuple(map(float, self.added_noise)) or (1.0,) * len(flips),
        )

    @classmethod
    def perfect(cls, num_qubits: int) -> "Calibration":
        """That of a readout which is taken to make no error."""
        return cls((0,) * num_qubits, _COUNTLESS, preparation_error=0)

    @classmethod
    def from_rounds(cls, rounds: Iterable["Calibration"]) -> "Calibration":
        """Calibrations that were spread through one run, as one that allows for their drift.

        Where a qubit's rounds clearly disagree, its errors and intervals reach to the farthest
        round. Elsewhere they grow only by the scatter that shot noise leaves unexplained.

        >>> early, late = Calibration((200, 100), 10_000), Calibration((400, 100), 10_000)
        >>> Calibration.from_rounds([early, late]).std_errors.round(3)
        array([0.01 , 0.001])
        """
        from scipy.special import chdtrc

        rounds = list(rounds)
        if not rounds or not all(isinstance(each, Calibration) for each in rounds):
            raise ValueError("from_rounds takes a list of one or more Calibration objects.")
        pooled = sum(rounds[1:], rounds[0])
        if len(rounds) == 1:
            return pooled
        shares = np.array([each.shots for each in rounds]) / pooled.shots
        departures = np.array([each.factors for each in rounds]) - pooled.factors
        chi_square, freedom = shares @ (departures / pooled.shot_noise) ** 2, len(rounds) - 1
        unexplained = pooled.shot_noise * np.sqrt((chi_square / freedom - 1).clip(0))
        drifting = chdtrc(freedom, chi_square) < _DRIFT_LEVEL
        drift = np.where(drifting, abs(departures).max(axis=0), 2 * unexplained)
        return replace(pooled, drift=tuple(drift + pooled.drift))

    @property
    def num_qubits(self) -> int:
        """How many qubits it covers."""
        return len(self.flips)

    @property
    def factors(self) -> np.ndarray:
        """Each qubit's shrink factor: 1 for perfect readout, 0 for a coin toss."""
        return self._seen * self._scales

    @property
    def start_factors(self) -> np.ndarray:
        """How much of each factor may be due to the start and not the readout: 1 for none."""
        return self._seen if self.preparation_error is None else np.ones(self.num_qubits)

    @property
    def _seen(self) -> np.ndarray:
        return 1 - 2 * np.array(self.flips) / self.shots

    @property
    def _scales(self) -> np.ndarray:
        return np.array(self.added_noise) / (1 - 2 * np.array(self.preparation_error or 0))

    @property
    def shot_noise(self) -> np.ndarray:
        """The factors' standard errors without drift. None is zero."""
        rate = (np.array(self.flips) + RARE_EVENTS) / (self.shots + 2 * RARE_EVENTS)
        return 2 * np.sqrt(rate * (1 - rate) / self.shots) * self._scales

    @property
    def std_errors(self) -> np.ndarray:
        """Standard errors of the factors. Two of them cover the drift."""
        return np.hypot(self.shot_noise, np.array(self.drift) / 2)

    @property
    def dead(self) -> np.ndarray:
        """Whether each factor is within five times its shot noise of 0, or below: never divide."""
        return self.factors < _ALIVE_SIGMAS * self.shot_noise

    def intervals(self, delta: float) -> tuple[np.ndarray, np.ndarray]:
        """The ends of each factor's Clopper-Pearson interval, widened by the drift.

        Without drift, each misses with chance ``delta``.
        """
        from scipy.special import betaincinv

        def least_rate(events: np.ndarray) -> np.ndarray:
            return (events > 0) * betaincinv(events.clip(1), self.shots - events + 1, delta / 2)

        flips = np.array(self.flips)
        low, high = 2 * least_rate(self.shots - flips) - 1, 1 - 2 * least_rate(flips)
        low, high = (low - self.drift).clip(min=-1), (high + self.drift).clip(max=1)
        return low * self._scales, high * self._scales

    def select(self, places: Sequence[int]) -> "Calibration":
        """The calibration of the qubits at these places in ``flips``."""
        by_qubit = {name: value for name, value in vars(self).items() if isinstance(value, tuple)}
        chosen: dict[str, Any] = {
            name: tuple(value[place] for place in places) for name, value in by_qubit.items()
        }
        return replace(self, **chosen)

    def __add__(self, other: "Calibration") -> "Calibration":
        """Two calibrations of the same readout, as one."""
        if other.num_qubits != self.num_qubits:
            raise ValueError(
                f"Cannot pool calibrations of {self.num_qubits} and {other.num_qubits} qubits."
            )
        flips = tuple(np.add(self.flips, other.flips))
        drift = tuple(np.maximum(self.drift, other.drift))
        stated = (
            self.preparation_error if self.preparation_error == other.preparation_error else None
        )
        if self.added_noise != other.added_noise:
            raise ValueError("Cannot pool calibrations whose outcomes were shrunk differently.")
        shots = self.shots + other.shots
        return replace(self, flips=flips, shots=shots, drift=drift, preparation_error=stated)


def _chances(given: Any, num_qubits: int) -> tuple[float, ...] | None:
    if given is None:
        return None
    chances = np.ravel(given)
    is_valid = chances.dtype.kind in "iuf" and ((chances >= 0) & (chances < 0.5)).all()
    if not is_valid or len(chances) not in (1, num_qubits):
        raise ValueError(
            f"preparation_error must be a chance below 0.5, or one for each of {num_qubits} "
            f"qubits, not {given!r}."
        )
    return tuple(np.broadcast_to(chances, num_qubits).astype(float).tolist())
