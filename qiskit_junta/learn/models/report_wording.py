"""The parts of a summary that all models share."""

import itertools
import math

from ...common.display import Rows, counted
from ...data.labels import brief
from ...data.origin import origin_rows
from ...paulis.kinds import DISTRIBUTION, STATE, Kind
from ...search.coverage import Coverage
from .report import Report


def report_rows(report: Report, kind: Kind, method: str | None = None) -> Rows:
    """The last rows of a summary: what was skipped, what was checked, and the data."""
    rows = report.consistency.rows() + origin_rows(report.provenance)
    rows += dead_rows(report.dead_qubits)
    if report.num_groups < report.num_snapshots:
        advice = "more settings find more, and tighten the bound; more shots of each hardly do"
        rows.append(("Groups", f"only {report.num_groups:,} settings are independent: {advice}"))
    rows.append(("Checked", _checked(report, kind)))
    return [*rows, ("Data", _data(report, kind, method))]


def dead_rows(qubits: tuple[int, ...]) -> Rows:
    """The row for qubits whose readout shows no signal, if there are any."""
    return [("Dead", f"qubits {brief(qubits)} give no signal and were skipped")] if qubits else []


def nothing_found(report: Report, kind: Kind, finding: str) -> str:
    """The headline of an empty result, which is no finding if nothing could have shown."""
    width = report.num_inputs or len(report.labels)
    if report.coverage and not any(cover.most_above for cover in report.coverage):
        shots = f"{report.num_groups:,} independent shots"
        return f"Too few shots to tell: with {shots}, the test could show no {finding} at all."
    return (
        f"No {finding} found among {width if kind.unit in finding else counted(width, kind.unit)}."
    )


def background_rows(report: Report, kind: Kind) -> Rows:
    """For a register that is not a junta's: what it is like, and the call that suits it."""
    if not report.crowded:
        return []
    units, rows = f"{kind.unit}s", []
    if report.near_zero:
        rows.append(("Near 0", f"{units} {brief(report.near_zero)}"))
    if report.correlated:
        rows.append(("Correlated", f"{units} {brief(report.correlated)}"))
    others = "fair coins" if kind is DISTRIBUTION else "maximally mixed"
    advice = (
        f"a junta's other {units} are {others}, so any bias counts as structure here. "
        f"learn_clusters(record) finds the {units} that are tied together, whatever the others do."
    )
    if kind is STATE and report.near_zero:
        advice += ' To make unused qubits mixed, measure with mixed="idle" (--mixed idle).'
    return [*rows, ("Next", advice)]


def at_most(bound: float, kind: Kind) -> str:
    """A bound, rounded up."""
    return f"{kind.metric} at most {math.ceil(1e4 * bound) / 1e4:g}"


def confidence(report: Report) -> str:
    """Such as "99% confidence"."""
    return f"{100 * (1 - report.delta):.10g}% confidence"


def _checked(report: Report, kind: Kind) -> str:
    if not report.coverage:
        return f"terms up to weight {report.checked_weight} were scanned"
    lines = []
    for text, alike in itertools.groupby(report.coverage, _gap):
        covers = list(alike)
        first, last = covers[0], covers[-1]
        weights = f"weights {first.weight} to" if first is not last else "weight"
        ends = dict.fromkeys(_size(cover) for cover in (first, last))
        lines.append(f"{weights} {last.weight}: {text.format(' to '.join(ends))}")
    unmatched = [cover.never_measured for cover in report.coverage if cover.never_measured]
    if unmatched:
        lines.append(f"some terms were never measured, such as {unmatched[0]}")
    reached = report.coverage[-1].weight
    if reached < (report.num_inputs or len(report.labels)):
        lines.append(f"terms on more than {counted(reached, kind.unit)}: not scanned")
    return "\n".join(lines)


def _gap(cover: Coverage) -> str:
    """What a scan would have shown, with a place for the size."""
    screen = " (screened on a part of the shots)" if cover.screened else ""
    if cover.any_above:
        return "any term above {} would have shown" + screen
    if cover.most_above and cover.never_measured:
        return "most measured terms above {} would have shown" + screen
    if cover.most_above:
        return "most terms above {} would have shown, but some at no size" + screen
    return "too few shots match for most terms to show at any size" + screen


def _size(cover: Coverage) -> str:
    size = cover.any_above or cover.most_above or 1
    step = 10 ** (math.floor(math.log10(size)) - 1)  # Two digits, rounded up.
    return f"{math.ceil(size / step) * step:.2g}"


def _data(report: Report, kind: Kind, method: str | None) -> str:
    parts = [counted(report.num_snapshots, "shot")]
    if method:
        parts.append(f"method {method}")
    for key in ("file", "title", "ignored_columns", "backend"):
        if report.provenance.get(key):
            parts.append(f"{key.replace('_', ' ')}: {report.provenance[key]}")
    order = report.provenance.get("bit_order")
    if order:
        first = "as the columns say" if order == "labelled" else f"{kind.unit} 0 is {order}most"
        parts.append(f"bit order: {first}")
    return "; ".join(parts)
