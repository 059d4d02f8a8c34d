"""Outcomes as strings, perhaps each with a count and a measurement setting."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...common.checks import MAX_CELLS, check_cells
from ...common.errors import Option, OptionError
from .options import Options
from .reading import Reading, Where, pack, show
from .strings import as_lines, is_tuple, parse_bases, parse_bitstrings, without_brackets

_THOUSANDS = re.compile(r"^ *[1-9]\d{0,2}\.\d{3} *$", re.MULTILINE)
# Shares are printed rounded: how far their sum may be from whole, and each from a count of shots.
_SUM_SLACK, _COUNT_SLACK = 0.01, 0.1


def _subscripts(*keys: object) -> str:
    return "counts" + "".join(f"[{show(key)}]" for key in keys)


@dataclass(frozen=True)
class Source:
    """How to name an entry from its keys, and what the file states beside its outcomes."""

    place: Callable[..., str] = _subscripts
    num_bits: int | None = None
    shots: int | None = None
    shares: bool = False  # Whether it calls the values probabilities or percentages.


_BARE = Source()


def read_counts(counts: Mapping, options: Options, source: Source = _BARE) -> Reading:
    """Read ``{"010": 12}``."""
    outcomes, values = list(counts), list(counts.values())
    return read_strings(outcomes, lambda row: source.place(outcomes[row]), options, source, values)


def read_settings(settings: Mapping, options: Options, source: Source = _BARE) -> Reading:
    """Read ``{"XZY": {"010": 12}}``."""
    expected = 'counts for each setting, such as {"XZY": {"010": 12}}'
    if not isinstance(settings, Mapping):
        raise ValueError(f"Expected {expected}, not {show(settings)}.")
    names, outcomes, values = [], [], []
    for name, counts in settings.items():
        if not isinstance(counts, dict | Mapping):
            raise ValueError(f"{source.place(name)}: expected {expected}, not {show(counts)}.")
        for outcome, value in counts.items():
            names.append(name)
            outcomes.append(outcome)
            values.append(value)
    return read_strings(
        outcomes, lambda i: source.place(names[i], outcomes[i]), options, source, values, names
    )


def read_strings(
    outcomes: Sequence,
    where: Where,
    options: Options,
    source: Source = _BARE,
    values: Sequence | None = None,
    settings: Sequence | None = None,
) -> Reading:
    """Read bitstrings or tuples of bits, each with its count in ``values`` and its setting."""
    if not outcomes:
        raise ValueError("The counts are empty, so there are no shots and no snapshots.")
    if is_tuple(outcomes[0]):
        if settings and options.bit_order == "right":
            cause = "Tuples of bits start with qubit 0. If the settings do too, pass "
            raise OptionError(cause, Option("bit_order", "left"), ".")
        outcomes, options = without_brackets(outcomes), replace(options, bit_order="left")
    bases = parse_bases(settings, where, options) if settings else None
    width = source.num_bits if bases is None else bases.shape[1]
    bits = parse_bitstrings(outcomes, where, options, width)
    counts = None if values is None else parse_counts(values, where, options, source, settings)
    form = ("bitstrings" if counts is None else "counts") + (" by setting" if settings else "")
    return pack(form, options.bit_order, bits, bases, counts)


def parse_counts(
    values: Sequence, where: Where, options: Options, source: Source, settings: Sequence | None
) -> np.ndarray:
    """Whole numbers of shots, from counts, or from shares of the shots in all or in a setting."""
    numbers, shots = _as_numbers(values, where, source.shares), options.shots or source.shots
    if not numbers.any():
        raise ValueError("Every count is 0, so there are no shots.")
    broken = abs(numbers - numbers.round()) > 1e-6
    if source.shares or broken.any() or (shots and numbers.sum() == 1):
        row = int(broken.argmax())
        if shots is None:
            cause = f"{where(row)}: {show(values[row])} is not a count of shots."
            advice = "Probabilities give no error bars: supply counts, or the number of shots as"
            raise options.error(cause, advice, "shots")
        numbers = _as_shares(numbers, settings) * min(shots, MAX_CELLS + 1)
        broken = abs(numbers - numbers.round()) > _COUNT_SLACK
        if broken.any():
            row = int(broken.argmax())
            cause = f"is not a whole count. Nor is it a frequency in {shots:,} shots."
            raise ValueError(f"{where(row)}: {show(values[row])} {cause} Supply the raw counts.")
    counts = numbers.round()
    total = int(counts.clip(max=1e30).sum())
    check_cells(total, 1)
    if shots not in (None, total) and (_totals(counts, settings) != shots).any():
        cause = f"The counts add up to {total:,}, not to the {shots:,} shots stated."
        raise options.error(cause, "If none are missing, pass", "shots", total)
    return counts.astype(np.int64)


def _as_shares(numbers: np.ndarray, settings: Sequence | None) -> np.ndarray:
    """Fractions or percentages, of all the shots or of each setting's, as fractions."""
    for totals in (numbers.sum(), _totals(numbers, settings)):
        for whole in (1, 100):
            if np.allclose(totals, whole, rtol=_SUM_SLACK):
                return numbers / whole
    raise ValueError(f"The values add up to {numbers.sum():g}: they are neither counts nor shares.")


def _totals(numbers: np.ndarray, settings: Sequence | None) -> np.ndarray:
    """The sum for each setting."""
    return np.bincount(np.unique_inverse(settings or [0] * len(numbers)).inverse_indices, numbers)


def _as_numbers(values: Sequence, where: Where, are_shares: bool) -> np.ndarray:
    def convert(value: str) -> float:
        try:
            return np.nan if type(value) in (bool, np.bool_) else float(value)
        except (TypeError, ValueError, OverflowError):
            return np.nan

    numbers = np.fromiter(map(convert, values), float, len(values))
    valid = (numbers >= 0) & (numbers < np.inf)
    if not valid.all():
        row = int(valid.argmin())
        rule = "which is a number of at least 0, in plain digits"
        raise ValueError(f"{where(row)}: {show(values[row])} is not a count, {rule}.")
    text = as_lines(values)
    dotted = "." in text and not are_shares and _THOUSANDS.search(text)
    if dotted:
        row = text.count("\n", 0, dotted.start())
        cause = f"the point in {show(values[row])} may mark decimals or thousands."
        raise ValueError(f"{where(row)}: {cause} Write counts in plain digits.")
    return numbers
