"""Coherent errors as small rotations after the ideal circuit, on any one or two qubits."""

import itertools
import math
import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
from qiskit import quantum_info

from ..common.errors import Option, OptionError
from ..common.parallel import progress_bar
from ..data.record import Record
from ..io.results import Saved
from ..paulis.table import LETTERS
from ..search.families import MINUTE
from ..stats.estimate import Estimate
from ..stats.shares import COMPARISON
from ..stats.tails import z_threshold
from .angles import Run, Sines, angles
from .ideal import Ideal, Pauli
from .screen import screen_pairs

_SCREEN_MARGIN = 2.0  # Standard errors below the threshold at which the rough screen lets through.
_MAX_SCREENED = 10_000  # The most rotations that are taken from the screen, the strongest first.
_LEAST_CONTRAST = 1 / 3  # Scrambling two qubits leaves about 0.15, and angles that mean nothing.
_TERMS_A_BATCH = 2**18  # About 50 MB.
_TERM_WORD, _PRODUCT_CELL = 40, 0.5  # Operations for a word of a term, and in the screen's product.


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
    def generator(self) -> Pauli:
        """P, as ``(qubit, basis)`` pairs."""
        return tuple(zip(self.qubits, map(LETTERS.index, self.label), strict=True))

    @property
    def matrix(self) -> np.ndarray:
        """The unitary on ``qubits``, in Qiskit's order."""
        pauli, half = quantum_info.Pauli(self.label[::-1]).to_matrix(), self.angle / 2
        return math.cos(half) * np.eye(len(pauli)) - 1j * math.sin(half) * pauli

    def commutes_with(self, other: "Rotation") -> bool:
        """Whether the order of the two makes no difference."""
        theirs = dict(other.generator)
        return sum(theirs.get(qubit, axis) != axis for qubit, axis in self.generator) % 2 == 0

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
    """The significant rotations, and the angle at which a typical one starts to show, or pi."""

    rotations: list[Rotation]
    resolution: float


def by_place(
    rotations: Iterable[Rotation], gates: Iterable[tuple[int, ...]]
) -> dict[tuple[int, ...], list[Rotation]]:
    """The rotations within each of these gates, and the others by their own qubits."""
    gate_of = {qubit: gate for gate in gates for qubit in gate}
    places = defaultdict(list)
    for rotation in rotations:
        gate = gate_of[rotation.qubits[0]]
        places[gate if set(rotation.qubits) <= set(gate) else rotation.qubits].append(rotation)
    return places


def find_rotations(
    runs: Sequence[Run], qubits: Sequence[int], delta: float, max_work: float
) -> RotationSearch:
    """Test every rotation on one or two of these ascending outputs, with their shares of delta.

    Given two runs, it tests for a change: the first one's angle less the second's.
    """
    if not qubits:
        return RotationSearch([], math.pi)
    record, ideal = runs[0]
    near_sites = [(qubit,) for qubit in qubits] + _near_pairs(record, ideal, qubits)
    near = [generator for site in near_sites for generator in _generators(site)]
    near_cut = z_threshold(len(near), COMPARISON.near_rotations * delta)
    far_cut = z_threshold(9 * math.comb(len(qubits), 2), COMPARISON.far_rotations * delta)
    _check_work(record, ideal, len(qubits), near, max_work)

    likely_near = _passing(runs, near, near_cut - _SCREEN_MARGIN, Sines.rough)
    likely_far = list(_screened(runs, qubits, far_cut - _SCREEN_MARGIN))
    found = _confirmed(runs, likely_near, near_cut) + _confirmed(runs, likely_far, far_cut)
    if len(qubits) == 1:
        return RotationSearch(found, _resolution(runs, near, near_cut))
    return RotationSearch(found, _resolution(runs, _sample_of_pairs(qubits), far_cut))


def rotations_about(runs: Sequence[Run], generators: Sequence[Pauli]) -> list[Rotation]:
    """The rotation about each generator, significant or not."""
    return [rotation for rotation, _ in _with_contrasts(runs, generators)]


def _confirmed(runs: Sequence[Run], generators: Sequence[Pauli], cut: float) -> list[Rotation]:
    """Those whose sine and angle are both significant, where a rotation is a fair account."""
    return [
        rotation
        for rotation, contrast in _with_contrasts(
            runs, _passing(runs, generators, cut, Sines.tested)
        )
        if contrast > _LEAST_CONTRAST and abs(rotation.angle) > cut * rotation.std_error
    ]


def _with_contrasts(
    runs: Sequence[Run], generators: Sequence[Pauli]
) -> Iterator[tuple[Rotation, float]]:
    for batch in _batches(runs[0].ideal, generators):
        found = angles(runs, batch)
        rotations = map(Rotation.about, batch, found.values, found.std_errors)
        yield from zip(rotations, found.contrasts, strict=True)


def _resolution(runs: Sequence[Run], generators: Sequence[Pauli], cut: float) -> float:
    """The median of the least angle that passes both tests half the time, or pi."""
    sines = np.linalg.norm([Sines(run, generators).least_shown(cut) for run in runs], axis=0)
    tested = np.where(sines < 1, np.arcsin(sines.clip(max=1)), math.inf)
    least = np.maximum(tested, cut * angles(runs, generators).std_errors)
    return min(float(np.median(least)), math.pi)


def _near_pairs(record: Record, ideal: Ideal, qubits: Sequence[int]) -> list[tuple[int, int]]:
    """The pairs whose light cones meet, unless they are so wide that no shot could show a turn."""
    singles = [((qubit, basis),) for qubit in qubits for basis in range(3)]
    chances = [(3.0 ** -ideal.expansion(pauli).paulis.weights).sum() for pauli in singles]
    matches = len(record) * np.reshape(chances, (-1, 3)).sum(axis=1)
    matched, reached = set(itertools.compress(qubits, matches > 1)), defaultdict(list)
    for qubit in qubits:
        for column in ideal.cones[qubit]:
            reached[column].append(qubit)
    groups = set(map(tuple, reached.values()))
    pairs = {pair for outputs in groups for pair in itertools.combinations(outputs, 2)}
    return sorted(pair for pair in pairs if not matched.isdisjoint(pair))


def _generators(site: tuple[int, ...]) -> list[Pauli]:
    """The Paulis that act on every qubit of the site."""
    return list(itertools.product(*([(qubit, basis) for basis in range(3)] for qubit in site)))


def _check_work(
    record: Record, ideal: Ideal, width: int, near: Sequence[Pauli], max_work: float
) -> None:
    terms = sum(_num_terms(ideal, generator) for generator in near)
    work = terms * _TERM_WORD * len(record) / 64 + _PRODUCT_CELL * (3 * width) ** 2 * len(record)
    if work > max_work:
        raise OptionError(
            f"Testing all rotations takes {work:.2g} operations (about {work / MINUTE:.2g} minutes "
            f"on two cores), above the limit of {max_work:.2g}. Select fewer outputs, or raise ",
            Option("max_work"),
            ".",
        )


def _num_terms(ideal: Ideal, generator: Pauli) -> int:
    """About how many of the Choi state's terms go into its angle."""
    return 4 * sum(len(ideal.expansion((factor,)).values) for factor in generator)


def _passing(
    runs: Sequence[Run],
    generators: Sequence[Pauli],
    cut: float,
    estimate: Callable[[Sines], Estimate],
) -> list[Pauli]:
    """The generators whose sines, or their changes, are this many standard errors from 0."""
    passing: list[Pauli] = []
    for batch in _batches(runs[0].ideal, generators):
        sines = reduce(operator.sub, (estimate(Sines(run, batch)) for run in runs))
        passing += itertools.compress(batch, abs(sines.value) > cut * sines.std_error)
    return passing


def _batches(ideal: Ideal, generators: Sequence[Pauli]) -> Iterator[Sequence[Pauli]]:
    most_terms = max((_num_terms(ideal, generator) for generator in generators), default=1)
    step = _TERMS_A_BATCH // most_terms
    with progress_bar(len(generators), "Estimating rotations", "rotation") as bar:
        for start in range(0, len(generators), step):
            batch = generators[start : start + step]
            yield batch
            bar.update(len(batch))


def _screened(runs: Sequence[Run], qubits: Sequence[int], cut: float) -> Iterator[Pauli]:
    """The likeliest generators on two qubits whose light cones are apart."""
    # A z-score grows as the root of the shots, so these weights compare two runs' sines.
    weights, ideal = np.array([len(run.record) ** -0.5 for run in runs]), runs[0].ideal
    weights /= np.linalg.norm(weights)
    parts = (
        weight * screen_pairs(*run, qubits)
        for weight, run in zip(weights.tolist(), runs, strict=True)
    )
    scores = abs(reduce(operator.sub, parts))
    places = np.argwhere(scores > cut)
    strongest = places[np.argsort(-scores[tuple(places.T)], kind="stable")][: 2 * _MAX_SCREENED]
    for first_basis, first, second_basis, second in strongest.tolist():
        a, b = qubits[first], qubits[second]
        if a < b and not ideal.cones[a] & ideal.cones[b]:
            yield (a, first_basis), (b, second_basis)


def _sample_of_pairs(qubits: Sequence[int]) -> list[Pauli]:
    """The generators on about five pairs from across the register."""
    step = math.comb(len(qubits), 2) // 5 + 1
    pairs = itertools.islice(itertools.combinations(qubits, 2), 0, None, step)
    return [generator for pair in pairs for generator in _generators(pair)]
