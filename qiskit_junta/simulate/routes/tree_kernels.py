"""The loops that measure a dense tensor. A *branch* is 2 * setting + bit."""

import numpy as np

from ...common.jit import subkernel
from ..streams import fast_kernel, uniform

_u = np.uint64  # unsigned indices need no check for wrap-around, which lets loops vectorise

BRANCHES = 12


@fast_kernel
def descend(
    pure: bool,
    weights: np.ndarray,
    effects: np.ndarray,
    num_inputs: int,
    branches: np.ndarray,
    seed: np.uint64,
    work: np.ndarray,
    tensor: np.ndarray,
    first: int,
    rows: np.ndarray,
    begin: int,
    stop: int,
) -> None:
    """Measure legs ``begin`` to ``stop``, adding the outcomes to ``branches[leg, row]``.

    The tensor has the legs from ``first`` on: either ``begin``, or the one before if all rows have
    taken one branch there.

    The tensor is given as real numbers, with its first leg slowest. Its collapsed descendant of n
    numbers is kept in ``work[n : 2 * n]``. Rows on the same branch share a descendant, so depth j
    costs at most min(6^j, rows) passes over a tensor that is 2^j (or 4^j) times smaller.
    """
    shrink = 1 if pure else 2
    spare = np.empty(len(rows), np.int64)
    ends = np.empty(BRANCHES, np.int64)
    pending = np.empty((BRANCHES * (stop - first), 3), np.int64)
    pending[0, 0], pending[0, 1], pending[0, 2] = begin, 0, len(rows)
    count = 1
    while count:
        count -= 1
        leg, lo, hi = pending[count, 0], pending[count, 1], pending[count, 2]
        size = _u(len(tensor) >> shrink * (leg - first))
        if leg > first:
            w = branches[leg - 1, rows[lo]]
            a, b = weights[leg - 1, w, 0], weights[leg - 1, w, 1]
            c, d = weights[leg - 1, w, 2], weights[leg - 1, w, 3]
            if leg == first + 1:
                collapse(tensor, _u(0), work, size, size, pure, a, b, c, d)
            else:
                collapse(work, size << _u(shrink), work, size, size, pure, a, b, c, d)

        if leg >= num_inputs:
            if leg == first:
                t, x, y, z = _bloch(tensor, _u(0), size, pure)
            else:
                t, x, y, z = _bloch(work, size, size, pure)
            for i in range(lo, hi):
                row = rows[i]
                s = branches[leg, row] >> 1
                zero = effects[leg, s, 0] * t + effects[leg, s, 1] * x
                zero += effects[leg, s, 2] * y + effects[leg, s, 3] * z
                branches[leg, row] += uniform(seed, leg * branches.shape[1] + row) * t >= zero

        if leg + 1 == stop:
            continue
        if hi - lo == 1:
            pending[count, 0] = leg + 1
            count += 1
            continue
        for w in range(BRANCHES):  # a counting sort of the rows by branch
            ends[w] = 0
        for i in range(lo, hi):
            spare[i] = rows[i]
            ends[branches[leg, rows[i]]] += 1
        start = lo
        for w in range(BRANCHES):
            if ends[w]:
                end = start + ends[w]
                pending[count, 0], pending[count, 1], pending[count, 2] = leg + 1, start, end
                count += 1
                ends[w], start = start, end
        for i in range(lo, hi):
            w = branches[leg, spare[i]]
            rows[ends[w]] = spare[i]
            ends[w] += 1


@fast_kernel
def collapse(
    v: np.ndarray,
    p: np.uint64,
    out: np.ndarray,
    at: np.uint64,
    size: np.uint64,
    pure: bool,
    a: float,
    b: float,
    c: float,
    d: float,
) -> None:
    """Contract the first leg of the tensor at ``v[p]``, into ``size`` numbers at ``out[at]``.

    The vector is (a + ib, c + id) for amplitudes, and (a, b, c, d) for the values of Paulis.
    """
    q = p + size
    if pure:
        for k in range(size >> _u(1)):
            i, j = _u(2) * k, _u(2) * k + _u(1)
            re0, im0, re1, im1 = v[p + i], v[p + j], v[q + i], v[q + j]
            out[at + i] = a * re0 - b * im0 + c * re1 - d * im1
            out[at + j] = a * im0 + b * re0 + c * im1 + d * re1
    else:
        for k in range(size):
            j = q + size + k
            out[at + k] = a * v[p + k] + b * v[q + k] + c * v[j] + d * v[j + size]


@subkernel
def _bloch(v: np.ndarray, here: np.uint64, size: np.uint64, pure: bool) -> tuple[float, ...]:
    """The values of I, X, Y and Z on the first leg, not normalised."""
    half = size >> _u(1)
    quarter = size >> _u(2)
    if not pure:
        return v[here], v[here + quarter], v[here + half], v[here + half + quarter]
    zero = one = x = y = 0.0
    for k in range(quarter):
        i = here + _u(2) * k
        re0, im0, re1, im1 = v[i], v[i + _u(1)], v[i + half], v[i + half + _u(1)]
        zero += re0 * re0 + im0 * im0
        one += re1 * re1 + im1 * im1
        x += re0 * re1 + im0 * im1
        y += re0 * im1 - im0 * re1
    return zero + one, 2 * x, 2 * y, zero - one
