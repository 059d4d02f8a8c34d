"""Sums of Paulis written as text or JSON, such as ``0.5 X0 X1 - Z2``."""

import itertools
import json
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..common.atomic import PathLike
from ..common.errors import Option, OptionError, prefixed
from .readers.reading import show

_REAL = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?"
_NUMBER = rf"\([+-]?{_REAL}[+-]0(?:\.0*)?j\)|[+-]?{_REAL}"  # Python prints (0.5+0j).
_FACTOR = r"([IXYZ])[_(]?([0-9]{1,9})\b\)?"
_PAULI = rf"{_FACTOR}(?:[\s*@]*{_FACTOR})*|[IXYZ]+\b"
# A comma or a semicolon must stand between a number and a Pauli. Otherwise a cell is empty.
_TERM = re.compile(
    rf"\s*(?P<sign>[+-]?)\s*(?:(?P<number>{_NUMBER})(?:\s*[,;](?=\s*[IXYZ\[]))?)?"
    rf"[\s*\[]*(?P<pauli>{_PAULI})?\]?\s*",
    re.I,
)
_NUMBER_LAST = re.compile(rf"(?P<pauli>{_PAULI})[\s,;:]+(?P<number>{_NUMBER})(?P<sign>)", re.I)
_NUMBER_FIRST = re.compile(rf"(?P<number>{_NUMBER})[\s,;]+(?P<pauli>{_PAULI})(?P<sign>)", re.I)
_LONE_NUMBER = re.compile(rf"({_NUMBER})[\s*,;]*", re.I)
_LONE_PAULI = re.compile(rf"({_PAULI})[\s,;:]*", re.I)
# The number of factors, the factors, and perhaps a weight that only steers Huang's planning.
_HUANG = re.compile(rf"[0-9]+(\s+[XYZ]\s+[0-9]+)+(\s+{_REAL})?")
_HEADER = re.compile(r"[^0-9]*(pauli|term|label|coef)[^0-9]*", re.I)
_ONE_LINE = 'Write each term on one line, as in "0.5 ZZ", and a constant as in "2 I".'
_EXAMPLE = 'a sum of Paulis, such as "0.5 X0 X1 - Z2" or "0.5 IXX"'


class SparseTerm(NamedTuple):
    """A term as ``SparsePauliOp.from_sparse_list`` takes it: ``label[i]`` acts on ``qubits[i]``."""

    label: str
    qubits: list[int]
    coefficient: float


class _Line(NamedTuple):
    """A line of a text file or an entry of a JSON file. ``place`` is such as "line 3"."""

    place: str
    text: str


def parse_sum(text: str, qubits: Sequence[int]) -> list[SparseTerm]:
    """The terms of one line. A label without indices, read from the right, acts on ``qubits``."""
    line = _cleaned(text)
    terms: list[SparseTerm] = []
    position = 0
    while position < len(line) or not terms:
        match = _TERM.match(line, position)
        if not match or not (match["number"] or match["pauli"]) or (terms and not match["sign"]):
            raise ValueError(f"{show(text.strip())} is not {_EXAMPLE}.")
        terms.append(_term(match, qubits))
        position = match.end()
    return terms


def read_sums(path: PathLike, qubits: Sequence[int]) -> list[tuple[str, list[SparseTerm]]]:
    """Each line of a file, or each entry if it is JSON, with its terms."""
    try:
        text = Path(path).read_text("utf-8-sig")
        is_json = re.match(r'\s*(\{|\[\s*[\["])', text)
        lines = _json_lines(text) if is_json else _text_lines(text)
        if not lines:
            raise ValueError("It holds no observables.")
        return [(line.text, _read_line(line, qubits)) for line in _with_coefficients(lines)]
    except ValueError as error:
        raise prefixed(f"{path}: ", error) from error


def _read_line(line: _Line, qubits: Sequence[int]) -> list[SparseTerm]:
    row = _cleaned(line.text).rstrip(",;")
    in_columns = _NUMBER_LAST.fullmatch(row) or _NUMBER_FIRST.fullmatch(row)
    try:
        return [_term(in_columns, qubits)] if in_columns else parse_sum(line.text, qubits)
    except ValueError as error:
        raise prefixed(f"{line.place}: ", error) from error


def _with_coefficients(lines: list[_Line]) -> list[_Line]:
    """Join the lines in pairs if Paulis and numbers take turns. Refuse any number in doubt.

    A number alone on its line is a constant only if it can be nothing else: it is the only one,
    no Pauli lacks a coefficient beside it, and it cannot be a count at the top of the file.
    """
    numbers = [_LONE_NUMBER.fullmatch(_cleaned(line.text)) for line in lines]
    paulis = [_LONE_PAULI.fullmatch(_cleaned(line.text)) for line in lines]
    if len(lines) > 2 and len(lines) % 2 == 0:
        for first, second in ((0, 1), (1, 0)):
            pairs = list(zip(lines[first::2], paulis[first::2], numbers[second::2], strict=True))
            joined = [_Line(at.place, f"{n[1]} {p[1]}") for at, p, n in pairs if p and n]
            if len(joined) == len(pairs):
                return joined
    lone = [row for row, number in enumerate(numbers) if number]
    if len(lone) > 1:
        turns = (paulis, numbers) if paulis[0] else (numbers, paulis)
        odd = next((line for row, line in enumerate(lines) if not turns[row % 2][row]), lines[-1])
        raise ValueError(
            f"{odd.place}: several numbers have a line to themselves, but Paulis and coefficients "
            f"do not pair up at {show(odd.text)}. {_ONE_LINE}"
        )
    for row in lone:
        place, text = lines[row]
        if row == 0 and len(lines) > 1 and text.strip('",;').isdecimal():
            cause = f"{place}: {show(text)} is either a constant, or a count of qubits or terms."
            raise ValueError(f"{cause} Remove a count. {_ONE_LINE}")
        if any(paulis[max(row - 1, 0) : row + 2]) or text.endswith("*"):
            cause = f"{place}: {show(text)} is either a constant, or a Pauli's coefficient."
            raise ValueError(f"{cause} {_ONE_LINE}")
    return lines


def _cleaned(line: str) -> str:
    return line.replace("\N{MINUS SIGN}", "-").replace('"', "").strip().rstrip("+")


def _text_lines(text: str) -> list[_Line]:
    """The filled lines, without comments or a header."""
    texts = (re.sub(r"#(\s.*)?$", "", line).strip() for line in text.splitlines())
    lines = [_Line(f"line {n}", line) for n, line in enumerate(texts, 1) if line.strip(" \t,;")]
    header = list(itertools.takewhile(lambda line: _HEADER.fullmatch(line.text), lines))
    lines = lines[len(header) :]
    if header and "coef" in header[-1].text.lower():
        lines = _with_coefficients(lines)
        _require_coefficients(lines)
    if len(lines) > 1 and lines[0].text.isdecimal() and _HUANG.fullmatch(lines[1].text):
        return [_from_huang(line) for line in lines[1:]]
    return lines


def _require_coefficients(lines: list[_Line]) -> None:
    for place, text in lines:
        if _LONE_PAULI.fullmatch(_cleaned(text)):
            raise ValueError(f"{place}: {show(text)} lacks the coefficient that the header names.")


def _from_huang(line: _Line) -> _Line:
    """A line of Huang's ``observables.txt``, such as ``2 X 0 Y 1``, as a Pauli."""
    factors = re.findall(r"([XYZ])\s+([0-9]+)", line.text)
    if not _HUANG.fullmatch(line.text) or line.text.split()[0] != str(len(factors)):
        expected = 'a number of factors and so many factors, such as "2 X 0 Y 1"'
        raise ValueError(f"{line.place}: {show(line.text)} is not {expected}.")
    return _Line(line.place, " ".join(map("".join, factors)))


def _json_lines(text: str) -> list[_Line]:
    """Labels, a dictionary of coefficients, or Qiskit's ``to_list`` or ``to_sparse_list``."""
    try:
        entries = json.loads(text, object_pairs_hook=list)
    except RecursionError as error:
        raise ValueError("The JSON is nested too deeply to be observables.") from error
    return [_from_json(f"entry {number}", entry) for number, entry in enumerate(entries, 1)]


def _from_json(place: str, entry: object) -> _Line:
    match entry:
        case str():
            return _Line(place, entry)
        case (str(label), number) if _is_term(label, number):
            return _Line(place, f"{number} {label or 'I'}")
        case (str(letters), list(indices), number) if len(letters) == len(indices):
            return _from_json(place, (" ".join(map("{}{}".format, letters, indices)), number))
    raise ValueError(f"{place}: {show(entry)} is not a label with its coefficient.")


def _is_term(label: str, number: object) -> bool:
    is_label = _LONE_PAULI.fullmatch(label.strip(" []") or "I")
    return bool(is_label and _LONE_NUMBER.fullmatch(_cleaned(str(number))))


def _term(match: re.Match[str], qubits: Sequence[int]) -> SparseTerm:
    pauli = (match["pauli"] or "").upper()
    factors = [(letter, int(index)) for letter, index in re.findall(_FACTOR, pauli)]
    if pauli.strip("I") and not factors:
        if len(pauli) != len(qubits):
            cause = f"{show(pauli)} has {len(pauli)} letters, but there are {len(qubits)} qubits."
            advice = ' Number its factors, as in "X0 Z7", or list its qubits with '
            raise OptionError(cause + advice, Option("qubits"), ".")
        factors = list(zip(reversed(pauli), qubits, strict=True))
    acting = {qubit: letter for letter, qubit in factors}
    if len(acting) < len(factors):
        raise ValueError(f"{show(pauli)} names a qubit twice.")
    acting = {qubit: letter for qubit, letter in acting.items() if letter != "I"}
    coefficient = complex(match["number"] or 1).real * (-1 if match["sign"] == "-" else 1)
    if not math.isfinite(coefficient):
        raise ValueError(f"The coefficient {match['number']} is too large.")
    return SparseTerm("".join(acting.values()), list(acting), coefficient)
