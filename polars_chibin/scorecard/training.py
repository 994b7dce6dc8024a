"""The flow from bins and rows to a card: read, select, regress, scale, and record the scores."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

from polars_chibin.bins.feature import Feature, Outcome
from polars_chibin.errors import ChibinError, listing, require_choice, require_names, warn
from polars_chibin.fitting.flow import outcome_of
from polars_chibin.methods.checks import sequence
from polars_chibin.prebins.refining import sample_of
from polars_chibin.scan.labels import Label
from polars_chibin.scan.source import Source
from polars_chibin.scorecard.points import Points
from polars_chibin.scorecard.records import Term, Training, Verdict
from polars_chibin.scorecard.regression import Regression, moment_terms
from polars_chibin.scorecard.rows import BinnedRows, Terms
from polars_chibin.scorecard.scaling import Scale
from polars_chibin.scorecard.selection import Selection
from polars_chibin.scorecard.tally import Tally
from polars_chibin.targets import evidence
from polars_chibin.validation import recall
from polars_chibin.validation.samples import check_direction
from polars_chibin.validation.scores import ScoreCounts

MAX_FEATURES = 1000  # the regression's memory grows as their square


class NothingToSelectError(ChibinError):
    """No feature is worth a place in a card."""


class Criteria(NamedTuple):
    """Which features a card may have."""

    select: Literal["stepwise"] | None
    keep: str | Iterable[str]
    max_features: int | None
    alpha: float
    max_vif: float

    def kept(self, names: Sequence[str]) -> list[int]:
        """Check the criteria, and give the places of the features to keep."""
        require_choice("select", self.select, ["stepwise", None])
        keep = dict.fromkeys(
            [self.keep] if isinstance(self.keep, str) else sequence("keep", self.keep)
        )
        require_names(keep, names, "feature")
        if not (0 < self.alpha < 1 and self.max_vif >= 1):
            raise ValueError("alpha must be strictly between 0 and 1, and max_vif at least 1")
        if self.max_features is not None and (
            self.select is None or self.max_features < max(len(keep), 1)
        ):
            raise ValueError(
                'max_features needs select="stepwise", and room for every feature in keep'
            )
        return [names.index(name) for name in keep]


class Trained(NamedTuple):
    points: Points
    terms: tuple[Term, ...]
    verdicts: tuple[Verdict, ...]
    training: Training


def train(
    features: Mapping[str, Feature], source: Source, event: Label, criteria: Criteria, scale: Scale
) -> Trained:
    keep = [[*features][place] for place in criteria.kept([*features])]
    reasons = {
        name: _noise(feature, criteria) for name, feature in features.items() if name not in keep
    }
    names = [name for name in features if not reasons.get(name)]
    woes = [features[name].woe for name in names]
    if not names:
        raise nothing_to_select(reasons)
    if len(names) > MAX_FEATURES:
        raise ChibinError(
            f"{len(names):,} features are candidates, and a card takes at most {MAX_FEATURES:,}; "
            "select fewer, such as those that screen() keeps"
        )
    rows, outcome, (products, with_bad) = read_rows(
        features, names, source, event, partial(moment_terms, woes)
    )
    _warn_of_overruled([features[name] for name in names])
    weight, kept = products[0, 0], [names.index(name) for name in keep]
    selection = Selection(
        Regression(rows, woes), names, products / weight, with_bad / weight, weight, kept
    )
    if criteria.select is None:
        fit = selection.everything(
            sorted(range(len(names)), key=lambda p: -features[names[p]].gain)
        )
    else:
        fit = selection.stepwise(
            criteria.alpha, criteria.max_vif, criteria.max_features or math.inf
        )
    reasons |= {names[place]: reason for place, reason in selection.reasons.items()}
    if not fit.places:
        raise nothing_to_select(reasons)

    chosen = [names[place] for place in fit.places]
    columns = (
        fit.coefficients.tolist(),
        fit.errors.tolist(),
        [None, *selection.vifs(fit.places).tolist()],
    )
    intercept, *terms = map(Term, *columns)
    by_name = dict(zip(chosen, terms, strict=True))
    in_order = [name for name in features if name in by_name]
    parts = {name: by_name[name].coefficient * features[name].woe for name in in_order}
    points = Points(
        {n: features[n].rule for n in in_order}, scale.spread(intercept.coefficient, parts), scale
    )
    warn_of_signs({name: term.coefficient for name, term in by_name.items()})
    steps = {
        name: max(step - len(keep), 0) if criteria.select else 0
        for step, name in enumerate(chosen, 1)
    }
    verdicts = [Verdict(name, step, None) for name, step in steps.items()]
    verdicts += [Verdict(name, None, reasons[name]) for name in features if name not in steps]
    training = record(rows.select(sorted(fit.places)), points, outcome)
    return Trained(points, (intercept, *(by_name[n] for n in in_order)), tuple(verdicts), training)


def read_rows(
    features: Mapping[str, Feature],
    names: Sequence[str],
    source: Source,
    event: Label,
    terms: Terms,
) -> tuple[BinnedRows, Outcome, list[Any]]:
    """Make the first pass over some features, with the outcome that they were fitted on."""
    fitted = recall.outcomes(features)
    source = recall.as_fitted(fitted, source)
    whole, event = source.inspect()[1], recall.fitted_event(fitted, source, event)
    rules = [features[name].rule for name in names]
    rows, totals, sums = BinnedRows.read(rules, source, 1 if event is None else event, terms)
    recall.check_labels(fitted, totals.labels, event)
    sample = sample_of(source, totals, event)
    if sample.target.score_name != "woe":
        raise ChibinError(
            f"a card needs goods and bads, but the target has {listing(sample.labels)}"
        )
    check_direction(features, source, event)
    return rows, outcome_of(source, sample, whole, event), sums


def record(rows: BinnedRows, points: Points, outcome: Outcome) -> Training:
    """Score the training rows, whose indices are those of the card's features."""
    scores, weights = rows.scan(partial(Tally, [*points.units.values()]))[0].result()
    counts = ScoreCounts.of(scores, [], rows.bad, rows.source.weighting, points.scale)
    return Training(
        outcome,
        counts.distribution(),
        {name: tuple(each.tolist()) for name, each in zip(points.rules, weights, strict=True)},
        counts.performance(None).drop("psi").row(0, named=True),
    )


def warn_of_signs(coefficients: Mapping[str, float]) -> None:
    if wrong := [name for name, coefficient in coefficients.items() if coefficient > 0]:
        warn(
            f"the coefficient of {listing(wrong)} is positive, so safer bins get fewer points; "
            "a model that predicts bad from WOE should have negative ones"
        )


def _warn_of_overruled(features: Iterable[Feature]) -> None:
    """Warn where many safe rows score as the riskiest, which flattens the whole feature."""
    for feature in features:
        if (overruled := feature.takes_riskiest).any():
            target, sums = feature.target, feature.bin_sums
            squares = evidence.shares(target.size(sums)) * (target.scores(sums) - feature.woe) ** 2
            if squares[overruled].sum() > feature.gain / 4:
                warn(
                    f"the missing rows of {feature.name!r} score as the riskiest but are much "
                    "safer, which weakens its points for everyone; give them their own WOE with "
                    'missing="separate", or use fit_joint_scorecard'
                )


def _noise(feature: Feature, criteria: Criteria) -> str | None:
    feature.woe  # noqa: B018  (it says so if the feature has none)
    if criteria.select is None or (p := feature.p_value or 0) < criteria.alpha:
        return None
    return f"it may be noise: its bins have a p-value of {p:.2g}, not under {criteria.alpha:g}"


def nothing_to_select(reasons: Mapping[str, str | None]) -> NothingToSelectError:
    why = "; ".join(f"{name!r}: {reason}" for name, reason in [*reasons.items()][:3])
    return NothingToSelectError(
        f"no feature is worth a place in a card ({why or 'there are none'})"
    )
