"""The one experiment: prepare Pauli eigenstates, run a circuit, measure in Pauli bases."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from qiskit.circuit import ClassicalRegister, ParameterVector, QuantumCircuit
from qiskit.primitives import SamplerPubResult

from ..data.clifford_layer import CliffordLayer
from ..simulate.circuits import active_wires
from ..simulate.eigenstates import MEASURE_ANGLES, PREPARE_ANGLES
from .noise.frames import Frames

REGISTER = "junta"


@dataclass(frozen=True)
class Body:
    """A circuit without parameters or final measurements, and what happens at its two ends.

    Attributes:
        inputs: Wires that start in a random Pauli eigenstate, which is recorded.
        mixed: Wires that start in a random 0 or 1, which is not.
        measured: Wires that are measured, in the order of the classical bits.
        placed: Whether the circuit is already transpiled, so that wires are physical qubits.
        bell: Whether it is two copies of a circuit, ending in the rotation to the Bell basis.
        mixed_labels: The user's own numbers for the mixed wires.
        box_requests: What the boxes of the user's circuit asked for, and the body lacks.
        layer: The ideal layer, if the circuit is one copy of it and is to be repeated.
        inject: Errors that a simulator puts after each such copy.
    """

    circuit: QuantumCircuit
    measured: tuple[int, ...]
    inputs: tuple[int, ...] = ()
    mixed: tuple[int, ...] = ()
    placed: bool = False
    bell: bool = False
    mixed_labels: tuple[int, ...] = ()
    box_requests: tuple[str, ...] = ()
    layer: CliffordLayer | None = None
    inject: QuantumCircuit | None = None

    @property
    def prepared(self) -> tuple[int, ...]:
        return self.inputs + self.mixed


class Settings(NamedTuple):
    """The random choices for some settings, as ``uint8`` tables with one row a setting."""

    states: np.ndarray  # The code of each prepared wire.
    bases: np.ndarray  # The basis of each measured wire.
    flips: np.ndarray  # Whether each measured wire is inverted just before readout: the twirl.
    frames: Frames | None = None  # The twirls between the copies of a repeated layer.


class Pub(NamedTuple):
    """What a ``SamplerV2`` takes."""

    circuit: QuantumCircuit
    parameter_values: np.ndarray
    shots: int


def build_template(body: Body, *, barriers: bool = False) -> QuantumCircuit:
    """The body between a parameterised preparation and a parameterised measurement.

    With barriers, a device prepares all qubits before the body starts and reads them after it
    ends, and a user's pass manager moves nothing across either end.
    """
    angles = iter(ParameterVector("angle", 2 * (len(body.prepared) + len(body.measured))))
    template = QuantumCircuit(body.circuit.num_qubits, name="junta")
    template.add_bits(body.circuit.clbits)
    outcomes = ClassicalRegister(len(body.measured), REGISTER)
    template.add_register(*body.circuit.cregs, outcomes)
    for wire in body.prepared:
        for _ in range(2):
            template.sx(wire)
            template.rz(next(angles), wire)
    in_use = (
        sorted({*active_wires(body.circuit), *body.prepared, *body.measured}) if barriers else []
    )
    if barriers and body.prepared:
        template.barrier(in_use)
    template.compose(body.circuit, clbits=body.circuit.clbits, inplace=True)
    if barriers:
        template.barrier(in_use)
    for wire in body.measured:
        for _ in range(2):
            template.rz(next(angles), wire)
            template.sx(wire)
    template.measure(body.measured, outcomes)
    return template


def parameter_values(template: QuantumCircuit, settings: Settings) -> np.ndarray:
    """The (settings, parameters) angles, in the order of ``template.parameters``."""
    states, bases, flips, frames = settings
    if frames is not None:  # Their parameters come last, and the readout undoes the last of them.
        between, flipped = frames.draw(bases)
        flips = flips ^ flipped
    angles = np.empty((len(bases), states.shape[1] + bases.shape[1], 2))
    angles[:, : states.shape[1]] = PREPARE_ANGLES[states]
    angles[:, states.shape[1] :] = MEASURE_ANGLES[2 * bases + flips]
    angles = angles.reshape(len(bases), -1)
    if frames is not None:
        return np.hstack([angles, between])
    if template.num_parameters < angles.shape[1]:  # A pass manager found some to have no effect.
        return angles[:, [parameter.index for parameter in template.parameters]]
    return angles


def make_pub(template: QuantumCircuit, settings: Settings, shots: int) -> Pub:
    return Pub(template, parameter_values(template, settings), shots)


def read_bits(result: SamplerPubResult, settings: Settings) -> np.ndarray:
    """A PUB's result as (settings, shots, measured) outcomes, with the twirl undone.

    The number of shots is the result's own, since a sampler may round it up.
    """
    array = getattr(getattr(result, "data", None), REGISTER, None)
    if array is None:
        raise ValueError(f"The result has no register {REGISTER!r}, so it is not of this circuit.")
    if (*array.shape, array.num_bits) != settings.bases.shape:
        raise ValueError(
            f"The result has shape {array.shape} and {array.num_bits} bits, but "
            f"{len(settings.bases)} settings of {settings.bases.shape[1]} bits were sent."
        )
    return array.to_bool_array(order="little").view(np.uint8) ^ settings.flips[:, None]


def readout_qubits(template: QuantumCircuit) -> tuple[int, ...]:
    """The physical qubit behind each outcome, wherever layout and routing have put it."""
    source = {
        step.clbits[0]: template.find_bit(step.qubits[0]).index
        for step in template.get_instructions("measure")
    }
    return tuple(source[bit] for bit in outcome_register(template))


def outcome_register(template: QuantumCircuit) -> ClassicalRegister:
    return next(register for register in template.cregs if register.name == REGISTER)
