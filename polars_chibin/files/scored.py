"""Writing scored rows."""

from collections.abc import Iterable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from threading import Event, Lock
from typing import Any

import polars as pl

from polars_chibin.api.binning import Binning
from polars_chibin.api.scorecard import Scorecard
from polars_chibin.bins import expressions
from polars_chibin.bins.rule import Rule
from polars_chibin.errors import ChibinError, listing, warn
from polars_chibin.export.writing import replacing
from polars_chibin.files.formats import IPC, NDJSON, PARQUET
from polars_chibin.files.reader import Reader
from polars_chibin.scan.frames import expression
from polars_chibin.scan.passes import progress_bar

SEPARATORS = {".csv": ",", ".tsv": "\t"}
_EMPTY, _UNSEEN = "\0empty", "\0unseen "  # names that no column has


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


def columns(
    saved: Binning | Scorecard, output: Any, reasons: int | None, path: Path
) -> list[pl.Expr]:
    """Make the new columns: a card's `score`, its `points` as well, or an output of the bins."""
    is_sheet = path.suffix.lower() in SEPARATORS
    if isinstance(saved, Scorecard) and output in ("score", "points"):
        score, probability, *names = saved._results(4 if reasons is None else reasons)
        if is_sheet and (unsafe := {n: inert(n) for n in saved.bins if inert(n) != n}):
            names = [name.replace(unsafe) for name in names]
        return [score, probability, *names, *(saved.points() if output == "points" else ())]
    made = []
    for name, feature in (saved.bins if isinstance(saved, Scorecard) else saved)._features.items():
        results = expressions.outputs(feature, output)
        if output == "cut" and is_sheet:
            results = pl.Series(map(inert, results))
        lookup = expressions.Lookup(feature.rule, results)
        made.append(lookup.on().alias(expressions.output_name(name, output)))
    return made


def write(
    reader: Reader, new: Sequence[pl.Expr], prefix: str, path: Path, *, progress: bool
) -> int:
    """Write the files' rows as they are, and the `new` columns. Give the number of rows."""
    names = [prefix + column.meta.output_name() for column in new]
    if taken := [name for name in names if name in reader.schema]:
        problem = f"{reader.files[0].source} already has the columns {listing(taken)}"
        raise ChibinError(f"{problem}; drop them, or give the new ones a prefix", option="prefix")

    reader.decide()
    rules = [rule for rule, _ in reader.fitted]
    values = {r.column: reader.value(reader.name(r.column)).alias(r.column) for r in rules}
    # The files' own columns step aside for the parsed ones, which are then parsed once.
    aside = {name: f"\0{place}" for place, name in enumerate(reader.schema)}
    rows = reader.raw().select(
        *(expression(n).alias(a) for n, a in aside.items()), *values.values()
    )
    expressions.check_columns(rules, rows)
    expressions.check_levels(rules, rows)
    tally = _Tally(rules, [*aside.values()])
    kept = (expression(alias).alias(name) for name, alias in aside.items())
    rows = rows.select(*kept, *map(pl.Expr.alias, new, names), *tally.marks)
    with replacing(path) as draft:
        sink(tally.watching(rows), draft, path.suffix.lower(), progress=progress)
    tally.warn()
    return tally.rows


class _Tally:
    """Counts the rows as they are written, and those whose score deserves a look."""

    def __init__(self, rules: Iterable[Rule], cells: Sequence[str]) -> None:
        watched = {rule.column: rule for rule in rules if rule.categorical}
        self.rows, self._empty, self._unseen = 0, 0, dict.fromkeys(watched, 0)
        self._examples: dict[str, list[Any]] = {name: [] for name in watched}
        self._lock = Lock()
        # In a file of one column, an empty record is just a missing value.
        is_empty = pl.all_horizontal(len(cells) > 1, pl.selectors.by_name(cells).is_null())
        self.marks = [is_empty.alias(_EMPTY)] + [
            pl.when(expressions._is_unseen(rule)).then(expression(name)).alias(_UNSEEN + name)
            for name, rule in watched.items()
        ]

    def watching(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        counted = rows.map_batches(self._add, streamable=True, projection_pushdown=False)
        return counted.drop(pl.selectors.by_name([m.meta.output_name() for m in self.marks]))

    def warn(self) -> None:
        if self._empty:
            warn(
                f"every cell is empty in {self._empty:,} of {self.rows:,} rows; they are scored as "
                "missing, to keep the rows in line, so drop them if they are no applicants"
            )
        for name, count in self._unseen.items():
            if count:
                warn(
                    f"column {name!r} has levels not seen in training in {count:,} of "
                    f"{self.rows:,} rows, such as {listing(self._examples[name])}; "
                    "they are in its unseen bin"
                )

    def _add(self, batch: pl.DataFrame) -> pl.DataFrame:
        with self._lock:
            self.rows += batch.height
            self._empty += int(batch[_EMPTY].sum())
            for name, examples in self._examples.items():
                if len(levels := batch[_UNSEEN + name].drop_nulls()):
                    self._unseen[name] += len(levels)
                    examples[:] = sorted({*examples, *levels.unique().bottom_k(5)})[:5]
        return batch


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
