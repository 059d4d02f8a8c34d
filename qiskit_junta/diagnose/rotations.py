"""Coherent errors as small rotations after the ideal circuit, on any one or two qubits."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..common.errors import Option, OptionError
from ..common.parallel import progress_bar
from ..data.record import Record
from ..io.results import Saved
from ..paulis.table import LETTERS
from ..search.families import MINUTE
from ..stats.estimate import Estimate
from ..stats.shares import COMPARISON
from ..stats.tails import z_threshold
from .angles import Pool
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


def find_rotations(
    record: Record, ideal: Ideal, qubits: Sequence[int], delta: float, max_work: float
) -> RotationSearch:
    """Test every rotation on one or two of these ascending outputs, with their shares of delta."""
    if not qubits:
        return RotationSearch([], math.pi)
    pairs = list(itertools.combinations(qubits, 2))
    near_sites = [(qubit,) for qubit in qubits] + _near_pairs(record, ideal, qubits)
    near = [generator for site in near_sites for generator in _generators(site)]
    near_cut = z_threshold(len(near), COMPARISON.near_rotations * delta)
    far_cut = z_threshold(9 * len(pairs), COMPARISON.far_rotations * delta)
    _check_work(record, ideal, len(qubits), near, max_work)

    likely_near = _passing(record, ideal, near, near_cut - _SCREEN_MARGIN, Pool.rough_sines)
    likely_far = list(_screened(record, ideal, qubits, far_cut - _SCREEN_MARGIN))
    significant = _passing(record, ideal, likely_near, near_cut, Pool.sines)
    significant += _passing(record, ideal, likely_far, far_cut, Pool.sines)
    errors = Pool(record, ideal, _sample_of_pairs(pairs) or near).sines().std_error
    least_sine = (far_cut if pairs else near_cut) * np.median(errors)
    resolution = math.asin(least_sine) if least_sine < 1 else math.pi
    return RotationSearch(_rotations(record, ideal, significant), resolution)


def _rotations(record: Record, ideal: Ideal, generators: Sequence[Pauli]) -> list[Rotation]:
    """The angles about these generators, where a rotation is a fair account of the error."""
    rotations: list[Rotation] = []
    for batch in _batches(ideal, generators):
        angles = Pool(record, ideal, batch).angles()
        found = map(Rotation.about, batch, angles.values, angles.std_errors)
        rotations += itertools.compress(found, angles.contrasts > _LEAST_CONTRAST)
    return rotations


def _near_pairs(record: Record, ideal: Ideal, qubits: Sequence[int]) -> list[tuple[int, int]]:
    """The pairs whose light cones meet, unless they are so wide that no shot could show a turn."""
    singles = [((qubit, basis),) for qubit in qubits for basis in range(3)]
    chances = [(3.0 ** -ideal.expansion(pauli).paulis.weights).sum() for pauli in singles]
    matches = len(record) * np.reshape(chances, (-1, 3)).sum(axis=1)
    matched, cones = set(itertools.compress(qubits, matches > 1)), ideal.cones
    pairs = itertools.combinations(qubits, 2)
    return [(a, b) for a, b in pairs if cones[a] & cones[b] and not matched.isdisjoint((a, b))]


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
    record: Record,
    ideal: Ideal,
    generators: Sequence[Pauli],
    cut: float,
    estimate: Callable[[Pool], Estimate],
) -> list[Pauli]:
    """The generators whose sines are this many standard errors from 0."""
    passing: list[Pauli] = []
    for batch in _batches(ideal, generators):
        sines = estimate(Pool(record, ideal, batch))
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
