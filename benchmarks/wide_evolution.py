"""The record of exp(-i H t) on a wide chain, which no exact route can sample.

The Choi state is evolved once, as a matrix product state with a site for each qubit's output and
input, and all snapshots are drawn from it. The errors are those of Suzuki's fourth-order formula
and of the truncation. ``error_on_few_qubits`` measures them together.
"""

from collections import defaultdict

import numpy as np
from scipy.linalg import expm

import qiskit_junta as qj
from qiskit_junta.simulate.operations import KETS
from tests.fits import operator_of

STEPS, MAX_BOND, CUTOFF = 2, 128, 5e-5
_OUTER = 1 / (4 - 4 ** (1 / 3))
_SWAP = np.eye(16).reshape(4, 4, 4, 4).transpose(1, 0, 2, 3).reshape(16, 16)


class ChoiChain:
    """Sites are (left, output and input, right). All but ``centre`` are isometries."""

    def __init__(self, width):
        self.sites = [np.eye(2, dtype=complex).reshape(1, 4, 1) / 2**0.5] * width
        self.centre, self.discarded = 0, 0.0

    def move_to(self, site):
        while self.centre < site:
            here, after = self.sites[self.centre : self.centre + 2]
            q, r = np.linalg.qr(here.reshape(-1, here.shape[2]))
            self.sites[self.centre] = q.reshape(len(here), 4, -1)
            self.sites[self.centre + 1] = np.tensordot(r, after, 1)
            self.centre += 1
        while self.centre > site:
            before, here = self.sites[self.centre - 1 : self.centre + 1]
            q, r = np.linalg.qr(here.reshape(len(here), -1).T)
            self.sites[self.centre] = q.T.reshape(-1, 4, here.shape[2])
            self.sites[self.centre - 1] = before @ r.T
            self.centre -= 1

    def apply(self, matrix, first, second):
        """A gate in Qiskit's order on two outputs. A far one is swapped next to the other."""
        gate, eye = matrix.reshape(2, 2, 2, 2), np.eye(2)
        on_sites = np.einsum("badc,ij,kl->aibkcjdl", gate, eye, eye).reshape(16, 16)
        for site in range(first, second - 1):
            self._on_neighbours(_SWAP, site)
        self._on_neighbours(on_sites, second - 1)
        for site in reversed(range(first, second - 1)):
            self._on_neighbours(_SWAP, site)

    def _on_neighbours(self, matrix, site):
        self.move_to(site)
        left, right = self.sites[site : site + 2]
        both = matrix @ np.tensordot(left, right, 1).reshape(len(left), 16, -1)
        both = both.reshape(4 * len(left), -1)
        weights, vectors = np.linalg.eigh(both @ both.conj().T)
        count = min(np.count_nonzero(weights > CUTOFF**2), MAX_BOND)
        self.discarded += weights[:-count].sum()
        self.sites[site] = vectors[:, -count:].reshape(len(left), 4, count)
        self.sites[site + 1] = (vectors[:, -count:].conj().T @ both).reshape(count, 4, -1)
        self.centre = site + 1

    def sample(self, shots, rng):
        """Measure each site's output and input in random bases."""
        self.move_to(0)
        bras = KETS.conj().reshape(3, 2, 2)
        pair_bras = np.einsum("aix,bjy->abijxy", bras, bras).reshape(3, 3, 4, 4).astype("F")
        bases = rng.integers(3, size=(2, len(self.sites), shots))
        bits, state = np.zeros_like(bases), np.ones((shots, 1), "F")
        for qubit, site in enumerate(self.sites):
            opened = (state @ site.reshape(len(site), -1).astype("F")).reshape(shots, 4, -1)
            branches = pair_bras[bases[1, qubit], bases[0, qubit]] @ opened
            chances = np.einsum("sok,sok->so", branches.view("f"), branches.view("f"))
            ends = chances.cumsum(axis=1)
            outcome = (rng.random((shots, 1)) * ends[:, -1:] > ends[:, :-1]).sum(axis=1)
            picked = np.arange(shots), outcome
            state = branches[picked] / np.sqrt(chances[picked])[:, None]
            bits[1, qubit], bits[0, qubit] = np.divmod(outcome, 2)
        return bases.reshape(-1, shots).T, bits.reshape(-1, shots).T


def evolve(terms, width, time):
    """The Choi state, for terms on one or two qubits. A field joins a neighbouring bond."""
    bonds = defaultdict(dict)
    for (label, qubits), size in terms.items():
        first = min(qubits[0], width - 2)
        pair = qubits if len(qubits) == 2 else (first, first + 1)
        bonds[pair][label, tuple(map(pair.index, qubits))] = size
    *sweep, last = sorted(bonds, key=lambda pair: (pair[1] - pair[0] > 1, pair))
    halves = [(pair, 0.5) for pair in sweep]
    chain = ChoiChain(width)
    for stage in [_OUTER, _OUTER, 1 - 4 * _OUTER, _OUTER, _OUTER] * STEPS:
        for pair, share in *halves, (last, 1), *halves[::-1]:
            matrix = operator_of(bonds[pair], 2).to_matrix()
            chain.apply(expm(-1j * time / STEPS * stage * share * matrix), *pair)
    return chain


def record_of(chain, shots, seed, block=2000):
    rng, qubits = np.random.default_rng(seed), range(len(chain.sites))
    bases, bits = zip(*(chain.sample(block, rng) for _ in range(shots // block)), strict=True)
    return qj.ChannelShadow(np.vstack(bases), np.vstack(bits), inputs=qubits, outputs=qubits)


def error_on_few_qubits(terms, width, time):
    """The distance between the simulated Choi state and the exact one, as unit vectors."""
    state = np.ones((1, 1, 1))
    for site in evolve(terms, width, time).sites:
        state = np.einsum("abl,loir->oaibr", state, site.reshape(len(site), 2, 2, -1))
        state = state.reshape(2 * state.shape[1], 2 * state.shape[3], -1)
    exact = expm(-1j * time * operator_of(terms, width).to_matrix()) / 2 ** (width / 2)
    return np.linalg.norm(state[..., 0] - exact)
