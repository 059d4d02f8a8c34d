"""Bounds from single-copy Pauli measurements: the search for witnesses, and the split of delta."""

import math
from dataclasses import replace

import numpy as np

from ..data.paulis import PauliTable
from ..data.record import brief
from ..data.records import Shadow
from ..estimate.families import MINUTE, Space
from ..estimate.groups import one_shot_a_group
from ..estimate.readout import readout
from ..estimate.significance import delta_fraction, tail_exponent
from ..estimate.spectrum import PauliSpectrum
from ..estimate.sweep import Hits, Sweeper
from ..estimate.terms import moments
from .certificate import Bound, Question
from .dense import MAX_QUBITS, fitted_witness, tomography_bound

MAX_WORK = MINUTE / 30  # Beyond weight 2, which is always scanned.
_MOST_HITS = 4096


def shadow_bounds(shadow: Shadow, question: Question) -> tuple[list[Bound], Bound]:
    """Lower bounds and an upper bound that all hold, except with chance delta."""
    n, k = shadow.num_qubits, question.k
    delta = question.delta / (3 if shadow.calibration is None else 4)
    shrinks = _shrink_intervals(shadow, delta)
    dead = readout(shadow).dead
    paulis, suspects, checked = _search(shadow, question, shrinks[1], delta)
    rest = [column for column in range(n) if column not in suspects] if n <= MAX_QUBITS else []
    columns = [column for column in suspects + rest if not dead[column]]
    lowers = [paulis, *fitted_witness(shadow, columns[:MAX_QUBITS], k, shrinks, delta)]

    support = tuple(shadow.qubits[column] for column in suspects[:k])
    if dead.any():
        names = brief(shadow.qubits[column] for column in np.flatnonzero(dead))
        note = f"Nothing can be shown to be close, as the readout of these qubits is dead: {names}."
        return lowers, Bound(1, lambda growth: 1, note, support=support)
    upper = tomography_bound(shadow, k, shrinks, delta) if n <= MAX_QUBITS else None
    if upper is not None:
        return lowers, upper if upper.value < 1 else replace(upper, support=support)

    def forecast(growth: float) -> float:
        # What tomography_bound gives for a junta in uniform bases: the noise, and the slack.
        log_copies = math.log(growth * len(shadow))
        logs = (
            n * math.log(10),
            n * math.log(4) + math.log(2 * tail_exponent(math.comb(n, k), delta)),
        )
        return sum(math.exp(min(log - log_copies, 2) / 2) for log in logs) / 2

    note = (
        f"Paulis were searched up to weight {checked}. Showing that {n} qubits are close takes "
        f"snapshots that match all 4^{n} Paulis."
    )
    return lowers, Bound(1, forecast, note, support=support)


def _shrink_intervals(shadow: Shadow, delta: float) -> tuple[np.ndarray, np.ndarray]:
    """Clopper-Pearson intervals for the readout factors. All hold, except with chance delta."""
    if shadow.calibration is None:
        return np.ones(shadow.num_qubits), np.ones(shadow.num_qubits)
    return shadow.calibration.intervals(delta / shadow.num_qubits)


def _search(
    shadow: Shadow, question: Question, shrinks: np.ndarray, delta: float
) -> tuple[Bound, list[int], int]:
    """Scan by rising weight until the verdict is "far" or the work is spent.

    Returns the bound, the columns that show structure (most first), and the weight reached.
    """
    sweeper, space = Sweeper(one_shot_a_group(shadow)), Space.of(shadow)
    hits, work, checked = Hits.join([]), 0.0, 0
    bound, suspects = Bound(0, lambda growth: 0), list[int]()
    for family in map(space.family, space.rising(shadow.num_qubits)):
        weight = family.weight
        work += family.work(len(sweeper.record))
        # Uniform bases hardly ever match a heavy Pauli, so those get little of the work.
        budget = MAX_WORK if len(sweeper.record) > 10 * 3**weight else MAX_WORK / 100
        if bound.value > question.epsilon or (weight > 2 and work > budget):
            break
        # The bound pays for every Pauli, so candidates may be picked by any rule.
        for block in sweeper.sweep(
            family, tail_exponent(family.size, 0.1 * delta_fraction(weight))
        ):
            hits = Hits.join([hits, block.hits])[:_MOST_HITS]
        checked = weight
        if len(hits):
            bound, suspects = _pauli_witness(shadow, hits.paulis, question.k, shrinks, delta)
    return bound, suspects, checked


def _pauli_witness(
    shadow: Shadow, paulis: PauliTable, k: int, shrinks: np.ndarray, delta: float
) -> tuple[Bound, list[int]]:
    """If some Paulis touch over k qubits, any k-junta misses one by 2 td >= |Tr(rho P)|."""
    n, weights, stats = shadow.num_qubits, paulis.weights, moments(shadow, paulis)
    levels = [
        tail_exponent(math.comb(n, w) * 3**w, delta * delta_fraction(w))
        for w in range(1, weights.max() + 1)
    ]
    exponents, means = np.array(levels)[weights - 1], stats.sums / stats.matches
    most = paulis.product(shrinks)
    largest = 1 if shadow.groups is None else np.bincount(shadow.group_numbers()).max()

    def least(terms: slice | list[int], growth: float) -> np.ndarray:
        # Both inequalities bound the same tail, so the better one comes at no cost.
        seen, room = abs(means[terms]), exponents[terms] / stats.matches[terms] / growth
        hoeffding = seen - np.sqrt(2 * room * stats.nn[terms] / stats.matches[terms])
        return np.maximum(hoeffding, _chernoff(seen, room * largest)) / most[terms]

    sizes = least(slice(None), 1)
    suspects: dict[int, None] = {}
    chosen = []
    for term in np.argsort(-sizes, kind="stable")[: (sizes > 0).sum()].tolist():
        before = len(suspects)
        suspects |= dict.fromkeys(paulis[[term]].columns[0, : weights[term]].tolist())
        if before <= k and before < len(suspects):
            chosen.append(term)
        if len(suspects) > max(k, MAX_QUBITS):
            break
    if len(suspects) <= k:
        return Bound(0, lambda growth: 0), list(suspects)

    def distance(growth: float) -> float:
        return min(least(chosen, growth).min(), 1) / 2

    values = means / readout(shadow).shrinks(paulis)
    terms = PauliSpectrum(paulis, values, np.zeros(len(values)), shadow.qubits)[chosen]
    listing = ", ".join(f"{term.name} = {term.value:+.3f}" for term in terms[:8])
    note = f"Witness: any {k}-junta has 0 for one of {listing}{', ...' * (len(terms) > 8)}."
    witness = tuple((term.label, tuple(map(int, term.qubits)), term.value) for term in terms)
    return Bound(distance(1), distance, note, witness), list(suspects)


def _chernoff(means: np.ndarray, divergences: np.ndarray) -> np.ndarray:
    """The least mean sign within these Kullback-Leibler divergences of the ones seen."""
    seen = np.array([1 + means, 1 - means]) / 2
    low, high = np.full(len(means), -1.0), means
    for _ in range(30):
        middle = (low + high) / 2
        odds = np.array([1 + middle, 1 - middle]) / 2
        beyond = (seen * np.log((seen / odds).clip(1e-300))).sum(axis=0) > divergences
        low, high = np.where(beyond, middle, low), np.where(beyond, high, middle)
    return low
