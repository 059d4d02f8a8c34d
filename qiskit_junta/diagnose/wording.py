"""A comparison's summary, in a lab's words."""

import math
from collections.abc import Sequence

import numpy as np

from ..common.display import Rows, and_more, counted
from ..data.labels import brief
from ..learn.models.report_wording import report_rows
from ..paulis.kinds import STATE
from ..paulis.spectrum import PauliSpectrum, Term
from .findings import ComparisonFindings, Fault
from .gates import GateError

_SHOWN = 5
_STANDS_OUT = 4  # Standard errors by which a gate must pass twice the median loss of its kind.


def headline(result: ComparisonFindings) -> str:
    """What to look at first."""
    coherent, outliers = _coherent(result), _outliers(result)
    if coherent or outliers:
        label = "Largest rise" if _is_change(result) else "Noisiest"
        noisy = f" {label}: {_loss(outliers[0])}." if outliers else ""
        return (coherent or _none_coherent(result)) + noisy
    if result.support:
        count, unit = len(result.support), _unit(result)
        where = f"{counted(count, unit)}: {brief(result.support)}"
        lead = f"{_none_coherent(result)} " if result.gates else ""
        text = f"{lead}The {result.noun} differs from the reference on {where}."
        if count > 1 and len(result.terms) and not result.gates:
            sure_sizes = abs(result.terms.values) - _STANDS_OUT * result.terms.std_errors
            text += f" The largest difference: {result.terms[int(sure_sizes.argmax())]}."
        return text
    if len(result.small_terms):
        return f"No difference above {result.min_effect:g} found."
    lossy = _lossy(result)
    if lossy:  # An infidelity pools many terms, so it can show where none of them does.
        return f"{_none_coherent(result)} {_ranking(result)}: {lossy[0]}."
    if result.resolution >= 2 or result.angle_resolution == math.pi or result.num_untested:
        return "No difference found, but some terms have too few shots to show one."
    return "No difference found."


def rows(result: ComparisonFindings) -> Rows:
    """The findings, and then what they rest on."""
    unit = _unit(result)
    swaps = [f"{other} in place of {qubit}" for qubit, other in result.alternatives]
    small = len(result.small_terms)
    found = [
        ("Changes" if _is_change(result) else "Rotations", _some(list(map(_fault, result.faults)))),
        ("Pulses", _pulses(result)),
        ("Scrambled", _scrambled(result.unresolved)),
        (_ranking(result), _some(list(map(repr, _lossy(result))))),
        ("Typical", _typical(result)),
        ("Includes", _included(result)),
        ("Differ", f"{unit}s {brief(result.support)}" if result.gates and result.support else ""),
        ("Or else", ", ".join(and_more(swaps[:_SHOWN], len(swaps)))),
        ("Terms", "" if result.gates else _leading(result.terms)),
        ("Small", f"{small:,} terms differ by less than {result.min_effect:g}" if small else ""),
        ("Ancillas", _open_outputs(result.open_outputs)),
    ]
    closing = dict(report_rows(result._report, STATE)) | {"Checked": _checked(result)}
    if result.gates and "Groups" in closing:
        closing["Groups"] = f"{result.num_groups:,} settings, which the error bars allow for"
    return [row for row in found if row[1]] + list(closing.items())


def _is_change(result: ComparisonFindings) -> bool:
    return result.against == "record"


def _ranking(result: ComparisonFindings) -> str:
    return "Changed by" if _is_change(result) else "Worst"


def _coherent_noun(result: ComparisonFindings) -> str:
    return "coherent change" if _is_change(result) else "coherent fault"


def _none_coherent(result: ComparisonFindings) -> str:
    return f"No {_coherent_noun(result)} found."


def _coherent(result: ComparisonFindings) -> str:
    """The headline's sentences on coherent errors, if there are any."""
    sentences = []
    if result.faults:
        count = counted(len(result.faults), _coherent_noun(result))
        lead = count if len(result.faults) == 1 else f"{count}. The largest"
        sentences.append(f"{lead}: {result.faults[0].rotations[0]}.")
    if result.unresolved:
        where = brief(result.unresolved)
        sentences.append(
            f"The error on outputs {where} is too large or too wide to tell its angles."
        )
    if result.pulse_errors and not sentences:
        largest = result.pulse_errors[0]
        sentences.append(f"One-qubit pulses would explain every rotation. The largest: {largest}.")
    return " ".join(sentences)


def _pulses(result: ComparisonFindings) -> str:
    if not result.pulse_errors:
        return ""
    listed = _some(list(map(repr, result.pulse_errors)))
    return f"{listed}\nthe pulses that prepare and measure these qubits would explain this"


def _unit(result: ComparisonFindings) -> str:
    return {"state": "qubit", "distribution": "bit", "channel": "output"}[result.noun]


def _some(lines: Sequence[str]) -> str:
    return "\n".join(and_more(lines[:_SHOWN], len(lines)))


def _leading(terms: PauliSpectrum) -> str:
    """The strongest terms, but none that only adds factors to another, as an idle qubit does."""
    shown: dict[frozenset[tuple[str, int | str]], Term] = {}
    for term in terms:
        factors = frozenset(zip(term.label, term.qubits, strict=True))
        if not any(earlier < factors for earlier in shown):
            shown[factors] = term
        if len(shown) == _SHOWN:
            break
    return "\n".join(and_more(map(str, shown.values()), len(terms)))


def _fault(fault: Fault) -> str:
    largest, *others = fault.rotations
    return f"{largest} (and {len(others)} more there)" if others else repr(largest)


def _loss(gate: GateError) -> str:
    return f"{gate.place}, incoherent loss {gate.incoherent:.4f} +- {gate.std_error:.4f}"


def _lossy(result: ComparisonFindings) -> list[GateError]:
    """The gates with a significant loss of their own; between records, with a rise or a fall."""
    size = abs if _is_change(result) else float
    return [gate for gate in result.gates if size(gate.own) > _STANDS_OUT * gate.std_error]


def _by_width(gates: Sequence[GateError]) -> dict[int, list[GateError]]:
    widths = sorted({len(gate.qubits) for gate in gates}, reverse=True)
    return {width: [gate for gate in gates if len(gate.qubits) == width] for width in widths}


def _outliers(result: ComparisonFindings) -> list[GateError]:
    """The gates whose incoherent loss is far above that of the others of their width."""
    outliers = []
    for alike in _by_width(result.gates).values():
        usual = max(float(np.median([gate.incoherent for gate in alike])), 0)
        outliers += [
            gate
            for gate in alike
            if min(gate.incoherent, gate.own) - _STANDS_OUT * gate.std_error > 2 * usual
            and set(gate.qubits).isdisjoint(result.unresolved)
        ]
    return sorted(outliers, key=lambda gate: -gate.incoherent)


def _scrambled(outputs: tuple[int, ...]) -> str:
    if not outputs:
        return ""
    return (
        f"outputs {brief(outputs)} have terms that neither noise nor the rotations explain: "
        "select them and call learn_channel"
    )


def _typical(result: ComparisonFindings) -> str:
    parts = []
    for width, alike in _by_width(result.gates).items():
        median = float(np.median([gate.incoherent for gate in alike]))
        loss = f"incoherent loss {max(median, 0):.4f}"
        if _is_change(result):
            loss = f"change in incoherent loss {median:+.4f}"
        noun = "single qubit" if width == 1 else f"{width}-qubit gate"
        error = np.median([gate.std_error for gate in alike])
        parts.append(f"{counted(len(alike), noun)}: median {loss}, each +- {error:.4f}")
    return "\n".join(parts)


def _included(result: ComparisonFindings) -> str:
    if not result.gates:
        return ""
    if result.calibrated:
        return (
            "errors of the pulses around the circuit, but not flips in preparation or readout: "
            "the calibration divides out both"
        )
    return "preparation and readout error: these are process infidelities of the whole experiment"


def _open_outputs(outputs: tuple[int, ...]) -> str:
    if not outputs:
        return ""
    return (
        f"outputs {brief(outputs)} depend on qubits that are no inputs, taken to start in 0 unless "
        "given as mixed. They have no angles or infidelities."
    )


def _checked(result: ComparisonFindings) -> str:
    lines = []
    if result.angle_resolution == math.pi:
        lines.append("rotations: too few shots match for most to show at any angle")
    elif result.angle_resolution is not None:
        lines.append(
            f"rotations on any one or two qubits: most above {result.angle_resolution:.2g} rad show"
        )
    size = f"differences above {result.resolution:.2g} on one {_unit(result)} show"
    if result.resolution >= 2:
        size = f"some on one {_unit(result)} have too few shots to show any difference"
    lines.append(f"terms up to weight {result.checked_weight}: {size}")
    if result.num_untested:
        lines.append(
            f"too few shots match {result.num_untested:,} of the circuit's own large terms"
        )
    return "\n".join(lines)
