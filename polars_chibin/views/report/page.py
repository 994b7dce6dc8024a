"""A report as one HTML page. Its charts are inline SVG, so it runs and fetches nothing."""

from collections.abc import Mapping
from html import escape
from itertools import groupby
from pathlib import Path
from typing import Any

from polars_chibin.errors import require_extra
from polars_chibin.views import vega
from polars_chibin.views.display import printable
from polars_chibin.views.figures import Curves
from polars_chibin.views.report.document import Block, Column, Document, Level, Light, Table

_STYLE = """
body { font: 14px/1.45 system-ui, Helvetica, Arial, sans-serif; color: #22303c; max-width: 980px;
       margin: 2em auto; padding: 0 1em; }
h1, h2, h3, p, caption, nav { overflow-wrap: anywhere; }
h2 { border-bottom: 2px solid #22303c; margin: 1.6em 0 .5em; }
h2, h2 + p, caption { break-after: avoid; }
p { margin: .6em 0; }
a { color: #1d5f94; text-decoration: none; }
nav a { margin-right: 1.2em; white-space: nowrap; }
.table { overflow-x: auto; }
table { border-collapse: collapse; margin: .7em 0; font-variant-numeric: tabular-nums; }
caption, summary { text-align: left; font-weight: 600; padding: .3em 0; }
th, td { padding: .2em .65em; border-bottom: 1px solid #e3e7ea; text-align: left; }
th { background: #f3f5f7; vertical-align: bottom; }
td { vertical-align: top; }
.long { overflow-wrap: anywhere; min-width: 11em; }
td.number, td.short { white-space: nowrap; }
.number { text-align: right; }
.lit { padding-left: 1.5em; }
.first td { border-top: 2px solid #c3cad0; }
.total td { font-weight: 600; border-top: 1px solid #22303c; }
.light { display: inline-block; width: 5.2em; margin-left: .1em; border-radius: 3px;
         text-align: center; font-weight: 600; font-size: .9em; }
figure { margin: .8em 0; }
figure.half { display: inline-block; width: 49%; vertical-align: bottom; }
svg { max-width: 100%; height: auto; }
tr, figure, .whole { break-inside: avoid; }
* { print-color-adjust: exact; -webkit-print-color-adjust: exact; }
@page { margin: 14mm; @bottom-right { content: counter(page); font: 9px sans-serif; } }
@media print {
  body { font-size: 10px; margin: 0; padding: 0; max-width: none; }
  nav, details { display: none; }
  .table { overflow: visible; }
  .feature svg { max-height: 70mm; }
  td, th { padding: .1em .6em; }
}
"""
_LIGHTS = "".join(
    ".{} {{ color: {}; background: {}; }}\n".format(each.name.lower(), *each.colours)
    for each in Level
)
_SHORT_TEXT, _SHORT_TABLE = 20, 30  # characters that stay on one line, and rows on one page


def write(path: Path, document: Document) -> None:
    sections, title = document.sections, _text(document.title)
    links = {each.title: f"#s{place}" for place, each in enumerate(sections) if each.is_feature}
    contents = " ".join(
        f'<a href="#s{place}">{_text(each.title)}</a>'
        for place, each in enumerate(sections)
        if not each.is_feature
    )
    parts = [
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title}</title><style>{_STYLE}{_LIGHTS}</style></head>",
        f"<body><h1>{title}</h1><nav>{contents}</nav>",
    ]
    for place, section in enumerate(sections):
        kind = ' class="feature"' * section.is_feature
        parts.append(f'<section id="s{place}"{kind}><h2>{_text(section.title)}</h2>')
        parts += [*(_block(block, links) for block in section.blocks), "</section>"]
    path.write_text("\n".join([*parts, "</body></html>\n"]), encoding="utf-8")


def _block(block: Block, links: Mapping[str, str]) -> str:
    if isinstance(block, str):
        return f"<p>{_text(block)}</p>"
    if isinstance(block, Table):
        return _table(block, links)
    svg = require_extra("vl_convert", "plot").vegalite_to_svg(vega.spec_of(block))
    kind = ' class="half"' * isinstance(block, Curves)
    return f"<figure{kind}>{svg}</figure>"


def _table(table: Table, links: Mapping[str, str]) -> str:
    head = "".join(f'<th class="{_kind(each)}">{_text(each.title)}</th>' for each in table.columns)
    columns = [
        [f'<td class="{kind}">{_cell(each, cell, links)}</td>' for cell in each.cells]
        for each, kind in zip(table.columns, map(_kind, table.columns), strict=True)
    ]
    pairs = zip(_row_kinds(table), zip(*columns, strict=True), strict=True)
    rows = [f'<tr class="{kind}">{"".join(row)}</tr>' for kind, row in pairs]
    title = _text(table.title) if table.title else ""
    caption = f"<caption>{title}</caption>" if title and not table.folded else ""
    html = (
        f'<div class="table{" whole" * (len(rows) <= _SHORT_TABLE)}"><table>{caption}'
        f"<thead><tr>{head}</tr></thead><tbody>{''.join(rows)}</tbody></table></div>"
    )
    return f"<details><summary>{title}</summary>{html}</details>" if table.folded else html


def _row_kinds(table: Table) -> list[str]:
    """Mark the total, and where the first column repeats, the first row of each of its values."""
    runs = [len(list(run)) for _, run in groupby(table.columns[0].cells)]
    first = "first" if max(runs) > 1 else ""
    kinds = [kind for rows in runs for kind in (first, *[""] * (rows - 1))]
    return [*kinds[:-1], "total"] if table.total else kinds


def _kind(column: Column) -> str:
    if column.lit:
        return "number lit"
    if column.style:
        return "number"
    return "long" if any(len(cell or "") > _SHORT_TEXT for cell in column.cells) else "short"


def _cell(column: Column, cell: Any, links: Mapping[str, str]) -> str:
    if isinstance(cell, Light):
        light = f'<span class="light {cell.level.name.lower()}">{cell.level.word}</span>'
        return f"{_cell(column, cell.value, links)} {light}"
    if cell is None or cell == "":
        return ""
    if column.style:
        return escape(column.style.spell(cell))
    linked = column.title == "feature" and cell in links
    return f'<a href="{links[cell]}">{_text(cell)}</a>' if linked else _text(cell)


def _text(text: str) -> str:
    return escape(printable(text))
