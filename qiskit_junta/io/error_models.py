"""Stim's detector error models, from objects and from files."""

import os
from collections.abc import Iterable
from functools import reduce
from operator import xor
from pathlib import Path
from typing import NamedTuple, TypeVar

import stim

from ..common.atomic import PathLike
from ..common.errors import prefixed
from .readers.reading import show

Program = TypeVar("Program", stim.DetectorErrorModel, stim.Circuit)

_KINDS = {".dem": stim.DetectorErrorModel, ".stim": stim.Circuit}
_STIM_ERRORS = (ValueError, IndexError)  # An unknown instruction is an IndexError.
_MOST_ERRORS = 5_000_000  # A repeat block can stand for more errors than memory holds.


class Symptom(NamedTuple):
    """What an error flips, or one part of a decomposed error."""

    detectors: frozenset[int]
    observables: frozenset[int] = frozenset()

    @classmethod
    def total(cls, parts: Iterable["Symptom"]) -> "Symptom":
        """What the parts flip together."""
        return cls(*(reduce(xor, sets) for sets in zip(cls(frozenset()), *parts, strict=True)))

    @classmethod
    def of(cls, targets: Iterable[stim.DemTarget]) -> "Symptom":
        """From Stim's targets. One that stands twice cancels."""
        detectors: set[int] = set()
        observables: set[int] = set()
        for target in targets:
            flipped = detectors if target.is_relative_detector_id() else observables
            flipped ^= {target.val}
        return cls(frozenset(detectors), frozenset(observables))

    def __str__(self) -> str:
        names = [f"D{index}" for index in sorted(self.detectors)]
        return " ".join(names + [f"L{index}" for index in sorted(self.observables)])


class Error(NamedTuple):
    """One ``error`` instruction of a model."""

    probability: float
    parts: tuple[Symptom, ...]
    tag: str = ""

    @property
    def detectors(self) -> tuple[int, ...]:
        """Those that it flips, ascending."""
        return tuple(sorted(Symptom.total(self.parts).detectors))

    def to_stim(self) -> stim.DemInstruction:
        """The instruction."""
        targets = [stim.DemTarget(name) for name in " ^ ".join(map(str, self.parts)).split()]
        return stim.DemInstruction("error", [self.probability], targets, tag=self.tag)


def errors_of(model: stim.DetectorErrorModel) -> list[Error]:
    """A model's errors, with its loops unrolled. Parts that flip nothing are left out.

    >>> [error.detectors for error in errors_of(stim.DetectorErrorModel("error(0.1) D0 D1 ^ D1"))]
    [(0,)]
    """
    if model.num_errors > _MOST_ERRORS:
        raise ValueError(
            f"The model has {model.num_errors:,} errors. The limit is {_MOST_ERRORS:,}."
        )
    errors = []
    for line in model.flattened():
        if line.type == "error":
            parts = tuple(filter(any, map(Symptom.of, line.target_groups())))
            errors.append(Error(line.args_copy()[0], parts, line.tag))
    return errors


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
