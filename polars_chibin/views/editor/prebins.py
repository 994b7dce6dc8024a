"""The fine bins that the editor draws behind a feature's own."""

import warnings
from dataclasses import dataclass

from polars_chibin.bins.feature import Feature
from polars_chibin.bins.rule import Rule
from polars_chibin.errors import ChibinWarning
from polars_chibin.fitting import refit
from polars_chibin.methods.base import Unsupervised
from polars_chibin.scan.labels import Label
from polars_chibin.scan.source import Source


@dataclass(frozen=True)
class _RoundQuantiles(Unsupervised):
    prebins: int = 50  # each is then wide enough to click on


class Prebins:
    """Each level, or intervals that every cut so far divides. Few edits need them counted again."""

    def __init__(self, source: Source, event: Label) -> None:
        self._source, self._event = source, event
        self._counted: dict[str, Feature] = {}

    def of(self, feature: Feature, rule: Rule) -> Feature:
        with warnings.catch_warnings():  # the fit has said it all
            warnings.simplefilter("ignore", ChibinWarning)
            fine = self._counted.get(rule.column)
            fine = (self._levels if rule.categorical else self._intervals)(feature, rule, fine)
        self._counted[rule.column] = fine
        return fine

    def _levels(self, feature: Feature, rule: Rule, fine: Feature | None) -> Feature:
        levels = [level for group in rule.groups for level in group]
        if fine and fine.rule.axes[0].listed.keys() == rule.listed.keys():
            return fine
        alone = rule.regrouped([level] for level in levels)
        return refit.recount(feature, alone, self._source, self._event) if levels else feature

    def _intervals(self, feature: Feature, rule: Rule, fine: Feature | None) -> Feature:
        if fine is None:
            source = refit.as_fitted(features := {rule.column: feature}, self._source)
            settings = refit.settings_of(rule, _RoundQuantiles(), source.schema[rule.column])
            fine = refit.fit_again(features, source, [settings], self._event)[rule.column]
        if {*rule.cuts} <= (cuts := {*fine.rule.axes[0].cuts}):
            return fine
        finer = rule.recut(sorted(cuts.union(rule.cuts)))
        return refit.recount(feature, finer, self._source, self._event)
