"""Whether a record's shots are one experiment: steady in time, and the same in every setting.

Both checks are Fisher's exact test on the signs of single qubits, with a union bound.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from ..common.checks import check_fraction
from ..common.display import Rows, and_more
from ..common.parallel import thread_map
from ..data.labels import brief
from ..data.origin import origin_rows
from ..data.record import Record, split_by
from ..data.settings import basis_flags, with_z
from ..io.results import Stored
from ..kernels.overlaps import PIECE_WORDS, overlaps
from ..kernels.scan import TILE_WORDS
from ..paulis.table import PauliTable
from ..stats.independence import significant_tables
from ..stats.shares import CONSISTENCY, FALSE_ALARM
from ..stats.tails import NEGLIGIBLE_CHANCE
from .drift import change_points
from .groups import independent_shots
from .readout import readout, with_common_readout

# A choice: so many pairs of columns times words take about 0.1 s. Later shots go unused.
_MOST_WORDS = 2**30 // 12
# A choice: the pairs of so many columns take about 0.3 s. A wider record gets about twice as many
# pairs, those of nearby columns.
_ALL_PAIRS_WIDTH = 2**10
_MOST_TABLES = 2**16  # At once, so that they stay in cache.
_ROWS = 2 + 3  # For each column: its shots in X and in Y, and its signs of -1 in X, Y and Z.
_BAND_WORDS = 2**20  # A choice: a thread holds at most 8 MB of those rows, or one column's.
_SHOWN = 3


@dataclass(frozen=True)
class Consistency(Stored):
    """What speaks against taking a record for one experiment. All is empty if nothing does.

    Attributes:
        changed: The qubits whose outcomes stepped or drifted.
        places: About after how many shots they did, ascending.
        disagreeing: Pairs of a qubit and another, on whose basis its outcomes depend.
    """

    changed: tuple[int, ...] = ()
    places: tuple[int, ...] = ()
    disagreeing: tuple[tuple[int, int], ...] = ()

    stored_fields = ("changed", "places", "disagreeing")

    def __bool__(self) -> bool:
        """Whether the record passed."""
        return not (self.changed or self.disagreeing)

    def rows(self) -> Rows:
        """For a summary."""
        rows = []
        if self.changed:
            places = ", ".join(
                and_more((f"{place:,}" for place in self.places[:_SHOWN]), len(self.places))
            )
            rows.append(
                (
                    "Changed",
                    f"{_named(self.changed)} changed near shot {places}, so values are averages",
                )
            )
        if self.disagreeing:
            pairs = (
                f"qubit {qubit} depends on the basis of qubit {other}"
                for qubit, other in self.disagreeing[:_SHOWN]
            )
            rows.append(
                (
                    "Settings",
                    f"no single state fits: {'; '.join(and_more(pairs, len(self.disagreeing)))}",
                )
            )
        return rows


def check_consistency(record: Record, *, delta: float = 0.001) -> Consistency:
    """Test that no qubit's outcomes changed in time, or depend on the basis of another.

    Summaries run this check themselves. The result is true if the record passes. Among n qubits,
    each is set against the bases of 2^20 / n columns on either side: all, up to 1,024 qubits.

    Args:
        record: Any record.
        delta: The chance of a false alarm.

    >>> from qiskit_junta import Samples
    >>> bits = np.random.default_rng(1).random((6400, 3)) < 0.02
    >>> bits[3200:, 1] = True
    >>> check_consistency(Samples(bits))
    Consistency(changed=(1,), places=(3200,), disagreeing=())
    """
    if not isinstance(record, Record):
        raise ValueError(f"check_consistency takes a record, not a {type(record).__name__}.")
    return _check(record, check_fraction("delta", delta))


def summary_check(record: Record, delta: float, terms: PauliTable | None = None) -> Consistency:
    """The check behind the summary of a result with this ``delta``.

    It also follows a model's ``terms`` through time. A step in a gate shows only in those, since
    a circuit's random inputs leave each output mixed.
    """
    return _check(record, delta * FALSE_ALARM, terms)


def _check(record: Record, delta: float, terms: PauliTable | None = None) -> Consistency:
    if record.planes.shape[1] == 2:  # Bell pairs have one setting, and no signs of single qubits.
        return Consistency()
    shots = independent_shots(record)
    columns, places = change_points(shots, delta * CONSISTENCY.steps, terms)
    longest = max(split_by(shots, _stretch_of(shots, places)), key=len)
    pairs = _disagreements(with_common_readout(longest), delta * CONSISTENCY.settings)
    label = record.qubits.__getitem__
    return Consistency(
        changed=tuple(sorted(set(map(label, columns)))),
        places=tuple(round(place * len(record) / len(shots)) for place in places),
        disagreeing=tuple((label(column), label(other)) for column, other in pairs),
    )


def strata(record: Record, delta: float) -> np.ndarray:
    """A label for each shot, by its calibration and its steady stretch of time.

    Qubits that change together seem dependent when shots with different labels are pooled.
    """
    shots = independent_shots(record)
    _, places = change_points(shots, delta * FALSE_ALARM * CONSISTENCY.steps)
    if shots is not record:  # A place among the independent shots, as one between two groups.
        starts = np.append(np.flatnonzero(np.diff(record.group_numbers())) + 1, len(record))
        places = starts[starts.searchsorted(np.multiply(places, len(record) / len(shots)))].tolist()
    return readout(record).part_of * (len(places) + 1) + _stretch_of(record, places)


def data_rows(
    record: Record, delta: float, terms: PauliTable | None = None
) -> tuple[tuple[str, str], ...]:
    """What a summary must say about the shots and the device behind it. Usually nothing."""
    return (*summary_check(record, delta, terms).rows(), *origin_rows(record.provenance))


def warn_of_disagreement(record: Record, paulis: PauliTable) -> None:
    """For an estimate, which has no summary: warn if repeated settings disagree on its qubits."""
    if record.planes.shape[1] < 3 or record.design.repeats == 1:
        return
    asked = {record.qubits[column] for column in np.unique(paulis.columns[paulis.used])}
    pairs = tuple(pair for pair in record.derived(_surely_disagreeing) if pair[0] in asked)
    for _, text in Consistency(disagreeing=pairs).rows():
        warnings.warn(f"The settings disagree, so {text}.", stacklevel=3)


def _surely_disagreeing(record: Record) -> tuple[tuple[int, int], ...]:
    return check_consistency(record, delta=NEGLIGIBLE_CHANCE).disagreeing


def _named(qubits: Sequence[int]) -> str:
    return f"{'qubit' if len(qubits) == 1 else 'qubits'} {brief(qubits)}"


def _stretch_of(record: Record, places: Sequence[int]) -> np.ndarray:
    return np.searchsorted(places, np.arange(len(record)), side="right")


def _disagreements(record: Record, delta: float) -> list[tuple[int, int]]:
    """Pairs of a column and another, whose basis its sign depends on. The clearest come first."""
    measured = record.planes[record.num_inputs :]
    width, num_bases, words = measured.shape
    if num_bases == 1 or width == 1:
        return []
    reach = max(_ALL_PAIRS_WIDTH**2 // width, 1)
    num_others = min(2 * reach, width)
    words = min(words, max(_MOST_WORDS // (width * num_others) // 8 * 8, 8))
    measured, shots = measured[:, :, :words], min(len(record), 64 * words)
    x_and_y = np.ascontiguousarray(measured[:, :2])
    in_x_and_y = np.bitwise_count(x_and_y).sum(axis=2, dtype=np.int64)
    most_rows = min(TILE_WORDS // min(words, PIECE_WORDS), _BAND_WORDS // words)
    step = max(min(most_rows // _ROWS, _MOST_TABLES // (9 * num_others), reach), 1)

    def test_band(first: int) -> list[tuple[float, int, int]]:
        """A table splits the matches of a Pauli by its sign, and by another column's basis."""
        start = max(first - reach, 0)
        band, others = measured[first : first + step], x_and_y[start : first + step + reach]
        tables = _sign_by_basis(band, others, in_x_and_y[start : start + len(others)], shots)
        found = significant_tables(tables, delta * len(band) / width)
        found = found.max(axis=(1, 2))
        return [(found[i, j], first + i, start + j) for i, j in np.argwhere(found).tolist()]

    bands = (thread_map if width > step else map)(test_band, range(0, width, step))
    clearest = sorted(chain.from_iterable(bands), key=lambda pair: -pair[0])
    return [(record.num_inputs + i, record.num_inputs + j) for _, i, j in clearest]


def _sign_by_basis(
    band: np.ndarray, others: np.ndarray, in_x_and_y: np.ndarray, shots: int
) -> tuple[np.ndarray, ...]:
    """The 2 by 2 tables, on the axes (column, its basis, another column's basis, that column)."""
    words = band.shape[2]
    flags = np.hstack([band[:, :2], basis_flags(band, shots) & band[:, 2:]])
    totals = np.bitwise_count(flags).sum(axis=2, dtype=np.int64)[..., None]
    both = overlaps(flags.reshape(-1, words), others.reshape(-1, words))
    both = np.stack([both[:, 0::2], both[:, 1::2]], axis=1).reshape(len(band), _ROWS, 2, -1)
    both = with_z(both, totals, axis=2)
    matches = with_z(totals[:, :2], shots, axis=1)
    in_basis = with_z(both[:, :2], with_z(in_x_and_y.T, shots, axis=0), axis=1)
    return matches[..., None], in_basis, totals[:, 2:, None], both[:, 2:]
