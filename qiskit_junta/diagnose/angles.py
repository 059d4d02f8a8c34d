"""The angle of a rotation, from the entries of the error matrix that it turns into each other.

If exp(-i angle G / 2) follows the circuit, then for each Pauli P that anticommutes with G, the
error matrix has sin(angle) at (P, iGP), minus that at (iGP, P), and cos(angle) at (P, P). Noise
can also put something at the first two, but the same at both. Only equal weights cancel it.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..data.record import Record
from ..stats.estimate import Estimate
from ..tally.readout import dead_qubits
from .error_matrix import Entry, ErrorMatrix, paulis_on
from .ideal import MAX_TERMS, Ideal, Pauli


class Run(NamedTuple):
    """A record, and the circuit after which its errors are taken to come."""

    record: Record
    ideal: Ideal


class Angles(NamedTuple):
    """Angles, their standard errors, and the factor by which other errors shrink their signal."""

    values: np.ndarray
    std_errors: np.ndarray
    contrasts: np.ndarray


class Sines:
    """A test for each generator: its entries, weighted by their precision.

    It is the most sensitive sign of a rotation, but noise can pass it too. ``angles`` decides.
    """

    def __init__(self, run: Run, generators: Sequence[Pauli]) -> None:
        turns = [
            [turn for turn in _turns(generator) if run.ideal.is_light(turn.entry.sent)]
            for generator in generators
        ]
        self._owners, entries, self._signs = _flattened(turns)
        self._matrix = ErrorMatrix(*run, entries)
        counted = _preferred(self._owners, self._matrix.measured)
        self._weights = _normalised(self._owners, counted / self._matrix.variances)

    def tested(self) -> Estimate:
        """The sines, shrunk by noise. Value over error is a valid test of no rotation."""
        return self._matrix.sums(self._owners, self._weights * self._signs, centred=False)

    def rough(self) -> Estimate:
        """The same values, with errors that are quick to get and as a rule too small."""
        values = np.bincount(self._owners, self._weights * self._signs * self._matrix.values)
        return Estimate(values, np.sqrt(self._variances(self._matrix.variances)))

    def least_shown(self, cut: float) -> np.ndarray:
        """The sine s that has an even chance to pass the test at this cut; 1 if none has.

        The test counts the signal as scatter: s^2 = cut^2 ((1 - s^2) v + s^2 g), for the variance v
        without a rotation, and the variance g that one shot of each group would give.
        """
        at_zero = np.square(cut * self.tested().std_error)
        at_one = cut**2 * self._variances(self._matrix.group_variances)
        return np.sqrt(at_zero / np.maximum(1 - at_one + at_zero, at_zero))

    def _variances(self, by_entry: np.ndarray) -> np.ndarray:
        return np.bincount(self._owners, self._weights**2 * by_entry)


def angles(runs: Sequence[Run], generators: Sequence[Pauli]) -> Angles:
    """The angles in one run; or, given two, the first run's less the second's."""
    first, *others = (_angles(run, generators) for run in runs)
    if not others:
        return first
    (second,) = others
    return Angles(
        wrapped(first.values - second.values),
        np.hypot(first.std_errors, second.std_errors).clip(max=math.pi),
        np.minimum(first.contrasts, second.contrasts),
    )


def wrapped(values: np.ndarray) -> np.ndarray:
    """The same angles, between -pi and pi."""
    return (values + math.pi) % math.tau - math.pi


def _angles(run: Run, generators: Sequence[Pauli]) -> Angles:
    """The arctangent of a mean sine and cosine. An angle that no shot shows has an error of pi.

    An entry and its transpose always weigh the same. Within a gate, the entries are all those on
    the gate's qubits. With equal weights, that is the projection onto the Hamiltonian part of the
    gate's error, to which damping adds nothing. Damping moves an entry by up to twice the loss, so
    that is added to each one's noise, as in a random-effects model: the weights become equal before
    a bias could show.
    """
    gates = _gates_around(run, generators)
    turns = [
        [turn for turn in _turns(generator, gate) if _is_affordable(run.ideal, turn.entry.sent)]
        for generator, gate in zip(generators, gates, strict=True)
    ]
    owners, entries, signs = _flattened(turns)
    matrix = ErrorMatrix(*run, entries)
    place = {entry: index for index, entry in enumerate(entries)}
    transposes = [place.get(Entry(entry.sent, entry.measured), place[entry]) for entry in entries]
    paulis = [measured if run.ideal.is_light(measured) else sent for measured, sent in entries]
    diagonal = ErrorMatrix(*run, list(map(Entry, paulis, paulis)))
    counted = _preferred(owners, matrix.measured & matrix.measured[transposes], matrix.measured)
    variances = (matrix.variances + matrix.variances[transposes]) / 2
    weights = _normalised(owners, counted / variances)
    parts = (
        np.bincount(owners, weights * part) for part in (signs * matrix.values, diagonal.values)
    )
    losses = (1 - np.hypot(*parts)).clip(0) * [bool(gate) for gate in gates]
    weights = _normalised(owners, counted / (variances + (2 * losses[owners]) ** 2))

    sines = matrix.sums(owners, weights * signs, centred=True)
    cosines = diagonal.sums(owners, weights, centred=True)

    spreads = np.hypot(cosines.value * sines.std_error, sines.value * cosines.std_error)
    squared_radii = sines.value**2 + cosines.value**2
    known = (np.bincount(owners, matrix.measured) > 0) & (spreads < math.pi * squared_radii)
    errors = np.divide(spreads, squared_radii, out=np.full(len(known), math.pi), where=known)
    return Angles(np.arctan2(sines.value, cosines.value), errors, np.sqrt(squared_radii))


def _gates_around(run: Run, generators: Sequence[Pauli]) -> list[tuple[int, ...]]:
    """The qubits of the last gate that holds each generator, or none."""
    usable = set(run.ideal.unitary_outputs) - set(dead_qubits(run.record))
    gate_of = {q: gate for gate in run.ideal.last_gates if usable.issuperset(gate) for q in gate}
    gates = [{gate_of.get(qubit, ()) for qubit, _ in generator} for generator in generators]
    return [touched.pop() if len(touched) == 1 else () for touched in gates]


def _is_affordable(ideal: Ideal, pauli: Pauli) -> bool:
    """Where light cones meet, one noisy gate reaches both qubits, so more terms are worth it."""
    shared = frozenset.intersection(*(ideal.cones[qubit] for qubit, _ in pauli))
    return ideal.is_light(pauli, MAX_TERMS) if shared else ideal.is_light(pauli)


class _Turn(NamedTuple):
    """An entry that equals ``sign`` times the sine of the angle."""

    entry: Entry
    sign: int


def _turns(generator: Pauli, gate: tuple[int, ...] = ()) -> Iterator[_Turn]:
    """Each (P, iGP) on the generator's qubits, times every Pauli on the gate's other qubits.

    P crosses G on one qubit. On the other, one of P and iGP has G's factor.
    """
    idle = paulis_on([qubit for qubit in gate if qubit not in dict(generator)])
    for (qubit, axis), rest in itertools.product(generator, idle):
        others = [factor for factor in generator if factor != (qubit, axis)]
        for step, sign in ((1, -1), (2, 1)):  # i X Y = -Z and i X Z = Y, and so on in a cycle.
            measured, sent = (
                [(qubit, (axis + step) % 3), *rest],
                [(qubit, (axis - step) % 3), *rest],
            )
            yield _Turn(Entry(tuple(sorted(measured + others)), tuple(sorted(sent))), sign)
            if others:
                yield _Turn(Entry(tuple(sorted(measured)), tuple(sorted(sent + others))), sign)


def _flattened(turns: Sequence[Sequence[_Turn]]) -> tuple[np.ndarray, Sequence[Entry], np.ndarray]:
    """Each turn's generator, entry and sign."""
    entries, signs = zip(*itertools.chain(*turns), strict=True)
    return np.repeat(np.arange(len(turns)), [len(some) for some in turns]), entries, np.array(signs)


def _preferred(owners: np.ndarray, *choices: np.ndarray) -> np.ndarray:
    """For each generator, the first choice that has any of its entries; failing that, all."""
    chosen = np.ones(len(owners), bool)
    for choice in reversed(choices):
        chosen = np.where(np.bincount(owners, choice)[owners] > 0, choice, chosen)
    return chosen


def _normalised(owners: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return weights / np.bincount(owners, weights)[owners]
