"""A proposed circuit, and what the held-out shots say of it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from scipy import sparse

from ...data.record import Record
from ...estimate.expectation.term_estimates import TermEstimates
from ...paulis.table import PauliTable
from ...stats.error_bars import Z_95
from ...stats.estimate import Estimate
from ...tally.readout import readout
from ...tally.terms import moments
from ..circuits.observations import Observations
from ..circuits.term_fit import fit_terms

DOMINANT = math.sqrt(1 / 2)
"""Observables of size 1 that anticommute have squared values that add up to at most 1. So one with
a value above this leaves no room for a better one."""

_LEAST_VALUE = 1e-3  # Keeps the slope of a root finite, for a projector that fails altogether.


class WholeFidelity(Estimate):
    """A fidelity whose range also allows for errors that reach several of a circuit's parts."""

    cause = "shared errors and preparation"


class Projector(NamedTuple):
    """(1 + sum_P values[P] P) / d, which is 1 on the circuit's own state or Choi state.

    A channel has one for each output, a stabilizer state for each generator, and a product state
    for each cluster. The squares of the values add up to d - 1.
    """

    qubits: tuple[int, ...]
    paulis: PauliTable
    values: np.ndarray

    @property
    def dimension(self) -> float:
        """d."""
        return round(1 + self.values @ self.values)


@dataclass(frozen=True, eq=False)
class Fidelities:
    """The values of a circuit's projectors.

    Attributes:
        qubits: Those of each projector.
        local: Its value.
        least: What that would be if its terms kept only ``DOMINANT`` of their size.
        whole: The value of their product, which is the fidelity of the whole circuit.
        terms: Those of all projectors.
    """

    qubits: list[tuple[int, ...]]
    local: Estimate
    least: np.ndarray
    whole: Estimate
    terms: PauliTable

    @classmethod
    def of(cls, held_out: Record, projectors: Sequence[Projector]) -> "Fidelities":
        """Terms that no shot matches count as 0, and all that they could hold counts as error.

        Random bases do not show the whole fidelity F of a wide circuit, but the values f limit it:

            prod f  <=  F  <=  prod f^(1 / m)

        for independent errors, each of which reaches at most m projectors. These are Harris's and
        Finner's inequalities. The estimate is the middle, and its interval reaches to both ends.
        """
        dimensions = np.array([projector.dimension for projector in projectors])
        paulis = PauliTable.join([projector.paulis for projector in projectors])
        values = np.concatenate([projector.values for projector in projectors])
        owners = np.repeat(np.arange(len(projectors)), [len(p.values) for p in projectors])
        shares, seen = values / dimensions[owners], moments(held_out, paulis).matches > 0
        unseen = np.bincount(owners, shares * values * ~seen)

        estimates = TermEstimates(held_out, paulis[seen])
        owners, shares = owners[seen], shares[seen]
        local = 1 / dimensions + np.bincount(owners, shares * estimates.values, len(projectors))
        edges = np.searchsorted(owners, np.arange(len(projectors) + 1))
        errors = [estimates.sum_error(t, shares[t], 1) for t in map(slice, edges[:-1], edges[1:])]

        def product(powers: np.ndarray, side: int) -> tuple[float, float, float]:
            """Of the values to these powers: it, its error, and its end for a bad start."""
            factors = local.clip(_LEAST_VALUE)
            value = min(np.prod(factors**powers), 1.0)  # Noise can take it past 1.
            slopes = value * powers / factors
            error = estimates.sum_error(slice(None), shares * slopes[owners], 1)
            moved = (factors + (2 * side - 1) * ranges[side]).clip(0)
            return value, math.hypot(error, slopes @ unseen), min(np.prod(moved**powers), 1.0)

        by_term = readout(held_out).term_ranges(paulis[seen], shares * estimates.values)
        ranges = [np.bincount(owners, side, len(projectors)) for side in by_term]
        low, low_error, lowest = product(np.ones(len(projectors)), 0)
        high, high_error, highest = product(1 / _most_reached(projectors), 1)
        middle = (low + high) / 2
        whole = (middle, max(low_error, high_error), middle - lowest, highest - middle)
        return cls(
            qubits=[projector.qubits for projector in projectors],
            local=Estimate(local, np.hypot(errors, unseen)),
            least=(1 + (dimensions - 1) * DOMINANT) / dimensions,
            whole=WholeFidelity(*map(float, whole)),
            terms=paulis,
        )

    @property
    def confirmed(self) -> np.ndarray:
        """Which have their whole 95% interval above ``least``."""
        return self.local.value - Z_95 * self.local.std_error > self.least

    @property
    def refuted(self) -> np.ndarray:
        """Which have it below."""
        return self.local.value + Z_95 * self.local.std_error < self.least


def _most_reached(projectors: Sequence[Projector]) -> np.ndarray:
    """For each projector, the most projectors that share one of its columns."""
    columns = [np.unique(each.paulis.columns[each.paulis.used]) for each in projectors]
    sharing = np.bincount(np.concatenate(columns))
    return np.array([sharing[own].max() for own in columns])


@dataclass(frozen=True, eq=False)
class Candidate:
    """A circuit with its evidence.

    Attributes:
        form: What kind of circuit it is.
        circuit: The circuit.
        fidelities: From the held-out shots.
        missed: The qubits of terms that the record holds, and that the circuit does not explain.
        complete: False if the work limit stopped the search.
        typical_error: The infidelity to expect from shot noise in fitted angles.
    """

    form: str
    circuit: QuantumCircuit
    fidelities: Fidelities
    missed: frozenset[int]
    complete: bool = True
    typical_error: float | None = None

    @property
    def passed(self) -> bool:
        """Whether it passes both checks."""
        return not self.missed and bool(self.fidelities.confirmed.all())


def check_zeros(record: Record, terms: PauliTable, delta: float) -> frozenset[int]:
    """The fit's held-out check, of terms that should be 0. Gives the qubits where it fails."""
    if not len(terms):
        return frozenset()
    zeros = np.zeros(len(terms)), sparse.csr_array((len(terms), 1))  # A parameter with no effect.
    fit = fit_terms(Observations.of(record, terms), lambda _: zeros, np.zeros(1), delta=delta)
    return frozenset(fit.check.qubits)
