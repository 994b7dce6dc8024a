"""Tables as text and as HTML, whole. Users' text stays text in both."""

import re
import unicodedata
from html import escape
from typing import Any

import polars as pl

from polars_chibin.bins.feature import Feature
from polars_chibin.bins.labels import MOST_LEVELS as MOST_LEVELS
from polars_chibin.export.sql import Writer

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_PERCENTAGES = {
    "share",
    "bad_rate",
    "missing_share",
    "fitted_share",
    "explained",
    "predicted",
    "approved_share",
    "approved_bad_rate",
    "unseen_share",
}


def text_table(table: pl.DataFrame) -> str:
    columns = []
    for column in table.get_columns():
        cells = [printable(column.name), *_cells(column)]
        widths = [_width(cell) for cell in cells]
        widest = max(widths)
        pads = [" " * (widest - width) for width in widths]
        right = column.dtype.is_numeric()
        columns.append([p + c if right else c + p for c, p in zip(cells, pads, strict=True)])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def html_table(table: pl.DataFrame, links: dict[str, str] | None = None) -> str:
    """Make a table. `links` turns cells of the first column into links."""
    columns = []
    for place, column in enumerate(table.get_columns()):
        align = "right" if column.dtype.is_numeric() else "left"
        cells = [escape(cell) for cell in _cells(column)]
        if links and place == 0:
            cells = [
                f'<a href="{links[key]}">{c}</a>' for key, c in zip(column, cells, strict=True)
            ]
        head = f'<th style="text-align:{align}">{escape(printable(column.name))}</th>'
        columns.append([head, *(f'<td style="text-align:{align}">{cell}</td>' for cell in cells)])
    head, *body = (f"<tr>{''.join(row)}</tr>" for row in zip(*columns, strict=True))
    return f"<table><thead>{head}</thead><tbody>{''.join(body)}</tbody></table>"


def strength(feature: Feature, form: str, digits: int) -> str:
    """Put a feature's IV or share explained, if it has one, in a form such as ": {}"."""
    if feature.target.gain_name is None:
        return ""
    is_iv, gain = feature.target.gain_name == "iv", feature.gain
    return form.format(f"IV {gain:.{digits}f}" if is_iv else f"{gain:.{digits - 2}%} explained")


def sql_columns(cases: dict[str, str], dialect: str) -> str:
    return ",\n".join(f"{case} AS {Writer(dialect).name(name)}" for name, case in cases.items())


def printable(text: str) -> str:
    """Show what a terminal would swallow or obey."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text) or '""'


def _cells(column: pl.Series) -> list[str]:
    return [_cell(column.name, value) for value in column.to_list()]


def _cell(name: str, value: Any) -> str:
    if value is None or (value == "" and name == "notes"):
        return ""
    if isinstance(value, float):
        return f"{value:.2%}" if name in _PERCENTAGES else f"{value:z.4f}"
    return printable(str(value))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide - sum(map(bool, map(unicodedata.combining, text)))
