"""The mean parity of any set of bits, over all shots and in batches of them."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from ...common import planes
from ...common.jit import kernel
from ...common.parallel import progress_bar, thread_map
from ...common.randomness import fixed_permutation
from ...data.record import Record
from ...kernels.popcount import popcount
from ...kernels.sums import lowest_bit
from .sets import Bits, subsets

_BATCHES = 128  # Their scatter gives a standard error to 1 / sqrt(2 * 128), or 6%.
_ONE = np.uint64(1)


class Parities:
    """Independent shots, dealt at random into batches, since a file may be sorted by outcome.

    Attributes:
        shots: How many there are.
        sizes: How many each batch has.
    """

    def __init__(self, record: Record) -> None:
        self.shots, self.num_bits = len(record), record.num_qubits
        places, batches = np.divmod(fixed_permutation(self.shots), _BATCHES)
        self.sizes = np.bincount(batches)
        shape = len(self.sizes), self.num_bits, -(-self.sizes.max() // 64)
        self._batches = np.zeros(shape, np.uint64)
        _deal(record.planes, batches.astype(np.uint8), places.astype(np.uint32), self._batches)
        self._means: dict[Bits, float] = {(): 1.0}

    def means(self, sets: Sequence[Bits]) -> np.ndarray:
        """The mean z of (-1)^(the set's bits that are 1), for each set. None is counted twice."""
        new = [bits for bits in dict.fromkeys(sets) if bits not in self._means]
        if new:
            means = 1 - 2 * np.asarray(sum(self.odd_counts(new))) / self.shots
            self._means.update(zip(new, means.tolist(), strict=True))
        return np.fromiter(map(self._means.__getitem__, sets), float)

    def of_subsets(self, sets: Sequence[Bits]) -> np.ndarray:
        """For each of some sets of one size, a row with the means of all its subsets."""
        means = self.means(list(chain.from_iterable(map(subsets, sets))))
        return means.reshape(len(sets), -1)

    def odd_counts(self, sets: Sequence[Bits]) -> Iterator[np.ndarray]:
        """Batch by batch, the shots in which each set has an odd number of ones."""
        bits = np.fromiter(chain.from_iterable(sets), np.int32)
        starts = np.cumsum([0, *map(len, sets)])
        with progress_bar(len(self.sizes), "Counting parities", "batch") as bar:
            for counts in thread_map(lambda batch: _count_odd(batch, bits, starts), self._batches):
                bar.update()
                yield counts

    def flips_per_shot(self, most: int) -> np.ndarray:
        """The number of ones in each shot of a random sample, of about this size or of all."""
        used = np.flatnonzero(self.sizes.cumsum() - self.sizes < most)
        shots = (planes.unpack(self._batches[batch], self.sizes[batch]) for batch in used)
        return np.concatenate([bits.sum(axis=0) for bits in shots])


@kernel
def _deal(source: np.ndarray, batches: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
    """Move each shot to its place in ``out[batch, column, word]``. Costs a step for each 1."""
    for column in range(len(source)):
        for w in range(source.shape[2]):
            left = source[column, 0, w]
            while left:
                shot = np.uint64(64 * w) + lowest_bit(left)
                out[batches[shot], column, places[shot] // 64] |= _ONE << np.uint64(
                    places[shot] % 64
                )
                left &= left - _ONE


@kernel
def _count_odd(batch: np.ndarray, bits: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """For the sets ``bits[starts[i] : starts[i + 1]]``. Each bit costs a pass over the words."""
    words = batch.shape[1]
    counts, odd = np.empty(len(starts) - 1, np.int64), np.zeros(words, np.uint64)
    for i in range(len(counts)):
        for bit in bits[starts[i] : starts[i + 1] - 1]:
            for w in range(words):
                odd[w] ^= batch[bit, w]
        last, count = bits[starts[i + 1] - 1], 0
        for w in range(words):
            count += popcount(odd[w] ^ batch[last, w])
            odd[w] = 0
        counts[i] = count
    return counts
