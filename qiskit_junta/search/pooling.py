"""One test of all the Paulis that join a column to a given set of columns."""

from collections.abc import Sequence

import numpy as np

from ..common.jit import kernel
from ..common.parallel import thread_map
from ..data.record import Record
from ..paulis.table import alphabet_of
from ..tally.marginal import cells

_MAX_CELLS = 2**12
_COLUMNS = 32  # A block's counters then stay in cache.


def pooled_evidence(record: Record, given: Sequence[int], columns: Sequence[int]) -> np.ndarray:
    """For each column, a score that exceeds x with chance at most exp(-x) if it is irrelevant.

    This is a chi-squared test. Shots are sorted into cells by their codes on ``given`` and the
    column's basis. With f cells whose squared z-scores average r, Chernoff's bound gives

        score = f (r - 1 - ln r) / 2, for r > 1.

    It holds since an irrelevant column's signs are fair and independent in every cell. A Pauli with
    value e and N matches that joins the column to ``given`` adds N e^2 to f r, however weak it is.
    ``given`` is cut short to keep the cells filled.
    """
    outcomes = alphabet_of(record).num_outcomes
    while outcomes ** len(given) > min(_MAX_CELLS, len(record)):
        given = given[:-1]
    index, size = cells(record, given), outcomes ** len(given)
    totals = np.bincount(index, minlength=size)[:, None, None]

    def score(start: int) -> np.ndarray:
        planes = record.planes[np.asarray(columns[start : start + _COLUMNS])]
        flags, bits = planes[:, :-1], planes[:, -1:]
        stack = np.concatenate([flags, flags & bits, bits], axis=1).swapaxes(0, 1)
        words = np.ascontiguousarray(stack.reshape(-1, stack.shape[2]).T)
        counts = np.zeros((size, words.shape[1]), np.int64)
        _count_by_cell(words, index, counts)
        counts = counts.reshape(size, -1, len(planes))
        matches, minus = np.split(counts, [flags.shape[1]], axis=1)
        matches = np.concatenate([matches, totals - matches.sum(axis=1, keepdims=True)], axis=1)
        minus[:, -1] -= minus[:, :-1].sum(axis=1)
        used = matches > 1  # The square of a lone sign says nothing.
        squares = (used * (matches - 2.0 * minus) ** 2 / np.maximum(matches, 1)).sum(axis=(0, 1))
        freedom = np.maximum(used.sum(axis=(0, 1)), 1)
        excess = np.maximum(squares / freedom, 1)
        return freedom * (excess - 1 - np.log(excess)) / 2

    return np.concatenate([[], *thread_map(score, range(0, len(columns), _COLUMNS))])


@kernel
def _count_by_cell(words: np.ndarray, index: np.ndarray, counts: np.ndarray) -> None:
    """Add the bits of ``words[word, plane]`` to ``counts[cell, plane]``, at each shot's cell.

    One shift and add for each shot and plane, vectorised across the planes.
    """
    for shot in range(len(index)):
        cell, word, shift = index[shot], shot // 64, np.uint64(shot % 64)
        for plane in range(words.shape[1]):
            counts[cell, plane] += np.int64(words[word, plane] >> shift & np.uint64(1))
