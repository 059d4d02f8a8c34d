"""The sampler of a repeated layer: its tables, and what happens at the two ends."""

from functools import partial

import numpy as np
from qiskit_aer.noise import NoiseModel

from ...common.parallel import thread_map
from ...data.clifford_layer import CliffordLayer
from ...data.noise_record import Rung, Twirl
from ..eigenstates import needs_pulses
from ..ends import EFFECTS
from ..noise import Noise
from ..operations import BLOCH, PAULIS
from ..task import Task
from . import kernels
from .sites import TwirledSites, error_sites, twirled, with_pulses

_BLOCK_CELLS = 2**19  # shots times qubits in one thread's block: a tenth of a second
_NEVER = np.iinfo(np.int16).max  # the stride of a full twirl


class RepeatedSampler:
    """Snapshots of a task whose circuit is one copy of ``layer``, with any injected errors.

    Between the copies, every shot is twirled afresh, also among the shots of one setting.

    Raises:
        Declined: If the errors do not have the form that ``sites`` needs.
    """

    method = "repeated layer"

    def __init__(self, task: Task, layer: CliffordLayer, noise: Noise | None = None) -> None:
        noise, self._layer = noise or Noise(NoiseModel()), layer
        sites = error_sites(task, layer, noise)
        pulses = [noise.twirl_errors(wire) for wire in task.measured]
        self._tables = {
            False: _tables(twirled(lambda _: sites), layer),
            True: _tables(twirled(partial(with_pulses, sites, layer, pulses)), layer),
        }
        self._states = _operators(np.array([_states(noise, wire) for wire in task.prepared]))
        self._effects = _operators(np.array([_effects(noise, wire) for wire in task.measured]))

    def sample(
        self,
        rung: Rung,
        axes: np.ndarray,
        ends: tuple[np.ndarray, np.ndarray, np.ndarray],
        shots: int,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """The (settings * shots, qubits) outcomes. ``ends`` holds the states, bases and flips."""
        states, bases, flips = ends
        is_full = rung.twirl == Twirl.FULL
        # The last twirl dephases a qubit that lies along its axis. Any other it may flip, which
        # the readout's own twirl then undoes.
        dephased = (bases == axes) & (rung.depth > 0)
        closing = rng.integers(2, size=bases.shape, dtype=np.uint8)
        closing *= (rung.depth > 0) & (is_full | ~dephased)
        strides = np.full(axes.shape, _NEVER) if is_full else self._layer.strides(axes)
        frame = 2 * axes + dephased
        cases = [12 * frame + states, 12 * frame + 6 * closing + 3 * flips + bases]
        settings = np.stack([axes, strides, *cases], axis=1, dtype=np.int16)

        tables = self._tables[needs_pulses(self._layer, rung)]
        bits, seed = np.empty((len(axes) * shots, axes.shape[1]), np.uint8), rng.integers(2**63)
        step = max(1, _BLOCK_CELLS // (shots * axes.shape[1]))

        def draw(start: int) -> None:
            given = tables, self._states, self._effects, settings[start : start + step]
            block = bits[start * shots : (start + step) * shots]
            kernels.sample(*given, rung.depth, np.uint64(seed), start * shots, block)

        for _ in thread_map(draw, range(0, len(axes), step)):
            pass
        return bits


def _tables(averaged: TwirledSites, layer: CliffordLayer) -> kernels.Tables:
    owners = averaged.qubits.ravel()
    order = np.argsort(owners, kind="stable")
    return kernels.Tables(
        averaged,
        likeliest=averaged.chances[..., 1:].sum(axis=-1).max(axis=(1, 2)),
        links=order // 2,
        starts=np.searchsorted(owners[order], np.arange(layer.num_qubits + 1)),
        partners=layer.partners,
        pulled_back=layer.pulled_back,
    )


def _states(noise: Noise, wire: int) -> np.ndarray:
    """The (3 axes, 12, 4) Pauli coefficients of the state that each code prepares."""
    values = noise.prepared(wire)
    return np.tile(BLOCH if values is None else values, (3, 2, 1)) / 2


def _effects(noise: Noise, wire: int) -> np.ndarray:
    """Those of reading 0, by the axis, and by 6 * closing + 3 * flip + basis.

    With ``closing``, the last twirl has flipped the outcome. The readout's flip is then the other.
    """
    effects = noise.effects(wire)
    if_zero, if_one = noise.readout(wire).reshape(2, 2).repeat(3, axis=0).T
    effects = (EFFECTS if effects is None else effects) * (if_zero - if_one)[:, None]
    effects[:, 0] += if_one
    undone = np.eye(4)[0] - np.roll(effects, 3, axis=0)
    closed = np.empty((3, 6, 4))
    for axis, setting in np.ndindex(3, 6):
        twirl = (axis + 1) % 3 if setting % 3 == axis else axis  # A Pauli that flips this basis.
        closed[axis, setting] = undone[setting] * np.where(np.isin(range(4), [0, twirl + 1]), 1, -1)
    return np.concatenate([np.tile(effects, (3, 1, 1)), closed], axis=1)


def _operators(coefficients: np.ndarray) -> kernels.Operators:
    """By a qubit and 24 * axis + 12 * dephased + case, in the eigenbasis of the axis."""
    rotated = [coefficients[:, a][..., [0, *(np.roll([1, 2, 3], 2 - a))]] for a in range(3)]
    cases = np.concatenate([part * kept for part in rotated for kept in (1, [1, 0, 0, 1])], axis=1)
    return kernels.Operators(*np.linalg.eigh(np.tensordot(cases, PAULIS, 1)))
