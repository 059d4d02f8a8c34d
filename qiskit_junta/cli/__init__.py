"""The ``qiskit-junta`` command. Parsing imports nothing heavy, so ``--help`` is instant."""

import os
import re
import sys
import warnings
from collections.abc import Sequence

from .arguments import build_parser

_COMMANDS = {
    "load_samples": "distribution",
    "learn_junta_distribution": "distribution",
    "load_shadow": "state",
    "learn_junta_state": "state",
    "learn_channel": "channel",
    "certify_junta": "certify",
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return the exit status."""
    options = vars(build_parser().parse_args(arguments))
    name = options.pop("command")
    try:
        from . import commands

        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say("warning", message)
            getattr(commands, name)(dict(options))
            sys.stdout.flush()
    except BrokenPipeError:  # The reader, such as head, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, OSError, ModuleNotFoundError, MemoryError, RuntimeError) as error:
        _say("error", error)
        return 1
    except KeyboardInterrupt:
        resume = "run_dir" in options and "The collect command, or this one again, resumes the run."
        _say("error", f"Interrupted. {resume or ''}")
        return 130
    return 0


def _say(kind: str, message: object) -> None:
    """One line on stderr, with keywords and functions spelt as options and commands."""
    keywords = "bit_order|num_bits|shots|form|columns|skip_lines|key|pub|register|index|encoding"
    text = re.sub(
        rf"(?<![\w/'\"])({keywords})=",
        lambda match: f"--{match[1].replace('_', '-')}=",
        " ".join(str(message).split()) or type(message).__name__,
    )
    for function, command in _COMMANDS.items():
        text = re.sub(rf"(?<= ){function}(?=[.,]( |$))", f"the {command} command", text)
    print(f"qiskit-junta: {kind}: {text}", file=sys.stderr)
