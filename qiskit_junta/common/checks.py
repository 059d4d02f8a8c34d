"""Argument checks shared by every layer. Each raises ``ValueError`` and names the cause."""

import importlib
from collections import Counter
from collections.abc import Iterable
from numbers import Integral, Real
from types import ModuleType

from .errors import Name, OptionError

MAX_CELLS = 2**33  # Shots times qubits in one record: 1 GB for each of its bit planes.


def check_count(name: str, value: object, *, least: int = 1) -> int:
    """Return ``value`` as an int, if it is a whole number of at least ``least``."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise OptionError(Name(name), f" must be an integer of at least {least}, not {value!r}.")
    return int(value)


def check_fraction(name: str, value: object) -> float:
    """Return ``value`` as a float, if it lies strictly between 0 and 1."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise OptionError(Name(name), f" must lie strictly between 0 and 1, not {value!r}.")
    return float(value)


def check_choice(name: str, value: object, choices: Iterable[str]) -> str:
    """Return ``value``, if it is one of ``choices``."""
    allowed = list(choices)
    if not isinstance(value, str) or value not in allowed:
        raise OptionError(
            Name(name), f" must be one of {', '.join(map(repr, allowed))}, not {value!r}."
        )
    return value


def check_qubits(name: str, qubits: object, *, width: int | None = None) -> tuple[int, ...]:
    """Return distinct qubit indices as a tuple, in the order given, all below ``width``."""
    if isinstance(qubits, str) or not isinstance(qubits, Iterable):
        raise OptionError(Name(name), f" must be a list of qubit indices, not {qubits!r}.")
    indices = tuple(check_count(f"Each of {name}", qubit, least=0) for qubit in qubits)
    if len(set(indices)) < len(indices):
        raise OptionError(
            Name(name), f" lists qubit {Counter(indices).most_common(1)[0][0]} twice."
        )
    if width is not None and indices and max(indices) >= width:
        raise OptionError(
            Name(name), f" holds qubit {max(indices)}, which is out of range for {width} qubits."
        )
    return indices


def check_cells(rows: int, columns: int) -> None:
    """Refuse a record past the size limit. Call it before allocating anything."""
    if int(rows) * int(columns) > MAX_CELLS:
        raise ValueError(
            f"{rows:,} shots of {columns:,} qubits make {int(rows) * int(columns):,} cells, "
            f"above the limit of 2^33 = {MAX_CELLS:,}."
        )


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"This needs {module}, from the {extra!r} extra. In the qiskit-junta checkout, run: "
            f'pip install ".[{extra}]". Elsewhere: pip install {module.split(".")[0]}'
        ) from error
