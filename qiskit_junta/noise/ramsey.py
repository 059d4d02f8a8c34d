"""The partly twirled shots, as Ramsey experiments: each probe's phase, given its spectators' bits.

The probe on qubit q with axis a turns by

    phase = offset + n_q angle(a_q) + sum over r of n_qr angle(a_q b_r) z_r,

where b is the axis of qubit r and z_r its mean value along it, and n counts the copies at which the
twirl let that angle through. The probe's outcome has the mean contrast * cos(phase), or sin(phase).
The offset and the contrast hold the errors of preparation and readout.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..data.clifford_layer import CliffordLayer
from ..data.noise_record import Shots
from ..kernels.hashing import number_keys
from ..paulis.table import decode
from ..stats.error_bars import sign_error

# What a shot shows of a qubit's value along its axis. It was read as it was prepared, at +1 or -1;
# or it was read as the other value; or it was a probe.
_UP, _DOWN, _FLIPPED, _PROBE = range(4)
# A spectator must remember its start by so many standard errors. One in 740 that does not will
# pass, and costs only power: its sign is still a fair coin.
_ALIVE_SIGMAS = 3
_TIMES = (np.arange(16)[:, None, None] + 0.5) / 16  # the midpoint rule, over a shot's duration
_HASH = np.uint64(1_000_003)
_BLOCK_CELLS = 2**22  # shots times factors, in one matrix product of a scan


class Cells(NamedTuple):
    """One probe's shots at one depth, merged where the model expects the same of them.

    Attributes:
        shots: The probe's shots, and ``cell_of`` the cell of each.
        is_sine: Whether the probe was measured across the direction in which it was prepared.
        heralded: Whether its gate's other qubit shows that no error flipped it. More contrast then.
        slopes: (cells, 2 + neighbours): of the phase, by the offset, its own angle and the others.
        spreads: Likewise: the slope of either sign, where a neighbour's bit is not known.
    """

    shots: np.ndarray
    cell_of: np.ndarray
    counts: np.ndarray
    means: np.ndarray
    is_sine: np.ndarray
    heralded: np.ndarray
    slopes: np.ndarray
    spreads: np.ndarray


class Ramsey:
    """The shots of one rung, in tables of qubits by shots.

    Args:
        layer: The ideal layer.
        depth: The rung's number of copies.
        shots: Its shots, and ``starts`` the first of each setting.
        readout: The factor by which preparation and readout shrink each qubit's signal.
    """

    def __init__(
        self,
        layer: CliffordLayer,
        depth: int,
        shots: Shots,
        starts: np.ndarray,
        readout: np.ndarray,
    ) -> None:
        self.depth, self.starts, self._partners = depth, starts, layer.partners
        self._strides = np.ascontiguousarray(layer.strides(shots.axes).T)
        axes, prepared, measured, signs, bits = (np.ascontiguousarray(t.T) for t in shots)
        is_probe, flips = measured != axes, signs ^ bits
        self.axes, self._is_sine = axes, prepared != measured
        # A turn takes the basis after the axis to the next, and that one to minus the first.
        is_backwards = self._is_sine & (measured == (axes + 1) % 3)
        self.outcomes = 1 - 2 * (flips ^ is_backwards).view(np.int8)
        self._states = np.where(is_probe, _PROBE, np.where(flips, _FLIPPED, signs)).astype(np.uint8)
        self._levels = _levels(axes, signs, self._states, readout)
        self._cells: dict[int, tuple[Sequence[int], Cells]] = {}

    def cells(self, probe: int, neighbours: Sequence[int]) -> Cells:
        """For the probe with this factor, if it is coupled to these factors."""
        if probe not in self._cells or self._cells[probe][0] != neighbours:
            self._cells[probe] = neighbours, self._tally(probe, neighbours)
        return self._cells[probe][1]

    def _tally(self, probe: int, neighbours: Sequence[int]) -> Cells:
        (qubit, *others), (axis, *bases) = decode(np.array([probe, *neighbours]))
        partner = self._states[self._partners[qubit]]
        # Once its partner has flipped, at an unknown time, a probe's phase is a coin toss.
        usable = (
            (self._states[qubit] == _PROBE) & (self.axes[qubit] == axis) & (partner != _FLIPPED)
        )
        shots = np.flatnonzero(usable).astype(np.int32)
        keys = self._strides[qubit, shots].astype(np.uint64) * 4
        keys += self._is_sine[qubit, shots] + np.uint8(2) * (partner[shots] != _PROBE)
        for other, basis in zip(others, bases, strict=True):
            code = 4 * self._strides[other, shots] + self._states[other, shots]
            keys = keys * _HASH + code * (self.axes[other, shots] == basis)
        cell_of, size = number_keys(keys) if len(keys) else (shots, 0)
        counts, sample = np.bincount(cell_of, minlength=size), np.empty(size, np.intp)
        sample[cell_of] = shots

        stride = self._strides[qubit, sample].astype(int)
        slopes, spreads = np.zeros((2, size, 2 + len(neighbours)))
        slopes[:, 0], slopes[:, 1] = 1, self.depth // stride
        for column, (other, basis) in enumerate(zip(others, bases, strict=True), 2):
            turns = self.depth // np.lcm(stride, self._strides[other, sample])
            turns, states = turns * (self.axes[other, sample] == basis), self._states[other, sample]
            levels = self._levels[other, basis]
            if (
                other == self._partners[qubit]
            ):  # Had it flipped twice, the probe would show nothing.
                levels = np.array([1, -1, 0, levels[_PROBE]])
            slopes[:, column], spreads[:, column] = turns * levels[states], turns * (states > _DOWN)
        means = np.bincount(cell_of, self.outcomes[qubit, shots], size) / counts
        kinds = self._is_sine[qubit, sample], partner[sample] != _PROBE
        return Cells(shots, cell_of.astype(np.int32), counts, means, *kinds, slopes, spreads)

    def scan(self, scores: np.ndarray, information: np.ndarray, factors: np.ndarray) -> np.ndarray:
        """For each probe and spectator among ``factors``, sums over settings for the angle on both.

        With u a setting's score for the probe's phase, i its Fisher information, and x = n z the
        phase's slope by that angle, they are: sum u x, sum (u x)^2 and sum i x^2.

        Args:
            scores: (qubits, settings): u.
            information: Likewise: i.
            factors: Those of all probes.
        """
        sums, (qubits, bases) = np.zeros((3, len(factors), len(factors))), decode(factors)
        known = self._levels.astype(np.float32) * np.array([1, 1, 0, 0], np.float32)
        levels = known[np.arange(len(known))[:, None], self.axes, self._states]
        sizes = np.diff(self.starts, append=levels.shape[1]).astype(np.float32)
        levels = self.by_setting(levels) / sizes
        for part in self._blocks(len(factors)):
            firsts = self.starts[part]
            present = self.axes[:, firsts][qubits] == bases[:, None]
            strides = self._strides[:, firsts]
            for stride in np.flatnonzero(np.bincount(strides.ravel())):
                turns = (self.depth // np.lcm(stride, np.arange(256).clip(1))).astype(np.float32)
                x = (levels[:, part] * turns[strides])[qubits] * present
                chosen = present & (strides == stride)[qubits]
                u, i = scores[qubits, part] * chosen, information[qubits, part] * chosen
                sums[0] += u @ x.T
                sums[1:] += np.stack([u * u, i]) @ (x * x).T
        return sums

    def by_setting(self, table: np.ndarray) -> np.ndarray:
        """A table of qubits by shots, summed over the shots of each setting."""
        is_lone = len(self.starts) == table.shape[1]
        return table if is_lone else np.add.reduceat(table, self.starts, axis=1)

    def _blocks(self, factors: int) -> Iterator[slice]:
        step = max(_BLOCK_CELLS // factors, 1)
        return (slice(start, start + step) for start in range(0, len(self.starts), step))


def _levels(
    axes: np.ndarray, signs: np.ndarray, states: np.ndarray, readout: np.ndarray
) -> np.ndarray:
    """A qubit's value along its axis, averaged over the shot: by qubit, axis and state.

    The value is a Markov chain with two states, whose mean from the start s is, at a share t of
    the shot, mu(t) = m + (s - m) F^t. If it is read as s again, through a readout factor r, then
    by Bayes's rule its mean is, with G = F^(1 - t),

        (mu(t) + r s (m (1 - G) mu(t) + G)) / (1 + r s mu(1)).
    """
    codes = 8 * axes + 4 * signs + states
    counts = np.array([np.bincount(row, minlength=24) for row in codes]).reshape(-1, 3, 2, 4)
    stayed, flipped = counts[..., [0, 1], [_UP, _DOWN]], counts[..., _FLIPPED]
    kept = (stayed - flipped) / (stayed + flipped).clip(1)  # by qubit, axis and sign
    factor = readout[:, None].clip(1e-3)
    survival = (kept.mean(axis=-1) / factor).clip(1e-3, 1 - 1e-9)
    drift = (kept[..., 0] - kept[..., 1]) / 2 / factor
    rest = (drift / (1 - survival)).clip(-1, 1)

    levels = np.zeros((*survival.shape, 4))
    later = survival ** (1 - _TIMES)
    for state, sign in ((_UP, 1), (_DOWN, -1)):
        mean, last = (rest + (sign - rest) * survival**t for t in (_TIMES, 1))
        joint = mean + factor * sign * (rest * (1 - later) * mean + later)
        levels[..., state] = joint.mean(axis=0) / (1 + factor * sign * last)
    levels[..., _PROBE] = (rest * (1 - survival**_TIMES)).mean(axis=0)
    sums, totals = (stayed - flipped).sum(axis=-1), (stayed + flipped).sum(axis=-1)
    remembers = sums > _ALIVE_SIGMAS * totals * sign_error(sums, totals)
    return levels * remembers[..., None]
