"""Moments of the partially transposed state, which witness entanglement.

The record is cut into independent batches, and each gives an unbiased matrix. A product of
matrices from different batches is then unbiased too, and the jackknife gives its error.
"""

import math
from collections.abc import Iterable

import numpy as np

from ...common.checks import check_count, check_qubits
from ...common.parallel import progress_bar
from ...common.randomness import fixed_permutation
from ...data.record import Record, expect
from ...data.records import Shadow
from ...data.settings import setting_keys
from ...paulis.table import PauliTable
from ...paulis.transforms import outer, to_matrix, to_values
from ...stats.error_bars import Scatter, std_error, step_of_mean
from ...stats.estimate import Estimate
from ...tally.groups import draw_numbers, rare_event_units
from ...tally.marginal import Marginal, check_dense
from ...tally.readout import check_alive, readout, with_common_readout
from ...tally.twirl import ungrouped
from .purities import purity

_BATCHES = 12  # More would make the bar a little tighter, at the cost of a table each.
_MAX_ORDER = 6  # Half the batches, so that many products are averaged.


def pt_moment(record: Shadow, a: Iterable[int], b: Iterable[int], order: int = 3) -> Estimate:
    """Tr[(rho^T_a)^order] of the state on ``a`` and ``b``, transposed on ``a``. It is unbiased.

    Order 2 is the purity. If the third moment is below the square of the second, ``a`` and ``b``
    are entangled. With ``a`` empty it is Tr(rho^order).

    Args:
        record: The record.
        a: The qubits that are transposed.
        b: The others. Together they are at most 10.
        order: From 1 to 6.

    >>> from qiskit import QuantumCircuit
    >>> from qiskit_junta import measure_state
    >>> bell = QuantumCircuit(2)
    >>> _ = bell.h(0), bell.cx(0, 1)
    >>> round(pt_moment(measure_state(bell, 50_000, seed=1), [0], [1], 3).value, 2)
    0.25
    """
    record, order = expect(record, Shadow), check_count("order", order)
    a, b = two_parts(a, b)
    columns = record.columns(a + b)
    if order > _MAX_ORDER:
        raise ValueError(f"order must be at most {_MAX_ORDER}, not {order}.")
    if order == 1 or not columns:
        return Estimate(1.0, 0.0)
    if order == 2:
        return purity(record, a + b)
    check_dense(record, len(columns))
    check_alive(record, np.array(columns))
    record = with_common_readout(ungrouped(record).select_columns(columns))
    k = len(columns)
    flips = outer([np.array([1, 1, -1 if place < len(a) else 1, 1]) for place in range(k)])
    values = [flips * batch for batch in _batch_values(record)]
    total, containing, slope = _products(values, order)

    count = len(values)
    value = total / math.comb(count, order)
    left_out = (total - containing) / math.comb(count - 1, order)
    jackknife = Scatter((count - 1) * left_out.var(), count - 1)
    units = rare_event_units(record, record.independent_units, len(record))
    step, known = step_of_mean(order * min(abs(value), 1), units), 0.0
    ends = np.zeros(2)
    if record.calibration is not None:
        paulis = PauliTable.from_indices(np.arange(4**k), range(k))
        terms = slope * np.mean(values, axis=0)
        known = readout(record).sum_variance(paulis, terms)
        ends = readout(record).term_ranges(paulis, terms).sum(axis=1)
    return Estimate(value, float(std_error(jackknife, step=step, known=known)), *ends.tolist())


def two_parts(a: Iterable[int], b: Iterable[int]) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Two sets of qubits, if they share none."""
    a, b = check_qubits("a", a), check_qubits("b", b)
    shared = set(a) & set(b)
    if shared:
        raise ValueError(f"a and b must not overlap, but both hold qubit {min(shared)}.")
    return a, b


def _batch_values(record: Record) -> list[np.ndarray]:
    """Each batch's unbiased values of all Paulis. Matched ones stand for those on their support."""
    columns = list(range(record.num_qubits))
    supports = outer([np.array([0, 1, 1, 1]) << place for place in columns], np.add)
    sizes = np.bincount(supports)
    is_uniform = record.design.is_uniform(columns)
    batches, values = _batches(record), []
    for batch in range(batches.max() + 1):
        marginal = Marginal(record[batches == batch], columns)
        shares = np.bincount(supports, marginal.matches > 0) / sizes
        values.append(marginal.values / shares[supports])
        if shares.min() < 1 and not is_uniform:
            raise ValueError(
                f"A moment needs uniformly random bases, or at least {_BATCHES} independent "
                "snapshots of every setting of these qubits."
            )
    return values


def _batches(record: Record) -> np.ndarray:
    """Each shot's batch. Shots that share a group or a draw of their setting stay together."""
    keys, units = setting_keys(record.planes, len(record)), record.group_numbers()
    unit_keys = np.zeros(record.num_groups, np.intp)
    np.maximum.at(unit_keys, units, keys)
    ranks = fixed_permutation(record.num_groups)
    if np.bincount(unit_keys, minlength=3**record.num_qubits).min() >= _BATCHES:
        ranks = np.lexsort([ranks, unit_keys]).argsort()  # Every batch gets every setting.
    else:
        units = draw_numbers(record)
        ranks = fixed_permutation(units.max() + 1)
    if len(ranks) < _BATCHES:
        raise ValueError(
            f"A moment takes at least {_BATCHES} settings or groups, not {len(ranks)}."
        )
    return ranks[units] % _BATCHES


def _products(values: list[np.ndarray], order: int) -> tuple[float, np.ndarray, np.ndarray]:
    """Sums of Tr(A_i A_j ...) over ``order`` ascending batches.

    Returns the sum of all, the sum of those that hold each batch, and the slope of the moment along
    each Pauli's value. Single precision is ample beside the noise, and halves time and memory.
    """
    matrices = [to_matrix(batch).astype(np.complex64) for batch in values]
    containing = np.zeros(len(matrices))
    with progress_bar(2 * len(matrices), "Multiplying", "batch") as bar:
        # before[i][j] sums the products of j + 1 batches that come before batch i.
        before = [[np.zeros_like(matrices[0])] * (order - 1)]
        for matrix in matrices:
            sums = before[-1]
            grown = [matrix, *(product @ matrix for product in sums[:-1])]
            before.append([old + new for old, new in zip(sums, grown, strict=True)])
            bar.update()
        power = before.pop()[-1] / math.comb(len(matrices), order - 1)
        after = before[0]
        for batch in reversed(range(len(matrices))):
            matrix, earlier = matrices[batch], before.pop()
            grown = [matrix, *(matrix @ product for product in after[:-1])]
            pairs = [(matrix, after[-1]), *zip(earlier[::-1], grown, strict=True)]
            containing[batch] = sum(float((left.T * right).real.sum()) for left, right in pairs)
            after = [old + new for old, new in zip(after, grown, strict=True)]
            bar.update()
    slope = order * to_values((power + power.conj().T) / 2) / len(power)
    return float(containing.sum()) / order, containing, slope
