"""Qiskit's ways of writing observables, reduced to one flat table of Pauli terms."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import Pauli, PauliList, SparseObservable, SparsePauliOp

from ..common.checks import check_qubits
from ..common.display import counted
from ..common.lookup import find
from ..data.labels import brief
from ..io.observables import parse_sum
from .table import PauliTable

MAX_EXPANSION = 2**20
_ANY_WIDTH = 2**31  # That of a text which numbers its qubits.
_NUMBERED = re.compile(r"[XYZ][0-9]")
_IDENTITY, _INVALID = 3, 4
_FROM_ASCII = np.full(256, _INVALID, np.uint8)
_FROM_ASCII[list(b"XYZI")] = range(4)
_FROM_SYMPLECTIC = np.array([_IDENTITY, 2, 0, 1], np.uint8)  # Indexed by 2 x + z, in both forms.


class _Block(NamedTuple):
    """Some observables of one width, with their terms and factors end to end."""

    width: int
    weights: np.ndarray  # One for each term.
    positions: np.ndarray  # One for each factor.
    letters: np.ndarray  # One for each factor.
    coefficients: np.ndarray  # One for each term.
    sizes: np.ndarray  # Each observable's number of terms.


@dataclass(frozen=True)
class Observables:
    """Real sums of Paulis, as nested ragged arrays.

    Attributes:
        bounds: Observable i holds terms ``bounds[i]`` to ``bounds[i + 1]``.
        coefficients: One for each term.
        starts: Term t holds factors ``starts[t]`` to ``starts[t + 1]``; the identity holds none.
        qubits: Each factor's qubit label.
        letters: Each factor's basis.
        width: The number of qubits of the narrowest observable.
        single: Whether the user gave one observable and not a list.
    """

    bounds: np.ndarray
    coefficients: np.ndarray
    starts: np.ndarray
    qubits: np.ndarray
    letters: np.ndarray
    width: int
    single: bool

    @cached_property
    def weights(self) -> np.ndarray:
        """Each term's number of factors."""
        return np.diff(self.starts)

    @cached_property
    def owners(self) -> np.ndarray:
        """Each term's observable."""
        return np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))

    @cached_property
    def term_of(self) -> np.ndarray:
        """Each factor's term."""
        return np.repeat(np.arange(len(self.weights)), self.weights)

    def totals(self, values: np.ndarray) -> np.ndarray:
        """Each observable's value, from those of its terms."""
        return np.bincount(self.owners, self.coefficients * values, len(self.bounds) - 1)

    def columns(self, measured: Sequence[int]) -> np.ndarray:
        """Each factor's place among the measured qubits."""
        places = find(self.qubits, measured)
        absent = places < 0
        if absent.any():
            raise ValueError(
                f"The term {self.name(self.term_of[absent.argmax()])} acts on qubit "
                f"{self.qubits[absent.argmax()]}, but the measured qubits are {brief(measured)}."
            )
        return places

    def name(self, term: int | np.integer) -> str:
        """A term for a message, such as ``X0 Z7``."""
        span = slice(self.starts[term], self.starts[term + 1])
        return term_name(self.letters[span], self.qubits[span])


def term_name(letters: Iterable[int], qubits: Iterable[int]) -> str:
    """A Pauli for a message, such as ``X0 Z7``."""
    return " ".join(f"{'XYZ'[a]}{q}" for a, q in zip(letters, qubits, strict=True))


def as_observables(given: Any, qubits: Iterable[int] | None = None) -> Observables:
    """Parse one observable or a list. Position i acts on ``qubits[i]``, by default on qubit i."""
    single = isinstance(given, str | Pauli | SparsePauliOp | SparseObservable)
    if not single and (isinstance(given, dict) or not isinstance(given, Iterable | PauliList)):
        raise _unknown(given)
    items = [given] if single or isinstance(given, PauliList) else list(given)
    if not items:
        raise ValueError("The list of observables is empty.")
    blocks = _plain_labels(items) or [_block(item) for item in items]
    widths, *parts = zip(*blocks, strict=True)
    weights, positions, letters, coefficients, sizes = map(np.concatenate, parts)
    if qubits is not None:
        labels = check_qubits("qubits", qubits)
        if _ANY_WIDTH in widths:
            raise ValueError('A term such as "X0 Z7" names its own qubits, so it takes no qubits=.')
        wrong = set(widths) - {len(labels)}
        if wrong:
            raise ValueError(
                f"An observable has {counted(wrong.pop(), 'qubit')}, but qubits has {len(labels)}."
            )
        positions = np.array(labels, np.intp)[positions]
    if not np.isfinite(coefficients).all():
        raise ValueError("An observable has a coefficient that is not finite.")
    unreal = abs(coefficients.imag) > 1e-10 * abs(coefficients).max(initial=0)
    if unreal.any():
        raise ValueError(
            f"Observables must be Hermitian, but one has the coefficient "
            f"{coefficients[unreal.argmax()]}. Estimate its real and imaginary parts apart."
        )
    return Observables(
        bounds=_offsets(sizes),
        coefficients=coefficients.real.astype(float),
        starts=_offsets(weights),
        qubits=positions.astype(np.intp),
        letters=letters,
        width=min(widths),
        single=single,
    )


def placed_observables(
    given: Any, qubits: Iterable[int] | None, measured: Sequence[int]
) -> tuple[Observables, PauliTable]:
    """``as_observables``, and their terms on the columns of the measured qubits."""
    parsed = as_observables(given, qubits)
    if qubits is None and parsed.width <= max(measured):  # It may be meant for other qubits.
        raise ValueError(
            f"An observable has {counted(parsed.width, 'qubit')}, but the record holds qubits "
            f"{brief(measured)}. Pass qubits= to say which it acts on."
        )
    return parsed, PauliTable.from_flat(parsed.weights, parsed.columns(measured), parsed.letters)


def _plain_labels(items: list[Any]) -> list[_Block] | None:
    """Unsigned labels of one length, read all at once: far quicker than through ``Pauli``."""
    if not all(isinstance(item, str) for item in items) or len(set(map(len, items))) > 1:
        return None
    table = _FROM_ASCII[np.frombuffer("".join(items).encode(), np.uint8)]
    if not table.size or table.max() == _INVALID:
        return None
    ones = np.ones(len(items), np.intp)
    return [_from_table(table.reshape(len(items), -1)[:, ::-1], ones, ones)]


def _block(item: Any) -> _Block:
    if isinstance(item, str) and _NUMBERED.search(item):
        item = SparseObservable.from_sparse_list(parse_sum(item, ()), _ANY_WIDTH)
    elif isinstance(item, str):
        try:
            item = Pauli(item)
        except QiskitError:
            raise ValueError(f"{item!r} is not a Pauli label of I, X, Y and Z.") from None
    if isinstance(item, SparseObservable):
        return _from_sparse(item)
    if isinstance(item, SparsePauliOp):
        if item.coeffs.dtype == object:
            raise ValueError("An observable has unbound parameters. Assign them first.")
        if len(item) > 1:
            item = item.simplify(atol=0, rtol=0)
        paulis, coefficients, sizes = item.paulis, item.coeffs, np.array([len(item)])
    elif isinstance(item, Pauli | PauliList):
        paulis, coefficients = item, (-1j) ** np.atleast_1d(item.phase)
        sizes = np.ones(len(coefficients), np.intp)
    else:
        raise _unknown(item)
    table = _FROM_SYMPLECTIC[np.atleast_2d(2 * paulis.x.astype(np.uint8) + paulis.z)]
    table[coefficients == 0] = _IDENTITY  # A term that does not count need not be measured.
    return _from_table(table, coefficients, sizes)


def _from_table(table: np.ndarray, coefficients: np.ndarray, sizes: np.ndarray) -> _Block:
    terms, positions = np.divmod(np.flatnonzero(table != _IDENTITY), table.shape[1])
    weights = np.bincount(terms, minlength=len(table))
    return _Block(table.shape[1], weights, positions, table[terms, positions], coefficients, sizes)


def _from_sparse(item: SparseObservable) -> _Block:
    # A bit term above 3 is a projector, which is a sum of two Paulis.
    projectors = np.diff(_offsets(item.bit_terms[:] > 3)[item.boundaries[:]])
    if (2.0 ** np.minimum(projectors, 64) - 1).sum() > MAX_EXPANSION:
        raise ValueError(
            f"A term with {projectors.max()} projectors takes this observable past the limit of "
            f"{MAX_EXPANSION:,} Paulis."
        )
    item = item.as_paulis().simplify(tol=1e-150)
    weights = np.diff(item.boundaries[:].astype(np.intp))
    positions, letters = item.indices[:].astype(np.intp), _FROM_SYMPLECTIC[item.bit_terms[:]]
    return _Block(
        item.num_qubits, weights, positions, letters, item.coeffs[:], np.array([len(weights)])
    )


def _offsets(sizes: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.intp)


def _unknown(item: Any) -> ValueError:
    return ValueError(
        "Expected a Pauli label, Pauli, PauliList, SparsePauliOp, SparseObservable or a list of "
        f"them, not {type(item).__name__}."
    )
