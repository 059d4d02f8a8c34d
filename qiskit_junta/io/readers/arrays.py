"""Tables of numbers with a column for each qubit, and NumPy's files of them."""

from collections.abc import Collection, Mapping
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from ...common.checks import check_choice
from ...common.errors import Name, Option, OptionError
from ...common.tables import as_bases, as_bits, as_table, cells_outside
from .counts import read_strings
from .histograms import is_flat, read_flat
from .options import COLUMN_FORMS, Options
from .reading import Reading, Where, pack
from .stim import read_packed
from .strings import is_strings

_VALUES = {"bits": (0, 1), "signs": (-1, 1), "codes": (0, 1, 2, 3, 4, 5)}
_RULES = {
    "bits": "outcomes must be all 0 or 1, or all +1 or -1.",
    "signs": "outcomes must be all +1 or -1, or all 0 or 1.",
    "codes": "a shadow's codes run from 0 to 5.",
}
# Half of a uniform shadow's codes are above 2. Far fewer are damage in a table of outcomes.
_LEAST_HIGH_CODES = 0.1
_row_number = "row {}".format


def read_numbers(
    table: np.ndarray, options: Options, where: Where, counts: np.ndarray | None = None
) -> Reading:
    """Read a table of 0 and 1, of +1 and -1, or of the codes 2 * basis + bit."""
    options.allow_forms("a column for each qubit", *COLUMN_FORMS)
    form = options.form or _find_form(table, options)
    check_values(table, _VALUES[form], where, _RULES[form])
    if form != "codes":
        return pack(form, "left", table if form == "bits" else table < 0, counts=counts)
    # Bases alone go up to 2. Unless a shadow is expected, 3 could be two bits packed in a number.
    top = 2 if options.expects_bases else 3
    if options.form is None and table.max() <= top:
        cause = f"No value is above {top}, so these may not be codes 0 to 5. For outcomes use "
        raise OptionError(cause, Name("load_samples"), ", else pass ", Option("form", "codes"), ".")
    codes = table.astype(np.uint8, copy=False)
    return pack(form, "left", codes & 1, codes >> 1, counts)


def _find_form(table: np.ndarray, options: Options) -> str:
    """The form that fits most values, so that an error points at the odd one out."""
    if options.expects_bases:
        return "codes"
    if table.dtype == bool:
        return "bits"
    if options.expects_bases is None and (table > 2).mean() > _LEAST_HIGH_CODES:
        return "codes"
    if table.min() == table.max() == 1:
        cause = "Every value is 1, which is either bit 1 or eigenvalue +1, that is, bit 0."
        raise options.error(cause, "Pass", "form", "bits", "signs")
    return "signs" if np.count_nonzero(table == -1) > np.count_nonzero(table == 0) else "bits"


def read_arrays(arrays: Mapping[str, np.ndarray], options: Options) -> Reading:
    """Read the named arrays of an ``.npz`` file, or the only array of an ``.npy`` file."""
    options.allow("arrays", "key", "form")
    if options.key is not None:
        return read_array(arrays[check_choice("key", options.key, arrays)], options)
    if len(arrays) == 1:
        return read_array(next(iter(arrays.values())), options)
    if set(arrays) == {"arr_0", "arr_1"}:  # From np.savez(path, bits, recipes).
        return _read_pair(arrays["arr_0"], arrays["arr_1"], options, are_named=False)
    pair = named_pair(arrays)
    if not pair:
        advice = "Name a shadow's arrays bits and recipes, or pick one with"
        raise options.error(f"It holds the arrays {', '.join(arrays)}.", advice, "key")
    reading = _read_pair(arrays[pair[0]], arrays[pair[1]], options, are_named=True)
    for name in arrays:
        match name.lower():
            case "groups":
                reading.groups = arrays[name]
            case "qubits":
                reading.qubits = np.asarray(arrays[name]).tolist()
            case "count" | "counts" | "weights":
                raise ValueError(f"It has {name}, but each row must be one shot. Repeat the rows.")
    return reading


def read_array(values: ArrayLike, options: Options) -> Reading:
    """Read one array: bitstrings, numbers, packed bits, or PennyLane's bits and recipes."""
    if isinstance(values, np.ndarray) and values.ndim == 3 and len(values) == 2:
        return _read_pair(values[0], values[1], options, are_named=False)
    if is_strings(values):
        strings = values.astype(str).tolist() if isinstance(values, np.ndarray) else values
        return read_strings(strings, _row_number, options)
    if is_flat(values):
        numbers = values.tolist() if isinstance(values, np.ndarray) else values
        return read_flat(cast(list, numbers), "entry {}".format, options)
    table = as_table("The table", values)
    if is_packed(table, options):
        return _read_packed(table, options)
    if table.dtype.kind == "U":
        raise ValueError("The table holds text. Give numbers, or a flat array of bitstrings.")
    return read_numbers(table, options, _row_number)


def is_packed(values: object, options: Options) -> bool:
    """Whether this is a table of bytes that are not, or not said to be, one for each qubit."""
    if options.form or not isinstance(values, np.ndarray):
        return options.form == "packed"
    if values.dtype != np.uint8 or values.ndim != 2 or not values.size:
        return False
    if options.num_bits is None:
        return not options.expects_bases and values.max() > max(_VALUES["codes"])
    return options.num_bits > 1 and values.shape[1] == -(-options.num_bits // 8)


def _read_packed(table: np.ndarray, options: Options) -> Reading:
    width = options.num_bits
    if width is None:
        row, column = next(cells_outside(table, _VALUES["codes"]), (0, 0))
        cause = f"row {row}: column {column} holds {table.item(row, column)}, which is no bit."
        raise options.error(cause, "If the bits are packed as Stim does it, pass", "num_bits")
    if table.dtype != np.uint8 or table.shape[1] != -(-width // 8):
        raise ValueError(
            f"A {table.dtype} table of shape {table.shape} is not {width} packed bits."
        )
    if options.form is None and table.max() == 1:
        cause = f"The table has {table.shape[1]} columns of 0 and 1, not {width}."
        raise options.error(cause, "If each is a byte of eight bits, pass", "form", "packed")
    return read_packed(table, width)


def named_pair(names: Collection[str]) -> tuple[str, str] | None:
    """The names of a shadow's outcomes and bases, if both are there."""
    bits = [name for name in names if name.lower() in ("bits", "outcomes")]
    bases = [name for name in names if name.lower() in ("recipes", "bases")]
    return (bits[0], bases[0]) if len(bits) == len(bases) == 1 else None


def _read_pair(
    outcomes: ArrayLike, recipes: ArrayLike, options: Options, *, are_named: bool
) -> Reading:
    options.allow("bits and recipes", "key")
    bits = as_bits(outcomes, order="PennyLane's order is bits, then recipes.")
    bases = as_bases(recipes)
    if bits.shape != bases.shape:
        raise ValueError(f"bits has shape {bits.shape}, but recipes has shape {bases.shape}.")
    if bases.max() < 2 and not (are_named or options.expects_bases):
        raise ValueError(
            "It holds two tables of 0 and 1. Save each run by itself, or if they are a shadow "
            "with no Z, save them with numpy.savez as bits and recipes."
        )
    return pack("PennyLane", "left", bits, bases)


def check_values(table: np.ndarray, allowed: tuple[int, ...], where: Where, rule: str) -> None:
    """Refuse a table that holds anything but the allowed values."""
    for row, column in cells_outside(table, allowed):
        value = table.item(row, column)
        raise ValueError(f"{where(row)}: qubit column {column} holds {value!r}, but {rule}")
