"""The ways in which a column of text can spell its values."""

import re
from dataclasses import dataclass

import polars as pl

_GROUPING = " '\u2019\u00a0\u202f"
CLOCKS = (" %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p", "")
ZONED_CLOCKS = (" %H:%M:%S%.f%#z", " %H:%M%#z", " %H:%M:%S%.f %#z")
_SHAPES = {"Y": r"\d{4}", "y": r"\d\d", "m": r"\d\d?", "d": r"\d\d?", "b": r"\w{3}", "B": r"\w+"}

YEAR_FIRST = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y-%m")
MONTH_NAMED = ("%d %B %Y", "%d-%b-%Y", "%d%b%Y", "%B %d, %Y", "%B %d %Y", "%b-%Y", "%B %Y")
YEAR_LAST = ("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y")
# These are never chosen unasked, as any two digits could be the year.
SHORT_YEAR = (
    *(date.replace("%Y", "%y") for date in (*YEAR_LAST, *MONTH_NAMED, *YEAR_FIRST[:3])),
    *("%m.%d.%y", "%d/%b/%y", "%d.%b.%y", "%y-%b-%d"),
)


@dataclass(frozen=True)
class Spelling:
    def parse(self, cells: pl.Expr) -> pl.Expr:
        """Read trimmed cells; one that is not spelled this way gives null."""
        return cells

    def plain_type(self) -> pl.DataType | None:
        """Give the type, if any, as which polars reads undecorated cells the same way."""
        return None


class Nothing(Spelling):
    def parse(self, cells: pl.Expr) -> pl.Expr:
        return pl.when(cells.is_null()).then(pl.lit(None))


class Text(Spelling):
    """Levels."""


class Flag(Spelling):
    def parse(self, cells: pl.Expr) -> pl.Expr:
        return cells.str.to_lowercase().replace_strict({"true": True, "false": False}, default=None)


@dataclass(frozen=True)
class Number(Spelling):
    """Digits that may be grouped, with a sign before, after or as brackets, and one unit."""

    decimal: str
    dtype: pl.DataType
    unit: str = ""
    fraction: bool = False  # 83.7% is 0.837

    def parse(self, cells: pl.Expr) -> pl.Expr:
        group, mark = f"[{_GROUPING}{',' if self.decimal == '.' else '.'}]", re.escape(self.decimal)
        digits = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{2,3}})*{group}[0-9]{{3}})"
        if self.dtype.is_float():
            digits = rf"(?:(?:{digits}(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:e[-+]?[0-9]+)?|inf(inity)?)"
        bare = cells.str.replace(rf"\s*{re.escape(self.unit)}\s*", "") if self.unit else cells
        bare = bare.str.replace("\u2212", "-").str.replace(r"^\((.+)\)$|^(.+)-$", "-${1}${2}")
        plain = bare.str.replace_all(group, "").str.replace(",", ".", literal=True)
        fits = bare.str.contains(rf"(?i)^[-+]?{digits}$")
        if self.unit == "%" or self.unit.isalpha():  # beside 50% or 45 k, 0.5 could mean either
            fits &= cells.str.contains(f"{self.unit}|^0$")
        if self.fraction:  # moving the point is exact, where dividing is not
            return pl.when(fits).then((plain + "e-2").cast(pl.Float64, strict=False))
        return pl.when(fits).then(plain.cast(self.dtype, strict=False))

    def plain_type(self) -> pl.DataType | None:
        return None if self.unit or (self.decimal == "," and self.dtype.is_float()) else self.dtype


@dataclass(frozen=True)
class Moment(Spelling):
    """A date, with any of some ways to give the time after it."""

    date: str
    clocks: tuple[str, ...] = ("",)
    latest_year: int | None = None  # a two-digit year is in the hundred years that end with it

    def starts(self, cells: pl.Expr) -> pl.Expr:
        """Check the number of digits; by itself, the parser would take 24 for the year 24."""
        parts = re.split("(%.)", self.date)
        shape = "".join(_SHAPES.get(p[1:], ".+") if p[:1] == "%" else re.escape(p) for p in parts)
        if re.search("%[Yymd]%[Yymd]", self.date):  # only their widths tell these apart
            shape = shape.replace(r"\d\d?", r"\d\d")
        return cells.str.contains(rf"^{shape}($|[T ])")

    def lacks_century(self) -> bool:
        return bool(re.search("%[yDx]", self.date))

    def has_time(self) -> bool:
        return bool(re.search("%[-_0]?[HIklTRrXcs+]", self.date))

    def parse(self, cells: pl.Expr) -> pl.Expr:
        text: pl.Expr = pl.when(self.starts(cells)).then(cells)
        moments = text.str.to_date(self.date, strict=False)
        if self.clocks != ("",) or self.has_time():
            zone = "UTC" if self.clocks[0] in ZONED_CLOCKS else None
            read = text.str.replace(r"(\d)T(\d)", "${1} ${2}").str.to_datetime
            forms = (self.date + clock for clock in self.clocks)
            tries = (read(form, time_unit="us", time_zone=zone, strict=False) for form in forms)
            moments = pl.coalesce(tries)
        if self.latest_year is None or not self.lacks_century():
            return moments
        centuries = (self.latest_year - moments.dt.year()) // 100
        return moments.dt.offset_by(pl.format("{}y", 100 * centuries))

    def plain_type(self) -> pl.DataType | None:
        return pl.Date() if (self.date, self.clocks) == (YEAR_FIRST[0], ("",)) else None


class Clock(Spelling):
    """A time of day."""

    def parse(self, cells: pl.Expr) -> pl.Expr:
        return pl.coalesce(cells.str.to_time(clock.strip(), strict=False) for clock in CLOCKS[:-1])
