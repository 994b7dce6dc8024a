"""What a card adds to its bins, as JSON values, and back."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from polars_chibin.bins.feature import Feature
from polars_chibin.export.features import dump_outcome, load_outcome
from polars_chibin.export.json_types import numbers, typed, typed_list
from polars_chibin.scorecard.points import Points
from polars_chibin.scorecard.records import Term, Training, Verdict
from polars_chibin.scorecard.scaling import Scale
from polars_chibin.validation.scores import Distribution

Card = tuple[Points, tuple[Term, ...], tuple[Verdict, ...], Training | None]


def dump_card(card: Card) -> dict[str, Any]:
    points, terms, verdicts, training = card
    return {
        "scorecard": {
            **points.scale._asdict(),
            "bin_points": {name: each.results.to_list() for name, each in points.lookups.items()},
        },
        "regression": [term._asdict() for term in terms],
        "selection": [verdict._asdict() for verdict in verdicts],
        "training": training
        and {
            "outcome": dump_outcome(training.outcome),
            "performance": dict(training.performance),
            "bins": dict(training.bins),
            "scores": points.scale.printed(training.scores.units).to_list(),
            "weights": training.scores.weights,
            "rows": training.scores.rows,
        },
    }


def load_card(features: Mapping[str, Feature], document: dict[str, Any]) -> Card:
    """Undo `dump_card`. The saved points stand, whatever this machine's logarithms would give."""
    saved = typed(document["scorecard"], dict)
    points, odds, pdo, remainder = numbers(
        [saved[k] for k in ("points", "odds", "pdo", "remainder")]
    )
    scale = Scale.of(points, odds, pdo, typed(saved["decimals"], int))._replace(
        remainder=float(remainder)
    )
    if not math.isfinite(scale.log_odds_of_good(2**63)):
        raise ValueError("the scale is out of range")
    if not features or any(feature.target.score_name != "woe" for feature in features.values()):
        raise ValueError("a scorecard needs one or more features that have WOE")
    units = {
        name: scale.units(each) for name, each in _by_bin(features, saved["bin_points"]).items()
    }
    terms = tuple(
        Term(
            float(typed(t["coefficient"], int, float)),
            *(typed(t[k], float, None) for k in ("std_error", "vif")),
        )
        for t in typed_list(document["regression"], dict)
    )
    verdicts = tuple(
        Verdict(
            typed(v["feature"], str), typed(v["step"], int, None), typed(v["reason"], str, None)
        )
        for v in typed_list(document["selection"], dict)
    )
    if len(terms) not in (0, len(features) + 1) or not all(
        0 <= (v.step or 0) < 2**32 for v in verdicts
    ):
        raise ValueError("the regression does not fit the features")
    training = typed(document["training"], dict, None)
    rules = {name: feature.rule for name, feature in features.items()}
    return (
        Points(rules, units, scale),
        terms,
        verdicts,
        None if training is None else _training(features, scale, training),
    )


def _training(features: Mapping[str, Feature], scale: Scale, saved: dict[str, Any]) -> Training:
    units, weights = scale.units(numbers(saved["scores"])), numbers(saved["weights"])
    bins, rows = _by_bin(features, saved["bins"]), float(typed(saved["rows"], int, float))
    if len(units) != len(weights) or (np.diff(units) <= 0).any() or not rows > 0:
        raise ValueError("the training scores are not a distribution")
    if not all(
        each.any() and ((each >= 0) & (each < 1e100)).all() for each in (weights, *bins.values())
    ):
        raise ValueError("a training weight is out of range")
    performance = typed(saved["performance"], dict)
    if not all(abs(typed(value, int, float, None) or 0) < 1e100 for value in performance.values()):
        raise ValueError("the training performance is out of range")
    return Training(
        load_outcome(typed(saved["outcome"], dict)),
        Distribution(units, tuple(weights.tolist()), rows),
        {name: tuple(each.tolist()) for name, each in bins.items()},
        performance,
    )


def _by_bin(features: Mapping[str, Feature], saved: Any) -> dict[str, Any]:
    values = {name: numbers(typed(saved, dict)[name]) for name in features}
    for name, feature in features.items():
        if len(values[name]) != len(feature.rule.kinds):
            raise ValueError(f"the card's figures for {name!r} do not fit its bins")
    return values
