"""The arguments that settle how data are read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from ...common.checks import check_choice, check_count
from ...common.errors import Name, Option, OptionError

T = TypeVar("T")

COLUMN_FORMS = ("bits", "signs", "codes")  # What a column for each qubit holds.
STRING_FORMS = ("binary", "decimal")  # How a whole outcome is written.
FORMS = (*COLUMN_FORMS, *STRING_FORMS, "histogram", "packed")


@dataclass(frozen=True)
class Options:
    """The arguments of ``load_samples``, and whether the caller expects bases, if it knows."""

    bit_order: str = "right"
    num_bits: int | None = None
    shots: int | None = None
    form: str | None = None
    columns: Sequence[str] | None = None
    skip_lines: int | None = None
    key: str | None = None
    pub: int | None = None
    register: str | Sequence[str] | None = None
    index: int | tuple[int, ...] | None = None
    encoding: str | None = None
    expects_bases: bool | None = None

    def __post_init__(self) -> None:
        check_choice("bit_order", self.bit_order, ("right", "left"))
        check_choice("form", self.form or "bits", FORMS)
        for name, least in (("num_bits", 1), ("shots", 1), ("skip_lines", 0), ("pub", 0)):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name), least=least)
        if isinstance(self.columns, str):
            raise ValueError(f"columns must be a list of names, not {self.columns!r}.")

    def allow(self, source: str, *names: str) -> None:
        """Refuse any way of picking data other than ``names``, rather than ignore it."""
        for name in ("form", "columns", "skip_lines", "key", "pub", "register", "index"):
            if name not in names and getattr(self, name) is not None:
                raise OptionError(Option(name), f" does not apply to {source}. Leave it out.")

    def allow_forms(self, source: str, *forms: str) -> None:
        """Refuse any ``form`` other than these, rather than ignore it."""
        if self.form not in (None, *forms):
            raise OptionError(Option("form", self.form), f" does not apply to {source}.")

    def pick(self, option: str, parts: Sequence[T], noun: str) -> T:
        """The part of a result that this option numbers. It may be left out if there is one."""
        given = getattr(self, option)
        for number, part in enumerate(parts):
            if given in (number, (number,)) or (given is None and len(parts) == 1):
                return part
        if not parts:
            raise ValueError(f"The result holds no {noun}.")
        cause = f"The result holds {len(parts)} {noun}, numbered from 0."
        raise self.error(cause, "They may be different experiments: pick one with", option)

    def error(self, cause: str, advice: str, option: str, *values: object) -> OptionError:
        """An error that goes on to suggest values for an option, unless it was given already."""
        if getattr(self, option) is not None:
            return OptionError(cause)
        pieces: list[str | Name] = [f"{cause} {advice} "]
        for value in values or [None]:
            pieces += [Option(option, value), " or "]
        return OptionError(*pieces[:-1], ".")
