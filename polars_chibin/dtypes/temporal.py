"""Dates, timestamps, times of day and durations. The value of each is a number of seconds."""

import datetime as dt
import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from polars_chibin.dtypes.base import Value
from polars_chibin.dtypes.decimals import EXACT, powers_of_ten, roundest, shift
from polars_chibin.dtypes.numbers import Integers

_DAY = 86_400
_EPOCH = dt.datetime(1970, 1, 1)
_DIGITS = {"ms": 3, "us": 6, "ns": 9}
_CLOCK_STEPS = (3600, 600, 60, 10)


class Temporal(Integers):
    """Columns of time, whose round numbers are whole days, hours, minutes and seconds."""

    @cached_property
    def unit(self) -> Decimal:
        return shift(1, -_DIGITS[getattr(self.dtype, "time_unit", "ns")])

    def value(self, given: Any) -> Decimal:
        try:
            if isinstance(given, str):
                return self._parse(given)
            return self._read(given)
        except (TypeError, ValueError, AttributeError):
            raise self._foreign(given) from None

    def public(self, value: Decimal) -> Any:
        return self.series([value]).item()

    def dump(self, value: Decimal) -> str:
        return self.show(value)

    def series(self, values: Sequence[Value]) -> pl.Series:
        stored = [self.store(value) for value in values]
        return pl.Series(stored, dtype=self.stored_dtype).cast(self.dtype)

    def steps(self, above: int) -> Iterator[int]:
        days = (count * _DAY for count in powers_of_ten(int(above) // self._day))
        seconds = [*map(Decimal, (*days, *_CLOCK_STEPS)), *(shift(1, -n) for n in range(10))]
        return (self.store(step) for step in seconds if step >= self.unit)

    @cached_property
    def _day(self) -> int:
        return self.store(Decimal(_DAY))

    def _roundest(self, first: int, last: int, right_closed: bool) -> int:
        # No day is rounder than another, so the cut keeps close to the value on its closed side.
        steps = (step for step in self.steps(0) if step <= self._day)
        return roundest(first, last, steps, first if right_closed else last)

    @abstractmethod
    def _read(self, given: Any) -> Decimal:
        """Count the seconds of a `datetime` object."""

    @abstractmethod
    def _parse(self, text: str) -> Decimal:
        """Undo `dump`."""


class Dates(Temporal):
    @property
    def family(self) -> str:
        return "dates"

    @cached_property
    def unit(self) -> Decimal:
        return Decimal(_DAY)

    def show(self, value: Decimal) -> str:
        return str(np.datetime64(self.store(value), "D"))

    def _read(self, given: Any) -> Decimal:
        return _seconds(given - _EPOCH.date())

    def _parse(self, text: str) -> Decimal:
        return _parse_moment(text + "T00:00")


class Datetimes(Temporal):
    @property
    def family(self) -> str:
        return "timestamps with a time zone" if self.zone else "timestamps without a time zone"

    @property
    def zone(self) -> str | None:
        return getattr(self.dtype, "time_zone", None)

    def show(self, value: Decimal) -> str:
        if self.zone is None:
            return self.dump(value)
        whole, fraction = _split(value)
        local = (_EPOCH.replace(tzinfo=dt.UTC) + dt.timedelta(seconds=whole)).astimezone(
            ZoneInfo(self.zone)
        )
        text = local.isoformat(" ")
        return text[:19] + fraction + text[19:]

    def dump(self, value: Decimal) -> str:
        whole, fraction = _split(value)
        text = str(np.datetime64(whole, "s")).replace("T", " ") + fraction
        return text + "Z" if self.zone else text

    def _read(self, given: Any) -> Decimal:
        if not isinstance(given, dt.datetime):
            given = dt.datetime.combine(given, dt.time())
        if self.zone is None:
            return _seconds(given - _EPOCH)
        moment = given if given.tzinfo else given.replace(tzinfo=ZoneInfo(self.zone))
        return _seconds(moment - _EPOCH.replace(tzinfo=dt.UTC))

    def _parse(self, text: str) -> Decimal:
        if self.zone and not text.endswith("Z"):
            return self._read(dt.datetime.fromisoformat(text))
        return _parse_moment(text.removesuffix("Z") if self.zone else text)


class Times(Temporal):
    @property
    def family(self) -> str:
        return "times of day"

    def show(self, value: Decimal) -> str:
        whole, fraction = _split(value)
        return str(np.datetime64(whole, "s"))[11:] + fraction

    def _read(self, given: Any) -> Decimal:
        return _seconds(dt.datetime.combine(_EPOCH, given) - _EPOCH)

    def _parse(self, text: str) -> Decimal:
        return _parse_moment(f"1970-01-01T{text}")


class Durations(Temporal):
    @property
    def family(self) -> str:
        return "durations"

    def show(self, value: Decimal) -> str:
        whole, fraction = _split(value.copy_abs())
        parts = {"d": whole // _DAY, "h": whole % _DAY // 3600, "m": whole % 3600 // 60}
        words = [f"{count}{unit}" for unit, count in parts.items() if count]
        if whole % 60 or fraction or not words:
            words.append(f"{whole % 60}{fraction}s")
        return "-" * (value < 0) + "".join(words)

    def dump(self, value: Decimal) -> str:
        return f"{value:f}s"

    def _read(self, given: Any) -> Decimal:
        return _seconds(given)

    def _parse(self, text: str) -> Decimal:
        if not re.fullmatch(r"-?\d{1,20}(\.\d{1,9})?s", text):
            raise ValueError(text)
        return Decimal(text[:-1])


def _seconds(span: dt.timedelta) -> Decimal:
    return shift(span // dt.timedelta(microseconds=1), -6)


def _split(seconds: Decimal) -> tuple[int, str]:
    """Split into whole seconds and the rest, spelled like ".25"."""
    whole, nanos = divmod(int(shift(seconds, 9)), 10**9)
    return whole, f".{nanos:09}".rstrip("0").rstrip(".")


def _parse_moment(text: str) -> Decimal:
    """Read ISO 8601 without a zone. Unlike `datetime`, this keeps nanoseconds and any year."""
    parts = re.fullmatch(r"(-?\d{1,9}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d)?)?)(\.\d{1,9})?", text)
    if parts is None:
        raise ValueError(text)
    whole = int(np.datetime64(parts[1], "s").astype(np.int64))
    return EXACT.add(whole, Decimal(parts[2] or 0))
