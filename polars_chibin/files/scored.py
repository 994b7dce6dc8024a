"""Writing scored rows."""

from collections.abc import Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from threading import Event

import polars as pl

from polars_chibin.bins import expressions
from polars_chibin.errors import ChibinError, listing
from polars_chibin.export.writing import replacing
from polars_chibin.files.formats import IPC, NDJSON, PARQUET
from polars_chibin.files.reader import Reader
from polars_chibin.scan.frames import expression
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


def write(reader: Reader, output: expressions.Output, path: Path, *, progress: bool) -> None:
    bins = reader.bins
    suffix, rules = path.suffix.lower(), [f.rule for f in bins._features.values()]
    results = [expressions.outputs(feature, output) for feature in bins._features.values()]
    if output == "cut" and suffix in SEPARATORS:
        results = [pl.Series(map(inert, labels)) for labels in results]
    names = {name: expressions.output_name(name, output) for name in bins}
    if taken := [name for name in names.values() if name in reader.schema]:
        source = reader.files[0].source
        raise ChibinError(f"{source} already has the columns {listing(taken)}; drop them first")

    reader.decide()
    values = {r.column: reader.value(reader.name(r.column)) for r in expressions.axes_of(rules)}
    features = reader.raw().select(value.alias(name) for name, value in values.items())
    expressions.check_columns(rules, features)
    expressions.check_levels(rules, features)
    # Each output column first holds the parsed values, so that they are parsed once.
    parsed = (
        pl.struct(values[c].alias(c) for c in r.columns) if r.axes[1:] else values[r.name]
        for r in rules
    )
    rows = reader.raw().with_columns(map(pl.Expr.alias, parsed, names.values()))
    lookups = map(expressions.Lookup, rules, results)
    scores = (each.on(expression(names[each.rule.name])) for each in lookups)
    with replacing(path) as draft:
        sink(rows.with_columns(scores), draft, suffix, progress=progress)


def inert(label: str) -> str:
    """Keep a spreadsheet from running a label as a formula."""
    return f"'{label}" if label.lstrip().startswith(("=", "+", "-", "@")) else label


def sink(rows: pl.LazyFrame, draft: Path, suffix: str, *, progress: bool) -> None:
    """Write on another thread: Python handles no signal while its main thread is in polars."""
    stopped = Event()

    def advance(batch: pl.DataFrame) -> pl.DataFrame:
        if stopped.is_set():
            raise CancelledError
        if bar is not None:
            bar.update(batch.height)
        return batch

    shown = progress_bar("scoring", unit=" rows", unit_scale=True) if progress else nullcontext()
    with shown as bar, ThreadPoolExecutor(1) as writer:
        # A signal while the thread starts would leave it unawaited, to write after the clean-up.
        writer.submit(int).result()
        try:
            writer.submit(
                _write, rows.map_batches(advance, streamable=True), draft, suffix
            ).result()
        finally:
            stopped.set()


def _write(rows: pl.LazyFrame, draft: Path, suffix: str) -> None:
    if suffix in SEPARATORS:
        rows.sink_csv(draft, separator=SEPARATORS[suffix])
    elif suffix in PARQUET:
        rows.sink_parquet(draft)
    else:
        (rows.sink_ipc if suffix in IPC else rows.sink_ndjson)(draft)
