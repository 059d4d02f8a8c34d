"""Finding where in a record the signs of Paulis, or any estimates, stepped or drifted."""

from collections.abc import Callable

import numpy as np

from ..common import planes
from ..common.planes import unpack
from ..common.randomness import fixed_rng
from ..data.record import R, Record
from ..data.settings import setting_keys
from ..kernels.hashing import shot_hashes
from ..kernels.tallies import counts_before
from ..paulis.table import PauliTable, alphabet_of
from ..stats.independence import pearson_statistic, significant_tables
from ..stats.tails import z_threshold
from .marginal import codes

_PLACES = 32  # Where a change is tested for. Once found, it is placed to within 64 shots.
_MOST_STRETCHES = 32
_MOST_TERM_WORDS = 2**22  # Terms times words of shots: 100 MB. Heavier terms are not followed.

_Step = tuple[np.ndarray, int]  # What changed, and where.


def change_points(
    record: Record, delta: float, terms: PauliTable | None = None
) -> tuple[set[int], list[int]]:
    """The columns that changed, and after how many shots, in a record of independent shots.

    Fisher's test compares the signs before and after a place. The cut is where they differ most.
    """
    possible = _possible_places(record)
    if not len(possible):
        return set(), []
    watched = _watched(record, terms)

    def find_step(start: int, inside: np.ndarray, end: int, delta: float) -> _Step | None:
        tried = np.union1d(
            inside[:: -(-len(inside) // _PLACES)],
            np.intersect1d(inside, np.cumsum(record.design.runs)),
        )
        tables = _tables(record, watched, start, tried, end)
        changed = watched[np.flatnonzero(significant_tables(tables, delta).any(axis=1))]
        if not len(changed):
            return None
        some = changed[:: -(-len(changed) // _PLACES)]
        scores = pearson_statistic(*_tables(record, some, start, inside, end)).sum(axis=0)
        return changed.columns[changed.used], int(inside[scores.argmax()])

    columns, places = _binary_segmentation(possible, len(record), find_step, delta)
    return (set(), []) if places and _is_sorted(record) else (columns, places)


def steps_in_estimates(
    values: np.ndarray, std_errors: np.ndarray, delta: float
) -> tuple[set[int], list[int]]:
    """Which quantities changed, and after how many stretches, from (stretches, quantities) tables.

    The inverse-variance means before and after a place give z = (m1 - m2) / sqrt(v1 + v2), which is
    tested with Bonferroni's bound.
    """

    def find_step(start: int, inside: np.ndarray, end: int, delta: float) -> _Step | None:
        weights = std_errors[start:end] ** -2
        sums, totals = (values[start:end] * weights).cumsum(axis=0), weights.cumsum(axis=0)
        early, late = totals[:-1], totals[-1] - totals[:-1]
        steps = (sums[-1] - sums[:-1]) / late - sums[:-1] / early
        squares = steps**2 / (1 / early + 1 / late)
        moved = np.flatnonzero(squares.max(axis=0) > z_threshold(squares.size, delta) ** 2)
        return (moved, int(inside[squares[:, moved].sum(axis=1).argmax()])) if len(moved) else None

    return _binary_segmentation(np.arange(1, len(values)), len(values), find_step, delta)


def _binary_segmentation(
    possible: np.ndarray,
    length: int,
    find_step: Callable[[int, np.ndarray, int, float], _Step | None],
    delta: float,
) -> tuple[set[int], list[int]]:
    """All that changed, and the places. A stretch is cut at a step, and both parts tested in turn.

    ``find_step`` gets a stretch's start, the possible places in it, its end, and a share of delta.
    """
    changed, places, waiting = set[int](), list[int](), [(0, length)]
    while waiting and len(places) < _MOST_STRETCHES - 1:
        start, end = waiting.pop(0)
        inside = possible[(possible > start) & (possible < end)]
        # The first test has half of delta. Later ones, which follow a change, share the rest.
        share = 1 / 2 if not places else 1 / (4 * _MOST_STRETCHES)
        if len(inside) and (step := find_step(start, inside, end, delta * share)):
            moved, place = step
            changed.update(moved.tolist())
            places.append(place)
            waiting += [(start, place), (place, end)]
    return changed, sorted(places)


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


def _watched(record: Record, terms: PauliTable | None) -> PauliTable:
    """Each measured column's Paulis, and as many of the lightest terms as the work allows."""
    measured = range(record.num_inputs, record.num_qubits)
    singles = PauliTable.singles(measured, alphabet_of(record))
    if terms is None:
        return singles
    joint = np.flatnonzero(terms.weights > 1)
    lightest = joint[np.argsort(terms.weights[joint], kind="stable")]
    return PauliTable.join([singles, terms[lightest[: _MOST_TERM_WORDS // record.planes.shape[2]]]])


def _tables(
    record: Record, paulis: PauliTable, start: int, places: np.ndarray, end: int
) -> tuple[np.ndarray, ...]:
    """The (Paulis, places) tables of early or late against the sign, within one stretch."""
    edges = np.concatenate([[start], places, [end]])
    counts = counts_before(record.planes, len(record), paulis.factors, edges)
    matches, minus = counts - counts[:, :, :1]
    return matches[:, -1:], matches[:, 1:-1], minus[:, -1:], minus[:, 1:-1]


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
