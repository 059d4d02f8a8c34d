"""What a plan expects of the state, from a product state's label or from a pilot record."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..data.records import Shadow
from ..paulis.observables import Observables
from ..paulis.table import PauliTable, X, Y, Z
from ..stats.error_bars import RARE_EVENTS
from ..tally.terms import moments

DEPOLARIZATION = 0.01
"""Of each qubit of a reference, so that no term is taken to be certain and starved of shots."""

_EIGENSTATES = {"+": (X, 1), "-": (X, -1), "r": (Y, 1), "l": (Y, -1), "0": (Z, 1), "1": (Z, -1)}
_IMAGINED_SHOTS = 2 * RARE_EVENTS  # Of both signs, as in the error bars.


@dataclass(frozen=True)
class Reference:
    """A guess at the statistics of some terms.

    Attributes:
        means: The mean sign of each factor of the terms, end to end as in ``Observables``.
        variances: The variance of each term's sign. That of a product state is 1 - prod(means)^2.
    """

    means: np.ndarray
    variances: np.ndarray

    @classmethod
    def product(cls, terms: Observables, means: np.ndarray) -> Self:
        """The product state with these mean signs, slightly depolarized."""
        means = (1 - DEPOLARIZATION) * means
        return cls(means, 1 - term_products(terms, means) ** 2)


def as_reference(given: Any, terms: Observables, qubits: tuple[int, ...] | None) -> Reference:
    """A plan's ``reference`` argument. A label's position i is that of the observables."""
    if isinstance(given, str):
        return _from_label(given, terms, range(len(given)) if qubits is None else qubits)
    if isinstance(given, Shadow):
        return _from_pilot(given, terms)
    raise ValueError(
        f'reference must be a label such as "0011", or a Shadow, not a {type(given).__name__}. '
        "For a circuit or any other state, pass what measure_state gives for it."
    )


def term_products(terms: Observables, by_factor: np.ndarray) -> np.ndarray:
    """For each term, the product of its factors' entries."""
    products = np.ones(len(terms.weights))
    np.multiply.at(products, terms.term_of, by_factor)
    return products


def covariances(terms: Observables, reference: Reference) -> np.ndarray:
    """The covariance of each two terms' signs, if one setting can match both.

    The correlations are those of the product state, where <PQ> is the product of the means of the
    factors that P and Q do not share. They are scaled to the reference's variances.
    """
    size = len(terms.weights)
    products = np.ones((size, size))
    for qubit in np.unique(terms.qubits):
        factors = np.flatnonzero(terms.qubits == qubit)
        acting, means = terms.term_of[factors], reference.means[factors, None]
        elsewhere = np.ones(size, bool)
        elsewhere[acting] = False
        products[acting] *= np.where(elsewhere, means, 1)
    values = term_products(terms, reference.means)
    scales = np.sqrt(variance_ratios(terms, reference))
    return (products * products.T - np.outer(values, values)) * np.outer(scales, scales)


def variance_ratios(terms: Observables, reference: Reference) -> np.ndarray:
    """Each term's variance over that in a product state of these means; 0 for the identity."""
    in_product = 1 - term_products(terms, reference.means) ** 2
    return reference.variances / np.where(terms.weights > 0, in_product, np.inf)


def _from_label(label: str, terms: Observables, qubits: Sequence[int]) -> Reference:
    if not label or not set(label) <= _EIGENSTATES.keys():
        raise ValueError(f"reference must be a label of 0, 1, +, -, r and l, not {label!r}.")
    if len(label) != len(qubits) or len(label) > terms.width or not {*terms.qubits} <= {*qubits}:
        raise ValueError(
            f"reference has {len(label)} qubits, but needs one for each qubit of the observables."
        )
    states = np.array([_EIGENSTATES[letter] for letter in reversed(label)])
    axes, signs = states[terms.columns(qubits)].T
    return Reference.product(terms, signs * (axes == terms.letters))


def _from_pilot(pilot: Shadow, terms: Observables) -> Reference:
    """From raw signs, as readout error adds variance too. Rare terms follow their factors."""
    paulis = PauliTable.from_flat(terms.weights, terms.columns(pilot.qubits), terms.letters)
    singles = moments(pilot, PauliTable.singles(range(pilot.num_qubits)))
    means = (singles.sums / (singles.matches + _IMAGINED_SHOTS)).reshape(-1, 3)
    product = Reference.product(terms, means[terms.columns(pilot.qubits), terms.letters])
    found = moments(pilot, paulis)
    seen = 1 - (found.means * (1 - DEPOLARIZATION) ** terms.weights) ** 2
    share = found.units / (found.units + _IMAGINED_SHOTS)
    return Reference(product.means, share * seen + (1 - share) * product.variances)
