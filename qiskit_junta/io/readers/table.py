"""Text in rows and columns: finding its separator, header and first row, and parsing its cells."""

import itertools
import operator
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from .reading import show
from .strings import NUMERAL

NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?", re.IGNORECASE)
LETTERS = re.compile(r"[XYZ ]+", re.IGNORECASE)
_MISSING = re.compile(r"nan|-?inf|n/?a|null|#[A-Z/0]+[!?]?", re.IGNORECASE)
_WORD = re.compile(r'[^\s;,|"]+')  # A cell under any separator, with or without its quotes.
_QUOTED_LINE = re.compile('"[^"]*"')
_SEPARATORS = "\t;,|"
_BLANK = " \xa0" + _SEPARATORS
_HEAD_LINES = 200


class Table:
    """The rows of a text file, below any title and header.

    Args:
        text: The whole file.
        skip_lines: How many lines to pass over unread.
        is_header: Says whether a line's cells are, for certain, the names of the columns.

    Attributes:
        title: The lines that were passed over above the header.
        header: The header's cells, or ``None``.
        rows: The lines of data.
        width: The usual number of cells in a row.
    """

    def __init__(self, text: str, skip_lines: int, is_header: Callable[[list[str]], bool]) -> None:
        # NumPy knows one kind of minus and one kind of quote, the latter only at a cell's start.
        text = text.replace("\N{MINUS SIGN}", "-").replace("'", "")
        if '"' in text:
            text = text.replace(', "', ',"').replace('; "', ';"')
            if _QUOTED_LINE.fullmatch(text.rstrip().rpartition("\n")[2]):
                text = text.replace('"', "")  # A spreadsheet held each whole line in one cell.
        lines = [line.rstrip(_BLANK) for line in text.split("\n")]
        filled = (number for number in range(skip_lines, len(lines)) if lines[number])
        numbers = list(itertools.islice(filled, _HEAD_LINES))
        head = [lines[number] for number in numbers]
        later = [line for line in head if re.search("[0-9]", line) and not _is_comment(line)]
        if not later:
            raise ValueError("It holds no rows of data.")
        later = later[len(later) // 2 :][:9]
        self.separator = _commonest([_separator(line) for line in later])
        if self.separator is None:  # Perhaps all but the first column are empty, which must show.
            parted = ((line, s) for line in head[:20] if (s := _separator(line)))
            self.separator = next((s for line, s in parted if is_header(line.split(s))), None)
        self.width = _commonest([len(self.cells(line)) for line in later])
        start, self.header = self._find_start(head, is_header)
        if start == len(head):
            raise ValueError(f"It holds no rows of data, only text such as {show(head[-1])}.")
        self.title = head[: start - (self.header is not None)]
        self._offset = numbers[start]
        self._lines = lines[self._offset :]
        if "#" in text:
            self._lines = ["" if _is_comment(line) else line for line in self._lines]
        self.rows = list(filter(None, self._lines))

    def cells(self, line: str) -> list[str]:
        """The cells of one line."""
        cells = self._load([line], object).tolist() if line.strip() else []
        return [cell.strip().lstrip("=").strip('"') for cell in cells]

    def where(self, row: int) -> str:
        """The line of the file that this row came from."""
        filled = (number for number, line in enumerate(self._lines) if line)
        return f"line {self._offset + next(itertools.islice(filled, row, None)) + 1}"

    def pop(self) -> str:
        """Take the first row out of the data."""
        self._lines[self._lines.index(self.rows[0])] = ""
        return self.rows.pop(0)

    def read(self, width: int, wanted: Mapping[Any, Sequence[int]]) -> dict[Any, np.ndarray]:
        """Parse rows of ``width`` cells, and give a (rows, columns) array for each dtype wanted.

        Columns wanted as ``int`` are small numbers; they come back as floats if so written.
        """
        kinds = {column: kind for kind, columns in wanted.items() for column in columns}
        rows = self.rows
        if self.separator and width - 1 not in kinds:  # Unused last cells may be empty.
            rows = [row + self.separator * (width - 1 - row.count(self.separator)) for row in rows]
        for number in ("i1", "f8"):
            formats = [kinds.get(column, "U1") for column in range(width)]
            dtype = [(str(i), number if kind is int else kind) for i, kind in enumerate(formats)]
            remaining = iter(rows)
            try:
                parsed = self._load(remaining, dtype)
                break
            except ValueError as error:
                row = len(rows) - operator.length_hint(remaining) - 1
                self._refuse_open_quote(row + 1)
                cause = self._cause(rows[row], width, wanted.get(int, ()))
                if cause or number == "f8":
                    hint = " If it is a title, pass skip_lines=." * (row == 0 and not self.header)
                    raise ValueError(f"{self.where(row)}: {cause or error}{hint}") from error
        if len(parsed) != len(rows):
            self._refuse_open_quote(len(rows))
            raise ValueError(f"Stray quotes join its {len(rows)} lines into {len(parsed)} rows.")
        return {kind: _gather(parsed, columns) for kind, columns in wanted.items() if columns}

    def _load(self, lines: Any, dtype: Any) -> np.ndarray:
        return np.loadtxt(
            lines, dtype, comments=None, delimiter=self.separator, quotechar='"', ndmin=1
        )

    def _refuse_open_quote(self, stop: int) -> None:
        """NumPy lets a quoted cell run on over the following lines, which would swallow them."""
        for row, line in enumerate(self.rows[:stop]):
            if line.count('"') % 2:
                raise ValueError(f"{self.where(row)}: a quote is not closed on this line.")

    def _cause(self, line: str, width: int, numeric: Sequence[int]) -> str | None:
        cells = self.cells(line)
        if len(cells) != width:
            return f"{show(line)} has {len(cells)} cells, but {width} are expected."
        for column in numeric:
            if not NUMBER.fullmatch(cells[column]):
                return f"column {column + 1} holds {show(cells[column])}, which is not a number."
        return None

    def _find_start(
        self, head: list[str], is_header: Callable[[list[str]], bool]
    ) -> tuple[int, list[str] | None]:
        """The first line of data, and the header. A line that might be damaged data is data."""
        above: list[list[str]] = []
        for line in head:
            cells = self.cells(line.removeprefix("# "))
            if self._spans(cells) and is_header(cells):
                below = head[len(above) + 1 :][:1]  # A title of one word may stand above it.
                if len(cells) > 1 or not below or not is_header(self.cells(below[0]) or [""]):
                    return len(above) + 1, cells
            elif not _is_comment(line) and (_is_data(cells) or _is_data(_WORD.findall(line))):
                break
            above.append(cells)
        start = len(above)
        for number, cells in enumerate(above):
            if not _is_comment(head[number]) and self._resembles_data(cells, head[-1]):
                start = number
                break
        if start and self._spans(above[start - 1]) and not any(map(is_number, above[start - 1])):
            return start, above[start - 1]
        return start, None

    def _spans(self, cells: list[str]) -> bool:
        """Whether the cells could name the columns. Rows are shorter if they end in empty cells."""
        return len(cells) >= self.width if self.separator else len(cells) == self.width

    def _resembles_data(self, cells: list[str], model: str) -> bool:
        if self.width > 1:
            return len(cells) == self.width and any(map(is_number, cells))
        size = len(model.strip(' "='))
        return any(size - 1 <= _count_bits(cell) > len(cell) / 2 for cell in cells)


def is_number(cell: str) -> bool:
    """Whether a cell is a number or a bitstring."""
    return bool(NUMBER.fullmatch(cell.replace(" ", "")) or NUMERAL.fullmatch(cell))


def _gather(parsed: np.ndarray, columns: Sequence[int]) -> np.ndarray:
    """Some fields as a table: a view where NumPy allows one."""
    names = [str(column) for column in columns]
    if parsed.dtype.hasobject:
        return np.stack([parsed[name] for name in names], axis=1)
    return structured_to_unstructured(parsed[names])


def _is_data(cells: list[str]) -> bool:
    cells = cells[:20]
    numbers = sum(is_number(cell) or bool(_MISSING.fullmatch(cell)) for cell in cells)
    letters = sum(bool(LETTERS.fullmatch(cell)) for cell in cells)
    return numbers > 0 and numbers + letters > len(cells) / 2


def _is_comment(line: str) -> bool:
    return line.startswith("# ") or line == "#"


def _count_bits(cell: str) -> int:
    return cell.count("0") + cell.count("1")


def _separator(line: str) -> str | None:
    unquoted = re.sub('"[^"]*"', "_", line).strip()
    return next((separator for separator in _SEPARATORS if separator in unquoted), None)


def _commonest(values: list[Any]) -> Any:
    """The most frequent value; the later one in a tie, since titles come first."""
    return Counter(reversed(values)).most_common(1)[0][0]
