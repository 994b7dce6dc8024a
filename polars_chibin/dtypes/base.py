"""What a domain, the set of values of one column type, has to offer.

A value has three forms. Users give and get it as a Python object. Bins keep it as a `Value`, which
is exact and the same for every type of a family: the cut 0.1 is `Decimal("0.1")` for Float32,
Float64 and Decimal columns, and a time is its seconds. Columns hold it in *stored* form: a float of
some width, or an integer count of cents, days or microseconds.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias, TypeVar

import polars as pl

from polars_chibin.arrays import Stored

# A Decimal, a str or a bool, according to the domain.
Value: TypeAlias = Any
Column = TypeVar("Column", pl.Expr, pl.Series)


@dataclass(frozen=True)
class Domain(ABC):
    """Values that can be told apart."""

    dtype: pl.DataType

    @property
    @abstractmethod
    def family(self) -> str:
        """Name the types that can be scored with bins fitted on this one."""

    @abstractmethod
    def value(self, given: Any) -> Value:
        """Read a user's value or a saved one; `ValueError` if it is of another family."""

    def holds(self, value: Value) -> bool:
        """Tell whether a column of this type can contain `value`."""
        return True

    def store(self, value: Value) -> Any:
        """Give the stored form of a value that the type holds."""
        return value

    def forms(self, value: Value) -> list[Any]:
        """List the stored values that stand for `value`: none if the type cannot hold it."""
        return [self.store(value)] if self.holds(value) else []

    def restore(self, stored: Any) -> Value:
        """Undo `store`."""
        return stored

    @property
    def stored_dtype(self) -> pl.DataType:
        return self.dtype

    def stored(self, column: Column) -> Column:
        """View a column in stored form."""
        return column

    def canonical(self, stored: Column) -> Column:
        """Give equal values one spelling, and every missing value null."""
        return stored

    def is_missing(self, column: pl.Expr) -> pl.Expr:
        return (column.fill_nan(None) if self.dtype.is_float() else column).is_null()

    def show(self, value: Value) -> str:
        """Spell a value for a label, exactly."""
        return str(value)

    def public(self, value: Value) -> Any:
        """Give a value as users know it."""
        return value

    def dump(self, value: Value) -> Any:
        """Give a value for JSON, in a form that `value` reads back."""
        return value

    def series(self, values: Sequence[Value]) -> pl.Series:
        """Make a column of `values`."""
        return pl.Series(values, dtype=self.dtype)

    def position(self, column: pl.Expr, values: Sequence[Value], *, strict: bool) -> pl.Expr:
        """Look each row up in `values`. One that is not there gives null, or raises if `strict`."""
        places = {form: place for place, value in enumerate(values) for form in self.forms(value)}
        old = pl.Series([*places, None], dtype=self.stored_dtype)
        new = pl.Series([*places.values(), None], dtype=pl.UInt32)
        key = self.canonical(self.stored(column))
        if strict:
            return key.replace_strict(old, new)
        return key.replace_strict(old, new, default=None)

    def _foreign(self, given: object) -> ValueError:
        return ValueError(f"{given!r} is not a value for a column of {self.family}")


class Ordered(Domain):
    """Values on a line, which cuts divide.

    Both kinds of interval reduce to one comparison: a cut becomes a *threshold*, the largest stored
    value on its left, and a value is left of the cut when it is at most the threshold.
    """

    @property
    @abstractmethod
    def bounds(self) -> tuple[Any, Any]:
        """The least and the greatest stored value."""

    @abstractmethod
    def array(self, stored: pl.Series) -> Stored:
        """Move stored values without nulls to numpy, exactly."""

    @abstractmethod
    def widen(self, stored: Stored | Sequence[Any]) -> Stored:
        """Put stored values or thresholds in the one array type that all counts of a column use."""

    @abstractmethod
    def threshold(self, cut: Decimal, right_closed: bool) -> Any:
        """Find the largest stored value left of `cut`."""

    @abstractmethod
    def before(self, stored: Stored) -> Stored:
        """Find the stored value just below each of `stored`."""

    @abstractmethod
    def steps(self, above: Any) -> Iterator[Any]:
        """List round distances downwards from the first past `above`; each divides the last."""

    @abstractmethod
    def multiples(self, factors: Stored, step: Any, right_closed: bool) -> Stored:
        """Find the thresholds of the cuts `factors * step`."""

    @abstractmethod
    def between(self, low: Any, high: Any, right_closed: bool) -> Decimal | None:
        """Pick the roundest finite cut that parts two stored values, if there is one."""

    @abstractmethod
    def nearest(self, exact: Fraction, right_closed: bool) -> Decimal:
        """Find the cut in this type that stands for an exact one."""

    def thresholds(self, cuts: Iterable[Decimal], right_closed: bool) -> Stored:
        return self.widen([self.threshold(cut, right_closed) for cut in cuts])

    def cuts(self, given: Iterable[Any]) -> tuple[Decimal, ...]:
        """Read a user's cuts or saved ones."""
        cuts = tuple(self.value(cut) for cut in given)
        if not all(cut.is_finite() for cut in cuts):
            raise ValueError("cuts must be finite: the end bins already reach to infinity")
        if list(cuts) != sorted(set(cuts)):
            raise ValueError("cuts must be in ascending order, without repeats")
        if self.dtype.is_temporal() and not all(map(self.holds, cuts)):
            raise ValueError(f"cuts must be values of type {self.dtype}")
        return cuts
