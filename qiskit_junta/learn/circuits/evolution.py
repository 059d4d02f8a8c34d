"""The terms of exp(-i H t), by Trotter's and Suzuki's product formulas."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...paulis.propagation import Step
from ...paulis.table import LETTERS, PauliTable
from .gauss_newton import Predict
from .term_model import TermModel, Tolerance

_OUTER = 1 / (4 - 4 ** (1 / 3))
_SECOND_ORDER, _FOURTH_ORDER = [1.0], [_OUTER, _OUTER, 1 - 4 * _OUTER, _OUTER, _OUTER]
_ROUGH_TOLERANCE = 3e-3
_MAX_TERMS = 2**15


class Accuracy(NamedTuple):
    """How many steps a formula takes, and below what size terms on the way are dropped."""

    steps: int = 1
    tolerance: float = 2e-4

    @property
    def finer(self) -> "Accuracy":
        """With a small part of the error."""
        return Accuracy(self.steps + (self.steps + 1) // 2, self.tolerance / 3)


@dataclass(frozen=True, eq=False)
class Evolution:
    """exp(-i time sum_k x_k P_k / 2) as the model of a record, with the parameters x.

    Values come from the fourth-order formula. The Jacobian only steers the fit and sets the error
    bars, so it comes from the second-order one, with a coarser tolerance.

    Attributes:
        paulis: The P_k. Qubit q is the record's input q, and its output q.
        width: The number of qubits.
        time: In the unit that makes x angles.
        accuracy: That of the values.
    """

    paulis: PauliTable
    width: int
    time: float
    accuracy: Accuracy

    def predictor(self, terms: PauliTable, quick: bool = False) -> Predict:
        """The function that a fit to these terms needs. If ``quick``, its values are rough too."""
        if quick:
            return self._rough().predictor(terms)
        rough, exact = self._rough().predictor(terms), self._exact().evaluator(terms)

        def predict(angles: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
            return exact(angles), rough(angles)[1]

        return predict

    def values(self, terms: PauliTable, angles: np.ndarray) -> np.ndarray:
        """The terms' values alone."""
        return self._exact().values(terms, angles)

    def terms(self, angles: np.ndarray, least: float) -> PauliTable:
        """The terms that tell most about the parameters. See ``TermModel.terms``."""
        return self._rough().terms(angles, least)

    def _exact(self) -> TermModel:
        return self._model(_FOURTH_ORDER * self.accuracy.steps, self.accuracy.tolerance)

    def _rough(self) -> TermModel:
        return self._model(_SECOND_ORDER * 2 * self.accuracy.steps, _ROUGH_TOLERANCE)

    def _model(self, stages: Sequence[float], tolerance: float) -> TermModel:
        """Each stage sweeps through the terms and back, for its share of the time."""
        factors = [sorted(pairs) for pairs in self.paulis]
        order = sorted(range(len(factors)), key=lambda k: [wire for wire, _ in factors[k]])
        unit = self.time / sum(stages) / 2
        turns = [(k, stage * unit) for stage in stages for k in order + order[::-1]]
        steps = []
        for k, run in itertools.groupby(turns, key=lambda turn: turn[0]):
            label = "".join(LETTERS[basis] for _, basis in factors[k])
            wires = [wire for wire, _ in factors[k]]
            steps.append(Step.rotation(label, wires, k, sum(scale for _, scale in run)))
        wires = list(range(self.width))
        return TermModel(steps, wires, wires, (), Tolerance(tolerance, tolerance), _MAX_TERMS)
