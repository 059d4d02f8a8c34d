"""Drawing shots of a repeated layer, with the ideal layer and the twirls taken out of the picture.

Each qubit is written in the eigenbasis of its axis, where all rotations are diagonal. Its
amplitudes are indexed by the bit that it *started* with, and ``Shot.flipped`` says when it held the
other one. A shot costs a few operations for each site, and the depth for each qubit that flipped.
"""

from typing import NamedTuple

import numpy as np

from ...common.jit import kernel
from ..streams import fast_kernel, random_word, uniform
from .sites import FULL, TwirledSites

MAX_ENTANGLED = 20  # qubits in the statevector at one time
_inlined = kernel(inline="always", error_model="numpy")


class Tables(NamedTuple):
    """What a layer and its errors fix for all shots.

    Attributes:
        likeliest: For each site, the greatest chance of a Pauli error under any twirl.
        early: The ``early_shares``.
        links: Qubit q is in the sites ``links[starts[q] : starts[q + 1]]``.
        partners: As in ``CliffordLayer``, and so is ``pulled_back``.
    """

    sites: TwirledSites
    likeliest: np.ndarray
    early: np.ndarray
    links: np.ndarray
    starts: np.ndarray
    partners: np.ndarray
    pulled_back: np.ndarray


class Operators(NamedTuple):
    """One-qubit operators by qubit and case, each as its two eigenvalues and eigenvectors."""

    values: np.ndarray
    vectors: np.ndarray


class Shot(NamedTuple):
    """The state of one shot. The arrays are reused by the next.

    Attributes:
        stream: The seed of its random numbers, and how many it has used.
        axes: Each qubit's axis.
        strides: A qubit's twirl is along its axis at every so many copies, and else full.
        amplitudes: (qubits, 2), without the rotations on two qubits.
        toggled: (qubits, depth + 1): whether the errors of copy k, from 1, flipped the qubit.
        flipped: Likewise, whether those of copies 1 to k together did.
        touched: Whether any error flipped each qubit. If not, those two rows are all zero.
        couplings: For each site, the whole angle about the product of its two axes.
    """

    stream: np.ndarray
    axes: np.ndarray
    strides: np.ndarray
    amplitudes: np.ndarray
    toggled: np.ndarray
    flipped: np.ndarray
    touched: np.ndarray
    couplings: np.ndarray


@fast_kernel
def sample(
    tables: Tables,
    states: Operators,
    effects: Operators,
    settings: np.ndarray,
    depth: int,
    seed: np.uint64,
    first: int,
    bits: np.ndarray,
) -> None:
    """Fill ``bits`` with the shots from number ``first`` on.

    ``settings[setting]`` holds four rows, with a column a qubit: its axis, its stride, and its
    cases in ``states`` and in ``effects``. An effect is that of reading 0.
    """
    width, shots = bits.shape[1], len(bits) // len(settings)
    shot = Shot(
        np.zeros(2, np.uint64),
        np.zeros(width, np.int64),
        np.zeros(width, np.int64),
        np.zeros((width, 2), np.complex128),
        np.zeros((width, depth + 1), np.uint8),
        np.zeros((width, depth + 1), np.uint8),
        np.zeros(width, np.bool_),
        np.zeros(len(tables.likeliest)),
    )
    vector = np.empty(2 ** min(width, MAX_ENTANGLED), np.complex128)
    for row in range(len(bits)):
        setting = settings[row // shots]
        shot.stream[0], shot.stream[1] = random_word(seed, first + row), 0
        for q in range(width):
            shot.axes[q], shot.strides[q], case = setting[0, q], setting[1, q], setting[2, q]
            which = int(_uniform(shot.stream) >= states.values[q, case, 0])
            for bit in range(2):
                shot.amplitudes[q, bit] = states.vectors[q, case, bit, which]
            if shot.touched[q]:
                shot.toggled[q], shot.flipped[q], shot.touched[q] = 0, 0, False
        _draw_paulis(tables, shot, depth)
        _damp(tables, shot, depth)
        _rotate(tables, shot, depth)
        _measure(tables, shot, effects, setting[3], vector, bits[row])


@fast_kernel
def _uniform(stream: np.ndarray) -> float:
    stream[1] += np.uint64(1)
    return uniform(stream[0], stream[1])


@fast_kernel
def _wait(stream: np.ndarray, chance: float, most: int) -> int:
    """The trials up to the next success, by the geometric law. Above ``most`` if there is none."""
    drawn = _uniform(stream)
    if drawn >= chance * most:  # The union bound spares most logarithms.
        return most + 1
    return 1 if chance >= 1 else 1 + int(min(np.log1p(-drawn) / np.log1p(-chance), most))


@fast_kernel
def _draw_paulis(tables: Tables, shot: Shot, depth: int) -> None:
    """Each site's Pauli errors, by thinning: candidates come at its greatest rate."""
    qubits, chances, stream = tables.sites.qubits, tables.sites.chances, shot.stream
    for site, likeliest in enumerate(tables.likeliest):
        copy = _wait(stream, likeliest, depth)
        while copy <= depth:
            q, r = qubits[site, 0], qubits[site, 1]
            first = FULL if copy % shot.strides[q] else shot.axes[q]
            second = FULL if r < 0 or copy % shot.strides[r] else shot.axes[r]
            left = _uniform(stream) * likeliest
            for pauli in range(1, 16):
                left -= chances[site, first, second, pauli]
                if left < 0:
                    _apply(tables, shot, q, pauli % 4, copy)
                    _apply(tables, shot, r, pauli // 4, copy)
                    break
            copy += _wait(stream, likeliest, depth - copy)


@_inlined
def _apply(tables: Tables, shot: Shot, qubit: int, digit: int, copy: int) -> None:
    """A Pauli after some copy, pulled back through the copies so far."""
    for place in range(2):
        image = tables.pulled_back[copy % len(tables.pulled_back), qubit, digit, place]
        q = tables.partners[qubit] if place else qubit
        if image:
            letter = (image + 2 - shot.axes[q]) % 3  # 0, 1 and 2 act on the bit as Z, X and Y.
            if letter != 1:
                shot.amplitudes[q, 1] *= -1
            if letter != 0:
                shot.toggled[q, copy] ^= 1
                shot.touched[q] = True


@fast_kernel
def _damp(tables: Tables, shot: Shot, depth: int) -> None:
    """Amplitude damping, by quantum jumps. This also sums ``toggled`` into ``flipped``.

    The chance of a jump is that of a classical bit, drawn from the amplitudes. After a jump the
    qubit is that bit. Without one, each amplitude shrinks with the time that it spent excited.
    """
    qubits, amplitudes, stream = tables.sites.qubits, shot.amplitudes, shot.stream
    for q in range(len(amplitudes)):
        axis, stride, damping = shot.axes[q], shot.strides[q], 0.0
        for link in range(tables.starts[q], tables.starts[q + 1]):
            site = tables.links[link]
            first, second = shot.axes[qubits[site, 0]], shot.axes[qubits[site, 1]]
            damping += tables.sites.damping[site, first, second, int(qubits[site, 0] != q)]
        chance, excited, steps = min(abs(damping), 1.0), int(damping > 0), depth // stride
        step = _wait(stream, chance, steps)
        copies_excited = steps * excited  # If it started as 1.
        if shot.touched[q] or step <= steps:
            bit, flipped, jumped = int(_uniform(stream) >= _squared(amplitudes[q, 0])), 0, False
            copies_excited = 0
            for copy in range(1, depth + 1):
                flipped ^= shot.toggled[q, copy]
                if copy == step * stride:
                    step += _wait(stream, chance, steps - step)
                    if bit ^ flipped == excited:
                        _apply(tables, shot, q, (axis + 1) % 3 + 1, copy)
                        flipped, jumped = flipped ^ 1, True
                shot.flipped[q, copy] = flipped
                copies_excited += flipped != excited and (stride == 1 or copy % stride == 0)
            if jumped:
                amplitudes[q, bit], amplitudes[q, 1 - bit] = 1, 0
        if chance and amplitudes[q, 0] and amplitudes[q, 1]:
            zero = amplitudes[q, 0] * (1 - chance) ** ((steps - copies_excited) / 2)
            one = amplitudes[q, 1] * (1 - chance) ** (copies_excited / 2)
            norm = np.sqrt(_squared(zero) + _squared(one))
            amplitudes[q, 0], amplitudes[q, 1] = zero / norm, one / norm


@fast_kernel
def _rotate(tables: Tables, shot: Shot, depth: int) -> None:
    """Add up the angles. One that involves a definite bit is a rotation of the other qubit."""
    qubits, amplitudes = tables.sites.qubits, shot.amplitudes
    shot.couplings[:] = 0
    for q in range(len(amplitudes)):
        if not (amplitudes[q, 0] and amplitudes[q, 1]):
            continue
        angle, own_turns = 0.0, _turns(shot, q, -1, depth, 0.0, 0.0)
        for link in range(tables.starts[q], tables.starts[q + 1]):
            site = tables.links[link]
            place = int(qubits[site, 0] != q)
            first, second, r = qubits[site, 0], qubits[site, 1], qubits[site, 1 - place]
            angles = tables.sites.angles[site, shot.axes[first], shot.axes[second]]
            angle += angles[place] * own_turns
            if r < 0 or not angles[2]:
                continue
            early = tables.early[site, place], tables.early[site, 1 - place]
            joint = angles[2] * _turns(shot, q, r, depth, early[0], early[1])
            if amplitudes[r, 0] and amplitudes[r, 1]:
                shot.couplings[site] = joint
            else:
                angle += joint if amplitudes[r, 0] else -joint
        amplitudes[q, 1] *= np.exp(1j * angle)


@_inlined
def _turns(shot: Shot, q: int, r: int, depth: int, early_q: float, early_r: float) -> float:
    """At how many copies the rotation of q, or of q and r, adds up. Flipped bits reverse it."""
    stride = shot.strides[q]
    while r >= 0 and stride % shot.strides[r]:
        stride += shot.strides[q]
    if not (shot.touched[q] or (r >= 0 and shot.touched[r])):
        return depth // stride
    turns = 0.0
    for copy in range(stride, depth + 1, stride):
        turns += _sign(shot, q, copy, early_q) * (_sign(shot, r, copy, early_r) if r >= 0 else 1)
    return turns


@_inlined
def _sign(shot: Shot, q: int, copy: int, early: float) -> float:
    """A qubit's mean sign at a copy's rotation, if this share of its flips comes before that."""
    return 1 - 2 * (early * shot.flipped[q, copy] + (1 - early) * shot.flipped[q, copy - 1])


@fast_kernel
def _measure(
    tables: Tables,
    shot: Shot,
    effects: Operators,
    cases: np.ndarray,
    vector: np.ndarray,
    bits: np.ndarray,
) -> None:
    """Measure the qubits depth first. The statevector holds only those that wait on the stack."""
    qubits, couplings, amplitudes = tables.sites.qubits, shot.couplings, shot.amplitudes
    stack, is_met = np.empty(len(bits), np.int64), np.zeros(len(bits), np.bool_)
    for root in range(len(bits)):
        if is_met[root]:
            continue
        stack[0], size, is_met[root] = root, 1, True
        vector[0], vector[1] = amplitudes[root, 0], amplitudes[root, 1]
        while size:
            place, q = size - 1, stack[size - 1]
            for link in range(tables.starts[q], tables.starts[q + 1]):
                site = tables.links[link]
                if not couplings[site]:
                    continue
                r = qubits[site, 0] + qubits[site, 1] - q
                if not is_met[r]:
                    _extend(vector, size, amplitudes[r, 0], amplitudes[r, 1])
                    stack[size], size, is_met[r] = r, size + 1, True
                other, phase = size - 1, np.exp(1j * couplings[site])
                while stack[other] != r:
                    other -= 1
                for index in range(1 << size):
                    if (index >> place ^ index >> other) & 1:
                        vector[index] *= phase
                couplings[site] = 0
            bras, flipped = effects.vectors[q, cases[q]], shot.flipped[q, -1]
            outcome = _project(vector, size, place, bras, flipped, _uniform(shot.stream))
            bits[q] = _uniform(shot.stream) >= effects.values[q, cases[q], outcome]
            size -= 1
            for later in range(place, size):
                stack[later] = stack[later + 1]


@_inlined
def _extend(vector: np.ndarray, size: int, zero: complex, one: complex) -> None:
    """Give a statevector of ``size`` qubits one more, as its highest bit."""
    if 2 << size > len(vector):
        raise ValueError("The errors couple too many qubits to each other to be simulated.")
    for index in range(1 << size):
        vector[index + (1 << size)] = vector[index] * one
        vector[index] *= zero


@_inlined
def _project(
    vector: np.ndarray, size: int, place: int, basis: np.ndarray, flipped: int, drawn: float
) -> int:
    """Measure one qubit in the basis of these columns, and take it out of the statevector."""
    step, chance, total = 1 << place, 0.0, 0.0
    zero, one = np.conj(basis[flipped, 0]), np.conj(basis[1 - flipped, 0])
    for rest in range(1 << size - 1):
        index = rest + (rest & -step)
        chance += _squared(zero * vector[index] + one * vector[index + step])
        total += _squared(vector[index]) + _squared(vector[index + step])
    outcome = int(drawn * total >= chance)
    scale = 1 / np.sqrt(total)  # Only against underflow: ``total`` normalises each draw.
    zero, one = np.conj(basis[flipped, outcome]), np.conj(basis[1 - flipped, outcome])
    for rest in range(1 << size - 1):
        index = rest + (rest & -step)
        vector[rest] = (zero * vector[index] + one * vector[index + step]) * scale
    return outcome


@_inlined
def _squared(amplitude: complex) -> float:
    return amplitude.real**2 + amplitude.imag**2
