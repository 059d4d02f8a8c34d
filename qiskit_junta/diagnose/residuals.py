"""Outcomes less the ideal circuit's prediction for the input that was prepared.

The shots of a group share their input, so the mean outcome differs from group to group even when
nothing is wrong. The input is recorded, and the ideal circuit predicts that mean: m. Taking it from
the outcome y is a control variate, which leaves shot noise and the error's own signal.

A term's sign is s y, for the sign s of its inputs. The residual s (y - m) is that sign times
1 - y m, and y m is the weighted sum of the signs of the ideal circuit's own terms.
"""

from collections.abc import Sequence

import numpy as np

from ..common.parallel import thread_map
from ..data.record import Record
from ..kernels.residuals import add_scaled_terms
from ..paulis.table import PauliTable
from ..tally.readout import readout
from ..tally.shot_totals import signed_totals
from .ideal import Ideal, Pauli


class Residuals:
    """The residuals of the Choi state's terms, which are listed entry by entry.

    Args:
        record: The record.
        ideal: The circuit that predicts.
        measured: The Pauli that each entry has on the outputs.
        terms: The terms of all entries.
        starts: Entry e has the terms ``starts[e]`` to ``starts[e + 1]``.

    Attributes:
        is_predicted: For each entry, whether a prediction is subtracted.
    """

    def __init__(
        self,
        record: Record,
        ideal: Ideal,
        measured: Sequence[Pauli],
        terms: PauliTable,
        starts: np.ndarray,
    ) -> None:
        self._record, self._factors, self._starts = record, terms.factors, starts
        # A Pauli with too many terms goes without a prediction, which costs only precision.
        self.is_predicted = np.array([ideal.is_light(pauli) for pauli in measured])
        self._models = [ideal.terms([p] if ideal.is_light(p) else []) for p in measured]
        self._readout = readout(record)

    def sums(self) -> np.ndarray:
        """Each term's sum of residuals over the shots that match it."""
        zeros = np.zeros(len(self._factors))

        def run(entry: int) -> np.ndarray:
            return self._add(entry, zeros, zeros, np.zeros(len(self._record)))

        return np.concatenate(list(thread_map(run, range(len(self._models)))))

    def by_shot(self, entries: range, gains: np.ndarray, centres: np.ndarray) -> np.ndarray:
        """Each shot's total of ``gain * (residual - centre)`` over the terms of these entries."""
        totals = np.zeros(len(self._record))
        for entry in entries:
            self._add(entry, gains, centres, totals)
        return totals

    def _add(
        self, entry: int, gains: np.ndarray, centres: np.ndarray, out: np.ndarray
    ) -> np.ndarray:
        model, values = self._models[entry]
        scales = 1 - signed_totals(self._record, model, values * self._readout.shrinks(model))
        own = slice(self._starts[entry], self._starts[entry + 1])
        planes = self._record.planes
        return add_scaled_terms(planes, self._factors[own], scales, gains[own], centres[own], out)
