"""From a record to a circuit that can be run."""

import numpy as np
from threadpoolctl import threadpool_limits

from ...common.checks import check_count
from ...common.errors import Name, OptionError
from ...data.labels import brief
from ...data.record import Record, expect
from ...data.records import ChannelShadow, Shadow
from ...search.families import MINUTE
from ...tally.consistency import summary_check
from ...tally.readout import check_alive
from ..circuits.observations import split
from ..models.arguments import check_search
from .candidate import Candidate
from .channels import MAX_DEPTH, learn_unitary
from .learned_circuit import LearnedCircuit, LocalFidelity
from .states import learn_preparation


def learn_circuit(
    record: Shadow | ChannelShadow,
    *,
    depth: int | None = None,
    delta: float = 0.01,
    max_work: float = MINUTE / 10,
) -> LearnedCircuit:
    """Learn a shallow circuit from its record, with no layout given.

    A channel's record gives two layers of any gates on any pairs, or a shallow Clifford circuit
    exactly. A state's gives a circuit that prepares it, if it is a stabilizer state with light
    generators, a product of clusters of up to 8 qubits, or a product of both.

    Args:
        record: From ``measure_state``, or from ``measure_channel`` with the same qubits as inputs
            and as outputs.
        depth: For a channel, the most layers of two-qubit gates, up to 3; by default 2. A Clifford
            circuit gets as many as it needs, unless you give 1 or 2. Three layers of generic gates
            are seldom found.
        delta: The chance that a right circuit is said to miss a term.
        max_work: The limit on operations in the search for terms. The default is about six seconds
            on two cores.

    >>> from qiskit import QuantumCircuit
    >>> from qiskit_junta import measure_channel
    >>> hidden = QuantumCircuit(10)
    >>> _ = hidden.cx(7, 2), hidden.rzz(0.8, 2, 5)
    >>> record = measure_channel(hidden, 20_000, inputs=range(10), outputs=range(10), seed=1)
    >>> learned = learn_circuit(record)
    >>> learned.passed, learned.layers
    (True, (((2, 7),), ((2, 5),)))
    """
    record = record if isinstance(record, ChannelShadow) else expect(record, Shadow)
    check_search(delta, 0, max_work)
    _check_depth(depth, record)
    check_alive(record, np.arange(record.num_qubits))
    qubits, labelled = _ascending(record)
    numbers = [*range(len(qubits))] * (2 if record.num_inputs else 1)
    numbered = labelled.changed(labelled.planes, len(record), qubits=numbers)
    # Small matrices: BLAS threads cost more than they gain, and would change the rounding.
    with threadpool_limits(1):
        if record.num_inputs:
            best = learn_unitary(numbered, depth, delta, max_work)
        else:
            best = learn_preparation(numbered, delta, max_work)
    return LearnedCircuit(
        circuit=best.circuit,
        qubits=qubits,
        form=best.form,
        fidelity=best.fidelities.whole,
        parts=_parts(best, qubits),
        missed=tuple(qubits[index] for index in sorted(best.missed)),
        typical_error=best.typical_error,
        complete=best.complete,
        num_snapshots=len(record),
        num_held_out=len(split(record)[1]),
        provenance=record.provenance,
        consistency=summary_check(labelled, delta, best.fidelities.terms),
    )


def _check_depth(depth: int | None, record: Record) -> None:
    if depth is None:
        return
    if not record.num_inputs:
        raise OptionError(Name("depth"), " is for a channel's record, and this is a state's.")
    if check_count("depth", depth) > MAX_DEPTH:
        raise OptionError(
            Name("depth"),
            f" is {depth}, above the limit of {MAX_DEPTH}. Measure fewer layers at a time.",
        )


def _ascending(record: Shadow | ChannelShadow) -> tuple[tuple[int, ...], Record]:
    """The qubits, ascending, and the record with its columns in that order."""
    qubits = tuple(sorted(set(record.qubits)))
    if isinstance(record, ChannelShadow):
        if one_sided := set(record.inputs) ^ set(record.outputs):
            raise ValueError(
                "A circuit needs every qubit both as an input and as an output, but qubits "
                f"{brief(sorted(one_sided))} are only one of them. Measure all, or use learn_layer."
            )
        return qubits, record.select(inputs=qubits, outputs=qubits)
    return qubits, record.select(qubits)


def _parts(best: Candidate, qubits: tuple[int, ...]) -> tuple[LocalFidelity, ...]:
    found = best.fidelities
    statuses = np.select([found.confirmed, found.refuted], ["confirmed", "refuted"], "undecided")
    return tuple(
        LocalFidelity(tuple(qubits[i] for i in part), local.value, local.std_error, status)
        for part, local, status in zip(found.qubits, found.local, statuses.tolist(), strict=True)
    )
