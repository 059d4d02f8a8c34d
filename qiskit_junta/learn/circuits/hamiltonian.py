"""The result of ``learn_hamiltonian``, with its summary and its file."""

from dataclasses import dataclass
from typing import Self

from qiskit.quantum_info import SparsePauliOp

from ...common.display import Rows, Summarised, and_more, counted
from ...io.results import Fields, Saved
from ...paulis.spectrum import Term
from .verdict import Verdict

_SHOWN = 8


@dataclass(frozen=True, eq=False, repr=False)
class Hamiltonian(Summarised, Saved):
    """The H for which the measured evolutions are exp(-i H time), up to a constant.

    Attributes:
        terms: Each has a ``label``, ascending ``qubits``, a ``value`` and a ``std_error``. The
            largest comes first. If the fit ``passed``, all are real but with chance ``delta``.
        times: The times of the records that were fitted.
        too_long: The times of those that were left out: too long to follow, or not explained.
        resolution: A further term of this size on two qubits has about an even chance to show.
        delta: As given.
        verdict: The ``check`` on held-out shots, and the part of the signal ``kept`` on each of
            its ``qubits``.
    """

    terms: tuple[Term, ...]
    times: tuple[float, ...]
    too_long: tuple[float, ...]
    resolution: float
    delta: float
    verdict: Verdict

    stored_fields = ("terms", "times", "too_long", "resolution", "delta", "verdict")

    @property
    def passed(self) -> bool:
        """Whether H explains all the records. If not, see the headline before you trust a term."""
        return self.verdict.passed and not self.too_long

    @property
    def operator(self) -> SparsePauliOp:
        """H, wide enough for the highest qubit label."""
        terms = [(term.label, term.qubits, term.value) for term in self.terms]
        return SparsePauliOp.from_sparse_list(terms, 1 + max(self.verdict.qubits))

    def to_rows(self) -> list[dict[str, object]]:
        """A row for each term, as ``pandas.DataFrame`` takes them."""
        return [term._asdict() for term in self.terms]

    def to_text(self) -> str:
        """A term on each line, as ``qiskit-junta estimate --hamiltonian`` reads them."""
        lines = [f"{term.value!r} {term.name}  # +- {term.std_error:.2g}" for term in self.terms]
        return "\n".join([f"# {self.summary()[0]}", *(lines or ["0 I"]), ""])

    def summary(self) -> tuple[str, Rows]:
        """The headline and the rows that ``repr`` and Jupyter show."""
        largest = "\n".join(and_more(map(str, self.terms[:_SHOWN]), len(self.terms)))
        searched = (
            f"every term on one or two qubits: one of about {self.resolution:.2g} would have shown"
            "\nterms on three or four: where the record's strongest terms point to them"
        )
        causes = (
            "the time is too long: measure at a shorter one\nor terms are missing: they are too "
            "weak to single out, or too heavy, or act on qubits that were not measured"
        )
        rows = [
            ("Causes", "" if self.passed else causes),
            ("Largest", largest),
            ("Searched", searched if self.verdict.passed and self.times else ""),
            ("Times", _listed(self.times)),
        ]
        return self._headline(), [row for row in rows if row[1]] + self.verdict.rows()

    def _headline(self) -> str:
        if not self.times:
            return f"Not a fit: the evolution is too long to follow, even at {self.too_long[0]:g}."
        if not self.verdict.passed:
            return f"Not a fit: the Hamiltonian {self.verdict.failure()}."
        found = f"A Hamiltonian of {counted(len(self.terms), 'term')}"
        if self.too_long:
            return f"{found} explains time {self.times[-1]:g}, but not {_listed(self.too_long)}."
        return (
            f"{found} on {counted(len(self.verdict.qubits), 'qubit')} explains the held-out shots."
        )

    def highlights(self) -> dict[str, object]:
        """Plain values for other programs."""
        return {"summary": self.summary()[0], "passed": self.passed, "terms": self.to_rows()}

    @classmethod
    def from_stored(cls, fields: Fields) -> Self:
        return cls(tuple(Term(*term) for term in fields.pop("terms")), **fields)


def _listed(times: tuple[float, ...]) -> str:
    return ", ".join(f"{time:g}" for time in times)
