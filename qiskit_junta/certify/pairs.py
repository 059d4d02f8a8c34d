"""Bounds from two copies measured in the Bell basis.

The purity of any set of qubits is the mean of -1 to the number of singlets on that set.
"""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..common.planes import take, unpack
from ..common.randomness import fixed_permutation
from ..data.records import BellPairs
from ..kernels.gf2 import row_reduce
from ..kernels.hashing import ranked_by_content
from ..paulis.transforms import to_fourier
from .certificate import Bound, Question, log_comb
from .purities import Ends, frobenius_bounds, too_pure

_MAX_DENSE = 16  # An upper bound below 1 takes more than 4^n pairs, which no wider record can hold.
_MAX_ELIMINATION = 2048  # Qubits. Elimination takes their square in steps.
# Elimination looks at so many pairs. With fewer, blocks would seem pure by chance.
_PAIRS_PER_QUBIT, _SPARE_PAIRS = 4, 256


class _Block(NamedTuple):
    """Some columns and their estimated purity."""

    columns: np.ndarray
    purity: float


def pair_bounds(record: BellPairs, question: Question) -> tuple[list[Bound], Bound]:
    """Lower bounds and an upper bound that all hold, except with chance delta."""
    pairs, k = _Singlets(record, question.delta / 2), question.k
    lower = pairs.purest_block(k)
    if record.num_qubits > _MAX_DENSE:
        return [lower], pairs.no_upper_bound(k)
    frobenius, upper = pairs.from_all_marginals(k)
    if record.design.twirled:  # The default on a noisy backend.
        note = "Noise makes a state look mixed, and Bell pairs have no calibration to undo it."
        return [lower, frobenius], Bound(1, lambda growth: 1, note, support=upper.support)
    note = "The bounds are for the state as measured, with any errors of the Bell measurement."
    return [lower, frobenius], replace(upper, note=note)


class _Singlets:
    """Where a record shows singlets. Each of its arguments fails with chance ``delta``."""

    def __init__(self, record: BellPairs, delta: float) -> None:
        self._record, self._delta = record, delta
        self._planes = record.planes[:, 0] & record.planes[:, 1]
        self._independent_pairs = record.independent_units

    def purest_block(self, k: int) -> Bound:
        """The lower bound from the set of qubits that is most clearly too pure."""

        def excess(block: _Block) -> float:
            size = len(block.columns)
            return block.purity - self._radius(size) - 2.0 ** (k - size) if size > k else -math.inf

        columns, purity = max(_candidates(self._planes, len(self._record)), key=excess)
        radius = self._radius(len(columns))
        labels = self._labels(columns)
        return too_pure(labels, k, purity, lambda growth: purity - radius / growth**0.5)

    def no_upper_bound(self, k: int) -> Bound:
        """The trivial one, with a forecast and the qubits that are clearly not mixed."""
        n, purities = self._record.num_qubits, _purities(self._planes, len(self._record))
        purest = np.argsort(-purities, kind="stable")[:k]
        support = self._labels(purest[purities[purest] - self._radius(1) > 1 / 2])
        note = f"Showing that {n} qubits are close takes of the order of 4^{n} pairs."
        slack = 2.0 ** min(n, 500) * self._radius(n)  # The cap keeps it a finite float.
        return Bound(1, lambda growth: (slack / growth**0.5) ** 0.5 / 2, note, support=support)

    def from_all_marginals(self, k: int) -> tuple[Bound, Bound]:
        """Both ends, from the purities of the whole state and of every k qubits."""
        n, rows = self._record.num_qubits, len(self._record)
        cells = np.zeros(rows, np.intp)
        for column, plane in enumerate(self._planes):
            cells |= unpack(plane, rows).astype(np.intp) << column
        supports = list(itertools.combinations(range(n), k))
        masks = [2**n - 1] + [sum(1 << column for column in support) for support in supports]
        purities = to_fourier(np.bincount(cells, minlength=2**n) / rows)[masks]
        # The whole state gets half of delta, the marginals share the rest, and each has two sides.
        sides = self._delta / np.array([4] + [4 * len(supports)] * len(supports))
        radii = np.sqrt(-2 * np.log(sides) / self._independent_pairs)
        radii[1:] *= k > 0  # No qubits have purity 1 exactly.

        def intervals(growth: float) -> Ends:
            return Ends(purities - radii / growth**0.5, purities + radii / growth**0.5)

        return frobenius_bounds(self._record.qubits, list(map(self._labels, supports)), intervals)

    def _radius(self, size: int) -> float:
        """Hoeffding's radius sqrt(2 L / pairs), with L = ln(n C(n, size) / delta).

        The set is chosen from the data, so L holds a union bound over all sets of all sizes.
        """
        n = self._record.num_qubits
        exponent = math.log(n / self._delta) + log_comb(n, size)
        return math.sqrt(2 * exponent / self._independent_pairs)

    def _labels(self, columns: Iterable[int]) -> tuple[int, ...]:
        return tuple(self._record.qubits[column] for column in columns)


def _purities(parities: np.ndarray, rows: int) -> np.ndarray:
    """The swap test: the mean of (-1)^singlets, from each pair's parity of singlets."""
    return 1 - 2 * np.bitwise_count(parities).sum(axis=-1) / rows


def _candidates(singlets: np.ndarray, rows: int) -> Iterator[_Block]:
    """Sets of columns that may be pure: the purest qubits, and pure blocks."""
    order = np.argsort(-_purities(singlets, rows), kind="stable")
    for last, purity in enumerate(_purities(np.bitwise_xor.accumulate(singlets[order]), rows)):
        yield _Block(order[: last + 1], purity)
    if len(singlets) <= _MAX_ELIMINATION:
        for columns in _pure_blocks(_some_pairs(singlets, rows)):
            yield _Block(columns, float(_purities(np.bitwise_xor.reduce(singlets[columns]), rows)))


def _some_pairs(singlets: np.ndarray, rows: int) -> np.ndarray:
    """A random few of the pairs. They are ranked by their contents, so their order is no matter."""
    ranked = ranked_by_content(singlets[:, None], np.zeros(rows, int))
    ranks = fixed_permutation(rows)[: _PAIRS_PER_QUBIT * len(singlets) + _SPARE_PAIRS]
    return take(singlets[:, None], ranked[ranks])[:, 0]


def _pure_blocks(singlets: np.ndarray) -> list[np.ndarray]:
    """A pure block has an even number of singlets in every pair: Gaussian elimination finds it.

    Returns the largest block, and the sum of all of them.
    """
    pivots, members = row_reduce(singlets)
    blocks = members[pivots < 0]
    if not len(blocks):
        return []
    largest, total = blocks[blocks.sum(axis=1).argmax()], np.logical_xor.reduce(blocks)
    return [np.flatnonzero(largest), np.flatnonzero(total)]
