"""All two-point correlations, ranked by the evidence for them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..common import planes
from ..common.checks import check_fraction
from ..common.display import Rows
from ..common.parallel import progress_bar, thread_map
from ..data.paulis import LETTERS, PauliTable
from ..data.record import expect
from ..data.records import Shadow
from .combination import check_alive
from .correlation_kernels import pair_moments
from .readout import dead_qubits, readout
from .significance import tail_exponent
from .spectrum import PauliSpectrum
from .terms import Moments, in_group_order, student

MAX_QUBITS = 3000
_BAND = 8  # So many columns stay in cache while the later ones stream past.


@dataclass(frozen=True, eq=False, repr=False)
class Correlations(PauliSpectrum):
    """Two-point correlations, the strongest evidence first. Otherwise like a ``PauliSpectrum``.

    Attributes:
        margins: Family-wise error bars: all values lie within theirs, except with chance ``delta``.
        connected: Whether the values are <PQ> - <P><Q>, or else <PQ>.
        delta: That chance.
        unmeasured: The terms that too few snapshots match, in the form of ``factors``.
    """

    margins: np.ndarray = field(kw_only=True)
    connected: bool = field(kw_only=True)
    delta: float = field(kw_only=True)
    unmeasured: np.ndarray = field(kw_only=True)

    stored_fields = (*PauliSpectrum.stored_fields, "margins", "connected", "delta", "unmeasured")

    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        return (
            replace(part, margins=self.margins[index]) if isinstance(part, Correlations) else part
        )

    @property
    def significant(self) -> "Correlations":
        """The terms that lie further from 0 than their margins."""
        return self[abs(self.values) > self.margins]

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
            name = PauliTable(self.unmeasured).name(0, self.qubits)
            text = f"too few snapshots match {len(self.unmeasured):,} more, such as {name}"
            rows.append(("Unmeasured", text))
        headline = (
            f"{len(significant):,} of {len(self):,} {'connected ' * self.connected}correlations "
            f"are significant at delta = {self.delta:g}"
        )
        return headline, rows


def correlations(
    shadow: Shadow,
    *,
    connected: bool = True,
    qubits: Iterable[int] | None = None,
    delta: float = 0.01,
) -> Correlations:
    """Estimate and rank all nine correlations of every pair of qubits. No junta is assumed.

    Args:
        shadow: The record.
        connected: Give <PQ> - <P><Q>, which is 0 in any product state, such as an idle register.
            Otherwise give <PQ>.
        qubits: Up to 3,000 qubits to look at; by default all but the dead ones.
        delta: The chance that any value is off by more than its margin.

    >>> shadow = Shadow([[2, 2, 2]] * 400, [[0, 0, 0], [1, 0, 1]] * 200)
    >>> [term.name for term in correlations(shadow).significant]
    ['Z0 Z2']
    """
    shadow, delta = expect(shadow, Shadow), check_fraction("delta", delta)
    calibrated = readout(shadow)
    shrinks, errors, dead = calibrated.factors, calibrated.std_errors, calibrated.dead
    columns = np.flatnonzero(~dead) if qubits is None else np.array(shadow.columns(qubits), np.intp)
    check_alive(shadow, columns if len(columns) > 1 or qubits is not None else np.flatnonzero(dead))
    if not 2 <= len(columns) <= MAX_QUBITS:
        raise ValueError(f"correlations takes 2 to {MAX_QUBITS:,} qubits, not {len(columns):,}.")
    record, ends = in_group_order(shadow)
    masks = _masks(planes.select(record.planes, columns), len(record))
    total = 9 * math.comb(len(columns), 2)
    # Half of delta is for the calibration, if there is one.
    exponent = tail_exponent(total, delta if shadow.calibration is None else delta / 2)
    statistics = _connected if connected else _plain
    relative = errors / np.where(dead, 1, shrinks)
    reach = math.sqrt(2 * tail_exponent(len(columns), delta / 2))

    def run(start: int) -> tuple[np.ndarray, ...]:
        pairs, table = pair_moments(masks, start, min(start + _BAND, len(columns)), ends, connected)
        factors = PauliTable(pairs).moved(columns).factors
        enough = table[5] > connected  # Its number of groups.
        if not enough.all():
            table = table[:, enough]
        found = statistics(table, record.groups is not None, exponent)
        if shadow.calibration is not None:
            a, b = PauliTable(factors[enough]).columns.T
            found /= shrinks[a] * shrinks[b]
            found[1] = np.hypot(found[1], found[0] * np.hypot(relative[a], relative[b]))
            # The readout only rescales a value, so it cannot make 0 of one that is not.
            found[2] += (abs(found[0]) - found[2]).clip(0) * (
                reach * (relative[a] + relative[b])
            ).clip(max=0.99)
        return factors[enough], factors[~enough], *found

    blocks = []
    with progress_bar(total, "Correlations", "term") as bar:
        for block in (thread_map if len(columns) > 2 * _BAND else map)(
            run, range(0, len(columns) - 1, _BAND)
        ):
            blocks.append(block)
            bar.update(len(block[0]) + len(block[1]))
    factors, unmeasured, values, std_errors, margins = map(
        np.concatenate, zip(*blocks, strict=True)
    )
    if not len(values):
        raise ValueError("Too few snapshots match any pair of Paulis. Take more snapshots.")
    order = _descending(abs(values) / margins)
    return Correlations(
        PauliTable(factors.take(order, axis=0)),
        values[order],
        std_errors[order],
        shadow.qubits,
        dead_qubits=dead_qubits(shadow),
        margins=margins[order],
        connected=bool(connected),
        delta=delta,
        unmeasured=unmeasured,
    )


def _masks(data: np.ndarray, rows: int) -> np.ndarray:
    """For each one-qubit Pauli, the shots that match it and those of them that gave -1."""
    masks = planes.zeros(3 * len(data), 2, rows)
    by_basis = masks.reshape(len(data), 3, 2, -1)
    by_basis[:, :2, 0] = data[:, :2]
    by_basis[:, 2, 0] = planes.pack((np.ones((rows, 1), bool), True))[0] ^ data[:, 0] ^ data[:, 1]
    np.bitwise_and(by_basis[:, :, 0], data[:, 2:], out=by_basis[:, :, 1])
    return masks


def _plain(table: np.ndarray, grouped: bool, exponent: float) -> np.ndarray:
    """Values, standard errors and Hoeffding's margins of <PQ>."""
    moments = Moments._make([*table, 0])
    tally = moments.tally(grouped)
    margins = np.sqrt(2 * exponent * moments.nn) / moments.matches
    return np.array([tally.means, tally.std_errors, margins])


def _connected(table: np.ndarray, grouped: bool, exponent: float) -> np.ndarray:
    """Values, standard errors and margins of <PQ> - <P><Q>, as covariances on the matching shots.

    Two qubits that idle in 0 rarely flip, so their covariance is a count of a few coincidences and
    far from normal. The margin therefore takes the larger of the variance that is seen and the one
    of independent qubits, and adds a term for rare events in the manner of Bernstein.
    """
    values, matches, seen, independent, _, groups = table
    least = (4 / (matches + 2)) ** 2  # One coincidence more or less.
    std_errors, variances = np.sqrt(seen + least), np.maximum(seen, independent)
    width = math.sqrt(2 * exponent)
    if grouped:
        from scipy.special import stdtrit

        freedom, index = np.arange(1, groups.max(initial=2)), groups.astype(np.intp) - 2
        std_errors *= student(freedom + 1)[index]
        width = np.maximum(width, -stdtrit(freedom, math.exp(-exponent)))[index]
        std_errors = np.where(seen > 0, std_errors, np.maximum(std_errors, 2 / (groups + 2)))
    margins = width * np.sqrt(variances) + 4 * exponent / matches
    return np.array([values, std_errors, margins])


def _descending(scores: np.ndarray) -> np.ndarray:
    """A stable ranking, in single precision: sorting packed keys is several times as fast."""
    keys = (~scores.astype(np.float32).view(np.uint32)).astype(np.uint64) << np.uint64(32)
    keys |= np.arange(len(scores), dtype=np.uint64)
    keys.sort()
    return keys.astype(np.uint32)
