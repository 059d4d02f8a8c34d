"""A layer of Clifford gates on disjoint qubits, as the way in which it permutes Paulis.

A Pauli's *digit* on a qubit is 0, 1, 2 or 3 for I, X, Y or Z, so that a product is an XOR. On two
qubits its *index* is the first digit plus four times the second, as in Qiskit's ``PTM``.
"""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

_Z = 2  # a basis


def anticommute(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """Whether the one-qubit Paulis with these digits do."""
    return np.not_equal(first, 0) & np.not_equal(second, 0) & np.not_equal(first, second)


def commutation_signs(width: int) -> np.ndarray:
    """By the indices of two Paulis on one or two qubits: 1 if they commute, and else -1."""
    signs = 1 - 2 * anticommute(*np.indices((4, 4))).astype(int)
    return signs if width == 1 else np.kron(signs, signs)


@dataclass(frozen=True)
class Block:
    """What a layer U does to a pair of qubits that a gate joins, or to a qubit by itself.

    Attributes:
        name: The gate's name, or "qubit".
        qubits: Ascending.
        images: For each index P, that of U P U^-1, negated if it has a minus sign.
    """

    name: str
    qubits: tuple[int, ...]
    images: tuple[int, ...]

    @cached_property
    def transfer(self) -> np.ndarray:
        """The Pauli transfer matrix."""
        images = np.array(self.images)
        return np.equal.outer(range(len(images)), abs(images)) * np.where(images < 0, -1.0, 1.0)

    @cached_property
    def orbits(self) -> np.ndarray:
        """Row k holds the index of U^-k P U^k for each P, until U^k is the identity."""
        powers = [np.eye(len(self.images))]
        while not np.array_equal(power := self.transfer.T @ powers[-1], powers[0]):
            powers.append(power)
        return abs(np.array(powers)).argmax(axis=1)

    @property
    def period(self) -> int:
        """How many copies make the identity."""
        return len(self.orbits)

    def own_axis(self, place: int) -> int:
        """A basis that one of its qubits keeps, up to a sign. Z is first, and the last resort."""
        indices = {basis: (basis + 1) * 4**place for basis in (_Z, 0, 1)}
        return next((basis for basis, p in indices.items() if abs(self.images[p]) == p), _Z)

    def stride(self, axes: tuple[int, ...]) -> int:
        """After how many copies these bases, one for each qubit, are back where they were."""
        indices = [(axis + 1) * 4**place for place, axis in enumerate(axes)]
        return 1 if all(self.images[index] == index for index in indices) else self.period


@dataclass(frozen=True)
class CliffordLayer:
    """Blocks that together hold each of the qubits 0, 1, ... once."""

    blocks: tuple[Block, ...]

    @cached_property
    def num_qubits(self) -> int:
        return sum(len(block.qubits) for block in self.blocks)

    @cached_property
    def period(self) -> int:
        """How many copies make the identity."""
        return math.lcm(*(block.period for block in self.blocks))

    @cached_property
    def partners(self) -> np.ndarray:
        """The other qubit of each qubit's gate, or else itself."""
        partners = np.arange(self.num_qubits)
        for block in self.blocks:
            partners[list(block.qubits)] = block.qubits[::-1]
        return partners

    @cached_property
    def own_axes(self) -> np.ndarray:
        """Each qubit's ``Block.own_axis``: Z for a CZ or an idle qubit, X for a CX's target."""
        axes = np.empty(self.num_qubits, np.uint8)
        for block in self.blocks:
            axes[list(block.qubits)] = [block.own_axis(i) for i in range(len(block.qubits))]
        return axes

    @cached_property
    def is_diagonal(self) -> bool:
        """Whether it commutes with Z on every qubit."""
        return bool((self.stride_table[:, _Z, _Z] == 1).all())

    @cached_property
    def stride_table(self) -> np.ndarray:
        """``Block.stride``, by a qubit, its axis and its partner's axis."""
        table = np.empty((self.num_qubits, 3, 3), np.uint8)
        for block, axes in itertools.product(self.blocks, np.ndindex(3, 3)):
            stride = block.stride(axes[: len(block.qubits)])
            for qubit, (own, other) in zip(block.qubits, (axes, axes[::-1]), strict=False):
                table[qubit, own, other] = stride
        return table

    def strides(self, axes: np.ndarray) -> np.ndarray:
        """Each qubit's stride, for a (settings, qubits) table of axes."""
        return self.stride_table[np.arange(self.num_qubits), axes, axes[:, self.partners]]

    @cached_property
    def pulled_back(self) -> np.ndarray:
        """U^-k P U^k, by k below the period, a qubit, and the digit of P, which acts only there.

        The last axis holds the digit on that qubit, and the digit on its partner.
        """
        table = np.zeros((self.period, self.num_qubits, 4, 2), np.uint8)
        for block in self.blocks:
            orbits = block.orbits[np.arange(self.period) % block.period]
            for place, qubit in enumerate(block.qubits):
                second, first = np.divmod(orbits[:, np.arange(4) * 4**place], 4)
                table[:, qubit] = np.dstack([second, first] if place else [first, second])
        return table

    def before(self, digits: np.ndarray) -> np.ndarray:
        """U^-1 P U up to its sign, for Paulis P whose digits lie along the last axis."""
        images = self.pulled_back[1 % self.period][np.arange(self.num_qubits), digits]
        return images[..., 0] ^ images[..., self.partners, 1]

    def without_gates(self) -> "CliffordLayer":
        """The layer in which each of its qubits is idle."""
        return CliffordLayer(
            tuple(Block("qubit", (q,), (0, 1, 2, 3)) for q in range(self.num_qubits))
        )

    def to_stored(self) -> list[Any]:
        """Plain JSON data."""
        return [[block.name, list(block.qubits), list(block.images)] for block in self.blocks]

    @classmethod
    def from_stored(cls, stored: list[Any]) -> "CliffordLayer":
        """The reverse of ``to_stored``."""
        blocks = tuple(Block(name, tuple(qubits), tuple(images)) for name, qubits, images in stored)
        qubits = sorted(qubit for block in blocks for qubit in block.qubits)
        permute = all(sorted(map(abs, b.images)) == [*range(4 ** len(b.qubits))] for b in blocks)
        if not permute or qubits != list(range(len(qubits))):
            raise ValueError("its layer is no Clifford layer on the qubits 0, 1, ...")
        return cls(blocks)
