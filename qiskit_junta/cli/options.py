"""Options that several commands share. Each is named after the keyword that it sets."""

import argparse
import re
from argparse import ArgumentParser, Namespace
from typing import Any

from ..io.readers.options import FORMS

_MAX_QUBIT = 10**6  # Keeps a mistyped range from filling the memory.
DEFAULT_SNAPSHOTS = 20_000

READING = (
    *("bit_order", "num_bits", "shots", "form", "columns", "skip_lines"),
    *("key", "pub", "register", "index", "encoding"),
)
SEARCHING = ("delta", "min_effect", "max_work")
RUNNING = ("mixed", "backend", "initial_layout", "shots_per_setting", "seed")
MEASURING = (*RUNNING, "snapshots", "run_dir", "plan", "layer")


def picked(given: Namespace, *names: str) -> dict[str, Any]:
    """Those of these options that the user gave, as keywords for the library."""
    return {name: getattr(given, name) for name in names if name in given}


def add_output(parser: ArgumentParser, more: str = "") -> None:
    """Where a record goes."""
    parser.add_argument("-o", "--output", metavar="FILE", help=f"the .npz file to write{more}")
    parser.add_argument("--force", action="store_true", help="replace that file if it exists")


def add_plot(parser: ArgumentParser, *, on_device: bool = True) -> None:
    """Where a picture goes."""
    parser.add_argument("--plot", metavar="FILE", help="also draw the result: .png, .pdf or .svg")
    parser.add_argument("--force", action="store_true", help="replace that file if it exists")
    if on_device:
        purpose = "draw on a device: a backend's name, or a JSON file of pairs such as [[0, 1]]"
        parser.add_argument("--coupling-map", metavar="DEVICE", help=purpose)


def add_delta(parser: ArgumentParser) -> None:
    """The chance of a wrong claim."""
    parser.add_argument("--delta", type=float, help="the chance of a wrong claim; default: 0.01")


def add_precision(parser: ArgumentParser) -> None:
    """The theorems' k, epsilon and delta."""
    parser.add_argument("-k", "--k", type=int, required=True, help="the most relevant qubits")
    parser.add_argument("--epsilon", type=float, required=True, help="the distance that matters")
    add_delta(parser)


def add_searching(parser: ArgumentParser, effect: str | None = None) -> None:
    """What a search may claim, leave aside and spend."""
    add = parser.add_argument
    add_delta(parser)
    if effect:
        add("--min-effect", type=float, help=effect)
    add("--max-work", type=float, help="operations for the search; 3e12 takes about a minute")


def add_learning(parser: ArgumentParser) -> None:
    """The options of the junta learners."""
    add = parser.add_argument
    add("-k", "--k", type=int, help="the most relevant qubits; default: all that have evidence")
    add("--method", choices=("refit", "paper", "threshold"), help="default: refit")
    add_searching(parser, "set aside terms that are confidently smaller")
    add_plot(parser)


def add_qubits(parser: ArgumentParser) -> None:
    """Which qubits of a state to measure or to keep."""
    parser.add_argument("--qubits", type=qubit_list, help="such as 0-6,9; default: all")


def add_ends(parser: ArgumentParser) -> None:
    """Which inputs and outputs of a channel to measure or to keep."""
    parser.add_argument("--inputs", type=qubit_list, help="a channel's inputs, such as 0-6,9")
    parser.add_argument("--outputs", type=qubit_list, help="a channel's outputs")


def add_measuring(parser: ArgumentParser) -> None:
    """How to run a circuit."""
    add = parser.add_argument_group("measuring a circuit").add_argument
    add("--snapshots", type=int, help=f"shots in all; default: {DEFAULT_SNAPSHOTS}")
    add("--mixed", type=_mixed, help="qubits that start maximally mixed; 'idle' for all unused")
    add("--backend", help="an IBM or fake backend, such as ibm_fez or fake_manila; default: Aer")
    add("--initial-layout", type=qubit_list, help="a physical qubit for each of the circuit's")
    add("--shots-per-setting", type=int, help="default: 1")
    add("--seed", type=int, help="for the settings and any simulator")
    add("--run-dir", metavar="FOLDER", help="keeps the run, so that it can be resumed")


def add_reading(parser: ArgumentParser) -> None:
    """The arguments of ``load_samples``."""
    add = parser.add_argument_group("reading, for files that have two readings").add_argument
    add("--bit-order", choices=("right", "left"), help="where bit 0 is; default: right, as Qiskit")
    add("--num-bits", type=int, help="the width, for integer outcomes, lost zeros or Stim's files")
    add("--shots", type=int, help="the number of shots behind frequencies or percentages")
    add("--form", choices=FORMS, help="what the numbers in the file stand for")
    add("--columns", type=_names, help="names in place of a header, such as bitstring,count")
    add("--skip-lines", type=int, help="lines to pass over at the top")
    add("--key", help="which entry of a JSON or .npz file")
    add("--pub", type=int, help="which PUB, circuit or program of a result")
    add("--register", type=_names, help="which classical registers, lowest bits first")
    add("--index", type=_index, help="which parameter set or executable, such as 3 or 0,2")
    add("--encoding", help="default: UTF-8")


def qubit_list(text: str) -> list[int]:
    """The qubits of a list such as ``0-6,9``."""
    qubits: list[int] = []
    for part in _names(text) or [""]:
        match = re.fullmatch(r"(\d+)(?:-(\d+))?", part)
        first, last = (int(match[1]), int(match[2] or match[1])) if match else (1, 0)
        if not first <= last < _MAX_QUBIT:
            raise argparse.ArgumentTypeError(f"expected qubits such as 0-6,9, not {text!r}")
        qubits += range(first, last + 1)
    return qubits


def _names(text: str) -> list[str]:
    return re.findall(r"[^\s,\[\]'\"]+", text)


def _mixed(text: str) -> list[int] | str:
    return text if text == "idle" else qubit_list(text)


def _index(text: str) -> tuple[int, ...]:
    try:
        return tuple(map(int, text.split(",")))
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected numbers such as 0,2, not {text!r}") from None
