"""The summary of ``Mechanisms``."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from ...common.display import Rows, and_more, counted
from ...data.labels import brief
from ...paulis.kinds import DISTRIBUTION
from ..models.report import Report
from ..models.report_wording import confidence, report_rows
from .check import Check
from .parts import Mechanism, Repeat, Site, gather

_MOST_SHOWN = 5
_NO_MODEL = "No model of rare, independent flips fits"


def misfit(report: Report, check: Check) -> str | None:
    """The gravest thing that speaks against the model, if any does."""
    if check.frequent:
        return f"{_NO_MODEL}: bits {brief(check.frequent, 6)} may read 1 in half the shots or more"
    if check.impossible:
        return f"{_NO_MODEL} exactly: bits {brief(check.impossible[0])} need a negative chance"
    if not report.complete:
        size = counted(report.checked_weight, "bit")
        return f"No model of small mechanisms fits: too much is linked beyond {size}"
    if not check.counts_agree:
        return "The model does not explain how many bits flip in a shot"
    return None


def headline(
    mechanisms: Sequence[Mechanism],
    unexpected: Sequence[Mechanism] | None,
    report: Report,
    check: Check,
) -> str:
    """The answer in one line."""
    found = f"{counted(len(mechanisms), 'mechanism')} among {counted(len(report.labels), 'bit')}"
    if unexpected is not None:
        found += f", {f'{len(unexpected):,}' if unexpected else 'none'} unexpected"
    fault = misfit(report, check)
    return f"{fault}. The nearest has {found}." if fault else found


def mechanism_rows(
    mechanisms: Sequence[Mechanism],
    unexpected: Sequence[Mechanism] | None,
    sites: Mapping[int, Site],
) -> Rows:
    """What was found, or how it differs from what was expected."""
    if not mechanisms:
        return []
    sizes = sorted(Counter(len(mechanism.bits) for mechanism in mechanisms).items())
    rows = [("Sizes", ", ".join(f"{count:,} of {counted(size, 'bit')}" for size, count in sizes))]
    total = f"{sum(mechanism.probability for mechanism in mechanisms):.3g} happen in a shot"
    if unexpected is None:
        return [("Likeliest", _listing(mechanisms)), *rows, ("Total", total)]
    total += f"; expected {sum(mechanism.expected or 0 for mechanism in mechanisms):.3g}"
    new = [mechanism for mechanism in unexpected if not mechanism.expected]
    wrong = [mechanism for mechanism in unexpected if mechanism.expected]
    repeats = [repeat for repeat in gather(new, sites) if len(repeat.rounds) > 1]
    repeats.sort(key=lambda repeat: -repeat.probability * len(repeat.rounds))
    lines = and_more(map(_repeat, repeats[:_MOST_SHOWN]), len(repeats))
    listed = [("New", _listing(new)), ("Repeats", "\n".join(lines)), ("Differ", _listing(wrong))]
    return [*(row for row in listed if row[1]), *rows, ("Total", total)]


def search_rows(report: Report, check: Check, faintest_pair: float) -> Rows:
    """The check, what a finding proves, what would have shown, and the data."""
    measured, modelled = _moments(check.measured), _moments(check.modelled)
    flips = f"ones in a shot: {measured} measured, {modelled} in the model"
    if not check.counts_agree:
        sample = counted(check.measured.sum(), "shot")
        flips += f"\n{check.bursts:,} of {sample} have more than any of the model's"
        flips += "\ndrift or bursts do this, and so do mechanisms that need more shots to show"
    checked = [
        f"with {confidence(report)}, some mechanism flips at least the bits of each new set",
        f"a new link between two bits would mostly have shown above {faintest_pair:.2g}",
    ]
    if not report.complete:
        checked.append(f"the search stopped among sets of {report.checked_weight + 1} bits")
    *shared, _, data = report_rows(report, DISTRIBUTION)
    return [("Fit", flips), *shared, ("Checked", "\n".join(checked)), data]


def _listing(mechanisms: Sequence[Mechanism]) -> str:
    return "\n".join(and_more(map(_line, mechanisms[:_MOST_SHOWN]), len(mechanisms)))


def _line(mechanism: Mechanism) -> str:
    line = f"{'-'.join(map(str, mechanism.bits))}: {_chance(mechanism)}"
    if mechanism.expected:
        line += f", expected {mechanism.expected:.2g}"
    return f"{line}; {mechanism.where}" if mechanism.where else line


def _repeat(repeat: Repeat) -> str:
    return f"{repeat.where}: {_chance(repeat)} in each of {len(repeat.rounds)} rounds"


def _chance(row: Mechanism | Repeat) -> str:
    """To the second digit of the error."""
    digits = 1 - int(np.floor(np.log10(row.std_error)))
    return f"{row.probability:.{digits}f} +- {row.std_error:.{digits}f}"


def _moments(histogram: np.ndarray) -> str:
    ones = np.repeat(np.arange(len(histogram)), histogram)
    return f"{ones.mean():.3g} (spread {ones.std():.3g})"
