"""A learned junta's summary."""

import math

import numpy as np

from ...common.display import Rows, and_more, counted
from ...data.labels import brief
from ...stats.estimate import Estimate
from ..models.report_wording import at_most, background_rows, confidence, nothing_found, report_rows
from ..models.sparse_table import SparseTable
from .junta_fit import JuntaFit
from .outputs import OutputPauli, bound_without_promise, says_something

_MOST_ESTIMATES, _MOST_OTHER_TERMS, _MOST_INFLUENCES, _MOST_OUTPUT_PAULIS = 6, 5, 12, 3


def headline(model: JuntaFit) -> str:
    """The answer in a sentence or two."""
    unit, size = model.unit, len(model.support)
    where = f"{unit}s {brief(model.support, 24)}"
    total = model.num_inputs or len(model.labels)
    if model.left_out:
        more = len(model.left_out)
        best = f" The best {size}-junta found is on {where}." if size else ""
        return (
            f"Not a {size}-junta: structure remains on {counted(more, f'more {unit}')}, "
            f"so it takes at least k = {size + more}.{best}"
        )
    if not size:
        return nothing_found(model._report, model.kind, f"relevant {unit}")
    if model.is_crowded:
        return (
            f"Not a small junta: {size} of {total} {unit}s show structure. The model is on {where}."
        )
    return f"Junta {model.kind.noun} on {where}, of {total}."


def rows(model: JuntaFit, details: Rows) -> Rows:
    """All rows, around those that are particular to the kind of model."""
    shown = [*background_rows(model._report, model.kind), ("Bound", _claim(model))]
    shown += _on_support(model) + _form(model) + details + _estimates(model)
    for title, terms in (("Unexplained", model.unexplained), ("Set aside", model.small_terms)):
        if len(terms):
            shown.append((title, "\n".join(terms.lines(_MOST_OTHER_TERMS))))
    return shown + report_rows(model._report, model.kind, model.method)


def channel_rows(
    model: JuntaFit,
    outputs: tuple[int, ...],
    influences: dict[int, Estimate],
    paulis: dict[str, OutputPauli],
) -> Rows:
    """The outputs, the strongest influences, and the weight held."""
    strongest = sorted(influences, key=lambda qubit: -influences[qubit].value)[:_MOST_INFLUENCES]
    lines = [
        f"input {qubit}: {influences[qubit].value:.4f} +- {influences[qubit].std_error:.4f}"
        for qubit in sorted(strongest)
    ]
    lines = and_more(lines, len(influences))
    shown = [("Outputs", brief(outputs)), ("Influences", "\n".join(lines) or "none")]
    shown.append(("Weight held", _weights_held(paulis)))
    frobenius = f"2^n ||difference of Choi states||_F^2 = D^2 / {2 ** len(outputs)}"
    shown.append(("Metric", f"Theorem 5's {frobenius}, for n inputs"))
    if len(model.unexplained):
        weight = np.sum(model.unexplained.values**2)
        shown.append(("Left out", f"the unexplained terms add about {weight:.3g} to D^2"))
    return shown


def _weights_held(paulis: dict[str, OutputPauli]) -> str:
    if len(paulis) > _MOST_OUTPUT_PAULIS:
        held = sum(pauli.held for pauli in paulis.values())
        return f"{held:.3f} of at most {len(paulis)}; output_paulis has each Pauli's"
    lines = []
    for label, (held, bound) in paulis.items():
        claim = f"; error at most {math.ceil(1e3 * bound) / 1e3:g}" if bound < 1 else ""
        lines.append(f"output {label}: {held:.3f} of at most 1{claim}")
    return "\n".join(lines)


def _on_support(model: JuntaFit) -> Rows:
    """What can be said of the support alone, with no promise."""
    if not model.support:
        return []
    parts, bound = [], model.marginal_bound
    if says_something(bound, model.kind) and bound < (model.error_bound or math.inf):
        parts.append(f"{at_most(bound, model.kind)} with {confidence(model._report)}")
    if model.typical_error is not None and says_something(model.typical_error, model.kind):
        parts.append(f"expect an error of about {model.typical_error:.2g}")
    return [("On support", "; ".join(parts))] if parts else []


def _form(model: JuntaFit) -> Rows:
    if not isinstance(model._table, SparseTable):
        return []
    others = (
        "count as 0"
        if model._table.kept_shots is None
        else "are estimated from the shots that it keeps"
    )
    text = (
        f"sparse: {len(model.spectrum):,} terms are listed, and others {others}. The whole is not "
        f"projected onto valid {model.kind.noun}s; each marginal(...) is."
    )
    return [("Model", text)]


def _estimates(model: JuntaFit) -> Rows:
    largest = model._table.largest(_MOST_ESTIMATES)
    clear = largest.take(abs(largest.values) > 2 * largest.std_errors)
    lines = model._spectrum(clear, clear.estimates).lines()
    return [("Estimates", "\n".join(lines))] if lines else []


def _claim(model: JuntaFit) -> str:
    """The bound on the whole register with what it assumes, or why there is none."""
    bound = model.error_bound
    if bound is None:
        return _why_no_bound(model)
    if not says_something(bound, model.kind):
        return (
            f"no useful bound: it would take more {'settings' if _is_grouped(model) else 'shots'}"
        )
    return f"{at_most(bound, model.kind)} with {confidence(model._report)}, {_scope(model, bound)}"


def _is_grouped(model: JuntaFit) -> bool:
    return model.num_groups < model.num_snapshots


def _scope(model: JuntaFit, bound: float) -> str:
    if model.min_effect:
        return f"on the support's marginal only (min_effect = {model.min_effect:g})"
    if model.num_inputs and bound >= bound_without_promise(model._table, model.marginal_bound):
        return "whatever the channel"
    if model.k is None:  # Only in results of the first release.
        return f"assuming that no other {model.unit} matters"
    return f"assuming a {model.k}-junta{', on the live qubits' if model.dead_qubits else ''}"


def _why_no_bound(model: JuntaFit) -> str:
    units = f"{model.unit}s"
    if model.left_out:
        options = "k" if model.method == "refit" else "k and method"
        return (
            f"none: {units} {brief(model.left_out)} are left out. Omit {options} to take them in."
        )
    if model.is_sparse:
        cause = "the model holds too little weight" if model.num_inputs else f"too many {units}"
        return f"no useful bound: {cause}"
    if model.k is not None and model.k > model.kind.max_dense:
        return f"none: a promise earns one only up to k = {model.kind.max_dense}"
    if model.min_effect and not model.support:
        return "none: with min_effect it is on the support, which is empty"
    if model.k is None:
        further = " To search further, raise max_work." if _more_work_helps(model) else ""
        return (
            f"none on the whole register: other {units} may matter through terms too weak or too "
            f"heavy to have shown. If you know that at most k matter, give k.{further}"
        )
    return (
        f"none: the work limit stopped the search, which is complete to weight "
        f"{model.checked_weight}. Raise max_work, or lower k."
    )


def _more_work_helps(model: JuntaFit) -> bool:
    """Whether the search stopped at a weight past which large terms could still have shown."""
    if not model.coverage:
        return False
    last = model.coverage[-1]
    if last.weight == (model.num_inputs or len(model.labels)) or not last.most_above:
        return False
    # Each further factor leaves one shot in so many, and the size that shows grows with the root.
    return last.screened or last.most_above * math.sqrt(model.kind.alphabet.num_bases) < 1
