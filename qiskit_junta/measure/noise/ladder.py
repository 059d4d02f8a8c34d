"""Which depths to run, and how many settings each gets."""

from collections.abc import Iterable

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit.transpiler import Target
from qiskit_aer.noise import NoiseModel

from ...common.checks import check_count
from ...common.errors import Name, OptionError
from ...data.clifford_layer import CliffordLayer
from ...data.noise_record import Rung, Twirl
from ...simulate import Declined, Task
from ...simulate.noise import Noise
from ...simulate.repeated.sites import copy_steps, error_sites
from ..devices.aer import AerDevice
from ..devices.base import Device
from ..template import Body
from ..timing import seconds_of

# How each kind of experiment shares its shots. Most of a device's angles are about its own axes.
KINDS = {
    "both": {Twirl.FULL: 0.35, Twirl.OWN_AXES: 0.48, Twirl.RANDOM_AXES: 0.12, Twirl.PULSES: 0.05},
    "stochastic": {Twirl.FULL: 1.0},
    "coherent": {Twirl.OWN_AXES: 0.8, Twirl.RANDOM_AXES: 0.2},
}
_MAX_DEPTH, _MAX_DEFAULT_DEPTH = 4096, 128
_STEP = 4  # from one depth to the next: an angle from one still tells the whole turns of the next
# Depth times a typical gate's decay, at the deepest rung. A shot at decay x tells an angle in
# proportion to x^2 exp(-2x), and the noisier gates lie beyond the peak at 1. A rate between two
# gates is seen through both their decays, so the full twirl goes half as deep.
_DEEPEST_DECAY = dict.fromkeys(Twirl, 0.7) | {Twirl.FULL: 0.35}
_UNKNOWN_DECAY = 0.01  # of a copy, on a device that states no errors
# The shots of depth 0, and of any, over the deepest's. Broken gates show only at the shallow ones.
_ZERO_WEIGHT, _LEAST_WEIGHT = 0.2, _STEP**-2


def checked_depths(depths: Iterable[int], period: int) -> list[int]:
    """A user's depths, ascending."""
    if not isinstance(depths, Iterable):
        raise OptionError(Name("depths"), f" must be a list such as [0, 4, 32], not {depths!r}.")
    distinct = sorted({check_count("Each of depths", depth, least=0) for depth in depths})
    if len(distinct) < 2:
        raise OptionError(
            Name("depths"),
            " must hold two or more, to tell the layer's errors from those of preparation and "
            "readout. For one copy, use measure_channel and compare.",
        )
    wrong = [depth for depth in distinct if depth % period or depth > _MAX_DEPTH]
    if wrong:
        raise OptionError(
            Name("depths"),
            f" holds {wrong[0]}. Each must be at most {_MAX_DEPTH:,}, and a multiple of {period}: "
            "the number of copies that make the identity.",
        )
    return distinct


def default_depths(decay: float, period: int, twirl: Twirl) -> list[int]:
    """From where a typical gate has lost much of its signal, down to one period for broken gates.

    >>> default_depths(0.01, 2, Twirl.OWN_AXES)
    [0, 2, 4, 18, 70]
    """
    deepest = _DEEPEST_DECAY[twirl] / max(decay, _DEEPEST_DECAY[twirl] / _MAX_DEFAULT_DEPTH)
    periods = [max(round(deepest / period), 2)]
    while periods[-1] > 1:
        periods.append(max(round(periods[-1] / _STEP + 0.25), 1))
    return [0, *(period * count for count in reversed(periods))]


def share_settings(kind: str, ladders: dict[Twirl, list[int]], settings: int) -> dict[Rung, int]:
    """Each rung's number of settings, the deepest first. Shares grow with the depth."""
    shares = {}
    for twirl, share in KINDS[kind].items():
        depths = ladders[twirl]
        if twirl == Twirl.PULSES:  # They lose less than a layer does, so the two ends are enough.
            depths = [depths[0], depths[-1]]
        weights = np.array([depth / depths[-1] or _ZERO_WEIGHT for depth in depths])
        weights = weights.clip(_LEAST_WEIGHT)
        for depth, weight in zip(depths, weights / weights.sum(), strict=True):
            shares[Rung(depth, int(twirl))] = share * weight
    shares = {rung: shares[rung] for rung in sorted(shares, key=lambda rung: -rung.depth)}
    if settings < len(shares):
        raise ValueError(
            f"{settings:,} settings cannot cover the {len(shares)} circuits of this experiment. "
            "Take more shots, or fewer shots_per_setting."
        )
    ends = np.round(np.cumsum([0, *shares.values()]) * (settings - len(shares))).astype(int)
    return dict(zip(shares, (np.diff(ends) + 1).tolist(), strict=True))


def typical_decay(device: Device, body: Body, layer: CliffordLayer) -> float:
    """The median gate's loss of signal in one copy. Without gates, the median qubit's."""
    noise = device.noise if isinstance(device, AerDevice) else None
    if device.target is not None:
        decays = _stated_decays(body, layer, device.target)
    elif noise is not None:
        decays = _simulated_decays(body.circuit, body, layer, noise)
    else:
        decays = np.full(layer.num_qubits, _UNKNOWN_DECAY * device.noisy)
    if body.inject is not None:
        idle = layer.without_gates()
        decays += _simulated_decays(body.inject, body, idle, NoiseModel())
    in_gates = layer.partners != np.arange(layer.num_qubits)
    return float(np.median(decays[in_gates] if in_gates.any() else decays))


def _stated_decays(body: Body, layer: CliffordLayer, target: Target) -> np.ndarray:
    """By qubit. A gate's average infidelity r is a decay of r D / (D - 1), in D dimensions."""
    circuit, decays = body.circuit, np.zeros(body.circuit.num_qubits)
    for step in circuit.data:
        wires = tuple(circuit.find_bit(qubit).index for qubit in step.qubits)
        properties = target.get(step.name, {}).get(wires)
        decays[list(wires)] += (getattr(properties, "error", None) or 0) / (1 - 0.5 ** len(wires))
    qubits, seconds = target.qubit_properties, seconds_of(circuit, target)
    lifetimes = [(qubits and qubits[wire] and qubits[wire].t2) or np.inf for wire in body.measured]
    return decays[list(body.measured)] + seconds / np.array(lifetimes)


def _simulated_decays(
    circuit: QuantumCircuit, body: Body, layer: CliffordLayer, model: NoiseModel
) -> np.ndarray:
    """By qubit: the mean loss of X, Y and Z there."""
    try:
        steps = copy_steps(Task(circuit, body.inputs, body.measured), Noise(model))
    except Declined:
        return np.full(layer.num_qubits, _UNKNOWN_DECAY)
    decays = np.zeros(layer.num_qubits)
    for site, matrix in error_sites(steps, layer).items():
        for place, qubit in enumerate(site):
            decays[qubit] += 1 - matrix.diagonal()[np.arange(1, 4) * 4**place].mean()
    return decays
