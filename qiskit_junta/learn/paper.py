"""The paper's algorithm, from top to bottom: estimate, threshold, project.

Bao and Escudero-Gutiérrez, arXiv:2410.15822. One algorithm learns a junta distribution (Theorem 1),
a junta state (Theorems 3 and 11), and a channel through its Choi state (Theorem 5).
docs/theorems.md says where this departs from the printed text.

Notation: N independent snapshots, and e_P = Tr(rho P). An exponent L stands for a chance 2 exp(-L).
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..data.record import Record
from ..paulis.kinds import Kind, kind_of
from ..paulis.table import BITS, Alphabet, PauliTable
from ..paulis.transforms import to_fourier, to_table
from ..search.backgrounds.evidence import Evidence
from ..search.backgrounds.findings import Findings
from ..search.backgrounds.selection import model_columns
from ..search.driver import Search
from ..search.families import Family, Space, check_work
from ..search.steps import Scanned, Step
from ..search.sweep import Hits
from ..stats.shares import CALIBRATION
from ..tally.groups import one_shot_a_group
from ..tally.matching import check_uniform
from ..tally.readout import readout

if TYPE_CHECKING:
    from dask.distributed import Client


class Thresholds(NamedTuple):
    """For each weight from 0 up: the threshold, and the largest error of a term after it."""

    cuts: np.ndarray
    errors: np.ndarray


class PaperResult(NamedTuple):
    """What the algorithm outputs.

    Attributes:
        findings: The columns that the surviving terms touch.
        columns: A channel's outputs, then at most k of those columns.
        paulis: The surviving terms on them,
        estimates: and their values, which need not be those of a valid model.
        thresholded: The same as a dense table, or ``None`` if the columns are too many.
        projected: The valid model that is made from that table.
        bound: The theorem's bound on the error, for a k-junta.
    """

    findings: Findings
    columns: list[int]
    paulis: PauliTable
    estimates: np.ndarray
    thresholded: np.ndarray | None
    projected: np.ndarray | None
    bound: float


def learn_by_thresholding(
    record: Record, k: int, delta: float, method: str, max_work: float, executor: "Client | None"
) -> PaperResult:
    """Learn a k-junta as the paper does, with ``method`` "paper" or "threshold"."""
    space, kind = Space.of(record), kind_of(record)
    snapshots = one_shot_a_group(record)  # The theorems need fresh bases for every snapshot.
    search = replace(Search.of(snapshots, delta, executor=executor), record=record)
    record, shots = search.independent, len(search.independent)
    families = [space.family(stage) for stage in space.rising(k)]
    check_work(families, shots, max_work)

    # Step 0. How well can all Paulis up to weight k be known at once? (Theorem 10)
    num_tests = sum(family.size for family in families) + 4**kind.num_outputs - 1
    exponent = search.exponent(1 if record.calibration is None else 1 - CALIBRATION, num_tests)
    limits = thresholds(method, k + kind.num_outputs, shots, exponent, kind.alphabet)

    # Steps 1 and 2. Estimate them all, and zero the small ones. What is left shows the support.
    findings = _find_support(search, space, k, limits)
    columns = model_columns(findings, max_work)
    support = replace(space, candidates=sorted(columns[kind.num_outputs :]))
    paulis, estimates = _terms_on(search, support, limits)

    # Step 3. Make the result a state, a channel or a distribution.
    thresholded = projected = None
    if len(columns) <= kind.alphabet.max_dense:
        thresholded = np.eye(1, kind.alphabet.radix ** len(columns))[0]
        thresholded[paulis.to_indices(columns, kind.alphabet)] = estimates
        projected = _project(thresholded, kind)

    bound = _theorem_bound(record, k, delta, limits)
    return PaperResult(findings, columns, paulis, estimates, thresholded, projected, bound)


def accuracy(weight: int, shots: float, exponent: float, alphabet: Alphabet) -> float:
    """The a such that the estimate of a Pauli of this weight is within a of e_P.

    For a parity, Hoeffding's inequality gives a = sqrt(2 L / N) (Theorem 1). For a Pauli, one
    snapshot has variance at most 3^w and lies within 3^w + 1 of e_P. Bernstein's inequality then
    gives the a that solves N a^2 = 2 L (3^w + (3^w + 1) a / 3) (Theorem 10).
    """
    if alphabet is BITS:
        return math.sqrt(2 * exponent / shots)
    linear = (3**weight + 1) * exponent / (3 * shots)
    return linear + math.sqrt(linear**2 + 2 * 3**weight * exponent / shots)


def thresholds(
    method: str, max_weight: int, shots: float, exponent: float, alphabet: Alphabet
) -> Thresholds:
    """The thresholds of a method. A term that is cut, or kept, is off by at most its cut plus a.

    ``"paper"`` uses the accuracy of the highest weight throughout, and for Paulis cuts at twice
    that (Theorem 11). ``"threshold"`` cuts each weight at its own accuracy: 10^k in place of 12^k.
    """
    paper = method == "paper"
    weights = [max_weight if paper else weight for weight in range(max_weight + 1)]
    accuracies = np.array([accuracy(weight, shots, exponent, alphabet) for weight in weights])
    cuts = accuracies * (2 if paper and alphabet is not BITS else 1)
    return Thresholds(cuts, cuts + accuracies)


def estimate(hits: Hits, shots: int, alphabet: Alphabet) -> np.ndarray:
    """Step 1, the classical shadow: 3^w / N times the sum of the signs of the matching snapshots.

    Every sample of a distribution matches every parity, so there the factor is 1 / N.
    """
    return hits.sums * float(alphabet.num_bases) ** hits.paulis.weights / shots


class _Thresholded:
    """Step 2 for one family: the Paulis whose estimates are above the cut, block by block.

    The scan kernel drops most small estimates by itself. It tests sum^2 > 2 L matches, so L is set
    low enough to let through every estimate above the cut, however many snapshots match.
    """

    def __init__(self, search: Search, family: Family, limits: Thresholds) -> None:
        self._shots, self._family = search.independent, family
        self.cut = limits.cuts[family.weight]
        expected = len(self._shots) / family.alphabet.num_bases**family.weight
        self._least_sum = self.cut * expected
        most_matches = expected + 8 * math.sqrt(expected) + 10  # But for a chance below 10^-9.
        self._scan = search.scan(Step(family, exponent=self._least_sum**2 / most_matches / 2))

    def __iter__(self) -> Iterator[tuple[Hits, np.ndarray]]:
        for hits in self._scan:
            self._check(hits.paulis, hits.matches)
            estimates = estimate(hits, len(self._shots), self._family.alphabet)
            survives = abs(estimates) > self.cut
            yield hits[survives], estimates[survives]

    def scanned(self) -> Scanned:
        """Once all blocks are in: the scan, with the exponent that its rarest Pauli was held to."""
        done = self._scan.done
        assert done is not None
        self._check(done.rarest, np.full(len(done.rarest), done.fewest_matches))
        return done._replace(exponent=self._least_sum**2 / max(done.fewest_matches, 1) / 2)

    def _check(self, paulis: PauliTable, matches: np.ndarray) -> None:
        """The factor 3^w is right only for uniform bases."""
        if self.cut < 1 or self._family.weight == 1:  # Otherwise Paulis may go uncounted.
            check_uniform(self._shots, paulis, matches, among=self._family.size)


def _find_support(search: Search, space: Space, k: int, limits: Thresholds) -> Findings:
    """Threshold all Paulis of the register up to weight k, and note the columns that they touch."""
    singles = PauliTable.singles(range(search.record.num_qubits), space.alphabet)
    check_uniform(search.independent, singles, search.sweeper.one_body.matches.ravel())
    evidence, scanned = Evidence(search.independent, 0, search.delta), {}
    for stage in space.rising(k):
        survivors = _Thresholded(search, space.family(stage), limits)
        for hits, estimates in survivors:
            evidence.add_terms(hits, abs(estimates) / survivors.cut)
        scanned[stage] = survivors.scanned()
    return Findings.of(search, space, k, evidence, scanned, screened={}, complete=True)


def _terms_on(search: Search, support: Space, limits: Thresholds) -> tuple[PauliTable, np.ndarray]:
    """The surviving terms on the support, with any readout error undone."""
    stages = support.rising(len(support.candidates), start=0 if support.outputs else 1)
    blocks = [block for s in stages for block in _Thresholded(search, support.family(s), limits)]
    paulis = PauliTable.join([hits.paulis for hits, _ in blocks])
    estimates = np.concatenate([[], *(estimates for _, estimates in blocks)])
    return paulis, estimates / readout(search.independent).shrinks(paulis)


def _project(thresholded: np.ndarray, kind: Kind) -> np.ndarray:
    """Step 3. The nearest valid model; but a distribution is clipped and normalised (Remark 9)."""
    if kind.alphabet is not BITS:
        return kind.project(thresholded)
    table = to_table(thresholded).clip(0)
    return to_fourier(table / table.sum())


def junta_error(errors: np.ndarray, k: int, outputs: int, alphabet: Alphabet) -> float:
    """D = sqrt(sum_P error^2), if each term of weight w on the support is off by ``errors[w]``."""
    total = 0.0
    for w in range(1, k + outputs + 1):
        supports = math.comb(k + outputs, w) - (math.comb(k, w) if outputs else 0)
        total += supports * alphabet.num_bases**w * errors[w] ** 2
    return math.sqrt(total)


def _theorem_bound(record: Record, k: int, delta: float, limits: Thresholds) -> float:
    """The theorem's bound: D for a channel. Trace distance and total variation are at most D / 2.

    Undoing the readout divides a term's error by its factors, and adds their own error, and the
    part of them that may be the start's.
    """
    kind, columns = kind_of(record), readout(record)
    weakest = np.sort(columns.factors[columns.live])
    starts = np.sort(columns.start_factors)
    off = columns.relative_bounds(delta * CALIBRATION / max(k + kind.num_outputs, 1)).max()
    errors = [
        (error / weakest[:weight].prod() + (1 + off) ** weight) / starts[:weight].prod() - 1
        for weight, error in enumerate(limits.errors)
    ]
    distance = junta_error(np.array(errors), k, kind.num_outputs, kind.alphabet)
    return float(min(kind.in_metric(distance), kind.max_distance))
