"""How users say what a row's outcome is, and what the row counts for."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from numbers import Number
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
import polars as pl

from polars_chibin.arrays import Floats
from polars_chibin.dtypes import domain_of
from polars_chibin.errors import ChibinError, listing
from polars_chibin.scan.frames import Frame, Input, column_name, describe, expression
from polars_chibin.scan.labels import KINDS_OF_TARGET, Label, in_class_order
from polars_chibin.targets.base import Target
from polars_chibin.targets.classes import BinaryTarget, ClassTarget
from polars_chibin.targets.continuous import ContinuousTarget
from polars_chibin.targets.poisson import PoissonTarget

_LARGEST = 1e50  # its square, times a weight, is still a float


@dataclass(frozen=True, eq=False)
class Repeats:
    """Weights that say how many equal rows each row stands for, as in a table made by GROUP BY.

    Plain weights are sampling weights, whose scale means nothing to a test of significance.

    Examples
    --------
    >>> cells = pl.DataFrame({"x": [1, 1, 2, 2], "bad": [0, 1, 0, 1], "n": [900, 100, 700, 300]})
    >>> cells.chibin.fit(target="bad", weight=cb.Repeats("n"))["x"].cuts
    [1]
    """

    column: Input


@dataclass(frozen=True, eq=False)
class Response:
    """The column of outcomes, and how it is read. By itself it is a bare name or expression."""

    column: Input
    numbers_are_classes: ClassVar[bool] = False

    @property
    def inputs(self) -> dict[str, Input]:
        """What is read, by the name of its field."""
        return {"column": self.column}

    @property
    def names(self) -> tuple[str | None, str | None]:
        """The column's name, or else how the expression prints."""
        name = column_name(self.column)
        return name, str(self.column) if name is None else None

    @property
    def title(self) -> str:
        """Speak of the target in a message."""
        return "the target" if self.names[0] is None else f"the target {self.names[0]!r}"

    def describe(self, schema: pl.Schema) -> tuple[pl.DataType, list[str]]:
        """Check the target's type, and give it with the columns that are read."""
        dtype, reads = describe("target", self.column, schema)
        if domain_of(dtype) is None:
            raise ChibinError(f"{self.title} has type {dtype}; it must be Boolean, 0/1 or labels")
        return dtype, reads

    def prepared(self, partitions: Sequence[Frame]) -> Self:
        """Settle what all partitions must agree on."""
        return self

    def read(self, columns: list[pl.Series]) -> tuple[pl.Series | None, list[Floats]]:
        """Give the rows' labels, and the values that their weights multiply in the sums."""
        return columns[0], []

    def by_squared_weight(self, values: list[Floats]) -> list[Floats]:
        """Pick the values that squared sampling weights also multiply."""
        return []

    def target(self, found: list[Label], event: Label) -> tuple[Target, list[Label]]:
        """Decide what the labels found mean, and put them in the order of the sums."""
        labels = in_class_order(found, event, self.title)
        if len(labels) == 2:
            return BinaryTarget(), labels
        if not self.numbers_are_classes and isinstance(labels[0], Number):
            raise ChibinError(
                f"{self.title} has the numbers {listing(labels, 5)}; {KINDS_OF_TARGET}",
                option="kind",
            )
        return ClassTarget(names=tuple(map(str, labels))), labels


class Classes(Response):
    """A target whose numbers are classes without an order. Text labels need no wrapper.

    Examples
    --------
    >>> wines = pl.DataFrame({"acid": range(60), "grade": [1] * 20 + [3] * 20 + [2] * 20})
    >>> wines.chibin.fit(target=cb.Classes("grade"))["acid"].cuts
    [19, 39]
    """

    numbers_are_classes: ClassVar[bool] = True


class _Numbers(Response):
    """A target of numbers. Its rows are all of one class, but for those that have no outcome."""

    def describe(self, schema: pl.Schema) -> tuple[pl.DataType, list[str]]:
        reads = []
        for role, given in self.inputs.items():
            dtype, names = describe("target" if role == "column" else role, given, schema)
            if not (dtype.is_numeric() or dtype in (pl.Boolean, pl.Null)):
                raise ChibinError(f"{listing(names)} has type {dtype}; convert it to numbers")
            reads += names
        return pl.Float64(), reads

    def _floats(self, columns: list[pl.Series]) -> tuple[pl.Series | None, list[Floats]]:
        """Mark the rows that have every input, and give the inputs with 0 in the others."""
        values = [column.cast(pl.Float64).to_numpy() for column in columns]
        if all(-_LARGEST < each.min() <= each.max() < _LARGEST for each in values):
            return None, values
        if any((abs(each) >= _LARGEST).any() for each in values):
            raise ChibinError(
                f"{self.title} has infinite or huge values; mend or filter those rows"
            )
        known: Any = ~np.isnan(values).any(axis=0)
        labels = pl.select(pl.when(pl.Series(known)).then(True)).to_series()
        return labels, [np.where(known, each, 0) for each in values]

    def _check_event(self, event: Label) -> None:
        if event is not None:
            raise TypeError(f"event is for goods and bads, not for {type(self).__name__}")


@dataclass(frozen=True, eq=False)
class Continuous(_Numbers):
    """A target that is an amount, such as the loss given default. Bins differ in their means.

    Examples
    --------
    >>> loans = cb.datasets.loans(20_000)
    >>> bins = loans.chibin.fit("age", target=cb.Continuous("amount"))
    >>> bins.table().columns[4:]
    ['count', 'share', 'mean', 'std']
    """

    _origin: float = field(default=0.0, repr=False, kw_only=True)

    def prepared(self, partitions: Sequence[Frame]) -> Self:
        """Measure from the first rows' median, if the values lie far from 0 for their spread."""
        values = expression(self.column).cast(pl.Float64)
        for frame in partitions:
            if len(first := _first(frame, values)):
                low, median, high = np.sort(first)[[len(first) * k // 4 for k in (1, 2, 3)]]
                return replace(self, _origin=float(median) * (abs(median) > 10 * (high - low)))
        return self

    def read(self, columns: list[pl.Series]) -> tuple[pl.Series | None, list[Floats]]:
        labels, (values,) = self._floats(columns)
        distances = values - self._origin if self._origin else values
        return labels, [distances, distances * distances]

    def target(self, found: list[Label], event: Label) -> tuple[Target, list[Label]]:
        self._check_event(event)
        return ContinuousTarget(origin=self._origin), [True]


@dataclass(frozen=True, eq=False)
class Poisson(_Numbers):
    """A target that counts events, such as claims. Bins differ in their events per exposure.

    Without `exposure`, each row has one unit of it.

    Examples
    --------
    >>> policies = pl.DataFrame({"age": [20, 50], "claims": [300, 90], "years": [1500.0, 1800.0]})
    >>> bins = policies.chibin.fit(target=cb.Poisson("claims", exposure="years"))
    >>> bins.table()["mean"].to_list()[:2]
    [0.2, 0.05]
    """

    exposure: Input | None = None

    @property
    def inputs(self) -> dict[str, Input]:
        return super().inputs | ({} if self.exposure is None else {"exposure": self.exposure})

    def read(self, columns: list[pl.Series]) -> tuple[pl.Series | None, list[Floats]]:
        labels, (events, *given) = self._floats(columns)
        exposure = given[0] if given else np.ones(len(events))
        if events.min() < 0 or exposure.min() < 0:
            raise ChibinError(
                f"{self.title} or its exposure is negative; mend or filter those rows"
            )
        some = events.nonzero()[0]
        if not exposure[some].all():
            raise ChibinError(
                f"{self.title} has events with no exposure; mend or filter those rows"
            )
        logs = np.zeros(len(events))
        logs[some] = events[some] * np.log(events[some] / exposure[some])
        return labels, [exposure, events, events * events, exposure * exposure, logs]

    def by_squared_weight(self, values: list[Floats]) -> list[Floats]:
        return [values[1], values[3]]

    def target(self, found: list[Label], event: Label) -> tuple[Target, list[Label]]:
        self._check_event(event)
        return PoissonTarget(), [True]


TargetInput: TypeAlias = Input | Response


def response_of(given: Any) -> Response | None:
    return given if isinstance(given, Response | None) else Response(given)


def _first(frame: Frame, values: pl.Expr) -> Floats:
    """Read the first finite values."""
    if isinstance(frame, pl.LazyFrame):
        column = (
            frame.select(values).filter(pl.first().is_finite()).head(1000).collect().to_series()
        )
        return column.to_numpy()
    column = frame.select(values).to_series()
    start = column.head(1000)
    column = start if start.is_finite().any() else column
    return column.filter(column.is_finite()).head(1000).to_numpy()
