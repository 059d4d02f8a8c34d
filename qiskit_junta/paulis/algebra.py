"""Products of Paulis up to phase, and looking Paulis up in a list."""

from functools import lru_cache

import numpy as np

from ..common.lookup import find
from ..common.randomness import fixed_rng
from .table import NO_COLUMN, PauliTable, Z


def fingerprints(paulis: PauliTable, num_columns: int) -> np.ndarray:
    """64 bits for each Pauli, such that a product's are the XOR of its two factors'.

    Two different Paulis share them with chance 2^-64, so they can stand for the Paulis in a sort.
    """
    by_factor = _factor_fingerprints(num_columns)[paulis.columns, paulis.bases]
    return np.bitwise_xor.reduce(by_factor * paulis.used, axis=1)


@lru_cache(4)
def _factor_fingerprints(num_columns: int) -> np.ndarray:
    x, z = fixed_rng("fingerprints").integers(2**64, size=(2, num_columns), dtype=np.uint64)
    return np.stack([x, x ^ z, z], axis=1)


def multiply(left: PauliTable, right: PauliTable) -> PauliTable:
    """The products, row by row."""
    both = PauliTable(np.hstack([left.factors, right.factors])).canonical()
    columns, letters = both.columns, both.bases + 1  # With I, X, Y, Z as 0 to 3, XOR multiplies.
    shared = columns[:, 1:] == columns[:, :-1]
    letters[:, :-1] ^= letters[:, 1:] * shared
    letters[:, 1:][shared] = 0
    kept = both.used & (letters > 0)
    products = PauliTable.from_columns(np.where(kept, columns, NO_COLUMN), letters - 1).canonical()
    return PauliTable(products.factors[:, : products.weights.max(initial=1)])


def is_diagonal(paulis: PauliTable) -> np.ndarray:
    """Which Paulis have no factor but Z."""
    return np.asarray(((paulis.bases == Z) | ~paulis.used).all(axis=1))


def rows_among(wanted: PauliTable, paulis: PauliTable) -> np.ndarray:
    """The row of each wanted Pauli in a list, or -1."""
    width = 1 + max(wanted.columns.max(initial=0), paulis.columns.max(initial=0))
    return find(fingerprints(wanted, width), fingerprints(paulis, width))


def values_among(
    wanted: PauliTable, paulis: PauliTable, values: np.ndarray, fill: float = 0.0
) -> np.ndarray:
    """The value of each wanted Pauli in a list, or ``fill`` if it is not there."""
    return np.append(values, fill)[rows_among(wanted, paulis)]
