"""The options of a fit, checked, and resolved for each column."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from typing import Any, TypeAlias, TypedDict, get_args

import polars as pl

from polars_chibin.dtypes import Domain, Ordered, domain_of
from polars_chibin.errors import (
    ChibinError,
    listing,
    require_choice,
    require_names,
    unknown_name,
    warn,
)
from polars_chibin.methods.base import GivenGroups, Method, require_method
from polars_chibin.methods.checks import sequence
from polars_chibin.methods.chimerge import ChiMerge
from polars_chibin.prebins.settings import (
    Missing,
    Settings,
    Special,
    Unseen,
    as_value_if_possible,
    as_values,
    distinct,
    naming_column,
)
from polars_chibin.scan.frames import Input, Rows
from polars_chibin.scan.outcomes import Repeats, TargetInput, response_of
from polars_chibin.scan.source import Source, partitions_of

SpecialValues: TypeAlias = Sequence[Any] | Mapping[str, Sequence[Any]]
Columns: TypeAlias = str | Iterable[str] | pl.Expr | None

_DEFAULT_METHOD = ChiMerge()


class ValueOptions(TypedDict, total=False):
    """The options of `fit` that say what values mean; see `fit`."""

    special: Sequence[Any] | Mapping[str, SpecialValues] | None
    missing: Missing | Mapping[str, Missing]
    unseen: Unseen | Mapping[str, Unseen]
    categorical: str | Iterable[str] | None
    ordinal: Mapping[str, Sequence[Any]] | None
    right_closed: bool


class BinOptions(ValueOptions, total=False):
    """The options of `fit` that say how to bin; see `fit`."""

    method: Method | None
    overrides: Mapping[str, Method] | None


class RunOptions(TypedDict, total=False):
    """The options of `fit` that say how to read; see `fit`."""

    engine: Any
    executor: Executor | None
    progress: bool


class RowOptions(TypedDict, total=False):
    """The options of `fit` that say what a row counts for; see `fit`."""

    event: Any
    weight: Input | Repeats | None


class SampleOptions(RowOptions, RunOptions, total=False):
    """The options of counting other rows in fitted bins."""


class QueryOptions(RowOptions, BinOptions, total=False):
    """The options of a fit inside a query."""


class CountOptions(BinOptions, RunOptions, total=False):
    """The options of a fit from counts."""


class JointOptions(RowOptions, ValueOptions, RunOptions, total=False):
    """The options of `fit` that a joint card takes."""


class FitOptions(RowOptions, BinOptions, RunOptions, total=False):
    """All options of `fit` but the target."""


def source_of(frame: Rows, target: TargetInput | None, options: Any) -> Source:
    """Make a source from the options that say which rows to count, and refuse any others."""
    _require_known(options, SampleOptions)
    return Source(
        partitions_of(frame),
        response_of(target),
        **{k: v for k, v in options.items() if k != "event"},
    )


def divide(options: Any, declared: type, **fixed: Any) -> tuple[Options, dict[str, Any]]:
    """Check the options that a function has `declared`, and part those of binning from the rest."""
    _require_known(options, declared)
    rest = {**options, **fixed}
    return Options({key: rest.pop(key) for key in BinOptions.__annotations__ if key in rest}), rest


def _require_known(options: Iterable[str], declared: type) -> None:
    if unknown := [option for option in options if option not in declared.__annotations__]:
        raise TypeError(unknown_name(unknown[0], declared.__annotations__, "option"))


class Options:
    """Checked `BinOptions`, with their defaults."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        _require_known(given, BinOptions)
        self.method = _DEFAULT_METHOD if given.get("method") is None else given["method"]
        self.overrides, self.ordinal = given.get("overrides"), given.get("ordinal")
        self.missing, self.unseen = given.get("missing", "separate"), given.get("unseen", "neutral")
        self.right_closed, self.special = given.get("right_closed", True), given.get("special")
        for option in ("overrides", "ordinal"):
            if not isinstance(getattr(self, option), Mapping | None):
                raise TypeError(f"{option} must be a mapping by column")
        for method in (self.method, *(self.overrides or {}).values()):
            require_method(method)
        for option, allowed in (("missing", Missing), ("unseen", Unseen)):
            choices = getattr(self, option)
            for choice in choices.values() if isinstance(choices, Mapping) else [choices]:
                require_choice(option, choice, get_args(allowed))
        if not isinstance(self.right_closed, bool):
            raise TypeError(f"right_closed must be True or False, got {self.right_closed!r}")
        if not isinstance(self.special, Mapping | None):
            self.special = _special_values(self.special)
        codes = given.get("categorical")
        self.categorical = sequence(
            "categorical", [codes] if isinstance(codes, str) else codes or ()
        )

    def named_columns(self) -> list[str]:
        """List the columns that options refer to."""
        by_column = (self.overrides, self.special, self.missing, self.unseen, self.ordinal)
        names = [name for given in by_column if isinstance(given, Mapping) for name in given]
        return [*names, *self.categorical]

    def settings(self, name: str, dtype: pl.DataType) -> Settings:
        domain = domain_of(dtype)
        if domain is None:
            raise ChibinError(
                f"column {name!r} has type {dtype}, which cannot be binned; "
                "convert it to numbers or text, or leave it out"
            )
        method = (self.overrides or {}).get(name, self.method)
        ordinal = (self.ordinal or {}).get(name)
        declared = (
            name in self.categorical
            or ordinal is not None
            or isinstance(method.resolution, GivenGroups)
        )
        with naming_column(name):
            specials = self._specials(name, domain)
            if ordinal is not None:
                ordinal = distinct(domain, as_values(domain, sequence("ordinal levels", ordinal)))
        return Settings(
            name,
            domain,
            method,
            specials,
            _for_column(self.missing, name, "separate"),
            _for_column(self.unseen, name, "neutral"),
            self.right_closed,
            categorical=declared or not isinstance(domain, Ordered),
            ordinal=ordinal,
            declared=declared or isinstance(dtype, pl.Enum),
        )

    def _specials(self, name: str, domain: Domain) -> tuple[Special, ...]:
        if not isinstance(self.special, Mapping):
            values = dict.fromkeys(
                v for g in self.special or () for v in as_value_if_possible(domain, g)
            )
            specials = [Special(None, (value,)) for value in values]
        elif isinstance(given := self.special.get(name, ()), Mapping):
            specials = [
                Special(str(title), as_values(domain, _special_values(values)))
                for title, values in given.items()
            ]
        else:
            specials = [
                Special(None, (value,)) for value in as_values(domain, _special_values(given))
            ]
        if not all(special.values for special in specials):
            raise ValueError("a special bin needs at least one value")
        distinct(domain, [value for special in specials for value in special.values])
        return tuple(specials)


def choose_columns(columns: Columns, schema: pl.Schema, taken: Collection[str]) -> list[str]:
    """Resolve which columns to bin. `taken` are those that the target and the weights read."""
    if columns is None or isinstance(columns, pl.Expr):
        names = (
            schema
            if columns is None
            else pl.selectors.expand_selector(schema, columns, strict=False)
        )
        free = [name for name in names if name not in taken]
        chosen = [name for name in free if domain_of(schema[name])]
        if skipped := [name for name in free if not domain_of(schema[name])]:
            kinds = ", ".join(f"{name!r} ({schema[name]})" for name in skipped)
            warn(f"skipped columns of a type that cannot be binned: {kinds}")
    else:
        chosen = list(dict.fromkeys([columns] if isinstance(columns, str) else columns))
        if not all(isinstance(name, str) for name in chosen):
            raise TypeError("columns must be a name, a list of names or one selector")
        require_names(chosen, schema)
    if not chosen:
        raise ChibinError(f"there is no column to bin among {listing(schema)}")
    return chosen


def _for_column(option: Any, name: str, default: str) -> Any:
    return option.get(name, default) if isinstance(option, Mapping) else option


def _special_values(given: Any) -> tuple[Any, ...]:
    values = sequence("special", given)
    if any(value is None or value != value for value in values):
        raise ValueError("null and NaN are missing, and cannot be special values")
    return values
