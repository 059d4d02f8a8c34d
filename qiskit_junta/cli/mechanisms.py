"""The command ``mechanisms``."""

import sys
from argparse import Namespace
from functools import partial

import qiskit_junta as qj

from ..common.atomic import atomic_write
from ..io.error_models import read_error_model
from ..learn.mechanisms.expected import read_flips
from .inputs import read
from .options import picked
from .output import Output


def mechanisms(given: Namespace) -> None:
    """Learn the mechanisms behind a file of flips, and write them for a decoder if asked."""
    output = Output(given)
    expected = read_error_model(given.expected) if "expected" in given else None
    width = None if expected is None else expected.num_detectors
    record = read(given.file, given, partial(read_flips, num_detectors=width))
    found = qj.learn_mechanisms(record, expected, **picked(given, "delta"))
    output.show(found)
    if output.record_path:
        with atomic_write(output.record_path) as file:
            file.write(f"{found.to_dem()}\n".encode())
        print(f"Wrote {output.record_path}", file=sys.stderr)
