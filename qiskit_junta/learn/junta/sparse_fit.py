"""Fitting a sparse model to what a search found."""

from dataclasses import replace

import numpy as np

from ...paulis.algebra import values_among
from ...search.backgrounds.findings import Findings
from ...search.families import Space
from ...tally.readout import readout
from ..models.dense_table import Terms
from ..models.kept_shots import Reserve
from ..models.sparse_table import NOT_ESTIMATED, SparseTable
from ..paper import thresholded_terms
from ..sparse.growth import Grown, Pool, grow
from ..sparse.holdout import output_bounds
from ..sparse.shrunk import Beliefs, beliefs_of
from ..sparse.widening import widen
from ..thresholding import ThresholdFindings
from .influences import sparse_influences

_MAX_WIDENINGS = 3
# Each term's error takes a step for each group. With more groups, one shot of each is used.
_MAX_GROUPS = 4000
_SHED = 0.2  # The part of the columns past k that is dropped before they are weighed again.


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


def heaviest_columns(findings: Findings, k: int) -> list[int]:
    """About the k found columns that hold the most squared weight, by shedding the lightest."""
    chosen, hits = list(findings.found), findings.hits
    while len(chosen) > k:
        hits = hits[hits.paulis.within([*findings.space.outputs, *chosen])]
        squares = (hits.sums / hits.matches) ** 2
        weights = hits.paulis.column_totals(squares, findings.record.num_qubits)[chosen]
        kept = len(chosen) - max(int(_SHED * (len(chosen) - k)), 1)
        chosen = [chosen[place] for place in np.argsort(-weights, kind="stable")[:kept]]
    return chosen


def refitted_table(
    findings: Findings, columns: list[int], grown: Grown
) -> tuple[SparseTable, float]:
    """The table of grown terms, and the distance D to expect on its columns."""
    support = _support(findings, columns[len(findings.space.outputs) :])
    beliefs = beliefs_of(grown, support)
    table = _table(findings, columns, beliefs, grown.pool)
    if support.outputs:
        bounds = output_bounds(findings, support, columns, table.terms)
        table = replace(table, output_bounds=bounds)
    else:
        table = replace(table, reserve=Reserve.of(findings.independent, columns))
    return table, beliefs.squared_error**0.5


def thresholded_table(findings: ThresholdFindings, columns: list[int]) -> tuple[SparseTable, float]:
    """The terms that the paper's algorithm keeps, and the distance D that their noise makes."""
    paulis, values = thresholded_terms(findings, columns)
    pool = Pool.of(findings.record, paulis)
    beliefs = Beliefs(paulis, values, values_among(paulis, pool.paulis, pool.noise), 0.0, {})
    table = _table(findings, columns, beliefs, pool)
    return replace(table, is_thresholded=True), beliefs.squared_error**0.5


def _support(findings: Findings, chosen: list[int]) -> Space:
    return replace(findings.space, candidates=sorted(chosen))


def _table(findings: Findings, columns: list[int], beliefs: Beliefs, pool: Pool) -> SparseTable:
    rows = beliefs.worth_keeping()
    paulis = beliefs.paulis[rows]
    estimates = values_among(paulis, pool.paulis, pool.estimates)
    errors = values_among(paulis, pool.paulis, pool.std_errors, NOT_ESTIMATED)
    terms = Terms(paulis, beliefs.values[rows], estimates, errors)
    readout_errors = readout(findings.record).relative_errors[columns]
    table = SparseTable(findings.kind, tuple(columns), terms, readout_errors)
    split = findings.kind.num_outputs
    if not split:
        return table
    influences = sparse_influences(beliefs, columns[:split], columns[split:], readout_errors)
    return replace(table, influences=influences)
