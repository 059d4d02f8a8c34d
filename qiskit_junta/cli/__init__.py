"""The ``qiskit-junta`` command. Parsing imports nothing heavy, so ``--help`` is instant."""

import atexit
import gc
import os
import pkgutil
import sys
import warnings
from collections.abc import Sequence

from .arguments import build_parser
from .messages import say

# Importing and compiling make about a million lasting objects. At Python's own threshold, the
# garbage collector's passes over them take a sixth of a first run.
_OBJECTS_A_COLLECTION = 500_000


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return the exit status."""
    given = build_parser().parse_args(arguments)
    if arguments is None:  # The process is ours.
        gc.set_threshold(_OBJECTS_A_COLLECTION)
        atexit.register(gc.freeze)  # Python's last collections then have nothing to visit.
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say("warning", message, given.flags)
            pkgutil.resolve_name(f"{__name__}.{given.function}")(given)
            sys.stdout.flush()
    except BrokenPipeError:  # The reader, such as head, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, OSError, ModuleNotFoundError, MemoryError, RuntimeError) as error:
        say("error", error, given.flags)
        return 1
    except KeyboardInterrupt:
        resume = "The collect command, or this one again, resumes the run."
        say("error", f"Interrupted. {resume if 'run_dir' in given else ''}", given.flags)
        return 130
    return 0
