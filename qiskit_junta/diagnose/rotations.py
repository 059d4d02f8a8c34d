"""Coherent errors as small rotations after the ideal circuit, on any one or two qubits.

If exp(-i angle G / 2) follows the circuit, then for each Pauli P that anticommutes with G, the
error matrix has sin(angle) at (P, iGP) and cos(angle) at (P, P). Pauli noise scales both alike.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ..common.parallel import progress_bar
from ..data.paulis import LETTERS
from ..data.record import Record
from ..estimate.expectation import Estimate
from ..io.results import Saved
from .error_matrix import Entry, ErrorMatrix
from .ideal import Ideal, Pauli
from .screen import screen_pairs

_NEAR_SHARE = 0.3  # Of delta, for the few rotations on one qubit or within one light cone.
_SCREEN_MARGIN = 2.0  # Standard errors below the threshold at which the rough screen lets through.
_MAX_SCREENED = 10_000  # The most rotations that are taken from the screen, the strongest first.
_MAX_PAIR_TERMS = 256  # A pair's Pauli with more terms costs much and tells little.
_BATCH = 512  # Rotations that are estimated together.
_COIN_TAIL = 3.18  # A weighted sum of fair signs has at most this many times a normal's tail.


@dataclass(frozen=True, repr=False)
class Rotation(Saved):
    """The error exp(-i angle P / 2) after the ideal circuit.

    Attributes:
        label: The Pauli P: ``label[i]`` acts on ``qubits[i]``.
        qubits: One or two qubits, ascending.
        angle: In radians.
        std_error: The angle's standard error.
    """

    label: str
    qubits: tuple[int, ...]
    angle: float
    std_error: float

    stored_fields = ("label", "qubits", "angle", "std_error")

    @classmethod
    def about(cls, generator: Pauli, angle: float, std_error: float) -> "Rotation":
        """From the Pauli's ``(qubit, basis)`` pairs."""
        label = "".join(LETTERS[basis] for _, basis in generator)
        return cls(label, tuple(qubit for qubit, _ in generator), float(angle), float(std_error))

    @property
    def infidelity(self) -> float:
        """The process infidelity of this rotation alone."""
        return math.sin(self.angle / 2) ** 2

    @property
    def name(self) -> str:
        """Such as ``ZZ on qubits 3, 90``."""
        noun = "qubits" if len(self.qubits) > 1 else "qubit"
        return f"{self.label} on {noun} {', '.join(map(str, self.qubits))}"

    def __repr__(self) -> str:
        return f"{self.name}: {self.angle:+.4f} +- {self.std_error:.4f} rad"


class RotationSearch(NamedTuple):
    """The significant rotations, and the angle at which a typical one shows half the time."""

    rotations: list[Rotation]
    resolution: float


def threshold(tests: int, delta: float) -> float:
    """The z-score that none of this many weighted sums of fair signs passes, but with chance delta.

    The inequality is Bentkus and Dzindzalieva's.
    """
    return float(-ndtri(delta / (2 * _COIN_TAIL * max(tests, 1))))


def find_rotations(
    record: Record, ideal: Ideal, qubits: Sequence[int], delta: float
) -> RotationSearch:
    """Test every rotation on one or two of these ascending outputs."""
    if not qubits:
        return RotationSearch([], math.pi)
    cones, pairs = ideal.cones, list(itertools.combinations(qubits, 2))
    near_sites = [(q,) for q in qubits] + [(a, b) for a, b in pairs if cones[a] & cones[b]]
    near = [generator for site in near_sites for generator in _generators(site)]
    near_cut = threshold(len(near), _NEAR_SHARE * delta)
    far_cut = threshold(9 * len(pairs), (1 - _NEAR_SHARE) * delta)
    far = list(_screened(record, ideal, qubits, far_cut - _SCREEN_MARGIN))
    generators = near + far
    cuts = np.repeat([near_cut, far_cut], [len(near), len(far)])

    sines = _sines(record, ideal, generators)
    significant = np.flatnonzero(abs(sines.value) > cuts * sines.std_error)
    rotations = estimate_rotations(record, ideal, [generators[index] for index in significant])
    errors = _sines(record, ideal, _sample_of_pairs(pairs) or near).std_error
    resolution = math.asin(min((far_cut if pairs else near_cut) * np.median(errors), 1))
    return RotationSearch(rotations, resolution)


def estimate_rotations(record: Record, ideal: Ideal, generators: Sequence[Pauli]) -> list[Rotation]:
    """The angle about each generator, significant or not."""
    rotations = []
    for batch in _batches(generators):
        pool = _Pool(record, ideal, batch)
        sines, cosines = pool.sines(), pool.cosines()
        angles = np.arctan2(sines.value, cosines.value)
        spreads = np.hypot(cosines.value * sines.std_error, sines.value * cosines.std_error)
        radii = np.maximum(sines.value**2 + cosines.value**2, np.finfo(float).eps)
        errors = np.where(pool.measured, (spreads / radii).clip(max=math.pi), math.pi)
        rotations += map(Rotation.about, batch, angles, errors)
    return rotations


class _Pool:
    """For each generator, the entries that show its angle, weighted by their precision."""

    def __init__(self, record: Record, ideal: Ideal, generators: Sequence[Pauli]) -> None:
        self._record, self._ideal = record, ideal
        turns = [
            [turn for turn in _turns(generator) if _is_light(ideal, turn.entry.sent)]
            for generator in generators
        ]
        self._owners = np.repeat(np.arange(len(generators)), [len(some) for some in turns])
        self._entries, self._signs = zip(*itertools.chain(*turns), strict=True)
        self._matrix = ErrorMatrix(record, ideal, self._entries)
        self.measured = np.bincount(self._owners, self._matrix.measured) > 0
        counted = self._matrix.measured | ~self.measured[self._owners]
        precisions = counted / self._matrix.variances
        self._weights = precisions / np.bincount(self._owners, precisions)[self._owners]

    def sines(self) -> Estimate:
        return self._matrix.sums(self._owners, self._weights * self._signs, centred=False)

    def cosines(self) -> Estimate:
        paulis = [p if _is_light(self._ideal, p) else q for p, q in self._entries]
        diagonal = ErrorMatrix(self._record, self._ideal, list(map(Entry, paulis, paulis)))
        return diagonal.sums(self._owners, self._weights, centred=True)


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


def _is_light(ideal: Ideal, pauli: Pauli) -> bool:
    """Whether the Pauli surely pulls back to few terms. One on a single qubit always counts."""
    if len(pauli) == 1:
        return True
    first, second = pauli
    product = len(ideal.expansion((first,)).values) * len(ideal.expansion((second,)).values)
    cone = frozenset().union(*(ideal.cones[qubit] for qubit, _ in pauli))
    return min(product, 4 ** len(cone)) <= _MAX_PAIR_TERMS


def _generators(site: tuple[int, ...]) -> list[Pauli]:
    """The Paulis that act on every qubit of the site."""
    return list(itertools.product(*([(qubit, basis) for basis in range(3)] for qubit in site)))


def _sines(record: Record, ideal: Ideal, generators: Sequence[Pauli]) -> Estimate:
    parts = [_Pool(record, ideal, batch).sines() for batch in _batches(generators)]
    values = np.concatenate([part.value for part in parts])
    return Estimate(values, np.concatenate([part.std_error for part in parts]))


def _batches(generators: Sequence[Pauli]) -> Iterator[Sequence[Pauli]]:
    with progress_bar(len(generators), "Estimating rotations", "rotation") as bar:
        for start in range(0, len(generators), _BATCH):
            batch = generators[start : start + _BATCH]
            yield batch
            bar.update(len(batch))


def _screened(record: Record, ideal: Ideal, qubits: Sequence[int], cut: float) -> Iterator[Pauli]:
    """The likeliest generators on two qubits whose light cones are apart."""
    scores = abs(screen_pairs(record, ideal, qubits))
    places = np.argwhere(scores > cut)
    strongest = places[np.argsort(-scores[tuple(places.T)], kind="stable")][: 2 * _MAX_SCREENED]
    for first_basis, first, second_basis, second in strongest.tolist():
        a, b = qubits[first], qubits[second]
        if a < b and not ideal.cones[a] & ideal.cones[b]:
            yield (a, first_basis), (b, second_basis)


def _sample_of_pairs(pairs: list[tuple[int, int]]) -> list[Pauli]:
    """The generators on about five pairs from across the register."""
    return [generator for pair in pairs[:: len(pairs) // 5 + 1] for generator in _generators(pair)]
