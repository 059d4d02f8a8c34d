"""Random parts of a record, drawn the same way every time."""

import numpy as np

from ..common.jit import kernel
from ..data.record import R, Record

# Fixed, so that a record always gives the same result; and unusual, so that no data share it.
_SEED = 0x6A756E7461_01


def one_shot_a_group(record: R) -> R:
    """A random shot of each group. These are independent, whatever a group has in common.

    The choice does not depend on the order of the shots: counts, for one, come sorted by outcome,
    so a group's first shot is no fair draw. Shots are ranked by a hash of their contents instead.

    >>> from qiskit_junta import Shadow
    >>> one_shot_a_group(Shadow([[2]] * 6, [[0], [1]] * 3, groups=[0, 0, 0, 1, 1, 1]))
    <Shadow: 2 shots; qubits 0; 2 groups>
    """
    if record.groups is None:
        return record
    sizes = np.bincount(record.group_numbers())
    places = sizes.cumsum() - sizes + np.random.default_rng(_SEED).integers(sizes)
    return record[ranked_shots(record)[places]]


def ranked_shots(record: Record) -> np.ndarray:
    """The shots by group, and within one by a hash of their contents."""
    rng = np.random.default_rng(_SEED + 2)
    salts = rng.integers(2**64, size=record.planes.shape[:2], dtype=np.uint64)
    hashes = _hash_shots(record.planes, salts)[: len(record)]
    return np.lexsort([hashes, record.group_numbers()])


def shuffled_shots(count: int) -> np.ndarray:
    """A random order of so many shots. A file's own order may follow the outcomes."""
    return np.random.default_rng(_SEED + 1).permutation(count)


@kernel
def _hash_shots(planes: np.ndarray, salts: np.ndarray) -> np.ndarray:
    """The XOR of ``salts[column, plane]`` over each shot's set bits. One vector step for 8 bits."""
    columns, depth, words = planes.shape
    hashes = np.zeros((words, 64), np.uint64)
    for start in range(0, words, 8):  # One cache line of each plane.
        for column in range(columns):
            for plane in range(depth):
                salt = salts[column, plane]
                for w in range(start, min(start + 8, words)):
                    word = planes[column, plane, w]
                    for bit in range(64):
                        is_set = word >> np.uint64(bit) & np.uint64(1)
                        hashes[w, bit] ^= salt & (np.uint64(0) - is_set)
    return hashes.reshape(-1)
