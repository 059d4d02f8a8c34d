"""Checking users' arrays of bases, outcomes and groups."""

from typing import Any

import numpy as np

from .checks import check_cells


def as_bits(values: Any, name: str = "bits", order: str = "Bases come first.") -> np.ndarray:
    """A (shots, qubits) table of 0 and 1. ``order`` is the advice if it looks like bases."""
    table = as_table(name, values)
    if (offence := _first_outside(name, table, 1)) is None:
        return table
    hint = ""
    if np.isin(table, (-1, 1)).all():
        hint = " For +1/-1 eigenvalues pass (1 - signs) // 2."
    elif np.isin(table, (0, 1, 2)).all() or table.dtype.kind == "U":
        hint = f" Are bases and bits swapped? {order}"
    raise ValueError(f"{offence}, but outcomes must be 0 or 1.{hint}")


def as_bases(values: Any) -> np.ndarray:
    """A (snapshots, qubits) table of 0, 1 and 2, from those numbers or from X, Y and Z."""
    table = as_table("bases", values)
    if table.dtype.kind == "U":
        codes = np.full(table.shape, 3, np.uint8)
        for code, letter in enumerate("XYZ"):
            codes[(table == letter) | (table == letter.lower())] = code
        offence = _describe("bases", table, codes == 3) if codes.max() == 3 else None
    else:
        codes, offence = table, _first_outside("bases", table, 2)
    if offence is None:
        return codes
    hint = " For bases coded 1 to 3 pass bases - 1." if np.isin(table, (1, 2, 3)).all() else ""
    raise ValueError(f"{offence}, but bases must be 0, 1, 2 or X, Y, Z.{hint}")


def as_groups(values: Any, rows: int) -> np.ndarray | None:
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


def as_table(name: str, values: Any) -> np.ndarray:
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


def _first_outside(name: str, table: np.ndarray, top: int) -> str | None:
    """Where the table first holds something other than 0 to ``top``, if it does."""
    if table.dtype.kind in "biu" and table.min() >= 0 and table.max() <= top:
        return None
    wrong = np.ones(table.shape, bool)
    for value in range(top + 1):
        wrong &= table != value
    return _describe(name, table, wrong) if wrong.any() else None


def _describe(name: str, table: np.ndarray, wrong: np.ndarray) -> str:
    row, column = np.unravel_index(wrong.argmax(), wrong.shape)
    return f"{name} holds {table[row, column].item()!r} (row {row}, column {column})"
