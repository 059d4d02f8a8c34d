"""A bound on a channel's error that needs no promise. docs/sparse.md derives it.

For each output Pauli, the true terms e have length at most 1. Held-out shots bound their inner
product with a *probe*, a model fitted to the other shots. That leaves a cap of the unit ball.
"""

import itertools
import math

import numpy as np

from ...common.randomness import fixed_rng
from ...data.record import Record
from ...paulis.algebra import values_among
from ...paulis.table import PauliTable
from ...search.backgrounds.findings import Findings
from ...search.families import Space
from ...search.sweep import Hits, Sweeper
from ...stats.betting import least_total
from ...stats.shares import CALIBRATION, JUNTA
from ...tally.readout import readout, with_common_readout
from ...tally.shot_totals import shot_totals, signed_totals
from ...tally.terms import tally
from ..models.dense_table import Terms
from .growth import grow
from .shrunk import shrunk_terms

_HELD_OUT = 1 / 3
# A term that this many held-out shots match counts half. Damping lessens the say of single shots.
_DAMPINGS = (10, 100, 1000)


def output_bounds(
    findings: Findings, support: Space, columns: list[int], model: Terms
) -> np.ndarray:
    """For each output Pauli, a bound on the l2 error of all of its terms, on all inputs.

    The order is that of a dense table on the outputs, with which ``columns`` starts.
    """
    record, outputs = with_common_readout(findings.independent), columns[: len(support.outputs)]
    sectors = model.paulis.to_indices(outputs)
    lengths = np.sqrt(np.bincount(sectors, model.values**2, 4 ** len(outputs)))
    bounds = np.append(0, 1 + lengths[1:])
    held_out = fixed_rng("held out").random(len(record)) < _HELD_OUT
    if held_out.all() or not held_out.any():
        return bounds
    testing = record[held_out]
    paulis, probe, matches = _probe(record[~held_out], testing, support)
    in_model = values_among(paulis, model.paulis, model.values)
    exponent = _exponent(findings, support)
    factors = readout(record)
    part = findings.delta * JUNTA.error_bound * CALIBRATION / len(outputs)
    drifts = readout(findings.independent).relative_bounds(part)  # Of every run in a sum.
    largest_shrinks = paulis.product(np.minimum(factors.factors * (1 + drifts), 1))

    probe_sectors = paulis.to_indices(outputs)
    for sector, damping in itertools.product(np.intersect1d(sectors, probe_sectors), _DAMPINGS):
        own = probe_sectors == sector
        direction = probe[own] * matches[own] / (matches[own] + damping)
        direction /= np.linalg.norm(direction)
        overlap = _least_overlap(testing, paulis[own], direction / matches[own], exponent)
        if overlap > 0:
            height = overlap / largest_shrinks[own][0]
            furthest = _furthest_in_cap(height, in_model[own] @ direction, lengths[sector])
            bounds[sector] = min(bounds[sector], furthest)
    return bounds


def _probe(
    training: Record, testing: Record, support: Space
) -> tuple[PauliTable, np.ndarray, np.ndarray]:
    """Terms fitted to the training shots, their values, and their matches in the others."""
    shrunk = shrunk_terms(grow(training, Sweeper(training), support, Hits.join([])), support)
    rows = shrunk.worth_keeping()
    matches = tally(testing, shrunk.paulis[rows]).matches
    rows, matches = rows[matches > 0], matches[matches > 0]
    return shrunk.paulis[rows], shrunk.values[rows], matches


def _exponent(findings: Findings, support: Space) -> float:
    """L = ln(M / delta), where M counts the supports, the output Paulis and the dampings.

    The support was chosen with the held-out shots too, so the bound must hold for any.
    """
    choices = len(findings.space.candidates)
    supports = math.comb(choices, len(support.candidates)) * (choices + 1)
    cases = supports * (4 ** len(support.outputs) - 1) * len(_DAMPINGS)
    return math.log(cases) - math.log(findings.delta * JUNTA.error_bound * (1 - CALIBRATION))


def _least_overlap(
    record: Record, paulis: PauliTable, weights: np.ndarray, exponent: float
) -> float:
    """A lower limit on the mean of the weighted sum of all signs, by betting on each shot."""
    ranges = shot_totals(record, paulis, np.outer(abs(weights), [1.0, 1.0]))
    return least_total(signed_totals(record, paulis, weights), ranges.max(), exponent)


def _furthest_in_cap(height: float, aligned: float, length: float) -> float:
    """The furthest that a model can be from a point of the unit ball whose height is at least this.

    ``aligned`` is the model's own height, and ``length`` its length.
    """
    angle = math.acos(min(height, 1)) + math.acos(np.clip(aligned / length, -1, 1))
    return math.sqrt(max(1 + length**2 - 2 * length * math.cos(min(angle, math.pi)), 0))
