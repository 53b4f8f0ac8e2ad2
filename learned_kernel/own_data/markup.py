"""HTML in which a user's text stays text. Everything but `block` escapes what it is given."""

import base64
from collections.abc import Iterable
from html import escape

import pandas as pd

from .._support.html import for_notebook as as_text


def block(*parts: str) -> str:
    return as_text("".join(parts))


def heading(text: str, level: int) -> str:
    return f"<h{level}>{escape(text)}</h{level}>"


def paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def bullets(points: Iterable[str]) -> str:
    return "<ul>" + "".join(f"<li>{escape(point)}</li>" for point in points) + "</ul>"


def cell(value: object) -> str:
    """Raw values keep their digits; `table` is given text for those that should be rounded."""
    if pd.isna(value):
        return ""
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def table(frame: pd.DataFrame, index: bool = True) -> str:
    def cells(tag: str, values: Iterable[object]) -> str:
        return "".join(f"<{tag}>{escape(cell(value))}</{tag}>" for value in values)

    head = cells("th", [frame.index.name] * index + list(frame.columns))
    body = "".join(
        f"<tr>{cells('th', [name] * index)}{cells('td', values)}</tr>"
        for name, *values in frame.itertuples(name=None)
    )
    html = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    return f'<div style="overflow-x:auto">{html}</div>'


def image(png: bytes, description: str) -> str:
    source = "data:image/png;base64," + base64.b64encode(png).decode()
    return f'<img src="{source}" alt="{escape(description)}" style="max-width:100%">'
