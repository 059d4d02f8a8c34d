"""How well a state on the support explains the counts."""

import numpy as np

from ...paulis.transforms import local
from ...tally.marginal import Marginal
from ...tally.terms import moments

_DISPERSION_SAMPLE = 4096  # So many Paulis fix it to a few percent.

LEAST_CHANCE = 1e-14
"""What an outcome's chance counts as if a model rules it out."""


def sign_variances(sums: np.ndarray, matches: np.ndarray | int) -> np.ndarray:
    """The variance 1 - m^2 of one sign. Laplace's rule, m = sum / (n + 2), keeps it above 0."""
    variances = sums / (matches + 2)
    variances *= -variances
    variances += 1
    return variances


class Likelihood:
    """The negative log-likelihood of a marginal's counts, as a function of its Pauli values.

    Where the table of counts is too large, weighted least squares stands in.

    Attributes:
        estimates: The linear-inversion values.
        null_variances: The variance that each estimate would have if its true value were 0.
        variances: The variance that each has at its estimated value.
    """

    def __init__(self, marginal: Marginal) -> None:
        per_sign = sign_variances(marginal.sums, marginal.matches)
        dispersion = _dispersion(marginal, per_sign)
        precisions = marginal.matches * marginal.shrinks**2 / dispersion
        self.estimates = marginal.values
        self.null_variances = 1 / np.maximum(precisions, 1e-9)
        self.variances = self.null_variances * per_sign
        self._marginal = marginal
        if marginal.has_table:
            self._cells = np.flatnonzero(marginal.counts)
            self._counts = marginal.counts[self._cells] / dispersion

    def __call__(self, values: np.ndarray) -> tuple[float, np.ndarray]:
        """The multinomial loss -sum count ln(chance), over the design effect, and its gradient."""
        marginal = self._marginal
        if not marginal.has_table:
            slope = (values - self.estimates) / self.variances
            return slope @ (values - self.estimates) / 2, slope
        effects, k = marginal.signs / 2, len(marginal.columns)
        table = local([effects.T] * k, values * marginal.shrinks)
        chances = np.maximum(table[self._cells], LEAST_CHANCE)
        ratios = np.zeros(len(table))
        ratios[self._cells] = self._counts / chances
        return -self._counts @ np.log(chances), -marginal.shrinks * local([effects] * k, ratios)


def _dispersion(marginal: Marginal, per_sign: np.ndarray) -> float:
    """Kish's design effect: the variance with groups, over that of as many independent shots."""
    if marginal.record.groups is None:
        return 1.0
    seen = np.flatnonzero(marginal.matches)[1:]
    if len(seen) > _DISPERSION_SAMPLE:
        seen = np.random.default_rng(0).choice(seen, _DISPERSION_SAMPLE, replace=False)
    grouped = moments(marginal.record, marginal.paulis(seen))
    # A Pauli that only one group matches shows no scatter, and so says nothing of it.
    usable = grouped.groups > 1
    if not usable.any():
        return len(marginal.record) / (marginal.record.group_numbers().max() + 1)
    actual = grouped.matches[usable] @ grouped.scatter[usable]
    return max(actual / per_sign[seen][usable].sum(), 1)
