"""Everything that differs between column types: order, rounding, literals, labels and JSON."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import polars as pl

from polars_chibin.dtypes.base import Domain, Ordered, Value
from polars_chibin.dtypes.categories import Flags, Text
from polars_chibin.dtypes.numbers import Integers, Reals, Widened
from polars_chibin.dtypes.temporal import Dates, Datetimes, Durations, Times
from polars_chibin.errors import ChibinError

__all__ = [
    "Domain",
    "Ordered",
    "Value",
    "Widened",
    "domain_of",
    "dump_type",
    "load_type",
    "scoring_domain",
]

_PARAMETERS = {
    "Decimal": ("precision", "scale"),
    "Datetime": ("time_unit", "time_zone"),
    "Duration": ("time_unit",),
}
_TEMPORAL: dict[str, Callable[[pl.DataType], Ordered]] = {
    "Date": Dates,
    "Datetime": Datetimes,
    "Duration": Durations,
    "Time": Times,
}


def domain_of(dtype: pl.DataType) -> Domain | None:
    """Find the domain of a column type; `None` if such a column cannot be binned."""
    if isinstance(dtype, pl.String | pl.Categorical | pl.Enum):
        return Text(pl.String())
    if isinstance(dtype, pl.Boolean):
        return Flags(dtype)
    if isinstance(dtype, pl.Null):
        return Reals(pl.Float64())
    return _ordered(dtype) if dtype.is_numeric() or dtype.is_temporal() else None


@lru_cache(maxsize=256)
def _ordered(dtype: pl.DataType) -> Ordered:
    if dtype.is_temporal():
        return _TEMPORAL[type(dtype).__name__](dtype)
    return Reals(dtype) if dtype.is_float() else Integers(dtype)


def scoring_domain(name: str, fitted: Domain, dtype: pl.DataType) -> Domain:
    """Find the domain in which a column of `dtype` meets bins that were fitted in `fitted`."""
    domain = fitted if isinstance(dtype, pl.Null) else domain_of(dtype)
    if domain is None or domain.family != fitted.family:
        raise ChibinError(
            f"column {name!r} was fitted on {fitted.family} but has type {dtype} here; "
            f"convert it to {fitted.dtype} first"
        )
    if isinstance(domain, Reals) and isinstance(fitted, Reals) and domain.largest > fitted.largest:
        return Widened(dtype, fitted)
    return domain


def dump_type(domain: Domain) -> dict[str, Any]:
    """Describe a domain's column type for JSON."""
    name = type(domain.dtype).__name__
    return {"name": name} | {key: getattr(domain.dtype, key) for key in _PARAMETERS.get(name, ())}


def load_type(saved: dict[str, Any]) -> Domain:
    """Undo `dump_type`."""
    types = {kind.__name__: kind for kind in vars(pl).values() if type(kind) is type(pl.Int8)}
    name = saved["name"]
    domain = domain_of(types[name](*(saved[key] for key in _PARAMETERS.get(name, ()))))
    if domain is None or dump_type(domain) != saved:
        raise ValueError(f"{saved} is not a type that can be binned")
    pl.Series(dtype=domain.dtype)  # polars checks units, scales and time zones only on use
    return domain
