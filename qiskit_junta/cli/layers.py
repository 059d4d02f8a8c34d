"""The commands ``layer`` and ``compare``."""

from argparse import Namespace

import qiskit_junta as qj

from ..data.record import expect
from .inputs import holds_circuit, read_or_measure, read_selected
from .options import MEASURING, SEARCHING, picked
from .output import Output

_ONLY_STATES = "This compares the state that the circuit prepares. For its gates, give --layer."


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
    elif holds_circuit(given.file) and not picked(given, *MEASURING):
        raise ValueError(
            f"Give the record first, and then the ideal circuit: compare {name} {given.file}. To "
            f"measure {given.file} and compare that with {name}, give --backend or --snapshots."
        )
    elif "reference" in given:
        reference = read_selected(name, given)
    else:
        raise ValueError(f"Give the ideal circuit or another record to compare {name} with.")
    options = picked(given, "mixed", *SEARCHING)
    if "circuit" in given:
        options["circuit"] = qj.load_circuit(given.circuit)
        given.ideal = given.circuit
    is_measured_here = holds_circuit(given.file)
    if not is_measured_here:
        vars(given).pop("mixed", None)  # It then describes the reference alone.
    as_layer = isinstance(reference, qj.ChannelShadow)
    record = read_or_measure(given, as_layer=as_layer)
    if not isinstance(record, qj.Shadow | qj.ChannelShadow | qj.Samples):
        raise ValueError(f"{given.file} holds Bell pairs, which cannot be compared.")
    found = qj.compare(record, reference, **options)
    is_state = is_measured_here and isinstance(record, qj.Shadow)
    output.show(found, f"{found}\n{_ONLY_STATES}" if is_state else None)
