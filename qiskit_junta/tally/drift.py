"""Finding where in a record the signs of single qubits, or of given terms, stepped or drifted."""

import numpy as np

from ..common import planes
from ..common.planes import unpack
from ..common.randomness import fixed_rng
from ..data.record import R, Record
from ..data.settings import basis_flags, setting_keys
from ..kernels.hashing import shot_hashes
from ..paulis.table import PauliTable
from ..stats.independence import pearson_statistic, significant_tables
from .marginal import codes

_PLACES = 32  # Where a change is tested for. Once found, it is placed to within 64 shots.
_MOST_STRETCHES = 32
_MOST_TERM_WORDS = 2**22  # Terms times words of shots: 100 MB. Heavier terms are not followed.


def change_points(
    record: Record, delta: float, terms: PauliTable | None = None
) -> tuple[set[int], list[int]]:
    """The columns that changed, and after how many shots, in a record of independent shots.

    This is binary segmentation. A stretch is cut where the signs before and after differ most, if
    Fisher's test shows that they do, and then both parts are tested in turn.
    """
    possible = _possible_places(record)
    if not len(possible):
        return set(), []
    counts = _RunningCounts(record, terms)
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
        # The first test has half of delta. Later ones, which follow a change, share the rest.
        share = 1 / 2 if not places else 1 / (4 * _MOST_STRETCHES)
        found = significant_tables(counts.tables(start, tried, end), delta * share).any(axis=1)
        if found.any():
            columns.update(counts.columns_of(found))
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
    """For each one-qubit Pauli and each term, its matches and its signs of -1 before any shot."""

    def __init__(self, record: Record, terms: PauliTable | None) -> None:
        matching, minus = measured_flags(record)
        _, num_bases, words = matching.shape
        self._singles = np.arange(record.num_inputs, record.num_qubits).repeat(num_bases)
        self._flags = [flags.reshape(-1, words) for flags in (matching, minus)]
        self._terms = PauliTable.join([])
        if terms is not None:
            joint = np.flatnonzero(terms.weights > 1)
            lightest = joint[np.argsort(terms.weights[joint], kind="stable")]
            self._terms = terms[lightest[: _MOST_TERM_WORDS // words]]
            self._flags = list(
                map(np.vstack, zip(self._flags, _flags_of(record, self._terms), strict=True))
            )
        self._totals = [np.bitwise_count(f).cumsum(axis=1, dtype=np.int32) for f in self._flags]

    def columns_of(self, rows: np.ndarray) -> list[int]:
        """Those that the Paulis in this mask touch."""
        of_singles, of_terms = np.split(rows, [len(self._singles)])
        terms = self._terms[of_terms]
        return np.union1d(self._singles[of_singles], terms.columns[terms.used]).tolist()

    def tables(
        self, start: int, places: np.ndarray, end: int, rows: np.ndarray | slice = slice(None)
    ) -> tuple[np.ndarray, ...]:
        """The (Paulis, places) tables of early or late against the sign, within one stretch."""
        words, bits = np.divmod(np.array([start, *places, end]), 64)
        last = self._flags[0].shape[1] - 1
        words, bits = words.clip(max=last), np.where(words <= last, bits, 64).astype(np.uint64)
        matches, minus = (
            (totals[rows][:, words] - np.bitwise_count(flags[rows][:, words] >> bits)).astype(float)
            for flags, totals in zip(self._flags, self._totals, strict=True)
        )
        matches, minus = matches - matches[:, :1], minus - minus[:, :1]
        return matches[:, -1:], matches[:, 1:-1], minus[:, -1:], minus[:, 1:-1]


def measured_flags(record: Record) -> tuple[np.ndarray, np.ndarray]:
    """For each measured column and basis: the shots that match, and those of them that gave -1."""
    measured = record.planes[record.num_inputs :]
    if measured.shape[1] == 1:  # Every shot of samples matches, so nothing need be copied.
        return np.broadcast_to(basis_flags(measured[:1], len(record)), measured.shape), measured
    matching = basis_flags(measured, len(record))
    return matching, matching & measured[:, -1:]


def _flags_of(record: Record, terms: PauliTable) -> tuple[np.ndarray, np.ndarray]:
    """As ``measured_flags``, with a row for each of these terms."""
    by_basis, shape = basis_flags(record.planes, len(record)), (len(terms), record.planes.shape[2])
    matching, minus = np.full(shape, ~np.uint64(0)), np.zeros(shape, np.uint64)
    for used, columns, bases in zip(terms.used.T, terms.columns.T, terms.bases.T, strict=True):
        matching[used] &= by_basis[columns[used], bases[used]]
        minus[used] ^= record.planes[columns[used], -1]
    return matching, matching & minus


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
