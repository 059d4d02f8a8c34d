"""Sums of Paulis written as text or JSON, such as ``0.5 X0 X1 - Z2``."""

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
_TERM = re.compile(
    rf"\s*(?P<sign>[+-]?)\s*(?P<number>{_NUMBER})?[\s*,;\[]*(?P<pauli>{_PAULI})?\]?\s*", re.I
)
_NUMBER_LAST = re.compile(rf"(?P<pauli>{_PAULI})[\s,;:]+(?P<number>{_NUMBER})(?P<sign>)", re.I)
# The number of factors, the factors, and perhaps a weight that only steers Huang's planning.
_HUANG = re.compile(rf"[0-9]+(\s+[XYZ]\s+[0-9]+)+(\s+{_REAL})?")
_HEADER = re.compile(r"[^0-9]*(pauli|term|label|coef)[^0-9]*", re.I)
_EXAMPLE = 'a sum of Paulis, such as "0.5 X0 X1 - Z2" or "0.5 IXX"'


class SparseTerm(NamedTuple):
    """A term as ``SparsePauliOp.from_sparse_list`` takes it: ``label[i]`` acts on ``qubits[i]``."""

    label: str
    qubits: list[int]
    coefficient: float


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
        sums: list[tuple[str, list[SparseTerm]]] = []
        for number, line in enumerate(lines, 1):
            if not line.strip(" \t,;") or (not sums and _HEADER.fullmatch(line)):
                continue
            in_columns = _NUMBER_LAST.fullmatch(_cleaned(line).rstrip(",;"))
            try:
                terms = [_term(in_columns, qubits)] if in_columns else parse_sum(line, qubits)
                sums.append((line.strip(), terms))
            except ValueError as error:
                raise prefixed(f"{'entry' if is_json else 'line'} {number}: ", error) from error
        if not sums:
            raise ValueError("It holds no observables.")
    except ValueError as error:
        raise prefixed(f"{path}: ", error) from error
    return sums


def _cleaned(line: str) -> str:
    return line.replace("\N{MINUS SIGN}", "-").replace('"', "").strip().rstrip("+")


def _text_lines(text: str) -> list[str]:
    """The lines without comments. Huang's ``observables.txt`` becomes a Pauli on each."""
    lines = [re.sub(r"#(\s.*)?$", "", line) for line in text.splitlines()]
    filled = [line.strip() for line in lines if line.strip()]
    if len(filled) < 2 or not filled[0].isdecimal() or not all(map(_HUANG.fullmatch, filled[1:])):
        return lines
    return [" ".join(map("".join, re.findall(r"([XYZ])\s+([0-9]+)", line))) for line in lines]


def _json_lines(text: str) -> list[str]:
    """Labels, a dictionary of coefficients, or Qiskit's ``to_list`` or ``to_sparse_list``."""
    lines = []
    for entry in json.loads(text, object_pairs_hook=list):
        match entry:
            case str():
                lines.append(entry)
            case (str(label), int() | float() | str() as number):
                lines.append(f"{number} {label}")
            case (str(label), list(indices), number) if len(label) == len(indices):
                lines.append(" ".join([str(number), *map("{}{}".format, label, indices)]))
            case _:
                raise ValueError(f"{show(entry)} is not a label with its coefficient.")
    return lines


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
