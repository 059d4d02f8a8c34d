"""The circuit behind a channel's record: a Clifford operation if one fits, or else any gates."""

from dataclasses import replace

import numpy as np

from ...data.record import Record
from ...paulis.algebra import rows_among
from ...paulis.spectrum import PauliSpectrum
from ...paulis.table import PauliTable
from ...search.scan import to_spectrum
from ...stats.error_bars import Z_95
from ...stats.shares import CIRCUIT
from ...stats.tails import z_threshold
from ..circuits.observations import split
from ..layers.cones import find_cones
from . import cliffords
from .candidate import Candidate, Fidelities, check_zeros
from .dependences import find_dependences, strengths_of
from .layout import find_layout
from .refinement import Refinement

DEFAULT_DEPTH, MAX_DEPTH = 2, 3
MAX_WIDTH = 300
"""The most qubits for gates that are not Clifford gates. Their fit has 14 parameters a qubit."""

_ROUNDS = 3  # Of fitting a layout and looking for gates that it lacks.


def learn_unitary(record: Record, depth: int | None, delta: float, max_work: float) -> Candidate:
    """A Clifford operation, unless it fails its checks or other gates do clearly better."""
    training = split(record)[0]
    found = find_cones(training, CIRCUIT.terms * delta, max_work)
    terms = to_spectrum(training, found.hits)
    best = _clifford(record, terms, depth, delta)
    if best is None or (record.num_inputs <= MAX_WIDTH and not _is_flawless(best)):
        general = _gates(record, terms, depth or DEFAULT_DEPTH, delta)
        if best is None or _is_better(general, best, delta):
            best = general
    return replace(best, complete=found.complete)


def _is_flawless(candidate: Candidate) -> bool:
    local = candidate.fidelities.local
    return candidate.passed and bool((local.value + Z_95 * local.std_error >= 1).all())


def _is_better(general: Candidate, clifford: Candidate, delta: float) -> bool:
    """Whether it alone passes, or else predicts some output significantly better."""
    if general.passed != clifford.passed:
        return general.passed
    gains = general.fidelities.local - clifford.fidelities.local
    threshold = z_threshold(len(gains.value), delta)
    return bool(gains.value.sum() > 0 and (gains.value > threshold * gains.std_error).any())


def _clifford(
    record: Record, terms: PauliSpectrum, depth: int | None, delta: float
) -> Candidate | None:
    clifford = cliffords.find_clifford(terms)
    if clifford is None:
        return None
    projectors = cliffords.projectors_of(clifford)
    own = PauliTable.join([projector.paulis for projector in projectors])
    strengths = strengths_of(own, np.ones(len(own)), record.num_inputs)
    layers = min(depth or DEFAULT_DEPTH, DEFAULT_DEPTH)
    circuit = cliffords.shallow_circuit(clifford, projectors, strengths, layers)
    if circuit is None:
        if depth is not None and depth <= DEFAULT_DEPTH:
            return None
        circuit = clifford.to_circuit()
    others = terms.paulis[rows_among(terms.paulis, own) < 0]
    missed = check_zeros(record, others, CIRCUIT.check * delta)
    return Candidate("clifford", circuit, Fidelities.of(split(record)[1], projectors), missed)


def _gates(record: Record, terms: PauliSpectrum, depth: int, delta: float) -> Candidate:
    if record.num_inputs > MAX_WIDTH:
        raise ValueError(
            f"The record shows no Clifford circuit, and its {record.num_inputs} qubits are above "
            f"the limit of {MAX_WIDTH} for other gates. Select a part that no gate leaves."
        )
    strengths = find_dependences(split(record)[0], terms, CIRCUIT.pooled_tests * delta)
    layout = find_layout(strengths, depth)
    for rounds_left in reversed(range(_ROUNDS)):
        fit = Refinement(record, layout, strengths, terms.paulis)
        unexplained = fit.layout.missed(strengths)
        if unexplained or fit.fidelities.refuted.any():
            break
        unexplained = fit.lacking(CIRCUIT.missing_gates * delta / _ROUNDS)
        if not (unexplained and rounds_left):
            break
        # A missing gate need not carry all the dependences that it could, so some may stay out.
        wider = find_layout(dict.fromkeys(unexplained, 0.0) | strengths, depth)
        if wider == layout or wider.missed(strengths):
            break
        layout = wider
    return fit.finish(frozenset(output for _, output in unexplained), CIRCUIT.check * delta)
