"""Tables of numbers with a column for each qubit, and NumPy's files of them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...common.checks import check_choice
from ...common.tables import as_bases, as_bits, as_table
from .options import Options
from .reading import Reading, Where
from .strings import parse_bitstrings

_BASES = ("recipes", "bases")
_BITS = ("bits", "outcomes")


def row_number(row: int) -> str:
    """The place of a row in an array."""
    return f"row {row}"


def read_outcomes(values: Any, options: Options, where: Where = row_number) -> Reading:
    """Read a list of bitstrings, or a table of 0 and 1, or one of +1 and -1."""
    if is_strings(values):
        return Reading("bitstrings", options.bit_order, parse_bitstrings(values, where, options))
    table = as_table("The table", values)
    form = options.form
    if form is None and table.dtype.kind in "iuf" and table.min() == table.max() == 1:
        raise ValueError(
            "Every value is 1, which is either bit 1 or eigenvalue +1, that is, bit 0. "
            'Pass form="bits" or form="signs".'
        )
    if form is None:  # By majority, so that an error points at the odd value out.
        negative = table.dtype.kind in "if" and not table.min() >= 0
        form = "signs" if negative and (table == -1).sum() > (table == 0).sum() else "bits"
    if check_choice("form", form, ("bits", "signs")) == "signs":
        check_values(table, (-1, 1), where, "outcomes must be all +1 or -1, or all 0 or 1.")
        return Reading("signs", "left", table < 0)
    rule = "outcomes must be all 0 or 1, or all +1 or -1. Codes 0 to 5 are for load_shadow."
    check_values(table, (0, 1), where, rule)
    return Reading("bits", "left", table)


def read_codes(values: Any, options: Options, where: Where = row_number) -> Reading:
    """Read a table of 2 * basis + bit."""
    table = as_table("The table", values)
    rule = "a shadow's codes run from 0 to 5. Plain outcomes are for load_samples."
    check_values(table, tuple(range(6)), where, rule)
    if options.form is not None:
        check_choice("form", options.form, ["codes"])
    elif table.max() <= 2:
        raise ValueError(
            f"No value is above {int(table.max())}, so these may be plain outcomes or bases, not "
            'codes 0 to 5. Use load_samples for outcomes, or pass form="codes".'
        )
    codes = table.astype(np.uint8, copy=False)
    return Reading("codes", "left", codes & 1, codes >> 1)


def read_arrays(arrays: Mapping[str, Any], options: Options, shadow: bool) -> Reading:
    """Read the named arrays of an ``.npz`` file, or the only array of an ``.npy`` file."""
    options.allow("arrays", "key", "form")
    if options.key is None and (pair := named_pair(arrays)):
        reading = read_pair(arrays[pair[0]], arrays[pair[1]], shadow)
        reading.qubits, reading.groups = arrays.get("qubits"), arrays.get("groups")
        return reading
    if options.key is None and len(arrays) != 1:
        advice = "name them bits and recipes, or pick" if shadow else "pick"
        raise ValueError(f"It holds the arrays {', '.join(arrays)}: {advice} one with key=.")
    name = next(iter(arrays)) if options.key is None else check_choice("key", options.key, arrays)
    return read_array(arrays[name], options, shadow)


def read_array(values: Any, options: Options, shadow: bool) -> Reading:
    """Read one array: outcomes, codes, or PennyLane's stack of bits and recipes."""
    if isinstance(values, np.ndarray) and values.ndim == 3 and len(values) == 2:
        return read_pair(values[0], values[1], shadow)
    if isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind in "SU":
        values = values.astype(str).tolist()
    return read_codes(values, options) if shadow else read_outcomes(values, options)


def named_pair(arrays: Mapping[str, Any]) -> tuple[str, str] | None:
    """The names of a shadow's outcomes and bases, if both are there."""
    if set(arrays) == {"arr_0", "arr_1"}:  # From np.savez(path, bits, recipes).
        return "arr_0", "arr_1"
    bits, bases = ([n for n in arrays if n.lower() in names] for names in (_BITS, _BASES))
    return (bits[0], bases[0]) if len(bits) == len(bases) == 1 else None


def read_pair(bits: Any, recipes: Any, shadow: bool) -> Reading:
    """Read PennyLane's two arrays."""
    if not shadow:
        raise ValueError("It holds a shadow's bits and recipes. Use load_shadow.")
    bits = as_bits(bits, order="PennyLane's order is bits, then recipes.")
    bases = as_bases(recipes)
    if bits.shape != bases.shape:
        raise ValueError(f"bits has shape {bits.shape}, but recipes has shape {bases.shape}.")
    return Reading("PennyLane", "left", bits, bases)


def is_strings(values: Any) -> bool:
    """Whether this is a list of strings, going by its first item."""
    return isinstance(values, list | tuple) and bool(values) and isinstance(values[0], str)


def check_values(table: np.ndarray, allowed: tuple[int, ...], where: Where, rule: str) -> None:
    """Refuse a table that holds anything but the allowed values, given in rising order."""
    whole_range = len(allowed) == allowed[-1] - allowed[0] + 1 and table.dtype.kind in "biu"
    if whole_range and allowed[0] <= table.min() and table.max() <= allowed[-1]:
        return
    wrong = np.ones(table.shape, bool)
    for value in allowed:
        wrong &= table != value
    if wrong.any():
        row, column = divmod(int(wrong.argmax()), table.shape[1])
        raise ValueError(
            f"{where(row)}: qubit column {column} holds {table[row, column].item()!r}, but {rule}"
        )
