"""Lists of bitstrings and of basis strings, as arrays."""

import re
from collections import Counter
from collections.abc import Sequence
from numbers import Integral
from typing import TypeGuard

import numpy as np

from ...common.checks import check_cells
from .options import STRING_FORMS, Options
from .reading import Where, show

# Spaces part registers. Quotes and = are how people keep a spreadsheet from dropping zeros.
_PADDING = " \t'\"="
_UNPAD = dict.fromkeys(map(ord, _PADDING + "\xa0"))
NUMERAL = re.compile(r"0x[0-9a-f]+|0b[01]+", re.IGNORECASE)
DECIMAL = re.compile(r"0|[1-9][0-9]{0,999}")
_TUPLE = re.compile(r"[(\[]( *([01]|np\.\w+\([01]\)) *(,|(?=[)\]])))+ *[)\]]")
_ROUNDED = re.compile(r"[01][.,]?[01]*e\+?\d+", re.IGNORECASE)
_SPREADSHEET_DIGITS = 15
_BLOCK_ROWS = 2048  # A block's copies stay in cache, and their memory is used again.
_AS_TEXT = "Export the column again as text."


def is_strings(values: object) -> TypeGuard[Sequence[str]]:
    """Whether this is a list or a flat array of strings, going by its first item."""
    if isinstance(values, np.ndarray):
        return values.ndim == 1 and values.dtype.kind in "SU"
    return isinstance(values, list | tuple) and bool(values) and isinstance(values[0], str)


def is_tuple(outcome: object) -> bool:
    """Whether this is a tuple of bits as pytket gives it, or one written as text."""
    return _TUPLE.fullmatch(str(outcome)) is not None


def without_brackets(outcomes: Sequence) -> list[str]:
    """Each tuple of bits as a string. Anything else is kept, to be refused with its line."""
    return [
        "".join(re.findall(r"\b[01]\b", str(outcome))) if is_tuple(outcome) else repr([outcome])
        for outcome in outcomes
    ]


def as_lines(values: Sequence) -> str:
    """The values as lines, or nothing unless all are strings."""
    try:
        return "\n".join(values)
    except TypeError:
        return ""


def parse_bitstrings(
    strings: Sequence, where: Where, options: Options, width: int | None
) -> np.ndarray:
    """The (strings, bits) table, bit 0 first. ``width`` is the one that the source states."""
    width = width or options.num_bits
    options.allow_forms("whole outcomes, such as bitstrings", *STRING_FORMS)
    table = _decode(strings, "01", options)
    if table.size and width in (None, table.shape[1]) and options.form != "decimal":
        return table
    check_cells(len(strings), width or 1)
    if options.form == "decimal" or (options.form is None and _are_decimal(strings, options)):
        strings = [_from_decimal(string, row, where) for row, string in enumerate(strings)]
    full = [_in_binary(string, row, where, options, width) for row, string in enumerate(strings)]
    # A leading zero anywhere shows that none were lost, so a short string is a damaged one.
    lost_zeros = not any(string[0] == "0" and len(string) > 1 for string in full)
    if lost_zeros and options.num_bits:
        full = _restore_zeros(full, where, options.num_bits)
    cause = odd_length(full, where, width or (lost_zeros and max(map(len, full))), "bits")
    if cause:
        advice = "If a spreadsheet dropped the leading zeros, pass"
        raise options.error(cause, advice, "num_bits") if lost_zeros else ValueError(cause)
    return _decode(full, "01", options)


def parse_bases(strings: Sequence, where: Where, options: Options) -> np.ndarray:
    """The (strings, qubits) table of 0, 1, 2 for strings of X, Y, Z, qubit 0 first."""
    table = _decode(strings, "XYZ", options)
    if table.size:
        return table
    letters = [str(string).translate(_UNPAD) for string in strings]
    for row, string in enumerate(letters):
        if not string or string.strip("XYZxyz"):
            rule = "which has one of X, Y and Z for each qubit"
            raise ValueError(f"{where(row)}: {show(strings[row])} is not a basis, {rule}.")
    cause = odd_length(letters, where, None, "qubits")
    if cause:
        raise ValueError(cause)
    return _decode(letters, "XYZ", options)


def _decode(strings: Sequence, alphabet: str, options: Options) -> np.ndarray:
    """Each character's place in the alphabet. Empty unless all are valid and equally long."""
    codes = bytes(alphabet.find(chr(byte).upper()) % 256 for byte in range(256))
    data = bytearray()
    for start in range(0, len(strings), _BLOCK_ROWS):
        lines = as_lines(strings[start : start + _BLOCK_ROWS]) + "\n"
        data += lines.encode("ascii", "replace").translate(codes, _PADDING.encode())
    width = data.index(255)
    if width == 0 or len(data) != len(strings) * (width + 1):
        return np.empty(0)
    table = np.frombuffer(data, np.uint8).reshape(-1, width + 1)[:, :-1]
    if table.max() >= len(alphabet):
        return np.empty(0)
    return table[:, ::-1] if options.bit_order == "right" else table


def _are_decimal(strings: Sequence, options: Options) -> bool:
    """Whether all are plain numbers that fit ``num_bits``. If they may be bits too, it raises."""
    text = as_lines(strings).translate(_UNPAD)
    digits = text.split("\n")
    if not options.num_bits or not all(map(DECIMAL.fullmatch, digits)):
        return False
    largest = max(map(int, digits))
    if largest.bit_length() > options.num_bits:
        return False
    if largest > 1 and not re.search("[2-9]", text):
        cause = f"The outcome '{largest}' is either binary without its leading zeros, or decimal."
        raise options.error(cause, "Pass", "form", *STRING_FORMS)
    return True


def _from_decimal(value: object, row: int, where: Where) -> int:
    digits = str(value).translate(_UNPAD).removesuffix(".0")
    if not DECIMAL.fullmatch(digits):
        raise ValueError(f"{where(row)}: {show(value)} is not a decimal integer.")
    return int(digits)


def _in_binary(value: object, row: int, where: Where, options: Options, width: int | None) -> str:
    text = value.translate(_UNPAD) if isinstance(value, str) else ""
    if text and not text.strip("01"):
        return text
    number = int(text, 0) if NUMERAL.fullmatch(text) else value
    is_number = isinstance(number, Integral) and int(number) >= 0
    if is_number and width:
        return format(number, f"0{width}b")
    place = f"{where(row)}: {show(value)}"
    if is_number:
        raise options.error(f"{place} does not say how many bits it has.", "Pass", "num_bits")
    cause = f"{place} is not a bitstring of 0s and 1s."
    if DECIMAL.fullmatch(text) and options.form is None:
        raise options.error(cause, "If the outcomes are decimal integers, pass", "num_bits")
    if _ROUNDED.fullmatch(text):
        cause += f" A spreadsheet has rounded it. {_AS_TEXT}"
    raise ValueError(cause)


def _restore_zeros(strings: list[str], where: Where, width: int) -> list[str]:
    tails = [string[_SPREADSHEET_DIGITS:] for string in strings]
    if any(tails) and "1" not in "".join(tails):
        row = next(row for row, tail in enumerate(tails) if tail)
        cause = f"lost its last bits, since spreadsheets keep only {_SPREADSHEET_DIGITS} digits"
        raise ValueError(f"{where(row)}: {show(strings[row])} seems to have {cause}. {_AS_TEXT}")
    return [string.zfill(width) for string in strings]


def odd_length(strings: list[str], where: Where, width: int | None, unit: str) -> str | None:
    """A complaint about the first string that lacks this length, or else the usual length."""
    lengths = Counter(map(len, strings))
    width = width or max(lengths, key=lengths.__getitem__)
    for row, text in enumerate(strings):
        if len(text) != width:
            return f"{where(row)}: {show(text)} has {len(text)} {unit}, but {width} are expected."
    return None
