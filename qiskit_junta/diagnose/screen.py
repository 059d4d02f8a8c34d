"""A quick look at every rotation on two qubits, to pick the few that are worth estimating.

In each shot, let m be the Bloch vector that the ideal circuit predicts for a qubit, and s the one
that was measured. A rotation about G_a G_b turns qubit a about G_a, one way or the other as G_b
is +1 or -1. So the torque (m x s)[G_a] correlates with (m + s)[G_b], and one matrix product over
the shots gives that correlation for all pairs at once.

The torque is taken of s less its predicted part, so that it has a mean of 0 in every setting, and
repeated shots average its noise away.
"""

from collections.abc import Sequence

import numpy as np

from ..common.parallel import progress_bar, thread_map
from ..data.record import Record, frozen
from ..kernels.products import add_sign_product
from ..kernels.sums import add_sums
from ..paulis.table import PauliTable
from ..tally.shot_totals import sign_steps
from .ideal import Ideal, Pauli

_WORDS = 32  # Shots in a step, over 64: its tables then stay in cache.
_STEPS_A_BLOCK = 8


def screen_pairs(record: Record, ideal: Ideal, qubits: Sequence[int]) -> np.ndarray:
    """Approximate z-scores, indexed by [basis on a, a, basis on b, b] with places in ``qubits``."""
    singles = [((qubit, basis),) for basis in range(3) for qubit in qubits]
    vectors = _BlochVectors(record, ideal, singles)
    shape = len(singles), len(singles)

    def run(first: int) -> tuple[np.ndarray, np.ndarray]:
        products, squares = np.zeros(shape, np.float32), np.zeros((2, len(singles)))
        for word in steps[first : first + _STEPS_A_BLOCK]:
            torques, axes = vectors.torques_and_axes(word)
            if vectors.are_signs:
                add_sign_product(torques, axes, products)
            else:
                products += torques @ axes.T
            squares += [np.vecdot(torques, torques), np.vecdot(axes, axes)]
        return products, squares

    steps = range(0, -(-len(record) // 64), _WORDS)
    blocks = range(0, len(steps), _STEPS_A_BLOCK)
    products, squares = np.zeros(shape, np.float32), np.zeros((2, len(singles)))
    with progress_bar(len(blocks), "Screening pairs", "block") as bar:
        for block_products, block_squares in thread_map(run, blocks):
            products += block_products
            squares += block_squares
            bar.update()
    variances = np.outer(*(squares / len(record) ** 0.5).astype(np.float32))
    z_scores = (products + products.T) / np.sqrt(np.maximum(variances + variances.T, 1))
    return z_scores.reshape(3, len(qubits), 3, len(qubits))


class _BlochVectors:
    """The predicted and the measured value of one-qubit Paulis, shot by shot.

    Attributes:
        are_signs: Whether the circuit is Clifford. Each torque is then -1, 1, or most often 0.
    """

    def __init__(self, record: Record, ideal: Ideal, singles: Sequence[Pauli]) -> None:
        self._record = record
        inputs, values, owners = ideal.expansions(singles)
        self._factors = PauliTable.join([inputs, ideal.on_outputs(singles)]).factors
        self.are_signs = bool((abs(values) == 1).all())
        ones = np.ones(len(singles), int)
        self._steps = sign_steps(np.append(values, ones))
        self._starts = np.cumsum([0, *np.bincount(owners, minlength=len(singles)), *ones])

    def torques_and_axes(self, word: int) -> tuple[np.ndarray, np.ndarray]:
        """m x s and m + s as (Paulis, shots) tables, for one step of shots."""
        # Read-only like a record's, so that the kernels are compiled once.
        planes = frozen(self._record.planes[:, :, word : word + _WORDS].copy())
        shots = min(len(self._record) - 64 * word, 64 * _WORDS)
        table = np.zeros((len(self._starts) - 1, shots), np.float32)
        add_sums(planes, shots, self._factors, self._steps, self._starts, table)
        predicted, measured = table.reshape(2, 3, -1)
        residuals = measured if self.are_signs else measured - predicted * abs(measured)
        torques = np.empty_like(predicted)
        for axis in range(3):
            np.multiply(predicted[axis - 2], residuals[axis - 1], out=torques[axis])
            torques[axis] -= predicted[axis - 1] * residuals[axis - 2]
        predicted += measured
        return torques.reshape(-1, shots), predicted.reshape(-1, shots)
