"""Purities and overlaps, and the Renyi entropies of order 2 that follow from them."""

import math
from collections.abc import Iterable

import numpy as np

from ...common.checks import check_choice
from ...common.planes import unpack
from ...data.provenance import share_a_seed
from ...data.record import Record, expect
from ...data.records import BellPairs, Shadow
from ...stats.error_bars import Z_95, step_of_mean
from ...stats.estimate import Estimate
from ...tally.groups import rare_event_units
from ...tally.readout import with_common_readout
from ...tally.twirl import ungrouped
from ..expectation.dense import chosen_columns, dense_estimates
from ..expectation.term_estimates import METHODS
from .products import Products, pauli_products


def purity(
    record: Shadow | BellPairs, qubits: Iterable[int] | None = None, *, method: str = "auto"
) -> Estimate:
    """Tr(rho^2) of some qubits. It is unbiased, so it can fall outside the range of true purities.

    It comes from pairs of independent snapshots. Shots that repeat a setting are all paired,
    unless they share a hidden choice. That is what makes few settings of many shots precise.

    Args:
        record: A shadow, or Bell pairs.
        qubits: The qubits, by default all. Any number for Bell pairs; for a shadow, up to 18 at
            100,000 snapshots.
        method: For a shadow. ``"auto"`` needs either uniform bases or two matches for each Pauli,
            and ``"matched"`` the latter. ``"paper"`` is the textbook form, on up to 10 qubits.

    >>> shadow = Shadow([[0], [0], [1], [1], [2], [2]] * 500, [[0], [1], [0], [1], [1], [1]] * 500)
    >>> round(purity(shadow).value, 2)
    1.0
    """
    check_choice("method", method, METHODS)
    if method == "paper" and not isinstance(record, BellPairs):
        return _papers_purity(expect(record, Shadow), qubits)
    columns = subsystem_columns(record, qubits)
    return purities(record, columns, [2 ** len(columns) - 1], method).estimate(0)


def overlap(record: Shadow, other: Shadow, qubits: Iterable[int] | None = None) -> Estimate:
    """Tr(rho sigma) of the states behind two independent records. It is unbiased.

    For a pure state it is the fidelity. Records that share their settings give the least error.

    Args:
        record: One record.
        other: The other, such as the same circuit on another device.
        qubits: The qubits, which both must hold; by default all of the first record's.

    >>> bases = [[0], [0], [1], [1], [2]] * 500
    >>> zero, one = (Shadow(bases, [[0], [1], [0], [1], [bit]] * 500) for bit in (0, 1))
    >>> overlap(zero, one).value
    0.0
    """
    record, other = expect(record, Shadow), expect(other, Shadow)
    if record == other:
        return purity(record, qubits)  # A shot must not be paired with itself.
    qubits = sorted(record.qubits) if qubits is None else list(qubits)
    columns = [record.columns(qubits), other.columns(qubits)]

    def between(*records: Record) -> Estimate:
        return pauli_products(records, columns, [2 ** len(qubits) - 1], strict=False).estimate(0)

    if not share_a_seed(record.provenance, other.provenance):
        return between(record, other)
    # Shot i of both records came from the same random numbers, so even units meet only odd ones.
    ours, theirs = _alternate_units(record), _alternate_units(other)
    first, second = between(ours[0], theirs[1]), between(ours[1], theirs[0])
    mean = (first + second) / 2
    return Estimate(mean.value, (first.std_error + second.std_error) / 2, mean.below, mean.above)


def _alternate_units(record: Record) -> list[Record]:
    whole = ungrouped(record)
    is_odd = whole.group_numbers() % 2 == 1
    return [whole[~is_odd], whole[is_odd]]


def subsystem_columns(record: Shadow | BellPairs, qubits: Iterable[int] | None) -> list[int]:
    """The columns of these qubits, in a record that purities can be taken from."""
    if not isinstance(record, BellPairs):
        expect(record, Shadow)
    return chosen_columns(record, qubits)


def purities(
    record: Shadow | BellPairs, columns: list[int], subsystems: list[int], method: str
) -> Products:
    """The purity of each subsystem, whose bit i stands for ``columns[i]``."""
    if not isinstance(record, BellPairs):
        return pauli_products([record], [columns], subsystems, strict=method == "matched")
    # The swap of two copies is -1 to the number of singlets.
    singlets = record.planes[columns, 0] & record.planes[columns, 1]
    groups = record.group_numbers()
    values, errors = [], []
    for subsystem in subsystems:
        places = [place for place in range(len(columns)) if subsystem >> place & 1]
        signs = 1.0 - 2 * unpack(np.bitwise_xor.reduce(singlets[places]), len(record))
        values.append(signs.mean())
        errors.append(np.bincount(groups, signs - signs.mean()) / len(record))
    units = rare_event_units(record, record.independent_units, len(record))
    steps = step_of_mean(1 + np.abs(values), units)
    no_errors, no_ranges = np.zeros((len(values), 0)), np.zeros((len(values), 2))
    return Products(np.array(values), [np.array(errors)], steps, no_errors, no_ranges)


def second_entropy(estimate: Estimate, num_qubits: int) -> Estimate:
    """The Renyi entropy of order 2, -ln(purity), held between 0 and that of the mixed state.

    Its bar is the delta method's, std_error / purity, or wider if the purity's interval needs it.
    """
    most = num_qubits * math.log(2)

    def entropy(value: float) -> float:
        return min(max(0.0, -math.log(value)), most) if value > 0 else most

    # The logarithm bends, so the bar is made to reach the far end of the purity's interval.
    low, high = Estimate(estimate.value, estimate.std_error).interval(0.95)
    value = entropy(estimate.value)
    reach = max(entropy(low) - value, value - entropy(high))
    slope = min(estimate.std_error * math.exp(min(value, 700)), most)
    below, above = (
        value - entropy(estimate.value + estimate.above),
        entropy(estimate.value - estimate.below) - value,
    )
    return Estimate(value, max(reach / Z_95, slope), below, above)


def _papers_purity(record: Shadow, qubits: Iterable[int] | None) -> Estimate:
    """The U-statistic of classical shadows: Tr(A B), averaged over independent snapshots A, B."""
    terms = dense_estimates(with_common_readout(record), chosen_columns(record, qubits), "paper")
    units, size = record.independent_units, math.isqrt(len(terms.values))
    if units == 1:
        raise ValueError("A purity takes at least two independent snapshots.")
    pairs = terms.divisors**2 * (1 - 1 / units)
    squares = (terms.moments.sums**2 - terms.moments.yy) / (pairs * terms.shrinks**2)
    # Like the jackknife, the slope at the estimate counts the second-order noise twice. That makes
    # up for the estimate's skew: taking it off again leaves intervals that cover too little.
    error = terms.sum_error(slice(None), 2 * terms.values / size)
    second_order = math.sqrt(2 * (terms.std_errors**4).sum()) / size
    ends = terms.ranges(2 * terms.values / size).sum(axis=1).tolist()
    return Estimate(float(1 + squares[1:].sum()) / size, error or second_order, *ends)
