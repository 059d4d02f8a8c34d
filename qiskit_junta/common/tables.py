"""Checking users' arrays of bases, outcomes and groups."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from .checks import check_cells


def as_bits(values: ArrayLike, name: str = "bits", order: str = "Bases come first.") -> np.ndarray:
    """A (shots, qubits) table of 0 and 1. ``order`` is the advice if it looks like bases."""
    table = as_table(name, values)
    for row, column in cells_outside(table, (0, 1)):
        hint = ""
        if np.isin(table, (-1, 1)).all():
            hint = " For +1/-1 eigenvalues pass (1 - signs) // 2."
        elif table.dtype.kind == "U" and np.isin(table, ("0", "1")).all():
            hint = " These are text: pass bits.astype(int)."
        elif np.isin(table, list("XYZxyz") if table.dtype.kind == "U" else (0, 1, 2)).all():
            hint = f" Are bases and bits swapped? {order}"
        offence = _describe(name, table, row, column)
        raise ValueError(f"{offence}, but outcomes must be 0 or 1.{hint}")
    return table


def as_bases(values: ArrayLike) -> np.ndarray:
    """A (snapshots, qubits) table of 0, 1 and 2, from those numbers or from X, Y and Z."""
    codes = table = as_table("bases", values)
    if table.dtype.kind == "U":
        codes = np.full(table.shape, 3, np.uint8)
        for code, letter in enumerate("XYZ"):
            codes[(table == letter) | (table == letter.lower())] = code
    for row, column in cells_outside(codes, (0, 1, 2)):
        hint = " For bases coded 1 to 3 pass bases - 1." if np.isin(table, (1, 2, 3)).all() else ""
        offence = _describe("bases", table, row, column)
        raise ValueError(f"{offence}, but bases must be 0, 1, 2 or X, Y, Z.{hint}")
    return codes


def as_groups(values: ArrayLike | None, rows: int) -> np.ndarray | None:
    """One integer label a snapshot, or ``None`` for independent snapshots."""
    if values is None:
        return None
    groups = np.asarray(values)
    if groups.shape != (rows,) or groups.dtype.kind not in "iu":
        raise ValueError(
            f"groups must hold one integer for each of the {rows} snapshots, "
            f"not {groups.dtype} values of shape {groups.shape}."
        )
    return groups.astype(np.int64)


def as_table(name: str, values: ArrayLike) -> np.ndarray:
    """A non-empty (shots, qubits) array of numbers or strings, within the size limit."""
    try:
        table = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} must have rows of equal length: {error}") from error
    if table.shape[:1] == (0,):
        raise ValueError(f"{name} holds no snapshots.")
    if table.ndim != 2 or table.shape[1] == 0:
        raise ValueError(f"{name} must have shape (snapshots, qubits), not {table.shape}.")
    check_cells(*table.shape)
    if table.dtype.kind in "OS":  # Data frames and HDF5 files give these.
        table = np.array(table.tolist()) if table.dtype.kind == "O" else table.astype(str)
    if table.dtype.kind not in "biufU":
        raise ValueError(f"{name} must hold real numbers, not {table.dtype} values.")
    return table


def cells_outside(table: np.ndarray, allowed: Sequence) -> Iterator[tuple[int, int]]:
    """The row and column of each cell that holds none of the allowed values, in reading order."""
    if table.dtype.kind in "biu":
        least, most = int(table.min()), int(table.max())
        if most - least < len(allowed) and set(range(least, most + 1)) <= set(allowed):
            return
    wrong = np.ones(table.shape, bool)
    for value in allowed:
        wrong &= table != value
    for row in np.flatnonzero(wrong.any(axis=1)):
        for column in np.flatnonzero(wrong[row]):
            yield int(row), int(column)


def _describe(name: str, table: np.ndarray, row: int, column: int) -> str:
    return f"{name} holds {table.item(row, column)!r} (row {row}, column {column})"
