"""Typed columns from text. Their spellings are settled before any job reads the rows."""

import datetime as dt
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from polars_chibin.api.binning import Binning
from polars_chibin.api.scorecard import Scorecard
from polars_chibin.errors import ChibinError, require_choice, require_names
from polars_chibin.export.writing import FilePath
from polars_chibin.files import formats, inference
from polars_chibin.files.cells import CELL, NON_VALUES, NULLS, SPACES, by_distinct, tidier
from polars_chibin.files.layout import match_name
from polars_chibin.files.options import FileError, FileOptions, several
from polars_chibin.files.spellings import Moment, Nothing, Number, Spelling, Text
from polars_chibin.scan.frames import expression

_FIRST_ROWS = 2000


def scan_file(
    path: FilePath | Sequence[FilePath],
    *,
    like: Binning | Scorecard | None = None,
    columns: Sequence[str] | None = None,
    categorical: Sequence[str] = (),
    **options: Unpack[FileOptions],
) -> pl.LazyFrame:
    """Read a file, a pattern or a list of them as the command line does, guessing nothing.

    Where text could mean two things, a `ChibinError` at once names the option that settles it.
    Features are read as `like` fitted them, and other columns converted unless `columns` leaves
    them out. Codes that are named `categorical` stay text.
    """
    bins = like.bins if isinstance(like, Scorecard) else like
    options.setdefault("keep_empty_records", bins is not None)
    wanted = [*several(columns or ()), *several(categorical)]
    reader = Reader(formats.expand(several(path)), wanted, bins, options)
    reader.decide(reader.schema if columns is None else wanted, codes=several(categorical))
    return reader.typed()


class Reader:
    """Files that hold one table. `wanted` names, and those of `bins`, help to find its header."""

    def __init__(
        self, paths: Sequence[Path], wanted: Iterable[str], bins: Binning | None, given: FileOptions
    ) -> None:
        require_names(given, FileOptions.__annotations__, "option")
        require_choice("decimal", given.get("decimal"), (".", ",", None))
        require_choice("percent", given.get("percent"), ("points", "fraction", None))
        lists: Any = {key: several(given.get(key, ())) for key in ("names", "null", "date_format")}
        self.options: FileOptions = given | lists
        # A special value is part of the bins, so it also holds in SQL and in typed files.
        if any(re.fullmatch(r"[-+]?[.,]?\d[\d.,]*", str(null)) for null in lists["null"]):
            raise ValueError("null takes text; give a number a bin with the special option of fit")
        self.fitted = [pair for f in (bins or {}).values() for pair in f._feature.readings]
        self.features = [*dict.fromkeys(rule.column for rule, _ in self.fitted)]
        fitted = [reading["nulls"] for _, reading in self.fitted if "nulls" in reading]
        usual = [] if given.get("no_default_nulls") else chain(*fitted or [NULLS])
        self.options["null"] = [*dict.fromkeys([*lists["null"], *usual])]
        self.files = formats.open_all(paths, [*wanted, *self.features], self.options)
        self.schema = self.raw().collect_schema()
        years = given.get("latest_year", {})
        self.options["latest_year"] = {self.name(name): years[name] for name in years}

    def name(self, given: str) -> str:
        return match_name(given, self.schema)

    def decide(
        self, names: Iterable[str] = (), codes: Collection[str] = (), keys: Collection[str] = ()
    ) -> None:
        """Find how the features and other columns are spelled. `codes` are text; `keys` group."""
        columns = {n: inference.Column(n, is_key=n in keys) for n in map(self.name, names)}
        columns |= {n: inference.Column(n, pl.String()) for n in map(self.name, codes)}
        for rule, reading in self.fitted:
            own, levels = self.name(rule.column), [v for v in rule.listed if isinstance(v, str)]
            columns[own] = inference.Column(own, rule.domain.dtype, reading, levels)
        fractions = {name for file in self.files for name in file.fractions}
        columns = {n: each._replace(has_fractions=n in fractions) for n, each in columns.items()}
        self.columns, self._seen = columns, dict[str, pl.Series]()  # trimmed cells
        untyped = not all(file.typed for file in self.files)
        for name, column in columns.items():
            held = self.schema[name]
            is_code = (held.is_numeric() or held == pl.Boolean) and column.levels  # fitted as text
            to_parse = untyped or column.dtype not in (None, pl.String)
            if is_code or (held == pl.String and to_parse):
                self._seen[name] = pl.Series("cell", dtype=pl.String)
        found = self._look(self.files[0], {n: expression(n).head(_FIRST_ROWS) for n in self._seen})
        for file in self.files:  # search what its lines have not proved for cells that tell more
            doubts = found
            while doubts := {n: r for n, r in doubts.items() if _in_doubt(r, file.plain.get(n))}:
                news = self._look(file, {n: self._misfits(n, r) for n, r in doubts.items()})
                if all(found[name] == rivals for name, rivals in news.items()):
                    break
                found, doubts = found | news, doubts | news
        self.spellings = inference.settle(columns, found, self._seen, self.files[0].separator)
        today = dt.date.today()
        for name, each in self.spellings.items():
            if isinstance(each, Moment) and each.lacks_century() and each.latest_year is None:
                future = self.raw().filter(self.value(name).dt.date() > today).head(1).collect()
                for cell in future[name]:  # it may be a date of birth
                    problem = f"column {name!r} has {cell!r}, in the future or a century earlier"
                    remedy = "; give its latest possible year, such as {latest_year} for past dates"
                    raise FileError(problem, remedy, latest_year=[{name: today.year}])

    def raw(self) -> pl.LazyFrame:
        """Read the rows as they are in the files."""
        return formats.joined(self.files, {})

    def typed(self) -> pl.LazyFrame:
        """Read the rows with the decided columns parsed, and the features under their own names."""
        types = {name: dtype for name in self.spellings if (dtype := self._proved_type(name))}
        values = {name: self.value(name) for name in self.columns if types.get(name) != pl.Date}
        # A step that changes nothing would still make a wide Parquet file be read all at once.
        parsed = (each for n, each in values.items() if not each.meta.eq(expression(n).alias(n)))
        renamed = (expression(self.name(n)).alias(n) for n in self.features if self.name(n) != n)
        return formats.joined(self.files, types).with_columns(parsed).with_columns(renamed)

    def value(self, name: str) -> pl.Expr:
        """Parse a column of `raw`."""
        column, spelling, values = self.columns[name], self.spellings.get(name), expression(name)
        if spelling == Text():
            values = by_distinct(values.cast(pl.String), tidier(self._trimmed(), column.levels))
        elif (dtype := self._proved_type(name)) and dtype.is_numeric():
            values = values.cast(dtype, strict=False)
        elif spelling:
            plain, rest = _plain_and_rest(values, [spelling])
            values = pl.coalesce(*plain, by_distinct(rest, lambda c: self._parse(name, c)))
        elif self.schema[name] == pl.Date and isinstance(column.dtype, pl.Datetime):
            # A workbook's timestamps come as dates if all are at midnight.
            values = values if self.files[0].typed else values.cast(pl.Datetime("us"))
        has_numbers = self._seen[name].ne("0").any() if spelling else self.schema[name].is_numeric()
        if has_numbers and (column.dtype or pl.Null).is_numeric() and spelling != Nothing():
            factor = inference.scale(column, getattr(spelling, "unit", ""), self.options)
            if factor:  # to the digits that a workbook shows, so that 0.5731 gives exactly 57.31
                values = (values.cast(pl.String).cast(pl.Float64) * factor).round_sig_figs(15)
        return values.alias(name)

    def check_levels(self, name: str, levels: Sequence[Any]) -> None:
        """Raise if a column that began as text turned out to be mostly numbers or dates."""
        if self.spellings.get(name) == Text():
            cells = pl.Series(levels[:: len(levels) // _FIRST_ROWS + 1], dtype=pl.String)
            inference.candidates(self.columns[name], cells, self.options)

    def has_commas(self) -> bool:
        """Tell whether numbers in these files have commas, as decimal marks or between digits."""
        numbers = [name for name, each in self.spellings.items() if isinstance(each, Number)]
        return self.options.get("decimal") == "," or any(
            self._seen[name].str.contains(",").any() for name in numbers
        )

    def saved(self, name: str) -> dict[str, Any]:
        """Describe how a column is spelled, for reading later files in the same way."""
        fields = vars(self.spellings.get(name, Text()))
        own = {k: v for k, v in fields.items() if k not in ("dtype", "clocks") and v is not None}
        if "decimal" in own and not self.options.get("decimal"):
            is_shown = self._seen[name].str.contains(r"[.,]\d").any()
            if self.columns[name].has_fractions or not is_shown:
                del own["decimal"]
        return {"nulls": self.options["null"], "separator": self.files[0].separator, **own}

    def _look(self, file: formats.File, cells: Mapping[str, pl.Expr]) -> dict[str, list[Spelling]]:
        """Note the first of these cells, and list the spellings that fit all those seen."""
        rows = file.scan({}).select(each.cast(pl.String).alias(n) for n, each in cells.items())
        with formats.naming(file.source):
            rows = rows.filter(pl.any_horizontal(False, pl.all().is_not_null()))
            first = rows.head(_FIRST_ROWS).select(self._trimmed(pl.all()).name.keep()).collect()
        seen = {name: self._seen[name].append(first[name].drop_nulls()) for name in cells}
        return {n: inference.candidates(self.columns[n], seen[n], self.options) for n in cells}

    def _misfits(self, name: str, rivals: Sequence[Spelling]) -> pl.Expr:
        """Keep the cells that one of the spellings cannot read."""
        given, rest = self._trimmed(nulls=NON_VALUES), _plain_and_rest(expression(name), rivals)[1]
        misfits = pl.when(pl.any_horizontal(r.parse(given).is_null() for r in rivals)).then(given)
        return by_distinct(rest, lambda c: c.to_frame().select(misfits)["cell"])

    def _parse(self, name: str, cells: pl.Series) -> pl.Series:
        spelling, fitted = self.spellings[name], self.columns[name].dtype
        given = cells.to_frame().select(cell=self._trimmed(nulls=NON_VALUES))
        values = given.select(spelling.parse(CELL)).to_series()
        if len(odd := given["cell"].filter(values.is_null()).drop_nulls()):
            raise ChibinError(f"column {name!r} has {odd[0]!r}, unlike its other values; mend it")
        if values.dtype == pl.Date and isinstance(fitted, pl.Datetime):
            return values.cast(pl.Datetime("us"))
        return values.cast(fitted or pl.Float64) if spelling == Nothing() else values

    def _proved_type(self, name: str) -> pl.DataType | None:
        """Give the type, if any, as which polars can read all cells of a column."""
        dtype = self.spellings.get(name, Text()).plain_type()
        is_timestamp = isinstance(self.columns[name].dtype, pl.Datetime)
        return None if is_timestamp or {f.plain.get(name) for f in self.files} != {dtype} else dtype

    def _trimmed(self, cells: pl.Expr = CELL, nulls: Sequence[str] = ()) -> pl.Expr:
        stripped = cells.str.strip_chars(SPACES + self.files[0].padding)
        return pl.when(~stripped.is_in(["", *self.options["null"], *nulls])).then(stripped)


def _in_doubt(rivals: Sequence[Spelling], proved: pl.DataType | None) -> bool:
    return rivals != [Text()] and not (proved and all(r.plain_type() == proved for r in rivals))


def _plain_and_rest(cells: pl.Expr, rivals: Sequence[Spelling]) -> tuple[list[pl.Expr], pl.Expr]:
    """Part the numbers that a cast reads, which is quick, from the cells that need parsing."""
    dtype, *others = {rival.plain_type() for rival in rivals}
    if others or dtype is None or not dtype.is_numeric():
        return [], cells
    values = cells.cast(dtype, strict=False)
    is_plain = values.is_finite().fill_null(False)
    return [pl.when(is_plain).then(values)], pl.when(~is_plain).then(cells)
