"""Sampling a matrix product state site by site, for a block of rows at a time."""

import functools

import numpy as np

from ..ends import BRAS
from ..mps import matrix_product_state
from ..operations import KETS
from ..ordering import chain_order
from ..parts import Part
from . import chain_kernels as kernels
from .base import Jobs

_BLOCK_ENTRIES = 2**15  # in the largest array of a block, to stay in the cache
_GRAM_ENTRIES = 2**21  # in all the Gram matrices of a block
_INPUTS = (2**0.5 * KETS.T).repeat(2, axis=1)  # by branch; the factor keeps the state's norm at 1


class Chain:
    """A matrix product state, ready to be sampled.

    A snapshot costs about bond^2 for each site, or bond^3 if the part has inputs. Wires that are
    traced out are measured too, and their outcomes dropped.
    """

    method = "matrix_product_state"

    def __init__(self, part: Part, budget: float):
        order = chain_order(part)
        measured = np.isin(order, part.outputs)
        if measured.argmax() > measured[::-1].argmax():
            order = order[::-1]  # the sweep stops at the last output, so put that early
        self.legs = part.legs
        row_of = {leg: i for i, leg in enumerate(self.legs)}
        self._inputs = [row_of.get(~wire) for wire in order]
        self._outputs = [row_of.get(wire) for wire in order]
        self._sites = matrix_product_state(part, order, budget)
        self.nbytes = sum(site.nbytes for site in self._sites)

        bonds = np.array([len(site) for site in self._sites])
        rows = _BLOCK_ENTRIES // bonds.max() ** (2 if part.inputs else 1)
        if part.inputs:
            rows = min(rows, _GRAM_ENTRIES // (bonds**2).sum())
        self._block = int(np.clip(rows, 8, 4096))

    def jobs(self, branches: np.ndarray, seed: np.uint64) -> Jobs:
        for first in range(0, branches.shape[1], self._block):
            yield functools.partial(self._sweep, branches, seed, first)

    def _sweep(self, branches: np.ndarray, seed: np.uint64, first: int) -> int:
        block = branches[:, first : first + self._block]
        rows = block.shape[1]
        kets = [None if i is None else _INPUTS.take(block[i], axis=1) for i in self._inputs]
        grams = self._grams(kets, rows)
        last = max(i for i, output in enumerate(self._outputs) if output is not None)
        vectors = np.ones((1, rows), complex)
        for i, site in enumerate(self._sites[: last + 1]):
            halves = _with_input(site.reshape(len(site), -1).T @ vectors, 2, kets[i], rows)
            gram, output = grams[i], self._outputs[i]
            weighted = halves if gram is None else kernels.weigh(halves, gram)
            taken = np.zeros(rows, np.uint8) if output is None else block[output]
            start = i * branches.shape[1] + first
            vectors = kernels.measure_site(halves, weighted, BRAS, taken, seed, start)
        return rows

    def _grams(self, kets: list[np.ndarray | None], rows: int) -> list[np.ndarray | None]:
        """For each site, the (bond, bond, rows) overlaps of the states of the chain to its right.

        They depend on the inputs there. With none, the chain is canonical and they are None.
        """
        grams: list[np.ndarray | None] = [None]
        for site, ket in zip(self._sites[:0:-1], kets[:0:-1], strict=True):
            left, _, _, right = site.shape
            gram = grams[-1]
            if gram is None and ket is not None:
                gram = np.eye(right, dtype=complex)[:, :, None].repeat(rows, axis=2)
            if gram is not None:
                half = site.reshape(-1, right) @ gram.reshape(right, -1)
                half = _with_input(half, 2 * left, ket, rows).reshape(left, 2 * right, rows)
                full = site.transpose(2, 0, 1, 3).reshape(-1, 2 * right).conj() @ half
                gram = _with_input(full, left, None if ket is None else ket.conj(), rows)
            grams.append(gram)
        return grams[::-1]


def _with_input(array: np.ndarray, before: int, ket: np.ndarray | None, rows: int) -> np.ndarray:
    """Contract axis 1 of (before, input, rest, rows) with each row's input state, if any."""
    if ket is None:
        return array.reshape(before, -1, rows)
    return kernels.blend(array.reshape(before, 2, -1, rows), ket)
