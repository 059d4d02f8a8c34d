"""Paulis on one or two qubits, and tables with an estimate for every one of them.

A *factor* is 3 * qubit + basis. A *term* is a pair of factors, ascending; on one qubit they are
equal. So a table of terms is the upper triangle of a square matrix.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr

from ..common.checks import check_qubits
from ..data.clifford_layer import CliffordLayer
from ..io.results import Fields, Stored
from ..paulis.table import LETTERS, decode, encode
from ..stats.estimate import Estimate
from ..stats.tails import discovered

Term = tuple[int, int]


def term_of(label: str, qubits: Iterable[int], width: int) -> Term:
    """The term in which ``label[i]`` acts on ``qubits[i]``."""
    qubits = check_qubits("qubits", qubits, width=width)
    if not isinstance(label, str) or len(label) != len(qubits) or len(label) not in (1, 2):
        raise ValueError(f"A term has one letter for each of one or two qubits, not {label!r}.")
    if not set(label) <= set(LETTERS):
        raise ValueError(f"label takes the letters X, Y and Z, not {label!r}.")
    factors = encode(qubits, [LETTERS.index(letter) for letter in label])
    return int(factors.min()), int(factors.max())


def name_of(term: Term) -> tuple[str, tuple[int, ...]]:
    """A term's label and qubits."""
    qubits, bases = decode(np.unique(term))
    return "".join(LETTERS[basis] for basis in bases), tuple(qubits.tolist())


def listed(mask: np.ndarray) -> list[Term]:
    """The terms at which a table is true."""
    return [(first, second) for first, second in np.argwhere(mask).tolist()]


def terms_on(pairs: np.ndarray) -> np.ndarray:
    """The table that is true for the terms on those pairs of qubits at which a matrix is.

    Its diagonal stands for the terms on one qubit.
    """
    apart = np.triu(pairs | pairs.T, 1).repeat(3, axis=0).repeat(3, axis=1)
    return apart | np.diag(pairs.diagonal().repeat(3))


def all_terms(width: int) -> np.ndarray:
    """The table that is true for every term."""
    return terms_on(np.ones((width, width), bool))


def near_terms(layer: CliffordLayer, couplers: Iterable[Iterable[int]]) -> np.ndarray:
    """The table of those on one qubit, on a gate's pair or on a coupler: where errors are usual."""
    pairs = np.eye(layer.num_qubits, dtype=bool)
    pairs[np.arange(layer.num_qubits), layer.partners] = True
    for first, second in couplers:
        pairs[first, second] = True
    return terms_on(pairs)


def own_terms(layer: CliffordLayer) -> np.ndarray:
    """The table of those along the qubits' own axes, such as Z and ZZ beside CZ gates.

    Most of a device's errors are of this kind, so these few get half of a test's share of delta.
    """
    is_own = (layer.own_axes[:, None] == np.arange(3)).ravel()
    return np.triu(np.outer(is_own, is_own))


def term_shares(tested: np.ndarray, layer: CliffordLayer) -> np.ndarray:
    """Weighted Bonferroni: each term's part of a chance, if the terms of this table are tested."""
    is_own = own_terms(layer)
    own, other = (np.count_nonzero(tested & kind) or 1 for kind in (is_own, ~is_own))
    return 0.5 / np.where(is_own, own, other)


def images_of(term: Term, layer: CliffordLayer) -> list[Term]:
    """The terms that the layer turns this one into, itself first. Wider Paulis are left out."""
    qubits, bases = decode(np.unique(term))
    digits, images = np.zeros(layer.num_qubits, np.uint8), []
    digits[qubits] = bases + 1
    for _ in range(layer.period):
        if len(support := np.flatnonzero(digits)) <= 2:
            factors = encode(support, digits[support] - 1)
            images.append((int(factors[0]), int(factors[-1])))
        digits = layer.before(digits)
    return list(dict.fromkeys(images))


@dataclass(frozen=True, eq=False)
class TermTable(Stored):
    """An estimate for every term. One that cannot be seen is 0, with an infinite error."""

    values: np.ndarray
    std_errors: np.ndarray

    @classmethod
    def unseen(cls, width: int) -> Self:
        """The table in which nothing is known yet."""
        return cls(np.zeros((3 * width,) * 2), np.full((3 * width,) * 2, np.inf))

    def __getitem__(self, term: Term) -> Estimate:
        return Estimate(float(self.values[term]), float(self.std_errors[term]))

    def to_stored(self) -> Fields:
        """The terms row by row. JSON has no infinity, so an unseen term's error is written as 0."""
        terms = all_terms(len(self.values) // 3)
        errors = np.nan_to_num(self.std_errors[terms], posinf=0)
        return {"width": len(self.values) // 3, "values": self.values[terms], "std_errors": errors}

    @classmethod
    def from_stored(cls, fields: Fields) -> Self:
        table, terms = cls.unseen(fields["width"]), all_terms(fields["width"])
        table.values[terms] = fields["values"]
        table.std_errors[terms] = np.where(fields["std_errors"] > 0, fields["std_errors"], np.inf)
        return table


def discoveries(scores: np.ndarray, family: np.ndarray, delta: float) -> np.ndarray:
    """The table of a family's terms that Benjamini and Hochberg's procedure picks, by z-score.

    A share ``delta`` of them is false, on average. Where most terms are real, it reaches far below
    the threshold for a claim, which is what a model of the device needs.
    """
    found = np.zeros_like(family)
    found[family] = discovered(2 * ndtr(-abs(scores[family])), delta)
    return found
