"""From flags, which are text, to the library's options."""

import dataclasses
import importlib.util
import sys
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import polars as pl

import polars_chibin as cb
from polars_chibin.errors import ChibinError
from polars_chibin.files.reader import Reader
from polars_chibin.files.values import with_event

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


def flag(option: str, values: Sequence[Any]) -> str:
    """Spell one of the reader's options, with the values that it may need, as it is typed."""
    texts = ["{}={}".format(*v.copy().popitem()) if isinstance(v, dict) else v for v in values]
    quoted = str if option in ("decimal", "percent", "encoding") else repr
    given = " or ".join(quoted(text) for text in texts if text is not True)
    return f"--{option.replace('_', '-')} {given}".strip()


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
    reader: Reader, args: Namespace, bins: cb.Binning | None = None
) -> tuple[pl.LazyFrame, dict[str, Any]]:
    """Give the typed rows, and the options that say what their outcome is."""
    rows, event = reader.typed(), args.event
    options: dict[str, Any] = {"progress": shows_progress()}
    if args.weight is not None:
        options["weight"] = reader.name(args.weight)
    if args.target is None:
        return rows, options | {"event": event}
    target = reader.name(args.target)
    rows, event = with_event(rows, target, event, bins)
    return rows, options | {"target": target, "event": event}
