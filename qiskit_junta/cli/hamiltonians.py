"""The command ``hamiltonian``."""

import sys
from argparse import Namespace

import qiskit_junta as qj

from ..common.atomic import atomic_write
from ..data.record import expect
from .inputs import read
from .options import picked
from .output import Output


def hamiltonian(given: Namespace) -> None:
    """Learn a Hamiltonian. Its terms are written only if they explain the records."""
    output, records = Output(given), {}
    for entry in given.records:
        time, name = _time_and_name(entry)
        if time in records:
            raise ValueError(f"Time {time:g} is given twice. Join its records with merge first.")
        record = expect(read(name, given, qj.load_record), qj.ChannelShadow)
        qubits = getattr(given, "qubits", None)
        records[time] = record.select(inputs=qubits, outputs=qubits) if qubits else record
    found = qj.learn_hamiltonian(records, **picked(given, "delta"))
    output.show(found)
    if output.record_path:
        if not found.passed:
            raise ValueError(f"{given.output} was not written: the terms do not explain the data.")
        with atomic_write(output.record_path) as file:
            file.write(found.to_text().encode())
        print(f"Wrote {given.output}", file=sys.stderr)


def _time_and_name(entry: str) -> tuple[float, str]:
    try:
        time, name = entry.split("=", 1)
        return float(time), name
    except ValueError:
        raise ValueError(f"Give a time and a file, as in 0.3=run.npz, not {entry!r}.") from None
