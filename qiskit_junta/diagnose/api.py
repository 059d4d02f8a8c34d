"""``compare`` and ``rotation_angle``."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from qiskit import QuantumCircuit

from ..common.checks import check_qubits
from ..common.errors import Option, OptionError
from ..data.labels import brief
from ..data.record import R, Record, expect
from ..data.records import ChannelShadow, Samples, Shadow
from ..learn.layers.cones import find_cones
from ..learn.models.arguments import check_search
from ..learn.models.report import Report
from ..measure.circuits import make_body
from ..measure.options import Qubits
from ..measure.plan import Ends
from ..paulis.kinds import kind_of
from ..paulis.table import LETTERS
from ..search.families import MINUTE
from ..search.steps import WorkBudget
from ..simulate.circuits import read_circuit
from ..stats.shares import COMPARISON
from .angle_drift import with_angle_drift
from .angles import Run
from .channels import channel_changes, channel_errors, usable_outputs
from .coherent import one_rotation
from .comparison import Comparison
from .differences import Differences
from .error_matrix import paulis_on
from .gates import sites_of
from .ideal import Ideal
from .rotations import Rotation
from .simulated import ideal_record, large_terms_of

if TYPE_CHECKING:
    from dask.distributed import Client
_DELTA = 0.01  # The chance that rotation_angle allows for a large error where there is none.
_SPARE_WORK = 1 / 40  # The part of max_work for terms on three or more qubits.


class _Question(NamedTuple):
    delta: float
    min_effect: float
    budget: WorkBudget
    executor: "Client | None"


def compare(
    record: Shadow | ChannelShadow | Samples,
    reference: QuantumCircuit | Shadow | ChannelShadow | Samples,
    *,
    circuit: QuantumCircuit | None = None,
    delta: float = 0.01,
    min_effect: float = 0.0,
    mixed: Qubits | str = (),
    max_work: float = MINUTE,
    executor: "Client | None" = None,
) -> Comparison:
    """Find how a record differs from an ideal circuit or from another record, and on which qubits.

    For a channel against a shallow circuit it also gives the coherent errors as rotations on any
    one or two qubits, and each gate's infidelity. For two records and their ``circuit``, it gives
    the changes in both.

    Args:
        record: The record of a state, of a channel or of samples.
        reference: The ideal circuit, or a record of the same kind on the same qubits.
        circuit: The ideal circuit of both, if the reference is a record.
        delta: The chance that anything is reported that is no real difference.
        min_effect: Terms that confidently differ by less than this do not enter the support.
        mixed: The circuit's qubits that start maximally mixed, as in ``measure_state``, besides
            those that the record remembers.
        max_work: The limit on operations. The default is about a minute on two cores.
        executor: A Dask client to spread the scans over; by default, all local cores.

    >>> from qiskit_junta import measure_channel
    >>> ideal = QuantumCircuit(20)
    >>> _ = ideal.cz(0, 1)
    >>> faulty = ideal.copy()
    >>> _ = faulty.rzz(0.3, 1, 17)
    >>> record = measure_channel(faulty, 20_000, inputs=range(20), outputs=range(20), seed=1)
    >>> (rotation,) = compare(record, ideal).rotations
    >>> rotation.label, rotation.qubits, round(rotation.angle, 1)
    ('ZZ', (1, 17), 0.3)
    """
    if not isinstance(record, Shadow | ChannelShadow | Samples):
        raise ValueError(
            f"compare takes a Shadow, ChannelShadow or Samples, not a {type(record).__name__}."
        )
    check_search(delta, min_effect, max_work)
    budget = WorkBudget(max_work, max_work * _SPARE_WORK)
    question = _Question(float(delta), min_effect, budget, executor)
    if isinstance(reference, QuantumCircuit):
        if circuit is not None:
            raise OptionError(
                Option("circuit"), " is for two records, but the reference is a circuit."
            )
        mixed = _all_mixed(record, reference, mixed)
        result = _with_circuit(record, reference, mixed, question)
        borrows = mixed or isinstance(record, ChannelShadow)
        return _with_borrowing_noted(result, reference) if borrows else result
    other = _aligned(reference, record)
    record = record.with_provenance(_with_other_places(record, other))
    if circuit is None:
        if tuple(mixed):
            raise OptionError(Option("mixed"), " is for a circuit, but the reference is a record.")
        return _two_records(record, other, question)
    if not isinstance(circuit, QuantumCircuit):
        raise ValueError(f"circuit must be a QuantumCircuit, not a {type(circuit).__name__}.")
    return _with_circuit(record, circuit, _all_mixed(record, circuit, mixed), question, other)


def rotation_angle(
    record: ChannelShadow, circuit: QuantumCircuit, label: str, qubits: Iterable[int]
) -> Rotation:
    """Estimate one rotation after the ideal circuit, whether it is significant or not.

    Args:
        record: The record of a channel.
        circuit: The ideal circuit.
        label: One or two of X, Y and Z: ``label[i]`` acts on ``qubits[i]``.
        qubits: The outputs that it acts on.

    >>> from qiskit_junta import measure_channel
    >>> faulty = QuantumCircuit(2)
    >>> _ = faulty.rzx(0.2, 0, 1)
    >>> record = measure_channel(faulty, 20_000, inputs=[0, 1], outputs=[0, 1], seed=1)
    >>> round(rotation_angle(record, QuantumCircuit(2), "ZX", [0, 1]).angle, 1)
    0.2
    """
    record, qubits = expect(record, ChannelShadow), check_qubits("qubits", qubits)
    if not (isinstance(label, str) and set(label) <= set(LETTERS) and 0 < len(label) <= 2):
        raise ValueError(f"label must be one or two of X, Y and Z, not {label!r}.")
    if len(label) != len(qubits):
        raise ValueError(f"The label {label!r} needs {len(label)} qubits, not {len(qubits)}.")
    ideal = Ideal.of(circuit, Ends(record.inputs, record.outputs))
    usable = usable_outputs(ideal, record)
    if not set(qubits) <= set(usable):
        raise ValueError(
            f"Qubits {brief(sorted(set(qubits) - set(usable)))} have no angles. Those that do are "
            f"the live outputs that depend on inputs alone: {brief(usable)}."
        )
    generator = tuple(sorted(zip(qubits, map(LETTERS.index, label), strict=True)))
    sites = [site for site in sites_of(ideal, usable) if not set(site).isdisjoint(qubits)]
    return one_rotation(Run(record, ideal), generator, sorted(set().union(*sites)), _DELTA)


def _all_mixed(record: Record, circuit: QuantumCircuit, mixed: Qubits | str) -> list[int]:
    """The qubits that the user names as mixed, and those of the circuit that the record does."""
    inputs = record.qubits[: record.num_inputs]
    outputs = record.qubits[record.num_inputs :] if inputs else None
    body, _ = make_body(circuit, outputs, mixed, inputs or None)
    width = len(read_circuit(circuit).start)
    remembered = {qubit for qubit in record.design.mixed if qubit < width}
    return sorted(remembered.difference(inputs).union(body.mixed_labels))


def _two_records(record: Record, other: Record, question: _Question) -> Comparison:
    differences = _differences(record, other, question)
    if isinstance(record, ChannelShadow):
        for side in (record, other):
            cones = find_cones(side, question.delta, question.budget.spare, question.executor)
            differences.consider(cones.hits.paulis)
    return _finish(record, differences, question, "record")


def _with_circuit(
    record: R, circuit: QuantumCircuit, mixed: Qubits, question: _Question, other: R | None = None
) -> Comparison:
    """Against the circuit; or against another record of it."""
    if isinstance(record, ChannelShadow):
        ideal = Ideal.of(circuit, Ends(record.inputs, record.outputs), mixed)
        earlier = None if other is None else expect(other, ChannelShadow)
        return _channel(record, ideal, question, earlier)
    assert isinstance(record, Shadow | Samples)
    differences = _differences(record, other or ideal_record(record, circuit, mixed), question)
    differences.consider_large(large_terms_of(record, circuit, mixed))
    return _finish(record, differences, question, "record" if other else "circuit")


def _channel(
    record: ChannelShadow, ideal: Ideal, question: _Question, other: ChannelShadow | None
) -> Comparison:
    delta, min_effect, budget, _ = question
    of_terms = question._replace(delta=COMPARISON.terms * delta)
    differences = _differences(record, other or ideal, of_terms)
    if other:
        found, gates = channel_changes(record, other, ideal, delta, budget)
    else:
        found, gates = channel_errors(record, ideal, delta, budget)

    places = {gate.qubits for gate in gates} | {(qubit,) for qubit in record.outputs}
    paulis = {pauli for place in places for pauli in paulis_on(place)[1:]}
    differences.consider_large(ideal.strong_terms(sorted(paulis)))
    if not ideal.has_ancillas:  # A heavier term can then only grow at the expense of these.
        budget.spare = 0
    result = _finish(record, differences, question, "record" if other else "circuit")
    rotations = sorted(found.rotations, key=lambda rotation: -abs(rotation.angle))
    turned = {qubit for r in rotations if abs(r.angle) >= min_effect for qubit in r.qubits}
    report, run = result._report, Run(record, ideal)
    consistency = with_angle_drift(report.consistency, run, rotations, delta)
    return replace(
        result,
        _report=replace(report, consistency=consistency),
        support=tuple(sorted(turned.union(result.support))),
        alternatives=tuple(pair for pair in result.alternatives if turned.isdisjoint(pair)),
        rotations=tuple(rotations),
        pulse_errors=tuple(r for r in rotations if r in found.pulse_errors),
        unresolved=tuple(sorted(found.unresolved)),
        gates=tuple(gates),
        angle_resolution=found.resolution if gates else None,
        open_outputs=tuple(sorted(set(record.outputs) - set(ideal.unitary_outputs))),
    )


def _with_borrowing_noted(result: Comparison, reference: QuantumCircuit) -> Comparison:
    """A difference may come from a gate so wide that the transpiler builds it with ancillas."""
    steps = read_circuit(reference).circuit.data
    widths = (len(step.qubits) for step in steps if not step.is_directive())
    if not result.support or max(widths, default=0) <= 3:
        return result
    provenance = {**result._report.provenance, "reference_borrows": True}
    return replace(result, _report=replace(result._report, provenance=provenance))


def _with_other_places(record: Record, reference: Record) -> dict[str, object]:
    """The record's provenance, with the qubits that the reference had elsewhere on the device."""
    ours, theirs = (side.provenance.get("physical_qubits") or () for side in (record, reference))
    places = zip(record.qubits, ours, theirs, strict=False)
    moved = sorted({qubit for qubit, here, there in places if here != there})
    return record.provenance | ({"reference_moved": brief(moved)} if moved else {})


def _differences(record: Record, reference: Record | Ideal, question: _Question) -> Differences:
    differences = Differences(record, reference, *question)
    if len(differences.dead) == record.num_qubits - record.num_inputs:
        raise ValueError(
            "There is nothing to compare: the readout calibration shows no signal on any qubit."
        )
    return differences


def _finish(
    record: Record,
    differences: Differences,
    question: _Question,
    against: str,
) -> Comparison:
    """Search the terms by rising weight, and make the result."""
    differences.search.run(differences)
    found = differences.findings()
    report = Report.of(
        record,
        num_groups=record.num_groups,
        delta=question.delta,
        min_effect=float(question.min_effect),
        checked_weight=found.checked_weight,
        complete=found.checked_weight >= min(2, record.num_qubits - len(differences.dead)),
    )
    return Comparison(
        _report=replace(report, dead_qubits=found.terms.dead_qubits),
        support=found.cover.qubits,
        alternatives=found.cover.alternatives,
        terms=found.terms,
        small_terms=found.small_terms,
        resolution=found.resolution,
        num_untested=found.num_untested,
        against=against,
        noun=kind_of(record).noun,
        calibrated=record.calibration is not None,
    )


def _aligned(reference: object, record: R) -> R:
    """A reference record, with its columns in the record's order."""
    if not isinstance(reference, type(record)):
        raise ValueError(
            f"The reference must be a QuantumCircuit or another {type(record).__name__}, "
            f"not a {type(reference).__name__}."
        )
    if not record.has_qubits_of(reference):
        raise ValueError(
            f"The records cover different qubits: {record} and {reference}. "
            "Keep those that they share with select."
        )
    return reference.ordered_like(record)
