"""A value with its error bar."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ..common.checks import check_fraction
from ..common.display import and_more
from ..io.results import Fields, Saved

_MOST_SHOWN = 6


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Estimate(Saved):
    """A value with its standard error: floats for one quantity, arrays for a list.

    It takes ``+``, ``-``, ``*`` and ``/`` with numbers and other estimates, and powers. Errors are
    carried to first order, taking the two sides as independent: as from different records. For
    terms of one record, give their sum to ``expectation``. A list's entries are ``estimate[i]``.

    Attributes:
        value: The estimate. With a calibration, it takes all of the calibrated error for readout's.
        std_error: Its standard error.
        below: How much lower the truth can be, if that error is partly in the qubits' start,
        above: and how much higher. ``interval`` includes both.

    >>> Estimate(0.5, 0.03) - 2 * Estimate(0.1, 0.02)
    Estimate(0.3 +- 0.05)
    """

    value: Any
    std_error: Any

    below: ClassVar[Any] = 0.0
    above: ClassVar[Any] = 0.0
    cause: ClassVar[str] = "preparation error"  # Of those two, as printed.

    stored_fields = ("value", "std_error", "below", "above")
    __array_ufunc__ = None  # NumPy then leaves ``array * estimate`` to this class.

    def __init__(self, value: Any, std_error: Any, below: Any = 0.0, above: Any = 0.0) -> None:
        vars(self).update(value=value, std_error=std_error, below=below, above=above)

    @classmethod
    def from_stored(cls, fields: Fields) -> Self:
        if not all(isinstance(part, int | float | np.ndarray) for part in fields.values()):
            raise ValueError("an estimate holds something other than numbers")
        return super().from_stored(fields)

    def interval(self, confidence: float = 0.95) -> tuple[Any, Any]:
        """The ends of the normal confidence interval, widened by ``below`` and ``above``."""
        width = NormalDist().inv_cdf((1 + check_fraction("confidence", confidence)) / 2)
        reach = width * self.std_error
        return self.value - self.below - reach, self.value + self.above + reach

    def __getitem__(self, index: Any) -> "Estimate":
        return _estimate(*(part[index] for part in self._parts))

    def __iter__(self) -> Iterator["Estimate"]:
        return map(_estimate, *self._parts)

    def __add__(self, other: "Estimate | ArrayLike") -> "Estimate":
        other = _as_estimate(other)
        return self._combine(other, self.value + other.value, 1, 1)

    def __sub__(self, other: "Estimate | ArrayLike") -> "Estimate":
        other = _as_estimate(other)
        return self._combine(other, self.value - other.value, 1, -1)

    def __mul__(self, other: "Estimate | ArrayLike") -> "Estimate":
        other = _as_estimate(other)
        return self._combine(other, self.value * other.value, other.value, self.value)

    def __truediv__(self, other: "Estimate | ArrayLike") -> "Estimate":
        other = _as_estimate(other)
        ratio = self.value / other.value
        return self._combine(other, ratio, 1 / other.value, -ratio / other.value)

    def __pow__(self, power: float) -> "Estimate":
        slope = power * np.float_power(self.value, power - 1)
        return self._combine(_as_estimate(0), np.float_power(self.value, power), slope, 0)

    def __neg__(self) -> "Estimate":
        return self * -1

    __radd__, __rmul__ = __add__, __mul__

    def __rsub__(self, other: ArrayLike) -> "Estimate":
        return _as_estimate(other) - self

    def __rtruediv__(self, other: ArrayLike) -> "Estimate":
        return _as_estimate(other) / self

    def _combine(
        self, other: "Estimate", value: ArrayLike, slope: ArrayLike, other_slope: ArrayLike
    ) -> "Estimate":
        """The delta method: variance = (slope * std_error)^2, added over the two operands."""
        mine, theirs = slope * self.std_error, other_slope * other.std_error
        if other is self:
            return _estimate(value, abs(mine + theirs), *self._range(np.add(slope, other_slope)))
        ranges = map(np.add, self._range(slope), other._range(other_slope))
        return _estimate(value, np.hypot(mine, theirs), *ranges)

    def _range(self, slope: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """``below`` and ``above`` of a multiple."""
        down, up = np.multiply(slope, -self.below), np.multiply(slope, self.above)
        return abs(np.minimum(down, up)), abs(np.maximum(down, up))

    @property
    def _parts(self) -> tuple[np.ndarray, ...]:
        return np.broadcast_arrays(self.value, self.std_error, self.below, self.above)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Estimate) and all(map(np.array_equal, self._parts, other._parts))

    def __repr__(self) -> str:
        rows = np.reshape(self._parts, (4, -1)).T
        entries = (
            f"{value:.6g} +- {error:.2g}{preparation_note(below, above, self.cause)}"
            for value, error, below, above in rows[:_MOST_SHOWN]
        )
        text = ", ".join(and_more(entries, len(rows)))
        return f"Estimate([{text}])" if np.ndim(self.value) else f"Estimate({text})"


def _as_estimate(other: Estimate | ArrayLike) -> Estimate:
    if isinstance(other, Estimate):
        return other
    exact = np.asarray(other)
    if exact.dtype.kind not in "biuf":
        raise TypeError(f"An Estimate combines with real numbers, not {type(other).__name__}.")
    return _estimate(exact, np.zeros(exact.shape))


def _estimate(*parts: ArrayLike) -> Estimate:
    """Floats for one quantity, and arrays of one shape for several."""
    table = np.array(np.broadcast_arrays(*parts), float)
    return Estimate(*(table if table.ndim > 1 else table.tolist()))


def preparation_note(below: float, above: float, cause: str = Estimate.cause) -> str:
    """What follows a printed value whose truth depends on how its qubits started."""
    return f" (-{below:.2g} to +{above:.2g} for {cause})" if below or above else ""
