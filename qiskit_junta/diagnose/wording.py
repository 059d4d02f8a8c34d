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
_SCRAMBLED = 0.25  # A loss that working hardware does not have.
_STANDS_OUT = 4  # Standard errors by which a gate must pass twice the median loss of its kind.


def headline(result: ComparisonFindings) -> str:
    """What to look at first."""
    outliers = _outliers(result.gates)
    if result.faults:
        count = len(result.faults)
        lead = "1 coherent fault" if count == 1 else f"{count} coherent faults. The largest"
        noisy = f" Noisiest: {_loss(outliers[0])}." if outliers else ""
        return f"{lead}: {result.faults[0].rotations[0]}.{noisy}"
    if outliers:
        return f"No coherent fault found. Noisiest: {_loss(outliers[0])}."
    if result.support:
        count, unit = len(result.support), _unit(result)
        where = f"{counted(count, unit)}: {brief(result.support)}"
        lead = "No coherent fault found. " if result.gates else ""
        text = f"{lead}The {result.noun} differs from the reference on {where}."
        if count > 1 and len(result.terms) and not result.gates:
            sure_sizes = abs(result.terms.values) - _STANDS_OUT * result.terms.std_errors
            text += f" The largest difference: {result.terms[int(sure_sizes.argmax())]}."
        return text
    if len(result.small_terms):
        return f"No difference above {result.min_effect:g} found."
    lossy = [gate for gate in result.gates if _is_lossy(gate)]
    if lossy:  # An infidelity pools many terms, so it can show where none of them does.
        return f"No coherent fault found. Worst: {lossy[0]}."
    if result.resolution >= 2 or result.angle_resolution == math.pi:
        return "No difference found, but some terms have too few shots to show one."
    return "No difference found."


def rows(result: ComparisonFindings) -> Rows:
    """The findings, and then what they rest on."""
    unit = _unit(result)
    swaps = [f"{other} in place of {qubit}" for qubit, other in result.alternatives]
    small = len(result.small_terms)
    found = [
        ("Rotations", _some([_fault(fault) for fault in result.faults])),
        ("Worst", _some([repr(gate) for gate in result.gates if _is_lossy(gate)])),
        ("Scrambled", _scrambled(result.gates)),
        ("Typical", _typical(result.gates)),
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


def _is_lossy(gate: GateError) -> bool:
    return gate.coherent > 0 or gate.infidelity > _STANDS_OUT * gate.std_error


def _by_width(gates: Sequence[GateError]) -> dict[int, list[GateError]]:
    widths = sorted({len(gate.qubits) for gate in gates}, reverse=True)
    return {width: [gate for gate in gates if len(gate.qubits) == width] for width in widths}


def _outliers(gates: Sequence[GateError]) -> list[GateError]:
    """The gates whose incoherent loss is far above that of the others of their width."""
    outliers = []
    for alike in _by_width(gates).values():
        usual = max(float(np.median([gate.incoherent for gate in alike])), 0)
        outliers += [g for g in alike if g.incoherent - _STANDS_OUT * g.std_error > 2 * usual]
    return sorted(outliers, key=lambda gate: -gate.incoherent)


def _scrambled(gates: Sequence[GateError]) -> str:
    lost = [g for g in gates if g.incoherent - _STANDS_OUT * g.std_error > _SCRAMBLED]
    if not lost:
        return ""
    return (
        f"the loss on qubits {brief(sorted(q for gate in lost for q in gate.qubits))} may be a "
        "coherent error too wide or too large to fit: select them and call learn_channel"
    )


def _typical(gates: Sequence[GateError]) -> str:
    parts = []
    for width, alike in _by_width(gates).items():
        median = max(float(np.median([gate.incoherent for gate in alike])), 0)
        noun = "single qubit" if width == 1 else f"{width}-qubit gate"
        error = np.median([gate.std_error for gate in alike])
        count = counted(len(alike), noun)
        parts.append(f"{count}: median incoherent loss {median:.4f}, each +- {error:.4f}")
    return "\n".join(parts)


def _included(result: ComparisonFindings) -> str:
    if not result.gates:
        return ""
    errors = "preparation error" if result.calibrated else "preparation and readout error"
    return f"{errors}: these are process infidelities of the whole experiment"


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
    return "\n".join([*lines, f"terms up to weight {result.checked_weight}: {size}"])
