"""Learning junta states (Theorem 3)."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import DensityMatrix, SparsePauliOp

from ...common.display import Rows
from ...data.record import expect
from ...data.records import Shadow
from ...io.results import Fields
from ...paulis.kinds import STATE, Kind
from ...paulis.observables import placed_observables
from ...paulis.transforms import to_matrix
from ...search.families import MINUTE
from ..synthesis.states import state_circuit
from .model import JuntaModel
from .pipeline import Question, fit

if TYPE_CHECKING:
    from dask.distributed import Client


class JuntaState(JuntaModel):
    """A state on a few qubits, with all the others maximally mixed.

    ``JuntaModel`` lists the fields, among them ``error_bound`` and ``unexplained``.
    """

    @property
    def qubits(self) -> tuple[int, ...]:
        """The relevant qubits, ascending."""
        return self.support

    @cached_property
    def density_matrix(self) -> DensityMatrix:
        """The state of ``qubits``, the first being subsystem 0."""
        return DensityMatrix(to_matrix(self.values))

    def marginal(self, qubits: Iterable[int]) -> DensityMatrix:
        """The state of any few qubits of the register, the first listed being subsystem 0."""
        return DensityMatrix(to_matrix(self._marginal(qubits)))

    def to_sparse_pauli_op(self) -> SparsePauliOp:
        """The sum of Tr(rho P) P over the whole register, which is 2^n times the state.

        For a sparse model it holds the listed terms.
        """
        terms = self.spectrum.to_sparse_pauli_op()
        identity = SparsePauliOp("I" * terms.num_qubits)
        return identity + terms if len(self.spectrum) else identity

    def to_circuit(self) -> QuantumCircuit:
        """A circuit that prepares ``density_matrix`` on its first qubits. Ancillas follow them."""
        return state_circuit(self.values)

    def expectation(
        self, observables: Any, *, qubits: Iterable[int] | None = None
    ) -> float | np.ndarray:
        """The model's value of an observable on the whole register, or an array for a list.

        Args:
            observables: As for ``qiskit_junta.expectation``.
            qubits: The qubit on which each position acts; by default position i acts on qubit i.
        """
        given, paulis = placed_observables(observables, qubits, self.labels)
        self._check_measured(paulis)
        totals = given.totals(self._table.values_of(paulis))
        return float(totals[0]) if given.single else totals

    def highlights(self) -> dict[str, object]:
        """Plain values for other programs."""
        return {"qubits": self.qubits, **super().highlights()}

    def _details(self) -> Rows:
        if self.is_sparse or not self.columns:
            return []
        purity = self.values @ self.values / 2 ** len(self.columns)
        return [("Purity", f"{purity:.3f}")]

    @classmethod
    def _kind_in(cls, fields: Fields) -> Kind:
        return STATE


def learn_junta_state(
    record: Shadow,
    k: int | None = None,
    *,
    delta: float = 0.01,
    min_effect: float = 0.0,
    method: str = "refit",
    max_work: float = MINUTE,
    executor: "Client | None" = None,
) -> JuntaState:
    """Find the qubits that are not maximally mixed, and learn their state.

    Args:
        record: Pauli measurements of the state.
        k: A promise that at most this many qubits matter, which earns a bound on the whole
            register. ``None`` takes all that have evidence. Past 10 qubits the model is sparse.
        delta: The chance that an irrelevant qubit is reported or that the bound fails.
        min_effect: Set aside terms that are confidently smaller than this, as real devices have.
        method: ``"refit"`` finds the support and fits a state on it. ``"paper"`` thresholds as in
            Theorem 11, and ``"threshold"`` does so with one threshold a weight.
        max_work: Operations to spend on the search. The default is about a minute on two cores.
        executor: A Dask client to spread the scans over; by default, all local cores.

    >>> rng = np.random.default_rng(0)
    >>> bases, bits = rng.integers(3, size=(2000, 20)), rng.integers(2, size=(2000, 20))
    >>> bits[bases[:, 7] == 0, 7] = 0  # Qubit 7 is in the +1 eigenstate of X.
    >>> state = learn_junta_state(Shadow(bases, bits), k=2)
    >>> state.qubits, round(state.expectation("X", qubits=[7]), 1)
    ((7,), 1.0)
    """
    question = Question(k, delta, min_effect, method, max_work, executor)
    return fit(JuntaState, expect(record, Shadow), question)
