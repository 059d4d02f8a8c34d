"""Finding a Hamiltonian's terms by forward selection, and fitting them to all orders in time."""

import contextlib
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Self

import numpy as np
from scipy import sparse

from ...common.checks import check_fraction
from ...data.labels import brief
from ...data.origin import origin_rows
from ...data.record import Record, expect
from ...data.records import ChannelShadow
from ...paulis.algebra import rows_among
from ...paulis.propagation import TooDeep
from ...paulis.spectrum import PauliSpectrum
from ...paulis.table import PauliTable
from ...tally.consistency import summary_check
from ...tally.readout import dead_qubits
from .candidates import FirstOrder, on_one_or_two, suggested_by, thresholds
from .evolution import Accuracy, Evolution
from .gauss_newton import Predict, Prior, minimise
from .hamiltonian import Hamiltonian
from .loss import fit_with_losses, kept_signal
from .observations import TRAINING, Observations, split
from .standing_out import standing_out, with_standing_out
from .term_fit import TermFit, squares_of
from .term_model import distinct, least_useful
from .verdict import Verdict

MAX_QUBITS = 200
"""Every term on two qubits is tested, so time and memory grow with the square of this."""

_MAX_ROUNDS = 10
_STEPS_A_ROUND = 4
_ENTRY_DELTA = 0.5  # Terms enter on weak evidence. They stay only on the fit's own.
_STRONGEST = 1 / 4  # Weaker terms wait a round: they may be higher orders of the stronger ones.
_SAMPLED_PAIRS = 1000  # Enough Paulis for a median.
_FORMULA_ERROR = 0.2  # Standard errors by which the product formula may move a typical term.


def learn_hamiltonian(
    records: Mapping[float, ChannelShadow], *, delta: float = 0.01
) -> Hamiltonian:
    """Find the terms of H, between any qubits, from records of exp(-i H time).

    Args:
        records: For each time, the record from ``measure_channel``, with the same qubits as inputs
            and as outputs: at most 200. The shortest time should turn no qubit by much more than a
            radian. Coefficients come in radians per unit of time.
        delta: The chance that any term is reported that H does not have.

    >>> from qiskit import QuantumCircuit
    >>> from qiskit_junta import measure_channel
    >>> circuit = QuantumCircuit(6)
    >>> _ = circuit.rzz(2 * 0.8 * 0.3, 1, 5)
    >>> record = measure_channel(circuit, 20_000, inputs=range(6), outputs=range(6), seed=1)
    >>> [(term.name, round(term.value, 1)) for term in learn_hamiltonian({0.3: record}).terms]
    [('Z1 Z5', 0.8)]
    """
    delta = check_fraction("delta", delta)
    runs = _runs_of(records)
    nothing = _Guess(runs[:1], PauliTable.join([]), np.zeros(0), (Accuracy(),))
    guess, results = nothing, []
    with contextlib.suppress(TooDeep):
        for count in range(1, len(runs) + 1):
            guess, fit = guess.on(runs[:count]).grown().pruned(delta)
            results.append(_result(guess, fit, delta))
    if not results:
        results.append(replace(_result(*nothing.pruned(delta), delta), times=()))
    best = next((result for result in reversed(results) if result.passed), results[-1])
    return replace(best, too_long=tuple(run.time for run in runs[len(best.times) :]))


@dataclass(frozen=True, eq=False)
class _Run:
    """A record whose inputs and outputs are the same ascending qubits, and its time."""

    time: float
    record: Record

    @cached_property
    def seen(self) -> PauliTable:
        return standing_out(split(self.record)[0])


def _runs_of(records: Mapping[float, ChannelShadow]) -> list[_Run]:
    """The checked records, the shortest time first."""
    if not isinstance(records, Mapping) or not records:
        raise ValueError("Give each record with its time, as in learn_hamiltonian({0.3: record}).")
    qubits = sorted(expect(next(iter(records.values())), ChannelShadow).inputs)
    for time, record in records.items():
        if isinstance(time, bool) or not isinstance(time, Real) or not 0 < float(time) < math.inf:
            raise ValueError(f"A time must be a positive number, not {time!r}.")
        record = expect(record, ChannelShadow)
        if not sorted(record.inputs) == sorted(record.outputs) == qubits:
            raise ValueError(
                f"Every record needs the same qubits as its inputs and its outputs. At time {time} "
                f"they are {brief(record.inputs)} and {brief(record.outputs)}, not {brief(qubits)}."
            )
        if dead := dead_qubits(record):
            raise ValueError(f"Qubits {brief(dead)} give no signal at time {time}. Select others.")
    if len(qubits) > MAX_QUBITS:
        raise ValueError(f"{len(qubits)} qubits are above the limit of {MAX_QUBITS}. Select fewer.")
    ends = {"inputs": qubits, "outputs": qubits}
    return [_Run(float(time), records[time].select(**ends)) for time in sorted(records)]


@dataclass(frozen=True, eq=False)
class _Guess:
    """Some Paulis, and their angles at the shortest time, as the model of some runs."""

    runs: Sequence[_Run]
    paulis: PauliTable
    angles: np.ndarray
    accuracies: tuple[Accuracy, ...]

    @property
    def width(self) -> int:
        return self.runs[0].record.num_inputs

    @cached_property
    def evolutions(self) -> list[Evolution]:
        return [
            Evolution(self.paulis, self.width, run.time / self.runs[0].time, accuracy)
            for run, accuracy in zip(self.runs, self.accuracies, strict=True)
        ]

    @cached_property
    def terms(self) -> list[tuple[PauliTable, np.ndarray]]:
        """For each run, the terms that tell most about the angles, and those that stand out."""
        return [
            with_standing_out(evolution.terms(self.angles, least_useful(len(run.record))), run.seen)
            for run, evolution in zip(self.runs, self.evolutions, strict=True)
        ]

    @cached_property
    def observations(self) -> Observations:
        pairs = zip(self.runs, self.terms, strict=True)
        return Observations([(run.record, terms) for run, (terms, _) in pairs])

    def predictor(self, quick: bool = False) -> Predict:
        predictors = [evolution.predictor(terms, quick) for evolution, terms in self._models()]

        def predict(angles: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
            values, jacobians = zip(*(each(angles) for each in predictors), strict=True)
            return np.concatenate(values), sparse.vstack(jacobians, format="csr")

        return predict

    def on(self, runs: Sequence[_Run]) -> Self:
        """For these runs, which may be one more."""
        more = self.accuracies[-1:] * (len(runs) - len(self.runs))
        guess = replace(self, runs=runs, accuracies=self.accuracies + more)
        return guess.refined().fitted() if more else guess

    def grown(self) -> Self:
        """With the terms that the training shots call for, round by round."""
        guess, suggested = self, [suggested_by(run.seen, self.width) for run in self.runs]
        candidates = distinct([on_one_or_two(self.width), *suggested])
        first_order = FirstOrder.of(candidates, self.width)
        entry = thresholds(candidates, self.width, _ENTRY_DELTA)
        for _ in range(_MAX_ROUNDS):
            angles, errors = guess.missing_angles(first_order)
            is_new = (abs(angles) > entry * errors) & (rows_among(candidates, guess.paulis) < 0)
            if not is_new.any():
                break
            is_new &= abs(angles) >= _STRONGEST * abs(angles[is_new]).max()
            paulis = PauliTable.join([guess.paulis, candidates[is_new]])
            guess = replace(guess, paulis=paulis, angles=np.append(guess.angles, angles[is_new]))
            guess = guess.fitted()
        return guess

    def missing_angles(self, first_order: FirstOrder) -> tuple[np.ndarray, np.ndarray]:
        """Each candidate's angle from the residuals, to first order, and its standard error."""
        terms = first_order.terms
        observations = Observations([(run.record, terms) for run in self.runs])
        values = np.concatenate([e.values(terms, self.angles) for e in self.evolutions])
        slopes = sparse.vstack([e.time * first_order.slopes for e in self.evolutions]).T.tocsr()
        batches = observations.batches(TRAINING)
        pulls = np.array([slopes @ batch.weighted_residuals(values) for batch in batches])
        information = (slopes.power(2) @ observations.training.weights).clip(np.finfo(float).tiny)
        variances = np.maximum(len(pulls) * pulls.var(axis=0, ddof=1), information)
        return pulls.sum(axis=0) / information, np.sqrt(variances) / information

    def fitted(self) -> Self:
        """With better angles, from the training shots."""
        squares = squares_of(self.observations.training, self.predictor(quick=True), self.angles)
        return replace(self, angles=minimise(squares, self.angles, _STEPS_A_ROUND).parameters)

    def refined(self) -> Self:
        """With formulas so fine that a finer one would not move the fit."""
        accuracies = []
        for (evolution, terms), run in zip(self._models(), self.runs, strict=True):
            weights = Observations.of(run.record, terms).whole.weights
            values = evolution.values(terms, self.angles)
            while True:
                finer = replace(evolution, accuracy=evolution.accuracy.finer)
                better = finer.values(terms, self.angles)
                if weights @ (better - values) ** 2 <= _FORMULA_ERROR**2 * len(self.angles):
                    break
                evolution, values = finer, better
            accuracies.append(evolution.accuracy)
        return replace(self, accuracies=tuple(accuracies))

    def pruned(self, delta: float) -> tuple["_Guess", TermFit]:
        """The fit to all shots, after dropping the terms that it shows no evidence for."""
        guess = self.refined()
        while True:
            count, picked = len(guess.angles), np.concatenate([mask for _, mask in guess.terms])
            prior = Prior(guess.angles, np.full(count, np.pi))
            fit = fit_with_losses(guess.observations, guess.predictor(), prior, picked)
            angles, errors = fit.parameters[:count], fit.std_errors[:count]
            is_real = abs(angles) > thresholds(guess.paulis, self.width, delta) * errors
            if is_real.all():
                return guess, fit
            guess = replace(guess, paulis=guess.paulis[is_real], angles=angles[is_real])

    def kept(self, angles: np.ndarray) -> np.ndarray:
        """The part of the signal that each output keeps, in its worst run."""
        parts = []
        for (evolution, terms), run in zip(self._models(), self.runs, strict=True):
            counts = Observations.of(run.record, terms).whole
            ideal = evolution.values(terms, angles)
            parts.append(kept_signal(terms, counts, ideal, run.record.num_qubits))
        return np.min(parts, axis=0)[self.width :]

    def _models(self) -> Iterator[tuple[Evolution, PauliTable]]:
        return zip(self.evolutions, (terms for terms, _ in self.terms), strict=True)


def _result(guess: _Guess, fit: TermFit, delta: float) -> Hamiltonian:
    records, count = [run.record for run in guess.runs], len(guess.angles)
    qubits, per_angle = records[0].qubits[: guess.width], 1 / (2 * guess.runs[0].time)
    angles, errors = fit.parameters[:count], fit.std_errors[:count]
    terms = PauliSpectrum(guess.paulis, angles * per_angle, errors * per_angle, qubits)

    pairs = on_one_or_two(guess.width)[-_SAMPLED_PAIRS:]
    _, unseen = guess.missing_angles(FirstOrder.of(pairs, guess.width))
    least_angle = np.median(thresholds(pairs, guess.width, delta) * unseen)
    kept = tuple(guess.kept(angles).tolist())
    notes = _notes_on(guess, delta)
    return Hamiltonian(
        terms=tuple(terms[np.argsort(-abs(angles), kind="stable")]),
        times=tuple(run.time for run in guess.runs),
        too_long=(),
        resolution=float(least_angle * per_angle),
        delta=delta,
        verdict=Verdict(fit.check, qubits, kept, sum(map(len, records)), notes),
    )


def _notes_on(guess: _Guess, delta: float) -> tuple[tuple[str, str], ...]:
    """The summary's rows on any record that is not one experiment, and on where they came from."""
    rows = []
    for run, (terms, picked) in zip(guess.runs, guess.terms, strict=True):
        found = summary_check(run.record, delta / len(guess.runs), terms[~picked])
        rows += [(title, f"at time {run.time:g}, {text}") for title, text in found.rows()]
        rows += origin_rows(run.record.provenance)
    return tuple(dict.fromkeys(rows))
