"""One feature's rule and sums, and all that follows from them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from polars_chibin.arrays import Floats
from polars_chibin.bins.rule import Rule
from polars_chibin.errors import ChibinError
from polars_chibin.methods.base import History
from polars_chibin.targets.base import Target


class Outcome(NamedTuple):
    """What the sums are of."""

    target: Target
    whole: bool  # the weights are integers by type
    column: str | None = None  # unless it was an expression
    event: Any = None
    good_label: Any = None


@dataclass(frozen=True, eq=False)
class Feature:
    """An immutable value that holds no rows."""

    rule: Rule
    outcome: Outcome
    sums: Floats  # statistic, condition
    history: Callable[[], History] = History
    notes: tuple[str, ...] = ()
    reading: Mapping[str, Any] | None = None  # how a file of text spelled the column

    @property
    def name(self) -> str:
        return self.rule.column

    @cached_property
    def target(self) -> Target:
        return self.outcome.target.of(self.sums)

    @cached_property
    def bin_sums(self) -> Floats:
        return np.array([np.bincount(self.rule.bins, each) for each in self.sums])

    @property
    def regular_sums(self) -> Floats:
        """The sums of the regular bins, before any other rows joined them."""
        return self.sums[:, : self.rule.regular]

    @cached_property
    def scores(self) -> Floats:
        """The WOE that each bin scores."""
        self._require_rate()
        scores = self.target.scores(self.bin_sums)
        if self.rule.categorical and self.rule.unseen == "riskiest":
            riskiest = self._riskiest(self.bin_sums[:, : self.rule.regular])
            scores[-1] = scores[-1] if riskiest is None else scores[riskiest]
        return scores

    @cached_property
    def gain(self) -> float:
        """The IV."""
        self._require_rate()
        return float(self.target.gain(self.bin_sums).sum())

    def with_missing_placed(self) -> Feature:
        """Let missing rows join a regular bin, as their policy says and the sums allow."""
        rule, place, profile = self.rule, self.rule.missing_place, self.target.profile
        if rule.missing == "separate" or "missing" not in rule.kinds or not self.regular_sums.any():
            return self
        if rule.missing == "riskiest":
            chosen = self._riskiest(self.regular_sums)
        elif self.sums[:, place].any():
            distance = np.abs(profile(self.regular_sums) - profile(self.sums[:, [place]]))
            chosen = int(np.nanargmin(distance.sum(axis=0).round(12)))
        else:
            return self  # without missing rows there is no rate to be near
        bins: Any = (*rule.bins[:place], chosen, *rule.bins[place + 1 :])
        return replace(self, rule=rule.leading_to(bins))

    def _riskiest(self, sums: Floats) -> int | None:
        return int(np.nanargmax(self.target.rate(sums).round(12))) if sums.any() else None

    def _require_rate(self) -> None:
        if self.target.score_name is None:
            classes = len(self.target.classes)
            how = "without a target" if classes == 1 else f"on {classes} classes"
            raise ChibinError(
                f"feature {self.name!r} was fitted {how}, so it has no WOE; "
                "fit it on a two-class target, or use its labels or indices"
            )
