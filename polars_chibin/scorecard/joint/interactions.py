"""What each pair of fitted features would add to an additive model.

That model is on pre-bins. On the bins themselves it would miss a part of each feature, and two
correlated features would seem to interact.
"""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl

from polars_chibin.bins.expressions import check_columns
from polars_chibin.bins.feature import Feature
from polars_chibin.bins.rule import Rule
from polars_chibin.errors import ChibinError
from polars_chibin.fitting.crossing import grid_of
from polars_chibin.fitting.flow import fit_columns
from polars_chibin.fitting.options import Options
from polars_chibin.prebins.settings import Settings
from polars_chibin.scan.labels import Label
from polars_chibin.scan.source import Source
from polars_chibin.scorecard.joint.model import Axis
from polars_chibin.scorecard.joint.pairs import Side, check_cells, screen
from polars_chibin.scorecard.joint.prebins import Prebins, additive_model
from polars_chibin.scorecard.rows import BinnedRows
from polars_chibin.validation import recall


def interactions(features: Mapping[str, Feature], source: Source, event: Label) -> pl.DataFrame:
    rules = {name: f.rule for name, f in features.items() if isinstance(f.rule, Rule)}
    chosen = [features[name] for name in rules]
    if len(chosen) < 2 or any(feature.target.score_name != "woe" for feature in chosen):
        raise ChibinError("interactions needs two or more features, fitted on goods and bads")
    grid_of(*sorted(chosen, key=lambda feature: len(feature.rule.kinds))[-2:])  # not too large
    check_cells([len(rule.kinds) for rule in rules.values()])
    fitted = recall.outcomes(features)
    source = recall.as_fitted(fitted, source)
    event = recall.fitted_event(fitted, source, event)
    check_columns(rules.values(), source.partitions[0])

    def settings(rule: Rule) -> Settings:
        given = {"method": Prebins(), "categorical": rule.columns * rule.categorical}
        plain = Options(given).settings(rule.column, source.schema[rule.column])
        held = (each for each in rule.specials if all(map(plain.domain.holds, each.values)))
        return replace(plain, specials=tuple(held))

    fine = [*fit_columns(source, [*map(settings, rules.values())], event).values()]
    recall.check_same_classes(chosen[0], fine[0], event)
    both = [feature.rule for feature in (*fine, *chosen)]
    rows = BinnedRows.read(both, source, 1 if event is None else event)[0]
    sides = [
        Side(
            Axis(place, np.arange(len(f.rule.kinds))),
            f.target.size(f.bin_sums),
            f.rule.regular * f.rule.ordered,
        )
        for place, f in enumerate(chosen, len(fine))
    ]
    found = screen(additive_model(fine, rows), sides, [*combinations(range(len(sides)), 2)])
    return pl.DataFrame(
        [
            (chosen[each.first].name, chosen[each.second].name, each.gain, each.p_value)
            for each in found
        ],
        schema={"first": pl.String, "second": pl.String, "gain": pl.Float64, "p_value": pl.Float64},
        orient="row",
    )
