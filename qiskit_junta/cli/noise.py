"""The command ``noise``."""

from argparse import Namespace

import qiskit_junta as qj

from .inputs import holds_circuit, read
from .options import picked
from .output import Output


def noise(given: Namespace) -> None:
    """Learn a layer's noise from its record."""
    output = Output(given)
    if holds_circuit(given.file):
        raise ValueError(f"Measure the layer first: measure {given.file} --noise -o RECORD.")
    record = read(given.file, given, qj.load_record)
    if not isinstance(record, qj.NoiseRecord):
        raise ValueError(
            f"{given.file} has no ladder of depths. Get one with measure --noise. For one copy of "
            "a layer, use compare."
        )
    output.show(qj.learn_noise(record, **picked(given, "delta")))
