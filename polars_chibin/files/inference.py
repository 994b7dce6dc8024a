"""Deciding how a column of text is spelled, from some of its cells. Nothing is guessed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from polars_chibin.errors import ChibinError
from polars_chibin.files.cells import CELL, NON_VALUES
from polars_chibin.files.spellings import (
    MONTH_NAMED,
    SHORT_YEAR,
    YEAR_FIRST,
    YEAR_LAST,
    Clock,
    Flag,
    Moment,
    Nothing,
    Number,
    Spelling,
    Text,
)

_UNIT = r"(\p{Sc}|%)|\d\s(\p{L}+)$"
_FEW_LEVELS = 12


@dataclass(frozen=True)
class Hints:
    """What the user's flags say."""

    decimal: str | None = None
    date_formats: Sequence[str] = ()
    percent: str | None = None
    latest_years: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Column:
    """A column to read, and what is known of it beforehand."""

    name: str
    dtype: pl.DataType | None = None  # as it was fitted, or String if it is declared categorical
    saved: Mapping[str, Any] = field(default_factory=dict)  # how it was spelled at the fit
    levels: Sequence[str] = ()
    is_key: bool = False  # it names groups, where 2024.1 is not 2024.10

    def __post_init__(self) -> None:
        kinds = {"nulls": list, "date": str, "decimal": str, "unit": str, "latest_year": int}
        if any(not isinstance(value, kinds.get(key, object)) for key, value in self.saved.items()):
            raise ChibinError(f"the saved reading of {self.name!r} is damaged")


def candidates(column: Column, cells: pl.Series, hints: Hints) -> list[Spelling]:
    """List the spellings that fit all of `cells`, which are trimmed and not null."""
    if column.dtype == pl.String:
        return [Text()]
    if not column.is_key and (bare := _bare_numbers(column, cells, hints)):
        return bare
    rows = cells.filter(~cells.is_in(NON_VALUES)).alias("cell").value_counts(name="rows")
    if rows.is_empty():
        return [Nothing()]
    dtype, tried = column.dtype, []
    has_digits = rows["cell"].str.contains(r"\d|(?i)^[-+]?inf").any()
    for wanted, offer in (
        (dtype is None or dtype.is_numeric(), _numbers),
        (dtype is None or dtype.is_temporal(), _moments),
    ):
        if wanted and has_digits:
            for rivals in offer(column, rows, hints):
                tried += rivals
                if fitting := [each for each in rivals if _misfits(each, rows).is_empty()]:
                    fractions = all(getattr(each, "dtype", None) == pl.Float64 for each in fitting)
                    return [Text()] if column.is_key and fractions else fitting
    if dtype is None or dtype == pl.Boolean:
        tried.append(Flag())
        if _misfits(Flag(), rows).is_empty():
            return [Flag()]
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
        rivals[0].decimal
        for rivals in found.values()
        if len(rivals) == 1 and isinstance(rivals[0], Number)
    }
    settled = {}
    for name, rivals in found.items():
        if not (example := first_difference(rivals, cells[name])):
            settled[name] = next(
                (r for r in rivals if getattr(r, "decimal", 0) in shown), rivals[0]
            )
            continue
        saved, meant = columns[name].saved, None
        if isinstance(rivals[0], Moment):
            meant, flag = (
                saved.get("date"),
                "--date-format " + " or ".join(f"'{r.saved()['date']}'" for r in rivals),
            )
        else:
            flag = "--decimal . or --decimal ,"
            if len(shown) == 1:
                (meant,) = shown
            elif "decimal" in saved:
                # A file of one column shows no separator that could differ.
                meant = saved["decimal"] if separator in (saved.get("separator"), "") else None
            elif (
                not shown
                and separator in (",", "", None)
                and cells[name].str.contains(r"\.|^0$").all()
            ):
                meant = "."  # the mark of the format, and no cell is a bare number to group beside
        chosen = [r for r in rivals if meant in (getattr(r, "decimal", 0), getattr(r, "date", 0))]
        if not chosen:
            raise ChibinError(
                f"column {name!r} is ambiguous: {example!r} can be read two ways; pass {flag}"
            )
        settled[name] = chosen[0]
    return settled


def first_difference(rivals: Sequence[Spelling], cells: pl.Series) -> str | None:
    """Find a cell to which two spellings give different values."""
    if len(rivals) < 2:
        return None
    first, second = (rival.parse(CELL) for rival in rivals[:2])
    differing = cells.unique(maintain_order=True).to_frame("cell").filter(first != second)
    return differing.item(0, 0) if differing.height else None


def _bare_numbers(column: Column, cells: pl.Series, hints: Hints) -> list[Spelling]:
    """Recognise the usual column quickly, as a file may have thousands of them."""
    if cells.is_empty() or column.saved.get("unit") or not (column.dtype or pl.Int8).is_numeric():
        return []
    if not cells.cast(pl.Int64, strict=False).has_nulls():
        return [Number(mark, pl.Int64()) for mark in hints.decimal or ".,"]
    if hints.decimal == "," or cells.cast(pl.Float64, strict=False).has_nulls():
        return []
    groups_no_digits = cells.str.contains(r"^-?0\.|\.([0-9]{1,2}|[0-9]{4,})$")
    return [Number(".", pl.Float64())] if groups_no_digits.any() else []


def _numbers(column: Column, rows: pl.DataFrame, hints: Hints) -> list[list[Spelling]]:
    """Offer spellings of numbers, narrowest first, each with its rival for the other mark."""
    cells = rows["cell"]
    units = cells.str.extract(_UNIT, 1).fill_null(cells.str.extract(_UNIT, 2)).drop_nulls()
    unit = units.mode().min() if len(units) else ""
    assert isinstance(unit, str)
    if unit.isalpha() and column.dtype is None and len(rows) <= _FEW_LEVELS:
        return []  # "36 months" and "60 months" are as good as levels
    if column.dtype is not None and (cells != "0").any():
        check_unit(column, unit, hints)
    fraction = unit == "%" and (
        hints.percent == "fraction" if hints.percent else column.saved.get("fraction") is True
    )
    offers = []
    for mark in hints.decimal or ".,":
        whole = [Number(mark, dtype, unit, fraction) for dtype in (pl.Int64(), pl.Int128())]
        narrow = (each for each in whole if _misfits(each, rows).is_empty())
        offers.append(next(narrow, Number(mark, pl.Float64(), unit, fraction)))
    return [list(offers)]


def check_unit(column: Column, unit: str, hints: Hints) -> None:
    """Refuse numbers that may be on another scale than those that were fitted."""
    fitted = column.saved.get("unit", "")
    was, now = fitted == "%", unit == "%"
    scale = "fraction" if column.saved.get("fraction") else "points"
    if unit and not now and unit != fitted and (fitted or unit.isalpha()):
        before = f"in {fitted!r}" if fitted else "without a unit"
        raise ChibinError(
            f"column {column.name!r} is in {unit!r} but was fitted {before}; convert it"
        )
    if was and hints.percent not in (None, scale):
        raise ChibinError(f"column {column.name!r} was fitted with --percent {scale}")
    if hints.percent:
        return
    if now and not was:
        raise ChibinError(
            f"column {column.name!r} has percent signs, which it had not when it was fitted; pass "
            "--percent points to read 50% as 50, or --percent fraction to read it as 0.5"
        )
    if was and not now:
        raise ChibinError(
            f"column {column.name!r} was fitted with percent signs, 50% being "
            f"{0.5 if scale == 'fraction' else 50}, and has none here; if its numbers are on that "
            f"scale, pass --percent {scale}"
        )


def _moments(column: Column, rows: pl.DataFrame, hints: Hints) -> list[list[Spelling]]:
    fitted = column.saved.get("date")
    groups = [[date] for date in (*YEAR_FIRST, *MONTH_NAMED)]
    if hints.date_formats:
        groups.insert(0, list(hints.date_formats))
    else:
        # Where day and month were fitted in one order, a file cannot switch to the other.
        order = fitted[:2] if fitted in YEAR_LAST else ""
        groups.append([date for date in YEAR_LAST if date.startswith(order)])
        groups.append([fitted] if fitted else [])
    begun = _begun([date for group in groups for date in group], rows)
    latest = hints.latest_years.get(column.name, column.saved.get("latest_year"))
    offers: list[list[Spelling]] = [
        [_with_clocks(date, rows, latest) for date in group if date in begun] for group in groups
    ]
    return [*offers, [Clock()]] if rows["cell"].str.contains(":").any() else offers


def _begun(dates: Sequence[str], rows: pl.DataFrame) -> list[str]:
    """List the formats whose shape some cell has. That is quicker to check than to parse."""
    starts = rows.select(Moment(date).starts(CELL).any().alias(date) for date in set(dates))
    return [date for date in dates if starts[date][0]]


def _with_clocks(date: str, rows: pl.DataFrame, latest_year: int | None = None) -> Moment:
    """Add the ways to give the time that the cells use."""
    used = []
    for each in [Moment(date)] if "%H" in date or "%I" in date else Moment.each(date):
        left = (
            _misfits(each, rows)
            if each.clocks == ("",) or rows["cell"].str.contains(":").any()
            else rows
        )
        if len(left) < len(rows):
            used.append(each)
        rows = left
    clocks = tuple(each.clocks[0] for each in used if each.zoned == used[0].zoned)
    return Moment(date, clocks or ("",), latest_year)


def _misfits(spelling: Spelling, rows: pl.DataFrame) -> pl.DataFrame:
    return rows.filter(spelling.parse(CELL).is_null())


def _check_text(column: Column, rows: pl.DataFrame, tried: Sequence[Spelling]) -> None:
    """Refuse to call a column text if it was fitted as something else, or mostly is."""
    name = column.name
    odd = min(
        (_misfits(each, rows) for each in tried), key=lambda odd: odd["rows"].sum(), default=rows
    )
    short = {d: len(_misfits(_with_clocks(d, rows), rows)) for d in _begun(SHORT_YEAR, rows)}
    if (fewest := min(short.values(), default=len(rows))) < min(len(odd), len(rows) / 2):
        dates = [date for date in short if short[date] == fewest]
        example = rows.filter(Moment(dates[0]).starts(CELL))["cell"].min()
        raise ChibinError(
            f"column {name!r} has dates with two-digit years, such as {example!r}; pass "
            f"--date-format {' or '.join(map(repr, dates))}, or --categorical {name!r} if they "
            "are not dates"
        )
    fitting = len(rows) - len(odd)
    mostly = fitting >= max(5, len(odd)) or 50 * odd["rows"].sum() <= rows["rows"].sum()
    if column.dtype is None and not mostly:
        return
    cell = odd.sort("rows", "cell", descending=[True, False])["cell"][0]
    if column.dtype is not None:
        problem = f"was fitted as {column.dtype} but has {cell!r}"
        remedy = ", or --date-format" if column.dtype.is_temporal() else ""
    else:
        problem = f"is mostly numbers or dates, spelled one way, but has {cell!r}"
        remedy = f", or pass --categorical {name!r} to bin the column as text"
    raise ChibinError(
        f"column {name!r} {problem}; mend it, or pass --null {cell!r} if it means missing{remedy}"
    )
