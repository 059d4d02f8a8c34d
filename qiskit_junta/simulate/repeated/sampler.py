"""The sampler of a repeated layer: its tables, and what happens at the two ends."""

from dataclasses import replace
from functools import cached_property, partial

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
from .exact import Piece, exact_pieces
from .sites import FULL, TwirledSites, copy_steps, early_shares, error_sites, twirled, with_pulses

_BLOCK_CELLS = 2**19  # shots times qubits in one thread's block: a tenth of a second
_NEVER = np.iinfo(np.int16).max  # the stride of a full twirl


class RepeatedSampler:
    """Snapshots of a task whose circuit is one copy of ``layer``, with any injected errors.

    Between the copies, every shot is twirled afresh, also among the shots of one setting.

    Raises:
        Declined: If an error is on three qubits, or large ones join more than ``exact`` takes.
    """

    method = "repeated layer"

    def __init__(self, task: Task, layer: CliffordLayer, noise: Noise | None = None) -> None:
        noise, self._layer = noise or Noise(NoiseModel()), layer
        self._task, self._noise = task, noise
        steps = copy_steps(task, noise)
        pulses = [noise.twirl_errors(wire) for wire in task.measured]
        self._ends = [
            _with_dephased(np.array([_states(noise, wire) for wire in task.prepared])),
            _with_dephased(np.array([_effects(noise, wire) for wire in task.measured])),
        ]
        sites = error_sites(steps, layer)
        pieces = exact_pieces(sites, layer.num_qubits)
        self._pieces, self._tables = [Piece(piece, layer, steps, pulses) for piece in pieces], {}
        if len(exact := set().union(*pieces)) < layer.num_qubits:
            sites |= {site: np.eye(16) for site in sites if site[0] in exact}
            early = early_shares(steps, sites)
            self._tables = {
                False: _tables(twirled(lambda _: sites), early, layer),
                True: _tables(twirled(partial(with_pulses, sites, layer, pulses)), early, layer),
            }
            self._states, self._effects = map(_operators, self._ends)

    @cached_property
    def _without_layer(self) -> "RepeatedSampler":
        task = replace(self._task, circuit=self._task.circuit.copy_empty_like())
        return RepeatedSampler(task, self._layer.without_gates(), self._noise)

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
        if rung.twirl == Twirl.PULSES:
            return self._without_layer.sample(Rung(rung.depth, Twirl.FULL), axes, ends, shots, rng)
        is_full = rung.is_full
        # The last twirl dephases a qubit that lies along its axis. Any other it may flip, which
        # the readout's own twirl then undoes.
        dephased = (bases == axes) & (rung.depth > 0)
        closing = rng.integers(2, size=bases.shape, dtype=np.uint8)
        closing *= (rung.depth > 0) & (is_full | ~dephased)
        frame, has_pulses = 2 * axes + dephased, needs_pulses(self._layer, rung)
        cases = [12 * frame + states, 12 * frame + 6 * closing + 3 * flips + bases]
        bits = np.empty((len(axes) * shots, axes.shape[1]), np.uint8)
        if self._tables:
            self._draw(rung, axes, cases, rng, bits)
        for piece in self._pieces:
            own = piece.qubits
            first, last = (e[own, case[:, own]] for e, case in zip(self._ends, cases, strict=True))
            twirls = np.where(is_full, FULL, axes[:, own])
            bits[:, own] = piece.sample(twirls, has_pulses, rung.depth, (first, last), shots, rng)
        return bits

    def _draw(
        self, rung: Rung, axes: np.ndarray, cases: list, rng: np.random.Generator, bits: np.ndarray
    ) -> None:
        """Fill ``bits`` by the kernel."""
        strides = np.full(axes.shape, _NEVER) if rung.is_full else self._layer.strides(axes)
        settings = np.stack([axes, strides, *cases], axis=1, dtype=np.int16)
        tables, shots = self._tables[needs_pulses(self._layer, rung)], len(bits) // len(axes)
        seed = rng.integers(2**63)
        step = max(1, _BLOCK_CELLS // (shots * axes.shape[1]))

        def draw(start: int) -> None:
            given = tables, self._states, self._effects, settings[start : start + step]
            block = bits[start * shots : (start + step) * shots]
            kernels.sample(*given, rung.depth, np.uint64(seed), start * shots, block)

        for _ in thread_map(draw, range(0, len(axes), step)):
            pass


def _tables(averaged: TwirledSites, early: np.ndarray, layer: CliffordLayer) -> kernels.Tables:
    owners = averaged.qubits.ravel()
    order = np.argsort(owners, kind="stable")
    return kernels.Tables(
        averaged,
        likeliest=averaged.chances[..., 1:].sum(axis=-1).max(axis=(1, 2)),
        early=early,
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


def _with_dephased(coefficients: np.ndarray) -> np.ndarray:
    """By a qubit and 24 * axis + 12 * dephased + case."""
    parts = [
        coefficients[:, axis] * kept
        for axis in range(3)
        for kept in (1, np.isin(range(4), [0, axis + 1]))
    ]
    return np.concatenate(parts, axis=1)


def _operators(cases: np.ndarray) -> kernels.Operators:
    """Those of ``_with_dephased``, each in the eigenbasis of its axis."""
    parts = enumerate(np.split(cases, 3, axis=1))
    rotated = np.hstack([part[..., [0, *np.roll([1, 2, 3], 2 - axis)]] for axis, part in parts])
    return kernels.Operators(*np.linalg.eigh(np.tensordot(rotated, PAULIS, 1)))
