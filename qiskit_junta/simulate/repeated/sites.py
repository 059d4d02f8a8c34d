"""One copy's errors, gathered by *site*: a gate's pair, another qubit, or a pair that is coupled.

Every site has a transfer matrix on two qubits. A lone qubit is padded with an untouched one.
"""

import functools
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit.circuit.library import SwapGate, UnitaryGate

from ...data.clifford_layer import Block, CliffordLayer, commutation_signs
from ..noise import Noise
from ..operations import PAULIS, Declined, transfer_matrix
from ..task import Task
from ..wiring import Wiring

FULL = 3  # A qubit's twirl is along the axis 0, 1 or 2, or else full.
_Z = 2
_TOLERANCE = 0.01  # of an entry of one copy's transfer matrix. A device's errors leave 1e-4.
_MOST_OVERLAP = 1e-3  # likewise: that of two angles of 0.03
_ROUNDING = 1e-9
_SWAP = np.arange(16).reshape(4, 4).T.ravel()  # Each index, with its two digits exchanged.

Step = tuple[tuple[int, ...], np.ndarray]  # qubits, and a transfer matrix on them
Sites = dict[tuple[int, ...], np.ndarray]


class TwirledSites(NamedTuple):
    """Each site's error as rotations, then a Pauli, then damping, by its two qubits' twirls.

    Attributes:
        qubits: (sites, 2). The second is -1 for a lone qubit.
        angles: (sites, 4, 4, 3): about the first axis, the second, and their product.
        chances: (sites, 4, 4, 16): of each Pauli.
        damping: (sites, 4, 4, 2): the chance to decay, negative if it is towards -1.
    """

    qubits: np.ndarray
    angles: np.ndarray
    chances: np.ndarray
    damping: np.ndarray


def copy_steps(task: Task, noise: Noise) -> list[Step]:
    """A task's gates and errors in their order, if its circuit is one copy of a layer."""
    wiring = Wiring(task.circuit.num_qubits, task.prepared)
    noise.extend(wiring, _with_swaps_as_matrices(task.circuit))
    column_of = {wire: column for column, wire in enumerate(task.measured)}
    if any(len(operation.wires) > 2 for operation in wiring.operations):
        raise Declined("an error acts on more than two qubits")
    return [
        (tuple(column_of[wire] for wire in reversed(operation.wires)), operation.as_noisy().matrix)
        for operation in wiring.operations
        if column_of.keys() >= set(operation.wires)
    ]


def error_sites(steps: list[Step], layer: CliffordLayer) -> Sites:
    """The errors that follow the ideal layer."""
    sites = {block.qubits: _on_site(block.transfer.T, block.qubits) for block in layer.blocks}
    block_of = {qubit: block.qubits for block in layer.blocks for qubit in block.qubits}
    for qubits, matrix in steps:
        site = tuple(sorted(qubits)) if len(qubits) == 2 else block_of[qubits[0]]
        sites[site] = _on_site(matrix, qubits, site) @ sites.get(site, np.eye(16))
    return sites


def early_shares(steps: list[Step], sites: Sites) -> np.ndarray:
    """By site and place: the share of that qubit's noise that comes before the pair's rotation.

    A step's noise is the purity that it takes, and the rotation is the last step that takes none.
    """
    so_far: Counter[int] = Counter()
    before = {}
    for qubits, matrix in steps:
        if (loss := 1 - np.sum(matrix**2) / len(matrix)) > _ROUNDING:
            so_far.update(dict.fromkeys(qubits, loss))
        else:
            before[frozenset(qubits)] = {qubit: so_far[qubit] for qubit in qubits}
    shares = np.zeros((len(sites), 2))
    for row, site in zip(shares, sites, strict=True):
        for qubit, loss in before.get(frozenset(site), {}).items():
            row[site.index(qubit)] = loss and loss / so_far[qubit]
    return shares


def pulse_errors(block: Block, errors: list[np.ndarray], twirls: Sequence[int]) -> list[Step]:
    """Those of each qubit's ``Noise.twirl_errors`` that come before a block under these twirls."""
    axes = tuple(twirls[: len(block.qubits)])
    keeps_axes = FULL not in axes and block.stride(axes) == 1
    pairs = zip(block.qubits, axes, strict=True)
    return [((qubit,), errors[qubit][int(keeps_axes and axis == _Z)]) for qubit, axis in pairs]


def with_pulses(
    sites: Sites, layer: CliffordLayer, errors: list[np.ndarray], twirls: tuple[int, ...]
) -> Sites:
    """With the ``pulse_errors``, moved behind the ideal layer."""
    pulsed = dict(sites)
    for block in layer.blocks:
        ideal = _on_site(block.transfer, block.qubits)
        for qubits, matrix in pulse_errors(block, errors, twirls):
            before = _on_site(matrix, qubits, block.qubits)
            pulsed[block.qubits] = pulsed[block.qubits] @ ideal @ before @ ideal.T
    return pulsed


def twirled(sites_under: Callable[[tuple[int, ...]], Sites]) -> TwirledSites:
    """The sites' errors, averaged over each kind of twirl.

    Raises:
        Declined: If that form does not describe them.
    """
    parts = []
    for twirls in np.ndindex(4, 4):
        sites = sites_under(twirls)
        matrices = np.array(list(sites.values()))
        if crowded := overlaps(sites):
            raise Declined(f"a large rotation overlaps another error on qubit {crowded[0]}")
        parts.append(_split(matrices, twirls))
    tables = (np.stack(part, axis=1) for part in zip(*parts, strict=True))
    qubits = np.array([(*site, -1)[:2] for site in sites])
    return TwirledSites(qubits, *(table.reshape(len(sites), 4, 4, -1) for table in tables))


def _with_swaps_as_matrices(circuit: QuantumCircuit) -> QuantumCircuit:
    """``Wiring`` would exchange the two wires' names instead."""
    plain = circuit.copy()
    for position, step in enumerate(circuit.data):
        if step.name == "swap":
            gate = UnitaryGate(SwapGate().to_matrix(), label=step.label or step.name)
            plain.data[position] = step.replace(operation=gate)
    return plain


def _on_site(matrix: np.ndarray, qubits: tuple[int, ...], site: tuple[int, ...] = ()) -> np.ndarray:
    """A transfer matrix on these qubits, as one on a site: by default, the same qubits."""
    wide = matrix if len(qubits) == 2 else np.kron(np.eye(4), matrix)
    return wide if qubits[0] == (site or qubits)[0] else wide[np.ix_(_SWAP, _SWAP)]


def overlaps(sites: Sites) -> list[int]:
    """The qubits on which it will not do to twirl the sites one by one.

    That leaves out a b in each copy, for two angles or dampings a and b.
    """
    matrices = np.array(list(sites.values()))
    sizes = np.maximum(
        abs(matrices - matrices.mT).max(axis=(1, 2)) / 2, abs(matrices[:, 1:, 0]).max(1)
    )
    by_qubit: dict[int, list[float]] = {}
    for site, size in zip(sites, sizes, strict=True):
        for qubit in site:
            by_qubit.setdefault(qubit, [0.0]).append(size)
    return [q for q, found in by_qubit.items() if np.prod(sorted(found)[-2:]) > _MOST_OVERLAP]


def _split(matrices: np.ndarray, twirls: tuple[int, ...]) -> tuple[np.ndarray, ...]:
    """The angles, the Paulis' chances and the damping, under one twirl of each qubit."""
    first, second = (0 if twirl == FULL else twirl + 1 for twirl in twirls)
    generators = [first, 4 * second, (first + 4 * second) * bool(first and second)]
    indices = np.arange(16)
    errors = matrices * np.isin(indices[:, None] ^ indices, [0, *generators])
    angles = _angles(errors, first, second) * np.not_equal(generators, 0)
    rotation = functools.reduce(np.matmul, map(_rotations, generators, angles.T))
    rest = errors @ rotation.mT
    damping = rest[:, generators[:2], 0] * np.not_equal(generators[:2], 0)
    damping = damping.clip(-1 + 1e-9, 1 - 1e-9)
    decay = np.einsum("sab,scd->sacbd", _decay(second, damping[:, 1]), _decay(first, damping[:, 0]))
    decay = decay.reshape(-1, 16, 16)
    fidelities = rest.diagonal(axis1=1, axis2=2) / decay.diagonal(axis1=1, axis2=2)
    chances = (fidelities @ commutation_signs(2) / 16).clip(0)
    chances /= chances.sum(axis=1, keepdims=True)
    if abs(decay * (chances @ commutation_signs(2))[:, None] - rest).max() > _TOLERANCE:
        raise Declined("its twirled errors are not rotations, Pauli errors and damping")
    return angles, chances, damping


def _angles(errors: np.ndarray, first: int, second: int) -> np.ndarray:
    """From how far each qubit's coherence turns while the other stays at +1, or at -1."""

    def turn(coefficients: np.ndarray) -> np.ndarray:
        return np.angle(coefficients.conj() @ errors @ coefficients)

    def coherence(axis: int) -> np.ndarray:
        return np.eye(4)[axis % 3 + 1] - 1j * np.eye(4)[(axis + 1) % 3 + 1]

    def level(axis: int, sign: int) -> np.ndarray:
        return np.eye(4)[0] + sign * bool(axis) * np.eye(4)[axis]

    up, down = (turn(np.kron(level(second, sign), coherence(first))) for sign in (1, -1))
    joint = (up - down) / 2 * bool(first)
    other = turn(np.kron(coherence(second), level(first, 1))) - joint
    return np.column_stack([(up + down) / 2, other, joint])


def _rotations(generator: int, angles: np.ndarray) -> np.ndarray:
    """The transfer matrices of exp(-i angle P / 2), for P's index."""
    pauli = np.kron(PAULIS[generator // 4], PAULIS[generator % 4])
    quarter_turn = transfer_matrix([(np.eye(4) - 1j * pauli) / np.sqrt(2)])
    kept = np.diag(commutation_signs(2)[generator] > 0).astype(float)
    cos, sin = (function(angles)[:, None, None] for function in (np.cos, np.sin))
    return kept + cos * (np.eye(16) - kept) + sin * (quarter_turn - kept)


def _decay(axis: int, damping: np.ndarray) -> np.ndarray:
    """The transfer matrices of amplitude damping along the Pauli with this digit."""
    matrices = np.sqrt(1 - abs(damping))[:, None, None] * np.eye(4)
    matrices[:, axis, axis], matrices[:, axis, 0] = 1 - abs(damping), damping
    matrices[:, 0, 0] = 1
    return matrices
