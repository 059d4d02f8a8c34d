"""Bounds from two copies measured in the Bell basis.

The purity of any set of qubits is the mean of -1 to the number of singlets on that set.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..common.planes import unpack
from ..data.records import BellPairs
from ..estimate.terms import independent_units
from ..estimate.transforms import to_fourier
from .certificate import Bound, Question, log_comb
from .purities import frobenius_bounds, too_pure

_MAX_DENSE = 16  # An upper bound below 1 takes more than 4^n pairs, which no wider record can hold.
_MAX_ELIMINATION = 2048


def pair_bounds(record: BellPairs, question: Question) -> tuple[list[Bound], Bound]:
    """Lower bounds and an upper bound that all hold, except with chance delta."""
    n, k, delta = record.num_qubits, question.k, question.delta / 2
    singlets = record.planes[:, 0] & record.planes[:, 1]
    units = independent_units(record)

    def labels(columns: np.ndarray | tuple[int, ...]) -> tuple[int, ...]:
        return tuple(record.qubits[column] for column in columns)

    def radius(size: int) -> float:
        # The set is chosen from the data, so Hoeffding's bound must hold for every set at once.
        return math.sqrt(2 * (math.log(n / delta) + log_comb(n, size)) / units)

    def bound(columns: np.ndarray, purity: float) -> Bound:
        slack = radius(len(columns))
        return too_pure(labels(columns), k, purity, lambda growth: purity - slack / growth**0.5)

    def promise(candidate: tuple[np.ndarray, float]) -> float:
        size = len(candidate[0])
        return candidate[1] - radius(size) - 2.0 ** (k - size) if size > k else -math.inf

    lower = bound(*max(_candidates(singlets, len(record)), key=promise))
    if n > _MAX_DENSE:
        pure = _purities(singlets, len(record))
        support = [c for c in np.argsort(-pure, kind="stable")[:k] if pure[c] - radius(1) > 0.5]
        note = f"Showing that {n} qubits are close takes of the order of 4^{n} pairs."
        slack = 2.0 ** min(n, 500) * radius(n)
        return [lower], Bound(
            1, lambda growth: (slack / growth**0.5) ** 0.5 / 2, note, support=labels(tuple(support))
        )

    cells = np.zeros(len(record), np.intp)
    for column, plane in enumerate(singlets):
        cells |= unpack(plane, len(record)).astype(np.intp) << column
    supports = list(itertools.combinations(range(n), k))
    masks = [2**n - 1] + [sum(1 << column for column in support) for support in supports]
    purities = to_fourier(np.bincount(cells, minlength=2**n) / len(record))[masks]
    shares = np.array([4] + [4 * len(supports)] * len(supports))
    radii = np.sqrt(2 * np.log(shares / delta) / units)
    radii[1:] *= k > 0

    def intervals(growth: float) -> tuple[np.ndarray, np.ndarray]:
        return purities - radii / growth**0.5, purities + radii / growth**0.5

    frobenius, upper = frobenius_bounds(record.qubits, [labels(s) for s in supports], intervals)
    note = "The bounds are for the state as measured, with any errors of the Bell measurement."
    return [lower, frobenius], replace(upper, note=note)


def _purities(parities: np.ndarray, rows: int) -> np.ndarray:
    return 1 - 2 * np.bitwise_count(parities).sum(axis=-1) / rows


def _candidates(singlets: np.ndarray, rows: int) -> Iterator[tuple[np.ndarray, float]]:
    """Sets of columns that may be pure, with their purities: the purest qubits, and pure blocks."""
    order = np.argsort(-_purities(singlets, rows), kind="stable")
    for last, purity in enumerate(_purities(np.bitwise_xor.accumulate(singlets[order]), rows)):
        yield order[: last + 1], purity
    for columns in _pure_blocks(singlets) if len(singlets) <= _MAX_ELIMINATION else ():
        yield columns, float(_purities(np.bitwise_xor.reduce(singlets[columns]), rows))


def _pure_blocks(singlets: np.ndarray) -> list[np.ndarray]:
    """A pure block has an even number of singlets in every pair: Gaussian elimination finds it.

    Returns the largest block, and the sum of all of them.
    """
    n = len(singlets)
    pivots: dict[int, int] = {}
    largest = total = 0
    for column, plane in enumerate(singlets[:, : n // 16 + 4]):
        # The low n bits record which columns have been added up.
        row = int.from_bytes(plane.tobytes(), "little") << n | 1 << column
        while row.bit_length() in pivots:
            row ^= pivots[row.bit_length()]
        if row >> n:
            pivots[row.bit_length()] = row
        else:
            largest, total = max(largest, row, key=int.bit_count), total ^ row
    return [np.flatnonzero([mask >> c & 1 for c in range(n)]) for mask in (largest, total) if mask]
