"""Matching one Pauli against all shots, and counting its signs."""

import numpy as np

from ..common.jit import kernel
from ..common.planes import scratch
from .popcount import popcount


@kernel
def match(
    planes: np.ndarray, rows: int, pauli: np.ndarray, mask: np.ndarray, odd: np.ndarray
) -> None:
    """Set ``mask`` at the shots that match one row of factors, and ``odd`` where its sign is -1.

    One vectorised pass over the words for each factor.
    """
    words, last = len(mask), planes.shape[1] - 1
    for w in range(words):
        mask[w] = ~np.uint64(0) if w < rows // 64 else np.uint64(0)
        odd[w] = 0
    if rows % 64:
        mask[rows // 64] = (np.uint64(1) << np.uint64(rows % 64)) - np.uint64(1)
    for factor in pauli:
        if factor < 0:
            continue
        column, basis = factor // 3, factor % 3
        for w in range(words):
            odd[w] ^= planes[column, last, w]
        if basis < 2:
            for w in range(words):
                mask[w] &= planes[column, basis, w]
        elif last:
            for w in range(words):
                mask[w] &= ~(planes[column, 0, w] | planes[column, 1, w])
    for w in range(words):
        odd[w] &= mask[w]


def count_moments(
    planes: np.ndarray, rows: int, factors: np.ndarray, ends: np.ndarray, out: np.ndarray
) -> None:
    """Write each Pauli's ``terms.Moments``. Costs O(weight * words + groups) a Pauli."""
    mask, odd = scratch(2, planes.shape[2])
    _count_moments(planes, rows, factors, ends, mask, odd, out)


@kernel
def _count_moments(
    planes: np.ndarray,
    rows: int,
    factors: np.ndarray,
    ends: np.ndarray,
    mask: np.ndarray,
    odd: np.ndarray,
    out: np.ndarray,
) -> None:
    words = len(mask)
    for term in range(len(factors)):
        match(planes, rows, factors[term], mask, odd)
        matches = minus = 0
        for w in range(words):
            matches += popcount(mask[w])
            minus += popcount(odd[w])
        yy = yn = nn = groups = 0.0
        start = 0
        for end in ends:
            n = y = 0
            while start < end:
                length = min(end - start, 64 - start % 64)
                window = ~np.uint64(0) >> np.uint64(64 - length) << np.uint64(start % 64)
                n += popcount(mask[start // 64] & window)
                y -= 2 * popcount(odd[start // 64] & window)
                start += length
            y += n
            yy, yn, nn, groups = yy + y * y, yn + y * n, nn + n * n, groups + (n > 0)
        out[term, 0], out[term, 1] = matches - 2 * minus, matches
        out[term, 2], out[term, 3], out[term, 4], out[term, 5] = yy, yn, nn, groups


def counts_before(
    planes: np.ndarray, rows: int, factors: np.ndarray, places: np.ndarray
) -> np.ndarray:
    """Each Pauli's matches, and its signs of -1, before each of some ascending places."""
    counts = np.empty((2, len(factors), len(places)))
    _count_before(planes, rows, factors, places, np.empty((2, planes.shape[2]), np.uint64), counts)
    return counts


@kernel
def _count_before(
    planes: np.ndarray,
    rows: int,
    factors: np.ndarray,
    places: np.ndarray,
    flags: np.ndarray,
    counts: np.ndarray,
) -> None:
    for term in range(len(factors)):
        match(planes, rows, factors[term], flags[0], flags[1])
        for kind in range(2):
            whole = done = 0
            for i in range(len(places)):
                word, bit = places[i] >> 6, places[i] & 63
                for w in range(np.uint64(done), np.uint64(word)):
                    whole += popcount(flags[kind, w])
                part = popcount(flags[kind, word] << np.uint64(64 - bit)) if bit else 0
                counts[kind, term, i], done = whole + part, word


def subset_counts(
    planes: np.ndarray, rows: int, factors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each Pauli's matches, and in how many of them each subset of its factors gives -1."""
    matches = np.empty(len(factors), np.int64)
    minus = np.empty((len(factors), 2 ** factors.shape[1]), np.int64)
    mask, odd = scratch(2, planes.shape[2])
    _count_subsets(planes, rows, factors, mask, odd, matches, minus)
    return matches, minus


@kernel
def _count_subsets(
    planes: np.ndarray,
    rows: int,
    factors: np.ndarray,
    mask: np.ndarray,
    odd: np.ndarray,
    matches: np.ndarray,
    minus: np.ndarray,
) -> None:
    """Subsets go in Gray-code order, so each costs one pass over the words."""
    words, last = planes.shape[2], planes.shape[1] - 1
    for term in range(len(factors)):
        match(planes, rows, factors[term], mask, odd)
        count, subset = 0, minus.shape[1] - 1
        for w in range(words):
            count += popcount(mask[w])
        matches[term] = count
        for step in range(1, minus.shape[1] + 1):
            place = popcount(np.uint64((step ^ (step - 1)) & (minus.shape[1] - 1))) - 1
            column, count = factors[term, place] // 3, 0
            subset ^= 1 << place
            for w in range(words):
                odd[w] ^= planes[column, last, w] & mask[w]
                count += popcount(odd[w])
            minus[term, subset] = count
