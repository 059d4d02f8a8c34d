"""How ``delta``, the chance that anything in a result is false, is divided among its claims.

By the union bound, any shares that add up to 1 are valid. A threshold grows only with the root of
ln(1 / share), so the large shares go to the claims that decide how many shots a user needs.
"""

from typing import NamedTuple


def step_share(step: int) -> float:
    """The share of step 1, 2, ... of an open-ended search: 1 / (n (n + 1)). They add up to 1."""
    return 1 / (step * (step + 1))


CALIBRATION = 0.05
"""The part of any one claim's share that goes to the readout factors, if there are any."""

LARGE_TERMS = 0.1
"""The part of a comparison's share for terms that goes to the circuit's own large terms."""

FALSE_ALARM = 0.1
"""The chance that a summary says of steady shots that they are not one experiment, over ``delta``.

That is a claim about the record and not about the model, so the shares below do not pay for it.
"""


class JuntaShares(NamedTuple):
    """For a junta, so that its support, ``error_bound`` and ``marginal_bound`` hold together."""

    scans: float = 0.3  # Of all Paulis of a weight.
    conditioned_scans: float = 0.1  # Of Paulis that touch columns already found.
    pooled_tests: float = 0.13  # Of each column.
    growth: float = 0.02  # A sparse model's terms with one more column.
    error_bound: float = 0.39
    held_out: float = 0.02  # A channel's bounds from held-out shots, which pay for all supports.
    marginal_bound: float = 0.04  # It pays for all supports, so a small share costs little.


class BoundShares(NamedTuple):
    """Within one bound on a state."""

    ball: float = 0.6  # The length of the error of all estimates.
    eigenvector: float = 0.1  # The error that turns the top eigenvector.
    eigenvalue: float = 0.08  # The error that raises the top eigenvalue.
    eigenpair: float = 0.15  # Those two together.
    variances: float = 0.07  # Five that are read off the data, and two runs of Lanczos's method.

    @property
    def each_variance(self) -> float:
        return self.variances / 7


class ClusterShares(NamedTuple):
    """For clusters. Most links are pairs, and so are the faintest."""

    pairs: float = 0.7
    heavier_links: float = 0.1
    bounds: float = 0.15
    witnesses: float = 0.05


class LayerShares(NamedTuple):
    """For a layer."""

    dependences: float = 0.8
    upper_limits: float = 0.2


class CircuitShares(NamedTuple):
    """For a learned circuit: a false find in the search, or a false alarm on held-out shots."""

    terms: float = 0.4
    pooled_tests: float = 0.2  # Of each input and output.
    missing_gates: float = 0.2
    check: float = 0.2


class ComparisonShares(NamedTuple):
    """For a channel against a circuit. In any other comparison, the terms get it all."""

    terms: float = 0.2
    near_rotations: float = 0.225  # The few on one qubit, or within one light cone.
    far_rotations: float = 0.5
    unitaries: float = 0.04
    unresolved: float = 0.01  # Errors too large or too wide for angles.
    pulses: float = 0.025  # Blaming a gate for what the pulses around it explain.


class MechanismShares(NamedTuple):
    """For independent mechanisms."""

    pairs: float = 0.3
    larger_sets: float = 0.4
    own_rates: float = 0.2  # That a set is a mechanism itself, or differs from the expected one.
    negative_rates: float = 0.05  # That no such model fits.
    flips_per_shot: float = 0.05  # That the fitted one does not.


class NoiseShares(NamedTuple):
    """For a layer's noise."""

    angles: float = 0.4
    links: float = 0.25  # Between two blocks.
    labels: float = 0.2  # Which terms make up each link.
    block_rates: float = 0.1
    misfits: float = 0.05


class ConsistencyShares(NamedTuple):
    """Within the check that a record is one experiment."""

    steps: float = 0.4  # In the signs of qubits and terms.
    angle_steps: float = 0.2  # In a comparison's angles.
    settings: float = 0.4  # That one qubit depends on the basis of another.


JUNTA = JuntaShares()
BOUND = BoundShares()
CLUSTERS = ClusterShares()
LAYER = LayerShares()
CIRCUIT = CircuitShares()
COMPARISON = ComparisonShares()
MECHANISMS = MechanismShares()
NOISE = NoiseShares()
CONSISTENCY = ConsistencyShares()
