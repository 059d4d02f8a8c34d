"""From Theorem 18 to Theorem 5: how many copies it takes to learn a QAC0 circuit."""

import math
from dataclasses import asdict, dataclass

from ...common.checks import check_count, check_fraction
from ...common.display import Rows, Summarised
from ...io.results import Saved
from ...qac0.analysis import Analysis
from ...qac0.bounds import junta_size_bound

_EXACT_DIGITS = 15  # A count with more digits is printed as a power of ten.


@dataclass(frozen=True, repr=False)
class CircuitBudget(Summarised, Saved):
    """Enough copies for the terms that Theorem 5's algorithm keeps to be within D <= epsilon.

    Attributes:
        num_inputs: The circuit's inputs.
        k: The circuit is near a junta of this many inputs.
        truncation_error: How near, in D.
        epsilon: The distance D to reach.
        delta: The chance of missing it.
        log10_snapshots: The number of copies, as a power of ten, since it may be vast.
    """

    num_inputs: int
    k: int
    truncation_error: float
    epsilon: float
    delta: float
    log10_snapshots: float

    stored_fields = ("num_inputs", "k", "truncation_error", "epsilon", "delta", "log10_snapshots")

    @property
    def snapshots(self) -> int:
        """The number of copies."""
        shift = max(math.floor(self.log10_snapshots) - _EXACT_DIGITS, 0)
        return int(math.ceil(10 ** (self.log10_snapshots - shift)) * 10**shift)

    def summary(self) -> tuple[str, Rows]:
        """The headline and the rows that ``repr`` and Jupyter show."""
        is_vast = self.log10_snapshots > _EXACT_DIGITS
        count = f"10^{math.ceil(self.log10_snapshots)}" if is_vast else f"{self.snapshots:,}"
        junta = f"within D = {self.truncation_error:.2g} of a junta of {self.k} inputs"
        return f"{count} copies are enough.", [
            ("Task", f"{self.num_inputs} inputs, D <= {self.epsilon:g}, delta = {self.delta:g}"),
            ("Theorem 18", junta),
            ("In practice", "the default learner needs far fewer than this worst case"),
        ]

    def highlights(self) -> dict[str, object]:
        """Plain values for other programs."""
        return asdict(self)


def circuit_budget(
    analysis: Analysis | None = None,
    *,
    epsilon: float,
    delta: float = 0.01,
    num_inputs: int | None = None,
    size: int | None = None,
    depth: int | None = None,
    num_auxiliary: int = 0,
) -> CircuitBudget:
    """The copies that Theorem 5 needs for one circuit, or for all of a given size and depth.

    Args:
        analysis: From ``qac0.analyze``. Its truncated cone gives k.
        epsilon: The distance D to reach, the truncation included.
        delta: The chance of missing it.
        num_inputs: Without an analysis, the number of inputs,
        size: the most Toffolis,
        depth: the most layers of them,
        num_auxiliary: and the most auxiliary qubits. Theorem 18's worst case gives k.

    >>> circuit_budget(num_inputs=1000, size=4, depth=2, epsilon=0.5).k
    169
    """
    epsilon, delta = check_fraction("epsilon", epsilon), check_fraction("delta", delta)
    shape = (num_inputs, size, depth)
    truncation = epsilon / 2
    if isinstance(analysis, Analysis) and shape == (None, None, None):
        near = analysis.truncate(epsilon=truncation)
        width, k, truncation = len(analysis.inputs), len(near.junta), near.error_bound
    elif analysis is None and num_inputs is not None and size is not None and depth is not None:
        width = check_count("num_inputs", num_inputs)
        k = min(junta_size_bound(size, depth, num_auxiliary, truncation), width)
        if k == width:  # Nothing has to be dropped.
            truncation = 0.0
    else:
        raise ValueError(
            "Give either an analysis from qac0.analyze, or num_inputs, size and depth."
        )
    copies = _log10_copies(width, k, epsilon, delta)
    return CircuitBudget(width, k, truncation, epsilon, delta, copies)


def _log10_copies(num_inputs: int, k: int, epsilon: float, delta: float) -> float:
    """Theorem 10's count for the accuracy a = epsilon / 2^(k + 3), at weight k + 1.

    A cut at 2a leaves each of the junta's 4^(k + 1) terms off by at most 3a, and any other term by
    at most its own size. So D^2 is at most (9/16) epsilon^2 plus the truncation's (1/4) epsilon^2.

    By Bernstein's inequality the count is 2 L (3^w + (3^w + 1) a / 3) / a^2, with w = k + 1.
    L = ln(2 M / delta) is a union bound over at most M = 3 (3 e n / k)^k terms.
    """
    log_terms = math.log(3) + (k * math.log(3 * math.e * num_inputs / k) if k else 0)
    exponent = log_terms + math.log(2 / delta)
    log10_accuracy = math.log10(epsilon) - (k + 3) * math.log10(2)
    bernstein = 2 + (2 / 3) * (1 + 3.0 ** -(k + 1)) * 10**log10_accuracy
    return math.log10(bernstein * exponent) + (k + 1) * math.log10(3) - 2 * log10_accuracy
