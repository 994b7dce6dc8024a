"""How users say what a row's outcome is, and what the row counts for."""

from dataclasses import dataclass

import polars as pl

from polars_chibin.dtypes import domain_of
from polars_chibin.errors import ChibinError
from polars_chibin.scan.frames import Input, column_name, describe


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
class Labels:
    """A target that is given as a bare name or expression."""

    column: Input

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
