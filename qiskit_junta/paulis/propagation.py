"""Carrying a Pauli through a circuit with parameters, gate by gate, as a sparse sum of Paulis."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from qiskit.quantum_info import Pauli

from ..kernels import propagation as kernels
from ..simulate.operations import Operation, transfer_matrix
from .algebra import fingerprints
from .table import NO_COLUMN, PauliTable

_NEGLIGIBLE = 1e-7  # Smaller coefficients are dropped: 10^14 matches would not show them.


class TooDeep(ValueError):
    """A Pauli spreads over more terms than can be followed."""


@dataclass(frozen=True, eq=False)
class Transfer:
    """A Pauli transfer matrix that depends on an angle a: A + B cos a + C sin a + D exp(-a).

    Attributes:
        size: The number of rows. The first wire is the most significant digit of an index.
        entries: Each nonzero entry's row, column, and which of the four matrices it is in.
        weights: Their values.
    """

    size: int
    entries: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, matrices: dict[int, np.ndarray]) -> "Transfer":
        """From the matrix that goes with each function of the angle."""
        stack = np.stack(list(matrices.values()), axis=-1).round(12)
        rows, columns, which = np.nonzero(stack)
        entries = np.column_stack([rows, columns, np.array(list(matrices))[which]])
        return cls(len(stack), entries, stack[rows, columns, which])

    @functools.cached_property
    def transposed(self) -> "Transfer":
        """That of the adjoint map."""
        order = np.argsort(self.entries[:, 1], kind="stable")
        return Transfer(self.size, self.entries[order][:, [1, 0, 2]], self.weights[order])

    @functools.cached_property
    def is_unital(self) -> bool:
        """Whether the maximally mixed state stays as it is."""
        return np.count_nonzero(self.entries[:, 1] == 0) == 1


class Step(NamedTuple):
    """One operation of a circuit. Its angle is ``scale`` times the parameter of that number."""

    transfer: Transfer
    wires: tuple[int, ...]
    parameter: int = -1
    scale: float = 1.0

    @classmethod
    def fixed(cls, operation: Operation) -> "Step":
        """A gate or an error without a parameter."""
        noisy = operation.as_noisy()
        return cls(Transfer.of({kernels.CONSTANT: noisy.matrix}), noisy.targets)

    @classmethod
    def unitary(cls, matrix: np.ndarray, wires: Sequence[int]) -> "Step":
        """A fixed gate, whose matrix is in Qiskit's order."""
        return cls.fixed(Operation(matrix, tuple(wires)[::-1]))

    @classmethod
    def rotation(cls, label: str, wires: Sequence[int], parameter: int, scale: float = 1) -> "Step":
        """exp(-i angle P / 2), where ``label[i]`` acts on ``wires[i]``."""
        return cls(_rotation(label), tuple(wires), parameter, scale)

    @classmethod
    def loss(cls, wires: Sequence[int], parameter: int, scale: float = 1) -> "Step":
        """Depolarising noise: every Pauli that touches these wires shrinks by exp(-angle)."""
        return cls(_loss(len(wires)), tuple(wires), parameter, scale)

    @classmethod
    def decay(cls, wire: int, parameter: int) -> "Step":
        """Amplitude damping, to first order in its chance 1 - exp(-angle)."""
        return cls(_decay(), (wire,), parameter)

    @classmethod
    def start(cls, wire: int, mixed: bool) -> "Step":
        """Puts a wire into the state 0, or into the maximally mixed state."""
        return cls(_start(mixed), (wire,))


@functools.cache
def _rotation(label: str) -> Transfer:
    pauli = Pauli(label).to_matrix()
    quarter_turn = transfer_matrix([(np.eye(len(pauli)) - 1j * pauli) / np.sqrt(2)])
    commuting = np.diag(np.diag(quarter_turn))
    cosine, sine = np.eye(len(commuting)) - commuting, quarter_turn - commuting
    return Transfer.of({kernels.CONSTANT: commuting, kernels.COSINE: cosine, kernels.SINE: sine})


@functools.cache
def _loss(num_wires: int) -> Transfer:
    is_identity = np.arange(4**num_wires) == 0
    kept, lost = np.diag(1.0 * is_identity), np.diag(1.0 - is_identity)
    return Transfer.of({kernels.CONSTANT: kept, kernels.DECAY: lost})


@functools.cache
def _decay() -> Transfer:
    decayed = np.diag([1, 0.5, 0.5, 0])
    decayed[3, 0] = 1
    return Transfer.of({kernels.CONSTANT: decayed, kernels.DECAY: np.eye(4) - decayed})


@functools.cache
def _start(mixed: bool) -> Transfer:
    return Transfer.of({kernels.CONSTANT: np.outer([1.0, 0, 0, not mixed], [1, 0, 0, 0])})


class Image(NamedTuple):
    """Some Paulis' coefficients in a sum, and their derivatives by the ``parameters`` it met."""

    values: np.ndarray
    slopes: np.ndarray
    parameters: np.ndarray


class Propagator:
    """Carries Paulis back through a circuit U, to U* P U. One thread may use it at a time.

    Args:
        steps: In the order of time.
        num_wires: The width of the circuit.
        forward: Give U P U* instead. All steps must then be unital.
        max_terms: The most Paulis that one may spread over on its way, a power of 2.

    >>> circuit = Propagator([Step.rotation("ZZ", [0, 1], parameter=0)], 2)
    >>> paulis, image = circuit.expand(PauliTable.from_rows([[(0, 0)]]), np.array([0.6]))
    >>> [paulis.name(row, [0, 1]) for row in range(2)], image.values.round(2).tolist()
    (['X0', 'Y0 Z1'], [0.83, -0.56])
    """

    def __init__(
        self, steps: Sequence[Step], num_wires: int, forward: bool = False, max_terms: int = 4**8
    ) -> None:
        if forward:
            met = [step._replace(transfer=step.transfer.transposed) for step in steps]
        else:
            met = list(reversed(steps))
        self._num_wires, self._max_terms = num_wires, max_terms
        self._program = _compile(met, num_wires)
        self._work = kernels.Workspace.of(num_wires, terms=4**3, places=1)

    def keys(self, paulis: PauliTable) -> np.ndarray:
        """The form in which ``coefficients`` takes Paulis."""
        return fingerprints(paulis, self._num_wires)

    def expand(
        self,
        pauli: PauliTable,
        parameters: np.ndarray,
        derivatives: bool = False,
        tolerance: float = _NEGLIGIBLE,
    ) -> tuple[PauliTable, Image]:
        """All terms of a table's one Pauli, but those with nothing above ``tolerance``."""
        count = self._run(pauli, parameters, derivatives, tolerance)
        terms = np.flatnonzero(abs(self._work.numbers[:count]).max(axis=1) > tolerance)
        wires = np.flatnonzero(self._work.reached)
        digits = self._work.digits[np.ix_(wires, terms)].T.astype(int)
        used = digits > 0
        columns = np.where(used, wires, NO_COLUMN)[used]
        return PauliTable.from_flat(used.sum(axis=1), columns, digits[used] - 1), self._image(terms)

    def coefficients(
        self,
        pauli: PauliTable,
        keys: np.ndarray,
        parameters: np.ndarray,
        derivatives: bool = False,
        tolerance: float = _NEGLIGIBLE,
    ) -> Image:
        """As ``expand``, for the terms with these ``keys`` alone."""
        self._run(pauli, parameters, derivatives, tolerance)
        return self._image(kernels.find_terms(keys, self._work))

    def _run(
        self, pauli: PauliTable, parameters: np.ndarray, derivatives: bool, tolerance: float
    ) -> int:
        factors = np.ascontiguousarray(pauli.factors[0], np.int32)
        task = factors, self._program, np.array(parameters, float), derivatives, float(tolerance)
        while (count := kernels.propagate(*task, self._work)) < 0:
            terms, places = self._work.numbers.shape
            if count == kernels.FEW_PLACES:
                places += places // 2 + 8
            elif terms < self._max_terms:
                terms *= 2
            else:
                raise TooDeep(
                    f"The circuit is too deep: one Pauli spreads over more than {terms:,} others. "
                    "Measure it a layer or two at a time."
                )
            self._work = kernels.Workspace.of(self._num_wires, terms, places)
        return count

    def _image(self, terms: np.ndarray) -> Image:
        parameters = self._work.owners[self._work.owners >= 0]
        numbers = self._work.numbers[terms, : 1 + len(parameters)]
        numbers[terms < 0] = 0
        return Image(numbers[:, 0], numbers[:, 1:], parameters)


def _compile(steps: Sequence[Step], num_wires: int) -> kernels.Program:
    """The kernel's form of the steps. Those with the same ``Transfer`` share its rows."""
    transfers = list(dict.fromkeys([_start(True), *(step.transfer for step in steps)]))
    ends = np.cumsum([transfer.size for transfer in transfers])
    first_row = {t: int(end) - t.size for t, end in zip(transfers, ends, strict=True)}
    rows = np.concatenate([t.entries[:, 0] + first_row[t] for t in transfers])
    _, images, functions = np.concatenate([t.entries for t in transfers]).T.copy()
    wires = np.full((len(steps), max((len(step.wires) for step in steps), default=1)), -1)
    for row, step in zip(wires, steps, strict=True):
        row[: len(step.wires)] = step.wires
    keys = fingerprints(PauliTable.singles(range(num_wires)), num_wires).reshape(-1, 3)
    return kernels.Program(
        wires=wires,
        parameters=np.array([step.parameter for step in steps], np.int64),
        scales=np.array([step.scale for step in steps], float),
        first_rows=np.array([first_row[step.transfer] for step in steps], np.int64),
        row_starts=np.searchsorted(rows, np.arange(ends[-1] + 1)),
        images=images,
        weights=np.concatenate([t.weights for t in transfers]),
        functions=functions,
        keys=np.pad(keys, ((0, 0), (1, 0))),
    )
