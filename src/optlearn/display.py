"""What a notebook shows of an object. It takes its colours from the notebook, light or dark."""

import html
from collections.abc import Iterable, Sequence

_MOST_ROWS = 48
_CELL = 'style="text-align:left;vertical-align:top;padding:.3em .6em"'


def card(title: str, sentences: Iterable[str] = (), rows: Sequence[Sequence[object]] = ()) -> str:
    """A title, some sentences, and a table whose first row is its headings."""
    parts = [f"<strong>{html.escape(title)}</strong>"]
    parts += [f'<p style="margin:.3em 0">{html.escape(sentence)}</p>' for sentence in sentences]
    if len(rows) > 1:
        body = "".join(_row("td", row) for row in rows[1 : _MOST_ROWS + 1])
        parts.append(f"<table><thead>{_row('th', rows[0])}</thead><tbody>{body}</tbody></table>")
        if (hidden := len(rows) - 1 - _MOST_ROWS) > 0:
            parts.append(f"<p>and {hidden:,} more</p>")
    # These classes keep MathJax from reading a level's dollar signs as a formula.
    frame = 'class="tex2jax_ignore mathjax_ignore" style="border-left:3px solid #0072b2;padding-left:1em"'
    return f"<div {frame}>{''.join(parts)}</div>"


def _row(tag: str, cells: Sequence[object]) -> str:
    return f"<tr>{''.join(f'<{tag} {_CELL}>{html.escape(str(cell))}</{tag}>' for cell in cells)}</tr>"
