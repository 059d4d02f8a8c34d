"""What each column of a text table holds, going by its name or else by its contents."""

import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field

from .options import Options
from .reading import show
from .strings import NUMERAL
from .table import LETTERS, NUMBER, Table

_NAMES = {
    "bitstring": "bitstring bitstrings bitstr bits outcome outcomes result results state "
    "measurement measurements measurementoutcome memory",
    "basis": "basis bases setting settings pauli paulis recipe recipes measurementbasis",
    "count": "count counts shots numshots shotcount occurrences frequency freq",
    "probability": "probability probabilities prob",
    "shot": "shot shotid shotindex shotnumber snapshot",
    "ignore": "ignore index idx id row unnamed0",
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names.split()} | {"": "ignore"}
_NUMBERED = re.compile(r"([a-z]*)([0-9]{1,9})")
_QUBIT = re.compile(r"(q|qubit|bit)[0-9]+")
_BIT = re.compile(r"[+-]?[01](\.0*)?(e\+?0+)?", re.IGNORECASE)
_COUNT = re.compile(r"([1-9][0-9]*(\.[0-9]*)?|0\.[0-9]+)(e[+-]?[0-9]+)?", re.IGNORECASE)
_LONG = re.compile(r"[01][01 ]+|0x[0-9a-f]+", re.IGNORECASE)
_DIGIT = re.compile(r"[+-]?[0-9](\.0*)?(e\+?0+)?", re.IGNORECASE)
_SAMPLE_ROWS = 100
_ADVICE = (
    'Say what each column holds with columns=, such as ["bitstring", "count", "ignore"] or '
    '["shot", "q0", "q1"].'
)


@dataclass
class Layout:
    """Which of a table's ``width`` columns hold what. ``labels`` name the ``qubits`` columns."""

    width: int
    bitstring: int | None = None
    basis: int | None = None
    count: int | None = None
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
        for name in map(_plain, options.columns):
            if name not in _ROLES and not _NUMBERED.fullmatch(name):
                raise ValueError(
                    f"columns holds {name!r}, but each name must be bitstring, basis, count, "
                    "ignore, or a qubit such as q0."
                )
        return _by_name(options.columns, None)
    telling = (
        name in _ROLES or _NUMBERED.fullmatch(name) for name in map(_plain, table.header or ())
    )
    if table.header and len(table.header) > 1 and (any(telling) or table.width > 3):
        return _by_name(table.header, table.cells(table.rows[0]))
    return _by_content(table, options)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", str(name).lower())


def _by_name(header: Sequence[str], first_row: list[str] | None) -> Layout:
    names = [_plain(name) for name in header]
    roles = [_ROLES.get(name) for name in names]
    if first_row is not None:  # Only the first column can be an index without a name.
        roles[1:] = [role if name else None for name, role in zip(names, roles, strict=True)][1:]
    values = dict(enumerate(first_row or ()))
    free = [column for column, role in enumerate(roles) if role is None or not names[column]]
    if "bitstring" not in roles and len(free) == 1 and _LONG.fullmatch(values.get(free[0], "")):
        roles[free[0]] = "bitstring"

    def only(role: str) -> int | None:
        columns = [column for column, found in enumerate(roles) if found == role]
        if len(columns) > 1:
            clash = " and ".join(show(header[column]) for column in columns[:2])
            raise ValueError(f"Both {clash} could be the {role} column. {_ADVICE}")
        return columns[0] if columns else None

    count = only("count" if "count" in roles else "probability")
    layout = Layout(len(names), only("bitstring"), only("basis"), count)
    unknown = [column for column, role in enumerate(roles) if role is None]
    if layout.bitstring is None:
        numbered = {c: match for c in unknown if (match := _NUMBERED.fullmatch(names[c]))}
        layout.qubits = list(numbered) or [c for c in unknown if names[c] or values.get(c)]
        if len({match[1] for match in numbered.values()}) == 1:
            layout.qubits.sort(key=lambda column: int(numbered[column][2]))
            layout.labels = [int(numbered[column][2]) for column in layout.qubits]
        if not layout.qubits:
            raise ValueError(f"None of the columns {show(header)} holds outcomes. {_ADVICE}")
    for column in sorted(set(unknown) - set(layout.qubits)):
        layout.ignored.append(header[column])
        value = values.get(column, "")
        could_count = count is None and "shot" not in roles and NUMBER.fullmatch(value)
        if could_count or (layout.qubits and _BIT.fullmatch(value)):
            raise ValueError(
                f"The column {show(header[column])} may or may not hold data. {_ADVICE}"
            )
    return layout


def _by_content(table: Table, options: Options) -> Layout:
    """The reading that fits most of the first rows. Whatever it does not fit is reported later."""
    width = table.width
    rows = [table.cells(row) for row in table.rows[: _SAMPLE_ROWS if width <= 20 else 7]]
    columns = list(zip(*(row for row in rows if len(row) == width), strict=True))
    if not columns:
        return Layout(width, qubits=list(range(width)))
    size = len(columns[0])
    lettered = [c for c in range(min(width, 3)) if _share(columns[c], LETTERS) > 0.5]
    if lettered and width in (2, 3):
        names = iter(["bitstring", "count"])
        return _by_name(["basis" if c == lettered[0] else next(names) for c in range(width)], None)
    indexed = counts_up(columns[0]) or (size > 2 and counts_up(columns[0], 1))
    digits = sum(_share(column, _DIGIT) for column in columns) / width
    if options.form or (digits > 0.5 and (width > 2 or options.num_bits in (None, width))):
        skipped = width > 1 and indexed and size > 6  # No code is above 5.
        return Layout(width, qubits=list(range(skipped, width)))
    if width == 1:
        return Layout(1, bitstring=0)
    fits = [_bitstring_share(column, options) for column in columns]
    scores: dict[tuple[str, ...], float] = {}
    if table.separator is None:  # Registers, parted by spaces.
        scores["bitstring",] = min(fits)
    if width == 2:
        distinct = [len(set(column)) / size for column in columns]  # Counts list each string once.
        scores["bitstring", "count"] = min(fits[0], distinct[0], _share(columns[1], _COUNT))
        if indexed:
            scores["shot", "bitstring"] = fits[1]
        else:
            scores["count", "bitstring"] = min(fits[1], distinct[1], _share(columns[0], _COUNT))
    best = [list(names) for names, score in scores.items() if score == max(scores.values()) > 0]
    if len(best) > 1:
        raise ValueError(
            "It has no header that names the columns, and more than one reading fits. Pass "
            + " or ".join(f"columns={names}" for names in best)
            + "."
        )
    if not best:
        raise ValueError(
            f"{table.where(0)}: {show(table.rows[0])} is not a row of bits, a bitstring with its "
            f"count, or any other known form. {_ADVICE}"
        )
    return _by_name(best[0], None)


def _share(cells: Sequence[str], pattern: re.Pattern[str]) -> float:
    return sum(bool(pattern.fullmatch(cell)) for cell in cells) / len(cells)


def _bitstring_share(cells: Sequence[str], options: Options) -> float:
    """How many cells are bitstrings. Without num_bits, one of an odd length counts half."""
    strings = [cell.replace(" ", "") for cell in cells]
    usual = statistics.mode(map(len, strings))
    binary = [string for string in strings if string and not string.strip("01")]
    odd = 0 if options.num_bits else sum(len(string) != usual for string in binary)
    return (len(binary) - odd / 2) / len(cells) + _share(strings, NUMERAL)
