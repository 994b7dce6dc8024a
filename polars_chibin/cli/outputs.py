"""Writing scored rows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from polars_chibin.cli.files import IPC, NDJSON, PARQUET
from polars_chibin.errors import ChibinError
from polars_chibin.scan.passes import progress_bar

SEPARATORS = {".csv": ",", ".tsv": "\t"}


def check_destinations(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    """Refuse, before any work is done, to overwrite an input or to write where one cannot."""
    taken = list(inputs)
    for output in filter(None, outputs):
        for other in taken:
            if output.resolve() == other.resolve() or (
                output.exists() and other.exists() and output.samefile(other)
            ):
                raise ChibinError(f"{output} would overwrite {other}; write to another file")
        if output.is_dir() or not output.resolve().parent.is_dir():
            raise ChibinError(f"{output} cannot be written: give a file in a folder that exists")
        taken.append(output)


def check_format(path: Path) -> None:
    known = (*PARQUET, *SEPARATORS, *IPC, *NDJSON)
    if path.suffix.lower() not in known:
        raise ChibinError(f"the name {path} must end in one of {', '.join(known)}")


def inert(label: str) -> str:
    """Keep a spreadsheet from running a label as a formula."""
    return f"'{label}" if label.lstrip().startswith(("=", "+", "-", "@")) else label


def sink(rows: pl.LazyFrame, draft: Path, suffix: str, *, progress: bool) -> None:
    with _watched(rows, progress) as watched:
        if suffix in SEPARATORS:
            watched.sink_csv(draft, separator=SEPARATORS[suffix])
        elif suffix in PARQUET:
            watched.sink_parquet(draft)
        elif suffix in IPC:
            watched.sink_ipc(draft)
        else:
            watched.sink_ndjson(draft)


@contextmanager
def _watched(rows: pl.LazyFrame, progress: bool) -> Iterator[pl.LazyFrame]:
    if not progress:
        yield rows
        return
    with progress_bar("scoring", unit=" rows", unit_scale=True) as bar:

        def advance(batch: pl.DataFrame) -> pl.DataFrame:
            bar.update(batch.height)
            return batch

        yield rows.map_batches(advance, streamable=True)
