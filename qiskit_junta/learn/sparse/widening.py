"""Finding more columns through terms that are too heavy for the search to have conditioned on.

The terms come from the columns already found. An irrelevant column's signs are fair and independent
of those, so the union bound counts only the products that are tested.
"""

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from ...paulis.algebra import multiply, values_among
from ...paulis.table import PauliTable
from ...search.backgrounds.findings import Findings
from ...search.families import Stage
from ...search.sweep import Hits
from ...stats.normal_mixture import shrink_by_class
from ...stats.shares import JUNTA, step_share
from ...stats.tails import tail_exponent
from ...tally.terms import tally
from .growth import Grown, Pool, Squares

_MAX_WORDS, _MAX_TESTS = 2e8, 100_000  # A step's limits: its tests times their words; its tests.
_MAX_PARENTS = 16  # The extensions of smaller terms would be lost in their noise.
_FALSE_SUSPECTS = 0.01  # The chance that noise alone makes any input a suspect.


def widen(findings: Findings, grown: Grown, step: int) -> Findings:
    """The findings, with each column that is significant as a further factor of a clear term."""
    record = findings.independent
    paulis, _ = _extensions(findings, _unscanned(findings, grown))
    if not len(paulis):
        return findings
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


def beyond_support(findings: Findings, paulis: PauliTable, values: np.ndarray) -> Squares:
    """What a channel's model lacks on inputs that are too weak to be named one by one.

    The model's terms, the largest first, are given each other output factor and one more input.
    Empirical Bayes then tells how much these hold together, which is 0 if they look like noise.
    Few inputs may matter among many, so the terms of the likeliest ones get a prior of their own.
    """
    outputs = findings.space.outputs
    changes = PauliTable.join([PauliTable.from_rows([[]]), PauliTable.singles(outputs)])
    left, right = np.divmod(np.arange(min(len(paulis), _MAX_PARENTS) * len(changes)), len(changes))
    parents = multiply(paulis[left], changes[right])
    rows = np.sort(parents.distinct(-left))
    rows = rows[parents[rows].touches(outputs)]
    children, places = _extensions(findings, parents[rows])
    if not len(children):
        return Squares()
    pool = Pool.of(findings.independent, children)
    priors = values_among(pool.paulis, children, values[left[rows[places]]] ** 2)
    classes = pool.paulis.weights * ~pool.paulis.touches(_suspects(findings, pool, priors))
    means, variances = shrink_by_class(pool.estimates, pool.noise, priors, classes)
    return Squares(pool.paulis, means**2 + variances)


def _suspects(findings: Findings, pool: Pool, priors: np.ndarray) -> np.ndarray:
    """The inputs outside the support whose terms, taken together, stand out of their noise.

    The score test for an input is sum w z^2, with w = prior square / noise. Its null distribution
    is chi-squared by Satterthwaite's approximation, and the level is Bonferroni's.
    """
    weights, outside = priors / pool.noise, np.array(findings.outside)
    score, mean, half_variance = (
        pool.paulis.column_totals(each, findings.record.num_qubits)[outside].clip(1e-300)
        for each in (weights * pool.estimates**2 / pool.noise, weights, weights**2)
    )
    p_values = chdtrc(mean**2 / half_variance, score * mean / half_variance)
    return outside[p_values < _FALSE_SUSPECTS / len(outside)]


def _extensions(findings: Findings, parents: PauliTable) -> tuple[PauliTable, np.ndarray]:
    """As many parents as a step takes, times each factor outside; and each product's parent."""
    singles = PauliTable.singles(findings.outside, findings.space.alphabet)
    tests = min(_MAX_WORDS / (len(findings.independent) / 64), _MAX_TESTS)
    count = min(len(parents), int(tests / max(len(singles), 1)))
    left, right = np.indices((count, len(singles))).reshape(2, -1)
    return multiply(parents[left], singles[right]), left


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
