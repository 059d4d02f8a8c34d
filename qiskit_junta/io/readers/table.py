"""Text in rows and columns: finding its separator, header and first row, and parsing its cells."""

import array
import itertools
import re
import statistics
from collections.abc import Callable, Iterator, Sequence
from typing import TextIO

import numpy as np

from .options import Options
from .reading import show
from .strings import NUMERAL

NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?", re.IGNORECASE)
LETTERS = re.compile(r"[XYZ ]+", re.IGNORECASE)
_MISSING = re.compile(r"nan|-?inf|n/?a|null|#[A-Z/0]+[!?]?", re.IGNORECASE)
_WORD = re.compile(r'[^\s;,|"]+')  # A cell under any separator, with or without its quotes.
_QUOTED = re.compile('"[^"]*"')
_COMMENT = re.compile("#( |$)")
_SEPARATORS = "\t;,|"
_HEAD_LINES = 200  # The title and header are looked for among this many lines.
_BLOCK_CHARACTERS = 2**19  # The file is read in blocks, so that its text is never held whole.


class Table:
    """The rows of a text file, below any title and header.

    ``is_header`` says whether a line's cells are, for certain, the names of the columns. ``rows``
    holds the first block of lines, and ``width`` their usual number of cells.
    """

    def __init__(self, file: TextIO, options: Options, is_header: Callable[..., bool]) -> None:
        self._file, self._options = file, options
        self._lines_read = sum(1 for _ in itertools.islice(file, options.skip_lines or 0))
        self.line_numbers = array.array("q")
        lines = self._next_lines()
        head = list(filter(None, lines))[:_HEAD_LINES]
        filled = [line for line in head if re.search("[0-9]", line) and not _COMMENT.match(line)]
        if not filled:
            raise ValueError("It holds no rows of data.")
        typical = filled[len(filled) // 2 :][8::-1]  # Latest first, so that titles lose ties.
        self.separator = statistics.mode(map(_separator, typical))
        if self.separator is None:  # Perhaps all but the first column are empty, which must show.
            parted = ((line, _separator(line)) for line in head[:20])
            self.separator = next((s for line, s in parted if s and is_header(line.split(s))), None)
        self.width = statistics.mode(len(self.cells(line)) for line in typical)
        start, self.header = self._find_start(head, is_header)
        if start == len(head):
            raise ValueError(f"It holds no rows of data, only text such as {show(head[-1])}.")
        self.title = head[: start - bool(self.header)]
        for line in head[:start]:
            lines[lines.index(line)] = ""
        self.rows = self._as_rows(lines)

    def cells(self, line: str) -> list[str]:
        """The cells of one line."""
        cells = self._load([line], object).tolist() if line.strip() else []
        return [cell.strip().lstrip("=").strip('"') for cell in cells]

    def where(self, row: int) -> str:
        """The line of the file that this row came from."""
        return f"line {self.line_numbers[row]}"

    def drop_first_row(self) -> None:
        """Take the first row out of the data."""
        del self.rows[0], self.line_numbers[0]

    def blocks(self) -> Iterator[list[str]]:
        """All the rows, a block at a time."""
        yield self.rows
        for lines in iter(self._next_lines, []):
            yield self._as_rows(lines)

    def parsed(self, formats: Sequence[str | None]) -> Iterator[np.ndarray]:
        """Each block as a structured array. A format is a dtype, "number", or ``None`` to skip."""
        for rows in filter(None, self.blocks()):
            if self.separator and formats[-1] is None:  # Unused last cells may be empty.
                spare = [len(formats) - 1 - row.count(self.separator) for row in rows]
                rows = [row + self.separator * n for row, n in zip(rows, spare, strict=True)]
            yield self._parse(rows, formats)

    def _parse(self, rows: list[str], formats: Sequence[str | None]) -> np.ndarray:
        for number in ("i1", "f8"):
            dtype = [("", number if kind == "number" else kind or "U1") for kind in formats]
            try:
                block = self._load(rows, dtype)
            except ValueError:
                continue
            if len(block) == len(rows):  # NumPy lets an open quote swallow the next lines.
                return block
        for row, line in enumerate(rows, len(self.line_numbers) - len(rows)):
            cause = self._fault(line, formats)
            if cause and row == 0 and not self.header:
                cause = f"{self.where(0)}: {cause}"
                raise self._options.error(cause, "If it is a title, pass", "skip_lines")
            if cause:
                raise ValueError(f"{self.where(row)}: {cause}")
        raise ValueError(f"Stray quotes or characters at or before {self.where(-1)} hide its rows.")

    def _fault(self, line: str, formats: Sequence[str | None]) -> str | None:
        cells = self.cells(line)
        if line.count('"') % 2:
            return "a quote is not closed on this line."
        if len(cells) != len(formats):
            return f"{show(line)} has {len(cells)} cells, but {len(formats)} are expected."
        for column, cell in enumerate(cells):
            if formats[column] == "number" and not NUMBER.fullmatch(cell):
                return f"column {column + 1} holds {show(cell)}, which is not a number."
        return None

    def _load(self, lines: list[str], dtype: list | type) -> np.ndarray:
        return np.loadtxt(
            lines, dtype, comments=None, delimiter=self.separator, quotechar='"', ndmin=1
        )

    def _next_lines(self) -> list[str]:
        """The next block's lines, cleaned. There are none at the end of the file."""
        text = self._file.read(_BLOCK_CHARACTERS)
        text += "".join(itertools.islice(self._file, _HEAD_LINES))
        # NumPy knows one kind of minus and one kind of quote, the latter only at a cell's start.
        text = text.replace("\N{MINUS SIGN}", "-").replace("'", "")
        if '"' in text:
            text = text.replace(', "', ',"').replace('; "', ';"')
            if _QUOTED.fullmatch(text.rstrip().rpartition("\n")[-1]):
                text = text.replace('"', "")  # A spreadsheet held each whole line in one cell.
        lines = text.removesuffix("\n").split("\n") if text else []
        return [line.rstrip(" \xa0" + _SEPARATORS) for line in lines]

    def _as_rows(self, lines: list[str]) -> list[str]:
        """The lines that are neither blank nor comments, whose numbers are noted."""
        lines = ["" if line[:1] == "#" and _COMMENT.match(line) else line for line in lines]
        self.line_numbers.extend(itertools.compress(itertools.count(self._lines_read + 1), lines))
        self._lines_read += len(lines)
        return list(filter(None, lines))

    def _find_start(self, head: list[str], is_header: Callable[..., bool]) -> tuple[int, list[str]]:
        """The first line of data, and any header. A line that might be damaged data is data."""
        above: list[list[str]] = []
        for line, below in itertools.pairwise([*head, "-"]):
            cells = self.cells(line.removeprefix("# "))
            if self._spans(cells) and is_header(cells):
                if len(cells) > 1 or not is_header([below]):  # Else it is a title of one word.
                    return len(above) + 1, cells
            elif not _COMMENT.match(line) and (_is_data(cells) or _is_data(_WORD.findall(line))):
                break
            above.append(cells)
        start = len(above)
        for number, cells in reversed(list(enumerate(above))):
            if not _COMMENT.match(head[number]) and self._resembles_data(cells, head[-1]):
                start = number
        names = above[start - 1] if start else []
        return start, names if self._spans(names) and not any(map(_is_number, names)) else []

    def _spans(self, cells: list[str]) -> bool:
        """Whether the cells could name the columns. Rows are shorter if they end in empty cells."""
        return len(cells) >= self.width if self.separator else len(cells) == self.width

    def _resembles_data(self, cells: list[str], model: str) -> bool:
        if self.width > 1:
            return len(cells) == self.width and any(map(_is_number, cells))
        size = len(model.strip(' "='))
        return any(size - 1 <= len(re.findall("[01]", cell)) > len(cell) / 2 for cell in cells)


def _is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell.replace(" ", "")) or NUMERAL.fullmatch(cell))


def _is_data(cells: list[str]) -> bool:
    cells = cells[:20]
    numbers = sum(_is_number(cell) or bool(_MISSING.fullmatch(cell)) for cell in cells)
    letters = sum(bool(LETTERS.fullmatch(cell)) for cell in cells)
    return numbers > 0 and numbers + letters > len(cells) / 2


def _separator(line: str) -> str | None:
    unquoted = _QUOTED.sub("_", line).strip()
    return next((separator for separator in _SEPARATORS if separator in unquoted), None)
