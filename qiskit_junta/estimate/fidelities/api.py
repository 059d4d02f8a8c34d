"""The fidelity of a state or a channel, by whichever route its record allows."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ...common.checks import check_choice
from ...common.errors import Name, Option, OptionError
from ...data.labels import places
from ...data.record import expect
from ...data.records import ChannelShadow, PauliRecord, Shadow
from ..combination import TermEstimates, check_alive
from ..expectation import Estimate
from .base import MAX_TERMS, Terms
from .planned import planned_fidelity, uses_plan
from .targets import PLAN_NAME, place

_MAX_WORK = 2**41  # Paulis times snapshots, for a sum term by term: some minutes.


def fidelity(
    shadow: Shadow | ChannelShadow,
    target: Any,
    qubits: Iterable[int] | None = None,
    *,
    method: str = "auto",
) -> Estimate:
    """<target| rho |target> for a pure target, or a channel's process fidelity with a unitary.

    The estimate is unbiased, so it can pass 1. A record of any plan serves for a narrow target;
    for a wide one, measure with ``fidelity_plan(target)``.

    Args:
        shadow: The record of a state or of a channel.
        target: For a state: a circuit, ``Statevector``, ``DensityMatrix``, ``StabilizerState`` or
            array. For a channel: a circuit, gate, ``Clifford``, ``Operator`` or matrix.
        qubits: The qubit for each of the target's, by default all of the record's in ascending
            order. For a channel they are outputs, and those that are not also inputs start in 0.
        method: ``"auto"`` follows the plan in the record's provenance. ``"planned"`` says that
            ``fidelity_plan(target)`` drew the bases, for a record that you put together yourself.
            ``"matched"`` and ``"paper"`` sum the target's Paulis, as ``expectation`` does.

    >>> fidelity(Shadow([[2]] * 100, [[1]] * 100), [0, 1]).value
    1.0
    """
    record = shadow if isinstance(shadow, ChannelShadow) else expect(shadow, Shadow)
    check_choice("method", method, ("auto", "planned", "matched", "paper"))
    inputs, outputs = record.qubits[: record.num_inputs], record.qubits[record.num_inputs :]
    placed = place(target, qubits, inputs, outputs)
    measured = places("outputs" if inputs else "qubits", placed.outputs, outputs)
    columns = places("inputs", placed.inputs, inputs) + [len(inputs) + c for c in measured]
    record = record.select_columns(columns)

    plan = str(record.provenance.get("plan"))
    is_planned = plan.startswith(PLAN_NAME) and plan == placed.plan_description
    if (method == "planned" or (method == "auto" and is_planned)) and uses_plan(placed.target):
        check_alive(record, np.arange(record.num_qubits))
        return planned_fidelity(record, placed.target)
    terms = placed.target.terms()
    if terms is None:
        raise _needs_plan(f"The target holds more than {MAX_TERMS:,} Paulis", plan)
    if len(terms.values) * len(record) > _MAX_WORK:
        raise _needs_plan(f"The target holds {len(terms.values):,} Paulis", plan)
    return _sum_of_terms(record, terms, "matched" if method in ("auto", "planned") else method)


def _sum_of_terms(record: PauliRecord, terms: Terms, method: str) -> Estimate:
    estimates = TermEstimates(record, terms.paulis, method)
    coefficients = terms.values / 2**record.num_qubits
    error = estimates.sum_error(slice(None), coefficients)
    return Estimate(float(coefficients @ estimates.values), error)


def _needs_plan(size: str, plan: str) -> OptionError:
    if plan.startswith(PLAN_NAME):
        origin = "Its plan was for another target or other qubits, or had it in another form."
    else:
        origin = "Its provenance names no such plan, and a mask or a list of shots drops the name."
    return OptionError(
        f"{size}, too many to estimate one by one, so the record must come from ",
        Name("fidelity_plan"),
        f" for this target. {origin} If its bases are a fair draw from that plan, pass ",
        Option("method", "planned"),
        ".",
    )
