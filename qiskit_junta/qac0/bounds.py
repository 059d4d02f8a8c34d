"""Theorem 18, Fact 21 and Corollary 22, with their constants made explicit.

A Toffoli of width w is I - 2 Pi, where Pi covers 2^-w of the whole space. Removing it therefore
moves an evolved output Pauli by at most sqrt(8 * 2^-w) in the normalised Frobenius norm. Fixing m
clean qubits multiplies that norm by at most sqrt(2^m), and D^2 sums over the three output Paulis.
"""

import math
from collections.abc import Iterable
from numbers import Real

from ..common.checks import check_count

# No two Choi states of one-output channels are further apart: the identity and NOT attain it.
LARGEST_DISTANCE = math.sqrt(8)


def check_epsilon(epsilon: object) -> float:
    """Return a target for D as a float. It may exceed 1."""
    if not isinstance(epsilon, Real) or not 0 < float(epsilon) < math.inf:
        raise ValueError(f"epsilon must be a positive number, not {epsilon!r}.")
    return float(epsilon)


def truncation_bound(widths: Iterable[int], num_clean: int) -> float:
    """sqrt(24 * 2^m) * sum of 2^(-w/2), for dropped widths w and m clean qubits in the cone."""
    total = sum(2 ** min((num_clean - width) / 2, 0) for width in widths)
    return min(math.sqrt(24) * total, LARGEST_DISTANCE)


def junta_size_bound(size: int, depth: int, num_auxiliary: int, epsilon: float) -> int:
    """Theorem 18: every such circuit is within D <= epsilon of one that reads this many inputs.

    It is l^depth, for the least l >= 1 with 24 * 2^(a + 1) * size^2 / 2^(l + 1) <= epsilon^2.
    That is a worst case, and ``Analysis.truncate`` gives far fewer for a circuit in hand.

    >>> junta_size_bound(size=4, depth=2, num_auxiliary=0, epsilon=0.1)
    256
    """
    size, depth = check_count("size", size), check_count("depth", depth)
    width = math.log2(24 * size**2) - 2 * math.log2(check_epsilon(epsilon))
    return max(math.ceil(width) + check_count("num_auxiliary", num_auxiliary, least=0), 1) ** depth


def address_distance_bound(address_bits: int, k: int) -> float:
    """Fact 21: the address function differs from any k-junta on at least this fraction of inputs.

    >>> address_distance_bound(address_bits=3, k=2)
    0.375
    """
    cells = 2 ** check_count("address_bits", address_bits)
    return max(cells - check_count("k", k, least=0), 0) / (2 * cells)


def address_size_bound(address_bits: int, depth: int) -> int:
    """Corollary 22: a lower bound on log2(size^2 * 2^auxiliary) for computing the address function.

    For D address bits and an average error of at most 1/4, it is l - 7, with l the whole part of
    (2^D / 4)^(1 / depth). Truncation at width l leaves a (2^D / 4)-junta, whose correlation with
    the function is at most 1/4 by Fact 21, against the circuit's 1/2. So the output's Z has moved
    by at least 1/4, yet by at most sqrt(8 * 2^(a + 1) * size^2 / 2^(l + 1)).

    >>> address_size_bound(address_bits=12, depth=2)
    25
    """
    k = 2 ** (check_count("address_bits", address_bits, least=2) - 2)
    depth = check_count("depth", depth)
    root = 0
    for place in reversed(range(k.bit_length() // depth + 1)):  # Exact, unlike k ** (1 / depth).
        if (root | 1 << place) ** depth <= k:
            root |= 1 << place
    return root - 7
