"""Fitting given terms' angles to the probes' signals, up the ladder of depths."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..learn.circuits.gauss_newton import Point, Prior, Squares, minimise
from .ramsey import Ramsey
from .terms import Term

# The standard errors by which a contrast tells a phase, or an angle the next depth's whole turns.
# With its phase free, noise gets so far with chance exp(-5^2 / 2) = 4e-6, by Rayleigh's law: 1%
# over the 3 probes and 5 depths of each of 156 qubits.
_ALIVE_SIGMAS = 5
_SHIFTS = np.pi / 4 * np.array([0, 1, -1, 2, -2, 3, -3, 4, -4])


class AngleMask(NamedTuple):
    """Some of a fit's angles: among the probes' own, and among those of the pairs."""

    own: np.ndarray
    pairs: np.ndarray


class Signals:
    """The cells of all probes at some depths, and what the parameters predict of them.

    The parameters are each probe's offset, each probe's own angle, and the angles of ``pairs``. The
    contrasts are linear, so they are solved for at each step: Golub and Pereyra's variable
    projection, with Kaufman's Jacobian.

    Attributes:
        cells: By rung, and then by probe.
        probe_of: Each cell's place in ``probes``, and ``rung_of`` its place in ``rungs``.
    """

    def __init__(self, rungs: Sequence[Ramsey], probes: np.ndarray, pairs: Sequence[Term]) -> None:
        self.rungs, self.probes, self.size = rungs, probes, 2 * len(probes) + len(pairs)
        coupled: dict[int, dict[int, int]] = {probe: {} for probe in probes.tolist()}
        for index, (first, second) in enumerate(pairs, 2 * len(probes)):
            coupled[first][second] = coupled[second][first] = index
        self.parameters_of = [
            np.array([place, len(probes) + place, *others.values()])
            for place, others in enumerate(coupled.values())
        ]
        self.cells = [
            rung.cells(probe, tuple(coupled[probe])) for rung in rungs for probe in coupled
        ]
        self.counts, self.means, self.is_sine, heralded = (
            np.concatenate([getattr(each, name) for each in self.cells])
            for name in ("counts", "means", "is_sine", "heralded")
        )
        owners = np.repeat(np.arange(len(self.cells)), [len(each.counts) for each in self.cells])
        self.rung_of, self.probe_of = np.divmod(owners, len(probes))
        self._contrast_of = 2 * owners + heralded
        shape = 2 * len(self.cells), len(owners)
        self._totals = sparse.csr_array((self.counts, (self._contrast_of, range(shape[1]))), shape)

    def climb(self, centres: np.ndarray) -> tuple[Point, np.ndarray]:
        """The fit, and its cells' contrasts. Each depth tells the next one's whole turns."""
        prior, parameters = Prior(centres, np.full(self.size, np.pi)), centres
        for top in range(1, len(self.rungs)):
            point = self._fit(self._best_turn(parameters, top), self.rung_of <= top, prior)
            parameters = point.parameters
            if top < len(self.rungs) - 1:
                errors = np.sqrt(point.inverse.diagonal())
                is_trusted = abs(parameters - centres) > _ALIVE_SIGMAS * errors
                parameters = np.where(is_trusted, parameters, centres)
        # Where no signal is left, noise would pass for a phase that is known to a radian.
        shapes, _ = self._shapes(parameters)
        contrasts, norms = self._contrasts(shapes)
        scores = (contrasts * np.sqrt(norms)).reshape(len(self.rungs), -1, 2)
        is_alive = np.linalg.norm(scores, axis=2) > _ALIVE_SIGMAS
        is_alive = np.logical_or.accumulate(is_alive[::-1])[::-1]
        point = self._fit(parameters, is_alive[self.rung_of, self.probe_of], prior)
        contrasts, _ = self._contrasts(self._shapes(point.parameters)[0])
        return point, contrasts[self._contrast_of] * (point.squares.weights > 0)

    def false_turns(self, point: Point) -> AngleMask:
        """Which angles are over a quarter turn, but fit hardly better than 0 does.

        So far from 0 the squares have other minima, and the curvature at one of them proves
        nothing. This is the likelihood-ratio test against 0.
        """

        def squares(parameters: np.ndarray) -> float:
            shapes, _ = self._shapes(parameters)
            means = self._contrasts(shapes)[0][self._contrast_of] * shapes
            return float(point.squares.weights @ (self.means - means) ** 2)

        first, least = len(self.probes), squares(point.parameters)
        is_false = abs(point.parameters[first:]) * self.rungs[-1].depth > np.pi / 2
        for angle in np.flatnonzero(is_false):
            without = point.parameters * (np.arange(self.size) != first + angle)
            is_false[angle] = squares(without) - least < _ALIVE_SIGMAS**2
        return AngleMask(*np.split(is_false, [len(self.probes)]))

    def phase_slopes(self, parameters: np.ndarray) -> np.ndarray:
        """How each cell's mean changes with its phase, at unit contrast."""
        return self._shapes(parameters)[1]

    def _fit(self, start: np.ndarray, used: np.ndarray, prior: Prior) -> Point:
        return minimise(Squares(self._predict, self.means, self.counts * used, prior), start)

    def _predict(self, parameters: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
        shapes, slopes = self._shapes(parameters)
        contrasts, norms = self._contrasts(shapes)
        jacobian = sparse.diags_array(contrasts[self._contrast_of] * slopes) @ self._design
        along = sparse.diags_array(1 / norms) @ (self._totals * shapes) @ jacobian
        jacobian -= sparse.diags_array(shapes) @ sparse.csr_array(along)[self._contrast_of]
        return contrasts[self._contrast_of] * shapes, jacobian

    def _shapes(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The means at unit contrast, and their slopes by the phase."""
        phases, shrink = self._phases(parameters), self._shrink(parameters)
        return shrink * np.cos(phases), -shrink * np.sin(phases)

    def _phases(self, parameters: np.ndarray) -> np.ndarray:
        return self._design @ parameters - np.pi / 2 * self.is_sine

    def _shrink(self, parameters: np.ndarray) -> np.ndarray:
        """The product of cos(n angle) over the neighbours whose bits are not known.

        Stochastic errors do the like, so it only weighs the cells: no angle is fitted to it.
        """
        spreads, products = self._spreads, np.ones(len(self.counts))
        np.multiply.at(products, spreads.row, np.cos(spreads.data * parameters[spreads.col]))
        return products

    def _contrasts(self, shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The least-squares contrasts, and the inverses of their variances."""
        norms = (self._totals @ shapes**2).clip(1)
        return (self._totals @ (shapes * self.means) / norms).clip(0, 1), norms

    def _best_turn(self, parameters: np.ndarray, top: int) -> np.ndarray:
        """With each probe's own angle moved to the best of a grid over one turn at this rung.

        Gauss-Newton cannot leave a phase that is off by over a quarter turn: no contrast fits it.
        """
        count, at_top = len(self.probes), self.counts * (self.rung_of == top)
        turns = self._design[:, count : 2 * count].sum(axis=1)
        mean_turns = np.bincount(self.probe_of, at_top * turns, count).clip(1)
        mean_turns /= np.bincount(self.probe_of, at_top, count).clip(1)
        shifts, gains = _SHIFTS[:, None] / mean_turns, []
        phases, shrink = self._phases(parameters), self._shrink(parameters)
        for shift in shifts:
            contrasts, norms = self._contrasts(
                shrink * np.cos(phases + turns * shift[self.probe_of])
            )
            gains.append((contrasts**2 * norms).reshape(-1, count, 2)[: top + 1].sum(axis=(0, 2)))
        gains[0] += _ALIVE_SIGMAS**2  # Noise alone moves nothing.
        moved = parameters.copy()
        moved[count : 2 * count] += shifts[np.argmax(gains, axis=0), np.arange(count)]
        return moved

    @cached_property
    def _design(self) -> sparse.csr_array:
        return self._matrix([each.slopes for each in self.cells])

    @cached_property
    def _spreads(self) -> sparse.coo_array:
        return self._matrix([each.spreads for each in self.cells]).tocoo()

    def _matrix(self, tables: list[np.ndarray]) -> sparse.csr_array:
        """The (cells, parameters) matrix of these dense tables."""
        owned = self.parameters_of * len(self.rungs)
        columns = [np.tile(own, len(table)) for own, table in zip(owned, tables, strict=True)]
        lengths = np.array([len(own) for own in self.parameters_of])[self.probe_of]
        entries = np.concatenate([table.ravel() for table in tables])
        parts = entries, np.concatenate(columns), np.append(0, lengths.cumsum())
        matrix = sparse.csr_array(parts, (len(lengths), self.size))
        matrix.eliminate_zeros()
        return matrix
