"""The report of a search for a junta."""

import math
from dataclasses import replace

from ...search.backgrounds.findings import Findings
from ...search.backgrounds.product import Product
from ...search.backgrounds.selection import near_zero
from ...search.coverage import coverage
from ...search.driver import Search
from ..models.report import Report


def junta_report(findings: Findings, min_effect: float) -> Report:
    """How far the search went, and whether the record looks like a junta's at all."""
    report = Report.of(
        findings.record,
        num_groups=len(findings.independent),
        delta=findings.delta,
        min_effect=float(min_effect),
        checked_weight=findings.checked_weight,
        complete=findings.complete,
        coverage=coverage(findings.sweeper, {**findings.screened, **findings.scanned}),
    )
    found, room = findings.found, min(findings.k, len(findings.space.candidates) // 2)
    if findings.space.outputs or len(found) <= max(room, 1):
        return report
    is_near_zero = near_zero(findings.sweeper)
    resting = {column for column in found if is_near_zero[column]}
    if not resting:
        return replace(report, crowded=len(found) > min(findings.k, findings.kind.max_dense))
    # A qubit that mostly reads 0 may still be entangled, so only those with no partner are named.
    search = Search.over(findings.sweeper, findings.delta, math.inf)
    pairs = Product(search, max_weight=2)
    search.run(pairs)
    linked = set(pairs.findings().links.paulis.columns.flat)
    label = findings.record.qubits.__getitem__
    return replace(
        report,
        crowded=True,
        near_zero=tuple(sorted(map(label, resting - linked))),
        correlated=tuple(sorted(map(label, linked))),
    )
