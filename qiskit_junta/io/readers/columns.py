"""What each column of a text table holds, going by its name or else by its contents."""

import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field

from ...common.errors import Name, OptionError
from .options import COLUMN_FORMS, STRING_FORMS, Options
from .reading import show
from .strings import DECIMAL, NUMERAL
from .table import LETTERS, NUMBER, Table

_NAMES = {
    "bitstring": "bitstring bitstrings bitstr bits outcome outcomes result results state "
    "measurement measurements measurementoutcome memory",
    "basis": "basis bases setting settings pauli paulis recipe recipes measurementbasis",
    "count": "count counts shots numshots shotcount occurrences frequency freq",
    "probability": "probability probabilities prob percent percentage",
    "shot": "shot shotid shotindex shotnumber snapshot",
    "ignore": "ignore index idx id row unnamed0",
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names.split()} | {"": "ignore"}
_NUMBERED = re.compile(r"(?P<prefix>[a-z]*)(?P<number>[0-9]{1,9})")
_QUBIT = re.compile(r"(q|qubit|bit)[0-9]+")
_COUNT = re.compile(r"([1-9][0-9]*(\.[0-9]*)?|0\.[0-9]+)(e[+-]?[0-9]+)?", re.IGNORECASE)
_LONG = re.compile(r"[01][01 ]+|0x[0-9a-f]+|\([01, ]+\)", re.IGNORECASE)
_DIGIT = re.compile(r"[+-]?[0-9](\.0*)?(e\+?0+)?", re.IGNORECASE)
_SAMPLE_ROWS = 100
_CHOICES = "bitstring, basis, count, probability, ignore or a qubit such as q0"
_ADVICE = f"Name each column as {_CHOICES}, with"


@dataclass
class Layout:
    """Each column's role, and the columns that hold one qubit each, with any ``labels``."""

    roles: list[str | None]
    qubits: list[int] = field(default_factory=list)
    labels: list[int] | None = None
    ignored: list[str] = field(default_factory=list)


def is_header(cells: list[str]) -> bool:
    """Whether the cells are surely names: they name the outcomes, or number the columns."""
    if _ROLES.get(_plain(cells[0])) in ("shot", "ignore") and counts_up(cells[1:]):
        return len(cells) > 2
    if counts_up(cells):
        return len(cells) > 6  # Fewer could be a row of codes.
    names = [_plain(cell) for cell in cells[:20]]
    named = any(_ROLES.get(name) == "bitstring" or _QUBIT.fullmatch(name) for name in names)
    return named and not any(NUMBER.fullmatch(cell) for cell in cells)


def counts_up(cells: Sequence[str], start: int = 0) -> bool:
    """Whether the cells are 0, 1, 2 and so on."""
    return all(cell == str(number) for number, cell in enumerate(cells, start))


def find_layout(table: Table, options: Options) -> Layout:
    """The layout given by ``columns=``, or else by the header, or else by the first rows."""
    if options.columns is not None:
        for name in options.columns:
            if not _is_known(name):
                raise OptionError(Name("columns"), f" holds {name!r}, which is none of {_CHOICES}.")
        return _by_name(options.columns, [], options)
    if len(table.header) > 1 and (any(map(_is_known, table.header)) or table.width > 3):
        return _by_name(table.header, table.cells(table.rows[0]), options)
    return _by_content(table, options)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", str(name).lower())


def _is_known(name: str) -> bool:
    return _plain(name) in _ROLES or _NUMBERED.fullmatch(_plain(name)) is not None


def _by_name(header: Sequence[str], first_row: list[str], options: Options) -> Layout:
    names, values = [_plain(name) for name in header], dict(enumerate(first_row))
    roles = [_ROLES.get(name) for name in names]
    unnamed = [column for column, name in enumerate(names) if first_row and not name]
    for column in set(unnamed) - {0}:  # Only the first column can be an index without a name.
        roles[column] = None
    free = [column for column, role in enumerate(roles) if role is None or column in unnamed]
    if "bitstring" not in roles and len(free) == 1 and _LONG.fullmatch(values.get(free[0], "")):
        roles[free[0]] = "bitstring"
    if "count" in roles:
        roles = ["ignore" if role == "probability" else role for role in roles]
    for role in ("bitstring", "basis", "count", "probability"):
        clash = [show(header[column]) for column, found in enumerate(roles) if found == role]
        if len(clash) > 1:
            cause = f"Both {' and '.join(clash[:2])} could be the {role} column."
            raise options.error(cause, _ADVICE, "columns")
    layout = Layout(roles)
    unknown = [column for column, role in enumerate(roles) if role is None]
    if "bitstring" not in roles:
        matches = {column: _NUMBERED.fullmatch(names[column]) for column in unknown}
        numbered = {column: match for column, match in matches.items() if match}
        prefix = statistics.mode([match["prefix"] for match in numbered.values()] or [""])
        labels = {c: int(m["number"]) for c, m in numbered.items() if m["prefix"] == prefix}
        layout.qubits = sorted(labels, key=labels.__getitem__)
        layout.qubits = layout.qubits or [c for c in unknown if names[c] or values.get(c)]
        layout.labels = sorted(labels.values()) or None
        if not layout.qubits:
            raise options.error(f"None of {show(header)} holds outcomes.", _ADVICE, "columns")
    is_counted = not {"count", "probability", "shot"}.isdisjoint(roles)
    for column in sorted(set(unknown) - set(layout.qubits)):
        layout.ignored.append(header[column])
        value = values.get(column, "" if first_row else "0")
        could_count = not is_counted and NUMBER.fullmatch(value)
        if could_count or (layout.qubits and _DIGIT.fullmatch(value)):
            cause = f"The column {show(header[column])} may or may not hold data."
            raise options.error(cause, _ADVICE, "columns")
    return layout


def _by_content(table: Table, options: Options) -> Layout:
    """The reading that fits most of the first rows. Whatever it does not fit is reported later."""
    width = table.width
    rows = [table.cells(row) for row in table.rows[: _SAMPLE_ROWS if width <= 20 else 7]]
    columns = list(zip(*(row for row in rows if len(row) == width), strict=True))
    if not columns:
        return Layout([None] * width, list(range(width)))
    size = len(columns[0])
    lettered = [column for column, cells in enumerate(columns) if _share(cells, LETTERS) > 0.5]
    if lettered and width in (2, 3):
        roles: list[str | None] = ["bitstring", "count"]
        roles.insert(lettered[0], "basis")
        return Layout(roles[:width])
    indexed = counts_up(columns[0]) or (size > 2 and counts_up(columns[0], 1))
    digits = sum(_share(column, _DIGIT) for column in columns) / width
    are_digits = digits > 0.5 and (width > 2 or options.num_bits in (None, width))
    if options.form in COLUMN_FORMS or (are_digits and options.form not in STRING_FORMS):
        skipped = width > 1 and indexed and size > 6  # No code is above 5.
        return Layout([None] * width, list(range(skipped, width)))
    fits = [_bitstring_share(column, options) for column in columns]
    scores: dict[str, float] = {}
    if table.separator is None:  # One string, or registers parted by spaces.
        scores["bitstring"] = 1 if width == 1 else min(fits)
    if width == 2:
        distinct = [len(set(column)) / size for column in columns]  # Counts list each string once.
        scores["bitstring count"] = min(fits[0], distinct[0], _share(columns[1], _COUNT))
        if indexed:
            scores["shot bitstring"] = fits[1]
        else:
            scores["count bitstring"] = min(fits[1], distinct[1], _share(columns[0], _COUNT))
    best = [names.split() for names, score in scores.items() if score == max(scores.values()) > 0]
    if len(best) > 1:
        cause = "It has no header that names the columns, and more than one reading fits."
        raise options.error(cause, "Pass", "columns", *best)
    if not best:
        cause = f"{table.where(0)}: {show(table.rows[0])} is not a row of any known form."
        raise options.error(cause, _ADVICE, "columns")
    return Layout(list(best[0]))


def _share(cells: Sequence[str], pattern: re.Pattern[str]) -> float:
    return sum(bool(pattern.fullmatch(cell)) for cell in cells) / len(cells)


def _bitstring_share(cells: Sequence[str], options: Options) -> float:
    """How many cells are bitstrings. Without num_bits, one of an odd length counts half."""
    if options.form == "decimal":
        return _share(cells, DECIMAL)
    strings = [cell.replace(" ", "") for cell in cells]
    usual = statistics.mode(map(len, strings))
    binary = [string for string in strings if string and not string.strip("01")]
    odd = 0 if options.num_bits else sum(len(string) != usual for string in binary)
    return (len(binary) - odd / 2) / len(cells) + _share(strings, NUMERAL)
