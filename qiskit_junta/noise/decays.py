"""The rates within one block, from how its Paulis decay with the depth.

For each Pauli P on the block, the mean sign z of its flips obeys

    -ln z = spam_P + 2 depth sum over Q of rate_Q (share of the copies at which Q flips P).

The layer takes Q through its orbit, so only the sum of an orbit's rates shows.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.special import chdtrc

from ..data.clifford_layer import Block, commutation_signs
from ..data.noise_record import Shots
from ..stats.error_bars import RARE_EVENTS
from ..stats.estimate import Estimate
from ..stats.rates import fit_rates
from .spam import Ladder

# A mean sign must stand so many standard errors above 0 for its logarithm. Noise does so once in
# 740 times, which is enough for a start: the fits that follow take no logarithm of the data.
_ALIVE_SIGMAS = 3
_REWEIGHTINGS = 2
_POOLED_FREEDOM = 4  # The weight of a block's overdispersion in that of one of its Paulis.


class BlockRates(NamedTuple):
    """Arrays by the index of each Pauli, from 1.

    Attributes:
        rates: An orbit's members share its sum equally.
        scores: The z-score of that sum.
        infidelity: The process infidelity, with all errors that touch the block.
        p_value: That of the chi-squared test of the model.
        is_saturated: Whether a Pauli has lost all signal by the first depth. Rates are then least
            values.
    """

    rates: Estimate
    scores: np.ndarray
    infidelity: Estimate
    p_value: float
    is_saturated: bool


class _Means(NamedTuple):
    """A block's Paulis at one depth.

    Attributes:
        values: Their mean signs.
        shots: By two Paulis, the shots that measured both.
        dispersions: The variances of their settings, over those of independent shots.
    """

    values: np.ndarray
    shots: np.ndarray
    dispersions: np.ndarray

    @property
    def counts(self) -> np.ndarray:
        return self.shots.diagonal()

    def covariance(self, means: np.ndarray) -> np.ndarray:
        """That of ``values``, if these are the true means, with the rule of three."""
        indices, counts = np.arange(1, len(means) + 1), self.counts.clip(1)
        products = np.append(1, means)[indices[:, None] ^ indices]
        scales = np.sqrt(self.dispersions) / counts
        sampled = (products - np.outer(means, means)) * self.shots * np.outer(scales, scales)
        values, vectors = np.linalg.eigh(sampled)  # Means that were fitted need not fit together.
        return (vectors * values.clip(0)) @ vectors.T + np.diag(4 * RARE_EVENTS / counts**2)


def fit_block(block: Block, ladder: Ladder, known: Estimate) -> BlockRates:
    """Generalised least squares on -ln z, reweighted and linearised at the fitted decays.

    Args:
        block: The block.
        ladder: The fully twirled rungs.
        known: By Pauli, the rates that rotations and errors shared with other blocks account for.
    """
    orbit_of = np.unique(block.orbits.min(axis=0)[1:], return_inverse=True)[1]
    members = np.eye(orbit_of.max() + 1)[orbit_of]
    sizes, signs = members.sum(axis=0), commutation_signs(len(block.qubits))[1:, 1:]
    flips = np.mean([signs[:, images[1:] - 1] < 0 for images in block.orbits], axis=0)
    flips = 2 * flips @ members / sizes
    depths = [rung.depth for rung in ladder]
    design = np.vstack([np.hstack([depth * flips, np.eye(len(flips))]) for depth in depths])
    rungs = [_means(block, *data) for data in ladder.values()]
    seen, counts = np.array([[rung.values, rung.counts] for rung in rungs]).swapaxes(0, 1)

    # To start: the plain logarithms, up to the first depth at which each Pauli has died.
    noise = np.sqrt([rung.covariance(rung.values).diagonal() for rung in rungs])
    is_dead = (seen < _ALIVE_SIGMAS * noise) & (counts > 0)
    is_used = (is_dead.cumsum(axis=0) - is_dead == 0) & (counts > 0)
    means = np.maximum(seen, noise / 2).clip(max=1).ravel()
    scales = is_used.ravel() * np.maximum(means / noise.ravel(), 1)
    whitened, targets = scales[:, None] * design, -scales * np.log(means)
    fit = fit_rates(whitened, targets, np.ones(len(targets)))
    # A few shots are as consistent with a full signal as with none, and then show no loss.
    is_saturated = (is_dead & (seen < 1 - _ALIVE_SIGMAS * noise))[:2].any(axis=0)
    for _ in range(0 if is_saturated.any() else _REWEIGHTINGS):
        decays = design @ fit.values
        means = np.exp(-decays)
        parts = zip(rungs, means.reshape(seen.shape), strict=True)
        whiten = block_diag(*(np.linalg.inv(np.linalg.cholesky(r.covariance(m))) for r, m in parts))
        whiten *= counts.ravel() > 0
        whitened = whiten @ (means[:, None] * design)
        targets = whiten @ (means * decays + means - seen.ravel())
        fit = fit_rates(whitened, targets, np.ones(len(targets)))

    # So far the rates hold all errors that touch the block. Its own are what ``known`` leaves.
    left = targets - whitened[:, : len(sizes)] @ (known.value @ members)
    own = fit_rates(whitened, left, np.ones(len(targets))) if known.value.any() else fit
    sums, errors = own.unconstrained[: len(sizes)], own.std_errors[: len(sizes)]
    fidelities = np.exp(-flips @ fit.values[: len(sizes)])
    slopes = np.append(fidelities @ flips, np.zeros(len(flips))) / len(block.images)
    variance = slopes @ np.linalg.solve(_gram(whitened), slopes)
    # A Pauli without signal may have any fidelity down to 0.
    variance += (fidelities[is_saturated].sum() / len(block.images)) ** 2
    errors = np.sqrt(errors**2 + known.std_error**2 @ members)
    freedom = np.count_nonzero(counts) - np.count_nonzero(fit.values)
    can_test = freedom > 0 and not is_saturated.any()
    return BlockRates(
        rates=Estimate((own.values[: len(sizes)] / sizes)[orbit_of], (errors / sizes)[orbit_of]),
        scores=(sums / errors)[orbit_of],
        infidelity=Estimate(1 - (1 + fidelities.sum()) / len(block.images), np.sqrt(variance)),
        p_value=chdtrc(freedom, np.sum(fit.residuals**2)) if can_test else 1.0,
        is_saturated=bool(is_saturated.any()),
    )


def _gram(design: np.ndarray) -> np.ndarray:
    """With a prior of unit width, for the rates that no row sees."""
    return design.T @ design + np.eye(design.shape[1])


def outcomes_of(block: Block, shots: Shots) -> tuple[np.ndarray, np.ndarray]:
    """Each shot's bases on a block, as digits of 3, and its flips there, as bits."""
    cases, outcomes = np.zeros((2, len(shots.bits)), np.uint8)
    for place, qubit in enumerate(block.qubits):
        cases += 3**place * shots.axes[:, qubit]
        outcomes += 2**place * (shots.signs[:, qubit] ^ shots.bits[:, qubit])
    return cases, outcomes


def _means(block: Block, shots: Shots, starts: np.ndarray) -> _Means:
    cases, outcomes = outcomes_of(block, shots)
    measures, signs = _outcome_tables(len(block.qubits))
    shape = len(measures), len(signs)
    counts = np.bincount(cases * shape[1] + outcomes, minlength=np.prod(shape)).reshape(shape)
    both = (measures.T * counts.sum(axis=1)) @ measures
    values = ((counts @ signs) * measures).sum(axis=0) / both.diagonal().clip(1)
    if len(starts) == len(cases):
        return _Means(values, both, np.ones(len(values)))

    # Pearson's statistic over the settings, each of which has its own twirls.
    sizes = np.diff(starts, append=len(cases))
    cells = np.repeat(np.arange(len(sizes)), sizes) * shape[1] + outcomes
    sums = np.bincount(cells, minlength=len(sizes) * shape[1]).reshape(-1, shape[1]) @ signs
    measured = measures[cases[starts]]
    squares = (measured * (sums - sizes[:, None] * values) ** 2 / sizes[:, None]).sum(axis=0)
    pearson = squares / (1 - values**2 + 4 / both.diagonal().clip(1))
    freedom = (measured.sum(axis=0) - 1).clip(0)
    pooled = pearson.sum() / max(freedom.sum(), 1)
    dispersions = (pearson + _POOLED_FREEDOM * pooled) / (freedom + _POOLED_FREEDOM)
    return _Means(values, both, dispersions.clip(1))


@cache
def _outcome_tables(width: int) -> tuple[np.ndarray, np.ndarray]:
    """Which Paulis each choice of bases measures, and each Pauli's sign for each set of flips."""
    measures, signs = np.hstack([np.ones((3, 1)), np.eye(3)]), np.array([[1] * 4, [1, -1, -1, -1]])
    if width == 2:
        return np.kron(measures, measures)[:, 1:], np.kron(signs, signs)[:, 1:]
    return measures[:, 1:], signs[:, 1:]
