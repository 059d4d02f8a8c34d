"""Learning junta distributions (Theorem 1 and Remark 9)."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from qiskit import QuantumCircuit

from ...common.display import Rows
from ...data.load import as_samples
from ...data.record import frozen
from ...data.records import Samples
from ...io.results import Fields
from ...paulis.kinds import DISTRIBUTION, Kind
from ...paulis.spectrum import PauliSpectrum
from ...paulis.transforms import to_table
from ...search.families import MINUTE
from ..models.bitstrings import as_strings
from ..models.chain import Chain, Table
from ..models.sparse_table import SparseTable
from ..sparse.conditionals import conditional_tables
from ..synthesis.distributions import chain_circuit
from .model import JuntaModel
from .pipeline import Question, fit
from .state import JuntaState

if TYPE_CHECKING:
    from dask.distributed import Client

_LIKELIEST = 8  # Strings in the summary.


class JuntaDistribution(JuntaModel):
    """A distribution that is uniform apart from a few bits.

    ``JuntaModel`` lists the fields, among them ``support``, ``error_bound`` and ``unexplained``.
    """

    @cached_property
    def probabilities(self) -> np.ndarray:
        """The 2^k probabilities of the support's bits, the first being the least significant."""
        return frozen(_normalised(self.values))

    def marginal(self, bits: Iterable[int]) -> np.ndarray:
        """The probabilities of any few bits, the first listed being the least significant."""
        return _normalised(self._marginal(bits))

    @property
    def fourier_coefficients(self) -> PauliSpectrum:
        """The model's expected parity of each set of bits: 2^n times the paper's coefficients."""
        return self.spectrum

    def log_probability(self, strings: Any) -> float | np.ndarray:
        """The natural logarithm of the chance of full-width strings, which cannot underflow.

        Args:
            strings: A bitstring with bit 0 rightmost or a row of bits, for one number; a list of
                those, or ``Samples``, for an array.
        """
        samples, single = as_strings(strings, len(self.labels))
        logs = self._chain.log_probabilities(samples)
        return float(logs[0]) if single else logs

    def sample(self, shots: int, *, seed: int | np.random.Generator | None = None) -> Samples:
        """Draw full-width strings from the model."""
        return Samples(self._chain.draw(shots, np.random.default_rng(seed)), qubits=self.labels)

    def to_state(self) -> JuntaState:
        """The diagonal junta state with these probabilities. The bound carries over."""
        content = {field.name: getattr(self, field.name) for field in fields(self)}
        content["_table"] = self._table.as_state()
        return JuntaState(**content)

    def to_circuit(self) -> QuantumCircuit:
        """A circuit with a qubit for each of ``support``. Measuring it draws as ``sample`` does."""
        return chain_circuit(self._chain, self.columns)

    def highlights(self) -> dict[str, object]:
        """Plain values for other programs."""
        table = {} if self.is_sparse else {"probabilities": self.probabilities.tolist()}
        return super().highlights() | table

    @cached_property
    def _chain(self) -> Chain:
        if isinstance(self._table, SparseTable):
            return Chain(conditional_tables(self._table), len(self.labels))
        return Chain([Table(self.columns, self.values)], len(self.labels))

    def _details(self) -> Rows:
        if self.is_sparse or not self.columns:
            return []
        likely = np.argsort(-self.probabilities, kind="stable")[:_LIKELIEST]
        lines = [f"{i:0{len(self.columns)}b}  {self.probabilities[i]:.4f}" for i in likely]
        lines.append(f"(bit {self.support[0]} is rightmost)")
        return [("Most likely", "\n".join(lines))]

    @classmethod
    def _kind_in(cls, fields: Fields) -> Kind:
        return DISTRIBUTION


def _normalised(parities: np.ndarray) -> np.ndarray:
    """A valid model's probabilities, without the traces of rounding."""
    table = to_table(parities).clip(0)
    return np.asarray(table / table.sum())


def learn_junta_distribution(
    record: Any,
    k: int | None = None,
    *,
    delta: float = 0.01,
    min_effect: float = 0.0,
    method: str = "refit",
    max_work: float = MINUTE,
    executor: "Client | None" = None,
    bit_order: str = "right",
    num_bits: int | None = None,
    shots: int | None = None,
    form: str | None = None,
    pub: int | None = None,
    register: str | Sequence[str] | None = None,
    index: int | tuple[int, ...] | None = None,
) -> JuntaDistribution:
    """Find the bits that are not uniform and independent, and learn their table.

    Args:
        record: ``Samples``, a (shots, bits) array of 0 and 1, a counts dict in Qiskit's bit order,
            a ``BitArray`` or a sampler's result.
        k: A promise that at most this many bits matter. ``None`` takes all that have evidence.
            Past 24 bits the model is sparse.

    The arguments up to ``executor`` are those of ``learn_junta_state``, where ``"paper"`` is
    Theorem 1. Those from ``bit_order`` on say how to read ``record``, as in ``as_samples``.

    >>> junta = learn_junta_distribution({"000": 251, "010": 249, "101": 247, "111": 253})
    >>> junta.support, junta.probabilities.round(1)
    ((0, 2), array([0.5, 0. , 0. , 0.5]))
    """
    record = as_samples(
        record,
        bit_order=bit_order,
        num_bits=num_bits,
        shots=shots,
        form=form,
        pub=pub,
        register=register,
        index=index,
    )
    question = Question(k, delta, min_effect, method, max_work, executor)
    return fit(JuntaDistribution, record, question)
