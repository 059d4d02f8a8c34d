"""Text files: bitstrings, counts, columns of bits, signs or codes, and Huang's form."""

import re
from dataclasses import replace
from typing import TextIO

import numpy as np
from numpy.lib.recfunctions import repack_fields, structured_to_unstructured

from ...common import planes
from .arrays import check_values, read_numbers
from .columns import Layout, counts_up, find_layout, is_header
from .counts import Source, parse_counts, read_strings
from .histograms import histogram_width, read_flat
from .options import Options
from .reading import Reading, pack, show
from .table import NUMBER, Table

_TEXT_ROLES = ("bitstring", "basis", "count", "probability")


def read_text(file: TextIO, options: Options) -> Reading:
    """Read a table of shots, or of counts."""
    options.allow("a text table", "form", "columns", "skip_lines")
    table = Table(file, options, is_header)
    first = table.cells(table.rows[0]) if len(table.rows) > 1 else []
    if first == ["", "0"]:  # The header that pandas gives a Series, be it of counts or of shots.
        table.drop_first_row()
        options = replace(options, columns=options.columns or _series_columns(table, options))
    elif len(first) > 2 and counts_up(first) and not table.header:  # And unnamed columns.
        if options.expects_bases is False:
            table.drop_first_row()
        elif options.skip_lines is None:
            line = table.line_numbers[0]
            cause = f"line {line}: {show(table.rows[0])} is either a header or a row of codes."
            raise options.error(cause, "To skip or keep it, pass", "skip_lines", line, line - 1)
    if options.columns is None and _is_huang(table):
        options.allow("Huang's form", "skip_lines")
        reading = _read_huang(table)
    elif options.columns is None and (options.form == "histogram" or _may_be_flat(table, options)):
        reading = _read_flat(table, options)
    else:
        layout = find_layout(table, options)
        reading = _read_columns(table, layout, options)
        if layout.ignored:
            reading.provenance["ignored_columns"] = layout.ignored
    if table.title:
        reading.provenance["title"] = table.title
    return reading


def _series_columns(table: Table, options: Options) -> list[str]:
    """An index of 0, 1, 2 may number the shots, or be the outcomes that are counted."""
    rows = [table.cells(row) for row in table.rows]
    if [row[0] for row in rows[:3]] != ["0", "1", "2"]:
        return ["bitstring", "count"]
    if not any(row[-1].strip("01") for row in rows):
        return ["ignore", "bitstring"]
    cause = "The first column holds either outcomes or row numbers."
    roles = ["bitstring", "count"], ["ignore", "bitstring"]
    raise options.error(cause, "To say which, pass", "columns", *roles)


def _may_be_flat(table: Table, options: Options) -> bool:
    """Whether it is one row or one column of 2^n numbers, and is no table of shots."""
    is_line = table.width == 1 or len(table.rows) == 1
    if options.form not in (None, "decimal") or not is_line or not _is_unnamed(table):
        return False
    width = histogram_width(table.width * len(table.rows)) or 0
    if width < 2:
        return False
    if table.width == 1:
        return options.num_bits == width and not all(_is_outcome(row, width) for row in table.rows)
    cells = table.cells(table.rows[0])
    return options.num_bits == width or not all(map(_fits_a_shot, cells))


def _read_flat(table: Table, options: Options) -> Reading:
    rows = [row for block in table.blocks() for row in block]
    if (table.width > 1 and len(rows) > 1) or not _is_unnamed(table):
        raise ValueError("A histogram is one row or one column of counts, with no outcomes named.")
    if table.width == 1:
        return read_flat([row.strip('"') for row in rows], table.where, options)
    cells, width = table.cells(rows[0]), options.num_bits
    if options.form is None and width and not all(_is_outcome(cell, width) for cell in cells):
        options = replace(options, form="histogram")  # No other reading is left.
    return read_flat(cells, lambda column: f"{table.where(0)}, column {column + 1}", options)


def _is_unnamed(table: Table) -> bool:
    return len(table.header) < 2 or counts_up(table.header)


def _fits_a_shot(cell: str) -> bool:
    """Whether the cell could be part of a row that is one shot: text, bits, a sign or a code."""
    return not NUMBER.fullmatch(cell) or not cell.strip("01") or float(cell) in range(-1, 6)


def _is_outcome(cell: str, width: int) -> bool:
    """Whether the cell could be an outcome of so many bits, in any spelling."""
    if not NUMBER.fullmatch(cell) or (not cell.strip("01") and len(cell) <= width):
        return True
    return cell.isdecimal() and float(cell) < 2**width


def _read_columns(table: Table, layout: Layout, options: Options) -> Reading:
    text, numbers = _parse_columns(table, layout)
    values = text.get("count") or text.get("probability")
    source = Source(shares="probability" in text)
    if "bitstring" in text:
        outcomes, settings = text["bitstring"], text.get("basis")
        return read_strings(outcomes, table.where, options, source, values, settings)
    if "basis" in text:
        raise ValueError("Beside a basis column, the outcomes must be one column of bitstrings.")
    cells = table.cells(table.rows[0])
    for column in layout.qubits:
        if re.fullmatch("0[0-9]+", cells[column]):  # A register's 01 would pass for the number 1.
            cause = f"{table.where(0)}: column {column + 1} holds {cells[column]!r}, not one bit."
            raise options.error(cause, 'Name it "bitstring", in the header or with', "columns")
    counts = parse_counts(values, table.where, options, source, None) if values else None
    reading = read_numbers(numbers, options, table.where, counts)
    if layout.labels is not None:
        reading.qubits, reading.provenance["bit_order"] = layout.labels, "labelled"
    return reading


def _parse_columns(table: Table, layout: Layout) -> tuple[dict[str, list[str]], np.ndarray]:
    """The cells of each column of text by its role, and the table of the qubits' columns."""
    if layout.roles == ["bitstring"]:
        return {"bitstring": [row for rows in table.blocks() for row in rows]}, np.empty(0)
    formats = ["O" if role in _TEXT_ROLES else None for role in layout.roles]
    for column in layout.qubits:
        formats[column] = "number"
    text: dict[str, list[str]] = {role: [] for role in _TEXT_ROLES if role in layout.roles}
    numbers = []
    for block in table.parsed(formats):
        for role, cells in text.items():
            cells += block[f"f{layout.roles.index(role)}"].tolist()
        if layout.qubits:
            numbers.append(_gather(block, layout.qubits))
    return text, np.concatenate(numbers or [np.empty(0)])


def _gather(block: np.ndarray, columns: list[int] | range) -> np.ndarray:
    """Some fields as a table, with a byte for each number if that is enough."""
    fields = block[[f"f{column}" for column in columns]]
    table = structured_to_unstructured(repack_fields(fields) if block.dtype.hasobject else fields)
    is_small = table.dtype.kind == "f" and np.isin(table, range(-1, 6)).all()
    return table.astype(np.int8) if is_small else table


def _is_huang(table: Table) -> bool:
    """Whether letters and numbers alternate. With one qubit, it takes the count line to tell."""
    rows = [table.cells(row) for row in table.rows[:5]]
    if table.width < 4 and (table.width != 2 or len(rows[0]) != 1):
        return False
    return any(len(row) > 1 and set(row[::2]) <= set("XYZxyz") for row in rows)


def _read_huang(table: Table) -> Reading:
    num_qubits, first = -(-table.width // 2), table.cells(table.rows[0])
    if len(first) == 1 and first[0].isdecimal():
        if int(first[0]) != num_qubits:
            cause = f"it gives {first[0]} qubits, but the rows have {table.width} cells"
            raise ValueError(f"{table.where(0)}: {cause}, not {2 * int(first[0])}.")
        table.drop_first_row()
    parts, shots = [], 0

    def where(row: int) -> str:
        return table.where(shots + row)

    for block in table.parsed(["U3", "number"] * num_qubits):
        letters = _gather(block, range(0, 2 * num_qubits, 2))
        signs = _gather(block, range(1, 2 * num_qubits, 2))
        letters = np.strings.strip(letters) if table.separator else letters
        characters = letters[..., None].view(np.uint32)
        bases = (characters[..., 0] | 32) - ord("x")  # Setting bit 5 gives the lower case.
        for row, qubit in np.argwhere((bases > 2) | (characters[..., 1] != 0))[:1]:
            cause = f"the basis of qubit {qubit} is {letters.item(row, qubit)!r}, not X, Y or Z."
            raise ValueError(f"{where(row)}: {cause}")
        check_values(signs, (-1, 1), where, "outcomes in Huang's form must be 1 or -1.")
        parts.append((pack("Huang", "left", signs < 0, bases).planes, len(block)))
        shots += len(block)
    return Reading(planes.concatenate(parts), shots, {"form": "Huang", "bit_order": "left"})
