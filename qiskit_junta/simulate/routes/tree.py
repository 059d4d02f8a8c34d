"""Sampling a dense tensor leg by leg, sharing each collapsed state among the rows that reach it."""

import functools
import math
from collections.abc import Collection

import numpy as np

from ..dense import Tensor
from ..ends import BRAS, Ends
from ..operations import KETS
from . import tree_kernels as kernels
from .base import Jobs

_JOB_WORK = 2**24, 2**28  # numbers read: enough to be worth a thread, few enough to interrupt
_JOB_SIZE = 2**21  # numbers in the largest tensor that a thread holds
_JOBS = 32  # enough to keep every core busy to the end
_ROW_WORK = 64  # what drawing and sorting one row costs, in numbers read


class Tree:
    """A statevector or a density matrix, ready to be sampled."""

    def __init__(self, tensor: Tensor, outputs: Collection[int], ends: Ends):
        self._pure = tensor.array.dtype == complex
        self.method = "statevector" if self._pure else "density_matrix"
        inputs = [leg for leg in tensor.legs if leg < 0]
        self.legs = inputs + [leg for leg in tensor.legs if leg in outputs]
        traced = [leg for leg in tensor.legs if leg not in self.legs]
        self._root = tensor.ordered(self.legs + traced).ravel().view(float)
        self.nbytes = self._root.nbytes
        self._num_inputs = len(inputs)

        # Row 2 * setting + bit of a leg's weights contracts that leg on that branch.
        self._effects = np.array([ends.vectors(leg) for leg in self.legs])
        if self._pure:
            self._weights = np.array([KETS.repeat(2, 0) if x < 0 else BRAS for x in self.legs])
        else:
            self._weights = self._effects.repeat(2, axis=1)
            self._weights[:, 1::2] = np.eye(4)[0] - self._effects

    def jobs(self, branches: np.ndarray, seed: np.uint64) -> Jobs:
        weights, last = self._weights.view(float), len(self.legs)
        arity = 2 if self._pure else 4
        shared = self._pure, weights, self._effects, self._num_inputs, branches, seed

        def descend(tensor: np.ndarray, first: int, rows: np.ndarray, begin: int, stop: int) -> int:
            # NumPy asks for huge pages and Numba does not, and page faults dominate large tensors.
            kernels.descend(*shared, np.empty_like(tensor), tensor, first, rows, begin, stop)
            return len(rows)

        def work(size: int, rows: int) -> float:
            # About log6(rows) levels are shared, and below them each row has a tensor of its own.
            return size * rows ** (1 - math.log(arity, 6)) + _ROW_WORK * rows

        def split(tensor: np.ndarray, leg: int, rows: np.ndarray) -> Jobs:
            descend(tensor, leg, rows, leg, leg + 1)
            if leg + 1 == last:
                return
            taken, size = branches[leg, rows], len(tensor) // arity
            for branch in np.flatnonzero(np.bincount(taken)):
                group = rows[taken == branch]
                if work(size, len(group)) < most and size <= _JOB_SIZE:
                    yield functools.partial(descend, tensor, leg, group, leg + 1, last)
                else:
                    child, zero = np.empty(size), np.uint64(0)
                    vector = weights[leg, branch]
                    kernels.collapse(
                        tensor, zero, child, zero, np.uint64(size), self._pure, *vector
                    )
                    yield from split(child, leg + 1, group)

        rows = np.arange(branches.shape[1])
        total = work(len(self._root), len(rows))
        most = np.clip(total / _JOBS, *_JOB_WORK)
        if total < most:
            yield functools.partial(descend, self._root, 0, rows, 0, last)
        else:
            yield from split(self._root, 0, rows)
