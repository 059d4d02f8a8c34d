"""The arguments that settle how data are read."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass

from ...common.checks import check_choice, check_count


@dataclass(frozen=True, kw_only=True)
class Options:
    """The keyword arguments of ``load_samples``, which describes them."""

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
    encoding: str = "utf-8-sig"

    def __post_init__(self) -> None:
        check_choice("bit_order", self.bit_order, ("right", "left"))
        if self.form is not None:
            check_choice("form", self.form, ("bits", "signs", "codes"))
        for name, least in (("num_bits", 1), ("shots", 1), ("skip_lines", 0), ("pub", 0)):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name), least=least)
        try:
            codecs.lookup(self.encoding)
        except LookupError:
            raise ValueError(
                f"encoding must name a text encoding, not {self.encoding!r}."
            ) from None
        if isinstance(self.columns, str):
            raise ValueError(f"columns must be a list of names, not {self.columns!r}.")

    def allow(self, source: str, *names: str) -> None:
        """Refuse any way of picking data other than ``names``, rather than ignore it."""
        for name in ("form", "columns", "skip_lines", "key", "pub", "register", "index"):
            if name not in names and getattr(self, name) is not None:
                raise ValueError(f"{name}= does not apply to {source}. Leave it out.")
