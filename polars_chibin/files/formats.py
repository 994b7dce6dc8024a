"""Opening files of each format as lazy frames."""

import csv
import glob
import gzip
import shutil
import tempfile
import weakref
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import polars as pl
from polars.io.plugins import register_io_source

from polars_chibin.errors import ChibinError, first_line, listing, require_extra
from polars_chibin.files import layout, lines, workbooks
from polars_chibin.files.options import FileError, FileOptions

PARQUET, IPC = (".parquet", ".pq"), (".arrow", ".ipc", ".feather")
NDJSON, EXCEL = (".ndjson", ".jsonl"), (".xlsx", ".xlsm", ".xls")
_STATISTICAL = (".sas7bdat", ".xpt", ".sav", ".zsav", ".dta")
_SIGNATURES = {
    "an archive other than gzip": (b"BZh", b"\xfd7zXZ", b"7z\xbc", b"(\xb5/\xfd", b"Rar!"),
    "a ZIP archive, or a document or workbook under another name": (b"PK\3\4", b"\xd0\xcf\x11"),
    "a Parquet or Arrow file under another name": (b"PAR1", b"ARROW1"),
    "a SAS, SPSS or Stata file under another name": (bytes(12) + b"\xc2", b"$FL", b"<stata_dta>"),
    "R data, a pickle or SQLite": (b"X\n\0", b"RDX", b"\x80\4", b"\x80\5", b"SQLite"),
    "a PDF document or an image": (b"%PDF", b"\x89PNG", b"\xff\xd8\xff"),
}


@dataclass
class File:
    source: Path
    frame: pl.LazyFrame = field(default_factory=pl.LazyFrame)
    typed: bool = False  # its text columns are known to be text
    separator: str | None = None  # of delimited text; empty if it has one column
    padding: str = ""  # what may surround a cell, besides white space
    plain: dict[str, pl.DataType] = field(default_factory=dict)  # all cells are bare values of it
    fractions: Collection[str] = ()  # text columns in which some cells were numbers with decimals

    def scan(self, types: Mapping[str, pl.DataType]) -> pl.LazyFrame:
        """Read the rows, with some of the `plain` columns in their types."""
        return self.frame


class Delimited(File):
    def __init__(self, source: Path, wanted: Collection[str], options: FileOptions) -> None:
        self.source, self._copy = source, _recoded(source, options)
        path, proof = self._copy.path if self._copy else source, None
        with _text(path) as text:
            self.layout = found = layout.layout_of(text, source, wanted, options)
        self.separator = " " if found.gap else found.separator if found.width > 1 else ""
        self.padding, self._skipped = '"' * found.late_quotes, found.lines_before
        if not found.gap and found.line_end == "\n":
            with suppress(pl.exceptions.PolarsError, csv.Error):  # `records` names the cause
                proof = lines.prove(path, found, options["null"])
        if proof is None:
            with _text(path) as text:
                self._copy, self._skipped = _Copy(lines.records(text, found, options)), 0
        plain, self._blanks = proof or ({}, False)
        # A blank line is told by its nulls, so a row of words for null must not look like one.
        self.plain = {n: dtype for n, (dtype, null) in plain.items() if not (null and self._blanks)}
        self._nulls = {name: null for name, (_, null) in plain.items() if null}

    def scan(self, types: Mapping[str, pl.DataType]) -> pl.LazyFrame:
        names = self.layout.names
        spare = [f"\0{place}" for place in range(len(names), self.layout.width)]
        rows = pl.scan_csv(
            self._copy.path if self._copy else self.source,
            glob=False,
            has_header=False,
            skip_lines=self._skipped,
            separator=self.layout.separator,
            eol_char=self.layout.line_end,
            schema={name: types.get(name, pl.String) for name in [*names, *spare]},
            null_values={name: null for name, null in self._nulls.items() if name in types} or None,
            missing_columns="insert",
            raise_if_empty=False,
        ).drop(pl.selectors.by_name(spare))
        rows = rows.filter(pl.any_horizontal(pl.all().is_not_null())) if self._blanks else rows
        return self._copy.kept_by(rows) if self._copy else rows


class _Copy:
    """Text in a temporary file, which goes when no frame reads it any more, or when Python ends."""

    def __init__(self, text: Iterable[str]) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="chibin-"), "rows")
        weakref.finalize(self, shutil.rmtree, self.path.parent, ignore_errors=True)
        with self.path.open("w", encoding="utf-8", newline="") as copy:
            copy.writelines(text)

    def kept_by(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        """Refer to the copy from the query plan, which derived frames share."""
        same: Any = lambda batch, _copy=self: batch  # noqa: E731
        return rows.map_batches(same, projection_pushdown=True, streamable=True)


def expand(patterns: Iterable[str | Path]) -> list[Path]:
    paths: list[Path] = []
    for pattern in map(str, patterns):
        found = [pattern] if Path(pattern).exists() else sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207
        if not found:
            raise ChibinError(f"there is no file {pattern}")
        paths += map(Path, found)
    return list({path.resolve(): path for path in paths}.values())


def open_all(paths: Sequence[Path], wanted: Collection[str], options: FileOptions) -> list[File]:
    """Open files that together hold one table."""
    if not paths:
        raise ChibinError("there are no files to read")
    files, schemas = [], []
    for path in paths:
        with naming(path):
            files.append(file := _open(path, wanted, options))
            schemas.append(schema := file.scan({}).collect_schema())
        if odd := sorted({*schema} ^ {*schemas[0]}):
            raise ChibinError(f"{paths[0]} and {path} differ in the columns {listing(odd)}")
        if len({file.separator, files[0].separator} - {None}) > 1:
            raise ChibinError(f"{paths[0]} and {path} have different separators; read each alone")
        for name, first in schemas[0].items():
            dtypes, is_typed = {first, schema[name]} - {pl.Null()}, file.typed and files[0].typed
            if len(dtypes) > 1 and (is_typed or not all(each.is_numeric() for each in dtypes)):
                raise ChibinError(f"{name!r} is {first} in {paths[0]} but {schema[name]} in {path}")
    return files


def joined(files: Sequence[File], types: Mapping[str, pl.DataType]) -> pl.LazyFrame:
    """Join files end to end. `pl.concat` takes a thread for each, and hangs at 512 threads."""
    if len(frames := [file.scan(types) for file in files]) == 1:
        return frames[0]
    empty = (pl.DataFrame(schema=frame.collect_schema()) for frame in frames)
    schema = pl.concat(empty, how="diagonal_relaxed").schema

    def batches(names: Any, predicate: Any, most: int | None, _: Any) -> Iterator[pl.DataFrame]:
        left = 2**62 if most is None else most
        for frame in frames:
            chosen = frame.cast(schema).select(pl.selectors.by_name(names or schema))
            for batch in chosen.collect_batches():
                rows, left = batch.head(left), left - batch.height
                yield rows if predicate is None else rows.filter(predicate)
                if left <= 0:
                    return

    return register_io_source(batches, schema=schema)


@contextmanager
def naming(source: Path) -> Iterator[None]:
    """Name the file in errors from reading it."""
    try:
        yield
    except (ChibinError, ImportError):
        raise
    except UnicodeError as error:
        with _text(source, "latin-1") as text:
            start = text.read(16).encode("latin-1")
        if kind := next((k for k, marks in _SIGNATURES.items() if start.startswith(marks)), None):
            raise ChibinError(f"{source} is {kind}, so it cannot be read") from error
        problem = f"{source} is not UTF-8, or not in the encoding given; if it is text, name its"
        raise FileError(problem, " own: {encoding}", encoding=["cp1252", "utf-16"]) from error
    except Exception as error:
        is_json = source.name.lower().removesuffix(".gz").endswith(NDJSON)
        form = " as UTF-8 with one strict JSON object on each line" if is_json else ""
        raise ChibinError(f"{source} cannot be read{form}: {first_line(error)}") from error


def _text(path: Path, encoding: str = "utf-8-sig") -> IO[str]:
    with path.open("rb") as file:
        opener = gzip.open if file.read(2) == b"\x1f\x8b" else open
    return opener(path, "rt", encoding=encoding, newline="")


def _recoded(source: Path, options: FileOptions) -> _Copy | None:
    with _text(source, options.get("encoding") or "utf-8") as text:
        return _Copy(iter(lambda: text.read(2**20), "")) if options.get("encoding") else None


def _open(source: Path, wanted: Collection[str], options: FileOptions) -> File:
    if source.is_dir():
        raise ChibinError(f"{source} is a folder; give files, or a pattern like '{source}/*.csv'")
    if not source.stat().st_size:
        raise ChibinError(f"{source} is empty")
    suffix = Path(source.name.lower().removesuffix(".gz")).suffix
    if suffix in (*PARQUET, *IPC):
        scan = pl.scan_parquet if suffix in PARQUET else pl.scan_ipc
        return File(source, scan(source, glob=False), typed=True)
    if suffix in _STATISTICAL:
        read = require_extra("polars_readstat", "readstat").scan_readstat
        rows = read(str(source), missing_string_as_null=True, preserve_order=True)
        return File(source, rows, typed=True)
    if suffix in EXCEL:
        table, fractions = workbooks.read_sheet(source, wanted, options)
        return File(source, table.lazy(), fractions=fractions)
    if suffix not in NDJSON:
        return Delimited(source, wanted, options)
    path = glob.escape(str(copy.path if (copy := _recoded(source, options)) else source))
    # Types are inferred from every row: a key that first comes late would be dropped.
    rows = pl.scan_ndjson(path, infer_schema_length=None)
    rows = pl.scan_ndjson(path, schema=rows.collect_schema())
    return File(source, copy.kept_by(rows) if copy else rows)
