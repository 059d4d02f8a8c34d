"""A sparse list of Pauli terms with their error bars."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress
from typing import ClassVar, NamedTuple, Self, overload

import numpy as np
from qiskit.quantum_info import PauliList, SparsePauliOp

from ..common.display import Rows, Summarised, and_more, counted
from ..data.labels import brief
from ..io.results import Fields, Saved
from .table import LETTERS, Index, PauliTable, X, Z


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
        paulis: The terms, on the columns of the record.
        values: Tr(rho P) for each.
        std_errors: Their standard errors.
        qubits: The label of each column.
        num_inputs: How many leading columns are a channel's inputs.
        dead_qubits: Qubits that were skipped because calibration shows no signal on them.
        origin: Rows for the summary, if the device was a mock or qubits were moved.
    """

    paulis: PauliTable
    values: np.ndarray
    std_errors: np.ndarray
    qubits: tuple[int, ...]
    num_inputs: int = 0
    dead_qubits: tuple[int, ...] = ()
    origin: tuple[tuple[str, str], ...] = ()

    stored_fields: ClassVar[tuple[str, ...]] = (
        "factors",
        "values",
        "std_errors",
        "qubits",
        "num_inputs",
        "dead_qubits",
        "origin",
    )

    @classmethod
    def from_stored(cls, fields: Fields) -> Self:
        return cls(paulis=PauliTable(fields.pop("factors")), **fields)

    @property
    def factors(self) -> np.ndarray:
        """One Pauli a row, as ``3 * column + basis``, padded with -1."""
        return self.paulis.factors

    def __len__(self) -> int:
        return len(self.values)

    @overload
    def __getitem__(self, index: int) -> Term: ...

    @overload
    def __getitem__(self, index: Index) -> Self: ...

    def __getitem__(self, index: int | Index) -> Term | Self:
        if isinstance(index, int | np.integer):
            return next(iter(self[[int(index)]]))
        paulis, values, errors = self.paulis[index], self.values[index], self.std_errors[index]
        return replace(self, paulis=paulis, values=values, std_errors=errors)

    def __iter__(self) -> Iterator[Term]:
        names: list[int | str] = list(self.qubits)
        if self.num_inputs:
            names = [f"{'in' if c < self.num_inputs else 'out'}{q}" for c, q in enumerate(names)]
        rank = [(column >= self.num_inputs, qubit) for column, qubit in enumerate(self.qubits)]
        numbers = zip(self.values.tolist(), self.std_errors.tolist(), strict=True)
        for pairs, (value, error) in zip(self.paulis, numbers, strict=True):
            pairs.sort(key=lambda pair: rank[pair[0]])
            label = "".join(LETTERS[basis] for _, basis in pairs)
            yield Term(label, tuple(names[column] for column, _ in pairs), value, error)

    def to_sparse_list(self) -> list[tuple[str, tuple[int | str, ...], float]]:
        """``(label, qubits, value)`` triples, as ``SparsePauliOp.from_sparse_list`` takes them."""
        return [(term.label, term.qubits, term.value) for term in self]

    def to_sparse_pauli_op(self) -> SparsePauliOp:
        """The sum of value times Pauli, wide enough for the highest qubit label.

        A channel's qubits are numbered as in Qiskit's ``Choi``: outputs, then inputs, ascending.
        """
        place = np.array(self.qubits)
        if self.num_inputs:
            place = np.lexsort((place, np.arange(len(place)) < self.num_inputs)).argsort()
        z, x = np.zeros((2, max(len(self), 1), place.max() + 1), bool)
        used = self.paulis.used
        entries = used.nonzero()[0], place[self.paulis.columns[used]]
        z[entries] = self.paulis.bases[used] != X
        x[entries] = self.paulis.bases[used] != Z
        return SparsePauliOp(PauliList.from_symplectic(z, x), self.values if len(self) else [0])

    def lines(self, most: int = 8) -> list[str]:
        """The leading terms, one a line."""
        return and_more(map(str, self[:most]), len(self))

    def summary(self) -> tuple[str, Rows]:
        """The headline and the rows that ``repr`` and Jupyter show."""
        rows = [("Strongest", "\n".join(self.lines())), ("Dead", brief(self.dead_qubits))]
        shown = compress(rows, [len(self), self.dead_qubits])
        return f"PauliSpectrum of {counted(len(self), 'term')}", [*shown, *self.origin]
