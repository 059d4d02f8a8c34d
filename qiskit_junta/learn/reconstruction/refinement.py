"""Fitting the gates of a layout, from starting gates that are near them."""

from collections.abc import Collection
from functools import partial

import numpy as np

from ...data.record import Record
from ...paulis.table import PauliTable
from ..circuits.gauss_newton import minimise
from ..circuits.loss import LOSS_WIDTH, EndLoss
from ..circuits.observations import Observations, split
from ..circuits.term_fit import fit_terms, squares_of
from ..circuits.term_model import distinct, least_useful
from .adjustable import Adjustable
from .candidate import Candidate, Fidelities
from .layout import Layout, Pair
from .missing_gates import missing_dependences, suspects
from .peeling import Images, peel

_FIRST_STEPS = 12  # Right starting gates need about four. Wrong ones may wander for long.


class Refinement:
    """The best gates in a layout, on the training shots.

    Args:
        record: All shots.
        layout: Where the gates are.
        dependences: Those that the layout was found from.
        found: The terms that stand out in the training shots. The check must see them all.

    Attributes:
        layout: The one given, or a rival that fits better.
        fidelities: Those of these gates, on the held-out shots.
    """

    def __init__(
        self, record: Record, layout: Layout, dependences: Collection[Pair], found: PauliTable
    ) -> None:
        self._width = record.num_inputs
        self._training, held_out = split(record)
        layers = peel(partial(Images.of, self._training), layout, dependences, self._width)
        pairs = (tuple(g.targets for g in layer if len(g.targets) > 1) for layer in layers)
        self.layout = Layout(tuple(pairs))
        self._gates = gates = Adjustable(layers, self._width)

        zeros = np.zeros(len(gates.is_angle))
        self._terms = distinct([gates.model.terms(zeros, least_useful(len(record))), found])
        self._observations = Observations.of(record, self._terms)
        loss = EndLoss.of(self._observations)
        self._predict = loss.after(gates.model.predictor(self._terms))
        start, self._widths = loss.extend(zeros, np.where(gates.is_angle, np.pi, LOSS_WIDTH))
        squares = squares_of(self._observations.training, self._predict, start, self._widths)
        self._trained = minimise(squares, start, _FIRST_STEPS).parameters
        self.fidelities = Fidelities.of(held_out, gates.projectors(self._trained))

    def lacking(self, delta: float) -> set[Pair]:
        """The dependences of the gates that the training shots ask for besides these."""
        gates, counts = self._gates, self._observations.training
        ideal = gates.model.values(self._terms, gates.angles(self._trained))
        ends = self._trained[len(gates.is_angle) :].reshape(2, self._width)
        steps = gates.bound(self._trained, *ends)
        suspected = suspects(self._terms, counts, ideal, self._width)
        return missing_dependences(self._training, steps, self.layout, suspected, delta)

    def finish(self, missed: frozenset[int], delta: float) -> Candidate:
        """Check the fit, and refit to all shots. That is spared if it is already known to fail."""
        gates = self._gates
        if missed or not self.fidelities.confirmed.all():
            return Candidate("gates", gates.circuit(self._trained), self.fidelities, missed)
        fit = fit_terms(self._observations, self._predict, self._trained, self._widths, delta)
        # A small rotation by a costs a^2 / 4. With more layers some rotations undo each other.
        errors = fit.std_errors[np.flatnonzero(gates.is_angle)]
        typical_error = float(errors @ errors / 4) if len(self.layout.layers) <= 2 else None
        circuit, missed = gates.circuit(fit.parameters), frozenset(fit.check.qubits)
        return Candidate("gates", circuit, self.fidelities, missed, typical_error=typical_error)
