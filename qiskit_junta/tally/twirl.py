"""Making independent the shots that share only a readout twirl.

Readout turns a sign s into f s + a on average, where a is its asymmetry. With the twirl m = +-1
undone, that is f s + m a. A setting's shots all have the same m, so they share the offset m a, and
that is all that ties them together.

The record holds each m. So a is estimated, and a random part p = |a| / (1 + |a|) of the outcomes is
replaced by -sign(m a). That cancels the offset, and shrinks the signal by the known factor 1 - p.
A method that can take signs other than +-1 subtracts the offset instead, and loses no signal.
"""

import math
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from ..common import planes
from ..common.randomness import fixed_rng
from ..data import merged
from ..data.calibration import Calibration
from ..data.record import R, Record, split_by
from ..data.settings import basis_flags
from ..kernels.hashing import ranked_by_content

# What an offset may add to the variance of a sum, as a fraction of it: n a^2, for groups of n. At
# the thresholds in use, Hoeffding's inequality has three times that to spare.
_TOLERATED = 0.05


class Symmetrised(NamedTuple):
    """A record with symmetric readout, and how many shots of one group count as independent."""

    record: Record
    most_shots: int


class _Offsets(NamedTuple):
    """The (runs, columns) asymmetries to cancel, and ``Symmetrised.most_shots``."""

    asymmetries: np.ndarray
    most_shots: int


def ungrouped(record: R) -> R:
    """The record as independent shots, if its groups share only a twirl; otherwise as it is."""
    found = record.derived(symmetrised)
    if found is None or found.most_shots < np.bincount(record.group_numbers()).max():
        return record
    return cast(R, found.record.derived(without_groups))


def centred_signs(record: R, columns: list[int]) -> tuple[R, np.ndarray]:
    """As ``ungrouped``, but with the offsets subtracted from these (columns, shots) signs."""
    signs = np.empty((len(columns), len(record)), np.float32)
    for row, column in zip(signs, columns, strict=True):
        row[:] = 1 - 2 * planes.unpack(record.planes[column, -1], len(record)).view(np.int8)
    found = record.derived(_offsets)
    if found is None or found.most_shots < np.bincount(record.group_numbers()).max():
        return record, signs
    for row, column in zip(signs, columns, strict=True):
        row -= _twirl_signs(record, column) * found.asymmetries[_run_numbers(record), column]
    return record.derived(without_groups), signs


def _run_numbers(record: Record) -> np.ndarray:
    return np.arange(len(record.design.runs)).repeat(record.design.runs)


def _twirl_signs(record: Record, column: int) -> np.ndarray:
    assert record._twirls is not None
    return 1 - 2.0 * planes.unpack(record._twirls[column, 0], len(record))


def _offsets(record: Record) -> _Offsets | None:
    """The offsets to cancel, if the groups share only a twirl that the record holds."""
    if record._twirls is None or record.groups is None or record.design.shared != ("twirl",):
        return None
    runs = split_by(record, _run_numbers(record))
    asymmetries, information = np.swapaxes([_asymmetries(run) for run in runs], 0, 1)
    # An estimate of a has variance 1 / information at most, and leaves an offset of that size.
    most_shots = max(int(_TOLERATED * information.min()), 1)
    shots = min(most_shots, np.bincount(record.group_numbers()).max())
    harmless = math.sqrt(_TOLERATED / 2 / shots)  # Cancelling costs signal, so this much stays.
    return _Offsets(asymmetries - asymmetries.clip(-harmless, harmless), most_shots)


def symmetrised(record: Record) -> Symmetrised | None:
    """With the offsets cancelled, if the groups share only a twirl that the record holds."""
    found = record.derived(_offsets)
    if found is None:
        return None
    asymmetries, most_shots = found
    largest = abs(asymmetries).max(axis=0)
    if most_shots == 1 or not largest.any():
        return Symmetrised(record, most_shots)

    data, run_of = planes.select(record.planes, range(record.num_qubits)), _run_numbers(record)
    rng, order = fixed_rng("symmetrising"), ranked_by_content(record.planes, record.group_numbers())
    for column in np.flatnonzero(largest).tolist():
        size = largest[column]
        replaced = order[
            rng.choice(len(record), rng.binomial(len(record), size / (1 + size)), replace=False)
        ]
        offsets = _twirl_signs(record, column)[replaced] * asymmetries[run_of[replaced], column]
        bits = planes.unpack(data[column, -1], len(record))
        changes = np.zeros(len(record), bool)
        changes[replaced] = bits[replaced] != (rng.random(len(replaced)) < (1 + offsets / size) / 2)
        planes.flip(data[column, -1], changes)
    calibration = merged.with_parts(
        record.calibration or Calibration.perfect(record.num_qubits),
        lambda part: replace(part, added_noise=tuple(part.added_noise / (1 + largest))),
    )
    return Symmetrised(record.changed(data, len(record), calibration=calibration), most_shots)


def _asymmetries(record: Record) -> tuple[np.ndarray, np.ndarray]:
    """Each column's asymmetry a, and its information I = sum (m - mean m)^2.

    By least squares of the sign s on the twirl m, a = sum (m - mean m) s / I. Means are taken
    within each basis.
    """
    assert record._twirls is not None
    flags, twirls, bits = (
        basis_flags(record.planes, len(record)),
        record._twirls,
        record.planes[:, -1:],
    )
    matches = np.bitwise_count(flags).sum(axis=2, dtype=float)

    def total(minus: np.ndarray) -> np.ndarray:
        return matches - 2.0 * np.bitwise_count(flags & minus).sum(axis=2)

    mean_twirls = total(twirls) / matches.clip(1)
    covariances = (total(twirls ^ bits) - mean_twirls * total(bits)).sum(axis=1)
    information = (matches * (1 - mean_twirls**2)).sum(axis=1)
    return covariances / information.clip(1), information


def without_groups(record: R) -> R:
    """The same shots, taken to be independent."""
    design = replace(record.design, shared=())
    return record.changed(record.planes, len(record), groups=None, twirls=None, design=design)
