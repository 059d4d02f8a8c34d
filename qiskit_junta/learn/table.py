"""A dense model: a value for every Pauli on a few columns."""

from dataclasses import dataclass

import numpy as np

from ..estimate.marginal import Marginal
from ..estimate.readout import readout
from .kinds import kind_of


@dataclass(frozen=True, eq=False)
class DenseTable:
    """A fitted model beside the estimates that it was fitted to. ``JuntaModel`` explains each."""

    columns: tuple[int, ...]
    values: np.ndarray
    estimates: np.ndarray
    std_errors: np.ndarray
    readout_errors: np.ndarray
    thresholded: np.ndarray | None = None

    @classmethod
    def of(
        cls, marginal: Marginal, values: np.ndarray, thresholded: np.ndarray | None = None
    ) -> "DenseTable":
        """The table for values that were fitted to this marginal."""
        free = kind_of(marginal.record).free_terms(len(values))
        return cls(
            columns=tuple(marginal.columns),
            values=values,
            estimates=np.where(free, marginal.values, values),
            std_errors=marginal.std_errors * free,
            readout_errors=readout(marginal.record).relative_errors[marginal.columns],
            thresholded=thresholded,
        )
