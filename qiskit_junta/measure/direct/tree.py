"""Sampling a dense tensor leg by leg, sharing each collapsed state among the rows that reach it."""

import functools
from collections.abc import Callable, Collection, Iterator

import numpy as np

from . import kernels
from .dense import Tensor
from .ends import BRAS, Ends
from .operations import KETS

_TASK_WORK = 2**24  # passes over one number: a few tens of milliseconds
_TASK_SIZE = 2**18  # entries in the tensor that a thread copies


class Tree:
    """A statevector or a density matrix, ready to be sampled.

    Attributes:
        legs: The inputs (as ~wire), whose branches are given, then the outputs.
    """

    def __init__(self, tensor: Tensor, outputs: Collection[int], ends: Ends):
        self._pure = tensor.array.dtype == complex
        self.method = "statevector" if self._pure else "density_matrix"
        inputs = [leg for leg in tensor.legs if leg < 0]
        self.legs = inputs + [leg for leg in tensor.legs if leg in outputs]
        traced = [leg for leg in tensor.legs if leg not in self.legs]
        self._root = tensor.ordered(self.legs + traced).ravel()
        self.nbytes = self._root.nbytes
        self._num_inputs = len(inputs)

        # Row 2 * setting + bit of a leg's weights contracts that leg on that branch.
        self._effects = np.array([ends.vectors(leg) for leg in self.legs])
        if self._pure:
            self._weights = np.array([KETS.repeat(2, 0) if x < 0 else BRAS for x in self.legs])
        else:
            self._weights = self._effects.repeat(2, axis=1)
            self._weights[:, 1::2] = np.eye(4)[0] - self._effects

    def tasks(self, branches: np.ndarray, seed: np.uint64) -> Iterator[Callable[[], None]]:
        """Independent calls that together add every outcome to ``branches[leg, row]``."""
        yield from self._split(self._root, 0, np.arange(branches.shape[1]), branches, seed)

    def _split(
        self, tensor: np.ndarray, leg: int, rows: np.ndarray, branches: np.ndarray, seed: np.uint64
    ) -> Iterator[Callable[[], None]]:
        descend = functools.partial(self._descend, tensor, branches, rows, seed, leg)
        arity = self._weights.shape[2]
        # About log6(rows) levels are shared, and below them each row has a tensor of its own.
        work = len(tensor) * len(rows) ** (1 - np.log(arity) / np.log(6)) + 64 * len(rows)
        if leg + 1 == len(self.legs) or (work < _TASK_WORK and len(tensor) <= _TASK_SIZE):
            yield functools.partial(descend, len(self.legs))
            return
        descend(leg + 1)
        taken = branches[leg, rows]
        for branch in np.flatnonzero(np.bincount(taken)):
            child = self._weights[leg, branch] @ tensor.reshape(arity, -1)
            yield from self._split(child, leg + 1, rows[taken == branch], branches, seed)

    def _descend(
        self,
        tensor: np.ndarray,
        branches: np.ndarray,
        rows: np.ndarray,
        seed: np.uint64,
        first: int,
        stop: int,
    ) -> None:
        kernels.descend(
            tensor.view(float),
            self._pure,
            self._weights.view(float),
            self._effects,
            self._num_inputs,
            branches,
            rows,
            first,
            stop,
            seed,
        )
