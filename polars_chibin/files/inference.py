"""Deciding how a column of text is spelled, from some of its cells. Nothing is guessed."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from polars_chibin.errors import ChibinError
from polars_chibin.files import spellings
from polars_chibin.files.cells import CELL, NON_VALUES
from polars_chibin.files.options import FileError, FileOptions
from polars_chibin.files.spellings import Clock, Flag, Moment, Nothing, Number, Spelling, Text

_UNIT = pl.coalesce(CELL.str.extract(r"(\p{Sc}|%)"), CELL.str.extract(r"\d\s(\p{L}+)$"))
_FEW_LEVELS = 12
_MONTH = r"^(\d\d?\.(19|20)\d\d|(19|20)\d\d\.\d\d?)$"  # whose point is no decimal mark


class Column(NamedTuple):
    """A column to read, and what is known of it beforehand."""

    name: str
    dtype: pl.DataType | None = None  # as it was fitted, or String if it is declared categorical
    saved: Mapping[str, Any] = {}  # how it was spelled at the fit
    levels: Sequence[str] = ()
    is_key: bool = False  # it names groups, where 2024.1 is not 2024.10
    has_fractions: bool = False  # a workbook's numbers, which were spelled with a known mark


def candidates(column: Column, cells: pl.Series, options: FileOptions) -> list[Spelling]:
    """List the spellings that fit all of `cells`, which are trimmed and not null."""
    if column.dtype == pl.String:
        return [Text()]
    if column.has_fractions and not options.get("decimal"):
        for cell in cells.filter(cells.str.contains(r"^[-+]?\d+,\d+$")).head(1):
            problem = f"column {column.name!r} has numbers, and text such as {cell!r}"
            raise FileError(problem, "; pass {decimal}", decimal=[".", ","])
        options = options | {"decimal": "."}
    dated = column.dtype is None and _mostly_dates(cells, options["date_format"])
    if not (column.is_key or dated) and (bare := _bare_numbers(column, cells, options)):
        return bare
    rows = cells.filter(~cells.is_in(NON_VALUES)).alias("cell").value_counts(name="rows")
    if rows.is_empty():
        return [Nothing()]
    tried: list[Spelling] = []
    for rivals in _offers(column, rows, options, dated=dated):
        tried += rivals
        if fitting := [each for each in rivals if _misfits(each, rows).is_empty()]:
            fractions = all(getattr(each, "dtype", None) == pl.Float64 for each in fitting)
            return [Text()] if column.is_key and fractions else fitting
    _check_text(column, rows, tried)
    return [Text()]


def settle(
    columns: Mapping[str, Column],
    found: Mapping[str, Sequence[Spelling]],
    cells: Mapping[str, pl.Series],
    separator: str | None,
) -> dict[str, Spelling]:
    """Pick among each column's rival spellings where the file or the fit says which is meant."""
    shown = {
        only.decimal
        for name, (only, *others) in found.items()
        if isinstance(only, Number) and not others and not columns[name].has_fractions
        if not cells[name].str.contains(_MONTH).all()
    }
    settled = {}
    for name, rivals in found.items():
        saved, key = columns[name].saved, "date" if isinstance(rivals[0], Moment) else "decimal"
        meant, example = {saved.get("date", "")} if key == "date" else shown, None
        if len(rivals) > 1:
            differ = rivals[0].parse(CELL) != rivals[1].parse(CELL)
            example = cells[name].to_frame("cell").filter(differ)["cell"].first()
        if key == "decimal" and example and len(shown) != 1:
            if "decimal" in saved:
                # A file of one column shows no separator that could differ.
                meant = {saved["decimal"]} if separator in (saved.get("separator"), "") else set()
            else:  # the mark of the format, if no cell is a bare number to group beside
                is_pointed = cells[name].str.contains(r"\.|^0$").all() and not shown
                meant = {"."} if is_pointed and separator in (",", "", None) else set()
        chosen = [rival for rival in rivals if getattr(rival, key, None) in meant]
        if example and not chosen:
            ways = {"date_format" if key == "date" else key: [getattr(r, key) for r in rivals]}
            problem = f"column {name!r} is ambiguous: {example!r} can be read two ways"
            raise FileError(problem, f"; pass {{{next(iter(ways))}}}", **ways)
        settled[name] = (chosen or rivals)[0]
    return settled


def _bare_numbers(column: Column, cells: pl.Series, options: FileOptions) -> list[Spelling]:
    """Recognise the usual column quickly, as a file may have thousands of them."""
    if cells.is_empty() or column.saved.get("unit") or not (column.dtype or pl.Int8).is_numeric():
        return []
    if not cells.cast(pl.Int64, strict=False).has_nulls():
        return [Number(mark, pl.Int64()) for mark in options.get("decimal") or ".,"]
    if options.get("decimal") == "," or cells.cast(pl.Float64, strict=False).has_nulls():
        return []
    groups_no_digits = cells.str.contains(r"^-?0\.|\.([0-9]{1,2}|[0-9]{4,})$")
    return [Number(".", pl.Float64())] if groups_no_digits.any() else []


def _mostly_dates(cells: pl.Series, dates: Sequence[str]) -> bool:
    """Tell whether cells fit the formats that were given, which then come before numbers."""
    rows, dates = cells.to_frame("cell"), [date for date in dates if "%m" in date]
    if not (dates := dates and _begun(dates, rows)):
        return False
    fits = pl.any_horizontal(Moment(date).parse(CELL).is_not_null() for date in dates)
    return bool((rows.unique().select(fits.mean()).item() or 0) > 0.5)


def _offers(
    column: Column, rows: pl.DataFrame, options: FileOptions, *, dated: bool
) -> Iterator[list[Spelling]]:
    """Offer groups of rival spellings, likeliest first."""
    dtype, has_digits = column.dtype, rows["cell"].str.contains(r"\d|(?i)^[-+]?inf").any()
    if has_digits and not dated and (dtype is None or dtype.is_numeric()):
        yield list(_numbers(column, rows, options))
    if has_digits and (dtype is None or dtype.is_temporal()):
        yield from _moments(column, rows, options)
        yield [Clock()] if rows["cell"].str.contains(":").any() else []
    if dtype is None or dtype == pl.Boolean:
        yield [Flag()]


def _numbers(column: Column, rows: pl.DataFrame, options: FileOptions) -> Iterator[Spelling]:
    """Offer the narrowest spelling of numbers for each decimal mark."""
    unit = rows.select(_UNIT.drop_nulls().mode().min()).item() or ""
    if unit.isalpha() and column.dtype is None and len(rows) <= _FEW_LEVELS:
        return  # "36 months" and "60 months" are as good as levels
    if unit.isalpha() and 2 * rows.select(_UNIT.is_not_null().mean()).item() < 1:
        unit = ""  # so that the few cells with a word are the odd ones
    percent = options.get("percent") or ("fraction" if column.saved.get("fraction") else None)
    fraction = unit == "%" and percent == "fraction"
    for mark in options.get("decimal") or ".,":
        whole = [Number(mark, dtype, unit, fraction) for dtype in (pl.Int64(), pl.Int128())]
        narrow = (each for each in whole if _misfits(each, rows).is_empty())
        yield next(narrow, Number(mark, pl.Float64(), unit, fraction))


def scale(column: Column, unit: str, options: FileOptions) -> float | None:
    """Find the factor that puts numbers on the fitted scale, if they need one, or refuse."""
    fitted, percent = column.saved.get("unit", ""), options.get("percent")
    was, now, this = fitted == "%", unit == "%", f"column {column.name!r}"
    own, half = ("fraction", 0.5) if column.saved.get("fraction") else ("points", 50)
    if unit and not now and unit != fitted and (fitted or unit.isalpha()):
        before = f"in {fitted!r}" if fitted else "without a unit"
        raise ChibinError(f"{this} is in {unit!r} but was fitted {before}; convert it")
    if was and now and percent not in (None, own):
        raise FileError(this, " was fitted with {percent}", percent=[own])
    if was != now and not percent:
        problem = f"{this} has percent signs, and the bins record none; if 50% was fitted as 0.5"
        if was:
            problem = f"{this} was fitted with percent signs, 50% being {half}, and has none here; "
            problem += "if 50% is held here as 0.5, as in a workbook's cell that shows 50%,"
        raise FileError(problem, " or as 50, pass {percent}", percent=["fraction", "points"])
    return half / (0.5 if percent == "fraction" else 50) if was and not now else None


def _moments(column: Column, rows: pl.DataFrame, options: FileOptions) -> list[list[Spelling]]:
    fitted = column.saved.get("date")
    groups = [[date] for date in (*spellings.YEAR_FIRST, *spellings.MONTH_NAMED)]
    if options["date_format"]:
        groups.insert(0, list(options["date_format"]))
    else:
        # Where day and month were fitted in one order, a file cannot switch to the other.
        order = fitted[:2] if fitted in spellings.YEAR_LAST else ""
        groups.append([date for date in spellings.YEAR_LAST if date.startswith(order)])
        groups.append([fitted] if fitted else [])
    begun = _begun([date for group in groups for date in group], rows)
    latest = options["latest_year"].get(column.name, column.saved.get("latest_year"))
    return [[_with_clocks(d, rows, latest) for d in group if d in begun] for group in groups]


def _begun(dates: Iterable[str], rows: pl.DataFrame) -> list[str]:
    """List the formats whose shape some cell has. That is quicker to check than to parse."""
    starts = rows.select(**{date: Moment(date).starts(CELL).any() for date in dates})
    return [column.name for column in starts.get_columns() if column[0]]


def _with_clocks(date: str, rows: pl.DataFrame, latest_year: int | None = None) -> Moment:
    """Add the ways to give the time that the cells use."""
    used, has_clocks = [], not Moment(date).has_time() and rows["cell"].str.contains(":").any()
    for clock in (*spellings.CLOCKS, *spellings.ZONED_CLOCKS) if has_clocks else ():
        if len(left := _misfits(Moment(date, (clock,)), rows)) < len(rows):
            used.append(clock)
        rows = left
    clocks = tuple(c for c in used if (c in spellings.CLOCKS) == (used[0] in spellings.CLOCKS))
    return Moment(date, clocks or ("",), latest_year)


def _misfits(spelling: Spelling, rows: pl.DataFrame) -> pl.DataFrame:
    return rows.filter(spelling.parse(CELL).is_null())


def _check_text(column: Column, rows: pl.DataFrame, tried: Sequence[Spelling]) -> None:
    """Refuse to call a column text if it was fitted as something else, or mostly is."""
    name, two_digit = column.name, _begun(spellings.SHORT_YEAR, rows)
    odd = min((_misfits(s, rows) for s in tried), key=lambda odd: odd["rows"].sum(), default=rows)
    short = {date: len(_misfits(_with_clocks(date, rows), rows)) for date in two_digit}
    if (fewest := min(short.values(), default=len(rows))) < min(len(odd), len(rows) / 2):
        dates = [date for date in short if short[date] == fewest]
        example = rows.filter(Moment(dates[0]).starts(CELL))["cell"].min()
        problem = f"column {name!r} has dates with two-digit years, such as {example!r}"
        remedy = "; pass {date_format}, or {categorical} if they are not dates"
        raise FileError(problem, remedy, date_format=dates, categorical=[name])
    fitting = len(rows) - len(odd)
    mostly = fitting >= max(5, len(odd)) or 50 * odd["rows"].sum() <= rows["rows"].sum()
    if column.dtype is None and not mostly:
        return
    cell = odd.sort("rows", "cell", descending=[True, False])["cell"][0]
    problem = f"column {name!r} was fitted as {column.dtype} but has {cell!r}"
    remedy = "; mend it, or pass {null} if it means missing"
    if column.dtype is None:
        problem = f"column {name!r} is mostly numbers or dates, spelled one way, but has {cell!r}"
        remedy += ", or pass {categorical} to bin the column as text"
    elif column.dtype.is_temporal():
        remedy += ", or {date_format}"
    raise FileError(problem, remedy, null=[cell], categorical=[name], date_format=[])
