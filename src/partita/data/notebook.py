"""Tables for notebooks."""

import numbers
from collections.abc import Iterable
from html import escape


def html_table(
    headings: Iterable[object], rows: Iterable[Iterable[object]], caption: str = ""
) -> str:
    """Everything is escaped. Numbers get six digits and stand to the right; None is blank."""
    head = "".join(f'<th style="text-align:left">{escape(str(name))}</th>' for name in headings)
    body = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in rows)
    title = f'<caption style="caption-side:top;text-align:left">{escape(caption)}</caption>'
    # The classes stop Jupyter from typesetting what lies between two dollar signs.
    return (
        f'<table class="tex2jax_ignore mathjax_ignore">{title * bool(caption)}'
        f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    )


def _cell(value: object) -> str:
    if isinstance(value, numbers.Real):
        text = str(value) if isinstance(value, numbers.Integral) else f"{float(value):.6g}"
        return f'<td style="text-align:right">{text}</td>'
    return f'<td style="text-align:left">{escape("" if value is None else str(value))}</td>'
