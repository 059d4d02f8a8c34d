"""Simulating a wide part once, into a matrix product state.

A site is an array (left bond, output, input, right bond). The input axis has two entries on a wire
that starts in a given state, and one otherwise.
"""

import numpy as np

from .dense import blocks
from .operations import Declined, Operation, Scrambled
from .parts import Part

_ROUNDING = 1e-13  # a singular value below this, in a state of norm 1, is zero
_MAX_BOND = 1024  # before compression
_MAX_GATE_WORK = 2**27  # bonds cubed, over the cuts that one gate crosses: about a second
_MAX_ENTRIES = 2**16  # of a gate or state that is factorised

_Sites = dict[int, int] | range  # the site of each wire


def matrix_product_state(part: Part, order: list[int], budget: float) -> list[np.ndarray]:
    """The sites of a noiseless part, normalised and right-canonical.

    Raises:
        Declined: As soon as the multiplications for one snapshot would pass the budget.
    """
    inputs = set(part.inputs)
    starts = [np.eye(2) / 2**0.5 if wire in inputs else np.eye(2, 1) for wire in order]
    state = _ChainState([start.astype(complex)[None, :, :, None] for start in starts])
    site_of = {wire: i for i, wire in enumerate(order)}
    for block in blocks(part.operations, 2):
        state.apply(block.product(), site_of)
        if (state.bonds ** (3 if inputs else 2)).sum() > budget + len(order):
            raise Declined(f"it is too entangled, with bonds of {state.bonds.max():.0f} or more")
    state.centre_on(0)
    return state.sites


class _ChainState:
    """Sites that are isometries on both sides of the centre, so that truncation is safe there.

    Attributes:
        bonds: The bond to the left of each site.
    """

    def __init__(self, sites: list[np.ndarray]):
        self.sites = sites
        self.bonds = np.ones(len(sites))
        self._centre = 0

    def apply(self, operation: Operation, site_of: _Sites) -> None:
        """Apply an operation as a chain of factors, which passes through the sites in between."""
        factors = _factors(operation, site_of)
        lo, hi = min(factors), max(factors)
        self._check_work(factors, lo, hi)
        self.centre_on(min(max(self._centre, lo), hi))
        rank = 1
        for i in range(lo, hi + 1):
            factor = factors[i] if i in factors else _through(rank, np.eye(2))
            site, rank = self.sites[i], factor.shape[3]
            joined = np.einsum("aosb,lsir->aloibr", factor, site[:, : factor.shape[2]])
            self.sites[i] = joined.reshape(-1, 2, site.shape[2], rank * site.shape[3])
        self._centre = lo
        self.centre_on(hi)
        self.centre_on(lo)

    def _check_work(self, factors: dict[int, np.ndarray], lo: int, hi: int) -> None:
        """Decline a gate before it is applied, if compressing its bonds would take seconds."""
        bond, rank, work = len(self.sites[lo]), 1, 0
        for i in range(lo, hi):
            _, outputs, inputs, right = self.sites[i].shape
            rank = factors[i].shape[3] if i in factors else rank
            bond = min(rank * right, bond * outputs * inputs)
            work += bond**3
            if work > _MAX_GATE_WORK or rank * right > _MAX_BOND:
                raise Scrambled(f"it is too entangled, with a gate that needs bonds of {bond}")

    def centre_on(self, target: int) -> None:
        """Move the centre. On the way left, drop the singular values that are zero."""
        sites = self.sites
        for i in range(self._centre, target):
            q, r = np.linalg.qr(sites[i].reshape(-1, sites[i].shape[3]))
            sites[i] = q.reshape(*sites[i].shape[:3], -1)
            sites[i + 1] = np.tensordot(r, sites[i + 1], 1)
        for i in range(self._centre, target, -1):
            left, right = _cut(sites[i].reshape(len(sites[i]), -1))
            sites[i] = right.reshape(-1, *sites[i].shape[1:])
            sites[i - 1] = np.tensordot(sites[i - 1], left, 1)
            self.bonds[i] = len(right)
        self._centre = target


def _cut(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two factors of the least rank, the second with orthonormal rows."""
    try:
        u, values, vh = np.linalg.svd(matrix, full_matrices=False)
    except np.linalg.LinAlgError as error:
        raise Declined("a singular value decomposition failed") from error
    rank = max(1, np.count_nonzero(values > _ROUNDING * values[0]))
    return u[:, :rank] * values[:rank], vh[:rank]


def _through(rank: int, matrix: np.ndarray) -> np.ndarray:
    """The factor that applies a matrix to its site and hands the bond on."""
    return np.eye(rank)[:, None, None, :] * matrix[None, :, :, None]


def _factors(operation: Operation, site_of: _Sites) -> dict[int, np.ndarray]:
    """An operation as arrays (left bond, output, input, right bond), by site.

    A controlled U is I + P (U - I) for a product projector P: its controls add one to the bond,
    however many they are.
    """
    k, matrix = len(operation.targets), operation.matrix
    if matrix.size > _MAX_ENTRIES:
        raise Declined(f"a gate on {k} qubits is too large to factorise")
    if operation.controls:
        matrix = matrix - np.eye(len(matrix))
    width = 1 if operation.is_source else 2
    targets = [site_of[wire] for wire in operation.targets]
    axes = [axis for i in np.argsort(targets) for axis in (i, k + i)]
    rest = matrix.reshape([2] * k + [width] * k).transpose(axes).reshape(-1, 1)
    controls = [site_of[wire] for wire in operation.controls]
    values = dict(zip(controls, operation.control_values, strict=True))
    sites = sorted([*targets, *values])
    factors = {}
    for i in reversed(sites):
        rank = rest.shape[1]
        if i in values:
            factors[i] = _through(rank, np.diag(np.eye(2)[values[i]]))
            continue
        if i == min(targets):
            rest, right = np.ones((1, 1)), rest
        else:
            rest, right = _cut(rest.reshape(-1, 2 * width * rank))
        factors[i] = right.reshape(-1, 2, width, rank)
    if operation.controls:
        for i, factor in factors.items():
            before, after = int(i != sites[0]), int(i != sites[-1])
            factors[i] = np.pad(factor, [(before, 0), (0, 0), (0, 0), (after, 0)])
            factors[i][0, :, :, 0] += np.eye(2)
    return factors
