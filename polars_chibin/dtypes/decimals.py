"""Exact decimal arithmetic, untouched by the precision of the caller's `decimal` context."""

from collections.abc import Iterable, Iterator
from decimal import MAX_PREC, Context, Decimal
from fractions import Fraction
from functools import cache

EXACT = Context(prec=MAX_PREC)


def shift(value: Decimal | int, places: int) -> Decimal:
    """Multiply by ten to the power of `places`."""
    return EXACT.scaleb(value, places)


def plain(value: Decimal) -> str:
    """Spell a number in full, without idle zeros."""
    if value.is_infinite():
        return "inf" if value > 0 else "-inf"
    short = EXACT.normalize(value)
    return format(short, "f" if -7 < short.adjusted() < 21 else "e")


@cache
def power_of_ten(exponent: int) -> int | Fraction:
    return Fraction(1, 10**-exponent) if exponent < 0 else int(10**exponent)


def powers_of_ten(above: int) -> Iterator[int]:
    """List the powers of ten from the first past `above` down to 1."""
    return (10**digits for digits in range(len(str(above)), -1, -1))


def roundest(first: int, last: int, steps: Iterable[int], near: int) -> int:
    """Pick from `first` to `last` a multiple of the largest step, the closest to `near`."""
    step = next(step for step in steps if last // step * step >= first)
    factor = (2 * near + step) // (2 * step)
    return min(max(factor, -(-first // step)), last // step) * step
