"""The summary of a ``LayerNoise``."""

from collections.abc import Sequence

import numpy as np

from ..common.display import Rows, and_more, counted
from ..data.labels import brief
from ..data.origin import origin_rows
from ..diagnose.gates import GateError
from ..diagnose.rotations import Rotation
from ..stats.tails import z_threshold
from .findings import NoiseFindings, Rate
from .terms import TermTable, all_terms, images_of, name_of, own_terms, term_of

_MOST_SHOWN = 4


def headline(found: NoiseFindings) -> str:
    """What was found, and whether the model holds."""
    parts = [(found._angles, found.rotations, "rotation"), (found._rates, found.rates, "rate")]
    counts = [counted(len(terms), noun) for table, terms, noun in parts if table is not None]
    text = f"A layer's noise on {counted(found.num_qubits, 'qubit')}: {' and '.join(counts)}"
    return f"{text}. The model does not fit everywhere" if found.misfits else text


def rows(found: NoiseFindings) -> Rows:
    """The terms, with those between distant qubits apart. Then the limits of the experiment."""
    far = found.far_terms
    far_title = "Far terms" if found.provenance.get("couplers") else "Crosstalk"
    shots, depths = counted(found.num_snapshots, "shot"), ", ".join(map(str, found.depths))
    entries = [
        ("Rotations", _terms(found._angles, found.rotations, far, "coherent")),
        ("Rates", _terms(found._rates, found.rates, far, "stochastic")),
        (far_title, _first(far, 2 * _MOST_SHOWN)),
        ("Unnamed", _unnamed(found)),
        ("Gates", _first(found.gates, _MOST_SHOWN)),
        ("SPAM", _spam(found)),
        ("Misfit", _misfit(found)),
        ("No signal", _saturated(found)),
        ("Inseparable", _inseparable(found)),
        ("Would show", _resolution(found)),
        ("Not seen", _unseen(found)),
        ("Data", f"{shots} at depths {depths}; delta = {found.delta:g}"),
    ]
    return [(title, text) for title, text in entries if text] + origin_rows(found.provenance)


def _terms(table: TermTable | None, terms: Sequence, far: Sequence, kind: str) -> str:
    if table is None:
        return f"Not measured. Use kind={kind!r} or 'both'."
    if not terms:
        return "None found"
    return _first([term for term in terms if term not in far], _MOST_SHOWN)


def _first(items: Sequence[Rotation | Rate | GateError], most: int) -> str:
    return "\n".join(and_more(map(_line, items[:most]), len(items)))


def _line(item: Rotation | Rate | GateError) -> str:
    """With more digits than one copy of a layer could give."""
    if isinstance(item, Rotation):
        return f"{item.name}: {item.angle:+.5f} +- {item.std_error:.5f} rad"
    if isinstance(item, GateError):
        text = f"{item.place}: infidelity {item.infidelity:.5f} +- {item.std_error:.5f}"
        return f"{text} ({item.coherent:.5f} coherent)" if item.coherent else text
    return repr(item)


def _spam(found: NoiseFindings) -> str:
    chances = found.spam.value
    worst = f"worst {chances.max():.4f} (qubit {chances.argmax()})"
    return f"Preparation and readout: median {np.median(chances):.4f}, {worst}"


def _unnamed(found: NoiseFindings) -> str:
    pairs = [f"{first} and {second}" for first, second in found.unnamed_links]
    shown = "; ".join(and_more(pairs[:_MOST_SHOWN], len(pairs)))
    return shown and f"Errors with unclear letters link qubits {shown}, or their partners"


def _misfit(found: NoiseFindings) -> str:
    if not found.misfits:
        return ""
    return (
        f"On qubits {brief(found.misfits)}, the decay is not exponential or the phase not linear "
        "in the depth, as with drift, leakage or slow noise. Their terms are only averages."
    )


def _saturated(found: NoiseFindings) -> str:
    if not found.saturated:
        return ""
    return (
        f"Qubits {brief(sorted(found.saturated))} show none by depth {found.depths[1]}. Their "
        "rates are least values, and no term is named there."
    )


def _inseparable(found: NoiseFindings) -> str:
    """One example, from the first gate that has any."""
    if found._rates is None:
        return ""
    for block in found._layer.blocks:
        for letter in "XYZ":
            term = term_of(letter, block.qubits[:1], found.num_qubits)
            if len(images := images_of(term, found._layer)) > 1:
                names = [
                    f"{label} on {brief(qubits)}" for label, qubits in map(name_of, images[:2])
                ]
                return (
                    f"Rates that the layer turns into each other, such as {' and '.join(names)}, "
                    "show only as a sum. It is split equally."
                )
    return ""


def _resolution(found: NoiseFindings) -> str:
    """The size at which a term on two typical qubits has an even chance to be named."""
    pairs = np.triu(all_terms(found.num_qubits), 1 if found.num_qubits > 1 else 0)
    threshold, parts = z_threshold(pairs.sum(), found.delta / 10), []
    if found._angles is not None:
        errors, is_own = found._angles.std_errors, own_terms(found._layer)
        best, other = (threshold * np.median(errors[pairs & mask]) for mask in (is_own, ~is_own))
        axes = "Z" if found._layer.is_diagonal else "the gates' axes"
        parts.append(f"an angle of {best:.2g} about {axes}, or {other:.2g} about others")
    if found._rates is not None:
        rate = threshold * np.median(found._rates.std_errors[pairs])
        parts.append(f"a rate of {rate:.1g}, or less if it is the pair's only one")
    return f"On a typical pair: {'; '.join(parts)}"


def _unseen(found: NoiseFindings) -> str:
    terms, parts = all_terms(found.num_qubits), []
    for table, noun in ((found._angles, "angle"), (found._rates, "rate")):
        if table is not None and (unseen := np.isinf(table.std_errors) & terms).any():
            parts.append(f"{counted(int(unseen.sum()), noun)} of {terms.sum():,}")
    lost = f"{' and '.join(parts)}, for lack of signal or of settings. " if parts else ""
    return f"{lost}Errors on three or more qubits count as their parts."
