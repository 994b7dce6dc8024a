"""Bins that need no target."""

from dataclasses import dataclass

from polars_chibin.methods import checks
from polars_chibin.methods.base import ExactQuantiles, Resolution, Unsupervised, Widths

_MAX_BINS = 10_000


@dataclass(frozen=True)
class _Even(Unsupervised):
    bins: int = 10

    def __post_init__(self) -> None:
        checks.whole_number(self, "bins", 1, _MAX_BINS)


class EqualFrequency(_Even):
    """Cut into bins of equal size.

    Where values are distinct, sizes are within one row of each other. Equal values are never split,
    so heavy ties give fewer bins.

    Examples
    --------
    >>> frame = pl.DataFrame({"x": range(100)})
    >>> frame.chibin.fit(method=cb.EqualFrequency(4))["x"].cuts
    [24, 49, 74]
    """

    @property
    def resolution(self) -> Resolution:
        return ExactQuantiles(self.bins)


class EqualWidth(_Even):
    """Cut the range of the finite values into bins of equal width, which may be empty.

    Examples
    --------
    >>> frame = pl.DataFrame({"x": [0.0, 0.6, 1.0]})
    >>> frame.chibin.fit(method=cb.EqualWidth(5))["x"].cuts
    [0.2, 0.4, 0.6, 0.8]
    """

    @property
    def resolution(self) -> Resolution:
        return Widths(self.bins)
