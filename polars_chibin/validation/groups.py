"""The groups that `by=` asks for."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import polars as pl

from polars_chibin.arrays import Indices
from polars_chibin.errors import ChibinError, listing
from polars_chibin.scan.frames import Input, describe

By: TypeAlias = Input | Sequence[Input] | None


def keys_of(by: By, schema: pl.Schema) -> dict[str, Input]:
    """Check the keys, and give them by name."""
    keys = [] if by is None else [by] if isinstance(by, str | pl.Expr) else list(by)
    for key in keys:
        describe("by", key, schema)
    names = [key if isinstance(key, str) else key.meta.output_name() for key in keys]
    if len(set(names)) < len(names):
        raise ChibinError(f"by= has the names {listing(names)}; give each its own alias")
    return dict(zip(names, keys, strict=True))


def in_groups(keys: pl.DataFrame, names: Sequence[str], rows: int) -> tuple[pl.DataFrame, Indices]:
    """Sort the distinct rows of `keys`, and give each row's place among them."""
    groups = np.zeros(rows, dtype=np.intp)
    if not names:
        return pl.DataFrame(), groups
    order = keys.select(pl.arg_sort_by(keys.columns, nulls_last=True)).to_series().to_numpy()
    firsts = keys[order].to_struct().is_first_distinct()
    groups[order], distinct = firsts.to_numpy().cumsum() - 1, keys[order].filter(firsts)
    distinct.columns = list(names)
    return distinct, groups


def with_keys(
    keys: pl.DataFrame, groups: Indices, columns: dict[str, pl.Series], first: int = 1
) -> pl.DataFrame:
    """Make a table with each row's keys after its `first` columns."""
    if taken := [name for name in keys.columns if name in columns]:
        raise ChibinError(f"the result has its own {listing(taken)}; give by= another alias")
    own = {key.name: key[groups] for key in keys.get_columns()}
    return pl.DataFrame(dict([*columns.items()][:first]) | own | columns)
