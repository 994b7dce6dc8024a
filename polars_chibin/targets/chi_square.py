"""Chi-square statistics of two neighbouring bins.

Each takes the count that makes one row, and the bins' class counts, as Python integers. It divides
once, at the end. Such a division is correctly rounded, so statistics that are mathematically equal
are equal floats.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any, Literal, TypeAlias

StatisticName: TypeAlias = Literal["pearson", "yates", "kerber"]
Statistic: TypeAlias = Callable[[int, Sequence[int], Sequence[int]], float]


def pearson_terms(good1: Any, bad1: Any, good2: Any, bad2: Any) -> tuple[Any, Any]:
    """Give the numerator and denominator of Pearson's statistic for two classes."""
    first, second = good1 + bad1, good2 + bad2
    cross = good1 * bad2 - bad1 * good2
    return (first + second) * cross * cross, first * second * (good1 + good2) * (bad1 + bad2)


def pearson(unit: int, left: Sequence[int], right: Sequence[int]) -> float:
    """Pearson's statistic, in which a cell with nothing expected adds 0."""
    if len(left) == 2:
        above, below = pearson_terms(left[0], left[1], right[0], right[1])
        return above / (below * unit) if above else 0.0
    first, second = sum(left), sum(right)
    terms = (((a * second - b * first) ** 2, a + b) for a, b in zip(left, right, strict=True))
    return _sum_of_fractions(terms, first * second * unit)


def yates(unit: int, left: Sequence[int], right: Sequence[int]) -> float:
    """Pearson's statistic with each count half a row closer to its expectation, in 2x2 tables."""
    if len(left) != 2:
        return pearson(unit, left, right)
    total = sum(left) + sum(right)
    excess = 2 * abs(left[0] * right[1] - left[1] * right[0]) - total * unit
    if excess <= 0:
        return 0.0
    below: int = pearson_terms(left[0], left[1], right[0], right[1])[1]
    return total * excess * excess / (4 * below * unit)


def kerber(unit: int, left: Sequence[int], right: Sequence[int]) -> float:
    """Pearson's statistic with at least half a row expected in each denominator."""
    first, second = sum(left), sum(right)
    total = first + second
    terms = (
        (2 * (a * second - b * first) ** 2, max(2 * size * (a + b), total * unit))
        for a, b in zip(left, right, strict=True)
        for size in (first, second)
    )
    return _sum_of_fractions(terms, total * unit)


STATISTICS: dict[str, Statistic] = {"pearson": pearson, "yates": yates, "kerber": kerber}


@lru_cache(maxsize=4096)
def critical_value(alpha: float, freedom: int) -> float:
    """Find the chi-square quantile at `1 - alpha`."""
    from scipy.special import chdtri  # takes longer to import than all of this library

    return float(chdtri(freedom, alpha))


def tail(statistic: float, freedom: float) -> float:
    """Find the chance of a chi-square above `statistic`."""
    from scipy.special import chdtrc

    return float(chdtrc(freedom, max(statistic, 0)))


def _sum_of_fractions(terms: Iterable[tuple[int, int]], divisor: int) -> float:
    above, below = 0, 1
    for numerator, denominator in terms:
        if numerator:
            above, below = above * denominator + numerator * below, below * denominator
    return above / (below * divisor)
