"""The ``qiskit-junta`` command. Parsing imports nothing heavy, so ``--help`` is instant."""

import re
import sys
import warnings
from collections.abc import Sequence

from .arguments import build_parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return the exit status."""
    options = vars(build_parser().parse_args(arguments))
    name = options.pop("command")
    try:
        from . import commands

        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say("warning", message)
            getattr(commands, name)(options)
    except (ValueError, OSError, ModuleNotFoundError, MemoryError, RuntimeError) as error:
        _say("error", error)
        return 1
    except KeyboardInterrupt:
        _say("error", "Interrupted.")
        return 130
    return 0


def _say(kind: str, message: object) -> None:
    """One line on stderr, with the library's keyword arguments spelt as options."""
    keywords = "bit_order|num_bits|shots|form|columns|skip_lines|key|pub|register|index|encoding"
    text = re.sub(
        rf"(?<![\w/'\"])({keywords})=",
        lambda match: f"--{match[1].replace('_', '-')}=",
        " ".join(str(message).split()) or type(message).__name__,
    )
    print(f"qiskit-junta: {kind}: {text}", file=sys.stderr)
