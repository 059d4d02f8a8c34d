"""Rao's score test for the terms between two blocks, from the flips of all their qubits.

In a choice of bases, let P(x) be the chance that a block's qubits flip as x. An error that flips
them as m has the likelihood ratio P(x + m) / P(x) = 1 + r(x). For a term on two independent blocks,
the score of a shot at depth d is then d r(x) r'(x'), averaged over the copies at which it can act.

A gate's own errors mostly flip both its qubits, so r gives a flip less weight if the partner shows
one too. Under depolarising noise that doubles each gate's Fisher information.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp

from ..data.clifford_layer import Block, anticommute
from .decays import outcomes_of
from .spam import Ladder

_ROUNDING = 1e-9
_LOG_TILTS = (-30, 1)  # for Chernoff's bound: ln of the tilt, over the best one for a normal law


class Scores(NamedTuple):
    """Sums over the shots for each term between two blocks, ordered by their factors.

    Attributes:
        values: The scores, less what correlated preparation and readout could explain.
        information: Their covariance without a link, and their slopes by the rates.
        covariance: That which the shots show: the middle of Huber's sandwich.
    """

    values: np.ndarray
    information: np.ndarray
    covariance: np.ndarray

    def as_rows(self, known: np.ndarray, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A design and its data, with unit variances, for the rates beyond the ``known`` ones.

        No direction is given less variance than it has without a link.
        """
        values, vectors = np.linalg.eigh(self.information)
        is_seen = values > _ROUNDING * values.max()
        whiten = vectors[:, is_seen].T / np.sqrt(values[is_seen])[:, None]
        values, vectors = np.linalg.eigh(whiten @ self.covariance @ whiten.T)
        design = whiten @ self.information
        covariance = (vectors * values.clip(1)) @ vectors.T + (design * variances) @ design.T
        whiten = np.linalg.solve(np.linalg.cholesky(covariance), whiten)
        return whiten @ self.information, whiten @ (self.values - self.information @ known)


class Coincidences:
    """The fully twirled rungs, as tables of two blocks' flips."""

    def __init__(self, ladder: Ladder) -> None:
        self._ladder = ladder
        self._depths = np.array([rung.depth for rung in ladder], float)
        self._blocks: dict[Block, _Flips] = {}

    def link(self, first: Block, second: Block, thresholds: np.ndarray) -> Scores | None:
        """The scores, if the clearest term's passes its z-score however rare the flips are."""
        one, other = self._flips(first), self._flips(second)
        counts, excess, shots = self._tables(one, other)
        chances = np.einsum("rax,rby->rabxy", one.chances, other.chances)
        expected = (shots * chances).ravel()
        copies = np.arange(np.lcm(first.period, second.period))
        ratios = one.ratios[copies % first.period], other.ratios[copies % second.period]
        each = [_products(*pair) for pair in zip(*ratios, strict=True)]
        # An error of preparation or readout acts as one before the first copy, at every depth.
        ends, scores = each[0], sum(each) / len(each) * self._depths.repeat(chances[0].size)
        weighted = ends * expected
        scores -= np.linalg.lstsq(weighted @ ends.T, weighted @ scores.T)[0].T @ ends
        moments = ((scores * weights) @ scores.T for weights in (expected, counts.ravel()))
        found = Scores(scores @ excess.ravel(), *moments)

        variances = np.maximum(found.information, found.covariance).diagonal().clip(1e-300)
        best = np.argmax(found.values / np.sqrt(variances) - thresholds)
        total, variance = found.values[best], found.information[best, best]
        if total <= thresholds[best] * np.sqrt(variance):
            return None
        exponent = _chernoff(scores[best].reshape(chances.shape), chances, shots, total, variance)
        return found if 2 * exponent > thresholds[best] ** 2 else None

    def _flips(self, block: Block) -> "_Flips":
        if block not in self._blocks:
            self._blocks[block] = _flips_of(block, self._ladder)
        return self._blocks[block]

    def _tables(self, one: "_Flips", other: "_Flips") -> tuple[np.ndarray, ...]:
        """By rung, the two choices of bases and the two blocks' flips: the counts, what they have
        beyond independence, and the shots of those bases.

        As in Mantel and Haenszel's test, each setting of several shots is a stratum, since they
        share a twirl. Lone shots form one for each choice of bases. Its margins cost a stratum one
        shot.
        """
        shape = np.ravel([one.chances.shape[1:], other.chances.shape[1:]], "F")
        cases, cells, tables = shape[0] * shape[1], shape[2] * shape[3], []
        for rung, (shots, starts) in enumerate(self._ladder.values()):
            case = one.cases[rung].astype(np.intp) * shape[1] + other.cases[rung]
            sizes = np.diff(starts, append=len(shots.bits))
            case_of = np.append(np.arange(cases), case[starts[sizes > 1]])
            stratum = case
            if len(case_of) > cases:
                numbers = cases - 1 + np.cumsum(sizes > 1)
                stratum = np.where((sizes > 1).repeat(sizes), numbers.repeat(sizes), case)
            keys = stratum * cells + one.outcomes[rung] * shape[3] + other.outcomes[rung]
            counts = np.bincount(keys, minlength=len(case_of) * cells).reshape(-1, *shape[2:])
            rows, columns = counts.sum(axis=2)[..., None], counts.sum(axis=1)[:, None]
            totals = rows.sum(axis=1, keepdims=True).clip(1)
            keys = (case_of[:, None] * cells + np.arange(cells)).ravel()
            parts = counts * (1 - 1 / totals), counts - rows * columns / totals
            tables.append([np.bincount(keys, part.ravel()).reshape(shape) for part in parts])
        counts, excess = np.swapaxes(tables, 0, 1)
        return counts, excess, counts.sum(axis=(3, 4), keepdims=True)


class _Flips(NamedTuple):
    """One block's shots.

    Attributes:
        cases: By rung, each shot's choice of bases, and ``outcomes`` its flips.
        chances: P, by rung, bases and flips, from Laplace's rule of succession.
        ratios: r, by the copy, the factor of the error, and then as ``chances``.
    """

    cases: tuple[np.ndarray, ...]
    outcomes: tuple[np.ndarray, ...]
    chances: np.ndarray
    ratios: np.ndarray


def _flips_of(block: Block, ladder: Ladder) -> _Flips:
    places = np.arange(len(block.qubits))
    cases, outcomes = zip(*(outcomes_of(block, shots) for shots, _ in ladder.values()), strict=True)
    counts = np.ones((len(ladder), 3 ** len(places), 2 ** len(places)))
    for table, case, outcome in zip(counts, cases, outcomes, strict=True):
        table.flat += np.bincount(case * table.shape[1] + outcome, minlength=table.size)
    chances = counts / counts.sum(axis=2, keepdims=True)

    images = block.orbits[:, np.outer(4**places, (1, 2, 3)).ravel(), None, None]
    case = np.arange(counts.shape[1])[:, None]
    masks = anticommute(images // 4**places % 4, case // 3**places % 3 + 1) @ 2**places
    moved = chances[:, case, masks[..., None] ^ np.arange(counts.shape[2])]
    return _Flips(cases, outcomes, chances, np.moveaxis(moved, 0, 2) / chances - 1)


def _products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """r r', by the two factors, and by the cells of ``Coincidences._tables``."""
    products = first[:, None, :, :, None, :, None] * second[:, :, None, :, None]
    return products.reshape(len(first) * len(second), -1)


def _chernoff(
    scores: np.ndarray, chances: np.ndarray, shots: np.ndarray, total: float, variance: float
) -> float:
    """The exponent L = max over t of t total - ln E exp(t sum), for independent blocks.

    sqrt(2 L) is the signed root of the saddlepoint method. Its tail is close to a normal one's even
    for a count of a few, which that of total / sqrt(variance) is not.
    """

    def loss(log_tilt: float) -> float:
        tilt = np.exp(log_tilt) * total / variance
        cumulants = logsumexp(tilt * scores, axis=(3, 4), b=chances, keepdims=True)
        return np.arcsinh(np.sum(shots * cumulants) - tilt * total)  # Its range is vast.

    return -np.sinh(minimize_scalar(loss, bounds=_LOG_TILTS, options={"xatol": 0.01}).fun)
