"""The mean parity of any set of bits, over all shots and in batches of them."""

from collections.abc import Iterator, Sequence
from itertools import chain, count, islice

import numpy as np

from ...common import planes
from ...common.jit import kernel
from ...common.parallel import progress_bar, thread_map
from ...common.randomness import fixed_permutation
from ...data.record import Record
from ...kernels.popcount import popcount
from ...kernels.sums import lowest_bit
from .marginals import above_noise
from .sets import Bits, subsets

_BATCHES = 128  # Their scatter gives a standard error to 1 / sqrt(2 * 128), or 6%.
_ONE = np.uint64(1)


class Parities:
    """Independent shots, dealt at random into batches, since a file may be sorted by outcome.

    Bits whose flips rise and fall together would seem to share a mechanism. So each batch keeps to
    one stratum, a steady part of the record, and it is the strata's rates that are averaged.

    Attributes:
        shots: How many there are.
        strata: Each shot's stratum, from 0 up.
        sizes: How many each batch has.
    """

    def __init__(self, record: Record, strata: np.ndarray | None = None) -> None:
        self.shots, self.num_bits = len(record), record.num_qubits
        self.strata = np.zeros(self.shots, np.uint8) if strata is None else strata
        places, batches = np.empty((2, self.shots), np.uint32)
        self._batches_of, first = list[slice](), 0
        for stratum in np.flatnonzero(np.bincount(self.strata)):
            shots = np.flatnonzero(self.strata == stratum)
            number = min(max(_BATCHES * len(shots) // self.shots, 2), len(shots))
            places[shots], own = np.divmod(fixed_permutation(len(shots)), number)
            batches[shots] = first + own
            self._batches_of.append(slice(first, first + number))
            first += number
        self.sizes = np.bincount(batches)
        shape = len(self.sizes), self.num_bits, -(-self.sizes.max() // 64)
        self._batches = np.zeros(shape, np.uint64)
        _deal(record.planes, batches, places, self._batches)
        self._rows: dict[Bits, int] = {(): 0}
        self._means = np.ones((len(self._batches_of), 1))  # By stratum and set.
        self._shots_of = np.array([self.sizes[own].sum() for own in self._batches_of])

    def means(self, sets: Sequence[Bits]) -> np.ndarray:
        """The mean z of (-1)^(the set's bits that are 1), for each set.

        Rates are linear in ln z, so the strata's means are joined by their geometric mean.
        """
        means = self._by_stratum(sets)
        if len(means) == 1:
            return means[0]
        return np.exp(self._shots_of @ np.log(above_noise(means, self.shots)) / self.shots)

    def log_errors(self, sets: Sequence[Bits]) -> Iterator[np.ndarray]:
        """What each batch adds to the error of each set's ln z, by the delta method."""
        counts = self._odd_counts(sets)
        for own, means in zip(self._batches_of, self._by_stratum(sets), strict=True):
            scale = self.shots * above_noise(means, self.shots)
            for shots, odd in zip(self.sizes[own], counts, strict=False):
                yield (shots * (1 - means) - 2 * odd) / scale

    def _by_stratum(self, sets: Sequence[Bits]) -> np.ndarray:
        """The (strata, sets) means. No set is counted twice."""
        new = [bits for bits in dict.fromkeys(sets) if bits not in self._rows]
        if new:
            counts = self._odd_counts(new)
            odd = np.array([sum(islice(counts, own.stop - own.start)) for own in self._batches_of])
            self._rows.update(zip(new, count(len(self._rows)), strict=False))
            self._means = np.hstack([self._means, 1 - 2 * odd / self._shots_of[:, None]])
        return self._means[:, np.fromiter(map(self._rows.__getitem__, sets), int)]

    def of_subsets(self, sets: Sequence[Bits]) -> np.ndarray:
        """For each of some sets of one size, a row with the means of all its subsets."""
        means = self.means(list(chain.from_iterable(map(subsets, sets))))
        return means.reshape(len(sets), -1)

    def _odd_counts(self, sets: Sequence[Bits]) -> Iterator[np.ndarray]:
        """Batch by batch, the shots in which each set has an odd number of ones."""
        bits = np.fromiter(chain.from_iterable(sets), np.int32)
        starts = np.cumsum([0, *map(len, sets)])
        with progress_bar(len(self.sizes), "Counting parities", "batch") as bar:
            for counts in thread_map(lambda batch: _count_odd(batch, bits, starts), self._batches):
                bar.update()
                yield counts

    def flips_per_shot(self, most: int) -> np.ndarray:
        """The number of ones in each shot of a random sample, of about this size or of all."""
        sizes = np.ceil(self.sizes * min(most / self.shots, 1)).astype(int)
        shots = map(planes.unpack, self._batches, sizes)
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
