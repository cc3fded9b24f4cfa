"""Tables as a fragment of HTML, for notebooks."""

from collections.abc import Sequence
from html import escape

from slbench.report.table import Table


def to_html(tables: Sequence[Table], sentences: Sequence[str]) -> str:
    body = "".join(map(_table, tables)) + "".join(f"<p>{escape(sentence)}</p>" for sentence in sentences)
    # The classes keep MathJax away from a class or a file that has dollar signs in its name.
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def _table(table: Table) -> str:
    def cell(tag: str, position: int, text: str) -> str:
        side = "right" if table.is_numeric(position) else "left"
        return f'<{tag} style="text-align:{side}">{text}</{tag}>'

    def value(row: int, position: int) -> str:
        text = escape(table.text(row, position))
        return f"<b>{text}</b>" if (row, position) in table.bold else text

    shown = table.displayed()
    head = "".join(cell("th", at, escape(table.columns[at].heading)) for at in shown)
    rows = ("".join(cell("td", at, value(row, at)) for at in shown) for row in range(len(table.rows)))
    title = f"<p><b>{escape(table.title)}</b></p>" if table.title else ""
    notes = "".join(f"<p><small>{escape(note)}</small></p>" for note in table.notes)
    return f"{title}<table><tr>{head}</tr>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>{notes}"
