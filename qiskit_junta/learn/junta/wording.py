"""A learned junta's summary."""

import math
from collections import defaultdict

import numpy as np

from ...common.display import Rows, and_more, counted
from ...data.labels import brief
from ...stats.estimate import Estimate, preparation_note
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
        return nothing_found(model._report, model.kind, f"relevant {unit}") + _where_it_stopped(
            model
        )
    if model.is_crowded:
        return (
            f"Not a small junta: {size} of {total} {unit}s show structure. The model is on {where}."
        )
    return f"Junta {model.kind.noun} on {where}, of {total}."


def rows(model: JuntaFit, details: Rows) -> Rows:
    """All rows, around those that are particular to the kind of model."""
    shown = [*background_rows(model._report, model.kind), ("Bound", _claim(model))]
    shown += _on_support(model) + _unmeasured(model) + _form(model) + details + _estimates(model)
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
    """The outputs, the strongest influences, and how much the model holds."""
    strongest = sorted(influences, key=lambda qubit: -influences[qubit].value)[:_MOST_INFLUENCES]
    lines = [
        f"input {qubit}: {e.value:.4f} +- {e.std_error:.4f}{preparation_note(e.below, e.above)}"
        for qubit, e in influences.items()
        if qubit in strongest
    ]
    lines = and_more(lines, len(influences))
    shown = [("Outputs", brief(outputs)), ("Influences", "\n".join(lines) or "none")]
    if model.prediction_bound is not None:
        percent = math.ceil(1e4 * model.prediction_bound) / 100
        claim = f"wrong on at most {percent:g}% of random bitstrings"
        shown.append(
            ("Predictions", f"{claim} with {confidence(model._report)}, by held-out shots")
        )
    shown.append(("Squares held", _squares_held(paulis)))
    frobenius = f"2^n ||difference of Choi states||_F^2 = D^2 / {2 ** len(outputs)}"
    shown.append(("Metric", f"Theorem 5's {frobenius}, for n inputs"))
    if len(model.unexplained):
        squares = np.sum(model.unexplained.values**2)
        shown.append(("Left out", f"the unexplained terms add about {squares:.3g} to D^2"))
    return shown


def _squares_held(paulis: dict[str, OutputPauli]) -> str:
    if len(paulis) > _MOST_OUTPUT_PAULIS:
        held = sum(pauli.held for pauli in paulis.values())
        return f"{held:.3f} of at most {len(paulis)}; output_paulis has each Pauli's"
    lines = []
    for label, (held, bound) in paulis.items():
        claim = (
            f"; error at most {math.ceil(1e3 * bound) / 1e3:g}" if bound < math.sqrt(held) else ""
        )
        lines.append(f"output {label}: {held:.3f} of at most 1{claim}")
    return "\n".join(lines)


def _where_it_stopped(model: JuntaFit) -> str:
    """For an empty result, the last weight scanned, unless that covers every term that may be."""
    reached = max((cover.weight for cover in model.coverage if cover.most_above), default=0)
    heaviest = model.num_inputs or len(model.labels) if model.k is None else model.k
    return f" The scan stopped at weight {reached}." if 0 < reached < heaviest else ""


def _on_support(model: JuntaFit) -> Rows:
    """What can be said with no promise."""
    if not model.support:
        return []
    bound, typical = model.marginal_bound, model.typical_error
    bounds, estimates = [], []
    if says_something(bound, model._table) and bound < (model.error_bound or math.inf):
        bounds.append(f"{at_most(bound, model.kind)} with {confidence(model._report)}")
    if typical is not None and says_something(typical, model._table):
        estimates.append(f"expect an error of about {typical:.2g}")
    shown = {"On support": bounds + estimates}
    if model.num_inputs:  # A channel's typical error reaches past the support.
        shown = {"On support": bounds, "Typical": estimates}
    return [(title, "; ".join(parts)) for title, parts in shown.items() if parts]


def _unmeasured(model: JuntaFit) -> Rows:
    """The bases that the plan leaves out, and what the model does about them."""
    places = defaultdict(list)
    for column, letters in enumerate(model._unmeasured):
        if letters:
            unit = "output" if 0 < model.num_inputs <= column else model.unit
            places[" and ".join(letters), unit].append(model.labels[column])
    lines = [f"{bases} on {unit}s {brief(sorted(own))}" for (bases, unit), own in places.items()]
    convention = (
        "Terms with these are unknown, and more shots of this plan do not help. They are left out "
        "of sums, and filled in only so that matrices are valid."
    )
    return [("Not measured", "\n".join([*lines, convention]))] if lines else []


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
    terms = model._table.leading(_MOST_ESTIMATES, model.delta)
    terms = terms.take(np.argsort(-abs(terms.values), kind="stable"))
    lines = model._spectrum(terms, terms.estimates).lines()
    return [("Estimates", "\n".join(lines))] if lines else []


def _claim(model: JuntaFit) -> str:
    """The bound on the whole register with what it assumes, or why there is none."""
    bound = model.error_bound
    is_useful = bound is not None and says_something(bound, model._table)
    if model._unmeasured and not is_useful and not model.left_out:
        return "no useful bound: the plan leaves terms unmeasured"
    if bound is None:
        return _why_no_bound(model)
    if not is_useful:
        more = "settings" if _is_grouped(model) else "shots"
        return f"no useful bound: it would take more {more}"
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
        cause = "a guess of 0 would meet it" if model.num_inputs else f"too many {units}"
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
