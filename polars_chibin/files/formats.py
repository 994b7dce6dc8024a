"""Opening files of each format as lazy frames."""

import glob
import gzip
import logging
import shutil
import sys
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl
from polars.io.plugins import register_io_source

from polars_chibin.errors import ChibinError, first_line, listing, require_extra
from polars_chibin.files import layout
from polars_chibin.files.layout import FileOptions

PARQUET, IPC = (".parquet", ".pq"), (".arrow", ".ipc", ".feather")
NDJSON, EXCEL = (".ndjson", ".jsonl"), (".xlsx", ".xlsm", ".xls")


class File:
    """A table in a file. `typed` tells whether its text columns are known to be text."""

    separator: str | None = None  # of delimited text; empty if it has one column
    padding = ""  # what may surround a cell, besides white space

    def __init__(self, source: Path, frame: pl.LazyFrame, *, typed: bool) -> None:
        self.source, self._frame, self.typed = source, frame, typed

    def scan(self, types: Mapping[str, pl.DataType], nulls: Sequence[str]) -> pl.LazyFrame:
        """Read the rows. A reader that can parse text as `types` may, and fails where it cannot."""
        return self._frame

    def diagnose(self) -> None:
        """Raise if the file cannot be read, naming it."""
        with reading(self.source):
            self.scan({}, ()).select(pl.all().null_count()).collect()


class Delimited(File):
    def __init__(
        self, source: Path, path: Path, scratch: Path, wanted: Collection[str], options: FileOptions
    ) -> None:
        self.source, self.path, self.typed = source, path, False
        self.layout = found = layout.layout_of(path, source, wanted, options)
        self.separator = " " if found.gap else found.separator if found.width > 1 else ""
        self.padding = '"' * found.late_quotes
        # Polars pads a short row, and takes a blank line for a row of empty cells.
        self._is_copy = not layout.is_one_row_a_line(path, found)
        if self._is_copy:
            self.path = scratch
            with scratch.open("w", encoding="utf-8", newline="") as copy:
                copy.writelines(layout.records(path, source, found, options))
        layout.check_last_row(layout.last_row(self.path, found.separator), source)

    def scan(self, types: Mapping[str, pl.DataType], nulls: Sequence[str]) -> pl.LazyFrame:
        names = self.layout.names
        spare = [f"\0{place}" for place in range(len(names), self.layout.width)]
        rows = pl.scan_csv(
            self.path,
            glob=False,
            has_header=False,
            skip_lines=0 if self._is_copy else self.layout.lines_before,
            separator=self.layout.separator,
            eol_char=self.layout.line_end,
            schema={name: types.get(name, pl.String) for name in [*names, *spare]},
            null_values=list(nulls) or None,
            missing_columns="insert",
            raise_if_empty=False,
        ).drop(pl.selectors.by_name(spare))
        if len(names) > 1 and not self._is_copy:
            return rows.filter(pl.any_horizontal(pl.all().is_not_null()))
        return rows


def expand(patterns: Sequence[str]) -> list[Path]:
    paths: list[Path] = []
    for pattern in patterns:
        found = [pattern] if Path(pattern).exists() else sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207
        if not found:
            raise ChibinError(f"there is no file {pattern}")
        paths += map(Path, found)
    return list({path.resolve(): path for path in paths}.values())


@contextmanager
def opened(
    paths: Sequence[Path], wanted: Collection[str], options: FileOptions
) -> Iterator[list[File]]:
    """Open files that together hold one table. `wanted` names help to find a header."""
    with tempfile.TemporaryDirectory(prefix="chibin-") as scratch:
        files = []
        for place, path in enumerate(paths):
            with reading(path):
                files.append(_open(path, Path(scratch, str(place)), wanted, options))
                names = set(files[-1].scan({}, ()).collect_schema())
            if odd := sorted(names ^ set(files[0].scan({}, ()).collect_schema())):
                raise ChibinError(f"{paths[0]} and {path} differ in the columns {listing(odd)}")
            if files[-1].separator != files[0].separator and None not in (
                files[-1].separator,
                files[0].separator,
            ):
                raise ChibinError(
                    f"{paths[0]} and {path} have different separators, so their numbers may be "
                    "spelled differently too; read them one at a time"
                )
        yield files


def in_turn(frames: Sequence[pl.LazyFrame]) -> pl.LazyFrame:
    """Join files end to end. `pl.concat` takes a thread for each, and hangs at 512 threads."""
    empty = (pl.DataFrame(schema=frame.collect_schema()) for frame in frames)
    schema = pl.concat(empty, how="diagonal_relaxed").schema

    def batches(
        names: list[str] | None, predicate: pl.Expr | None, most: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        left = sys.maxsize if most is None else most
        for frame in frames:
            for batch in (
                frame.cast(schema).select(pl.selectors.by_name(names or schema)).collect_batches()
            ):
                rows, left = batch.head(left), left - batch.height
                yield rows if predicate is None else rows.filter(predicate)
                if left <= 0:
                    return

    return register_io_source(batches, schema=schema)


@contextmanager
def reading(source: Path) -> Iterator[None]:
    """Name the file in errors from reading it."""
    try:
        yield
    except (ChibinError, ImportError):
        raise
    except Exception as error:
        if isinstance(error, UnicodeError) or "utf-8" in str(error).lower().replace(
            "utf8", "utf-8"
        ):
            raise ChibinError(
                f"{source} is not UTF-8, or not in the encoding given; name its encoding, "
                "such as --encoding cp1252, --encoding gbk or --encoding utf-16"
            ) from error
        is_json = {suffix.lower() for suffix in source.suffixes} & set(NDJSON)
        form = " as one strict JSON object on each line" if is_json else ""
        raise ChibinError(f"{source} cannot be read{form}: {first_line(error)}") from error


def _open(source: Path, scratch: Path, wanted: Collection[str], options: FileOptions) -> File:
    if source.is_dir():
        raise ChibinError(
            f"{source} is a folder; give files, or a pattern such as '{source}/*.csv'"
        )
    if not source.stat().st_size:
        raise ChibinError(f"{source} is empty")
    zipped = source.suffix.lower() == ".gz"
    suffix = (source.with_suffix("") if zipped else source).suffix.lower()
    if suffix in PARQUET:
        return File(source, pl.scan_parquet(source, glob=False), typed=True)
    if suffix in IPC:
        return File(source, pl.scan_ipc(source, glob=False), typed=True)
    if suffix in EXCEL:
        return File(source, _sheet(source, wanted, options).lazy(), typed=False)
    path = source
    if zipped or options.encoding:
        opener: Any = gzip.open if zipped else open
        with (
            opener(source, "rt", encoding=options.encoding or "utf-8", newline="") as text,
            scratch.open("w", encoding="utf-8", newline="") as copy,
        ):
            shutil.copyfileobj(text, copy)
        path = scratch
    if suffix in NDJSON:
        # Types are inferred from every row: a key that first comes late would be dropped.
        schema = pl.scan_ndjson(glob.escape(str(path)), infer_schema_length=None).collect_schema()
        return File(source, pl.scan_ndjson(glob.escape(str(path)), schema=schema), typed=False)
    return Delimited(source, path, scratch.with_suffix(".rows"), wanted, options)


def _sheet(source: Path, wanted: Collection[str], options: FileOptions) -> pl.DataFrame:
    name = options.sheet
    logging.getLogger("fastexcel").setLevel(logging.ERROR)  # it remarks on every empty column
    book = require_extra("fastexcel", "excel").read_excel(source)
    if name is not None and name not in book.sheet_names:
        raise ChibinError(f"{source} has no sheet {name!r}, but {listing(book.sheet_names)}")
    tops = {}
    for sheet in [name] if name else book.sheet_names:
        top = book.load_sheet(sheet, header_row=None, skip_rows=0, n_rows=200, dtypes="string")
        rows = top.to_polars().fill_null("").rows()
        if (place := layout.find_header(rows, wanted)) is not None:
            tops[sheet] = (0, rows) if options.names else (place, rows[place:])
    sheets = [s for s in tops if layout.has_any_name(tops[s][1][0], wanted)] or list(tops)
    if len(sheets) != 1:
        choice = f"has the sheets {listing(sheets)}; pick one with --sheet"
        raise ChibinError(f"{source} {choice if sheets else 'is empty'}")
    place, rows = tops[sheets[0]]
    has_header = layout.has_header(rows, wanted, options, source)
    table = pl.read_excel(
        source,
        sheet_name=sheets[0],
        has_header=has_header,
        read_options={"header_row": place if has_header else None},
        drop_empty_rows=not options.keep_empty_records,
        infer_schema_length=None,
        drop_empty_cols=False,
        raise_if_empty=False,
    )
    if table.is_empty():
        raise ChibinError(f"{source} has a header but no rows")
    layout.check_last_row(table.row(-1), source)
    names = layout.column_names(options.names or rows[0], source)
    if options.names:
        return table.rename(dict(zip(table.columns, names, strict=False)))
    untitled = {column.name: column for column in table if column.name.startswith("__UNNAMED__")}
    table = table.drop(name for name, column in untitled.items() if not column.count())
    table.columns = layout.column_names(["" if n in untitled else n for n in table.columns], source)
    return table
