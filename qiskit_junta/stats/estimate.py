"""A value with its error bar."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..common.checks import check_fraction
from ..common.display import and_more
from ..io.results import Saved

_MOST_SHOWN = 6


@dataclass(frozen=True, eq=False, repr=False)
class Estimate(Saved):
    """A value with its standard error: floats for one quantity, arrays for a list.

    It takes ``+``, ``-``, ``*`` and ``/`` with numbers and other estimates, and powers. Errors are
    carried to first order, taking the two sides as independent: as from different records. For
    terms of one record, give their sum to ``expectation``. A list's entries are ``estimate[i]``.

    >>> Estimate(0.5, 0.03) - 2 * Estimate(0.1, 0.02)
    Estimate(0.3 +- 0.05)
    """

    value: Any
    std_error: Any

    stored_fields = ("value", "std_error")
    __array_ufunc__ = None  # NumPy then leaves ``array * estimate`` to this class.

    def interval(self, confidence: float = 0.95) -> tuple[Any, Any]:
        """The ends of the normal confidence interval."""
        width = NormalDist().inv_cdf((1 + check_fraction("confidence", confidence)) / 2)
        return self.value - width * self.std_error, self.value + width * self.std_error

    def __getitem__(self, index: int | slice | ArrayLike) -> "Estimate":
        return _estimate(self.value[index], self.std_error[index])

    def __iter__(self) -> Iterator["Estimate"]:
        return map(_estimate, self.value, self.std_error)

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
        return _estimate(np.float_power(self.value, power), abs(slope) * self.std_error)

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
        mine, theirs = slope * self.std_error, other_slope * other.std_error
        return _estimate(value, abs(mine + theirs) if other is self else np.hypot(mine, theirs))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Estimate)
            and np.array_equal(self.value, other.value)
            and np.array_equal(self.std_error, other.std_error)
        )

    def __repr__(self) -> str:
        values, errors = np.ravel(self.value), np.ravel(self.std_error)
        shown = zip(values[:_MOST_SHOWN], errors, strict=False)
        entries = (f"{value:.6g} +- {error:.2g}" for value, error in shown)
        text = ", ".join(and_more(entries, len(values)))
        return f"Estimate([{text}])" if np.ndim(self.value) else f"Estimate({text})"


def _as_estimate(other: Estimate | ArrayLike) -> Estimate:
    if isinstance(other, Estimate):
        return other
    exact = np.asarray(other)
    if exact.dtype.kind not in "biuf":
        raise TypeError(f"An Estimate combines with real numbers, not {type(other).__name__}.")
    return _estimate(exact, np.zeros(exact.shape))


def _estimate(value: ArrayLike, std_error: ArrayLike) -> Estimate:
    """Floats for one quantity, and arrays of one shape for several."""
    value, std_error = np.array(np.broadcast_arrays(value, std_error), float)
    return Estimate(value, std_error) if value.ndim else Estimate(float(value), float(std_error))
