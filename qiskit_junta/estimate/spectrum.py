"""A sparse list of Pauli terms with their error bars."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from qiskit.quantum_info import PauliList, SparsePauliOp

from ..common.display import Rows, Summarised
from ..data.record import brief
from ..io.results import Saved


class Term(NamedTuple):
    """``label[i]`` acts on ``qubits[i]``. A channel's qubits are named ``"in3"`` or ``"out3"``."""

    label: str
    qubits: tuple[int | str, ...]
    value: float
    std_error: float

    @property
    def name(self) -> str:
        """Such as ``X7 Z40``, or ``Z(in3) Z(out0)``."""
        pairs = zip(self.label, self.qubits, strict=True)
        return " ".join(f"{p}({q})" if isinstance(q, str) else f"{p}{q}" for p, q in pairs)

    def __str__(self) -> str:
        return f"{self.name} = {self.value:+.4f} +- {self.std_error:.4f}"


@dataclass(frozen=True, eq=False, repr=False)
class PauliSpectrum(Summarised, Saved):
    """Expectation values of Paulis other than the identity, the strongest evidence first.

    Iterating gives each ``Term``; a slice or mask gives a smaller spectrum.

    Attributes:
        factors: One Pauli a row, as ``3 * column + basis``, padded with -1.
        values: Tr(rho P) for each.
        std_errors: Their standard errors.
        qubits: The label of each column.
        num_inputs: How many leading columns are a channel's inputs.
        dead_qubits: Qubits that were skipped because calibration shows no signal on them.
    """

    factors: np.ndarray
    values: np.ndarray
    std_errors: np.ndarray
    qubits: tuple[int, ...]
    num_inputs: int = 0
    dead_qubits: tuple[int, ...] = ()

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, int | np.integer):
            return next(iter(self[[index]]))
        fields = {name: getattr(self, name)[index] for name in ("factors", "values", "std_errors")}
        return replace(self, **fields)

    def __iter__(self) -> Iterator[Term]:
        names: list[int | str] = list(self.qubits)
        if self.num_inputs:
            names = [f"{'in' if c < self.num_inputs else 'out'}{q}" for c, q in enumerate(names)]
        rank = [(column >= self.num_inputs, qubit) for column, qubit in enumerate(self.qubits)]
        columns = (self.factors.tolist(), self.values.tolist(), self.std_errors.tolist())
        for row, value, error in zip(*columns, strict=True):
            row = sorted((f for f in row if f >= 0), key=lambda f: rank[f // 3])
            label = "".join("XYZ"[f % 3] for f in row)
            yield Term(label, tuple(names[f // 3] for f in row), value, error)

    def to_sparse_list(self) -> list[tuple[str, tuple[int | str, ...], float]]:
        """``(label, qubits, value)`` triples, as ``SparsePauliOp.from_sparse_list`` takes them."""
        return [term[:3] for term in self]

    def to_sparse_pauli_op(self) -> SparsePauliOp:
        """The sum of value times Pauli, wide enough for the highest qubit label.

        A channel's qubits are numbered as in Qiskit's ``Choi``: outputs, then inputs, ascending.
        """
        place = np.array(self.qubits)
        if self.num_inputs:
            place = np.lexsort((place, np.arange(len(place)) < self.num_inputs)).argsort()
        z, x = np.zeros((2, max(len(self), 1), place.max() + 1), bool)
        terms, slots = np.nonzero(self.factors >= 0)
        columns, bases = np.divmod(self.factors[terms, slots], 3)
        z[terms, place[columns]], x[terms, place[columns]] = bases > 0, bases < 2
        return SparsePauliOp(PauliList.from_symplectic(z, x), self.values if len(self) else [0])

    def lines(self, most: int = 8) -> list[str]:
        """The leading terms, one a line."""
        rest = [f"... and {len(self) - most:,} more"] if len(self) > most else []
        return [str(term) for term in self[:most]] + rest

    def summary(self) -> tuple[str, Rows]:
        """The headline and the rows that ``repr`` and Jupyter show."""
        rows = [("Strongest", "\n".join(self.lines())), ("Dead", brief(self.dead_qubits))]
        shown = compress(rows, [len(self), self.dead_qubits])
        return f"PauliSpectrum of {len(self):,} terms", list(shown)
