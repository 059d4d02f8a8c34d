"""The infidelity of each gate of a layer, and of each qubit that is in no gate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..data.record import Record
from ..io.results import Stored
from ..stats.estimate import Estimate
from .error_matrix import Entry, ErrorMatrix, paulis_on
from .ideal import Ideal
from .rotations import Rotation

Site = tuple[int, ...]
"""The qubits of a gate, ascending."""

LARGE_LOSS = 0.05
"""An infidelity from which an error is no small one: that of a rotation by 0.45 rad."""

_SITES_A_BATCH = 16  # At most a million terms, for gates on two qubits.
_PULSES = 4  # The sx pulses that prepare and measure a qubit.


@dataclass(frozen=True, repr=False)
class GateError(Stored):
    """How far some qubits are from ideal after the circuit, or how much that has changed.

    A calibration divides out errors of readout, and flips in preparation with them. Without one,
    both are included. Errors of the pulses that prepare and measure the qubits always are.

    Attributes:
        name: The gate's name, or "qubit" for one that is in no gate on several qubits.
        qubits: Ascending.
        infidelity: 1 minus the process fidelity. It is unbiased, so noise can make it negative.
        std_error: Its standard error.
        coherent: The part of it that the reported rotations account for.
        pulses: The most of it that bad one-qubit pulses would explain, where rotations point to
            them: each of a qubit's four pulses may be as far off as those rotations.
    """

    name: str
    qubits: tuple[int, ...]
    infidelity: float
    std_error: float
    coherent: float
    pulses: float = 0.0

    stored_fields = ("name", "qubits", "infidelity", "std_error", "coherent", "pulses")

    @property
    def incoherent(self) -> float:
        """The rest of the infidelity: noise, and rotations that are too small to show."""
        return self.infidelity - self.coherent

    @property
    def own(self) -> float:
        """The infidelity that pulses would not explain. Gates are ranked by it."""
        return self.infidelity - self.pulses

    @property
    def place(self) -> str:
        """Such as ``cz 3, 4`` or ``qubit 7``."""
        return f"{self.name} {', '.join(map(str, self.qubits))}"

    def __repr__(self) -> str:
        text = f"{self.place}: infidelity {self.infidelity:.4f} +- {self.std_error:.4f}"
        return f"{text} ({self.coherent:.4f} coherent)" if self.coherent else text


def sites_of(ideal: Ideal, qubits: Sequence[int]) -> dict[Site, str]:
    """These outputs, split into the circuit's last gates and single qubits, with their names."""
    gates = {site: name for site, name in ideal.last_gates.items() if set(site) <= set(qubits)}
    in_gates = set().union(*gates)
    return gates | {(qubit,): "qubit" for qubit in qubits if qubit not in in_gates}


def infidelities(record: Record, ideal: Ideal, sites: Sequence[Site]) -> Estimate:
    """Each site's process infidelity: 1 minus the mean of the error matrix's diagonal."""
    starts = range(0, len(sites), _SITES_A_BATCH)
    parts = [_infidelities(record, ideal, sites[s : s + _SITES_A_BATCH]) for s in starts]
    values = np.concatenate([[], *(part.value for part in parts)])
    return Estimate(values, np.concatenate([[], *(part.std_error for part in parts)]))


def _infidelities(record: Record, ideal: Ideal, sites: Sequence[Site]) -> Estimate:
    sizes = np.array([4 ** len(site) for site in sites])
    entries = [Entry(pauli, pauli) for site in sites for pauli in paulis_on(site)[1:]]
    owners = np.repeat(np.arange(len(sites)), sizes - 1)
    means = ErrorMatrix(record, ideal, entries).sums(owners, 1 / sizes[owners], centred=True)
    return Estimate(1 - 1 / sizes - means.value, means.std_error)


def large_losses(record: Record, ideal: Ideal, qubits: Sequence[int]) -> dict[int, float]:
    """The outputs whose own infidelity is surely above ``LARGE_LOSS``, with it, the worst first."""
    losses = infidelities(record, ideal, [(qubit,) for qubit in qubits])
    least = losses.value - 2 * losses.std_error
    return {qubits[i]: losses.value[i] for i in np.argsort(-least) if least[i] > LARGE_LOSS}


def gate_errors(
    record: Record,
    ideal: Ideal,
    corrected: Ideal,
    sites: dict[Site, str],
    rotations: Sequence[Rotation],
    pulse_errors: Sequence[Rotation] = (),
) -> list[GateError]:
    """The sites' errors, the worst first.

    Args:
        record: The record.
        ideal: The ideal circuit.
        corrected: The same, followed by the large coherent errors that were found.
        sites: Each site's name.
        rotations: Those that remain after ``corrected``.
        pulse_errors: Those of them that pulses would explain.
    """
    total = infidelities(record, ideal, list(sites))
    left = total if corrected is ideal else infidelities(record, corrected, list(sites))
    errors = []
    for index, (site, name) in enumerate(sites.items()):
        kept = np.prod([1 - r.infidelity for r in rotations if not set(site).isdisjoint(r.qubits)])
        coherent = total.value[index] - left.value[index] + 1 - kept
        pulses = _PULSES * sum(r.infidelity for r in pulse_errors if set(site) & set(r.qubits))
        pulses = min(pulses, max(total.value[index], 0))
        numbers = total.value[index], total.std_error[index], coherent, pulses
        errors.append(GateError(name, site, *map(float, numbers)))
    return _ranked(errors)


def gate_changes(now: Sequence[GateError], before: Sequence[GateError]) -> list[GateError]:
    """Each site's error less its error in an independent record, the largest rise first."""
    earlier = {gate.qubits: gate for gate in before}

    def change(gate: GateError, old: GateError) -> GateError:
        return replace(
            gate,
            infidelity=gate.infidelity - old.infidelity,
            std_error=math.hypot(gate.std_error, old.std_error),
            coherent=gate.coherent - old.coherent,
            pulses=gate.pulses - old.pulses,
        )

    return _ranked([change(gate, earlier[gate.qubits]) for gate in now])


def _ranked(errors: Sequence[GateError]) -> list[GateError]:
    """By the lower end of the error bar, so that a barely measured gate does not lead by chance.

    A gate whose whole loss is down to pulses comes last.
    """
    return sorted(errors, key=lambda e: (bool(e.pulses and not e.own), 2 * e.std_error - e.own))
