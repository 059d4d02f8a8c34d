"""Sets of bits, as ascending tuples."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import combinations

import numpy as np
from scipy import sparse

Bits = tuple[int, ...]

MAX_BITS = 12
"""The largest set. One of k bits needs a table of 2^k parities, and so does each of its subsets."""


def subsets(bits: Bits) -> list[Bits]:
    """All subsets, in the order of a table's index, whose lowest digit is the first bit.

    >>> subsets((3, 7))
    [(), (3,), (7,), (3, 7)]
    """
    found: list[Bits] = [()]
    for bit in bits:
        found += [(*subset, bit) for subset in found]
    return found


def subsets_by_size(sets: Iterable[Bits]) -> defaultdict[int, set[Bits]]:
    """These sets and all their subsets but the empty one, under their sizes."""
    levels = defaultdict(set)
    for bits in sets:
        levels[len(bits)].add(bits)
    for size in range(max(levels, default=0), 1, -1):
        levels[size - 1].update(part for bits in levels[size] for part in _one_fewer(bits))
    return levels


def extensions(sets: Collection[Bits]) -> Iterator[Bits]:
    """The sets with one more bit, all of whose subsets are among these: the Apriori algorithm.

    >>> list(extensions({(0, 1), (0, 2), (0, 3), (1, 2)}))
    [(0, 1, 2)]
    """
    endings = defaultdict(set)
    for bits in sets:
        endings[bits[:-1]].add(bits[-1])
    for bits in sorted(sets):
        for last in sorted(set.intersection(*(endings[part] for part in _one_fewer(bits)))):
            yield (*bits, last)


def containment(sets: Sequence[Bits]) -> sparse.csr_array:
    """The matrix with 1 at (i, j) if set i contains set j. The sets must include their subsets."""
    index = {bits: place for place, bits in enumerate(sets)}
    columns = np.fromiter((index[part] for bits in sets for part in subsets(bits)[1:]), np.int32)
    starts = np.cumsum([0, *(2 ** len(bits) - 1 for bits in sets)])
    return sparse.csr_array((np.ones(len(columns)), columns, starts), shape=(len(sets), len(sets)))


def _one_fewer(bits: Bits) -> Iterator[Bits]:
    return combinations(bits, len(bits) - 1)
