"""One summary, shown as text in a terminal and as a table in Jupyter."""

import html
import textwrap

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
