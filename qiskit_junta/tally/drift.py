"""Finding where in a record the outcomes of single qubits stepped or drifted."""

import numpy as np

from ..common import planes
from ..common.planes import unpack
from ..common.randomness import fixed_rng
from ..data.record import R, Record
from ..data.settings import basis_flags, setting_keys
from ..kernels.hashing import shot_hashes
from ..stats.independence import pearson_statistic, significant_tables
from .marginal import codes

_PLACES = 32  # Where a change is tested for. Once found, it is placed to within 64 shots.
_MOST_STRETCHES = 32


def change_points(record: Record, delta: float) -> tuple[set[int], list[int]]:
    """The columns that changed, and after how many shots, in a record of independent shots.

    This is binary segmentation. A stretch is cut where the signs before and after differ most, if
    Fisher's test shows that they do, and then both parts are tested in turn.
    """
    possible = _possible_places(record)
    if not len(possible):
        return set(), []
    counts = _RunningCounts(record)
    columns, places, waiting = set[int](), list[int](), [(0, len(record))]
    while waiting and len(places) < _MOST_STRETCHES - 1:
        start, end = waiting.pop(0)
        inside = possible[(possible > start) & (possible < end)]
        if not len(inside):
            continue
        tried = np.union1d(
            inside[:: -(-len(inside) // _PLACES)],
            np.intersect1d(inside, np.cumsum(record.design.runs)),
        )
        # The first test has half of delta. Later ones, which only a change leads to, share the
        # rest.
        share = 1 / 2 if not places else 1 / (4 * _MOST_STRETCHES)
        found = significant_tables(counts.tables(start, tried, end), delta * share).any(axis=1)
        if found.any():
            columns.update((record.num_inputs + np.flatnonzero(found) // counts.num_bases).tolist())
            clearest = np.flatnonzero(found)[:: -(-found.sum() // _PLACES)]
            place = int(
                inside[
                    pearson_statistic(*counts.tables(start, inside, end, clearest))
                    .sum(axis=0)
                    .argmax()
                ]
            )
            places.append(place)
            waiting += [(start, place), (place, end)]
    if places and _is_sorted(record):
        return set(), []
    return columns, sorted(places)


def _possible_places(record: Record) -> np.ndarray:
    """Where a change can be told: between runs, and between settings that are in order of time."""
    design = record.design
    between_runs = np.cumsum(design.runs)[:-1]
    if not design.in_time_order:
        return between_runs
    places = np.arange(64, len(record), 64)
    if design.repeats > 1 and record.planes.shape[1] == 3:  # A setting's shots may come sorted.
        starts = np.flatnonzero(np.diff(setting_keys(record.planes, len(record)))) + 1
        places = starts if len(starts) else places
    return np.union1d(places, between_runs).astype(int)


def _is_sorted(record: Record) -> bool:
    """Whether the shots are counts written out, or otherwise sorted, whatever the design says."""
    if len(record.design.runs) > 1 and not record.design.in_time_order:
        return False
    hashes = shot_hashes(record.planes, len(record))
    num_distinct = len(np.unique(hashes))
    if num_distinct < len(record):
        return np.count_nonzero(np.diff(hashes)) + 1 == num_distinct
    ends = unpack(record.planes[[0, -1], -1], len(record)).astype(int)
    return bool((np.diff(ends) >= 0).all(axis=1).any())


class _RunningCounts:
    """For each one-qubit Pauli, its matches and its signs of -1 before any shot."""

    def __init__(self, record: Record) -> None:
        matching, minus = measured_flags(record)
        self.num_bases = matching.shape[1]
        self._flags = np.stack([matching, minus]).reshape(2, -1, matching.shape[2])
        self._totals = np.bitwise_count(self._flags).cumsum(axis=2, dtype=np.int32)

    def tables(
        self, start: int, places: np.ndarray, end: int, rows: np.ndarray | slice = slice(None)
    ) -> tuple[np.ndarray, ...]:
        """The (Paulis, places) tables of early or late against the sign, within one stretch."""
        words, bits = np.divmod(np.array([start, *places, end]), 64)
        words, bits = (
            words.clip(max=self._flags.shape[2] - 1),
            np.where(words < self._flags.shape[2], bits, 64),
        )
        later = np.bitwise_count(self._flags[:, rows][:, :, words] >> bits.astype(np.uint64))
        matches, minus = (self._totals[:, rows][:, :, words] - later).astype(float)
        matches, minus = matches - matches[:, :1], minus - minus[:, :1]
        return matches[:, -1:], matches[:, 1:-1], minus[:, -1:], minus[:, 1:-1]


def measured_flags(record: Record) -> tuple[np.ndarray, np.ndarray]:
    """For each measured column and basis: the shots that match, and those of them that gave -1."""
    measured = record.planes[record.num_inputs :]
    matching = basis_flags(measured, len(record))
    return matching, matching & measured[:, -1:]


def with_common_means(record: R, labels: np.ndarray) -> R:
    """With every one-qubit mean the same for all labels, so that pooling links no qubits.

    Where a mean m is above the pooled t, a random part (m - t) / (1 + m) of the outcomes becomes
    -1, and likewise below it. That is local noise: it may weaken a dependence, and makes none.
    """
    if not labels.any():
        return record
    data, rng = planes.select(record.planes, range(record.num_qubits)), fixed_rng("common means")
    for column in range(record.num_qubits):
        bases, bits = np.divmod(codes(record, column), 2)
        cells = 3 * labels + bases
        pooled = (np.bincount(bases, bits) / np.bincount(bases).clip(1))[bases]
        own = (np.bincount(cells, bits) / np.bincount(cells).clip(1))[cells]
        chances = np.where(bits, own - pooled, pooled - own) / np.where(bits, own, 1 - own)
        planes.flip(data[column, -1], rng.random(len(record)) < chances)
    return record.changed(data, len(record))
