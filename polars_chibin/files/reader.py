"""Typed columns from files of text.

Spellings are decided on the first rows, and the rest is read strictly. Where that fails, or the
first rows leave doubt, the files are searched for cells that tell more, and all is decided again.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import polars as pl

from polars_chibin.api.binning import Binning
from polars_chibin.errors import ChibinError
from polars_chibin.files import inference
from polars_chibin.files.cells import CELL, MisfitError, by_distinct, cast, trimmed, values_only
from polars_chibin.files.formats import File, in_turn
from polars_chibin.files.inference import Column, Hints
from polars_chibin.files.layout import match_name
from polars_chibin.files.spellings import Moment, Nothing, Spelling, Text
from polars_chibin.scan.frames import expression

Result = TypeVar("Result")

_FIRST_ROWS = 2000


class Reader:
    def __init__(self, files: Sequence[File], hints: Hints, nulls: Sequence[str]) -> None:
        self.files, self.nulls = files, list(nulls)
        self._typed = all(file.typed for file in files)
        self.schema = self.raw().collect_schema()
        years = {self.name(name): year for name, year in hints.latest_years.items()}
        self.hints = replace(hints, latest_years=years)
        self.columns: dict[str, Column] = {}
        self.spellings: dict[str, Spelling] = {}
        self._seen: dict[str, pl.Series] = {}  # cells as they are in the file

    def name(self, given: str) -> str:
        return match_name(given, self.schema)

    def as_fitted(self, bins: Binning) -> list[Column]:
        levels = {
            n: [*f.rule.listed] for n, f in bins._features.items() if bins[n].dtype == pl.String
        }
        return [
            Column(self.name(n), f.dtype, f.reading, levels.get(n, ())) for n, f in bins.items()
        ]

    def run(self, columns: Iterable[Column], job: Callable[[], Result]) -> Result:
        """Decide how `columns` are spelled, and do a job that reads them."""
        self.columns = {}
        for column in columns:
            dtype = self.schema[column.name]
            if dtype.is_numeric() and column.dtype and column.dtype.is_numeric():
                inference.check_unit(column, "", self.hints)
            is_code = dtype.is_numeric() and column.levels  # fitted as text, and a number here
            to_parse = not self._typed or column.dtype not in (None, pl.String)
            if is_code or (dtype == pl.String and to_parse):
                self.columns[column.name] = column
        self._seen = {name: pl.Series("cell", dtype=pl.String) for name in self.columns}
        try:
            self._look(self.files[0], None)
            self._decide(verify=False)
            try:
                result = job()
            except (pl.exceptions.PolarsError, MisfitError):
                self._decide(verify=True)
                result = job()
        except pl.exceptions.PolarsError:
            for file in self.files:
                file.diagnose()
            raise
        return result

    def raw(self) -> pl.LazyFrame:
        """Read the rows as they are in the files."""
        return self._concat({}, ())

    def typed(self) -> pl.LazyFrame:
        """Read the rows with the columns of `run` parsed."""
        plain = {name: self._plain_type(name, each) for name, each in self.spellings.items()}
        # The CSV reader would take any day-first date for a Date, so it gets numbers only.
        types = {name: dtype for name, dtype in plain.items() if dtype and dtype.is_numeric()}
        tokens = {token for name in types for token in self._tokens(name)}
        # Its null tokens hold for every column.
        levels = (level for column in self.columns.values() for level in column.levels)
        if not all(file.separator is not None for file in self.files) or not tokens.isdisjoint(
            levels
        ):
            types, tokens = {}, set()
        parsed = [self.value(name).alias(name) for name in self.spellings if name not in types]
        return self._concat(types, sorted(tokens)).with_columns(parsed)

    def value(self, name: str) -> pl.Expr:
        """Parse a column of `raw`. A cell that is not spelled as decided makes the query fail."""
        spelling, raw = self.spellings.get(name), expression(name)
        if spelling is None:
            return raw
        if dtype := self._plain_type(name, spelling):
            return cast(self._without_tokens(name), dtype, strict=True)
        column = self.columns[name]
        if spelling == Text():
            return by_distinct(raw.cast(pl.String), self._tidier(column.levels))

        def parse(cells: pl.Series) -> pl.Series:
            given = cells.to_frame().select(cell=values_only(self._trimmed(CELL)))
            values = given.select(spelling.parse(CELL)).to_series()
            if values.count() < given.to_series().count():
                raise MisfitError(name)
            if isinstance(spelling, Moment):
                spelling.check_century(name, cells, values)
            if spelling == Nothing():
                return values.cast(column.dtype or pl.Float64)
            is_day = values.dtype == pl.Date and isinstance(column.dtype, pl.Datetime)
            return values.cast(pl.Datetime("us")) if is_day else values

        return by_distinct(raw, parse)

    def check_levels(self, name: str, levels: Sequence[Any]) -> None:
        """Raise if a column that began as text turned out to be mostly numbers or dates."""
        if name in self.columns and self.spellings[name] == Text():
            cells = pl.Series(levels[:: len(levels) // _FIRST_ROWS + 1], dtype=pl.String)
            inference.candidates(self.columns[name], cells, self.hints)

    def saved(self, name: str) -> dict[str, Any]:
        """Describe how a column is spelled, for reading later files in the same way."""
        own = self.spellings[name].saved() if name in self.spellings else {}
        if "decimal" in own and not (self.hints.decimal or self._marks(name)):
            del own["decimal"]  # nothing has shown which it is
        return {"nulls": self.nulls, "separator": self.files[0].separator, **own}

    @property
    def has_decimal_commas(self) -> bool:
        return any(self.saved(name).get("decimal") == "," for name in self.spellings)

    def _marks(self, name: str) -> bool:
        return bool(self._seen[name].str.contains(r"[.,]\d").any())

    def _decide(self, *, verify: bool) -> None:
        cells = {name: self._cells(name) for name in self.columns}
        found = {n: inference.candidates(c, cells[n], self.hints) for n, c in self.columns.items()}

        def in_doubt(name: str) -> bool:
            rivals = found[name]
            differ = inference.first_difference(rivals, cells[name]) is not None
            return rivals != [Text()] and (verify or rivals == [Nothing()] or differ)

        doubts = set(filter(in_doubt, found))
        for file in self.files:
            while doubts and (
                changed := self._look(file, {n: found[n] for n in found if n in doubts})
            ):
                for name in changed:
                    cells[name] = self._cells(name)
                    found[name] = inference.candidates(self.columns[name], cells[name], self.hints)
                doubts = set(filter(in_doubt, doubts))
        self.spellings = inference.settle(self.columns, found, cells, self.files[0].separator)

    def _look(self, file: File, doubts: Mapping[str, Sequence[Spelling]] | None) -> list[str]:
        """Add a file's first rows to the cells seen, or the first that go against `doubts`."""
        if not self.columns:
            return []
        rows = file.scan({}, ()).select(
            expression(name).cast(pl.String) for name in doubts or self.columns
        )
        if doubts is not None:
            rows = rows.select(
                pl.when(self._against(name, rivals)).then(expression(name)).alias(name)
                for name, rivals in doubts.items()
            ).filter(pl.any_horizontal(pl.all().is_not_null()))
        first = rows.head(_FIRST_ROWS).collect()
        new = [column.drop_nulls() for column in first.get_columns() if column.count()]
        for column in new:
            self._seen[column.name] = pl.concat([self._seen[column.name], column])
        return [column.name for column in new]

    def _against(self, name: str, rivals: Sequence[Spelling]) -> pl.Expr:
        """Mark the cells that one of the spellings, as it would be applied now, cannot read."""
        dtype = self._plain_type(name, rivals[0])
        if dtype and not inference.first_difference(rivals, self._cells(name)):
            cells = self._without_tokens(name)
            return cells.is_not_null() & cast(cells, dtype, strict=False).is_null()

        def misfits(raw: pl.Series) -> pl.Series:
            cells = raw.to_frame().select(cell=values_only(self._trimmed(CELL)))
            failed = pl.any_horizontal(rival.parse(CELL).is_null() for rival in rivals)
            return cells.select(CELL.is_not_null() & failed).to_series()

        return by_distinct(expression(name), misfits)

    def _cells(self, name: str) -> pl.Series:
        """Give the trimmed cells of a column that have been looked at."""
        return self._seen[name].to_frame().select(cell=self._trimmed(CELL).drop_nulls())["cell"]

    def _tokens(self, name: str) -> list[str]:
        """List the spellings of null seen in a column. Another is a misfit until it is seen."""
        seen = self._seen[name]
        return seen.filter(seen.is_in(["", *self.nulls])).unique().to_list()

    def _without_tokens(self, name: str) -> pl.Expr:
        raw = expression(name)
        return pl.when(~raw.is_in(self._tokens(name))).then(raw) if self._tokens(name) else raw

    def _plain_type(self, name: str, spelling: Spelling) -> pl.DataType | None:
        """Give the type to which a column can simply be cast, judging by the cells seen."""
        dtype, seen = spelling.plain_type(), self._seen[name]
        is_timestamp = isinstance(self.columns[name].dtype, pl.Datetime)
        if dtype is None or is_timestamp:
            return None
        cells = seen.filter(~seen.is_in(self._tokens(name)))
        values = cells.to_frame().select(cast(CELL, dtype, strict=False)).to_series()
        return None if values.has_nulls() else dtype

    def _concat(self, types: Mapping[str, pl.DataType], nulls: Sequence[str]) -> pl.LazyFrame:
        frames = [file.scan(types, nulls) for file in self.files]
        schemas = [frame.collect_schema() for frame in frames]
        for file, schema in zip(self.files, schemas, strict=True):
            for name, dtype in schema.items():
                first = schemas[0][name]
                if (
                    dtype != first
                    and pl.Null not in (dtype, first)
                    and (self._typed or not (dtype.is_numeric() and first.is_numeric()))
                ):
                    raise ChibinError(
                        f"column {name!r} is {first} in {self.files[0].source} "
                        f"but {dtype} in {file.source}"
                    )
        return frames[0] if len(frames) == 1 else in_turn(frames)

    def _trimmed(self, cells: pl.Expr) -> pl.Expr:
        return trimmed(cells, self.nulls, self.files[0].padding)

    def _tidier(self, levels: Sequence[str]) -> Callable[[pl.Series], pl.Series]:
        text = self._trimmed(CELL).str.normalize("NFC")
        # A level that tidying would change, such as "NA" fitted from Parquet, stays itself.
        known = pl.Series("cell", levels, dtype=pl.String).to_frame()
        untidy = known.filter(text.ne_missing(CELL)).to_series().implode()
        text = pl.when(CELL.is_in(untidy)).then(CELL).otherwise(text)
        # A code such as 9 may come as 9.0 or 09. Longer ones would be rounded as floats.
        number = (
            pl.when(CELL.str.contains(r"^-?[0-9.]{1,15}$")).then(CELL).cast(float, strict=False)
        )
        # A word may come in capitals, in wide letters or with a full stop.
        word = CELL.str.normalize("NFKC").str.to_lowercase().str.replace(r"(\p{L})\.$", "${1}")
        key = pl.coalesce(number.cast(pl.String), word)
        keys = known.with_columns(key=key).filter(pl.col("key").is_unique())

        def tidy(cells: pl.Series) -> pl.Series:
            rows = cells.to_frame().select(cell=text)
            if keys.height:
                same = key.replace_strict(keys["key"], keys["cell"], default=None)
                rows = rows.select(pl.coalesce(same, CELL))
            return rows.to_series()

        return tidy
