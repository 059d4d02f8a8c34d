"""Lists of bitstrings, of basis strings and of counts, as arrays."""

import re
from collections import Counter
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from ...common.checks import check_cells
from .options import Options
from .reading import Where, show

# Spaces part registers. Quotes and = are how people keep a spreadsheet from dropping zeros.
_PADDING = " \t'\"="
_UNPAD = dict.fromkeys(map(ord, _PADDING + "\xa0"))
NUMERAL = re.compile(r"0x[0-9a-f]+|0b[01]+", re.IGNORECASE)
DECIMAL = re.compile(r"0|[1-9][0-9]{0,999}")
_THOUSANDS = re.compile(r"\s*[1-9]\d{0,2}\.\d{3}\s*")
_SPREADSHEET_DIGITS = 15


def parse_bitstrings(
    strings: Sequence[Any], where: Where, options: Options, width: int | None = None
) -> np.ndarray:
    """The (strings, bits) table, bit 0 first. ``width`` is the one that the source states."""
    width = options.num_bits or width
    table = _decode(strings, "01")
    if table is None or width not in (None, table.shape[1]):
        check_cells(len(strings), width or 1)
        strings = _from_decimal(strings, options.num_bits)
        full = [_in_binary(string, row, where, width) for row, string in enumerate(strings)]
        # A leading zero anywhere shows that none were lost, so a short string is a damaged one.
        lost_zeros = not any(string[0] == "0" and len(string) > 1 for string in full)
        if lost_zeros and options.num_bits:
            full = _restore_zeros(full, where, options.num_bits)
        hint = " If a spreadsheet dropped the leading zeros, pass num_bits=." * lost_zeros
        _check_lengths(full, where, width, "bits", "" if options.num_bits else hint)
        table = _decode(full, "01")
    return _oriented(table, options)


def parse_bases(strings: Sequence[Any], where: Where, options: Options) -> np.ndarray:
    """The (strings, qubits) table of 0, 1, 2 for strings of X, Y, Z, qubit 0 first."""
    if (table := _decode(strings, "XYZ")) is None:
        letters = [str(string).translate(_UNPAD) for string in strings]
        for row, string in enumerate(letters):
            if not string or string.strip("XYZxyz"):
                raise ValueError(
                    f"{where(row)}: {show(strings[row])} is not a basis, "
                    "which has one of X, Y and Z for each qubit."
                )
        _check_lengths(letters, where, None, "qubits")
        table = _decode(letters, "XYZ")
    return _oriented(table, options)


def parse_counts(values: Sequence[Any], where: Where, width: int, shots: int | None) -> np.ndarray:
    """Whole numbers of shots, from counts, or from frequencies and the total ``shots``."""
    numbers = _as_floats(values)
    if not (valid := (numbers >= 0) & (numbers < np.inf)).all():
        row = int(valid.argmin())
        raise ValueError(
            f"{where(row)}: {show(values[row])} is not a count, "
            "which is a whole number of at least 0, in plain digits."
        )
    for row in np.flatnonzero(numbers >= 1).tolist() if "." in _joined(values) else ():
        if _THOUSANDS.fullmatch(values[row]):
            raise ValueError(
                f"{where(row)}: the point in {show(values[row])} may mark decimals or thousands. "
                "Write counts in plain digits."
            )
    slack = 1e-6
    if shots is not None and numbers.max() <= 1 and abs(numbers.sum() - 1) < 0.01:
        check_cells(shots, width)
        numbers, slack = numbers * shots, 0.1  # Frequencies are often printed rounded.
    counts = numbers.round()
    if (broken := abs(numbers - counts) > slack).any():
        row = int(broken.argmax())
        advice = (
            "Probabilities give no error bars: supply counts, or pass the total as shots=."
            if shots is None
            else f"Nor is it a frequency in {shots:,} shots. Supply the raw counts."
        )
        raise ValueError(f"{where(row)}: {show(values[row])} is not a whole count. {advice}")
    check_cells(int(counts.clip(max=1e30).sum()), width)
    if not counts.any():
        raise ValueError("Every count is 0, so there are no shots.")
    return counts.astype(np.int64)


def _decode(strings: Sequence[Any], alphabet: str) -> np.ndarray | None:
    """Each character's place in the alphabet, if the strings are all valid and equally long."""
    codes = bytes(alphabet.find(chr(byte).upper()) % 256 for byte in range(256))
    text = _joined(strings) + "\n"
    data = text.encode("ascii", "replace").translate(codes, _PADDING.encode())
    width = data.index(255)
    if width == 0 or len(data) != len(strings) * (width + 1):
        return None
    table = np.frombuffer(data, np.uint8).reshape(-1, width + 1)[:, :-1]
    return table if table.max() < len(alphabet) else None


def _joined(values: Sequence[Any]) -> str:
    """The values as lines, or nothing unless all are strings."""
    try:
        return "\n".join(values)
    except TypeError:
        return ""


def _oriented(table: Any, options: Options) -> np.ndarray:
    return table[:, ::-1] if options.bit_order == "right" else table


def _from_decimal(strings: Sequence[Any], num_bits: int | None) -> Sequence[Any]:
    """Integers, if the strings cannot be bits and are all plain numbers that fit ``num_bits``."""
    text = _joined(strings)
    if num_bits and re.search("[2-9]", text) and all(map(DECIMAL.fullmatch, strings)):
        numbers = list(map(int, strings))
        return numbers if max(numbers).bit_length() <= num_bits else strings
    return strings


def _in_binary(value: Any, row: int, where: Where, width: int | None) -> str:
    text = value.translate(_UNPAD) if isinstance(value, str) else ""
    if text and not text.strip("01"):
        return text
    if NUMERAL.fullmatch(text) or (isinstance(value, Integral) and int(value) >= 0):
        if width is None:
            raise ValueError(
                f"{where(row)}: {show(value)} does not say how many bits it has. Pass num_bits=."
            )
        return format(int(text, 0) if text else int(value), f"0{width}b")
    hint = " If the outcomes are decimal integers, pass num_bits=." * bool(DECIMAL.fullmatch(text))
    if re.fullmatch(r"[01][.,]?[01]*e\+?\d+", text, re.IGNORECASE):
        hint = " A spreadsheet has rounded it: export the column again as text."
    raise ValueError(f"{where(row)}: {show(value)} is not a bitstring of 0s and 1s.{hint}")


def _restore_zeros(strings: list[str], where: Where, width: int) -> list[str]:
    tails = [string[_SPREADSHEET_DIGITS:] for string in strings]
    if any(tails) and "1" not in "".join(tails):
        row = next(row for row, tail in enumerate(tails) if tail)
        raise ValueError(
            f"{where(row)}: {show(strings[row])} seems to have lost its last bits, since "
            f"spreadsheets keep only {_SPREADSHEET_DIGITS} digits. Export the column again as text."
        )
    return [string.zfill(width) for string in strings]


def _check_lengths(
    strings: list[str], where: Where, width: int | None, unit: str, hint: str = ""
) -> None:
    lengths = Counter(map(len, strings))
    expected = width or (max(lengths) if hint else lengths.most_common(1)[0][0])
    if set(lengths) != {expected}:
        row, string = next(item for item in enumerate(strings) if len(item[1]) != expected)
        raise ValueError(
            f"{where(row)}: {show(string)} has {len(string)} {unit}, "
            f"but {expected} are expected.{hint * (len(string) < expected)}"
        )


def _as_floats(values: Sequence[Any]) -> np.ndarray:
    """The values as floats, with NaN for any that is not a number."""

    def convert(value: Any) -> float:
        try:
            return np.nan if isinstance(value, bool | np.bool_) else float(value)
        except (TypeError, ValueError, OverflowError):
            return np.nan

    if set(map(type, values)) <= {int, float, str}:
        try:
            return np.array(values, float)
        except (ValueError, OverflowError):
            pass
    return np.array([convert(value) for value in values])
