"""One summary, shown as text in a terminal and as a table in Jupyter."""

import html
import textwrap
from collections.abc import Iterable

Rows = list[tuple[str, str]]


class Summarised:
    """Gives a result its ``repr`` and its HTML, from ``summary``."""

    def summary(self) -> tuple[str, Rows]:
        """A headline, and ``(title, text)`` rows. A text may have several lines."""
        raise NotImplementedError

    def __repr__(self) -> str:
        headline, rows = self.summary()
        width, lines = max((len(title) for title, _ in rows), default=0), [headline]
        for title, text in rows:
            for line in text.splitlines():
                for piece in textwrap.wrap(line, 96 - width, break_on_hyphens=False):
                    lines.append(f"  {title:<{width}}  {piece}")
                    title = ""
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        headline, rows = self.summary()
        style = 'style="text-align:left;vertical-align:top;white-space:pre-wrap"'
        body = "".join(
            f"<tr><th {style}>{html.escape(title)}</th><td {style}>{html.escape(text)}</td></tr>"
            for title, text in rows
        )
        # The classes keep MathJax from reading a user's dollar signs as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><strong>{html.escape(headline)}</strong>'
            f"<table>{body}</table></div>"
        )


def counted(count: int, noun: str) -> str:
    """A number with its noun.

    >>> counted(1, "qubit"), counted(1200, "shot")
    ('1 qubit', '1,200 shots')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def and_more(shown: Iterable[str], total: int) -> list[str]:
    """The entries that are shown of a longer list, and then how many are not.

    >>> and_more(["a", "b"], 5)
    ['a', 'b', '... and 3 more']
    """
    entries = list(shown)
    hidden = total - len(entries)
    return [*entries, f"... and {hidden:,} more"] if hidden > 0 else entries
