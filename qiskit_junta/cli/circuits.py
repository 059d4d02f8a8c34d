"""The command ``circuit``."""

import sys
from argparse import Namespace
from pathlib import Path

from qiskit import QuantumCircuit, qasm2, qasm3, qpy, transpile

import qiskit_junta as qj

from ..common.atomic import atomic_write
from ..common.checks import check_choice
from .inputs import holds_circuit, read_selected
from .options import SEARCHING, picked
from .output import Output

_STANDARD_GATES = ["u3", "cx", "cz", "h", "s", "sdg", "x", "y", "z"]  # Of both OpenQASM versions.


def circuit(given: Namespace) -> None:
    """Learn a circuit, and write it if it passes its check."""
    output = Output(given)
    path = output.record_path
    if path:
        check_choice("The extension of --output", path.suffix.lower(), (".qasm", ".qasm3", ".qpy"))
    if holds_circuit(given.file):
        raise ValueError(f"{given.file} is a circuit. Make its record with the measure command.")
    record = read_selected(given.file, given)
    if not isinstance(record, qj.Shadow | qj.ChannelShadow):
        raise ValueError(f"{given.file} holds no measurements in X, Y and Z, which this needs.")
    learned = qj.learn_circuit(record, **picked(given, "depth", *SEARCHING))
    output.show(learned)
    if path and not learned.passed:
        raise ValueError(f"{path} was not written, since the circuit did not pass its check.")
    if path:
        _write(learned.circuit, path)
        print(f"Wrote {path}", file=sys.stderr)


def _write(circuit: QuantumCircuit, path: Path) -> None:
    with atomic_write(path) as file:
        if path.suffix.lower() == ".qpy":
            qpy.dump(circuit, file)
        else:
            language = qasm2 if path.suffix.lower() == ".qasm" else qasm3
            plain = transpile(circuit, basis_gates=_STANDARD_GATES, optimization_level=0)
            file.write(language.dumps(plain).encode() + b"\n")
