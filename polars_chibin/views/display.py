"""Tables as text and as HTML, whole. Users' text stays text in both."""

import math
import re
import textwrap
import unicodedata
from collections.abc import Sequence
from html import escape
from itertools import zip_longest
from typing import Any, NamedTuple

import polars as pl

from polars_chibin.bins import tables
from polars_chibin.bins.feature import Feature
from polars_chibin.bins.labels import MOST_LEVELS as MOST_LEVELS
from polars_chibin.bins.notes import all_notes
from polars_chibin.export.sql import Writer

_LINE, _NARROWEST = 100, 24  # characters in a line, and in a column of text that has to wrap
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_PERCENTAGES = re.compile(
    "(.*_)?(share|bad_rate)|explained(_.*)?|predicted|gini_fall|calibration_gap"
)
_EXACT = ("count", "good", "bad", "events", "points", "lowest", "highest")  # need no idle zeros
_AMOUNTS = re.compile("(.*_)?(mean|std)")  # in the user's own unit, however small


class Style(NamedTuple):
    """How the numbers of a column are spelled."""

    decimals: int
    percent: bool = False
    grouped: bool = True  # in thousands
    floor: float = 0  # a chance below this is not spelled out

    @classmethod
    def of(cls, name: str, values: Sequence[Any]) -> "Style":
        numbers = [value for value in values if value is not None and math.isfinite(value)]
        largest = max(map(abs, numbers), default=0)
        if numbers and all(isinstance(value, int) for value in numbers):
            return cls(0)
        if _PERCENTAGES.fullmatch(name):
            return cls(2, percent=True)
        if name in ("p_value", "calibration_p"):
            return cls(4, floor=1e-4)
        if name in _EXACT:
            for decimals in range(7):
                if all(round(value, decimals) == value for value in numbers):
                    return cls(decimals)
        if _AMOUNTS.fullmatch(name) and 0 < largest < 0.01:
            return cls(3 - math.floor(math.log10(largest)))
        return cls(4 if largest < 100 else 2)

    def spell(self, value: float) -> str:
        if self.floor and value < self.floor:
            return f"<{self.floor}"
        return f"{value:z{',' * self.grouped}.{self.decimals}{'%' if self.percent else 'f'}}"


def text_table(table: pl.DataFrame) -> str:
    """Align a table. Long text wraps in its column, and `notes` go below."""
    notes = []
    if table.columns[-1:] == ["notes"]:
        named = table.filter(pl.col("notes") != "").select(pl.nth(0), "notes").rows()
        notes = [_wrapped(f"{printable(name)}: {printable(note)}") for name, note in named]
        table = table.drop("notes")
    columns = [[printable(name), *cells] for name, cells in _cells(table).items()]
    numeric = [dtype.is_numeric() for dtype in table.dtypes]
    widths = [max(map(_width, cells)) for cells in columns]
    texts = [place for place, dtype in enumerate(table.dtypes) if dtype == pl.String]
    # A wrapped name could not be copied, or searched for.
    texts = [place for place in texts if table.columns[place] != "feature"]
    for place in sorted(texts, key=lambda place: -widths[place]):
        room = max(_LINE - sum(widths) + widths[place] - 2 * (len(widths) - 1), _NARROWEST)
        widths[place] = max(_width(line) for cell in columns[place] for line in _wrap(cell, room))
        columns[place] = ["\n".join(_wrap(cell, room)) for cell in columns[place]]
    lines = [
        "  ".join(map(_pad, line, widths, numeric)).rstrip()
        for row in zip(*columns, strict=True)
        for line in zip_longest(*(cell.split("\n") for cell in row), fillvalue="")
    ]
    return "\n".join([*lines, *[""] * bool(notes), *notes])


def html_table(table: pl.DataFrame) -> str:
    columns = []
    for (name, cells), dtype in zip(_cells(table).items(), table.dtypes, strict=True):
        align = f'style="text-align:{"right" if dtype.is_numeric() else "left"}"'
        head = f"<th {align}>{escape(printable(name))}</th>"
        columns.append([head, *(f"<td {align}>{escape(cell)}</td>" for cell in cells)])
    head, *body = (f"<tr>{''.join(row)}</tr>" for row in zip(*columns, strict=True))
    return f"<table><thead>{head}</thead><tbody>{''.join(body)}</tbody></table>"


def feature_text(feature: Feature) -> str:
    notes = (_wrapped(f"Note: {printable(note)}") for note in all_notes(feature))
    return "\n".join([_title(feature), text_table(with_total(feature)), *notes])


def feature_html(feature: Feature) -> str:
    notes = "".join(f"<p>Note: {escape(printable(note))}</p>" for note in all_notes(feature))
    return f"<p><b>{escape(_title(feature))}</b></p>{html_table(with_total(feature))}{notes}"


def with_total(feature: Feature) -> pl.DataFrame:
    """Make a feature's table, with a last row for all its bins together."""
    table, target = tables.table([feature]).drop("feature"), feature.target
    measures = target.columns(feature.bin_sums.sum(axis=1, keepdims=True), feature.outcome.whole)
    total = {"bin": "total"} | {name: values[0].item() for name, values in measures.items()}
    total |= {name: table[name].sum() for name in ("count", "rows", "share", "iv") if name in table}
    total |= {name: None for name in ("woe", "lift", "ks", "relativity") if name in table}
    return pl.concat([table, pl.DataFrame([total]).fill_nan(None)], how="diagonal_relaxed")


def strength(feature: Feature, form: str, digits: int) -> str:
    """Put a feature's IV or share explained, if it has one, in a form such as ": {}"."""
    if feature.target.gain_name is None:
        return ""
    is_iv, gain = feature.target.gain_name == "iv", feature.gain
    return form.format(f"IV {gain:.{digits}f}" if is_iv else f"{gain:.{digits - 2}%} explained")


def sql_columns(cases: dict[str, str], dialect: str, *, quote_names: bool = True) -> str:
    writer = Writer(dialect, quote_names=quote_names)
    return ",\n".join(f"{case} AS {writer.alias(name)}" for name, case in cases.items())


def printable(text: str) -> str:
    """Show what a terminal would swallow or obey."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text) or '""'


def _title(feature: Feature) -> str:
    return printable(feature.name) + strength(feature, ": {}", 4)


def _cells(table: pl.DataFrame) -> dict[str, list[str]]:
    """Spell each column. Those before the first measure are keys, such as years, and stay plain."""
    cells, measured = {}, False
    for name, values in table.to_dict(as_series=False).items():
        measured |= name in ("count", "psi", "points")
        spell: Any = lambda value: printable(str(value))  # noqa: E731
        if table[name].dtype.is_float() or (measured and table[name].dtype.is_integer()):
            spell = Style.of(name, values)._replace(grouped=measured).spell
        blank = (None, "") if name == "notes" else (None,)
        cells[name] = ["" if value in blank else spell(value) for value in values]
    return cells


def _wrap(text: str, width: int) -> list[str]:
    if len(text) <= width:
        return [text]
    return textwrap.wrap(text, width, subsequent_indent="  ", break_on_hyphens=False) or [""]


def _wrapped(text: str) -> str:
    return "\n".join(_wrap(text, _LINE))


def _pad(text: str, width: int, right: bool) -> str:
    space = " " * (width - _width(text))
    return space + text if right else text + space


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide - sum(map(bool, map(unicodedata.combining, text)))
