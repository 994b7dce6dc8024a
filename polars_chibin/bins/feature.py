"""One feature's bins and counts, and all that follows from them."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from polars_chibin.arrays import Floats, Indices
from polars_chibin.dtypes import Domain, Value
from polars_chibin.errors import ChibinError
from polars_chibin.methods.base import History
from polars_chibin.prebins.settings import Missing, Special, Unseen
from polars_chibin.scan.labels import GOOD_BAD
from polars_chibin.targets import evidence

Kind: TypeAlias = Literal["regular", "special", "missing", "unseen"]


class Outcome(NamedTuple):
    """What the counts are of."""

    classes: tuple[str, ...]
    rows: float  # unweighted
    whole: bool  # the counts are integers by type
    target: str | None = None  # the column, unless it was an expression
    event: Any = None
    good_label: Any = None


@dataclass(frozen=True, eq=False)
class Feature:
    """An immutable value that holds no rows.

    Every value falls in one *slot*: an interval or a group of levels, a special bin, the missing
    bin or, for categories, the unseen bin, in that order. A slot is a bin, unless it is a special
    or missing one that has joined a regular bin.
    """

    name: str
    domain: Domain
    outcome: Outcome
    counts: Floats  # a row for each slot, a column for each class
    specials: tuple[Special, ...]
    joins: tuple[int | None, ...]  # the regular bin of each special slot and of the missing one
    missing: Missing
    unseen: Unseen
    right_closed: bool
    ordered: bool
    cuts: tuple[Decimal, ...] | None = None
    groups: tuple[tuple[Value, ...], ...] | None = None
    history: Callable[[], History] = History
    notes: tuple[str, ...] = ()
    reading: Mapping[str, Any] | None = None  # how the command line read it, kept for `apply`

    @property
    def regular(self) -> int:
        """The number of regular bins."""
        return len(self.cuts or ()) + 1 if self.groups is None else len(self.groups)

    @property
    def missing_slot(self) -> int:
        return self.regular + len(self.specials)

    @cached_property
    def homes(self) -> Indices:
        """The bin of each slot."""
        homes, free = list(range(self.regular)), iter(range(self.regular, len(self.counts)))
        homes += [next(free) if join is None else join for join in self.joins]
        return np.array(homes if self.groups is None else [*homes, next(free)], dtype=np.intp)

    @cached_property
    def kinds(self) -> list[Kind]:
        """The kind of each bin."""
        kinds: list[Kind] = ["regular"] * self.regular
        kinds += ["special" for join in self.joins[:-1] if join is None]
        if self.joins[-1] is None:
            kinds.append("missing")
        return kinds if self.groups is None else [*kinds, "unseen"]

    @cached_property
    def bin_counts(self) -> Floats:
        counts = np.zeros((len(self.kinds), self.counts.shape[1]))
        np.add.at(counts, self.homes, self.counts)
        return counts

    @property
    def weighted(self) -> bool:
        return not math.isclose(self.counts.sum(), self.outcome.rows)

    @property
    def has_woe(self) -> bool:
        return self.outcome.classes == GOOD_BAD

    @cached_property
    def class_shares(self) -> Floats:
        """Each bin's share of the goods, and of the bads."""
        if not self.has_woe:
            classes = len(self.outcome.classes)
            how = "without a target" if classes == 1 else f"on {classes} classes"
            raise ChibinError(
                f"feature {self.name!r} was fitted {how}, so it has no WOE; "
                "fit it on a two-class target, or use its labels or indices"
            )
        return evidence.shares(self.bin_counts.T)

    @cached_property
    def woe(self) -> Floats:
        """The WOE that each bin scores."""
        goods, bads = self.class_shares
        woe = evidence.woe(goods, bads, self.outcome.rows)
        if self.groups is not None and self.unseen == "riskiest":
            riskiest = _riskiest(self.bin_counts[: self.regular])
            woe[-1] = woe[-1] if riskiest is None else woe[riskiest]
        return woe

    @cached_property
    def iv(self) -> float:
        goods, bads = self.class_shares
        return float(evidence.iv(goods, bads, self.outcome.rows).sum())

    def with_missing_placed(self) -> Feature:
        """Let the missing slot join a regular bin, as its policy says and the counts allow."""
        regular, missing = self.counts[: self.regular], self.counts[self.missing_slot]
        if self.missing == "separate" or self.joins[-1] is not None or not regular.any():
            return self
        if self.missing == "riskiest":
            home = _riskiest(regular)
        elif missing.any():
            distance = np.abs(evidence.shares(regular) - evidence.shares(missing)).sum(axis=1)
            home = int(np.nanargmin(distance.round(12)))
        else:
            return self  # without missing rows there is no bad rate to be near
        return replace(self, joins=(*self.joins[:-1], home))


def _riskiest(counts: Floats) -> int | None:
    return int(np.nanargmax(evidence.shares(counts)[:, 1].round(12))) if counts.any() else None
