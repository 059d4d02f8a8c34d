"""How many copies the theorems need, with explicit constants."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass

from ...common.checks import check_choice, check_count, check_fraction
from ...common.display import Rows, Summarised
from ...io.results import Saved
from ...paulis.table import BITS, QUBITS
from ...stats.tails import tail_exponent
from ..paper import junta_error, thresholds

KINDS = ("state", "distribution", "channel", "paulis")
_MAX_K = 128  # 12^k then fits in a float, with room to spare.


def required_snapshots(
    kind: str,
    num_qubits: int,
    k: int,
    epsilon: float,
    *,
    delta: float = 0.01,
    method: str = "threshold",
) -> int:
    """A number of copies that is enough for every k-junta, except with chance ``delta``.

    These are worst cases for the learner with the same ``method``. The default learner needs far
    fewer: ``learn_to_precision`` stops as soon as the data allow.

    Args:
        kind: ``"distribution"`` (Theorem 1; epsilon is total variation), ``"state"`` (Theorem 3;
            trace distance), ``"channel"`` (Theorem 5, one output; the distance D) or ``"paulis"``
            (Theorem 10; the error of every Pauli of weight up to k).
        num_qubits: The width of the register; for a channel, its inputs.
        k: The most relevant qubits, or the highest weight.
        epsilon: The error to reach.
        delta: The chance of missing it.
        method: ``"threshold"`` for one threshold a weight, or ``"paper"``.

    >>> required_snapshots("state", 20, 3, 0.1, delta=0.05)
    2827325
    """
    check_choice("kind", kind, KINDS)
    check_choice("method", method, ("threshold", "paper"))
    epsilon, delta = check_fraction("epsilon", epsilon), check_fraction("delta", delta)
    n, k = check_count("num_qubits", num_qubits), check_count("k", k)
    if k > n:
        raise ValueError(f"k is {k}, but it can be at most {n} on {n} qubits.")
    if k > _MAX_K:
        raise ValueError(f"k is {k}, above the limit of {_MAX_K}: it would take over 10^38 copies.")
    alphabet = BITS if kind == "distribution" else QUBITS
    outputs = 1 if kind == "channel" else 0
    tests = sum(math.comb(n, w) * alphabet.num_bases**w for w in range(1, k + 1))
    exponent = tail_exponent(3 * (tests + 1) if outputs else tests, delta)

    def is_enough(shots: int) -> bool:
        cuts, errors = thresholds(method, k + outputs, shots, exponent, alphabet)
        accuracy = errors[-1] - cuts[-1]
        if kind == "paulis":
            return accuracy <= epsilon
        distance = junta_error(errors, k, outputs, alphabet)
        if method == "paper" and alphabet is QUBITS:  # The paper's Eq. 10, with its own constant.
            distance = 4 * 2 ** (k + outputs) * accuracy
        return distance / (1 if outputs else 2) <= epsilon

    return _least(is_enough)


def _least(is_enough: Callable[[int], bool]) -> int:
    """The least count that is enough, by doubling and then bisection."""
    low, high = 0, 1
    while not is_enough(high):
        low, high = high, 2 * high
    while high - low > 1:
        middle = (low + high) // 2
        if is_enough(middle):
            high = middle
        else:
            low = middle
    return high


@dataclass(frozen=True, repr=False)
class Budget(Summarised, Saved):
    """The rigorous budgets for one task, beside the paper's lower bound.

    Attributes:
        snapshots: Enough with one threshold a weight.
        paper_snapshots: Enough for the algorithm as published.
        lower_bound: The paper's lower bound as a formula, if it gives one.
        lower_bound_scale: That formula's value. Its constant is unknown, so it is only a scale.
    """

    kind: str
    num_qubits: int
    k: int
    epsilon: float
    delta: float
    snapshots: int
    paper_snapshots: int
    lower_bound: str | None
    lower_bound_scale: float | None

    stored_fields = (
        "kind",
        "num_qubits",
        "k",
        "epsilon",
        "delta",
        "snapshots",
        "paper_snapshots",
        "lower_bound",
        "lower_bound_scale",
    )

    def summary(self) -> tuple[str, Rows]:
        """The headline and the rows that ``repr`` and Jupyter show."""
        task = f"n = {self.num_qubits}, k = {self.k}, epsilon = {self.epsilon:g}"
        rows = [("Task", f"{self.kind}, with {task}, delta = {self.delta:g}")]
        if self.paper_snapshots != self.snapshots:
            rows.append(("As published", f"{self.paper_snapshots:,} (12^k where this has 10^k)"))
        if self.lower_bound:
            scale = f"{self.lower_bound} = {self.lower_bound_scale:,.0f}"
            rows.append(("Lower bound", f"{scale}, times an unknown constant"))
        rows.append(("In practice", "the default learner needs far fewer than this worst case"))
        return f"{self.snapshots:,} copies are enough.", rows

    def highlights(self) -> dict[str, object]:
        """Plain values for other programs."""
        return asdict(self)


def budget(kind: str, num_qubits: int, k: int, epsilon: float, *, delta: float = 0.01) -> Budget:
    """``required_snapshots`` for both methods, with the lower bound for context.

    >>> budget("state", 20, 3, 0.1, delta=0.05).lower_bound
    '(4^k + log n) / epsilon^2'
    """
    ours = required_snapshots(kind, num_qubits, k, epsilon, delta=delta)
    papers = required_snapshots(kind, num_qubits, k, epsilon, delta=delta, method="paper")
    formula, scale = None, None
    if kind == "state":
        formula = "(4^k + log n) / epsilon^2"
        scale = (4**k + math.log2(num_qubits)) / epsilon**2
    elif kind == "distribution":
        formula = "2^k / epsilon^2 + k log n / epsilon"
        scale = (2**k / epsilon + k * math.log2(num_qubits)) / epsilon
    return Budget(kind, num_qubits, k, epsilon, delta, ours, papers, formula, scale)
