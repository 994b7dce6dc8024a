"""The fine bins that a joint model starts from, and coarser ones made of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from polars_chibin.arrays import Floats, Indices, sum_by
from polars_chibin.bins.feature import Feature
from polars_chibin.bins.rule import Rule
from polars_chibin.errors import ChibinError
from polars_chibin.methods.base import Quantiles, Resolution, Unsupervised
from polars_chibin.scorecard.joint.model import Axis, Layout, Model
from polars_chibin.scorecard.joint.priors import Prior
from polars_chibin.scorecard.rows import BinnedRows

# The time of a fit grows as the cube of all features' pre-bins, and its memory as the square.
MAX_PREBINS, _QUICK_PREBINS = 5000, 2000
_FEWEST, _MOST, _MOST_LEVELS = 10, 64, 250  # for one feature


@dataclass(frozen=True)
class Prebins(Unsupervised):
    """Keep every pre-bin. Rare levels stay apart, since the model shrinks them."""

    @property
    def resolution(self) -> Resolution:
        return Quantiles(_MOST, _MOST_LEVELS)


def rule_of(feature: Feature) -> Rule:
    assert isinstance(feature.rule, Rule)
    return feature.rule


def sizes_of(feature: Feature) -> Floats:
    return np.asarray(feature.target.size(feature.sums))


def additive_model(features: Sequence[Feature], rows: BinnedRows) -> Model:
    """Fit a table for each feature, whose pre-bins are the first columns of `rows`."""
    target = features[0].target
    goods, bads = target.totals[:2]
    good_rows, bad_rows = target.effective_rows(target.totals)
    most = max(
        min(math.isqrt(round(good_rows + bad_rows)), _QUICK_PREBINS // len(features)), _FEWEST
    )
    layouts, priors = [], []
    for place, feature in enumerate(features):
        rule, sizes = feature.rule, sizes_of(feature)
        bins = evenly(sizes, rule.regular, most if rule.ordered else rule.regular)
        layouts.append(Layout((Axis(place, bins),)))
        priors.append(
            Prior.of_feature(sum_by(bins, sizes), regular_of(feature, bins), rule.ordered)
        )
    check_size(layouts)
    # With this scale, weights tell as much about the odds as the effective rows do.
    worth = (1 / goods + 1 / bads) / (1 / good_rows + 1 / bad_rows)
    empty = Model(rows, worth, [], [], np.array([math.log(bads / goods)]))
    return empty.with_tables(layouts, priors).fitted()


def check_size(layouts: Sequence[Layout]) -> None:
    if (size := sum(layout.size for layout in layouts)) > MAX_PREBINS:
        raise ChibinError(
            f"the features and pairs have {size:,} pre-bins, and a joint model takes at most "
            f"{MAX_PREBINS:,}; name fewer columns, such as those that screen() keeps"
        )


def evenly(sizes: Floats, regular: int, most: int) -> Indices:
    """Put the regular pre-bins, in their order, in at most `most` bins of about one size."""
    bins, own = np.arange(len(sizes)), sizes[:regular]
    if regular > most:
        for _ in range(most):  # a heavy value takes one bin, and leaves the others to the rest
            own = np.minimum(own, own.sum() / most)
        middles = (own.cumsum() - own / 2) / own.sum() * most
        bins[:regular] = np.unique(
            middles.round(9).astype(int).clip(max=most - 1), return_inverse=True
        )[1]
        bins[regular:] += bins[regular - 1] + 1 - regular
    return bins


def regular_of(feature: Feature, bins: Indices) -> int:
    """Count the regular ones among bins made of a feature's pre-bins."""
    return int(bins[: feature.rule.regular].max(initial=-1)) + 1


def joined(feature: Feature, bins: Indices) -> Feature:
    """Join the regular pre-bins that share one of `bins`. The others have a bin each."""
    rule = rule_of(feature)
    own = bins[: rule.regular]
    if rule.categorical:
        groups = [list(group) for group in rule.groups]
        places = (np.flatnonzero(own == index) for index in range(regular_of(feature, bins)))
        rule = rule.regrouped(
            [level for place in each for level in groups[place]] for each in places
        )
    else:
        cuts = rule.cuts
        rule = rule.recut([cuts[place] for place in np.flatnonzero(np.diff(own))])
    return replace(
        feature,
        rule=rule,
        sums=np.array([sum_by(bins, each) for each in feature.sums]),
        unlabelled=None if feature.unlabelled is None else sum_by(bins, feature.unlabelled),
    )
