"""Fitting a sparse model to what a search found."""

from dataclasses import replace

from ...paulis.algebra import values_among
from ...search.backgrounds.findings import Findings
from ...search.families import Space
from ...tally.readout import readout
from ..models.dense_table import Terms
from ..models.kept_shots import KeptShots
from ..models.sparse_table import NOT_ESTIMATED, SparseTable
from ..paper import PaperResult
from ..sparse.growth import Grown, Pool, grow
from ..sparse.shrunk import ShrunkTerms, shrunk_terms
from ..sparse.widening import widen
from .influences import sparse_influences

_MAX_WIDENINGS = 3
# Each term's error takes a step for each group. With more groups, one shot of each is used.
_MAX_GROUPS = 4000


def grow_support(findings: Findings) -> tuple[Findings, Grown]:
    """Grow terms on the columns found, and columns from those terms, by turns."""
    grown = grow_on(findings, list(findings.found))
    for step in range(1, _MAX_WIDENINGS + 1):
        wider = widen(findings, grown, step)
        if wider is findings:
            break
        findings, grown = wider, grow_on(wider, list(wider.found))
    return findings, grown


def grow_on(findings: Findings, chosen: list[int]) -> Grown:
    """Grow terms on these columns."""
    support = _support(findings, chosen)
    known = findings.hits[findings.hits.paulis.within([*support.outputs, *chosen])]
    few_groups = len(findings.independent) <= _MAX_GROUPS
    return grow(
        findings.record if few_groups else findings.independent, findings.sweeper, support, known
    )


def refitted_table(
    findings: Findings, columns: list[int], grown: Grown
) -> tuple[SparseTable, ShrunkTerms]:
    """The table of grown terms, and those terms with what they may have wrong."""
    support = _support(findings, columns[len(findings.space.outputs) :])
    shrunk = shrunk_terms(grown, support)
    table = _table(findings, columns, shrunk, grown.pool)
    if not support.outputs:
        table = replace(table, kept_shots=KeptShots.of(findings.independent, columns))
    return table, shrunk


def thresholded_table(result: PaperResult) -> tuple[SparseTable, float]:
    """The terms that the paper's algorithm keeps, and the distance D that their noise makes."""
    paulis, pool = result.paulis, Pool.of(result.findings.record, result.paulis)
    noise = values_among(paulis, pool.paulis, pool.noise)
    shrunk = ShrunkTerms(paulis, result.estimates, noise)
    table = _table(result.findings, result.columns, shrunk, pool)
    return replace(table, is_thresholded=True), shrunk.squared_error**0.5


def _support(findings: Findings, chosen: list[int]) -> Space:
    return replace(findings.space, candidates=sorted(chosen))


def _table(findings: Findings, columns: list[int], shrunk: ShrunkTerms, pool: Pool) -> SparseTable:
    rows = shrunk.worth_keeping()
    paulis = shrunk.paulis[rows]
    estimates = values_among(paulis, pool.paulis, pool.estimates)
    errors = values_among(paulis, pool.paulis, pool.std_errors, NOT_ESTIMATED)
    terms = Terms(paulis, shrunk.values[rows], estimates, errors)
    readout_errors = readout(findings.record).relative_errors[columns]
    table = SparseTable(findings.kind, tuple(columns), terms, readout_errors)
    split = findings.kind.num_outputs
    if not split:
        return table
    influences = sparse_influences(
        shrunk, columns[:split], columns[split:], readout(findings.record)
    )
    return replace(table, influences=influences)
