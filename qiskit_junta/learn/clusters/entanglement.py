"""Whether the data prove a few qubits entangled.

Local noise cannot create entanglement. So a proof takes the outcomes as they were read, unless the
preparation error is known. It also allows each basis to be off by an angle t. A qubit's three
values then have a length of at most cos t + sqrt(2) sin t, and shrinking them by that much gives
values that a separable state could have.

There are two witnesses. One is from the partial transpose, for a few qubits. The other is a pair of
Paulis, for states such as graph states, whose small parts are separable.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ...data.record import Record
from ...paulis.table import QUBITS, PauliTable
from ...paulis.transforms import local, nearest_state, outer, to_matrix, to_values
from ...search.driver import Search
from ...search.families import Space
from ...search.steps import Step
from ...search.sweep import Sweeper
from ...stats.shares import step_share
from ...stats.tails import least_mean_sign
from ...tally.marginal import Marginal
from ...tally.readout import as_read, readout

MAX_QUBITS = 6
"""Above this there are too many cuts to try, and too few matches for a proof."""

PULSE_ERROR = 0.05
"""Radians by which a basis may be off, on average over its twirls."""

_NEARBY = 12  # Qubits around a link that are searched for a pair of Paulis, to weight 4.
_KEEP, _TRANSPOSE = np.array([1, 1, 1, 1]), np.array([1, 1, -1, 1])  # On I, X, Y and Z.
_CLEAR = 2.5  # Standard errors. Weaker estimates would only add noise to the witness.


def basis_shrink(record: Record) -> float:
    """The factor on each qubit that makes up for bases that are off. A noiseless run needs none."""
    if record.provenance.get("noiseless"):
        return 1.0
    return 1 / (math.cos(PULSE_ERROR) + math.sqrt(2) * math.sin(PULSE_ERROR))


def pair_proves_entangled(sweeper: Sweeper, links: PauliTable, delta: float) -> bool:
    """Tóth and Gühne's witness, among the qubits around the first of these links.

    If Paulis P and Q have different letters on two qubits, no separable state has |P| + |Q| above
    1, by Cauchy-Schwarz. Chernoff's bound limits both from below, for all Paulis of the register.
    """
    record, nearby = sweeper.record, links.columns[0][links.used[0]].tolist()
    for _ in range(_NEARBY):
        touching = links[links.touches(nearby)]
        nearby = list(dict.fromkeys([*nearby, *touching.columns[touching.used].tolist()]))[:_NEARBY]
    space, search = Space(sorted(nearby), [], QUBITS), Search.over(sweeper, delta, math.inf)
    steps = [
        Step(
            space.family(stage),
            step_share(stage.outside - 1),
            num_tests=math.comb(record.num_qubits, stage.outside) * 3**stage.outside,
        )
        for stage in space.rising(4, start=2)
    ]
    scans = list(map(search.scan, steps))
    found = [(scan.hits()[: _NEARBY**2], scan.exponent) for scan in scans]
    paulis = PauliTable.join([hits.paulis for hits, _ in found])
    sizes = np.concatenate(
        [least_mean_sign(abs(h.sums) / h.matches, limit / h.matches) for h, limit in found]
    )
    letters = np.full((len(paulis), record.num_qubits + 1), -1)
    np.put_along_axis(letters, paulis.columns, np.where(paulis.used, paulis.bases, -1), axis=1)
    letters = letters[:, nearby]
    differ = (letters[:, None] != letters) & (letters[:, None] >= 0) & (letters >= 0)
    totals = (sizes[:, None] + sizes)[differ.sum(axis=2) >= 2]
    return bool(totals.max(initial=0) * basis_shrink(record) ** 2 > 1)


def proves_entangled(halves: Sequence[Record], columns: Sequence[int], delta: float) -> bool:
    """True with chance at most ``delta`` if the columns' state is separable across every cut.

    Half of the shots choose a witness W = (|v><v|)^T, transposed on one side of a cut. No state
    that is separable across it has Tr(W rho) < 0. The other half estimate Tr(W rho), which is a sum
    over independent shots, so Hoeffding's inequality gives an upper limit.

    Args:
        halves: Two records of independent shots, with none in common.
        columns: The qubits.
        delta: That chance.
    """
    fitted, held_out = (Marginal(as_read(half), columns) for half in halves)
    # Half of delta is for the calibration.
    bounds = readout(held_out.record).relative_bounds(delta / 2 / len(columns))
    drift = outer([np.array([1] + [1 + bounds[column]] * 3) for column in columns]) - 1
    exponent = math.log(2 / delta)
    shrinks = outer([np.array([1] + [basis_shrink(held_out.record)] * 3)] * len(columns))
    best = min(
        (terms * shrinks for terms in _witnesses(fitted)),
        key=lambda terms: _upper_limit(terms, fitted, drift, exponent),
    )
    return _upper_limit(best, held_out, drift, exponent) < 0


def _witnesses(marginal: Marginal) -> Iterator[np.ndarray]:
    """For each cut, the Pauli coefficients of the witness that suits the estimates best."""
    size, clear = len(marginal.columns), abs(marginal.values) >= _CLEAR * marginal.std_errors
    values = nearest_state(marginal.values * clear)
    for side in range(1, 2 ** (size - 1)):
        signs = outer([_TRANSPOSE if side >> place & 1 else _KEEP for place in range(size)])
        lowest = np.linalg.eigh(to_matrix(values * signs)).eigenvectors[:, 0]
        yield to_values(np.outer(lowest, lowest.conj())) * signs / 2**size


def _upper_limit(
    coefficients: np.ndarray, marginal: Marginal, drift: np.ndarray, exponent: float
) -> float:
    """What Tr(W rho) exceeds with chance at most exp(-exponent)."""
    sizes = np.append(0, abs(coefficients[1:]))  # The identity is known.
    measured = marginal.matches > 0
    gains = sizes * measured / (np.maximum(marginal.matches, 1) * marginal.shrinks)
    reach = local([abs(marginal.signs).T] * len(marginal.columns), gains)  # Of a shot in each cell.
    noise = math.sqrt(2 * exponent * (marginal.counts @ reach**2))
    return float(coefficients @ marginal.values + noise + sizes @ np.where(measured, drift, 1))
