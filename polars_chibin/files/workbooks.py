"""Reading a workbook, in which each cell has a type of its own."""

import logging
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from polars_chibin.errors import ChibinError, listing, require_extra
from polars_chibin.files import layout
from polars_chibin.files.options import FileError, FileOptions

_DAY = r"^\d{4}-\d\d-\d\d "  # how a date begins in a column that also has text


def read_sheet(
    source: Path, wanted: Collection[str], options: FileOptions
) -> tuple[pl.DataFrame, list[str]]:
    """Give the table, and those of its text columns that have numbers with decimals."""
    sheet, place, top = _find_table(source, wanted, options)
    has_header = layout.has_header(top, wanted, options, source)

    def read(dtypes: str | None) -> pl.DataFrame:
        return pl.read_excel(
            source,
            sheet_name=sheet,
            has_header=has_header,
            read_options={"header_row": place if has_header else None, "dtypes": dtypes},
            drop_empty_rows=False,
            infer_schema_length=None,
            drop_empty_cols=False,
            raise_if_empty=False,
        )

    table = _with_words(read(None), read, options["null"])
    table, places = _with_fractions(table, read, options.get("decimal") or ".")
    table = pl.DataFrame([_without_midnight(column) for column in table])
    if table.width and not options.get("keep_empty_records"):
        table = table.filter(pl.any_horizontal(pl.all().is_not_null()))
    if table.is_empty():
        raise ChibinError(f"{source} has a header but no rows")
    layout.check_last_row(table.row(-1), source)
    names = _names(table, top[0], options["names"], source)
    table = pl.DataFrame([table.to_series(place).alias(name) for place, name in names.items()])
    return table, [names[place] for place in places]


def _find_table(
    source: Path, wanted: Collection[str], options: FileOptions
) -> tuple[str, int, list[Any]]:
    """Give the sheet, the row at which its table starts, and the first rows from there as text."""
    logging.getLogger("fastexcel").setLevel(logging.ERROR)  # it remarks on every empty column
    book, tops = require_extra("fastexcel", "excel").read_excel(source), {}
    name = options.get("sheet")
    for sheet in [layout.match_name(name, book.sheet_names, "sheet")] if name else book.sheet_names:
        top = book.load_sheet(sheet, header_row=None, skip_rows=0, n_rows=200, dtypes="string")
        rows = top.to_polars().fill_null("").rows()
        if (place := layout.find_header(rows, wanted)) is not None:
            tops[sheet] = (0, rows) if options["names"] else (place, rows[place:])
    sheets = [s for s in tops if layout.has_any_name(tops[s][1][0], wanted)] or list(tops)
    if len(sheets) != 1:
        problem = f"has the sheets {listing(sheets)}" if sheets else "is empty"
        raise FileError(f"{source} {problem}", "; pass {sheet}" if sheets else "", sheet=[])
    return sheets[0], *tops[sheets[0]]


def _with_words(
    table: pl.DataFrame, read: Callable[[str], pl.DataFrame], nulls: Sequence[str]
) -> pl.DataFrame:
    """Put back words such as None, which the reader drops from a column of numbers or dates."""
    doubted = [column for column in table if column.dtype != pl.String and column.has_nulls()]
    text = read("string") if doubted else table
    lost = (text[column.name].filter(column.is_null()).str.strip_chars() for column in doubted)
    return table.with_columns(
        text[each.name] for each in lost if not each.is_in(["", *nulls]).all()
    )


def _with_fractions(
    table: pl.DataFrame, read: Callable[[str], pl.DataFrame], mark: str
) -> tuple[pl.DataFrame, list[int]]:
    """Spell the numbers among text with all their digits and the file's decimal mark."""
    texts = [column for column in table if column.dtype == pl.String]
    if not (texts := [each for each in texts if each.str.contains(r"^-?(0|\d+\.\d+)$").any()]):
        return table, []
    # Text that looks like a number also gives a float, but only a number gives a Boolean.
    floats, flags, places = read("float"), read("boolean"), []
    for text in texts:
        numbers = floats[text.name].cast(pl.Float64)
        if (own := flags[text.name].is_not_null() & (numbers % 1 != 0)).any():
            spelled = numbers.cast(pl.String).str.replace(".", mark, literal=True)
            table = table.with_columns(spelled.zip_with(own, text))
            places.append(table.get_column_index(text.name))
    return table, places


def _without_midnight(column: pl.Series) -> pl.Series:
    """Let dates among text be dates, unless some have a time."""
    if column.dtype != pl.String:
        return column
    days, midnights = column.str.contains(_DAY), column.str.contains(_DAY + "00:00:00$")
    return column.str.head(10).zip_with(days, column) if days.equals(midnights) else column


def _names(
    table: pl.DataFrame, header: Sequence[str], given: Sequence[str], source: Path
) -> dict[int, str]:
    """Name the columns to keep, by their places."""
    if given:
        return dict(enumerate([*layout.column_names(given, source), *table.columns[len(given) :]]))
    # The table lacks the sheet's empty first columns, and the titles that are dates.
    start = next((header.index(n) - i for i, n in enumerate(table.columns) if n in header), 0)
    titles = _without_midnight(pl.Series([*header[start:], *[""] * table.width]))
    kept = [place for place, column in enumerate(table) if titles[place] or column.count()]
    return dict(zip(kept, layout.column_names([*titles.gather(kept)], source), strict=True))
