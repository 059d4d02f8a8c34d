"""Bounds from single-copy Pauli measurements: the search for witnesses, and the split of delta."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..common.display import and_more
from ..data.calibration import Calibration
from ..data.labels import brief
from ..data.records import Shadow
from ..paulis.spectrum import PauliSpectrum
from ..paulis.table import PauliTable
from ..search.driver import Search
from ..search.families import MINUTE, Space
from ..search.steps import Need, Step, WorkBudget
from ..search.sweep import Hits
from ..stats.shares import step_share
from ..stats.tails import least_mean_sign, tail_exponent
from ..tally.readout import readout, with_common_readout
from ..tally.terms import moments
from ..tally.twirl import ungrouped
from .certificate import Bound, Question
from .dense import MAX_QUBITS, fitted_witness, tomography_bound
from .purities import Ends

MAX_WORK = MINUTE / 30  # Beyond weight 2, which is always scanned.
_MOST_HITS = 4096
_SPARE_WORK = MAX_WORK / 100  # For weights whose Paulis have too few matches to be likely to show.
_CANDIDATE_CHANCE = 0.1  # That noise yields a candidate. The bound pays for every Pauli anyway.
_MOST_LISTED = 8  # Witnesses in the summary.
_NO_BOUND = Bound(0, lambda growth: 0)


class _Witnesses(NamedTuple):
    """The lower bound from Paulis, and the columns that show structure, the clearest first."""

    bound: Bound
    suspects: list[int]


def shadow_bounds(shadow: Shadow, question: Question) -> tuple[list[Bound], Bound]:
    """Lower bounds and an upper bound that all hold, except with chance delta."""
    shadow, n, k = ungrouped(shadow), shadow.num_qubits, question.k
    # Equal parts for the Paulis, the fitted observable, the upper end and any calibration.
    delta = question.delta / (3 if shadow.calibration is None else 4)
    num_runs = len(readout(shadow).part_factors)  # In a sum, each has a calibration of its own.
    shadow = with_common_readout(shadow)
    factors = _factor_intervals(shadow, delta / num_runs)
    dead = readout(shadow).dead
    (paulis, suspects), checked = _search(shadow, question, factors.high, delta)
    rest = [column for column in range(n) if column not in suspects] if n <= MAX_QUBITS else []
    columns = [column for column in suspects + rest if not dead[column]]
    lowers = [paulis, *fitted_witness(shadow, columns[:MAX_QUBITS], k, factors, delta)]

    support = tuple(shadow.qubits[column] for column in suspects[:k])
    if dead.any():
        names = brief(shadow.qubits[column] for column in np.flatnonzero(dead))
        note = f"Nothing can be shown to be close, as the readout of these qubits is dead: {names}."
        return lowers, Bound(1, lambda growth: 1, note, support=support)
    upper = tomography_bound(shadow, k, factors, delta) if n <= MAX_QUBITS else None
    if upper is not None:
        return lowers, upper if upper.value < 1 else replace(upper, support=support)

    def forecast(growth: float) -> float:
        # What tomography_bound gives for a junta in uniform bases: the noise, and the slack.
        log_noise = n * math.log(10)
        log_slack = n * math.log(4) + math.log(2 * tail_exponent(math.comb(n, k), delta))
        log_squares = np.array([log_noise, log_slack]) - math.log(growth * len(shadow))
        return float(np.exp(log_squares.clip(max=2) / 2).sum() / 2)  # The cap gives over 1.

    note = (
        f"Paulis were searched up to weight {checked}. Showing that {n} qubits are close takes "
        f"snapshots that match all 4^{n} Paulis."
    )
    return lowers, Bound(1, forecast, note, support=support)


def _factor_intervals(shadow: Shadow, delta: float) -> Ends:
    """Intervals for the readout factors. All hold but for delta, whatever part is the start's."""
    if not isinstance(shadow.calibration, Calibration):
        return Ends(np.ones(shadow.num_qubits), np.ones(shadow.num_qubits))
    low, high = shadow.calibration.intervals(delta / shadow.num_qubits)
    return Ends(low, np.minimum(high / readout(shadow).start_factors, 1))


def _search(
    shadow: Shadow, question: Question, factors: np.ndarray, delta: float
) -> tuple[_Witnesses, int]:
    """Scan by rising weight until the verdict is "far" or the work is spent.

    Returns what was found, and the weight reached.
    """
    search = Search.of(shadow, _CANDIDATE_CHANCE, WorkBudget(MAX_WORK, _SPARE_WORK))
    space = Space.of(shadow)
    steps = (
        Step(
            family,
            step_share(family.weight),
            Need.ALWAYS if family.weight <= 2 else Need.NEEDED,
            most_hits=_MOST_HITS,
        )
        for family in map(space.family, space.rising(shadow.num_qubits))
    )
    hits, checked, found = Hits.join([]), 0, _Witnesses(_NO_BOUND, [])
    for new in search.in_turn(steps):
        hits, checked = Hits.join([hits, new])[:_MOST_HITS], checked + 1
        if len(hits):
            found = _pauli_witness(shadow, hits.paulis, question.k, factors, delta)
        if found.bound.value > question.epsilon:
            break
    return found, checked


def _pauli_witness(
    shadow: Shadow, paulis: PauliTable, k: int, factors: np.ndarray, delta: float
) -> _Witnesses:
    """If some Paulis touch over k qubits, any k-junta misses one by 2 td >= |Tr(rho P)|.

    ``factors`` are the most that the readout factors can be.
    """
    n, weights, stats = shadow.num_qubits, paulis.weights, moments(shadow, paulis)
    by_weight = [
        tail_exponent(math.comb(n, weight) * 3**weight, delta * step_share(weight))
        for weight in range(1, weights.max() + 1)
    ]
    exponents, means = np.array(by_weight)[weights - 1], stats.sums / stats.matches
    shrinks = paulis.product(factors)
    largest_group = np.bincount(shadow.group_numbers()).max()

    def least_sizes(terms: slice | list[int], growth: float) -> np.ndarray:
        # Both inequalities bound the same tail, so the better one comes at no cost.
        seen, matches = abs(means[terms]), stats.matches[terms]
        nats_per_match = exponents[terms] / matches / growth
        hoeffding = seen - np.sqrt(2 * nats_per_match * stats.nn[terms] / matches)
        chernoff = least_mean_sign(seen, nats_per_match * largest_group)
        return np.maximum(hoeffding, chernoff) / shrinks[terms]

    chosen, suspects = _cover(paulis, least_sizes(slice(None), 1), k)
    if len(suspects) <= k:
        return _Witnesses(_NO_BOUND, suspects)

    def distance(growth: float) -> float:
        return min(least_sizes(chosen, growth).min(), 1) / 2

    values = means / readout(shadow).shrinks(paulis)
    terms = PauliSpectrum(paulis, values, np.zeros(len(values)), shadow.qubits)[chosen]
    listing = [f"{term.name} = {term.value:+.3f}" for term in terms[:_MOST_LISTED]]
    listing = and_more(listing, len(terms))
    note = f"Witness: any {k}-junta has 0 for one of {', '.join(listing)}."
    witness = tuple((term.label, tuple(map(int, term.qubits)), term.value) for term in terms)
    return _Witnesses(Bound(distance(1), distance, note, witness), suspects)


def _cover(paulis: PauliTable, sizes: np.ndarray, k: int) -> tuple[list[int], list[int]]:
    """The largest Paulis that together touch over k columns, and the columns of the largest."""
    chosen: list[int] = []
    suspects: list[int] = []
    for term in np.argsort(-sizes, kind="stable")[: (sizes > 0).sum()].tolist():
        (factors,) = paulis[[term]]
        new = [column for column, _ in factors if column not in suspects]
        if new and len(suspects) <= k:
            chosen.append(term)
        suspects += new
        if len(suspects) > max(k, MAX_QUBITS):
            break
    return chosen, suspects
