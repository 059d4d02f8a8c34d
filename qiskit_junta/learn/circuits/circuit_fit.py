"""Fitting the parameters of a user's circuit to a record."""

import itertools
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from qiskit.circuit import Parameter, QuantumCircuit

from ...common.randomness import fixed_rng
from ...data.record import Record, expect
from ...data.records import ChannelShadow, Shadow
from ...paulis.table import PauliTable
from ...stats.estimate import Estimate
from ...tally.consistency import data_rows
from ...tally.readout import dead_qubits
from ..models.report_wording import dead_rows
from .ansatz import Ansatz
from .fitted_circuit import FittedCircuit
from .gate_noise import with_gate_noise
from .gauss_newton import Prior, Squares, minimise
from .loss import fit_with_losses, kept_signal
from .observations import Observations, split
from .standing_out import standing_out, with_standing_out
from .starts import best_start
from .term_fit import squares_of
from .term_model import distinct, least_useful
from .verdict import Verdict, without_dead

Initial = Mapping[Parameter, float] | Mapping[str, float] | ArrayLike

MAX_PARAMETERS = 5000
"""Each step of the fit factors a dense matrix of this size, and the losses'."""

_DELTA = 0.01  # The other learners' default, for the check that the shots are one experiment.
_MOST_IMAGES = 16  # Of each Pauli on a qubit that starts in 0.


def fit_circuit(
    record: Shadow | ChannelShadow, ansatz: QuantumCircuit, *, initial: Initial | None = None
) -> FittedCircuit:
    """Fit a shallow circuit's parameters, with error bars, and check it on held-out shots.

    Incoherent loss at the gates and at the ends is fitted too, so that it does not bend the angles.

    Args:
        record: From ``measure_state`` or ``measure_channel``, on some or all of the qubits.
        ansatz: A circuit with at most 5,000 ``Parameter``s, which gates may share or take in
            expressions. Its qubits are numbered as the record's are.
        initial: A value for each parameter: by ``Parameter``, by name, or as a list in the order of
            ``ansatz.parameters``. The fit then goes to the nearest minimum. By default it tries
            many starts, and gives any one of the sets of values that make the same circuit.

    Raises:
        ValueError: If the ansatz is too deep: one Pauli spreads over more than 65,536.

    >>> from qiskit_junta import measure_state
    >>> angle, ansatz = Parameter("angle"), QuantumCircuit(2)
    >>> _ = ansatz.ry(angle, 0), ansatz.cx(0, 1)
    >>> shadow = measure_state(ansatz.assign_parameters([0.7]), 20_000, seed=1)
    >>> round(fit_circuit(shadow, ansatz).parameters[angle].value, 1)
    0.7
    """
    given = record if isinstance(record, ChannelShadow) else expect(record, Shadow)
    live = without_dead(given)
    circuit = Ansatz.of(ansatz, live)
    count = len(circuit.parameters)
    if not 0 < count <= MAX_PARAMETERS:
        raise ValueError(
            f"The ansatz must have 1 to {MAX_PARAMETERS:,} parameters, not {count:,}. For a "
            "circuit without any, use compare. Fit a wider one in parts, on selected qubits."
        )
    start = None if initial is None else _values_of(initial, circuit)
    seen = standing_out(split(live)[0])
    lossless = _lossless_minimum(live, circuit, seen, start)

    terms, picked = with_standing_out(_terms_near(circuit, lossless.centres, len(live)), seen)
    observations = Observations.of(live, terms)
    noisy, noise = with_gate_noise(circuit.model, first=len(circuit.angles))
    predict = replace(circuit, model=noisy).predictor(terms)
    fit = fit_with_losses(observations, predict, lossless, picked, noise)
    values = fit.parameters[:count]
    ideal = circuit.model.values(terms, circuit.angles_at(values)[0])
    kept = kept_signal(terms, observations.whole, ideal, live.num_qubits)[live.num_inputs :]
    outputs = live.qubits[live.num_inputs :]
    notes = (*data_rows(live, _DELTA, terms[~picked]), *dead_rows(dead_qubits(given)))
    return FittedCircuit(
        ansatz.copy(),
        Estimate(values, np.where(fit.unfixed_among(count), np.inf, fit.std_errors[:count])),
        Verdict(fit.check, outputs, tuple(kept.tolist()), len(live), notes),
    )


def _values_of(initial: Initial, circuit: Ansatz) -> np.ndarray:
    names = [parameter.name for parameter in circuit.parameters]
    if isinstance(initial, Mapping):
        by_name = {getattr(key, "name", key): value for key, value in initial.items()}
        if odd := sorted(set(names) ^ set(by_name), key=str):
            raise ValueError(f"{odd[0]!r} is in only one of initial and the ansatz's parameters.")
        initial = [by_name[name] for name in names]
    values = np.asarray(initial)
    if values.shape != (len(names),) or values.dtype.kind not in "iuf":
        raise ValueError(f"initial must hold one real number for each of {len(names)} parameters.")
    return values.astype(float)


def _lossless_minimum(
    record: Record, circuit: Ansatz, seen: PauliTable, start: np.ndarray | None
) -> Prior:
    """The best parameters on the training shots, and the change in each that makes a half turn."""
    count, rng = len(circuit.parameters), fixed_rng("generic angles")
    centres = np.zeros(count) if start is None else start
    if not circuit.is_defined_at(centres):
        raise ValueError(
            "An angle of the ansatz, or its derivative, is no finite real number at the start. "
            "Give other initial values."
        )
    widths = circuit.half_turns(centres if start is not None else rng.uniform(0.5, 1, count))
    generic = rng.normal(centres, widths, (2 if start is None else 0, count))
    points = [*filter(circuit.is_defined_at, generic), centres]
    useful = distinct([_terms_near(circuit, point, len(record)) for point in points])

    def squares(terms: PauliTable) -> Squares:
        counts = Observations.of(record, terms).training
        return squares_of(counts, circuit.predictor(terms), centres, widths)

    if start is None:
        best = best_start(squares(useful), circuit.predictor, useful, record.num_inputs)
        start = circuit.wrapped(best)
    return Prior(minimise(squares(distinct([useful, seen])), start).parameters, widths)


def _terms_near(circuit: Ansatz, point: np.ndarray, shots: int) -> PauliTable:
    """The terms that tell most about the parameters, if they are near this point."""
    model, angles, least = circuit.model, circuit.angles_at(point)[0], least_useful(shots)
    singles = PauliTable.singles(len(model.inputs) + np.arange(len(model.outputs)))
    model.values(singles, angles)  # Without derivatives, a circuit too deep is refused quickly.
    tables = [model.terms(angles, least), singles]
    if model.zeros:
        pairs = _neighbouring_pairs(circuit)
        tables += [pairs, model.terms(angles, least, pairs)]
        tables += [model.images_of_zeros(angles, least, _MOST_IMAGES)]
    return distinct(tables)


def _neighbouring_pairs(circuit: Ansatz) -> PauliTable:
    """The Paulis on two outputs that share a gate."""
    model = circuit.model
    column = {wire: place for place, wire in enumerate(model.outputs, len(model.inputs))}
    sharing = (
        sorted(column[wire] for wire in step.wires if wire in column) for step in model.steps
    )
    pairs = sorted({pair for columns in sharing for pair in itertools.combinations(columns, 2)})
    return PauliTable.on_pairs(pairs)
