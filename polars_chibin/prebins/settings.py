"""How one column is to be binned."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

from polars_chibin.dtypes import Domain, Ordered, Value
from polars_chibin.errors import ChibinError
from polars_chibin.methods.base import GivenCuts, GivenGroups, Method

Missing: TypeAlias = Literal["separate", "nearest", "riskiest"]
Unseen: TypeAlias = Literal["neutral", "riskiest", "error"]


class Special(NamedTuple):
    """Values that are matched before the regular bins, and share a bin."""

    name: str | None
    values: tuple[Value, ...]


@dataclass(frozen=True)
class Settings:
    """How one column is to be binned."""

    name: str
    domain: Domain
    method: Method
    specials: tuple[Special, ...]
    missing: Missing
    unseen: Unseen
    right_closed: bool
    categorical: bool
    ordinal: tuple[Value, ...] | None = None
    declared: bool = True  # the user has said that these are categories

    def __post_init__(self) -> None:
        resolution = self.method.resolution
        with naming_column(self.name):
            if isinstance(resolution, GivenCuts) and not self.categorical:
                assert isinstance(self.domain, Ordered)
                self.domain.cuts(resolution.cuts)
            elif isinstance(resolution, GivenCuts) and resolution.keep_empty:
                raise ValueError("categories are binned with Fixed(groups=...), not with cuts")
            elif isinstance(resolution, GivenGroups):
                levels = [level for group in resolution.groups for level in group]
                special = [value for special in self.specials for value in special.values]
                distinct(self.domain, [*as_values(self.domain, levels), *special])


@contextmanager
def naming_column(name: str) -> Iterator[None]:
    """Name the column in errors that speak of it."""
    try:
        yield
    except ChibinError:
        raise
    except ValueError as error:
        raise ChibinError(f"column {name!r}: {error}") from None


def as_values(domain: Domain, given: Iterable[Any]) -> tuple[Value, ...]:
    values = []
    for each in given:
        if not (value := as_value_if_possible(domain, each)):
            raise ValueError(f"its type, {domain.dtype}, cannot hold {each!r}")
        values += value
    return tuple(values)


def as_value_if_possible(domain: Domain, given: Any) -> list[Value]:
    """Read a value as the column would hold it, if it can."""
    try:
        value = domain.value(given)
    except ValueError:
        return []
    return [domain.restore(domain.store(value))] if domain.holds(value) else []


def distinct(domain: Domain, values: Sequence[Value]) -> tuple[Value, ...]:
    seen = set()
    for value in values:
        if value in seen:
            raise ValueError(f"the value {domain.show(value)} is given more than once")
        seen.add(value)
    return tuple(values)
