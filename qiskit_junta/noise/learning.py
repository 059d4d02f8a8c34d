"""``learn_noise``: the angles, the rates that they leave, and the result."""

import numpy as np

from ..common.checks import check_fraction
from ..common.errors import Name, OptionError
from ..data.clifford_layer import CliffordLayer
from ..data.noise_record import NoiseRecord, Twirl
from ..diagnose.gates import GateError
from ..diagnose.rotations import Rotation
from ..simulate.sampler import one_blas_thread
from ..stats.shares import NOISE
from .angles import find_angles
from .findings import Rate
from .model import LayerNoise
from .rates import Rates, find_rates, pulse_rates
from .spam import Ladder, spam_errors
from .terms import TermTable, listed, name_of, near_terms


def learn_noise(record: NoiseRecord, *, delta: float = 0.01) -> LayerNoise:
    """Find a layer's rotations and Pauli-Lindblad rates, on any one or two qubits.

    Args:
        record: From ``measure_noise``.
        delta: The chance that any term that is named is false.

    >>> from qiskit import QuantumCircuit
    >>> from qiskit_junta import measure_noise
    >>> layer, error = QuantumCircuit(4), QuantumCircuit(4)
    >>> _ = layer.cz(0, 1), error.rzz(0.01, 1, 3)
    >>> found = learn_noise(measure_noise(layer, 20_000, inject=error, seed=1))
    >>> [(each.label, each.qubits, round(each.angle, 3)) for each in found.rotations]
    [('ZZ', (1, 3), 0.01)]
    """
    delta, (ladder, reference) = check_fraction("delta", delta), _ladders(record)
    layer, spam = record.layer, spam_errors(ladder)
    near = near_terms(layer, record.provenance.get("couplers", ()))
    twirled = {rung: data for rung, data in ladder.items() if rung.twirl == Twirl.FULL}
    angles = rates = None
    with one_blas_thread():  # Sums then come out the same on any number of cores.
        modelled = TermTable.unseen(layer.num_qubits)
        if len(twirled) < len(ladder):
            angles = find_angles(layer, ladder, 1 - 2 * spam.value, near, delta)
            modelled = TermTable(angles.table.values * angles.modelled, angles.table.std_errors)
        if twirled:
            budget = delta if angles else delta / (1 - NOISE.angles)  # Their share is free then.
            rates = find_rates(layer, twirled, modelled, near, budget)
        pulses = _sparse_list(pulse_rates(layer, reference)) if reference else ()
    rotations = _named(Rotation, angles.table, angles.significant) if angles else ()
    misfits = {qubit for part in (angles, rates) if part for qubit in part.misfits}
    return LayerNoise(
        rotations=rotations,
        rates=_named(Rate, rates.table, rates.significant) if rates else (),
        gates=_gates(layer, rates, rotations) if rates else (),
        spam=spam,
        misfits=tuple(sorted(misfits)),
        saturated=rates.saturated if rates else (),
        unnamed_links=tuple(rates.unnamed) if rates else (),
        depths=record.depths,
        num_snapshots=len(record),
        delta=delta,
        provenance=record.provenance,
        _layer=layer,
        _angles=angles.table if angles else None,
        _rates=rates.table if rates else None,
        _model_angles=_sparse_list(modelled.values),
        _model_rates=_sparse_list(rates.model) if rates else (),
        _pulse_rates=pulses,
    )


def _ladders(record: NoiseRecord) -> tuple[Ladder, Ladder]:
    """The rungs of each twirl that has several: those with the layer, and those without."""
    if not isinstance(record, NoiseRecord):
        raise OptionError(
            f"A {type(record).__name__} has no ladder of depths. Get one from ",
            Name("measure_noise"),
            ". For one copy of a layer, use ",
            Name("compare"),
            ".",
        )
    rungs = record.rungs
    twirls = [rung.twirl for rung in rungs]
    ladder = {rung: record.shots_of(rung) for rung in rungs if twirls.count(rung.twirl) > 1}
    reference = {rung: ladder.pop(rung) for rung in list(ladder) if rung.twirl == Twirl.PULSES}
    if not ladder:
        raise OptionError(
            "The record has one depth, which cannot tell the layer's errors from those of "
            "preparation and readout. Collect the whole run of ",
            Name("measure_noise"),
            ". For one copy of a layer, use ",
            Name("compare"),
            ".",
        )
    return ladder, reference


def _named(kind: type, table: TermTable, significant: np.ndarray) -> tuple:
    """The significant terms, the largest first."""
    terms = sorted(listed(significant), key=lambda term: -abs(table.values[term]))
    return tuple(kind(*name_of(t), table[t].value, table[t].std_error) for t in terms)


def _sparse_list(values: np.ndarray) -> tuple[tuple[str, tuple[int, ...], float], ...]:
    return tuple((*name_of(term), float(values[term])) for term in listed(values != 0))


def _gates(
    layer: CliffordLayer, rates: Rates, rotations: tuple[Rotation, ...]
) -> tuple[GateError, ...]:
    errors = []
    for block, total in zip(layer.blocks, rates.infidelities, strict=True):
        kept = [1 - each.infidelity for each in rotations if set(each.qubits) & set(block.qubits)]
        numbers = total.value, total.std_error, 1 - np.prod(kept)
        errors.append(GateError(block.name, block.qubits, *map(float, numbers)))
    return tuple(sorted(errors, key=lambda error: 2 * error.std_error - error.infidelity))
