"""Values as a dialect's literals. One that the database would not read exactly is refused."""

import math
import re
from decimal import Decimal
from fractions import Fraction

import polars as pl

from polars_chibin.dtypes import Domain, Widened
from polars_chibin.dtypes.decimals import EXACT, plain, shift
from polars_chibin.dtypes.numbers import Numbers, Reals
from polars_chibin.dtypes.temporal import Durations, Temporal, Times
from polars_chibin.errors import ChibinError
from polars_chibin.export.sql.dialects import Dialect, TimeType

# Every database turns a decimal literal of this many digits into the nearest double.
_DIGITS_IN_A_DOUBLE = 15
# Rounding first to 64 bits, and then to a double's 53, errs only this close to halfway.
_ALMOST_HALF = Fraction(499, 1000)
_DAY = 86_400


def text(dialect: Dialect, value: str) -> str:
    for pattern, cause in dialect.not_text.items():
        if re.search(pattern, value):
            raise ChibinError(f"{dialect.title} {cause}; replace {value!r} before fitting")
    pieces = [
        dialect.character.format(ord(piece))
        if place % 2
        else dialect.string.format(piece.replace("'", "''"))
        for place, piece in enumerate(re.split(f"({dialect.coded})", value))
        if piece or not value
    ]
    separator, joined = dialect.concat
    return pieces[0] if len(pieces) == 1 else joined.format(separator.join(pieces))


def double(dialect: Dialect, value: float) -> str:
    """Spell a float, rounded if the dialect's literals have too few digits for it."""
    digits = repr(float(f"{value:.{dialect.double_digits}g}")).removesuffix(".0")
    if _may_misread(dialect, digits):
        digits = f"{value:.17g}"
    return dialect.double.format(plain=digits, scientific=digits + "e0" * ("e" not in digits))


def real(dialect: Dialect, domain: Reals, value: Decimal) -> list[str]:
    """Spell, in ascending order, the doubles that stand for a value of a float column.

    A narrow float has two: the decimal that it prints as, and itself widened.
    """
    doubles = Widened(pl.Float64(), domain).forms(value) or [float(value)]
    for each in doubles:
        if float(f"{each:.{dialect.double_digits}g}") != each:
            raise ChibinError(
                f"{dialect.title} reads floats of at most {dialect.double_digits} digits, and "
                f"{each!r} has more; fit the column as rounded Float64 or as Decimal"
            )
        if math.isinf(each) or 0 < abs(each) < dialect.least_double:
            raise ChibinError(f"{dialect.title} cannot read the float {plain(value)}; rescale it")
    # As a decimal it is easier to read, and exact also where the table holds decimals.
    if len(doubles) == 1 and _is_short(value):
        return [exact(dialect, domain, value)]
    return [double(dialect, each) for each in doubles]


def exact(dialect: Dialect, domain: Numbers, value: Decimal) -> str:
    """Spell a number as an integer or a decimal, unless the database would then round it."""
    if value == int(value) and -(2**63) <= value < 2**63:
        return str(int(value))
    digits = format(EXACT.normalize(value), "f")
    whole, _, fraction = digits.lstrip("-0").partition(".")
    if len(whole + fraction) > dialect.decimal_digits:
        raise ChibinError(
            f"{dialect.title} compares decimals of at most {dialect.decimal_digits} digits, and "
            f"{digits} has more; round the column, or fit it as Float64"
        )
    may_be_finer = isinstance(domain, Reals) or not domain.holds(value)
    rounded = dialect.rounds_decimals and may_be_finer and _is_short(value)
    if rounded or _may_misread(dialect, digits):
        return double(dialect, float(value))
    return dialect.decimal.format(plain=digits, decimals=len(fraction))


def time(dialect: Dialect, kind: TimeType, domain: Temporal, seconds: Decimal) -> str:
    """Spell a date, a timestamp, a time of day or a duration."""
    if (ticks := shift(seconds, kind.decimals)) != int(ticks):
        raise ChibinError(
            f"times in {dialect.title} have {kind.decimals} decimals, and "
            f"{domain.show(seconds)} has more; fit it as a number or a coarser time"
        )
    if isinstance(domain, Durations):
        days, clock = EXACT.divmod(seconds.copy_abs(), _DAY)
        return kind.literal.format(
            microseconds=int(shift(seconds, 6)),
            days_and_clock=f"{'-' * (seconds < 0)}{int(days)} {Times(pl.Time()).show(clock)}",
        )
    iso = domain.dump(seconds).removesuffix("Z")
    if not isinstance(domain, Times) and int(iso.rsplit("-", 2)[0]) not in kind.years:
        raise ChibinError(
            f"{dialect.title} has the years {kind.years[0]} to {kind.years[-1]}, and {iso} is "
            "outside them; replace such dates before fitting"
        )
    whole, _, fraction = iso.partition(".")
    return kind.literal.format(iso=iso, padded=f"{whole}.{fraction:0<9}", decimals=decimals(domain))


def decimals(domain: Domain) -> int:
    """Count the decimals of a second that hold every value of a column."""
    return 9 if isinstance(domain, Temporal) and domain.unit < Decimal("1e-6") else 6


def _is_short(value: Decimal) -> bool:
    return len(plain(value)) <= _DIGITS_IN_A_DOUBLE and "e" not in plain(value)


def _may_misread(dialect: Dialect, digits: str) -> bool:
    if not dialect.rounds_twice:
        return False
    nearest = float(digits)
    return abs(Fraction(digits) - Fraction(nearest)) > _ALMOST_HALF * Fraction(math.ulp(nearest))
