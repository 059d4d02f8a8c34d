"""A learned junta's summary."""

from typing import TYPE_CHECKING

import numpy as np

from ..common.display import Rows
from ..data.paulis import Z
from ..data.record import brief
from .kinds import DISTRIBUTION, STATE
from .report_wording import at_most, confidence, report_rows
from .selection import NEAR_ZERO

if TYPE_CHECKING:
    from .model import JuntaModel


def headline(model: "JuntaModel") -> str:
    """The answer in a sentence or two."""
    unit = model.kind.unit
    where = f"{unit}s {brief(model.support, 24)}"
    if model.left_out:
        size, more = len(model.support), len(model.left_out)
        too_many = size + more > model.kind.alphabet.max_dense
        others = f"{more} more {unit}{'s' * (more > 1)}"
        return (
            f"Not a {size}-junta: structure remains on {others}, "
            f"and k = {size + more} would cover it{', which is past the limit' * too_many}. "
            f"The best {size}-junta found is on {where}."
        )
    total = model.num_inputs or len(model.labels)
    if not model.support:
        return f"No relevant {unit} found among {total}."
    return f"Junta {model.kind.noun} on {where}, of {total}."


def rows(model: "JuntaModel", details: Rows) -> Rows:
    """All rows, around those that are particular to the kind of model."""
    idle = _idle(model)
    shown = [("Idle", idle)] if idle else []
    shown.append(("Bound", _claim(model)))
    if model.support and model.marginal_bound < min(model.error_bound or 1, 1):
        shown.append(("", f"{at_most(model.marginal_bound, model.kind)} on the support alone"))
    shown += details + _estimates(model)
    for title, terms in (("Unexplained", model.unexplained), ("Set aside", model.small_terms)):
        if len(terms):
            shown.append((title, "\n".join(terms.lines(5))))
    return shown + report_rows(model.report, model.kind, model.method)


def _estimates(model: "JuntaModel") -> Rows:
    strongest = np.argsort(-abs(model.values[1:]), kind="stable")[:6] + 1
    clear = strongest[abs(model.values[strongest]) > 2 * model.std_errors[strongest]]
    terms = model._spectrum(clear, model.estimates)
    return [("Estimates", "\n".join(terms.lines()))] if len(terms) else []


def _idle(model: "JuntaModel") -> str:
    """Advice on idle qubits that were left out, or that made the whole register count."""
    spectra = [model.unexplained]
    if model.kind is STATE and len(model.support) == len(model.labels) > 1:
        spectra.append(model._spectrum(3 * 4 ** np.arange(len(model.columns)), model.values))
    qubits = [
        model.labels[pairs[0][0]]
        for terms in spectra
        for pairs in terms.paulis[(terms.paulis.weights == 1) & (terms.values > NEAR_ZERO)]
        if pairs[0][1] == Z
    ]
    if not qubits:
        return ""
    idle = brief(sorted(qubits))
    text = f"{model.unit}s {idle} idle in or near 0, and that is structure too: a junta's other "
    if model.kind is DISTRIBUTION:
        return text + "bits are fair coins."
    return text + (
        'qubits are maximally mixed. Measure with mixed="idle" (--mixed idle), leave them out '
        "of qubits, or ask correlations() instead."
    )


def _claim(model: "JuntaModel") -> str:
    if model.left_out:
        return f"none: {model.unit}s {brief(model.left_out)} are left out"
    if model.error_bound is None and (model.complete or model.k is None):
        advice = "Leave out min_effect" if model.min_effect else "Give k"
        return f"none: there is no support to bound. {advice} for a bound on the whole register."
    if model.error_bound is None:
        return (
            f"none: the work limit stopped the search, which is complete to weight "
            f"{model.checked_weight}. Raise max_work, or lower k."
        )
    scope = f"assuming a {model.k}-junta"
    if model.k is None:
        scope = f"assuming a junta on these {model.unit}s alone; give k to search for more"
    if model.min_effect:
        scope = f"on the support's marginal only (min_effect = {model.min_effect:g})"
    return f"{at_most(model.error_bound, model.kind)} with {confidence(model.report)}, {scope}"
