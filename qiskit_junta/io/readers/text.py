"""Text files: bitstrings, counts, columns of bits, signs or codes, and Huang's form."""

import re
from dataclasses import replace

import numpy as np

from ...common.atomic import PathLike, atomic_write
from .arrays import check_values, read_codes, read_outcomes
from .columns import Layout, counts_up, find_layout, is_header
from .options import Options
from .reading import Reading, show
from .strings import parse_bases, parse_bitstrings, parse_counts
from .table import Table

_BLOCK_CELLS = 2**20


def read_text(text: str, options: Options, shadow: bool) -> Reading:
    """Read a table of shots, or of counts."""
    options.allow("a text table", "form", "columns", "skip_lines")
    table = Table(text, options.skip_lines or 0, is_header)
    if len(table.rows) > 1 and table.cells(table.rows[0]) == ["", "0"]:
        table.pop()  # The header that pandas gives a Series of counts.
        options = replace(options, columns=options.columns or ["bitstring", "count"])
    if options.columns is None and _is_huang(table):
        if not shadow:
            raise ValueError("It holds bases as well as outcomes. Use load_shadow.")
        reading = _read_huang(table)
    else:
        _settle_short_numbering(table, options, shadow)
        layout = find_layout(table, options)
        reading = _read_columns(table, layout, options, shadow)
        if layout.ignored:
            reading.notes["ignored_columns"] = layout.ignored
    if table.title:
        reading.notes["title"] = table.title
    return reading


def write_huang(path: PathLike, bases: np.ndarray, bits: np.ndarray) -> None:
    """Write the number of qubits, and then a line such as ``Z 1 X -1`` for each snapshot."""
    words = np.array([f"{basis} {sign} " for basis in "XYZ" for sign in (1, -1)], "S5")
    last_words = np.char.add(np.char.rstrip(words), b"\n")
    step = max(_BLOCK_CELLS // bits.shape[1], 1)
    with atomic_write(path) as file:
        file.write(b"%d\n" % bits.shape[1])
        for start in range(0, len(bits), step):
            codes = 2 * bases[start : start + step] + bits[start : start + step]
            block = words[codes]
            block[:, -1] = last_words[codes[:, -1]]
            file.write(block.tobytes().replace(b"\0", b""))


def _settle_short_numbering(table: Table, options: Options, shadow: bool) -> None:
    """Deal with a first row of 0, 1, 2, which is the header that pandas gives unnamed columns."""
    cells = table.cells(table.rows[0])
    if table.header or len(cells) < 3 or len(table.rows) == 1 or not counts_up(cells):
        return
    if not shadow:
        table.pop()
    elif options.skip_lines is None:
        line = int(table.where(0).split()[1])
        raise ValueError(
            f"line {line}: {show(table.rows[0])} is either a header or a row of codes. Pass "
            f"skip_lines={line} for a header, or skip_lines={line - 1} for data."
        )


def _read_columns(table: Table, layout: Layout, options: Options, shadow: bool) -> Reading:
    if layout.basis is not None and not shadow:
        raise ValueError("It has a basis column. Use load_shadow, or ignore it with columns=.")
    if layout.basis is None and layout.bitstring is not None and shadow:
        raise ValueError("It holds outcomes but no basis column. Use load_samples.")
    named = [c for c in (layout.bitstring, layout.basis, layout.count) if c is not None]
    if layout.width == 1 and layout.bitstring is not None:
        strings = {0: table.rows}
    else:
        parsed = table.read(layout.width, {object: named, int: layout.qubits})
        strings = {column: parsed[object][:, i].tolist() for i, column in enumerate(named)}
    bases = None
    if layout.basis is not None:
        bases = parse_bases(strings[layout.basis], table.where, options)
    if layout.bitstring is not None:
        options.allow("bitstrings", "columns", "skip_lines")
        width = None if bases is None else bases.shape[1]
        bits = parse_bitstrings(strings[layout.bitstring], table.where, options, width)
        form = "bitstrings" if layout.count is None else "counts"
        reading = Reading(form + " by setting" * shadow, options.bit_order, bits, bases)
    elif bases is not None:
        raise ValueError("Beside a basis column, the outcomes must be one column of bitstrings.")
    else:
        _refuse_bitstrings(table, layout)
        reading = (read_codes if shadow else read_outcomes)(parsed[int], options, table.where)
        if layout.labels is not None:
            reading.qubits, reading.bit_order = layout.labels, "labelled"
    if layout.count is not None:
        shots = None if shadow else options.shots
        width = reading.bits.shape[1]
        reading.counts = parse_counts(strings[layout.count], table.where, width, shots)
    return reading


def _refuse_bitstrings(table: Table, layout: Layout) -> None:
    """A register's 00 or 01 would otherwise pass for the number 0 or 1."""
    cells = table.cells(table.rows[0])
    for column in layout.qubits:
        if re.fullmatch("0[0-9]+", cells[column]):
            raise ValueError(
                f"{table.where(0)}: column {column + 1} holds {show(cells[column])}, not one bit. "
                'Name a column of bitstrings "bitstring", in the header or with columns=.'
            )


def _is_huang(table: Table) -> bool:
    """Whether letters and numbers alternate. With one qubit, it takes the count line to tell."""
    rows = [table.cells(row) for row in table.rows[:5]]
    if table.width < 4 and (table.width != 2 or len(rows[0]) != 1):
        return False
    return any(len(row) > 1 and set(row[::2]) <= set("XYZxyz") for row in rows)


def _read_huang(table: Table) -> Reading:
    num_qubits = -(-table.width // 2)
    first = table.cells(table.rows[0])
    if len(first) == 1 and first[0].isdecimal():
        if int(first[0]) != num_qubits:
            raise ValueError(
                f"{table.where(0)}: it gives {first[0]} qubits, "
                f"but the rows have {table.width} cells, not {2 * int(first[0])}."
            )
        table.pop()
    width = 2 * num_qubits
    parsed = table.read(width, {"U3": range(0, width, 2), int: range(1, width, 2)})
    letters = np.strings.strip(parsed["U3"]) if table.separator else parsed["U3"]
    characters = letters[..., None].view(np.uint32)
    bases = (characters[..., 0] | 32) - ord("x")  # Setting bit 5 gives the lower case.
    if (wrong := (bases > 2) | (characters[..., 1] != 0)).any():
        row, qubit = divmod(int(wrong.argmax()), num_qubits)
        raise ValueError(
            f"{table.where(row)}: the basis of qubit {qubit} is "
            f"{show(table.cells(table.rows[row])[2 * qubit])}, not X, Y or Z."
        )
    check_values(parsed[int], (-1, 1), table.where, "outcomes in Huang's form must be 1 or -1.")
    return Reading("Huang", "left", parsed[int] < 0, bases)
