"""The fidelity of a state or a channel, by whichever route its record allows."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ...common.checks import check_choice
from ...common.errors import Name, Option, OptionError
from ...data.labels import places
from ...data.record import expect
from ...data.records import ChannelShadow, PauliRecord, Shadow
from ...paulis.table import QUBITS
from ...stats.estimate import Estimate
from ...tally.readout import check_alive
from ...tally.twirl import ungrouped
from ..expectation.dense import dense_estimates
from ..expectation.term_estimates import TermEstimates
from .base import MAX_TERMS, Terms
from .planned import planned_fidelity, uses_plan
from .targets import PLAN_NAME, place

_MAX_WORK = 2**41  # Paulis times snapshots, for a sum term by term: some minutes.


def fidelity(
    record: Shadow | ChannelShadow,
    target: Any,
    qubits: Iterable[int] | None = None,
    *,
    method: str = "auto",
) -> Estimate:
    """<target| rho |target> for a pure target, or a channel's process fidelity with a unitary.

    The estimate is unbiased, so it can pass 1. A record of any plan serves for a narrow target;
    for a wide one, measure with ``fidelity_plan(target)``.

    Args:
        record: The record of a state or of a channel.
        target: For a state: a circuit, ``Statevector``, ``DensityMatrix``, ``StabilizerState`` or
            array. For a channel: a circuit, gate, ``Clifford``, ``Operator`` or matrix.
        qubits: The qubit for each of the target's, by default all of the record's in ascending
            order. For a channel they are outputs, and those that are not also inputs start in 0.
        method: ``"auto"`` follows the plan in the record's design. ``"planned"`` says that
            ``fidelity_plan(target)`` drew the bases, for a record that you put together yourself.
            ``"matched"`` and ``"paper"`` sum the target's Paulis, as ``expectation`` does.

    >>> fidelity(Shadow([[2]] * 100, [[1]] * 100), [0, 1]).value
    1.0
    """
    record = record if isinstance(record, ChannelShadow) else expect(record, Shadow)
    check_choice("method", method, ("auto", "planned", "matched", "paper"))
    inputs, outputs = record.qubits[: record.num_inputs], record.qubits[record.num_inputs :]
    placed = place(target, qubits, inputs, outputs)
    measured = places("outputs" if inputs else "qubits", placed.outputs, outputs)
    columns = places("inputs", placed.inputs, inputs) + [len(inputs) + c for c in measured]
    record = record.select_columns(columns)
    check_alive(record, np.arange(record.num_qubits))

    plan = record.design.plan
    is_planned = str(plan).startswith(PLAN_NAME) and plan == placed.plan_description
    if (method == "planned" or (method == "auto" and is_planned)) and uses_plan(placed.target):
        return planned_fidelity(record, placed.target)
    terms = placed.target.terms()
    if terms is None or len(terms.values) * len(record) > _MAX_WORK:
        count = f"more than {MAX_TERMS:,}" if terms is None else f"{len(terms.values):,}"
        raise _needs_plan(f"The target holds {count} Paulis, too many to take one by one", plan)
    if method in ("matched", "paper"):
        return _sum_of_terms(record, terms, method)
    # Only bases that are independent from qubit to qubit may leave a term without a match.
    is_uniform = plan is None and record.design.is_uniform(range(record.num_qubits))
    is_random = is_uniform or record.design.is_stated_random
    try:
        return _sum_of_terms(record, terms, "auto" if is_random else "matched")
    except ValueError as error:
        cause = "The target has terms that no snapshot matches, and the bases are not random ones"
        raise _needs_plan(cause, plan) from error


def _sum_of_terms(record: PauliRecord, terms: Terms, method: str) -> Estimate:
    if method != "paper":  # Its estimator needs to know which shots share their bases.
        record = ungrouped(record)
    columns = list(range(record.num_qubits))
    if len(columns) <= QUBITS.max_dense:
        estimates = dense_estimates(record, columns, method, terms.paulis.to_indices(columns))
    else:
        estimates = TermEstimates(record, terms.paulis, method)
    coefficients = terms.values / 2 ** len(columns)
    error = estimates.sum_error(slice(None), coefficients, span=1)
    return Estimate(
        float(coefficients @ estimates.values),
        error,
        *estimates.ranges(coefficients).sum(axis=1).tolist(),
    )


def _needs_plan(cause: str, plan: object) -> OptionError:
    if str(plan).startswith(PLAN_NAME):
        origin = "Its plan was for another target or other qubits."
    elif plan is not None:
        origin = f"Its plan was: {plan}."
    else:
        origin = "Its design names no plan, and a mask or a list of shots drops the name."
    return OptionError(
        f"{cause}, so the record must come from ",
        Name("fidelity_plan"),
        f" for this target. {origin} If its bases are a fair draw from that plan, pass ",
        Option("method", "planned"),
        ".",
    )
