"""The fine bins that the editor draws behind a feature's own."""

import warnings
from bisect import bisect
from dataclasses import dataclass
from decimal import Decimal

from polars_chibin.bins.feature import Feature
from polars_chibin.bins.rule import Rule
from polars_chibin.errors import ChibinWarning
from polars_chibin.fitting import refit
from polars_chibin.methods.base import Unsupervised, pool
from polars_chibin.scan.labels import Label
from polars_chibin.scan.source import Source


@dataclass(frozen=True)
class _RoundQuantiles(Unsupervised):
    prebins: int = 50  # each is then wide enough to click on


class Prebins:
    """Each level, or fine intervals that the feature's cuts also divide.

    The sums at every cut so far are kept, so that few edits need the pre-bins counted again.
    """

    def __init__(self, source: Source, event: Label) -> None:
        self._source, self._event = source, event
        self._counted: dict[str, Feature] = {}
        self._quantiles: dict[str, set[Decimal]] = {}

    def of(self, feature: Feature, rule: Rule) -> Feature:
        with warnings.catch_warnings():  # the fit has said it all
            warnings.simplefilter("ignore", ChibinWarning)
            return (self._levels if rule.categorical else self._intervals)(feature, rule)

    def _levels(self, feature: Feature, rule: Rule) -> Feature:
        if not rule.groups:
            return feature
        if rule.column not in self._counted or self._rule(rule).listed.keys() != rule.listed.keys():
            self._count(feature, rule.regrouped([v] for group in rule.groups for v in group))
        return self._counted[rule.column]

    def _intervals(self, feature: Feature, rule: Rule) -> Feature:
        if (name := rule.column) not in self._counted:
            source = refit.as_fitted({name: feature}, self._source)
            settings = refit.settings_of(rule, _RoundQuantiles(), source.schema[name])
            self._counted |= refit.fit_again({name: feature}, source, [settings], self._event)
            self._quantiles[name] = {*self._rule(rule).cuts}
        if not {*rule.cuts} <= (known := {*self._rule(rule).cuts}):
            self._count(feature, rule.recut(sorted(known.union(rule.cuts))))
        counted, cuts = self._counted[name], sorted(self._quantiles[name].union(rule.cuts))
        known_cuts, others = (
            self._rule(rule).cuts,
            range(counted.rule.regular, len(counted.sums[0])),
        )
        sums = pool(counted.sums, [*(bisect(known_cuts, cut) for cut in cuts), *others])
        return Feature(rule.recut(cuts), counted.outcome, sums)

    def _count(self, feature: Feature, rule: Rule) -> None:
        self._counted[rule.column] = refit.recount(feature, rule, self._source, self._event)

    def _rule(self, rule: Rule) -> Rule:
        """Give the finer rule that was counted for a column."""
        return self._counted[rule.column].rule.axes[0]
