"""The commands ``layer`` and ``compare``."""

from argparse import Namespace

import qiskit_junta as qj

from ..data.record import expect
from .inputs import holds_circuit, read_or_measure, read_selected
from .options import SEARCHING, picked
from .output import Output


def layer(given: Namespace) -> None:
    """Learn every output of a channel."""
    output = Output(given)
    record = expect(read_or_measure(given, as_layer=True), qj.ChannelShadow)
    output.show(qj.learn_layer(record, **picked(given, *SEARCHING)))


def compare(given: Namespace) -> None:
    """Compare a record with a reference. A circuit alone is measured, and is its own reference."""
    output = Output(given)
    name = getattr(given, "reference", given.file)
    if holds_circuit(name):
        reference = qj.load_circuit(name)
        given.ideal = name
    elif "reference" in given:
        reference = read_selected(name, given)
    else:
        raise ValueError(f"Give the ideal circuit or another record to compare {name} with.")
    options = picked(given, "mixed", *SEARCHING)
    if not holds_circuit(given.file):
        vars(given).pop("mixed", None)  # It then describes the reference alone.
    output.show(qj.compare(read_or_measure(given), reference, **options))
