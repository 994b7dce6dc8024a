"""One feature's rule and sums, and all that follows from them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from polars_chibin.arrays import Floats, Mask
from polars_chibin.bins.rule import AnyRule, Grid, Rule
from polars_chibin.errors import ChibinError
from polars_chibin.methods.base import History
from polars_chibin.notes import Note
from polars_chibin.targets.base import Target
from polars_chibin.targets.chi_square import tail

Action: TypeAlias = Literal["merge", "separate", "split", "move", "override", "refit"]


class Edit(NamedTuple):
    """An entry in the record, with the IV or the share explained before and after it."""

    action: Action
    detail: str
    reason: str | None
    before: float | None
    after: float | None


class Outcome(NamedTuple):
    """What the sums are of, so that other rows can be counted in the same way."""

    target: Target
    whole: bool  # the weights are integers
    column: str | None = None
    expression: str | None = None  # how the target prints, if it is no column
    event: Any = None
    good_label: Any = None
    weighted: bool = False  # not so for a table of counts, which stands for plain rows
    weight_column: str | None = None
    exposed: bool = False
    exposure_column: str | None = None


@dataclass(frozen=True, eq=False)
class Feature:
    """An immutable value that holds no rows."""

    rule: AnyRule
    outcome: Outcome
    sums: Floats  # statistic, condition
    unlabelled: Floats | None = None  # for each condition, the weight of rows without an outcome
    # From a file, which outlives the rules that made them; NaN where an edit changed the bin.
    saved_scores: Floats | None = None
    search: float = 0  # degrees of freedom that went into choosing the bins
    history: Callable[[], History] = History
    notes: tuple[Note, ...] = ()
    reading: Mapping[str, Any] | None = None  # how a file of text spelled the column
    method: str | None = None  # what made the bins, in words for a report
    edits: tuple[Edit, ...] = ()
    # Scores set by hand, by the place of the bin's first condition.
    overrides: Mapping[int, float] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.rule.name

    @property
    def readings(self) -> list[tuple[Rule, Mapping[str, Any]]]:
        """The rule of each column, with its spelling. A crossed feature keeps those by column."""
        reading = self.reading or {}
        if isinstance(self.rule, Grid):
            return [(axis, reading.get(axis.column) or {}) for axis in self.rule.axes]
        return [(self.rule, reading)]

    @cached_property
    def target(self) -> Target:
        return self.outcome.target.of(self.sums)

    @cached_property
    def bin_sums(self) -> Floats:
        return np.array([np.bincount(self.rule.bins, each) for each in self.sums])

    @property
    def baseline(self) -> Floats:
        """The weight of all training rows in each bin, with or without an outcome."""
        sizes: Floats = self.target.size(self.bin_sums)
        if self.unlabelled is None:
            return sizes
        return sizes + np.bincount(self.rule.bins, self.unlabelled)

    @cached_property
    def scores(self) -> Floats:
        """The WOE, or the mean, that each bin scores."""
        return self._with_overrides(self.counted_scores)

    @cached_property
    def counted_scores(self) -> Floats:
        """What each bin would score but for its own override."""
        if self.saved_scores is not None and not np.isnan(self.saved_scores).any():
            return self.saved_scores
        scores, regular = self._or_saved(self._scores_without_guests), self.rule.regular
        filled = self.target.size(self.bin_sums)[:regular] > 0
        if not (self.takes_riskiest.any() and filled.any()):
            return scores
        riskiest = self.target.riskiest(self._with_overrides(scores)[:regular][filled])
        return self._or_saved(np.where(self.takes_riskiest, riskiest, scores))

    @property
    def overridden(self) -> Mask:
        """Which bins have a score that was set by hand."""
        indices = [self.rule.bins[place] for place in self.overrides]
        return np.isin(np.arange(len(self.rule.kinds)), indices)

    @property
    def woe(self) -> Floats:
        if self.target.score_name == "mean":
            raise ChibinError(
                f"feature {self.name!r} was fitted on {self.target.noun}, so it has no WOE; "
                'use mean(), or output="mean"'
            )
        return self.scores

    @cached_property
    def gains(self) -> Floats:
        """Each bin's part of the IV, or of the share explained. No override can change it."""
        lent = self.takes_riskiest | (self._scores_without_guests != self._own_scores)
        scores = np.where(lent, self._own_scores, self.counted_scores)
        return self.target.gain(self.bin_sums, scores)

    @property
    def gain(self) -> float:
        return float(self.gains.sum())

    @property
    def neutral(self) -> Mask:
        """Which bins score as the whole sample does, because their own rows say too little."""
        neutral: Mask = ~self.takes_riskiest & (self.counted_scores == self.target.neutral_score)
        neutral[: self.rule.regular] = False
        return neutral

    @cached_property
    def p_value(self) -> float | None:
        """The chance that noise gives bins this strong, allowing for the search."""
        if not self.target.supervised:
            return None
        sums = self.bin_sums[:, self.target.size(self.bin_sums) > 0]
        if sums.shape[1] < 2:
            return 1.0
        freedom = (sums.shape[1] - 1 + self.search) * self.target.freedom
        # With few events, the first makes too much of a bin that has none, and the second of one.
        return tail(min(self.target.deviance(sums), self.target.chi_square(sums)), freedom)

    def changed(self, **fields: Any) -> Self:
        """Replace fields, and with them the scores."""
        return replace(self, saved_scores=None, **fields)

    def with_missing_placed(self) -> Self:
        """Let missing rows join the nearest regular bin, if asked to and they say enough."""
        rule, target = self.rule, self.target
        if isinstance(rule, Grid) or rule.missing != "nearest" or "missing" not in rule.kinds:
            return self
        place = rule.missing_place
        regular, missing = self.sums[:, : rule.regular], self.sums[:, [place]]
        if not regular.any() or target.doubtful(missing)[0] or place in self.overrides:
            return self
        nearest = self.nearest(missing, range(rule.regular))
        bins = (nearest if index == rule.bins[place] else index for index in rule.bins)
        return self.changed(rule=rule.leading_to(bins))

    def nearest(self, sums: Floats, places: Sequence[int]) -> int:
        """Find which of these conditions has rows most like those of one bin."""
        profile = self.target.profile
        distance = np.abs(profile(self.sums[:, list(places)]) - profile(sums)).sum(axis=0)
        return places[int(np.nanargmin((distance / max(np.nanmax(distance), 1e-300)).round(12)))]

    def _or_saved(self, scores: Floats) -> Floats:
        saved = self.saved_scores
        return scores if saved is None else np.where(np.isnan(saved), scores, saved)

    def _with_overrides(self, scores: Floats) -> Floats:
        scores = scores.copy()
        for place, score in self.overrides.items():
            scores[self.rule.bins[place]] = score
        return scores

    @cached_property
    def _own_scores(self) -> Floats:
        target, sums, regular = self.target, self.bin_sums, self.rule.regular
        if target.score_name is None:
            how = f"on {len(target.classes)} classes" if target.supervised else "without a target"
            raise ChibinError(
                f"feature {self.name!r} was fitted {how}, so it has no WOE or mean; "
                "fit it on a two-class target, or use its labels or indices"
            )
        return target.cautious_scores(sums, trusted=regular)

    @cached_property
    def _scores_without_guests(self) -> Floats:
        """Missing rows that take a risky cell's score must not make that cell look safe."""
        scores, rule = self._own_scores, self.rule
        if not (isinstance(rule, Grid) and any(rule.guests)):
            return scores
        sums = np.array(
            [np.bincount(rule.bins, each) for each in self.sums * ~np.array(rule.guests)]
        )
        return self.target.cautious_scores(sums.astype(float), trusted=rule.regular)

    @cached_property
    def takes_riskiest(self) -> Mask:
        """Which bins score as the riskiest regular one does."""
        policies = {"missing": self.rule.missing, "unseen": self.rule.unseen}
        return np.array([policies.get(kind) == "riskiest" for kind in self.rule.kinds])
