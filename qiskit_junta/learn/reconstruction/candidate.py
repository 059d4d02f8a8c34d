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
from ...tally.terms import moments
from ..circuits.observations import Observations
from ..circuits.term_fit import fit_terms

DOMINANT = math.sqrt(1 / 2)
"""Observables of size 1 that anticommute have squared values that add up to at most 1. So one with
a value above this leaves no room for a better one."""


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
        whole: The product of all values, up to 1.
    """

    qubits: list[tuple[int, ...]]
    local: Estimate
    least: np.ndarray
    whole: Estimate

    @classmethod
    def of(cls, held_out: Record, projectors: Sequence[Projector]) -> "Fidelities":
        """Terms that no shot matches count as 0, and all that they could hold counts as error."""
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

        factors = local.clip(0)
        slopes = np.array([np.delete(factors, index).prod() for index in range(len(factors))])
        slopes /= max(factors.prod(), 1)  # Noise can take the product past 1, where it is cut off.
        error = estimates.sum_error(slice(None), shares * slopes[owners], 1)
        return cls(
            qubits=[projector.qubits for projector in projectors],
            local=Estimate(local, np.hypot(errors, unseen)),
            least=(1 + (dimensions - 1) * DOMINANT) / dimensions,
            whole=Estimate(float(min(factors.prod(), 1)), math.hypot(error, slopes @ unseen)),
        )

    @property
    def confirmed(self) -> np.ndarray:
        """Which have their whole 95% interval above ``least``."""
        return self.local.value - Z_95 * self.local.std_error > self.least

    @property
    def refuted(self) -> np.ndarray:
        """Which have it below."""
        return self.local.value + Z_95 * self.local.std_error < self.least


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
