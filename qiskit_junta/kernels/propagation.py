"""Carrying a Pauli through a circuit as a sparse sum, with its derivatives (forward mode).

A factor is a digit: 0 for I, or 1 + basis. Term t of the sum has the factor ``digits[wire, t]``,
the value ``numbers[t, 0]``, and derivatives in the rest of that row. A parameter gets its place in
the rows when it is first met. Terms are found by fingerprint, in a table with linear probing.
"""

from typing import NamedTuple

import numpy as np

from ..common.jit import kernel, subkernel

CONSTANT, COSINE, SINE, DECAY = range(4)
"""What an entry of a step's matrix is multiplied by: 1, cos a, sin a or exp(-a)."""

FEW_TERMS, FEW_PLACES = -1, -2
"""What ``propagate`` gives in place of a count, if it needs more room."""

_ROUNDING = 1e-11  # Smaller terms are 0: matrices are rounded to 12 digits.
_FEW = 32  # So many terms of value 0 are not worth dropping.


class Program(NamedTuple):
    """A circuit's steps, in the order in which they are met.

    Step s acts on ``wires[s]``, padded with -1, and has the angle ``scales[s]`` times parameter
    ``parameters[s]``, or none if that is -1. The Pauli whose digits on those wires spell i is row
    ``first_rows[s] + i`` of a matrix in CSR form, whose entries have ``images``, ``weights`` and
    ``functions``. ``keys[wire, digit]`` is a factor's fingerprint.
    """

    wires: np.ndarray
    parameters: np.ndarray
    scales: np.ndarray
    first_rows: np.ndarray
    row_starts: np.ndarray
    images: np.ndarray
    weights: np.ndarray
    functions: np.ndarray
    keys: np.ndarray


class Workspace(NamedTuple):
    """A sum of Paulis, and room to work on it.

    ``reached`` says which rows of ``digits`` are in use, and ``owners`` which parameter each place
    of ``numbers`` belongs to. Place 0 and unused places have -1.
    """

    digits: np.ndarray
    reached: np.ndarray
    fingerprints: np.ndarray
    numbers: np.ndarray
    owners: np.ndarray
    before: np.ndarray
    table: np.ndarray

    @classmethod
    def of(cls, wires: int, terms: int, places: int) -> "Workspace":
        """With room for so many terms, a power of 2."""
        return cls(
            np.zeros((wires, terms), np.uint8),
            np.zeros(wires, bool),
            np.zeros(terms, np.uint64),
            np.zeros((terms, places)),
            np.zeros(places, np.int64),
            np.zeros((terms, places)),
            np.zeros(4 * terms, np.int32),
        )


@subkernel
def _probe(table: np.ndarray, fingerprints: np.ndarray, key: np.uint64) -> np.int64:
    """Where this key stands in the table, or would stand."""
    last = len(table) - 1
    cell = np.int64(key & np.uint64(last))
    while table[cell] >= 0 and fingerprints[table[cell]] != key:
        cell = (cell + 1) & last
    return cell


@subkernel
def _drop_zeros(work: Workspace, count: int) -> int:
    """Close the gaps that terms leave when they turn into others, and count those that remain."""
    digits, reached, fingerprints, numbers, _, _, table = work
    table[:], kept = -1, 0
    for term in range(count):
        size = 0.0
        for p in range(numbers.shape[1]):
            numbers[kept, p] = numbers[term, p]
            size += numbers[term, p] ** 2
        if size > _ROUNDING**2:
            fingerprints[kept] = fingerprints[term]
            table[_probe(table, fingerprints, fingerprints[kept])] = kept
            for wire in range(len(reached)):
                if reached[wire]:
                    digits[wire, kept] = digits[wire, term]
            kept += 1
    return kept


@kernel(fastmath=True)
def propagate(
    factors: np.ndarray,
    program: Program,
    parameters: np.ndarray,
    derivatives: bool,
    tolerance: float,
    work: Workspace,
) -> int:
    """Carry one Pauli through the program, and count the terms that it leaves in ``work``.

    A term is opened only for a value or derivative above ``tolerance``. Steps must leave the
    identity alone. Each costs O(entries of a row * parameters met) for each term that it touches.
    """
    digits, reached, fingerprints, numbers, owners, before, table = work
    step_wires, step_parameters, scales, first_rows, row_starts, images, weights, kinds, keys = (
        program
    )
    reached[:], owners[:], table[:], numbers[0], fingerprints[0] = False, -1, -1, 0, 0
    support, num_reached = np.empty(len(reached), np.int64), 0
    for factor in factors:
        if factor < 0:
            continue
        wire, digit = factor // 3, factor % 3 + 1
        digits[wire, 0], reached[wire], support[num_reached] = digit, True, wire
        fingerprints[0] ^= keys[wire, digit]
        num_reached += 1
    table[_probe(table, fingerprints, fingerprints[0])], numbers[0, 0] = 0, 1
    count, places, crowded = 1, 1, _FEW
    touched, sizes = np.empty((len(fingerprints), 2), np.int64), np.empty(len(fingerprints))

    for step in range(len(step_wires)):
        width, is_met = 0, False
        while width < step_wires.shape[1] and step_wires[step, width] >= 0:
            is_met |= reached[step_wires[step, width]]
            width += 1
        if not is_met:
            continue
        wires = step_wires[step, :width]
        if count >= crowded:
            count = _drop_zeros(work, count)
            crowded = 2 * count + _FEW

        # Take out the terms that the step acts on.
        num_touched = 0
        for term in range(count):
            row = 0
            for wire in wires:
                row = 4 * row + (digits[wire, term] if reached[wire] else 0)
            if row:
                size = 0.0
                for p in range(places):
                    before[num_touched, p] = numbers[term, p]
                    size += numbers[term, p] ** 2
                    numbers[term, p] = 0
                touched[num_touched, 0], touched[num_touched, 1] = term, row
                sizes[num_touched] = np.sqrt(size)
                num_touched += size > _ROUNDING**2

        parameter, scale = step_parameters[step], scales[step]
        angle = scale * parameters[parameter] if parameter >= 0 else 0.0
        values = (1.0, np.cos(angle), np.sin(angle), np.exp(-angle))
        slopes = (0.0, -scale * values[SINE], scale * values[COSINE], -scale * values[DECAY])
        place, old_places = 0, places
        if derivatives and parameter >= 0 and num_touched:
            place = 1
            while place < places and owners[place] != parameter:
                place += 1
            if place == len(owners):
                return FEW_PLACES
            owners[place], places = parameter, max(places, place + 1)

        # Put their images back.
        for index in range(num_touched):
            term, row = touched[index, 0], touched[index, 1]
            first = first_rows[step] + row
            for entry in range(row_starts[first], row_starts[first + 1]):
                weight = weights[entry] * values[kinds[entry]]
                slope = weights[entry] * slopes[kinds[entry]] * before[index, 0] if place else 0.0
                image, key = images[entry], fingerprints[term]
                for k in range(width):
                    key ^= keys[wires[width - 1 - k], (row ^ image) >> 2 * k & 3]
                cell = _probe(table, fingerprints, key)
                if table[cell] < 0:
                    if abs(weight) * sizes[index] + abs(slope) <= tolerance:
                        continue
                    if count == len(fingerprints):
                        return FEW_TERMS
                    for wire in wires:
                        if not reached[wire]:
                            digits[wire, :count], reached[wire] = 0, True
                            support[num_reached] = wire
                            num_reached += 1
                    for k in range(num_reached):
                        digits[support[k], count] = digits[support[k], term]
                    for k in range(width):
                        digits[wires[width - 1 - k], count] = image >> 2 * k & 3
                    table[cell], fingerprints[count], numbers[count] = count, key, 0
                    count += 1
                target = table[cell]
                for p in range(old_places):
                    numbers[target, p] += weight * before[index, p]
                numbers[target, place] += slope
    return count


@kernel
def find_terms(keys: np.ndarray, work: Workspace) -> np.ndarray:
    """The term with each of these fingerprints, or -1."""
    terms = np.empty(len(keys), np.int64)
    for index, key in enumerate(keys):
        terms[index] = work.table[_probe(work.table, work.fingerprints, key)]
    return terms
