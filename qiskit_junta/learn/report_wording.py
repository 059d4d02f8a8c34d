"""The parts of a summary that all models share."""

import math

from ..common.display import Rows
from ..data.record import brief
from .kinds import Kind
from .report import Report


def report_rows(report: Report, kind: Kind, method: str | None = None) -> Rows:
    """The last rows of a summary: what was skipped, what was checked, and the data."""
    rows = []
    if report.dead_qubits:
        rows.append(("Dead", f"qubits {brief(report.dead_qubits)} give no signal and were skipped"))
    if report.num_groups < report.num_snapshots:
        advice = "more settings find more, and tighten the bound; more shots of each hardly do"
        rows.append(("Groups", f"only {report.num_groups:,} settings are independent: {advice}"))
    rows.append(("Checked", f"all terms up to weight {report.checked_weight}"))
    return [*rows, ("Data", _data(report, kind, method))]


def at_most(bound: float, kind: Kind) -> str:
    """A bound, rounded up."""
    return f"{kind.metric} at most {math.ceil(1e4 * bound) / 1e4:g}"


def confidence(report: Report) -> str:
    """Such as "99% confidence"."""
    return f"{100 * (1 - report.delta):.10g}% confidence"


def _data(report: Report, kind: Kind, method: str | None) -> str:
    parts = [f"{report.num_snapshots:,} shots"]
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
