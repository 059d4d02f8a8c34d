"""What a circuit with parameters predicts for the terms of a state or a Choi state."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...paulis.algebra import fingerprints
from ...paulis.propagation import Image, Propagator, Step
from ...paulis.table import NO_COLUMN, PauliTable, Y
from .gauss_newton import Predict


class Tolerance(NamedTuple):
    """Terms on the way are dropped below these sizes. A rough Jacobian does not bias a fit."""

    values: float = 1e-7
    slopes: float = 1e-7


EXACT = Tolerance()


class _Source(NamedTuple):
    """One Pauli to carry through the circuit, and the terms that are read off its image."""

    propagator: Propagator
    pauli: PauliTable
    rows: np.ndarray
    keys: np.ndarray


@dataclass(frozen=True, eq=False)
class TermModel:
    """A circuit, with a record's columns at its ends: the inputs, then the outputs.

    The term with Q on the inputs and P on the outputs has the value +-Tr(P E(Q)) / 2^n, with a
    minus for each Y in Q. It is read off the image of P, or of Q if that is lighter.

    Attributes:
        steps: In the order of time.
        inputs: The wire of each input column. A state has none.
        outputs: The wire of each output column.
        mixed: The wires that start maximally mixed. All others but inputs start in 0.
        tolerance: How exactly to work.
        max_terms: The most terms that one Pauli may spread over, a power of 2.
    """

    steps: Sequence[Step]
    inputs: Sequence[int]
    outputs: Sequence[int]
    mixed: Collection[int] = ()
    tolerance: Tolerance = EXACT
    max_terms: int = 4**8

    def predictor(self, terms: PauliTable) -> Predict:
        """The function that a fit to these terms needs."""
        sources, signs = list(self._sources(terms)), self._signs(terms)

        def predict(parameters: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
            values, jacobian = self._with_slopes(sources, parameters)
            if self.tolerance.values < self.tolerance.slopes:
                values = self._values(sources, parameters)
            return signs * values, sparse.diags_array(signs) @ jacobian

        return predict

    def evaluator(self, terms: PauliTable) -> Callable[[np.ndarray], np.ndarray]:
        """As ``predictor``, without the Jacobian."""
        sources, signs = list(self._sources(terms)), self._signs(terms)
        return lambda parameters: signs * self._values(sources, parameters)

    def values(self, terms: PauliTable, parameters: np.ndarray) -> np.ndarray:
        """The terms' values at one point."""
        return self.evaluator(terms)(parameters)

    def terms(
        self, parameters: np.ndarray, least: float = 0, paulis: PauliTable | None = None
    ) -> PauliTable:
        """The terms that are not 0 at these parameters, or that move with them.

        Args:
            parameters: Where to look.
            least: Keep a term of weight w if its value or a derivative passes least * 3^(w / 2).
                From N snapshots, its signal is then ``least * sqrt(N)`` standard errors.
            paulis: Paulis on outputs alone, or on inputs alone, whose images to take. By default,
                those of weight 1 on the outputs, and on the inputs if the circuit is unital.
        """
        split, tables = len(self.inputs), []
        if paulis is None:
            paulis = PauliTable.singles(range(0 if self._is_unital else split, self._num_columns))
        on_wires = paulis.moved(np.array([*self.inputs, *self.outputs]))
        tolerance = max(self.tolerance.slopes, least)
        for row, is_input in enumerate(paulis.within(range(split))):
            propagator = self._forward if is_input else self._backward
            images, image = propagator.expand(on_wires[[row]], parameters, True, tolerance)
            ends, first = (self.outputs, split) if is_input else (self.inputs, 0)
            found = images.moved(self._columns_of(ends, first)).beside(paulis[[row] * len(images)])
            tables.append(found[images.within(ends) & (_signals(found, image) > least)])
        return distinct(tables)

    @cached_property
    def zeros(self) -> list[int]:
        """The wires that start in 0."""
        used = {*self.outputs, *(wire for step in self.steps for wire in step.wires)}
        return sorted(used.difference(self.inputs, self.mixed))

    def images_of_zeros(self, parameters: np.ndarray, least: float, most: int) -> PauliTable:
        """The ``most`` strongest terms of U P U*, for each P of weight 1 on one of ``zeros``.

        For Z that is a stabilizer of the state. X and Y give the terms that a change would move.
        """
        if not all(step.transfer.is_unital for step in self.steps):
            return PauliTable.join([])
        forward = Propagator(self.steps, self._num_wires, forward=True, max_terms=self.max_terms)
        paulis, tables = PauliTable.singles(self.zeros), []
        for row in range(len(paulis)):
            images, image = forward.expand(paulis[[row]], parameters, tolerance=least)
            signals = _signals(images, image) * images.within(self.outputs)
            strongest = np.argsort(-signals, kind="stable")[:most]
            tables.append(images[strongest[signals[strongest] > least]])
        return distinct(tables).moved(self._columns_of(self.outputs, len(self.inputs)))

    def _columns_of(self, ends: Sequence[int], first: int) -> np.ndarray:
        """Each wire's column, if it is one of these ends."""
        columns = np.full(self._num_wires, NO_COLUMN)
        columns[list(ends)] = first + np.arange(len(ends))
        return columns

    @property
    def _num_columns(self) -> int:
        return len(self.inputs) + len(self.outputs)

    @cached_property
    def _num_wires(self) -> int:
        return 1 + max([*self.inputs, *self.outputs, *(max(step.wires) for step in self.steps)])

    @cached_property
    def _started(self) -> list[Step]:
        """The steps, with each wire's start just before its first use, where it prunes soonest."""
        steps, ready = [], set(self.inputs)
        for step in [*self.steps, None]:
            wires = step.wires if step else self.outputs
            steps += [Step.start(w, w in self.mixed) for w in wires if w not in ready]
            steps += [step] if step else []
            ready.update(wires)
        return steps

    @cached_property
    def _is_unital(self) -> bool:
        return all(step.transfer.is_unital for step in self._started)

    @cached_property
    def _backward(self) -> Propagator:
        return Propagator(self._started, self._num_wires, max_terms=self.max_terms)

    @cached_property
    def _forward(self) -> Propagator:
        return Propagator(self._started, self._num_wires, forward=True, max_terms=self.max_terms)

    def _signs(self, terms: PauliTable) -> np.ndarray:
        """The Choi state transposes its inputs."""
        is_input = terms.used & (terms.columns < len(self.inputs))
        return (-1.0) ** (is_input & (terms.bases == Y)).sum(axis=1)

    def _sources(self, terms: PauliTable) -> Iterator[_Source]:
        before = terms.moved(np.array([*self.inputs, *[NO_COLUMN] * len(self.outputs)]))
        after = terms.moved(np.array([*[NO_COLUMN] * len(self.inputs), *self.outputs]))
        goes_forward = self._is_unital & (before.weights < after.weights)
        for forward, starts, ends in (False, after, before), (True, before, after):
            rows = np.flatnonzero(goes_forward == forward)
            if not len(rows):
                continue
            propagator = self._forward if forward else self._backward
            start_keys, end_keys = propagator.keys(starts), propagator.keys(ends)
            rows = rows[np.argsort(start_keys[rows], kind="stable")]
            for own in np.split(rows, 1 + np.flatnonzero(np.diff(start_keys[rows]))):
                yield _Source(propagator, starts[own[:1]], own, end_keys[own])

    def _values(self, sources: Sequence[_Source], parameters: np.ndarray) -> np.ndarray:
        values = np.zeros(sum(len(source.rows) for source in sources))
        for propagator, pauli, rows, keys in sources:
            image = propagator.coefficients(pauli, keys, parameters, False, self.tolerance.values)
            values[rows] = image.values
        return values

    def _with_slopes(
        self, sources: Sequence[_Source], parameters: np.ndarray
    ) -> tuple[np.ndarray, sparse.csr_array]:
        values, entries = np.zeros(sum(len(source.rows) for source in sources)), []
        for propagator, pauli, rows, keys in sources:
            image = propagator.coefficients(pauli, keys, parameters, True, self.tolerance.slopes)
            values[rows] = image.values
            kept = np.nonzero(abs(image.slopes) > self.tolerance.slopes)
            entries.append((image.slopes[kept], rows[kept[0]], image.parameters[kept[1]]))
        slopes, *places = map(np.concatenate, zip(*entries, strict=True))
        return values, sparse.csr_array((slopes, places), shape=(len(values), len(parameters)))


def least_useful(shots: int) -> float:
    """A ``least`` for ``TermModel.terms``: a term with less tells 10^-4 of what a good one does.

    With many shots, even such terms are kept if they would show.
    """
    return min(0.005, 3 / np.sqrt(shots))


def _signals(terms: PauliTable, image: Image) -> np.ndarray:
    """Each term's value or largest derivative, over its standard error from one snapshot."""
    sizes = np.maximum(abs(image.values), abs(image.slopes).max(axis=1, initial=0))
    return sizes * 3 ** (-terms.weights / 2)


def distinct(tables: Sequence[PauliTable]) -> PauliTable:
    """Each Pauli of these tables once, in as few places as it needs."""
    joined = PauliTable.join(tables).canonical()
    keys = fingerprints(joined, 1 + joined.columns.max(initial=0))
    rows = np.sort(np.unique(keys, return_index=True)[1])
    return PauliTable(joined.factors[rows, : joined.weights.max(initial=1)])
