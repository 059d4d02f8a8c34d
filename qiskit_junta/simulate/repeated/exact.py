"""Drawing shots of a few qubits of a repeated layer from their whole transfer matrix.

Averaging an error over a twirl keeps its entry (P, Q) only if P Q is among the twirl's Paulis. So
the copies act on each coset of those Paulis by itself, and a depth is a power of small matrices.
"""

import functools
from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import connected_components

from ...data.clifford_layer import CliffordLayer
from .sites import FULL, Sites, Step, overlaps, pulse_errors

MAX_EXACT = (
    4  # qubits. One more would cost 24 times as much: 3 times the axes, each of 8^n entries.
)
_BLOCK_SHOTS = 2048


def exact_pieces(sites: Sites, width: int) -> list[list[int]]:
    """A narrow register whole. Of a wide one, the narrow parts that stand apart and need it."""
    if width <= MAX_EXACT:
        return [list(range(width))]
    joined = np.zeros((width, width), bool)
    for site in sites:
        joined[site[0], site[-1]] = True
    labels = connected_components(joined, directed=False)[1]
    pieces = [np.flatnonzero(labels == label) for label in np.unique(labels[overlaps(sites)])]
    return [piece.tolist() for piece in pieces if len(piece) <= MAX_EXACT]


class Piece:
    """One copy of a layer, on ascending qubits that no gate or error joins to the others.

    ``pulses`` holds each of the layer's qubits' ``Noise.twirl_errors``.
    """

    def __init__(
        self, qubits: list[int], layer: CliffordLayer, steps: list[Step], pulses: list[np.ndarray]
    ) -> None:
        def places(own: tuple[int, ...]) -> tuple[int, ...]:
            return tuple(map(qubits.index, own))

        blocks = [
            replace(b, qubits=places(b.qubits)) for b in layer.blocks if b.qubits[0] in qubits
        ]
        steps = [(places(own), matrix) for own, matrix in steps if own[0] in qubits]
        self.qubits, self._pulses = qubits, [pulses[qubit] for qubit in qubits]
        self._layer = layer = CliffordLayer(tuple(blocks))
        self._noisy = _composed(steps, layer.num_qubits)
        self._ideal = _composed([(b.qubits, b.transfer) for b in layer.blocks], layer.num_qubits)
        self._periods: dict[tuple, tuple[np.ndarray, np.ndarray]] = {}

    def sample(
        self,
        twirls: np.ndarray,
        has_pulses: bool,
        depth: int,
        ends: tuple[np.ndarray, np.ndarray],
        shots: int,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """The (settings * shots, qubits) outcomes.

        ``twirls`` holds each setting's axes, or ``FULL``. ``ends`` holds the (settings, qubits, 4)
        Pauli coefficients of its states, and of its effects of reading 0.
        """
        bits = np.empty((len(twirls) * shots, twirls.shape[1]), np.uint8)
        kinds = (twirls @ 4 ** np.arange(twirls.shape[1])).repeat(shots)
        for kind in np.unique(kinds):
            rows = np.flatnonzero(kinds == kind)
            key = tuple(twirls[rows[0] // shots].tolist()), has_pulses
            if key not in self._periods:
                self._periods[key] = self._period(*key)
            cosets, matrices = self._periods[key]
            matrices = np.linalg.matrix_power(matrices, depth // self._layer.period)
            for part in np.split(rows, range(_BLOCK_SHOTS, len(rows), _BLOCK_SHOTS)):
                states, effects = (np.moveaxis(end[part // shots], 0, -1) for end in ends)
                state = functools.reduce(
                    lambda a, b: (b[:, None] * a).reshape(-1, len(part)), states
                )
                state[cosets] = matrices @ state[cosets]
                bits[part] = _measure(state, effects, rng).T
        return bits

    def _period(self, twirls: tuple[int, ...], has_pulses: bool) -> tuple[np.ndarray, np.ndarray]:
        """The cosets, and the matrix on each of the copies that make the identity."""
        layer, copy = self._layer, self._noisy
        if has_pulses:
            steps = [
                step
                for block in layer.blocks
                for step in pulse_errors(block, self._pulses, [twirls[q] for q in block.qubits])
            ]
            copy = copy @ _composed(steps, layer.num_qubits)
        errors, indices = copy @ self._ideal.T, np.arange(len(copy))
        axes = np.array(twirls) % FULL
        strides, product = layer.strides(axes[None])[0], np.eye(len(copy))
        for count in range(1, layer.period + 1):
            is_along = (count % strides == 0) & np.not_equal(twirls, FULL)
            is_kept = np.isin(indices, _paulis(axes, is_along))[indices[:, None] ^ indices]
            product = (errors * is_kept) @ self._ideal @ product
        group = _paulis(axes, np.ones(len(axes), bool))
        cosets = np.unique((indices[:, None] ^ group).min(axis=1))[:, None] ^ group
        return cosets, product[cosets[:, :, None], cosets[:, None]]


def _paulis(axes: np.ndarray, is_used: np.ndarray) -> np.ndarray:
    """The indices of all products of these qubits' axes."""
    group = np.zeros(1, int)
    for qubit in np.flatnonzero(is_used):
        group = np.append(group, group + (axes[qubit] + 1) * 4**qubit)
    return group


def _composed(steps: list[Step], width: int) -> np.ndarray:
    """The transfer matrix of some steps on the whole register."""
    tensor = np.eye(4**width).reshape((4,) * width + (-1,))
    for qubits, matrix in steps:
        places, front = [width - 1 - qubit for qubit in reversed(qubits)], range(len(qubits))
        moved = np.moveaxis(tensor, places, front)
        moved = (matrix @ moved.reshape(len(matrix), -1)).reshape(moved.shape)
        tensor = np.moveaxis(moved, front, places)
    return tensor.reshape(4**width, -1)


def _measure(state: np.ndarray, effects: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The (qubits, shots) outcomes, each drawn given those of the qubits above it."""
    bits = np.empty(effects.shape[::2], np.uint8)
    for qubit in reversed(range(len(effects))):
        state = state.reshape(4, -1, state.shape[-1])
        if_zero = np.einsum("ps,prs->rs", effects[qubit], state)
        bits[qubit] = rng.random(state.shape[-1]) * state[0, 0] >= if_zero[0]
        state = np.where(bits[qubit], state[0] - if_zero, if_zero)
    return bits
