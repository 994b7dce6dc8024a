"""The options of a fit, checked, and resolved for each column."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, TypeAlias, TypedDict, get_args

import polars as pl

from polars_chibin.dtypes import Domain, Ordered, domain_of
from polars_chibin.errors import (
    ChibinError,
    listing,
    require_choice,
    require_names,
    warn,
)
from polars_chibin.methods.base import GivenGroups, Method
from polars_chibin.methods.checks import sequence
from polars_chibin.methods.chimerge import ChiMerge
from polars_chibin.prebins.settings import (
    Missing,
    Settings,
    Special,
    Unseen,
    about,
    distinct,
    held,
    if_held,
    require_method,
)

SpecialValues: TypeAlias = Sequence[Any] | Mapping[str, Sequence[Any]]
Columns: TypeAlias = str | Iterable[str] | pl.Expr | None

_DEFAULT_METHOD = ChiMerge()


class BinOptions(TypedDict, total=False):
    """The options of `fit` that say how to bin; see `fit`."""

    method: Method | None
    overrides: Mapping[str, Method] | None
    special: Sequence[Any] | Mapping[str, SpecialValues] | None
    missing: Missing | Mapping[str, Missing]
    unseen: Unseen | Mapping[str, Unseen]
    categorical: str | Iterable[str] | None
    ordinal: Mapping[str, Sequence[Any]] | None
    right_closed: bool


class RunOptions(TypedDict, total=False):
    """The options of `fit` that say how to read; see `fit`."""

    engine: Any
    executor: Executor | None
    progress: bool


class RowOptions(TypedDict, total=False):
    """The options of `fit` that say what a row counts for; see `fit`."""

    event: Any
    weight: str | pl.Expr | None


class SampleOptions(RowOptions, RunOptions, total=False):
    """The options of counting other rows in fitted bins."""


class QueryOptions(RowOptions, BinOptions, total=False):
    """The options of a fit inside a query."""


class CountOptions(BinOptions, RunOptions, total=False):
    """The options of a fit from counts."""


class FitOptions(RowOptions, BinOptions, RunOptions, total=False):
    """All options of `fit` but the target."""


@dataclass(frozen=True)
class Options:
    """The checked options of a fit."""

    method: Method | None = None
    overrides: Mapping[str, Method] | None = None
    special: Sequence[Any] | Mapping[str, SpecialValues] | None = None
    missing: Missing | Mapping[str, Missing] = "separate"
    unseen: Unseen | Mapping[str, Unseen] = "neutral"
    categorical: str | Iterable[str] | None = None
    ordinal: Mapping[str, Sequence[Any]] | None = None
    right_closed: bool = True

    def __post_init__(self) -> None:
        for option in ("overrides", "ordinal"):
            if not isinstance(getattr(self, option), Mapping | None):
                raise TypeError(f"{option} must be a mapping by column")
        if self.method is not None:
            require_method(self.method)
        for method in (self.overrides or {}).values():
            require_method(method)
        for option, allowed in (("missing", Missing), ("unseen", Unseen)):
            given = getattr(self, option)
            for choice in given.values() if isinstance(given, Mapping) else [given]:
                require_choice(option, choice, get_args(allowed))
        if not isinstance(self.right_closed, bool):
            raise TypeError(f"right_closed must be True or False, got {self.right_closed!r}")
        if not isinstance(self.special, Mapping | None):
            object.__setattr__(self, "special", _special_values(self.special))
        codes = [self.categorical] if isinstance(self.categorical, str) else self.categorical
        object.__setattr__(self, "categorical", sequence("categorical", codes or ()))

    def named_columns(self) -> list[str]:
        """List the columns that options refer to."""
        by_column = (self.overrides, self.special, self.missing, self.unseen, self.ordinal)
        names = [name for given in by_column if isinstance(given, Mapping) for name in given]
        return [*names, *(self.categorical or ())]

    def settings(self, name: str, dtype: pl.DataType) -> Settings:
        domain = domain_of(dtype)
        if domain is None:
            raise ChibinError(
                f"column {name!r} has type {dtype}, which cannot be binned; "
                "convert it to numbers or text, or leave it out"
            )
        method = (self.overrides or {}).get(name) or self.method or _DEFAULT_METHOD
        ordinal = (self.ordinal or {}).get(name)
        declared = (
            name in (self.categorical or ())
            or ordinal is not None
            or isinstance(method.resolution, GivenGroups)
        )
        with about(name):
            specials = self._specials(name, domain)
            if ordinal is not None:
                ordinal = distinct(domain, held(domain, sequence("ordinal levels", ordinal)))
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
            values = dict.fromkeys(v for g in self.special or () for v in if_held(domain, g))
            specials = [Special(None, (value,)) for value in values]
        elif isinstance(given := self.special.get(name, ()), Mapping):
            specials = [
                Special(str(title), held(domain, _special_values(values)))
                for title, values in given.items()
            ]
        else:
            specials = [Special(None, (value,)) for value in held(domain, _special_values(given))]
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
