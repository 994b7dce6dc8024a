"""The rows that a command works on, and the line that says how they were read."""

from argparse import Namespace
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

import polars_chibin as cb
from polars_chibin.cli import flags
from polars_chibin.files import values
from polars_chibin.files.options import FileOptions
from polars_chibin.files.reader import Reader
from polars_chibin.files.spellings import Nothing


class Sample(NamedTuple):
    reader: Reader
    rows: pl.LazyFrame
    columns: list[str]  # those of the features
    outcome: dict[str, Any]  # the library's options that say what it is, and how rows count


def open_files(
    args: Namespace,
    paths: Sequence[Path],
    wanted: Collection[str] = (),
    bins: cb.Binning | None = None,
    **settled: Any,
) -> Reader:
    given: Any = {name: getattr(args, name, None) for name in FileOptions.__annotations__}
    return Reader(paths, wanted, bins, given | {"latest_year": dict(args.latest_year)} | settled)


def to_fit(args: Namespace, paths: Sequence[Path], by: Sequence[str] = ()) -> Sample:
    """Read rows whose columns are yet to be binned."""
    reader = open_files(args, paths, [args.target or "", *args.columns])
    roles = {role: reader.name(name) for role, name in flags.roles(args).items()}
    left_out = {*roles.values(), *map(reader.name, args.exclude)}
    names = [n for n in map(reader.name, args.columns or reader.schema) if n not in left_out]
    read = [*names, *roles.values()]
    codes = [code for code in map(reader.name, args.categorical) if code in read]
    keys = [key for key in map(reader.name, by) if key not in roles.values()]
    reader.decide([*read, *keys], codes, keys)
    return _sample(args, reader, reader.typed(), names, roles, None)


def to_check(
    args: Namespace,
    paths: Sequence[Path],
    saved: cb.Binning | cb.Scorecard,
    by: Sequence[str] = (),
    *,
    recall_target: bool,
) -> Sample:
    """Read rows as the fitted ones were. The fit's weights and exposure count where they are."""
    bins = saved.bins if isinstance(saved, cb.Scorecard) else saved
    reader, given = open_files(args, paths, (), bins), flags.roles(args)
    fitted, known = values.fitted_roles(saved), {name.casefold() for name in reader.schema}
    present = {role: name for role, name in fitted.items() if name.casefold() in known}
    idle = {"weight", "repeats"} if given.keys() & {"weight", "repeats"} else set()
    idle |= set() if recall_target else {"target"}
    roles = {role: name for role, name in present.items() if role not in idle}
    for role, name in given.items():
        is_fitted = role in present and reader.name(present[role]) == reader.name(name)
        roles[role] = present[role] if is_fitted else reader.name(name)
    if "target" not in roles and "exposure" not in given:
        roles.pop("exposure", None)
    names = {name: reader.name(name) for name in [*roles.values(), *by]}
    reader.decide(names.values(), keys=[names[key] for key in by])
    rows = reader.typed().with_columns(
        pl.selectors.by_name(own).alias(name) for name, own in names.items()
    )
    return _sample(args, reader, rows, reader.features, roles, saved)


def _sample(
    args: Namespace,
    reader: Reader,
    rows: pl.LazyFrame,
    columns: list[str],
    roles: dict[str, str],
    saved: cb.Binning | cb.Scorecard | None,
) -> Sample:
    event = args.event
    if "target" in roles:
        rows, event = values.with_event(rows, roles["target"], event, saved)
    return Sample(reader, rows, columns, flags.outcome(roles, args.kind, event))


def opening(sample: Sample, bins: cb.Binning, *, fitted: bool = False) -> str:
    """Say how a sample was read. The counts of bins that were `fitted` on it save a pass."""
    rate = ""
    if "target" in sample.outcome:
        strongest = bins.select(bins.summary()["feature"][0])
        table = strongest.table() if fitted else strongest.evaluate(sample.rows, **sample.outcome)
        rate = _rate(table) + " (weighted)" * ("weight" in sample.outcome)
    height = sample.reader.raw().select(pl.len()).collect().item()
    return rows_read(height, sample.reader, sample.columns, rate)


def rows_read(height: int, reader: Reader, columns: Sequence[str], rate: str = "") -> str:
    kinds = Counter({"numbers": 0, "dates": 0, "text": 0})
    schema = reader.typed().collect_schema()
    for name in columns:
        is_empty = reader.spellings.get(reader.name(name)) == Nothing()
        kinds["empty cells" if is_empty else _kind(schema[name])] += 1
    counts = ", ".join(f"{count:,} of {kind}" for kind, count in kinds.items())
    return f"Read {height:,} row{'s' * (height != 1)}{rate}. Columns: {counts}."


def _rate(table: pl.DataFrame) -> str:
    if "bad_rate" in table.columns:
        form, amounts, sizes = "a bad rate of {:.2%}", table["bad"], table["good"] + table["bad"]
    elif "exposure" in table.columns:
        form, amounts, sizes = "{:.4f} events per exposure", table["events"], table["exposure"]
    elif "mean" in table.columns:
        form, amounts, sizes = "a mean of {:,.4f}", table["mean"] * table["count"], table["count"]
    else:
        return ""
    total = float(sizes.sum())
    return ", with " + (form.format(float(amounts.sum()) / total) if total else "no outcomes")


def _kind(dtype: pl.DataType) -> str:
    if isinstance(dtype, pl.String | pl.Categorical | pl.Enum):
        return "text"
    if dtype.is_numeric() or dtype.is_temporal():
        return "numbers" if dtype.is_numeric() else "dates"
    return "true or false" if dtype == pl.Boolean else "other types"
