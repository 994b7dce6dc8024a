"""A report as a workbook: a sheet for each section, with real numbers and native charts."""

import math
import re
import textwrap
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from polars_chibin.errors import require_extra
from polars_chibin.views.display import Style, printable
from polars_chibin.views.figures import GREY, Columns, Curves, HeatMap, Panel, ink_on
from polars_chibin.views.report.document import Block, Column, Document, Light, Section, Table

_DATA = "Chart data"
_CHART_ROWS, _ROW_PIXELS, _ROW_POINTS = 19, 20, 15
_NARROWEST, _WIDEST, _PARAGRAPH = 11, 48, 120  # characters
_LONGEST_NAME, _MOST_SERIES = 31, 255  # that Excel allows a sheet, and a chart


def write(path: Path, document: Document) -> None:
    with require_extra("xlsxwriter", "excel").Workbook(path) as book:
        writer = _Writer(book, document)
        for sheet, section in zip(writer.sheets, document.sections, strict=True):
            writer.section(sheet, section)


class _Writer:
    def __init__(self, book: Any, document: Document) -> None:
        book.set_properties({"title": document.title})
        self.book = book
        self.format = cache(lambda **style: book.add_format({"valign": "top", **style}))
        self.sheets = [book.add_worksheet(name) for name in _sheet_names(document.sections)]
        self.data, self.data_row = book.add_worksheet(_DATA), 0
        self.data.set_column(0, 0, _WIDEST)

    def section(self, sheet: Any, section: Section) -> None:
        widths = _widths(section.blocks)
        for place, width in enumerate(widths):
            sheet.set_column(place, place, width)
        sheet.hide_gridlines(2)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        self.cell(sheet, 0, 0, section.title, bold=True, font_size=15)
        row = 2
        for block in section.blocks:
            if isinstance(block, str):
                row = self.paragraph(sheet, row, block, widths)
            elif isinstance(block, Table):
                row = self.table(sheet, row, block, widths)
            elif isinstance(block, HeatMap):
                row = self.heat_map(sheet, row, block)
            else:
                for chart in self.charts(block):
                    chart.set_size({"width": 820, "height": _CHART_ROWS * _ROW_PIXELS - 4})
                    sheet.insert_chart(row, 0, chart, {"description": printable(block.title)})
                    row += _CHART_ROWS
            row += 1

    def cell(self, sheet: Any, row: int, column: int, value: Any, **style: Any) -> None:
        """Write a number, or text that can never be taken for a formula or a link."""
        form = self.format(**style)
        if not isinstance(value, str):
            if value is not None and math.isfinite(value):
                sheet.write_number(row, column, value, form)
            else:
                sheet.write_blank(row, column, None, form)
        elif value.startswith("<r>"):  # xlsxwriter would pass it on as its own markup
            sheet.write_rich_string(row, column, "<", "r", printable(value[2:]), form)
        else:
            sheet.write_string(row, column, value and printable(value), form)

    def paragraph(self, sheet: Any, row: int, text: str, widths: Sequence[int]) -> int:
        last = max(int(np.cumsum(widths).searchsorted(_PARAGRAPH)), 1)
        sheet.merge_range(row, 0, row, last, "", self.format())
        self.cell(sheet, row, 0, text, text_wrap=True)
        sheet.set_row(row, _height(text, _PARAGRAPH))
        return row + 1

    def table(self, sheet: Any, row: int, table: Table, widths: Sequence[int]) -> int:
        if table.title:
            self.cell(sheet, row, 0, table.title, bold=True)
            row += 1
        columns = _apart(table)
        rows = [[each.title for each in columns], *zip(*(c.cells for c in columns), strict=True)]
        for number, cells in enumerate(rows):
            heights = [_ROW_POINTS]
            for place, (column, cell) in enumerate(zip(columns, cells, strict=True)):
                wraps = not _spills(columns, place)
                style: dict[str, Any] = {"text_wrap": wraps, "align": "left"}
                style["indent"] = int(place > 0 and not column.style)
                if column.style:
                    style |= {"align": "right", "num_format": _number_format(column.style)}
                if number == 0:
                    style |= {"bold": True, "bg_color": "#f3f5f7", "bottom": 1}
                elif table.total and number == len(rows) - 1:
                    style |= {"bold": True, "top": 1}
                if isinstance(cell, Light):
                    (ink, fill), cell = cell.level.colours, cell.level.word
                    style |= {"bold": True, "font_color": ink, "bg_color": fill}
                if wraps and isinstance(cell, str):
                    heights.append(_height(cell, widths[place]))
                self.cell(sheet, row + number, place, cell, **style)
            sheet.set_row(row + number, max(heights))
        return row + len(rows)

    def heat_map(self, sheet: Any, row: int, figure: HeatMap) -> int:
        self.cell(sheet, row, 0, figure.title, bold=True)
        self.cell(sheet, row + 1, 1, figure.axes[1], bold=True)
        self.cell(sheet, row + 2, 0, figure.axes[0], bold=True, text_wrap=True)
        for place, label in enumerate(figure.labels[1], 1):
            self.cell(sheet, row + 2, place, label, text_wrap=True, align="center")
        for down, (label, bins) in enumerate(
            zip(figure.labels[0], figure.bins, strict=True), row + 3
        ):
            self.cell(sheet, down, 0, label, text_wrap=True)
            for place, index in enumerate(bins, 1):
                fill, shown = figure.colours[index], f'0": {figure.values[index]}"'
                style = {"bg_color": fill, "font_color": ink_on(fill), "num_format": shown}
                self.cell(sheet, down, place, index, align="center", **style)
        return row + 3 + len(figure.bins)

    def charts(self, figure: Columns | Curves) -> list[Any]:
        if isinstance(figure, Curves):
            return [self.curves(figure)]
        if figure.axis and figure.lines and figure.bars and len(figure.bars.series) > 1:
            # Every bin's line over every bin's bar could not be read.
            return [*map(self.columns, (figure._replace(bars=None), figure._replace(lines=None)))]
        return [self.columns(figure)]

    def columns(self, figure: Columns) -> Any:
        several = figure.axis is not None and len(set(figure.runs)) > 1
        pairs = zip(figure.runs, figure.labels, strict=True)
        names = [f"{run} {label}" if several else label for run, label in pairs]
        title, labels = self.text(figure.title, bold=True), self.series("", names)["values"]
        charts: list[Any] = []
        entries = []
        for panel, kind in ((figure.bars, "column"), (figure.lines, "line")):
            if panel is None:
                continue
            stacking = {"subtype": "stacked"} if panel.stacked else {}
            chart = self.book.add_chart({"type": kind} | stacking)
            for name, values, look in (_lines if kind == "line" else _bars)(figure, panel):
                entries.append(name if name == panel.title else f"{panel.title}: {name}")
                where = {"categories": labels, "y2_axis": bool(charts)}
                chart.add_series(self.series(entries[-1], values) | look | where)
            axis = _axis(panel.title, panel.percent) | {"major_gridlines": {"visible": False}}
            if kind == "line":
                axis |= _span(*panel.limits)
            elif panel.percent and panel.stacked:
                axis["max"] = 1
            (chart.set_y2_axis if charts else chart.set_y_axis)(axis)
            charts.append(chart)
        first, *others = charts
        for chart in others:
            first.combine(chart)
        first.set_x_axis({"label_position": "low"})
        repeated = [place for place, name in enumerate(entries) if name in entries[:place]]
        first.set_legend({"position": "bottom", "delete_series": repeated})
        first.set_title({"name": title, "name_font": {"size": 11}})
        return first

    def curves(self, figure: Curves) -> Any:
        chart = self.book.add_chart({"type": "scatter", "subtype": "straight_with_markers"})
        chart.set_title({"name": self.text(figure.title, bold=True), "name_font": {"size": 11}})
        for each in figure.curves:
            x = {"categories": self.series(figure.x_title, each.x)["values"]}
            chart.add_series(self.series(each.name, each.y) | x | _line(each.colour, each.dotted))
        x, y = np.hstack([[each.x, each.y] for each in figure.curves]).round(9)
        if figure.diagonal:
            equal = self.series("equal", [0, x.max()])
            chart.add_series(equal | {"categories": equal["values"]} | _DASHED)
        start = 0 if figure.x_percent else x.min()
        chart.set_x_axis(_axis(figure.x_title, figure.x_percent) | _span(start, x.max()))
        chart.set_y_axis(_axis(figure.y_title, True) | _span(0, y.max()))
        return chart

    def text(self, text: str, **style: Any) -> list[Any]:
        """Put text among the charts' data. A chart would read some text of its own as a formula."""
        self.cell(self.data, self.data_row, 0, text, **style)
        self.data_row += 1
        return [_DATA, self.data_row - 1, 0]

    def series(self, name: str, values: Any) -> dict[str, Any]:
        row, title = self.data_row, self.text(name)
        for place, value in enumerate(values, 1):
            self.cell(self.data, row, place, value)
        return {"name": title, "values": [_DATA, row, 1, row, len(values)]}


_DASHED = {"line": {"color": GREY, "width": 1, "dash_type": "dash"}, "marker": {"type": "none"}}


def _bars(figure: Columns, panel: Panel) -> Iterator[tuple[str, Any, dict[str, Any]]]:
    pale = 55 if figure.lines else 0  # so that lines of the same colour show
    for each in panel.series:
        fill = {"color": each.colour, "transparency": pale}
        yield each.name, each.values, {"fill": fill, "gap": 40}


def _lines(figure: Columns, panel: Panel) -> Iterator[tuple[str, Any, dict[str, Any]]]:
    """Make a series for each run, since Excel joins all the points of one."""
    labels = {"value": True, "position": "above", "num_format": _number_format(panel.style)}
    runs = figure.runs
    if len(panel.series) * len(set(runs)) >= _MOST_SERIES:
        runs = [""] * len(runs)
    for each, run in product(panel.series, dict.fromkeys(runs)):
        look = _line(each.colour, True) | ({"line": {"none": True}} if run is None else {})
        values = np.where([own == run for own in runs], each.values, np.nan)
        yield each.name, values, look | ({"data_labels": labels} if each.labelled else {})
    if panel.overall is not None:
        yield "all", [panel.overall] * len(figure.labels), _DASHED


def _line(colour: str, dotted: bool) -> dict[str, Any]:
    dot = {"type": "circle", "size": 5, "fill": {"color": colour}, "border": {"color": colour}}
    return {"line": {"color": colour, "width": 1.75}, "marker": dot if dotted else {"type": "none"}}


def _axis(title: str, percent: bool) -> dict[str, Any]:
    grid = {"visible": True, "line": {"color": "#e8ebee"}}
    axis = {"name": title, "name_font": {"bold": False}, "major_gridlines": grid}
    return axis | ({"num_format": "0.0%"} if percent else {})


def _span(low: float, high: float) -> dict[str, float]:
    """Widen an axis to round ends. Excel counts its ticks from the lower one."""
    span = float(high - low) or 1
    power = 10.0 ** math.floor(math.log10(span / 6))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor * 6 >= span)
    first = math.floor(low / step + 1e-9)
    last = max(math.ceil(high / step - 1e-9), first + 1)
    return {"min": first * step, "max": last * step, "major_unit": step}


def _number_format(style: Style) -> str:
    number = "#,##0" + "." * bool(style.decimals) + "0" * style.decimals + "%" * style.percent
    return f'[<{style.floor}]"<{style.floor}";{number}' if style.floor else number


def _apart(table: Table) -> list[Column]:
    """Give a light's number and its word a cell each."""
    columns = []
    for each in table.columns:
        if each.lit and each.style:
            values = [cell and cell.value for cell in each.cells]
            columns += [each._replace(cells=values), Column("light", each.cells)]
        else:
            columns.append(each)
    return columns


def _spills(columns: Sequence[Column], place: int) -> bool:
    """Tell whether text runs on to the right, and need not widen a column that tables share."""
    return place == len(columns) - 1 and not columns[place].style


def _widths(blocks: Sequence[Block]) -> list[int]:
    widths = [_NARROWEST] * math.ceil(_PARAGRAPH / _NARROWEST)
    for table in (block for block in blocks if isinstance(block, Table)):
        for place, column in enumerate(columns := _apart(table)):
            if _spills(columns, place):
                continue
            numbers = (cell for cell in column.cells if column.style and cell is not None)
            texts = [*column.title.split(), *(c for c in column.cells if isinstance(c, str))]
            texts += [column.style.spell(cell) for cell in numbers] if column.style else []
            widths += [_NARROWEST] * (place == len(widths))
            widths[place] = max(widths[place], min(max(map(len, texts), default=0) + 3, _WIDEST))
    return widths


def _height(text: str, width: int) -> int:
    return _ROW_POINTS * max(len(textwrap.wrap(text, width - 2)), 1)


def _sheet_names(sections: Sequence[Section]) -> list[str]:
    """Name sheets as Excel allows. Features are numbered, so that no two names are alike."""
    names, number = [], 0
    for section in sections:
        number += section.is_feature
        name = f"{number} {printable(section.title)}" if section.is_feature else section.title
        name = re.sub(r"[][:*?/\\'\U00010000-\U0010ffff]", "_", name)
        names.append(name[:_LONGEST_NAME])
    return names
