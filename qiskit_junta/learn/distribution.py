"""Learning junta distributions (Theorem 1 and Remark 9)."""

from dataclasses import fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..common.checks import check_cells, check_count
from ..common.display import Rows
from ..data.load import as_samples
from ..data.record import frozen
from ..data.records import Samples
from ..estimate.families import MINUTE
from ..estimate.marginal import MAX_QUBITS, cells
from ..estimate.spectrum import PauliSpectrum
from ..estimate.transforms import local, to_table
from .fit import Question, fit
from .kinds import DISTRIBUTION, Kind
from .model import JuntaModel
from .state import JuntaState


class JuntaDistribution(JuntaModel):
    """A distribution that is uniform apart from a few bits.

    ``JuntaModel`` lists the fields, among them ``support``, ``error_bound`` and ``unexplained``.
    """

    @property
    def kind(self) -> Kind:
        """A distribution."""
        return DISTRIBUTION

    @cached_property
    def probabilities(self) -> np.ndarray:
        """The 2^k probabilities of the support's bits, the first being the least significant."""
        table = to_table(self.values).clip(0)
        return frozen(table / table.sum())

    @property
    def fourier_coefficients(self) -> PauliSpectrum:
        """The model's expected parity of each set of bits: 2^n times the paper's coefficients."""
        order = np.argsort(-abs(self.values[1:]), kind="stable") + 1
        return self._spectrum(order, self.values)

    def log_probability(self, strings: Any) -> Any:
        """The natural logarithm of the chance of full-width strings, which cannot underflow.

        Args:
            strings: A bitstring with bit 0 rightmost or a row of bits, for one number; a list of
                those, or ``Samples``, for an array.
        """
        single = isinstance(strings, str)
        if not isinstance(strings, Samples):
            table = np.asarray(strings)
            if table.dtype.kind == "U":
                table = np.array(
                    [[_BITS.get(c, 2) for c in s[::-1] if c != " "] for s in table.flat]
                )
            single |= table.ndim == 1
            strings = Samples(np.atleast_2d(table))
        if strings.num_qubits != len(self.labels):
            raise ValueError(
                f"Expected strings of {len(self.labels)} bits, not {strings.num_qubits}."
            )
        with np.errstate(divide="ignore"):
            logs = np.log(self.probabilities[cells(strings, self.columns)])
        logs -= (len(self.labels) - len(self.columns)) * np.log(2)
        return float(logs[0]) if single else logs

    def sample(self, shots: int, *, seed: int | np.random.Generator | None = None) -> Samples:
        """Draw full-width strings from the model."""
        check_cells(check_count("shots", shots), len(self.labels))
        rng = np.random.default_rng(seed)
        bits = rng.integers(2, size=(shots, len(self.labels)), dtype=bool)
        draws = rng.choice(len(self.probabilities), shots, p=self.probabilities)
        bits[:, list(self.columns)] = draws[:, None] >> np.arange(len(self.columns)) & 1
        return Samples(bits, qubits=self.labels)

    def to_state(self) -> JuntaState:
        """The diagonal junta state with these probabilities. The bound carries over."""
        if len(self.columns) > MAX_QUBITS:
            raise ValueError(
                f"A state on {len(self.columns)} qubits is above the limit of {MAX_QUBITS}."
            )

        def as_paulis(parities: np.ndarray) -> np.ndarray:
            return local([np.eye(4)[:, [0, 3]]] * len(self.columns), parities)  # Of I and Z.

        table = replace(
            self.table,
            values=as_paulis(self.values),
            estimates=as_paulis(self.estimates),
            std_errors=as_paulis(self.std_errors),
            thresholded=None if self.thresholded is None else as_paulis(self.thresholded),
        )
        content = {field.name: getattr(self, field.name) for field in fields(self)}
        return replace(JuntaState(**content), table=table)

    def highlights(self) -> dict[str, Any]:
        """Plain values for other programs."""
        return {**super().highlights(), "probabilities": self.probabilities.tolist()}

    def _details(self) -> Rows:
        if not self.columns:
            return []
        likely = np.argsort(-self.probabilities, kind="stable")[:8]
        lines = [f"{i:0{len(self.columns)}b}  {self.probabilities[i]:.4f}" for i in likely]
        lines.append(f"(bit {self.support[0]} is rightmost)")
        return [("Most likely", "\n".join(lines))]


_BITS = {"0": 0, "1": 1}


def learn_junta_distribution(
    samples: Any,
    k: int | None = None,
    *,
    delta: float = 0.01,
    min_effect: float = 0.0,
    method: str = "refit",
    max_work: float = MINUTE,
    executor: Any = None,
    **reading: Any,
) -> JuntaDistribution:
    """Find the bits that are not uniform and independent, and learn their table.

    Args:
        samples: ``Samples``, a (shots, bits) array of 0 and 1, a counts dict in Qiskit's bit order,
            a ``BitArray`` or a sampler's result.
        k: The most relevant bits, up to 24. ``None`` takes as many as have evidence.
        **reading: Options of ``as_samples``, such as ``bit_order`` or ``num_bits``.

    The other arguments are those of ``learn_junta_state``; ``"paper"`` is Theorem 1.

    >>> junta = learn_junta_distribution({"000": 251, "010": 249, "101": 247, "111": 253})
    >>> junta.support, junta.probabilities.round(1)
    ((0, 2), array([0.5, 0. , 0. , 0.5]))
    """
    record = as_samples(samples, **reading)
    question = Question(k, delta, min_effect, method, max_work, executor)
    return fit(JuntaDistribution, record, question)
