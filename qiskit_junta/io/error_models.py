"""Stim's detector error models, from objects and from files."""

import os
from pathlib import Path
from typing import TypeVar

import stim

from ..common.atomic import PathLike
from ..common.errors import prefixed
from .readers.reading import show

Program = TypeVar("Program", stim.DetectorErrorModel, stim.Circuit)

_KINDS = {".dem": stim.DetectorErrorModel, ".stim": stim.Circuit}
_STIM_ERRORS = (ValueError, IndexError)  # An unknown instruction is an IndexError.


def read_error_model(
    source: stim.DetectorErrorModel | stim.Circuit | PathLike,
) -> stim.DetectorErrorModel:
    """The error model that is given, that a circuit implies, or that a .dem or .stim file holds.

    A circuit's errors are decomposed into parts of at most two detectors, as a matching decoder
    needs. One that Stim cannot decompose stays whole. The exclusive cases of a channel, such as
    ``PAULI_CHANNEL_2``, are taken as independent, which is right to first order.

    >>> read_error_model(stim.Circuit("X_ERROR(0.125) 0\\nM 0\\nDETECTOR rec[-1]"))
    stim.DetectorErrorModel('''
        error(0.125) D0
    ''')
    """
    if not isinstance(source, str | os.PathLike):
        return _as_model(source)
    try:
        kind = _KINDS.get(Path(source).suffix.lower())
        if kind is None:
            raise ValueError("Its name must end in .dem for an error model or .stim for a circuit.")
        return _as_model(_parse(kind, Path(source).read_text("utf-8-sig")))
    except ValueError as error:
        raise prefixed(f"{source}: ", error) from error


def _as_model(source: object) -> stim.DetectorErrorModel:
    if not isinstance(source, stim.DetectorErrorModel | stim.Circuit):
        expected = "a stim.DetectorErrorModel, a stim.Circuit, or the path of a .dem or .stim file"
        raise ValueError(f"Expected {expected}, not {type(source).__name__}.")
    if not source.num_detectors:
        raise ValueError(f"The {type(source).__name__} has no detectors.")
    if isinstance(source, stim.DetectorErrorModel):
        return source
    try:
        return source.detector_error_model(
            decompose_errors=True,
            ignore_decomposition_failures=True,
            approximate_disjoint_errors=True,
        )
    except _STIM_ERRORS as error:
        raise ValueError(f"Stim finds no error model for the circuit: {_reason(error)}") from error


def _parse(kind: type[Program], text: str) -> Program:
    if "\0" in text:  # Stim would stop reading there without a word.
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(f"line {line} holds a zero byte, so the file is damaged or is not UTF-8.")
    try:
        return kind(text + "\n")
    except _STIM_ERRORS as error:
        cause = f"It is not a valid stim.{kind.__name__}: {_reason(error)}"
        raise ValueError(_faulty_line(kind, text) + cause) from error


def _faulty_line(kind: type[Program], text: str) -> str:
    """Names the first line that is wrong by itself, if there is one. Stim's errors name none."""
    for number, line in enumerate(text.split("\n"), 1):
        instruction = line.partition("#")[0].strip().removeprefix("}")
        try:
            kind(instruction + ("\n}" if instruction.endswith("{") else "\n"))
        except _STIM_ERRORS:
            return f"line {number} ({show(line.strip())}): "
    return ""


def _reason(error: Exception) -> str:
    """The first paragraph of Stim's message. The others are for debugging Stim circuits."""
    return " ".join(str(error).partition("\n\n")[0].split())
