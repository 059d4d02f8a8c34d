"""Which rotations the one-qubit pulses that prepare and measure the qubits would explain.

A bad pulse after the circuit is a rotation on one output. One before it is a rotation on one input,
which the circuit carries to its outputs: X before a CZ is XZ after it. No record of one copy of the
circuit can tell these from the same error in a gate.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from ..stats.tails import z_threshold
from .angles import Run, angles
from .error_matrix import paulis_on
from .ideal import Ideal, Pauli
from .rotations import Rotation, by_place

_PULSE_ERROR = 0.1  # Radians: the spread that is allowed to each pulse. A poor one is this far off.


def explained_by_pulses(
    runs: Sequence[Run],
    ideal: Ideal,
    rotations: Sequence[Rotation],
    sites: Iterable[tuple[int, ...]],
    delta: float,
) -> list[Rotation]:
    """The rotations of each place where pulses would explain all of them.

    A place's angles a have the covariance C = S + s^2 B B^T, for their squared errors S, the spread
    s of a pulse, and each pulse's effect B. A rotation is the place's own if its studentized
    leave-one-out residual, (C^-1 a)_i / sqrt((C^-1)_ii), is significant.
    """
    cut, explained = z_threshold(len(rotations), delta), []
    for place, found in by_place(rotations, sites).items():
        if not all(_pulse_effects(ideal, rotation.generator) for rotation in found):
            continue
        generators = [pauli for pauli in paulis_on(place) if 0 < len(pauli) <= 2]
        effects = [_pulse_effects(ideal, generator) for generator in generators]
        pulses = sorted(set().union(*effects))
        table = np.array([[effect.get(pulse, 0) for pulse in pulses] for effect in effects])
        measured = angles(runs, generators)
        covariance = np.diag(measured.std_errors**2) + _PULSE_ERROR**2 * table @ table.T
        precision = np.linalg.inv(covariance)
        residuals = precision @ measured.values / np.sqrt(precision.diagonal())
        if all(abs(residuals[generators.index(r.generator)]) < cut for r in found):
            explained += found
    return explained


def _pulse_effects(ideal: Ideal, generator: Pauli) -> dict[tuple[str, int, int], float]:
    """The angle about this generator for a unit error of each pulse: its end, qubit and axis."""
    effects = {("output", *generator[0]): 1.0} if len(generator) == 1 else {}
    cones = [ideal.cones[qubit] for qubit, _ in generator]
    if frozenset.intersection(*cones) and ideal.is_light(generator):
        paulis, values, _ = ideal.expansion(generator)
        single = paulis.weights == 1
        for (factor,), value in zip(paulis[single], values[single].tolist(), strict=True):
            effects["input", *factor] = value
    return effects
