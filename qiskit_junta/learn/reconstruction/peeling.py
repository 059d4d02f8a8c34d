"""Reading a circuit's gates off its outputs' images, one layer at a time from the first.

The *image* of an output's Pauli P is U* P U, a sum of Paulis on the inputs. Let W be a first gate
on a and b, and take an output that the later layers join to b but not to a. On a and b, its images
then lie in the algebra W* (I x M) W of all matrices M on b, and they span it. The two algebras of a
and b fix W, but for one-qubit gates after it, which the next layer takes up.
"""

import itertools
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import polar

from ...common.randomness import fixed_rng
from ...data.record import Record
from ...paulis.transforms import outer, to_matrix
from ...simulate.operations import PAULIS, Operation
from ...tally.marginal import Marginal
from .layout import Layout, Pair

_ROUNDS = 8  # Of alternating projections. For exact images, the first is the last.


@dataclass(frozen=True, eq=False)
class Images:
    """The images of X, Y and Z on one output.

    Attributes:
        wires: Those that they act on.
        values: Their coefficients. The first axis is the output's Pauli, and each other is I, X, Y
            or Z on a wire.
        variances: Those of the values.
    """

    wires: tuple[int, ...]
    values: np.ndarray
    variances: np.ndarray

    @classmethod
    def of(cls, record: Record, output: int, cone: tuple[int, ...]) -> Self:
        """As a channel's record shows them."""
        marginal = Marginal(record, [record.num_inputs + output, *cone])
        variances = 1 / (marginal.matches.clip(1) * marginal.shrinks**2)
        return cls.from_choi(cone, marginal.values, variances)

    @classmethod
    def from_choi(cls, cone: tuple[int, ...], values: np.ndarray, variances: np.ndarray) -> Self:
        """From dense tables on the output and the cone. A Choi state transposes its inputs."""
        signs = outer([np.ones(4), *[np.array([1, 1, -1, 1])] * len(cone)])
        shape = [4] * (len(cone) + 1)
        return cls(cone, (signs * values).reshape(shape).T[1:], variances.reshape(shape).T[1:])

    def on(self, wires: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """The values and the variances, with a row for each Pauli on these wires."""
        axes = [1 + self.wires.index(wire) for wire in wires]
        values, variances = (
            np.moveaxis(table, axes, range(len(axes))).reshape(4 ** len(axes), -1)
            for table in (self.values, self.variances)
        )
        return values, variances

    def after(self, gate: Operation) -> "Images":
        """The images under the circuit that is left without this first gate."""
        if not set(gate.targets) <= set(self.wires):
            return self
        transfer, (values, variances) = gate.as_noisy().matrix, self.on(gate.targets)
        wires = (*gate.targets, *(wire for wire in self.wires if wire not in gate.targets))
        shape = [4, 4, 3] + [4] * (len(wires) - 2)
        tables = transfer @ values, transfer**2 @ variances
        return Images(wires, *(np.moveaxis(table.reshape(shape), 2, 0) for table in tables))

    def within(self, wires: Sequence[int]) -> "Images":
        """The terms that touch no other wire."""
        kept = (slice(None), *(slice(None) if wire in wires else 0 for wire in self.wires))
        left = tuple(wire for wire in self.wires if wire in wires)
        return Images(left, self.values[kept], self.variances[kept])


ImagesOn = Callable[[int, tuple[int, ...]], Images]
"""From an output and some inputs to the part of its images that lies on those."""


class Peeled(NamedTuple):
    """Each layer's gates, and the overlap of their images with the given ones: 3 an output.

    The last layer has a gate on every qubit.
    """

    layers: list[list[Operation]]
    overlap: float


def peel(
    images_on: ImagesOn, layout: Layout, dependences: Collection[Pair], width: int
) -> list[list[Operation]]:
    """The gates of each layer. Each part of the layout gives way to a rival that fits better."""
    layers: list[list[Operation]] = [[] for _ in layout.layers]
    for part in layout.parts(width):
        tried = (_peel(images_on, rival, part) for rival in layout.rivals(part, dependences))
        best = max(tried, key=lambda peeled: peeled.overlap)
        for layer, gates in zip(layers, best.layers, strict=True):
            layer += gates
    return layers


def _peel(images_on: ImagesOn, layout: Layout, outputs: Sequence[int]) -> Peeled:
    images, layers = {output: images_on(output, layout.cone(output)) for output in outputs}, []
    for start, pairs in enumerate(layout.layers[:-1], 1):
        cones = {output: layout.cone(output, start) for output in images}
        layers.append([_first_gate(pair, images, cones) for pair in pairs])
        for output, gate in itertools.product(images, layers[-1]):
            images[output] = images[output].after(gate)
        images = {output: images[output].within(cones[output]) for output in images}

    last, overlap = [], 0.0
    for wires in dict.fromkeys(layout.cone(output, len(layers)) for output in images):
        triples = {place: images[wire].on(wires)[0].T for place, wire in enumerate(wires)}
        last.append(Operation(_unitary_with(triples, 2 ** len(wires)), wires))
        for place, triple in triples.items():
            undone = last[-1].as_noisy().matrix @ triple.T
            overlap += np.trace(undone[np.arange(1, 4) * 4 ** (len(wires) - 1 - place)])
    return Peeled([*layers, last], overlap)


def _first_gate(
    pair: tuple[int, ...], images: Mapping[int, Images], cones: Mapping[int, Sequence[int]]
) -> Operation:
    triples = {}
    for place, wire in enumerate(pair):
        seeing = [images[q] for q, cone in cones.items() if set(pair) & set(cone) == {wire}]
        if seeing:
            triples[place] = _algebra(pair, seeing)
    return Operation(_unitary_with(triples, 4), pair)


def _algebra(pair: Sequence[int], seeing: Iterable[Images]) -> np.ndarray:
    """Three sums of Paulis on the pair that span these images there, and multiply as X, Y and Z.

    They are the leading principal components, by inverse-variance weights and with the noise's own
    part of the Gram matrix taken off.
    """
    gram = np.zeros((16, 16))
    for images in seeing:
        values, variances = images.on(pair)
        weights = 1 / variances.mean(axis=0)
        gram += values * weights @ values.T - np.diag(variances @ weights)
    triple = np.pad(np.linalg.eigh(gram[1:, 1:]).eigenvectors[:, -3:].T, [(0, 0), (1, 0)])
    x, y, z = map(to_matrix, triple)
    return triple if np.trace(x @ y @ z).imag > 0 else triple[::-1]


def _unitary_with(triples: Mapping[int, np.ndarray], size: int) -> np.ndarray:
    """A unitary W for which W* P W is near T, for each given qubit's Paulis P and their images T.

    The matrices with P W = W T are the fixed points of W -> (W + sum P W T) / 4, a projection. It
    alternates with the projection onto unitaries, which is the polar factor.
    """
    images = {place: [size * to_matrix(row) for row in rows] for place, rows in triples.items()}
    unitary = fixed_rng("first unitary").normal(size=(size, size, 2)) @ [1, 1j]
    for _ in range(_ROUNDS):
        for place, own in images.items():
            paulis = np.kron(np.kron(np.eye(2**place), PAULIS[1:]), np.eye(size >> place + 1))
            unitary = unitary + (paulis @ unitary @ own).sum(axis=0)
        unitary = polar(unitary)[0]
    return unitary
