"""Checks that every learner makes before it searches."""

from numbers import Real

from ...common.checks import check_fraction
from ...common.errors import Option, OptionError
from ...data.labels import brief
from ...data.record import Record
from ...data.records import Samples
from ...tally.readout import dead_qubits


def check_search(delta: float, min_effect: float, max_work: float) -> None:
    """Refuse options that make no sense."""
    check_fraction("delta", delta)
    if not isinstance(min_effect, Real) or not 0 <= min_effect <= 1:
        raise OptionError(Option("min_effect"), f" must lie between 0 and 1, not {min_effect!r}.")
    if not isinstance(max_work, Real) or not max_work > 0:
        raise OptionError(
            Option("max_work"), f" must be a positive number of operations, not {max_work!r}."
        )


def check_readout(record: Record) -> None:
    """Refuse a state with no live qubit, a channel with a dead output, or calibrated samples."""
    if isinstance(record, Samples) and record.calibration is not None:
        raise ValueError(
            "A table of bits is learned as it was read, with no calibration. Pass samples.raw."
        )
    dead = dead_qubits(record)
    if len(dead) == record.num_qubits or (record.num_inputs and dead):
        raise ValueError(
            f"Qubits {brief(dead)} are dead: their readout calibration shows no signal, so there "
            "is nothing to learn from."
        )
