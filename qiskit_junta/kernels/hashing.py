"""Hashes of shots, and numbers for keys."""

import numpy as np

from ..common.jit import kernel
from ..common.randomness import fixed_rng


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


@kernel
def number_keys(keys: np.ndarray) -> tuple[np.ndarray, int]:
    """Number the distinct keys from 0, through a hash table. Gives the numbers and their count."""
    bits = int(np.log2(len(keys))) + 2
    firsts = np.full(1 << bits, -1, np.intp)
    numbers, count = np.empty(len(keys), np.intp), 0
    for i, key in enumerate(keys):
        slot = np.intp(key * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - bits))  # Fibonacci's.
        while firsts[slot] >= 0 and keys[firsts[slot]] != key:
            slot = (slot + 1) & (len(firsts) - 1)
        if firsts[slot] < 0:
            firsts[slot], numbers[i] = i, count
            count += 1
        else:
            numbers[i] = numbers[firsts[slot]]
    return numbers, count


def ranked_by_content(planes: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The shots by group, and within one by a hash of their contents."""
    return np.lexsort([shot_hashes(planes, len(groups)), groups])


def shot_hashes(planes: np.ndarray, rows: int) -> np.ndarray:
    """64 bits for each shot, which only equal shots share."""
    salts = fixed_rng("hashes").integers(2**64, size=planes.shape[:2], dtype=np.uint64)
    return _hash_shots(planes, salts)[:rows]
