"""The angle of a rotation, from the entries of the error matrix that it turns into each other.

If exp(-i angle G / 2) follows the circuit, then for each Pauli P that anticommutes with G, the
error matrix has sin(angle) at (P, iGP) and cos(angle) at (P, P). Pauli noise scales both alike.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..data.record import Record
from ..stats.estimate import Estimate
from .error_matrix import Entry, ErrorMatrix
from .ideal import Ideal, Pauli


class Angles(NamedTuple):
    """Angles, their standard errors, and the factor by which other errors shrink their signal."""

    values: np.ndarray
    std_errors: np.ndarray
    contrasts: np.ndarray


class Pool:
    """For each generator G, the entries that show its angle, weighted by their precision."""

    def __init__(self, record: Record, ideal: Ideal, generators: Sequence[Pauli]) -> None:
        self._record, self._ideal = record, ideal
        turns = [
            [turn for turn in _turns(generator) if ideal.is_light(turn.entry.sent)]
            for generator in generators
        ]
        self._owners = np.repeat(np.arange(len(generators)), [len(some) for some in turns])
        self._entries, self._signs = zip(*itertools.chain(*turns), strict=True)
        self._matrix = ErrorMatrix(record, ideal, self._entries)
        self._measured = self._total(self._matrix.measured) > 0
        counted = self._matrix.measured | ~self._measured[self._owners]
        precisions = counted / self._matrix.variances
        self._weights = precisions / self._total(precisions)[self._owners]

    def sines(self) -> Estimate:
        """The sines, shrunk by noise. Value over error is a valid test of no rotation."""
        return self._matrix.sums(self._owners, self._weights * self._signs, centred=False)

    def rough_sines(self) -> Estimate:
        """The same values, with errors that are quick to get and as a rule too small."""
        values = self._total(self._weights * self._signs * self._matrix.values)
        return Estimate(values, np.sqrt(self._total(self._weights**2 * self._matrix.variances)))

    def angles(self) -> Angles:
        """The angles. One that no shot shows is 0, with an error of pi."""
        sines, cosines = self.sines(), self._cosines()
        spreads = np.hypot(cosines.value * sines.std_error, sines.value * cosines.std_error)
        squared_radii = sines.value**2 + cosines.value**2
        known = self._measured & (spreads < math.pi * squared_radii)
        errors = np.divide(spreads, squared_radii, out=np.full(len(known), math.pi), where=known)
        return Angles(np.arctan2(sines.value, cosines.value), errors, np.sqrt(squared_radii))

    def _cosines(self) -> Estimate:
        is_light = self._ideal.is_light
        paulis = [measured if is_light(measured) else sent for measured, sent in self._entries]
        diagonal = ErrorMatrix(self._record, self._ideal, list(map(Entry, paulis, paulis)))
        return diagonal.sums(self._owners, self._weights, centred=True)

    def _total(self, by_entry: np.ndarray) -> np.ndarray:
        return np.bincount(self._owners, by_entry)


class _Turn(NamedTuple):
    """An entry that equals ``sign`` times the sine of the angle."""

    entry: Entry
    sign: int


def _turns(generator: Pauli) -> Iterator[_Turn]:
    """Each (P, iGP). P crosses G on one qubit; on the other, one of P and iGP has G's factor."""
    for qubit, axis in generator:
        others = tuple(factor for factor in generator if factor != (qubit, axis))
        for step, sign in ((1, -1), (2, 1)):  # i X Y = -Z and i X Z = Y, and so on in a cycle.
            measured, sent = (qubit, (axis + step) % 3), (qubit, (axis - step) % 3)
            yield _Turn(Entry(tuple(sorted([measured, *others])), (sent,)), sign)
            if others:
                yield _Turn(Entry((measured,), tuple(sorted([sent, *others]))), sign)
