"""Stim's packed and sparse formats, which store neither their name nor their width."""

import re
from pathlib import Path

import numpy as np

from ...common.checks import check_cells
from ...common.errors import Option, OptionError
from ...common.tables import as_bits
from .options import Options
from .reading import Reading, pack

STIM_SUFFIXES = (".b8", ".r8", ".ptb64", ".hits")


def read_stim(path: Path, options: Options) -> Reading:
    """Read the format that the suffix names."""
    import stim

    form, width = path.suffix[1:].lower(), options.num_bits
    options.allow(f"Stim's {form} format")
    if width is None:
        raise options.error(f"Stim's {form} format does not store the width.", "Pass", "num_bits")
    check_cells(64, width)  # Stim makes room for up to 64 shots first, and crashes if it cannot.
    if form == "b8":
        _check_b8(path.read_bytes(), width)
    bits = stim.read_shot_data_file(path=path, format=form, num_measurements=width)
    return pack(f"Stim {form}", "left", as_bits(bits, "The file"))


def _check_b8(content: bytes, width: int) -> None:
    """Stim takes any bytes for b8, and drops whatever the padding holds."""
    if re.match(rb"[01]{%d}\r?\n" % width, content):
        cause = "It is Stim's 01 text, not b8. Rename it to end in .01, and pass "
        raise OptionError(cause, Option("bit_order", "left"), ".")
    whole_bytes, last_bits = divmod(width, 8)
    last_bytes = np.frombuffer(content, np.uint8)[whole_bytes :: whole_bytes + 1]
    if last_bits and (last_bytes >> last_bits).any():
        raise ValueError(f"It has bits set beyond the first {width} of a shot. Is that its width?")
