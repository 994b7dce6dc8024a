"""Reading text that a user types as values of a file's columns."""

import re
from collections.abc import Sequence
from typing import Any

import polars as pl

from polars_chibin.api.binning import Binning
from polars_chibin.api.scorecard import Scorecard
from polars_chibin.bins.expressions import Output
from polars_chibin.bins.feature import Outcome
from polars_chibin.dtypes import domain_of
from polars_chibin.errors import ChibinError, listing, warn
from polars_chibin.files.cells import CELL, by_distinct
from polars_chibin.files.reader import Reader
from polars_chibin.methods.limits import Trend
from polars_chibin.prebins.settings import Missing, Unseen, as_value_if_possible
from polars_chibin.scan.frames import expression

CHOICES = {"trend": Trend, "missing": Missing, "unseen": Unseen, "output": Output}


def check_classes(bins: Binning) -> None:
    if len(classes := _outcome(bins).target.classes) > 2:
        warn(f"the target has the classes {listing(classes)}, so the bins have no WOE")


def fitted_roles(saved: Binning | Scorecard) -> dict[str, str]:
    """Name the columns that were the fit's target, exposure, and weight or repeats."""
    fitted = _outcome(saved)
    weight = "repeats" if fitted.target.weighting == "repeats" else "weight"
    names = {
        "target": fitted.column,
        "exposure": fitted.exposure_column,
        weight: fitted.weight_column,
    }
    return {role: name for role, name in names.items() if name is not None}


def _outcome(saved: Binning | Scorecard) -> Outcome:
    if isinstance(saved, Scorecard):
        return saved._training.outcome if saved._training else _outcome(saved.bins)
    return next(iter(saved._features.values())).outcome


def with_event(
    rows: pl.LazyFrame, target: str, event: Any, saved: Binning | Scorecard | None
) -> tuple[pl.LazyFrame, Any]:
    fitted = None if saved is None else _outcome(saved)
    labels_fitted = [fitted.good_label, fitted.event] if fitted else []
    if fitted and event is None and target == fitted.column and fitted.event is not None:
        event = str(fitted.event)
    dtype = rows.collect_schema()[target]
    if isinstance(dtype, pl.String | pl.Categorical | pl.Enum):
        # Labels that differ in letter case alone are one, spelled as most first rows spell it.
        labels = expression(target).cast(pl.String)
        first = rows.head(2000).select(labels.alias("label")).collect()["label"].drop_nulls()
        ranked = first.value_counts().sort("count", "label")["label"].to_list()
        spelled = {
            label.lower(): label
            for label in [event, *ranked, *labels_fitted]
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
    return rows, event


def special_of(
    reader: Reader, given: Sequence[str], schema: pl.Schema, names: Sequence[str]
) -> dict[str, list[Any]]:
    """Read `--special VALUE` for every column that can hold it, and `--special COLUMN=VALUE`."""
    special: dict[str, list[Any]] = {}
    numbers = domain_of(pl.Float64())
    assert numbers is not None
    for entry in given:
        column, named, text = entry.rpartition("=")
        if re.fullmatch(r"-?\d+(,\d+|(,\d{3})+(\.\d+)?)", text) and reader.has_commas():
            raise ChibinError(
                f"--special {entry} is ambiguous; write each number without commas, and put a "
                "space between values"
            )
        is_level = "," in text and _is_level(
            reader, [reader.name(column)] if named else names, text
        )
        for value in [text] if is_level else text.split(","):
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


def _is_level(reader: Reader, names: Sequence[str], text: str) -> bool:
    """Tell whether text that could be a list of values is a single one in these columns."""
    rows = reader.typed().select(pl.selectors.by_name(names))
    cells = pl.selectors.string(include_categorical=True) | pl.selectors.enum()
    return (
        not rows.filter(pl.any_horizontal(False, cells.cast(pl.String) == text))
        .head(1)
        .collect()
        .is_empty()
    )
