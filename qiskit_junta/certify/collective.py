"""A collective measurement that tells exact juntas from far states in 2^n copies. Simulation only.

Weak Schur sampling of m copies gives a Young diagram, distributed as the Robinson-Schensted shape
of m letters drawn from the state's spectrum. The sum of its cells' contents is the value of the sum
of all C(m, 2) swaps, so their ratio estimates the purity.
"""

import math
from typing import Any

import numpy as np

from ..common.checks import check_count
from ..common.jit import kernel
from ..common.parallel import thread_map
from ..paulis.states import as_density_matrix
from .certificate import Certificate, Question, whole_register
from .exact import splits
from .purities import Ends, frobenius_bounds, too_pure

MAX_QUBITS = 11
MAX_WORK = 2**36
_METHOD = "collective measurement (simulation only)"
_BLOCK = 2**16
_LEAST_WORK_PER_COPY = 64  # Drawing a letter costs about as much as passing so many rows.
_REFINEMENTS = 20  # Of the upper end. Each is valid, and they settle long before.
_MOST_RUNS = 399  # The best median has far fewer, even at delta = 10^-30.


def certify_collective(
    state: Any,
    k: int,
    epsilon: float,
    copies: int,
    *,
    delta: float = 0.01,
    seed: int | np.random.Generator | None = None,
) -> Certificate:
    """Simulate the junta test on a known state, with measurements on many copies at once.

    No device makes this measurement. It shows Theorem 15's rate of 2^n copies for exact juntas
    against far states. A state that is only close to a junta may stay inconclusive.

    Args:
        state: A ``DensityMatrix`` of up to 11 qubits, or anything that makes one.
        k: The most qubits that the junta may have.
        epsilon: The trace distance that separates close from far.
        copies: The most copies to use. The k-qubit marginals, on fresh copies, share half of them.
        delta: The chance that the interval misses.
        seed: An int or a ``numpy.random.Generator``.

    >>> certify_collective(np.eye(16) / 16, 1, 0.2, 20_000, seed=1).verdict
    'close'
    """
    question, copies = Question.of(k, epsilon, delta), check_count("copies", copies)
    matrix = as_density_matrix(state, MAX_QUBITS)
    n = len(matrix).bit_length() - 1
    if k >= n:
        return question.answer([], whole_register(range(n)), 0, _METHOD)
    limit = MAX_WORK // max(len(matrix), _LEAST_WORK_PER_COPY)
    if copies > limit:
        raise ValueError(f"{copies:,} copies of {n} qubits are above the limit of {limit:,}.")

    choices = splits(n, k)
    matrices = [matrix, *(split.marginal(matrix) for split in choices)]
    # The whole state gets half of the copies and of delta, and the marginals share the rest.
    parts = np.array([2] + [2 * len(choices)] * len(choices) if k else [1, 1])
    runs, sigmas = np.array([_median_plan(delta / 2 / part) for part in parts.tolist()]).T
    sizes = copies // (parts * runs)
    if sizes.min() < 2:
        raise ValueError(f"copies must be at least {2 * (parts * runs).max():.0f}, not {copies}.")
    streams = np.random.default_rng(seed).spawn(len(matrices))
    purities = np.array(list(map(_median_purity, matrices, runs, sizes, streams)))
    floors = np.array([1 / len(m) for m in matrices])

    def intervals(growth: float) -> Ends:
        def radius(purity: np.ndarray) -> np.ndarray:
            return sigmas * _deviation(purity, floors, sizes * min(growth, 1e100))

        high = np.ones(len(purities))
        for _ in range(_REFINEMENTS):  # The deviation rises with the purity, so each stays above.
            high = (purities + radius(high)).clip(floors, 1)
        return Ends((purities - radius(purities)).clip(floors, 1), high)

    frobenius, upper = frobenius_bounds(range(n), [split.kept for split in choices], intervals)
    lower = too_pure(range(n), k, purities[0], lambda growth: intervals(growth).low[0])
    used = int((runs * sizes)[floors < 1].sum())
    return question.answer([lower, frobenius], upper, used, _METHOD)


def young_diagram(spectrum: np.ndarray, copies: int, rng: np.random.Generator) -> np.ndarray:
    """The row lengths that weak Schur sampling gives on copies of a state with this spectrum."""
    tableau = np.zeros((len(spectrum), len(spectrum)), np.int32)
    for start in range(0, copies, _BLOCK):
        _insert(tableau, rng.choice(len(spectrum), min(_BLOCK, copies - start), p=spectrum))
    return tableau.sum(axis=1)


def swap_average(diagram: np.ndarray) -> float:
    """The mean of all swaps of two copies, in this diagram: an unbiased estimate of the purity.

    It is the sum over the m cells of (column - row), over C(m, 2).
    """
    contents = (diagram * (diagram - 1 - 2 * np.arange(len(diagram)))).sum() / 2
    return float(contents / math.comb(diagram.sum(), 2))


def _median_purity(matrix: np.ndarray, runs: float, size: float, rng: np.random.Generator) -> float:
    if len(matrix) == 1:
        return 1.0
    spectrum = np.linalg.eigvalsh(matrix)[::-1].clip(0)  # Likely letters first make short paths.
    spectrum /= spectrum.sum()
    diagrams = thread_map(lambda r: young_diagram(spectrum, int(size), r), rng.spawn(int(runs)))
    return float(np.median([swap_average(diagram) for diagram in diagrams]))


def _median_plan(chance: float) -> tuple[int, float]:
    """How many runs to take the median of, and the deviations it passes with at most this chance.

    One run is t standard deviations too high (or too low) with chance at most 1 / (1 + t^2), by
    Cantelli's inequality. The median is so only if most runs are, which is a binomial tail.
    """
    from scipy.special import betaincinv

    runs = np.arange(1, _MOST_RUNS + 1, 2)
    majorities = (runs + 1) // 2
    sigmas = np.sqrt(1 / betaincinv(majorities, majorities, chance) - 1)
    best = (sigmas * runs**0.75).argmin()  # A run's deviation grows as runs^(1/2) to runs^1.
    return runs[best], sigmas[best]


def _deviation(purity: np.ndarray, floor: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """A bound on the standard deviation of ``swap_average``, given the purity and 1 / dimension.

    The variance is (1 - p2^2 + 2 (m - 2) (p3 - p2^2)) / C(m, 2), with pj = Tr rho^j; and p3 - p2^2
    is at most the top eigenvalue times p2 - 1 / dimension.
    """
    excess = (purity - floor).clip(0)
    spread = np.minimum((floor + np.sqrt(excess)) * excess, 1 / 4)
    return np.sqrt((2 + 4 * (copies - 2) * spread) / copies / (copies - 1))


@kernel
def _insert(tableau: np.ndarray, word: np.ndarray) -> None:
    """Row insertion into ``tableau[row, letter]``, which counts. O(dimension) a letter."""
    for letter in word:
        row = 0
        tableau[0, letter] += 1
        for larger in range(letter + 1, len(tableau)):
            if tableau[row, larger]:
                tableau[row, larger] -= 1
                row += 1
                tableau[row, larger] += 1
