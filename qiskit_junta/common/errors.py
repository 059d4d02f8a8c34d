"""Errors that carry the names of the options and functions that they mention."""

import json
from dataclasses import dataclass


@dataclass(frozen=True)
class Name:
    """An argument or a public function that a message names, such as ``max_work``."""

    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Option(Name):
    """A keyword that a message asks for, with its value if there is one to suggest."""

    value: object = None

    def __str__(self) -> str:
        return f"{self.name}={'' if self.value is None else json.dumps(self.value)}"


class OptionError(ValueError):
    """A ``ValueError`` in pieces, so that the command line can spell each name in its own way.

    >>> print(OptionError("Pass ", Option("form", "bits"), ", or use ", Name("load_shadow"), "."))
    Pass form="bits", or use load_shadow.
    """

    def __init__(self, *pieces: str | Name) -> None:
        super().__init__(*pieces)

    def __str__(self) -> str:
        return "".join(map(str, self.args))


def prefixed(prefix: str, error: ValueError) -> OptionError:
    """The same error with text in front, such as the file that it is about."""
    pieces = error.args if isinstance(error, OptionError) else (str(error),)
    return OptionError(prefix, *pieces)
