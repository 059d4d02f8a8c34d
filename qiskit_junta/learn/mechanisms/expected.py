"""The user's expected model, and the record that must match it."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from ...data.labels import brief
from ...data.load import as_samples, load_samples
from ...data.records import Samples
from ...io.error_models import Error
from ...io.readers.arrays import is_packed
from ...io.readers.options import Options
from ...io.readers.stim import stim_format
from .marginals import to_rate
from .sets import MAX_BITS, Bits

_MOST_CELLS = 2**25  # Of the tables of the expected sets: about a minute and 2 GB.


def rates_by_set(errors: Iterable[Error]) -> dict[Bits, float]:
    """The total rate of the errors that flip each set of detectors, which no shot tells apart."""
    rates: dict[Bits, float] = defaultdict(float)
    for error in errors:
        if not (bits := error.detectors):
            continue
        if error.probability >= 0.5:
            raise ValueError(
                f"The expected model has {error.to_stim()}. Chances must be below 1/2."
            )
        rates[bits] += float(to_rate(error.probability))
    return dict(rates)


def check_size(sets: Iterable[Bits]) -> None:
    """Refuse a model that is too big to fit."""
    sizes = list(map(len, sets))
    if max(sizes, default=0) > MAX_BITS:
        raise ValueError(
            f"An error of the expected model flips {max(sizes)} detectors, and the limit is "
            f"{MAX_BITS}. Keep only the detectors of one basis."
        )
    if (cells := sum(3**size for size in sizes)) > _MOST_CELLS:
        raise ValueError(
            f"The expected model needs {cells:,} table cells, 3^k for an error on k detectors, and "
            f"the limit is {_MOST_CELLS:,}. Keep fewer rounds, or the detectors of one basis."
        )


def read_flips(source: Any, num_detectors: int | None, **reading: Any) -> Samples:
    """Samples, or their file, with the bits ascending. The model gives a width that they lack."""
    if isinstance(source, str | os.PathLike):
        if _lacks_width(Path(source)):
            reading.setdefault("num_bits", num_detectors)
        record = load_samples(source, **reading)
    elif isinstance(source, tuple) and np.ndim(source[0] if source else ()) == 2:
        raise ValueError(
            "These are several tables, such as a Stim sampler's detection events and observables. "
            "Pass the detection events alone: the first of them."
        )
    else:
        packed = num_detectors and is_packed(source, Options(num_bits=num_detectors))
        record = as_samples(source, num_bits=num_detectors if packed else None)
    labels = tuple(sorted(record.qubits))
    if num_detectors is not None:
        _check_detectors(labels, num_detectors)
    return record if labels == record.qubits else record.select(labels)


def _lacks_width(path: Path) -> bool:
    if not path.is_file():  # A pipe can be read only once.
        return stim_format(path, b"") is not None
    with path.open("rb") as file:
        return stim_format(path, file.peek()) is not None


def _check_detectors(labels: Bits, num_detectors: int) -> None:
    if len(labels) != num_detectors:
        raise ValueError(
            f"The expected model has {num_detectors:,} detectors, but the shots have "
            f"{len(labels):,} bits. They must be its detection events, with no observables added."
        )
    if labels[-1] >= num_detectors:
        raise ValueError(
            f"The record holds bits {brief(labels)}, but the expected model's detectors are "
            f"{brief(range(num_detectors))}. Pass record.bits to match them by position."
        )
