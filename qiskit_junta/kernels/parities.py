"""The scan's kernel for samples, where every shot matches. ``scan`` describes jobs and hits."""

import numpy as np

from ..common.jit import kernel, subkernel
from ..common.planes import scratch
from ..stats.independence import is_dependent
from .popcount import distances, four, ones, popcount, prepare
from .scan import LEAST_TILE, TILE_WORDS, keep, passes


def scan_parities(
    planes: np.ndarray,
    rows: int,
    order: np.ndarray,
    clusters: np.ndarray,
    jobs: np.ndarray,
    exponent: float,
    hits: np.ndarray,
) -> int:
    """Run jobs on samples. One distance a parity, in blocks of 4 by 4."""
    words = planes.shape[2]
    tile = min(max(TILE_WORDS // words // 4 * 4, LEAST_TILE), len(order) + 3)
    table, counts = scratch(tile + 5, 1, words), np.empty(tile + 5, np.int64)
    return _scan(planes, rows, order, clusters, jobs, exponent, hits, table, counts)


@kernel
def _scan(
    planes: np.ndarray,
    rows: int,
    order: np.ndarray,
    clusters: np.ndarray,
    jobs: np.ndarray,
    exponent: float,
    hits: np.ndarray,
    table: np.ndarray,
    counts: np.ndarray,
) -> int:
    """The table holds the head times each a of a tile, then four columns b, and last the head.

    For a sweep over clusters, ``counts`` holds the number of ones in each of those rows.
    """
    words, by_cluster, found = planes.shape[2], len(clusters) > 0, 0
    tile, head = len(table) - 5, len(table) - 1
    for job in range(len(jobs)):
        a_start, a_stop = jobs[job, -4], jobs[job, -3]
        b_start, b_stop = jobs[job, -2], jobs[job, -1]
        head_start = jobs[job, 0] // 3 if jobs.shape[1] > 4 else b_stop
        for w in range(words):
            table[head, 0, w] = 0
        for d in range(jobs.shape[1] - 4):
            column = order[jobs[job, d] // 3]
            for w in range(words):
                table[head, 0, w] ^= planes[column, 0, w]
        counts[head] = ones(table, head, 0, 0, words)
        for first in range(a_start, a_stop, tile):
            stop = min(first + tile, a_stop)
            for a in range(first, stop):
                _load(table, a - first, planes, order[a], ~np.uint64(0), counts, by_cluster)
            for b in range(max(first + 1, b_start), b_stop, 4):
                for t in range(min(4, b_stop - b)):
                    _load(table, tile + t, planes, order[b + t], np.uint64(0), counts, by_cluster)
                for a in range(first, min(stop, b + 3), 4):
                    minus = distances(table, four(a - first), four(tile), words)
                    for p in range(16):
                        i, j, total = a + p // 4, b + p % 4, rows - 2 * minus[p]
                        if not by_cluster and not passes(total, rows, exponent):
                            continue
                        if i >= min(stop, j) or j >= b_stop:
                            continue
                        if by_cluster:
                            if clusters[min(head_start, i)] == clusters[j]:
                                continue
                            rest, last = counts[i - first], counts[tile + j - b]
                            if clusters[i] == clusters[j]:
                                rest, last = counts[head], _differences(planes, order[i], order[j])
                            both = (rest + last - minus[p]) // 2
                            if not is_dependent(rows, rest, last, both, exponent):
                                continue
                        found = keep(hits, found, (job, 3 * i + 2, 3 * j + 2, total, rows))
    return found


@subkernel
def _load(
    table: np.ndarray,
    row: int,
    planes: np.ndarray,
    column: int,
    head_mask: np.uint64,
    counts: np.ndarray,
    is_counted: bool,
) -> None:
    """Write a column to a row, times the head if the mask is set."""
    head, words = len(table) - 1, table.shape[2]
    for w in range(words):
        table[row, 0, w] = planes[column, 0, w] ^ table[head, 0, w] & head_mask
    if is_counted:
        counts[row] = ones(table, row, 0, 0, words)
    prepare(table, row)


@subkernel
def _differences(planes: np.ndarray, i: int, j: int) -> int:
    count = 0
    for w in range(planes.shape[2]):
        count += popcount(planes[i, 0, w] ^ planes[j, 0, w])
    return count
