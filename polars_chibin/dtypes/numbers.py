"""Floats, integers and decimals."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from polars_chibin.arrays import Stored
from polars_chibin.dtypes.base import Column, Ordered, Value
from polars_chibin.dtypes.decimals import EXACT, plain, power_of_ten, powers_of_ten, roundest, shift

# Past every column type's range, and small enough that exact arithmetic stays quick.
_MAX_EXPONENT = 400
_INT64 = 2**63


class Numbers(Ordered):
    """What all columns of numbers share: a value is the decimal that it prints as."""

    @property
    def family(self) -> str:
        return "numbers"

    def value(self, given: Any) -> Decimal:
        if not isinstance(given, int | float | Decimal | str | np.integer | np.floating):
            raise self._foreign(given)
        try:
            value = Decimal(str(given))
        except InvalidOperation:
            raise self._foreign(given) from None
        if value.is_nan() or abs(value.adjusted()) > _MAX_EXPONENT:
            raise self._foreign(given)
        return value or Decimal(0)

    def show(self, value: Decimal) -> str:
        return plain(value)

    def dump(self, value: Decimal) -> Any:
        if value.is_finite() and value == int(value) and value.copy_abs() < 2**53:
            return int(value)
        exact = value.is_finite() and Decimal(repr(float(value))) == value
        return float(value) if exact else plain(value)


class Reals(Numbers):
    """Float columns. A cut is rounded to the column's own width before it is compared."""

    @cached_property
    def width(self) -> Any:
        """The numpy scalar type of the same width."""
        return np.dtype(str(self.dtype).lower()).type

    @cached_property
    def largest(self) -> float:
        """The greatest finite value."""
        return float(np.finfo(self.width).max)

    @property
    def bounds(self) -> tuple[float, float]:
        return -math.inf, math.inf

    def holds(self, value: Decimal) -> bool:
        stored = self.store(value)
        return math.isinf(stored) == value.is_infinite() and (stored == 0) == (value == 0)

    def store(self, value: Decimal) -> float:
        return float(self._narrow(np.float64(float(value))))

    def restore(self, stored: float) -> Decimal:
        return Decimal(np.format_float_scientific(self.width(stored))) or Decimal(0)

    def canonical(self, stored: Column) -> Column:
        return stored.fill_nan(None)

    def public(self, value: Decimal) -> float:
        return float(value)

    def series(self, values: Sequence[Value]) -> pl.Series:
        return pl.Series([float(value) for value in values], dtype=pl.Float64).cast(self.dtype)

    def array(self, stored: pl.Series) -> Stored:
        return stored.to_numpy()

    def widen(self, stored: Stored | Sequence[Any]) -> Stored:
        return np.asarray(stored, dtype=np.float64)

    def threshold(self, cut: Decimal, right_closed: bool) -> float:
        return float(self._thresholds(np.array([float(cut)]), right_closed)[0])

    def before(self, stored: Stored) -> Stored:
        with np.errstate(over="ignore", under="ignore"):
            return self.widen(np.nextafter(stored.astype(self.width), self.width(-np.inf)))

    def steps(self, above: float) -> Iterator[int | Fraction]:
        return map(power_of_ten, itertools.count(self.restore(above).adjusted() + 1, -1))

    def multiples(self, factors: Stored, step: int | Fraction, right_closed: bool) -> Stored:
        up, down = step.numerator, step.denominator
        if max(up, down) <= 10**22 and max(-factors[0], factors[-1]) < 2**53:
            # Both operands are exact floats, so the one operation is correctly rounded.
            cuts = factors / float(down) if down > 1 else factors * float(up)
        else:
            exponent = len(str(up)) - len(str(down))
            cuts = np.array([float(f"{factor}e{exponent}") for factor in factors.tolist()])
        return self._thresholds(cuts, right_closed)

    def between(self, low: float, high: float, right_closed: bool) -> Decimal | None:
        low, high = float(low), float(high)
        # Beside an infinity, the gap is taken to reach as far again as the finite side.
        if low == -math.inf:
            low = max(min(2 * high, 0) - 1, -self.largest)
        if high == math.inf:
            high = min(max(2 * low, 0) + 1, self.largest)
        if low >= high:
            closed = high if right_closed else low
            parts = closed == (self.largest if right_closed else -self.largest)
            return self.restore(closed) if parts else None
        ends = self.restore(low), self.restore(high)
        exponent = min(0, *(int(end.as_tuple().exponent) for end in ends))
        first, last = (int(shift(end, -exponent)) for end in ends)
        first, last = (first, last - 1) if right_closed else (first + 1, last)
        steps = powers_of_ten(max(-first, last))
        cut = shift(roundest(first, last, steps, (first + last) // 2), exponent)
        # Between neighbouring floats, a shorter decimal can round onto the wrong one.
        exact = low <= self.threshold(cut, right_closed) < high
        return cut if exact else ends[0 if right_closed else 1]

    def nearest(self, exact: Fraction, right_closed: bool) -> Decimal:
        return self.restore(float(exact))

    def _narrow(self, values: Any) -> Any:
        if self.width is np.float64:
            return values
        with np.errstate(over="ignore", under="ignore"):
            return values.astype(self.width).astype(np.float64)

    def _thresholds(self, cuts: Stored, right_closed: bool) -> Stored:
        narrow = self._narrow(cuts)
        # A cut too large for the width is still below infinity.
        return np.minimum(narrow, self.largest) if right_closed else self.before(narrow)


@dataclass(frozen=True)
class Widened(Reals):
    """A float column that meets bins fitted on narrower floats.

    The Float32 0.1 may come as 0.1 or, if it was cast, as 0.10000000149. Both are that value.
    """

    narrow: Reals

    def forms(self, value: Decimal) -> list[float]:
        return sorted({*super().forms(value), *self.narrow.forms(value)})

    def threshold(self, cut: Decimal, right_closed: bool) -> float:
        forms = np.array(self.forms(cut) or [float(cut)])
        return float(self._thresholds(forms, right_closed)[-1 if right_closed else 0])


class Integers(Numbers):
    """Integer and Decimal columns, and the base of all else that is stored as integers."""

    @cached_property
    def unit(self) -> Decimal:
        """What one stored unit is worth."""
        return shift(1, -self.dtype.scale) if isinstance(self.dtype, pl.Decimal) else Decimal(1)

    @cached_property
    def stored_dtype(self) -> pl.DataType:
        return pl.Series(dtype=self.dtype).to_physical().dtype

    @cached_property
    def bounds(self) -> tuple[int, int]:
        if isinstance(self.dtype, pl.Decimal):
            return 1 - 10**self.dtype.precision, 10**self.dtype.precision - 1
        signed = self.stored_dtype.is_signed_integer()
        size = 2 ** (int(str(self.stored_dtype).lstrip("UInt")) - signed)
        return -size * signed, size - 1

    def holds(self, value: Decimal) -> bool:
        if not value.is_finite():
            return False
        units = self._units(value)
        return units.denominator == 1 and self.bounds[0] <= units <= self.bounds[1]

    def store(self, value: Decimal) -> int:
        return int(self._units(value))

    def restore(self, stored: int) -> Decimal:
        return EXACT.multiply(int(stored), self.unit)

    def stored(self, column: Column) -> Column:
        return column if self.dtype.is_integer() else column.to_physical()

    def public(self, value: Decimal) -> Any:
        if isinstance(self.dtype, pl.Decimal):
            return Decimal(format(EXACT.normalize(value), "f"))
        return int(value) if value == int(value) else float(value)

    def series(self, values: Sequence[Value]) -> pl.Series:
        if not all(self.holds(value) for value in values):
            return pl.Series([float(value) for value in values], dtype=pl.Float64)
        if isinstance(self.dtype, pl.Decimal):
            return pl.Series([format(v, "f") for v in values], dtype=pl.String).cast(self.dtype)
        return pl.Series([self.store(value) for value in values], dtype=self.dtype)

    def array(self, stored: pl.Series) -> Stored:
        if isinstance(stored.dtype, pl.Int128 | pl.UInt128):
            narrow = stored.cast(pl.Int64, strict=False)
            return np.array(stored.to_list(), object) if narrow.has_nulls() else narrow.to_numpy()
        return stored.to_numpy()

    def widen(self, stored: Stored | Sequence[Any]) -> Stored:
        # Python integers take over where int64 could not also hold the threshold below a value.
        values = stored if isinstance(stored, np.ndarray) else np.array(stored, dtype=object)
        fits = len(values) == 0 or (int(values.min()) > -_INT64 and int(values.max()) < _INT64)
        return values.astype(np.int64 if fits else object, copy=False)

    def threshold(self, cut: Decimal, right_closed: bool) -> int:
        units = self._units(cut)
        return math.floor(units) if right_closed else math.ceil(units) - 1

    def before(self, stored: Stored) -> Stored:
        return stored - 1

    def steps(self, above: int) -> Iterator[int]:
        return powers_of_ten(int(above))

    def multiples(self, factors: Stored, step: int, right_closed: bool) -> Stored:
        fits = max(-int(factors[0]), int(factors[-1])) * step < _INT64
        cuts: Stored = factors.astype(np.int64 if fits else object, copy=False) * step
        return cuts if right_closed else cuts - 1

    def between(self, low: int, high: int, right_closed: bool) -> Decimal:
        first, last = int(low) + (not right_closed), int(high) - right_closed
        return self.restore(self._roundest(first, last, right_closed))

    def nearest(self, exact: Fraction, right_closed: bool) -> Decimal:
        units = exact / Fraction(self.unit)
        return self.restore(math.floor(units) if right_closed else math.ceil(units))

    def _roundest(self, first: int, last: int, right_closed: bool) -> int:
        return roundest(first, last, self.steps(max(-first, last)), (first + last) // 2)

    def _units(self, value: Decimal) -> Fraction:
        return Fraction(value) / Fraction(self.unit)
