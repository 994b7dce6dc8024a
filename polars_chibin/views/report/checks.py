"""The traffic lights.

A light turns when a figure is past its limit and also more than noise. Each p-value is first
multiplied by the number of checks, periods and features, since any of them may raise an alarm.
"""

import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from polars_chibin.arrays import Floats, sum_by
from polars_chibin.bins.feature import Feature
from polars_chibin.targets.base import Target
from polars_chibin.targets.chi_square import tail
from polars_chibin.targets.evidence import quotient, shares
from polars_chibin.validation.samples import Evaluation
from polars_chibin.validation.scores import PSI_BANDS, Distribution, ScoreCounts
from polars_chibin.views.report.document import Level, Light


class Limits(NamedTuple):
    watch: float
    act: float


FALL, GAP, PSI, CHANCE = Limits(0.1, 0.2), Limits(0.1, 0.25), Limits(0.1, 0.25), Limits(0.05, 0.01)
FEWEST = 10  # that a test needs: goods and bads, or for a reversal the rows on each side


class Baseline(NamedTuple):
    """What a card's samples are compared with."""

    scores: Distribution | None
    gini: float | None
    gini_se: float | None
    bins: Mapping[str, Any] | None = None


class Reversal(NamedTuple):
    """The rates of the bins that the fit found to be high, and of the others."""

    level: Level
    high: float
    low: float


def light(value: float, limits: Limits, p_value: float) -> Light:
    if abs(value) >= limits.act and p_value < CHANCE.act:
        return Light(Level.ACT, value)
    if abs(value) < limits.watch:
        return Light(Level.OK, value)
    return Light(Level.WATCH if p_value < CHANCE.watch else Level.UNSURE, value)


def flagged(levels: Iterable[Level]) -> Light | None:
    """Count the lights that have turned, and take the worst."""
    if not (found := list(levels)):
        return None
    turned = [level for level in found if level >= Level.WATCH]
    return Light(max(turned, default=min(found)), len(turned))


def score_lights(
    counts: ScoreCounts, baseline: Baseline, tests: int
) -> list[dict[str, Light | None]]:
    """Judge the fall in Gini, the calibration and the PSI of each group's scores."""
    measures = counts.performance(baseline.scores).to_dicts()
    units, sums = (
        np.split(counts.units, counts.starts[1:]),
        np.split(counts.sums, counts.starts[1:], 2),
    )
    return [
        {
            "gini_fall": _fall(row, own[2].sum(axis=1), baseline, tests),
            "calibration_gap": _gap(row, own[2].sum(axis=1), tests),
            "psi": baseline.scores and _score_psi(row["psi"], scores, own, baseline.scores, tests),
        }
        for row, scores, own in zip(measures, units, sums, strict=True)
    ]


def drift_lights(
    bins: Evaluation, baselines: Mapping[str, Any] | None, tests: int
) -> dict[str, list[Light]]:
    """Judge each feature's PSI in each group."""
    psi = bins.stability(baselines)["psi"].to_numpy().reshape(len(bins.features), -1)
    squares = bins.everyone[-2 if bins.target.weighting == "sampling" else 0]
    lights = {}
    for (feature, own), values in zip(bins.each(), psi, strict=True):
        fitted = feature.target
        then = feature.baseline if baselines is None else np.array(baselines[feature.name])
        then = then * fitted.size(fitted.totals) / sum(fitted.squared_weights(fitted.totals))
        lights[feature.name] = [
            light(float(value), PSI, tests * len(psi) * _moved(_effective(now, squared), then))
            for value, now, squared in zip(
                values, bins.everyone[0, :, own], squares[:, own], strict=True
            )
        ]
    return lights


def reversals(bins: Evaluation, tests: int) -> dict[str, list[Reversal | None]]:
    """Judge each feature in each group. There is no verdict where there are no rates to compare."""
    tests *= len(bins.features)
    return {
        feature.name: [
            _reversal(feature, bins.target, sums, tests)
            for sums in bins.sums[..., own].swapaxes(0, 1)
        ]
        for feature, own in bins.each()
        if bins.target.score_name and type(bins.target) is type(feature.target)
    }


def _fall(row: Mapping[str, Any], rows: Floats, baseline: Baseline, tests: int) -> Light | None:
    if not rows[:2].any() or baseline.gini is None or baseline.gini <= 0:
        return None
    if row["gini"] is None:
        return Light(Level.UNSURE, None)
    lost = baseline.gini - row["gini"]
    fall = lost / baseline.gini
    if rows[:2].min() < FEWEST or row["gini_se"] is None:
        return Light(Level.UNSURE, fall)
    error = math.hypot(row["gini_se"], baseline.gini_se or 0) or 1e-300
    return light(max(fall, 0), FALL, tests * _above(lost / error))._replace(value=fall)


def _gap(row: Mapping[str, Any], rows: Floats, tests: int) -> Light | None:
    if not (known := rows[:2].sum()):
        return None
    gap, expected = row["bad_rate"] / row["predicted"] - 1, known * row["predicted"]
    if min(max(rows[1], expected), max(rows[0], known - expected)) < FEWEST:
        return Light(Level.UNSURE, gap)
    return light(gap, GAP, tests * row["calibration_p"])


def _score_psi(psi: float, units: Any, sums: Floats, baseline: Distribution, tests: int) -> Light:
    edges = baseline.edges(PSI_BANDS)
    now, squares, then = (
        sum_by(edges.searchsorted(scores), sizes, len(edges) + 1)
        for scores, sizes in (
            (units, sums[0].sum(axis=0)),
            (units, sums[1].sum(axis=0)),
            (baseline.units, baseline.weights),
        )
    )
    return light(psi, PSI, tests * _moved(_effective(now, squares), shares(then) * baseline.rows))


def _effective(weights: Floats, squares: Floats) -> Floats:
    """Scale weights to the rows of equal weight that would say as much."""
    return np.asarray(weights * weights.sum() / squares.sum())


def _moved(now: Floats, then: Floats) -> float:
    """Find the chance that two samples of one population differ this much, by a G-test."""
    counts = np.array([now, then])[:, now + then > 0]
    if counts.shape[1] < 2:
        return 1.0
    expected, seen = np.outer(counts.sum(axis=1), shares(counts.sum(axis=0))), counts > 0
    deviance = 2 * counts[seen] @ np.log(counts[seen] / expected[seen])
    return tail(max(float(deviance), 0), counts.shape[1] - 1)


def _reversal(feature: Feature, kind: Target, sums: Floats, tests: int) -> Reversal | None:
    fitted = feature.target
    rates, overall = fitted.rate(feature.bin_sums), fitted.rate(fitted.totals)
    sides = np.array([rates > overall + fitted.tolerance, rates < overall - fitted.tolerance]).T
    now, then = sums @ sides, feature.bin_sums @ sides
    target = kind.of(now)
    if not ((target.rate_terms(now)[1] > 0).all() and all(target.totals[: len(target.classes)])):
        return None
    if not target.varies:
        return None
    high, low = target.means(now, target.scores(now)).tolist()
    if high >= low:
        return Reversal(Level.OK, high, low)
    if np.sum(target.rows(now), axis=0).min() < FEWEST:
        return Reversal(Level.UNSURE, high, low)
    z = math.sqrt(max(target.deviance(now), 0))
    p_value = tests * _above(z)
    # Had the fit held, z would be that of its own rows, scaled to what these rows can tell.
    size = quotient(_information(target, now), _information(fitted, then))
    expected = math.sqrt(max(fitted.of(then).deviance(then), 0) * size)
    lost = tests * _above((z + expected) / math.sqrt(1 + size))
    watched = min(p_value, lost) < CHANCE.watch
    level = Level.ACT if p_value < CHANCE.act else Level.WATCH if watched else Level.UNSURE
    return Reversal(level, high, low)


def _information(target: Target, sides: Floats) -> float:
    """Measure how much two bins can tell of the ratio of their rates. Scarce events tell less."""
    rows = np.sum(target.effective_rows(sides), axis=0)
    scarce = min(target.scarcest(sides.sum(axis=1)), rows.sum())
    return float(scarce * shares(rows).prod())


def _above(z: float) -> float:
    return math.erfc(z / math.sqrt(2)) / 2
