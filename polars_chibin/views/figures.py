"""What a chart shows, as data. Vega-Lite and workbooks each draw it in their own way."""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from polars_chibin.arrays import Floats, Mask
from polars_chibin.views.display import Style

GOOD, BAD, INK, GREY = "#9ec1de", "#e4704f", "#22303c", "#8a949c"
# These stay apart for those who cannot tell red from green.
DISTINCT = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7a5195", "#8c6d31")
SAFE_TO_RISKY = ("#2166ac", "#74add1", "#f0c75e", "#e4704f", "#9e1f1f")
LOW_TO_HIGH = ("#b3d0e8", "#4a90c4", "#0b3564")


class Series(NamedTuple):
    name: str
    values: Floats  # NaN where there is none
    colour: str
    thin: Mask | None = None  # values of so few rows that they must not stretch the axis
    labelled: bool = False  # each value is written beside its mark


class Panel(NamedTuple):
    """Series on one axis."""

    title: str
    series: Sequence[Series]
    percent: bool = False
    stacked: bool = False
    overall: float | None = None
    from_zero: bool = True

    @property
    def limits(self) -> tuple[float, float]:
        """Find the least and the greatest value that the axis of a line must show."""
        values = np.concatenate([each.values for each in self.series])
        thin = np.concatenate(
            [np.isnan(each.values) if each.thin is None else each.thin for each in self.series]
        )
        known = np.isfinite(values)
        shown = [*values[known & ~thin if (known & ~thin).any() else known]]
        shown += [0] * self.from_zero + ([] if self.overall is None else [self.overall])
        low, high = float(min(shown, default=0)), float(max(shown, default=0))
        margin = 0.08 * (high - low or abs(high) or 1)
        return low - margin * (low != 0), high + margin

    @property
    def style(self) -> Style:
        """Give enough decimals to tell the values apart."""
        values = np.concatenate([each.values for each in self.series])
        if not self.percent and (np.nan_to_num(values) % 1 == 0).all():
            return Style(0)
        low, high = self.limits
        decimals = 2 - math.floor(math.log10((high - low) * (100 if self.percent else 1)))
        return Style(max(decimals, int(self.percent)), self.percent)


class Columns(NamedTuple):
    """Lines over bars, with a column for each bin or period."""

    title: str
    labels: Sequence[str]
    runs: Sequence[str | None]  # a line joins the columns of one run; None stands apart, shaded
    lines: Panel | None
    bars: Panel | None
    axis: str | None = None  # what the columns are, if they are periods


class Curve(NamedTuple):
    name: str
    x: Floats
    y: Floats
    colour: str
    dotted: bool = False  # each point has a mark


class Curves(NamedTuple):
    """Shares against a score, or against other shares."""

    title: str
    x_title: str
    y_title: str
    curves: Sequence[Curve]
    x_percent: bool = True
    diagonal: bool = False


class HeatMap(NamedTuple):
    """The cells of a crossed feature, each marked with its bin."""

    title: str
    axes: tuple[str, str]
    labels: tuple[Sequence[str], Sequence[str]]
    bins: Sequence[Sequence[int]]  # row, column
    colours: Sequence[str]  # of each bin
    values: Sequence[str]


Figure: TypeAlias = Columns | Curves | HeatMap


def shades(places: Floats, ramp: Sequence[str]) -> list[str]:
    """Pick colours along a ramp, which runs from 0 to 1."""
    channels = np.array([list(bytes.fromhex(colour[1:])) for colour in ramp]).T
    mixed = [np.interp(places, np.linspace(0, 1, len(ramp)), each) for each in channels]
    return ["#" + bytes(colour).hex() for colour in np.rint(mixed).astype(int).T.tolist()]


def distinct(place: int) -> str:
    return DISTINCT[place % len(DISTINCT)]


def ink_on(colour: str) -> str:
    """Choose black or white, whichever reads better on a colour."""
    return (
        "#ffffff" if np.dot(list(bytes.fromhex(colour[1:])), (0.3, 0.6, 0.1)) < 125 else "#111111"
    )
