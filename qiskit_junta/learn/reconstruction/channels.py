"""The circuit behind a channel's record: a Clifford operation if one fits, or else any gates."""

from collections import defaultdict
from dataclasses import replace

from ...data.record import Record
from ...paulis.spectrum import PauliSpectrum
from ...search.scan import to_spectrum
from ...stats.shares import CIRCUIT
from ..circuits.observations import split
from ..layers.cones import find_cones
from . import cliffords
from .candidate import Candidate, Fidelities, check_zeros
from .layout import Pair, find_layout
from .peeling import Images, peel
from .refinement import refine

DEFAULT_DEPTH, MAX_DEPTH = 2, 3


def learn_unitary(record: Record, depth: int | None, delta: float, max_work: float) -> Candidate:
    """The simpler circuit if it is confirmed, and otherwise the better of the two."""
    training = split(record)[0]
    found = find_cones(training, CIRCUIT.terms * delta, max_work)
    terms = to_spectrum(training, found.hits)
    best = _clifford(record, terms, depth, CIRCUIT.check * delta)
    if best is None or not best.is_confirmed:
        general = _gates(record, terms, depth or DEFAULT_DEPTH, CIRCUIT.check * delta)
        best = max(filter(None, [best, general]), key=_merit)
    return replace(best, complete=found.complete)


def _merit(candidate: Candidate) -> tuple[bool, float]:
    return candidate.is_confirmed, candidate.fidelities.local.value.sum()


def _clifford(
    record: Record, terms: PauliSpectrum, depth: int | None, delta: float
) -> Candidate | None:
    clifford = cliffords.find_clifford(terms)
    if clifford is None:
        return None
    projectors = cliffords.projectors_of(clifford)
    dependences = cliffords.dependences_of(projectors)
    layout = find_layout(dependences, min(depth or DEFAULT_DEPTH, DEFAULT_DEPTH))
    circuit = None if layout.missed(dependences) else cliffords.shallow_circuit(clifford, layout)
    if circuit is None:
        if depth is not None and depth <= DEFAULT_DEPTH:
            return None
        circuit = clifford.to_circuit()
    missed = check_zeros(record, cliffords.other_terms(terms.paulis, projectors), delta)
    return Candidate("clifford", circuit, Fidelities.of(split(record)[1], projectors), missed)


def _gates(record: Record, terms: PauliSpectrum, depth: int, delta: float) -> Candidate:
    strengths, training = _strengths(terms), split(record)[0]
    layout = find_layout(strengths, depth)
    images = {q: Images.of(training, q, layout.cone(q)) for q in range(record.num_inputs)}
    fitted = refine(record, peel(images, layout), terms.paulis, delta)
    return replace(fitted, missed=fitted.missed.union(*layout.missed(strengths)))


def _strengths(terms: PauliSpectrum) -> dict[Pair, float]:
    """For each input and output, the sum of the squares of the significant terms on both."""
    strengths: dict[Pair, float] = defaultdict(float)
    for factors, value in zip(terms.paulis.canonical(), terms.values.tolist(), strict=True):
        (output, _), *inputs = factors
        for source, _ in inputs:
            strengths[source, output - terms.num_inputs] += value**2
    return dict(strengths)
