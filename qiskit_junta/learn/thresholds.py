"""The accuracies and thresholds of the paper's theorems."""

import math
from typing import NamedTuple

import numpy as np

from ..paulis.table import BITS, Alphabet


class Thresholds(NamedTuple):
    """For each weight from 0 up: the threshold, and the largest error of a term after it."""

    cuts: np.ndarray
    errors: np.ndarray


def accuracy(weight: int, shots: float, exponent: float, alphabet: Alphabet) -> float:
    """How close the paper's estimate of a Pauli is to its value, except with chance 2 e^-exponent.

    Hoeffding's inequality for parities (Theorem 1), and Bernstein's for Paulis (Theorem 10).
    """
    if alphabet is BITS:
        return math.sqrt(2 * exponent / shots)
    linear = (3**weight + 1) * exponent / (3 * shots)
    return linear + math.sqrt(linear**2 + 2 * 3**weight * exponent / shots)


def thresholds(
    method: str, max_weight: int, shots: float, exponent: float, alphabet: Alphabet
) -> Thresholds:
    """The thresholds of a method.

    ``"paper"`` uses the accuracy of the highest weight throughout, and for Paulis cuts at twice
    that (Theorem 11). ``"threshold"`` cuts each weight at its own accuracy: 10^k in place of 12^k.
    """
    paper = method == "paper"
    weights = [max_weight if paper else weight for weight in range(max_weight + 1)]
    accuracies = np.array([accuracy(weight, shots, exponent, alphabet) for weight in weights])
    cuts = accuracies * (2 if paper and alphabet is not BITS else 1)
    return Thresholds(cuts, cuts + accuracies)


def junta_error(errors: np.ndarray, k: int, outputs: int, alphabet: Alphabet) -> float:
    """The distance D if each term of weight w on a junta's support is off by ``errors[w]``."""
    total = 0.0
    for w in range(1, k + outputs + 1):
        supports = math.comb(k + outputs, w) - (math.comb(k, w) if outputs else 0)
        total += supports * alphabet.num_bases**w * errors[w] ** 2
    return math.sqrt(total)
