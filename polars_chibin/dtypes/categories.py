"""Text and Booleans: values without an order."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from polars_chibin.dtypes.base import Column, Domain, Value


class Text(Domain):
    """String, Categorical and Enum columns."""

    @property
    def family(self) -> str:
        return "text"

    def value(self, given: Any) -> str:
        if not isinstance(given, str):
            raise self._foreign(given)
        return str(given)

    def canonical(self, stored: Column) -> Column:
        return stored.cast(pl.String)

    def position(self, column: pl.Expr, values: Sequence[Value], *, strict: bool) -> pl.Expr:
        # An Enum keeps its hash table, where `replace_strict` builds one for every batch.
        return column.cast(pl.Enum(self.series(values)), strict=strict).to_physical()


class Flags(Domain):
    """Boolean columns."""

    @property
    def family(self) -> str:
        return "Booleans"

    def value(self, given: Any) -> bool:
        if not isinstance(given, bool | np.bool_):
            raise self._foreign(given)
        return bool(given)

    def show(self, value: Value) -> str:
        return "true" if value else "false"

    def position(self, column: pl.Expr, values: Sequence[Value], *, strict: bool) -> pl.Expr:
        if len(values) < 2:
            return super().position(column, values, strict=strict)
        return (column if values[1] else ~column).cast(pl.UInt32)
