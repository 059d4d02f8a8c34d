"""Sampling a Clifford part of any depth, with or without Pauli noise.

Stim gives the circuit's tableau once, and for each shot the Pauli that its errors amount to at the
end. The kernel measures the ideal state, and that Pauli flips the outcomes it anticommutes with.
"""

import functools

import numpy as np
import stim

from ..clifford import ROUNDING, stim_text
from ..ends import Ends
from ..operations import ZERO, Declined
from ..ordering import chain_order
from ..parts import Part
from . import stabilizer_kernels as kernels
from .base import Jobs

_MAX_WIRES = 4096  # a shot then takes most of a second
_BLOCK_WORK = 2**35  # wires cubed, over the shots of a job: under a second
_MAX_ROWS = 2048  # of a block: enough to hide Stim's cost for each instruction
_Z_BASIS = 2


def is_clifford(part: Part, ends: Ends) -> bool:
    """Whether the part has only Clifford gates and Pauli errors, its ends included."""
    noisy_legs = ends.noisy.keys() & part.legs
    return all(map(stim_text, part.operations)) and all(
        _stays_on_axis(ends.vectors(leg), leg) for leg in noisy_legs
    )


class Stabilizer:
    """A part for which ``is_clifford`` holds. Wires that are traced out are measured in Z."""

    method = "stabilizer"

    def __init__(self, part: Part, ends: Ends):
        if len(part.wires) > _MAX_WIRES:
            raise Declined(f"it has more than {_MAX_WIRES:,} qubits, resets and measurements")
        self.legs = part.legs
        self._ends = ends
        self._index = {wire: i for i, wire in enumerate(chain_order(part))}  # neighbours together
        lines = [f"I {len(part.wires) - 1}"]
        for operation in part.operations:
            lines.append(stim_text(operation).format(*map(self._index.get, operation.wires)))
        circuit = stim.Circuit("\n".join(lines))
        self._noisy_circuit = circuit if part.is_noisy else None
        self._images, self._signs = _images(stim.Tableau.from_circuit(circuit, ignore_noise=True))
        self.nbytes = self._images.nbytes

    def jobs(self, branches: np.ndarray, seed: np.uint64) -> Jobs:
        rows = int(np.clip(_BLOCK_WORK // len(self._index) ** 3, 1, _MAX_ROWS))
        for first in range(0, branches.shape[1], rows):
            rng = np.random.default_rng([int(seed), first])
            yield functools.partial(self._draw, branches[:, first : first + rows], rng)

    def _draw(self, branches: np.ndarray, rng: np.random.Generator) -> int:
        shape = len(self._index), branches.shape[1]
        codes, bases = np.full(shape, ZERO, np.uint8), np.full(shape, _Z_BASIS, np.uint8)
        for leg, row in zip(self.legs, branches, strict=True):
            if leg < 0:
                codes[self._index[~leg]] = self._prepared(leg, row >> 1, rng)
            else:
                bases[self._index[leg]] = (row >> 1) % 3
        seed = rng.integers(2**64, dtype=np.uint64)
        bits = kernels.sample(self._images, self._signs, codes.T.copy(), bases.T.copy(), seed).T
        if self._noisy_circuit is not None:
            bits = bits ^ _flips(self._noisy_circuit, bases, rng)
        for leg, row in zip(self.legs, branches, strict=True):
            if leg >= 0:
                row += self._read(leg, row >> 1, bits[self._index[leg]], rng)
        return branches.shape[1]

    def _prepared(self, leg: int, codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The eigenstates that a noisy preparation gives, when asked for these."""
        if leg not in self._ends.noisy:
            return codes
        value = self._ends.vectors(leg)[codes, 1 + codes // 2]
        return codes // 2 * 2 + (rng.uniform(-1, 1, len(codes)) >= value)

    def _read(
        self, leg: int, settings: np.ndarray, bits: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """What a noisy measurement reads, where an ideal one gives these bits."""
        if leg not in self._ends.noisy:
            return bits
        effects = self._ends.vectors(leg)
        zero = effects[settings, 0] + effects[settings, 1 + settings % 3] * (1.0 - 2 * bits)
        return rng.random(len(bits)) >= zero


def _flips(circuit: stim.Circuit, bases: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The (wires, shots) outcomes that a fresh draw of the circuit's errors flips."""
    frames = stim.FlipSimulator(
        batch_size=bases.shape[1],
        num_qubits=len(bases),
        disable_stabilizer_randomization=True,
        seed=int(rng.integers(2**63)),
    )
    frames.do(circuit)
    xs, zs, *_ = frames.to_numpy(output_xs=True, output_zs=True)
    return (xs & (bases != 0)) ^ (zs & (bases != _Z_BASIS))


def _images(tableau: stim.Tableau) -> tuple[np.ndarray, np.ndarray]:
    """What X, Y and Z on each wire become, as the kernel takes them."""
    wires = len(tableau)
    images = np.zeros((wires, 3, 2, -(-wires // 64) * 8), np.uint8)
    signs = np.zeros((wires, 3), np.uint8)
    for wire in range(wires):
        for basis, output in enumerate([tableau.x_output, tableau.y_output, tableau.z_output]):
            pauli = output(wire)
            images[wire, basis, :, : -(-wires // 8)] = pauli.to_numpy(bit_packed=True)
            signs[wire, basis] = pauli.sign == -1
    return images.view("<u8"), signs


def _stays_on_axis(vectors: np.ndarray, leg: int) -> bool:
    """Whether each setting's state or effect has no part along the two other axes."""
    settings = np.arange(len(vectors))
    others = vectors[:, 1:].copy()
    others[settings, settings // 2 if leg < 0 else settings % 3] = 0
    return bool(abs(others).max() < ROUNDING)
