"""All two-point correlations, ranked by the evidence for them."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ...common import planes
from ...common.checks import check_fraction
from ...common.display import Rows
from ...common.parallel import progress_bar, thread_map
from ...data.record import Record, split_by
from ...data.settings import basis_flags
from ...io.results import Fields
from ...paulis.spectrum import PauliSpectrum
from ...paulis.table import LETTERS, PauliTable, alphabet_of
from ...stats.tails import tail_exponent
from ...tally.consistency import data_rows, strata
from ...tally.groups import in_group_order
from ...tally.readout import check_alive, dead_qubits, readout, with_common_readout
from ...tally.twirl import ungrouped
from ..expectation.expectation import as_pauli_data
from .pair_kernels import pair_statistics
from .pair_statistics import GROUPS_ROW, PairValues, connected_values, plain_values

MAX_QUBITS = 3000
_BAND = 8  # So many columns stay in cache while the later ones stream past.
_SORTED_A_STEP = 2**20  # Terms put in order at a time, to keep temporaries small.


@dataclass(frozen=True, eq=False, repr=False)
class Correlations(PauliSpectrum):
    """Two-point correlations, the strongest evidence first. Otherwise like a ``PauliSpectrum``.

    Attributes:
        margins: Family-wise error bars: all values lie within theirs, except with chance ``delta``.
        is_significant: Which terms ``significant`` holds.
        connected: Whether the values are <PQ> - <P><Q>, or else <PQ>.
        delta: That chance.
        unmeasured: The terms that too few snapshots match, in the form of ``factors``.
    """

    margins: np.ndarray = field(kw_only=True)
    is_significant: np.ndarray = field(kw_only=True)
    connected: bool = field(kw_only=True)
    delta: float = field(kw_only=True)
    unmeasured: np.ndarray = field(kw_only=True)

    stored_fields = (
        *PauliSpectrum.stored_fields,
        "margins",
        "is_significant",
        "connected",
        "delta",
        "unmeasured",
    )

    @classmethod
    def from_stored(cls, fields: Fields) -> Self:
        fields.setdefault("is_significant", abs(fields["values"]) > fields["margins"])  # Version 1.
        return super().from_stored(fields)

    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        if not isinstance(part, Correlations):
            return part
        return replace(part, margins=self.margins[index], is_significant=self.is_significant[index])

    @property
    def significant(self) -> "Correlations":
        """The terms that the data show to be real. The chance of any false one is ``delta``.

        For connected values this is a test of independence, which is sharper than the margins.
        """
        return self[self.is_significant]

    def matrix(self, letters: str = "ZZ") -> np.ndarray:
        """Entry (i, j) has ``letters[0]`` on ``qubits[i]`` and ``letters[1]`` on ``qubits[j]``.

        The diagonal, and any term that is not held, is NaN.
        """
        if not isinstance(letters, str) or len(letters) != 2 or set(letters) - set("XYZ"):
            raise ValueError(f"letters must be two of X, Y and Z, not {letters!r}.")
        table = np.full((len(self.qubits), len(self.qubits)), np.nan)
        columns, bases = self.paulis.columns.T, self.paulis.bases.T
        first, second = map(LETTERS.index, letters)
        for left, right in ((0, 1), (1, 0)):
            held = (bases[left] == first) & (bases[right] == second)
            table[columns[left, held], columns[right, held]] = self.values[held]
        return table

    def summary(self) -> tuple[str, Rows]:
        """The headline and the rows that ``repr`` and Jupyter show."""
        significant = self.significant
        rows = PauliSpectrum.summary(significant)[1]
        if len(self.unmeasured):
            zero, first = np.zeros(1), PauliTable(self.unmeasured[:1])
            name = PauliSpectrum(first, zero, zero, self.qubits, self.num_inputs)[0].name
            text = f"too few snapshots match {len(self.unmeasured):,} more, such as {name}"
            rows.append(("Unmeasured", text))
        headline = (
            f"{len(significant):,} of {len(self):,} {'connected ' * self.connected}correlations "
            f"are significant at delta = {self.delta:g}"
        )
        return headline, rows


def correlations(
    record: Any,
    *,
    connected: bool = True,
    qubits: Iterable[int] | None = None,
    delta: float = 0.01,
) -> Correlations:
    """Estimate and rank all nine correlations of every pair of qubits. No junta is assumed.

    Args:
        record: A ``Shadow``; a ``ChannelShadow``, where pairs of inputs are left out; or anything
            that ``as_samples`` takes, which gives ZZ alone.
        connected: Give <PQ> - <P><Q>, which is 0 in any product state, such as an idle register.
            Otherwise give <PQ>.
        qubits: Up to 3,000 qubits to look at; by default all but the dead ones. For a channel,
            use ``select`` on the record instead.
        delta: The chance that any value is off by more than its margin, and also the chance that
            any term is wrongly called significant.

    >>> [term.name for term in correlations({"000": 200, "101": 200}).significant]
    ['Z0 Z2']
    """
    record, delta = ungrouped(as_pauli_data(record)), check_fraction("delta", delta)
    columns = _chosen_columns(record, qubits)
    num_inputs = int((columns < record.num_inputs).sum())
    pairs = math.comb(len(columns), 2) - math.comb(num_inputs, 2)
    total = alphabet_of(record).num_bases ** 2 * pairs

    # Blocks go straight into arrays of the final size. Error bars need no double precision.
    factors, values = np.empty((total, 2), np.int32), np.empty(total)
    std_errors, margins = np.empty(total, np.float32), np.empty(total, np.float32)
    keys, unmeasured = np.empty(total, np.uint64), []
    count = num_significant = 0
    with progress_bar(total, "Correlations", "term") as bar:
        for paulis, found, missed in _blocks(record, columns, connected, total, delta):
            rows = slice(count, count + len(paulis))
            factors[rows], values[rows] = paulis.factors, found.values
            std_errors[rows], margins[rows] = found.std_errors, found.margins
            strengths = found.strengths.astype(np.float32)
            keys[rows] = _sort_keys(strengths, count)
            num_significant += int((strengths > 1).sum())
            count += len(paulis)
            unmeasured.append(missed.factors)
            bar.update(len(paulis) + len(missed))
    if not count:
        raise ValueError("Too few snapshots match any pair of Paulis. Take more snapshots.")

    keys[:count].sort()
    order = keys[:count].astype(np.uint32)
    del keys
    factors = _take(factors, order)  # One at a time, so that only one is held twice.
    values = _take(values, order)
    std_errors = _take(std_errors, order)
    margins = _take(margins, order)
    is_significant = np.zeros(count, bool)
    is_significant[:num_significant] = True
    return Correlations(
        PauliTable(factors),
        values,
        std_errors,
        record.qubits,
        record.num_inputs,
        dead_qubits(record),
        origin=data_rows(record, delta),
        margins=margins,
        is_significant=is_significant,
        connected=bool(connected),
        delta=delta,
        unmeasured=np.concatenate(unmeasured),
    )


def _chosen_columns(record: Record, qubits: Iterable[int] | None) -> np.ndarray:
    if qubits is None:
        columns = np.array(readout(record).live, np.intp)
        if len(columns) < 2 or columns[-1] < record.num_inputs:  # Name the dead qubit to blame.
            check_alive(record, np.arange(record.num_qubits))
    elif record.num_inputs:
        raise ValueError("To choose a channel's qubits, pass record.select(inputs=, outputs=).")
    else:
        columns = np.array(record.columns(qubits), np.intp)
        check_alive(record, columns)
    if not 2 <= len(columns) <= MAX_QUBITS:
        raise ValueError(f"correlations takes 2 to {MAX_QUBITS:,} qubits, not {len(columns):,}.")
    return columns


def _blocks(
    record: Record, columns: np.ndarray, connected: bool, total: int, delta: float
) -> Iterator[tuple[PauliTable, PairValues, PauliTable]]:
    """For each band of columns: its pairs, their values, and the pairs with too few matches."""
    record, labels = with_common_readout(record), strata(record, delta)
    parts = split_by(record, labels)
    runs = [(_masks(part, columns), ends) for part, ends in map(in_group_order, parts)]
    first_output, band = int((columns < record.num_inputs).sum()), max(_BAND // len(runs), 1)
    # Half of delta is for the calibration, if there is one.
    exponent = tail_exponent(total, delta if record.calibration is None else delta / 2)
    statistics = connected_values if connected else plain_values
    calibrated = readout(record)
    # A true factor may be this many times smaller than its estimate.
    slack = 1 / (1 - calibrated.relative_bounds(delta / 2 / len(columns))).clip(1e-3)

    def block(start: int) -> tuple[PauliTable, PairValues, PauliTable]:
        stop = min(start + band, len(columns))
        counted = [
            pair_statistics(masks, start, stop, first_output, ends, connected)
            for masks, ends in runs
        ]
        paulis = PauliTable(counted[0][0]).moved(columns)
        tables = np.stack([table for _, table in counted])
        enough = tables[:, GROUPS_ROW].max(axis=0) > (1 if connected else 0)
        kept = paulis
        if not enough.all():
            kept, tables = paulis[enough], tables[..., enough]
        values, errors, margins, strengths = statistics(tables, record, exponent)
        if record.calibration is not None:
            shrinks = calibrated.shrinks(kept)
            errors = np.hypot(errors, values * calibrated.shrink_errors(kept)) / shrinks
            margins = ((abs(values) + margins) * kept.product(slack) - abs(values)) / shrinks
            values = values / shrinks
            margins = margins + calibrated.term_ranges(kept, abs(values) + margins).max(axis=0)
        margins = np.minimum(margins, abs(values) + 1)  # No true value is beyond 1.
        return kept, PairValues(values, errors, margins, strengths), paulis[~enough]

    starts = range(0, len(columns) - 1, band)
    return iter((thread_map if len(starts) > 2 else map)(block, starts))


def _masks(record: Record, columns: np.ndarray) -> np.ndarray:
    """For each column and basis, the shots that match and those of them that gave -1."""
    data, alphabet = planes.select(record.planes, columns), alphabet_of(record)
    masks = planes.zeros(alphabet.num_bases * len(data), 2, len(record))
    masks = masks.reshape(len(data), alphabet.num_bases, 2, -1)
    masks[:, :, 0] = basis_flags(data, len(record))
    np.bitwise_and(masks[:, :, 0], data[:, -1:], out=masks[:, :, 1])
    return masks


def _sort_keys(strengths: np.ndarray, first_row: int) -> np.ndarray:
    """Keys that sort by falling strength, with the row in the low half: quicker than argsort."""
    keys = (~strengths.view(np.uint32)).astype(np.uint64) << np.uint64(32)
    return keys | np.arange(first_row, first_row + len(keys), dtype=np.uint64)


def _take(array: np.ndarray, order: np.ndarray) -> np.ndarray:
    """``array[order]``, without NumPy's widened copy of the whole index."""
    taken = np.empty((len(order), *array.shape[1:]), array.dtype)
    for start in range(0, len(order), _SORTED_A_STEP):
        rows = slice(start, start + _SORTED_A_STEP)
        taken[rows] = array.take(order[rows], axis=0)
    return taken
