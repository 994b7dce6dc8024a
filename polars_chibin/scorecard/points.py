"""Points for each bin, and what they give for a row: its score, probability and reasons."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from polars_chibin.bins.expressions import Lookup, pick
from polars_chibin.bins.rule import AnyRule
from polars_chibin.scorecard.scaling import Scale

MAX_REASONS = 100
_FEW_REASONS = 6  # a query takes longer to plan with each round of striking out


@dataclass(frozen=True)
class Points:
    """Each bin's points, as integers in units of the last decimal, so that they add exactly."""

    rules: Mapping[str, AnyRule]
    units: Mapping[str, tuple[int, ...]]
    scale: Scale

    @cached_property
    def lookups(self) -> dict[str, Lookup]:
        """Each feature's points, as they are printed."""
        return {
            n: Lookup(rule, self.scale.printed(self.units[n])) for n, rule in self.rules.items()
        }

    def total(self, *, lenient: bool = False) -> pl.Expr:
        """Add up a row's units. With `lenient`, no level is refused."""
        return pl.sum_horizontal(each.on() for each in self._unit_lookups[lenient])

    def score(self) -> pl.Expr:
        total = self.total().cast(pl.Int64)
        if not self.scale.decimals:
            return total
        return total.truediv(10**self.scale.decimals).round(self.scale.decimals)

    def probability(self) -> pl.Expr:
        log_odds: pl.Expr = self.scale.log_odds_of_good(self.total().cast(pl.Float64))
        return 1 / (1 + log_odds.exp())

    def shortfalls(self, name: str) -> list[int]:
        """Count the units by which each bin is below the feature's best."""
        return [max(self.units[name]) - units for units in self.units[name]]

    def reasons(self, count: int) -> list[pl.Expr]:
        """Name the features that are furthest below their best, the furthest first."""
        if isinstance(count, bool) or not isinstance(count, int) or not 1 <= count <= MAX_REASONS:
            raise ValueError(
                f"the number of reasons must be whole, from 1 to {MAX_REASONS}, got {count!r}"
            )
        # Each bin that falls short gets its rank among all such bins, and the others come last.
        bins = [(-s, i) for i, name in enumerate(self.rules) for s in self.shortfalls(name) if s]
        ranks = {key: rank for rank, key in enumerate(sorted(set(bins)))}
        names = pl.Series([*([*self.rules][i] for _, i in ranks), None], dtype=pl.String)
        dtype, fields = np.min_scalar_type(last := len(ranks)), []
        for i, (name, rule) in enumerate(self.rules.items()):
            own = np.array([ranks.get((-s, i), last) for s in self.shortfalls(name)], dtype)
            fields.append(Lookup(rule, pl.Series(own)).on())
        places = (each.cast(pl.UInt32) for each in _least(fields, count, last))
        return [pick(names, place).alias(f"reason_{k}") for k, place in enumerate(places, 1)]

    def shifted(self, log_odds: float) -> tuple[Self, int]:
        """Add to every row's log odds of bad. Give the units that this adds to every score.

        Whole units go to the points, shared out evenly, so that no two rows change places.
        """
        scale = self.scale
        exact = (scale.remainder - log_odds * scale.pdo / math.log(2)) * 10**scale.decimals
        each, extra = divmod(whole := round(exact), len(self.units))
        units = {
            name: tuple(value + each + (place < extra) for value in own)
            for place, (name, own) in enumerate(self.units.items())
        }
        scale = scale._replace(remainder=(exact - whole) / 10**scale.decimals)
        return replace(self, units=units, scale=scale), whole

    @cached_property
    def _unit_lookups(self) -> dict[bool, list[Lookup]]:
        most = sum(np.abs(units).max() for units in self.units.values())
        dtype: Any = pl.Int16 if most < 2**15 else pl.Int32 if most < 2**31 else pl.Int64
        return {
            lenient: [
                Lookup(rule, pl.Series(self.units[name], dtype=dtype), lenient=lenient)
                for name, rule in self.rules.items()
            ]
            for lenient in (False, True)
        }


def _least(ranks: list[pl.Expr], count: int, last: int) -> list[pl.Expr]:
    """Find each row's least ranks, in order. They are distinct but for `last`, which also pads."""
    if count > _FEW_REASONS:
        ordered = pl.concat_arr(ranks).arr.sort()
        return [ordered.arr.get(k, null_on_oob=True).fill_null(last) for k in range(count)]
    # Striking out the least again and again is several times quicker than sorting each row. A
    # struct carries the ranks from one round to the next, so that none is written twice.
    fields, least = [pl.field(str(place)) for place in range(len(ranks))], pl.field("least")
    rest = [pl.when(each > least).then(each).otherwise(last) for each in fields]
    named = pl.struct(rank.alias(str(place)) for place, rank in enumerate(ranks))
    rounds = [named.struct.with_fields(least=pl.min_horizontal(fields))]
    while len(rounds) < count:
        rounds.append(rounds[-1].struct.with_fields(least=pl.min_horizontal(rest)))
    return [each.struct.field("least") for each in rounds]
