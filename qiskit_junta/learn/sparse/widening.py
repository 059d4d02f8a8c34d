"""Finding more columns through terms that are too heavy for the search to have conditioned on.

The terms come from the columns already found. An irrelevant column's signs are fair and independent
of those, so the union bound counts only the products that are tested.
"""

from dataclasses import replace

import numpy as np

from ...paulis.algebra import multiply
from ...paulis.table import PauliTable
from ...search.backgrounds.findings import Findings
from ...search.families import Stage
from ...search.sweep import Hits
from ...stats.shares import JUNTA, step_share
from ...stats.tails import tail_exponent
from ...tally.terms import tally
from .growth import Grown

_MAX_WORDS, _MAX_TESTS = 2e8, 100_000  # A step's limits: its tests times their words; its tests.


def widen(findings: Findings, grown: Grown, step: int) -> Findings:
    """The findings, with each column that is significant as a further factor of a clear term."""
    record, space = findings.independent, findings.space
    singles = PauliTable.singles(findings.outside, space.alphabet)
    if not len(singles):
        return findings
    tests = min(_MAX_WORDS / (len(record) / 64), _MAX_TESTS)
    parents = _unscanned(findings, grown)[: int(tests / len(singles))]
    if not len(parents):
        return findings
    left, right = np.divmod(np.arange(len(parents) * len(singles)), len(singles))
    paulis = multiply(parents[left], singles[right])
    raw = tally(record, paulis)
    exponent = tail_exponent(len(paulis), findings.delta * JUNTA.growth * step_share(step))
    hits = Hits(paulis, raw.sums, raw.matches).passing(exponent)
    if not len(hits):
        return findings
    margins = hits.paulis.column_maxima(hits.z_scores / np.sqrt(2 * exponent), record.num_qubits)
    return replace(
        findings,
        found=(*findings.found, *(column for column in findings.outside if margins[column] > 0)),
        hits=Hits.join([findings.hits, hits]),
        relevance=np.maximum(findings.relevance, margins),
        scanned={stage: done for stage, done in findings.scanned.items() if not stage.inside},
    )


def _unscanned(findings: Findings, grown: Grown) -> PauliTable:
    """The clear terms, the clearest first, whose extensions the search has not tested."""
    order = np.argsort(-(grown.posterior.means**2) / grown.pool.noise, kind="stable")
    paulis = grown.pool.paulis[order[grown.clear[order]]]
    on_outputs = np.isin(paulis.columns, findings.space.outputs).sum(axis=1)
    counts = zip(on_outputs.tolist(), (paulis.weights - on_outputs).tolist(), strict=True)
    scanned = [
        Stage(outputs, inside, 1) in findings.scanned
        or Stage(outputs, 0, inside + 1) in findings.scanned
        for outputs, inside in counts
    ]
    return paulis[~np.array(scanned, bool)]
