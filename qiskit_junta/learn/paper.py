"""The model and the bound that the paper's theorems give, after its search."""

import numpy as np

from ..paulis.table import BITS, PauliTable
from ..paulis.transforms import outer, to_fourier, to_table
from ..search.sweep import Hits
from ..stats.shares import CALIBRATION
from ..tally.marginal import Marginal
from ..tally.readout import readout
from .models.kinds import Kind
from .thresholding import ThresholdFindings, check_uniform
from .thresholds import junta_error


def thresholded_values(findings: ThresholdFindings, columns: list[int]) -> np.ndarray:
    """The values on these columns as the paper outputs them. They need not be physical."""
    marginal, alphabet = Marginal(findings.independent, columns), findings.kind.alphabet
    weights = outer([np.arange(alphabet.radix).clip(0, 1)] * len(columns), np.add)
    rarities = float(alphabet.num_bases) ** weights  # One shot in so many matches.
    check_uniform(marginal.matches, len(marginal.record) / rarities)
    estimates = marginal.sums * rarities / len(marginal.record)
    passed = abs(estimates) > findings.thresholds.cuts[weights]
    values = np.where(passed, estimates / marginal.shrinks, 0)
    values[0] = 1
    return values


def thresholded_terms(
    findings: ThresholdFindings, columns: list[int]
) -> tuple[PauliTable, np.ndarray]:
    """The same values as a list: the terms on these columns that passed their thresholds."""
    record, space = findings.independent, findings.space
    on_outputs = space.rising(0, start=0) if space.outputs else []
    hits = Hits.join(
        [findings.hits, *(findings.sweeper.hits(space.family(s), 0) for s in on_outputs)]
    )
    hits = hits[hits.paulis.within(columns)]
    estimates = hits.sums * float(space.alphabet.num_bases) ** hits.paulis.weights / len(record)
    passed = abs(estimates) > findings.thresholds.cuts[hits.paulis.weights]
    paulis = hits.paulis[passed]
    return paulis, estimates[passed] / readout(record).shrinks(paulis)


def made_valid(thresholded: np.ndarray, kind: Kind) -> np.ndarray:
    """A valid model from the thresholded values: by Remark 9 for a table, or by projection."""
    if kind.alphabet is not BITS:
        return kind.project(thresholded)
    table = to_table(thresholded).clip(0)
    return to_fourier(table / table.sum())


def theorem_bound(findings: ThresholdFindings) -> float:
    """The theorem's bound for a k-junta: on D for a channel, and otherwise on half of it."""
    k, kind, columns = findings.k, findings.kind, readout(findings.record)
    weakest = np.sort(columns.factors[columns.live])
    part = findings.delta * CALIBRATION / max(k + kind.num_outputs, 1)
    drift = columns.relative_bounds(part).max()
    errors = [
        error / weakest[:weight].prod() + (1 + drift) ** weight - 1
        for weight, error in enumerate(findings.thresholds.errors)
    ]
    distance = junta_error(np.array(errors), k, kind.num_outputs, kind.alphabet)
    return distance if kind.num_outputs else min(distance / 2, 1.0)
