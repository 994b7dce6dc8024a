"""From flags, which are text, to the library's options."""

from __future__ import annotations

import dataclasses
import importlib.util
import re
import sys
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import polars as pl

import polars_chibin as cb
from polars_chibin.cli.cells import CELL, by_distinct
from polars_chibin.cli.reader import Reader
from polars_chibin.dtypes import domain_of
from polars_chibin.errors import ChibinError
from polars_chibin.prebins.settings import as_value_if_possible
from polars_chibin.scan.frames import expression

METHODS: dict[str, Any] = {
    "chimerge": cb.ChiMerge,
    "optimal": cb.Optimal,
    "chi2": cb.Chi2,
    "modified-chi2": cb.ModifiedChi2,
    "extended-chi2": cb.ExtendedChi2,
    "mdlp": cb.MDLP,
    "caim": cb.CAIM,
    "cacc": cb.CACC,
    "ameva": cb.Ameva,
    "equal-frequency": cb.EqualFrequency,
    "equal-width": cb.EqualWidth,
}


def shows_progress() -> bool:
    return sys.stderr.isatty() and importlib.util.find_spec("tqdm") is not None


def method_of(args: Namespace) -> cb.Method:
    kind = METHODS[args.method]
    fields = {field.name for field in dataclasses.fields(kind)}
    options = {}
    for option in ("max_bins", "min_bin_size", "trend"):
        if (value := getattr(args, option)) is not None:
            field = "bins" if option == "max_bins" and "bins" in fields else option
            if field not in fields:
                raise ChibinError(f"--method {args.method} has no --{option.replace('_', '-')}")
            options[field] = None if value == "none" else value
    return kind(**options)  # type: ignore[no-any-return]


def outcome_columns(reader: Reader, args: Namespace) -> list[str]:
    return [reader.name(name) for name in (args.target, args.weight) if name is not None]


def with_outcome(
    reader: Reader, args: Namespace, fitted_event: Any = None
) -> tuple[pl.LazyFrame, dict[str, Any]]:
    """Give the typed rows, and the options that say what their outcome is."""
    rows, event = reader.typed(), args.event
    options: dict[str, Any] = {"progress": shows_progress()}
    if args.weight is not None:
        options["weight"] = reader.name(args.weight)
    if args.target is None:
        return rows, options | {"event": event}
    target = reader.name(args.target)
    dtype = rows.collect_schema()[target]
    if isinstance(dtype, pl.String | pl.Categorical | pl.Enum):
        # Labels that differ in letter case alone are one, spelled as most first rows spell it.
        labels = expression(target).cast(pl.String)
        first = rows.head(2000).select(labels.alias("label")).collect()["label"].drop_nulls()
        ranked = first.value_counts().sort("count", "label")["label"].to_list()
        spelled = {
            label.lower(): label
            for label in [event, *ranked, fitted_event]
            if isinstance(label, str)
        }
        respelled = CELL.str.to_lowercase().replace(spelled)
        rows = rows.with_columns(
            by_distinct(labels, lambda c: c.to_frame().select(respelled)["cell"])
        )
        event = event and spelled[event.lower()]
    elif event is not None and dtype == pl.Boolean:
        event = {"true": True, "1": True, "false": False, "0": False}.get(event.lower(), event)
    elif event is not None and (domain := domain_of(dtype)):
        event = next((domain.public(value) for value in as_value_if_possible(domain, event)), event)
    return rows, options | {"target": target, "event": event}


def special_of(
    reader: Reader, given: Sequence[str], schema: pl.Schema, names: Sequence[str]
) -> dict[str, list[Any]]:
    """Read `--special VALUE` for every column that can hold it, and `--special COLUMN=VALUE`."""
    special: dict[str, list[Any]] = {}
    numbers = domain_of(pl.Float64())
    assert numbers is not None
    for entry in given:
        column, named, text = entry.rpartition("=")
        if re.fullmatch(r"-?\d+,\d+", text) and reader.has_decimal_commas:
            raise ChibinError(
                f"--special {entry} is ambiguous; use a decimal point, or a space between values"
            )
        for value in text.split(","):
            if named:
                columns = [reader.name(column)]
            else:
                is_number = bool(as_value_if_possible(numbers, value))
                domains = {
                    n: domain_of(schema[n]) for n in names if schema[n].is_numeric() == is_number
                }
                columns = [
                    name
                    for name, domain in domains.items()
                    if domain and as_value_if_possible(domain, value)
                ]
            if not columns:
                raise ChibinError(
                    f"no column can hold the special value {value!r}; for a column of codes, "
                    f"name it, as in --special NAME={value}"
                )
            for name in columns:
                special.setdefault(name, []).append(value)
    return {name: list(dict.fromkeys(values)) for name, values in special.items()}
