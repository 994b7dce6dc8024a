"""Charts of a card's scores."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from polars_chibin.arrays import Floats
from polars_chibin.errors import ChibinError
from polars_chibin.validation.scores import Distribution, ScoreCounts
from polars_chibin.views import vega
from polars_chibin.views.charts import floats
from polars_chibin.views.figures import BAD, DISTINCT, INK, Curve, Curves, distinct

_MOST_POINTS, _BARS = 200, (8, 25)
_STRAY = 0.001  # the share of the rows, at either end, that may not stretch an axis of scores
_STRAY_BAND = 0.005  # a band with less than this share of the rows is not drawn
_CLASSES = {"good": DISTINCT[0], "bad": BAD}


def card_spec(counts: ScoreCounts, baseline: Distribution | None) -> vega.Spec:
    """Draw ROC, KS, calibration and the scores of goods and bads."""
    if not ranks(counts):
        raise ChibinError("the charts need rows with goods and bads")
    rows = {"": counts}
    panels = [roc(rows), ks(counts), calibration(rows, baseline), classes(counts)]
    resolve = {"scale": {"color": "independent"}}
    return vega.configured(
        {"columns": 2, "concat": [*map(vega.view_of, panels)], "resolve": resolve}
    )


def ranks(counts: ScoreCounts) -> bool:
    """Tell whether there are both goods and bads."""
    return bool(counts.sums[0, :2].any(axis=1).all())


def roc(samples: Mapping[str, ScoreCounts]) -> Curves:
    lines = []
    for place, (name, counts) in enumerate(samples.items()):
        if ranks(counts):
            curves = _thinned(counts.curves())
            x, y = (np.append(0, curves[each]) for each in ("goods_below", "bads_below"))
            gini = counts.performance(None)["gini"].item()
            lines.append(Curve(_about(name, f"Gini {gini:.3f}"), x, y, distinct(place)))
    return Curves("ROC", "goods declined", "bads declined", lines, diagonal=True)


def calibration(samples: Mapping[str, ScoreCounts], baseline: Distribution | None) -> Curves:
    lines = []
    for place, (name, counts) in enumerate(samples.items()):
        if ranks(counts):
            bands = counts.gains(baseline, 10).drop_nulls("bad_rate")
            bands = bands.filter(
                pl.col("good") + pl.col("bad") >= _STRAY_BAND * counts.sums[0, :2].sum()
            )
            predicted, rate = counts.performance(None).select("predicted", "bad_rate").row(0)
            label = _about(name, f"Predicted {predicted:.1%}, actual {rate:.1%}")
            x, y = floats(bands["predicted"]), floats(bands["bad_rate"])
            lines.append(Curve(label, x, y, distinct(place), dotted=True))
    return Curves("Calibration", "predicted in each band", "bad rate", lines, diagonal=True)


def cut_offs(samples: Mapping[str, ScoreCounts]) -> Curves:
    lines = []
    for place, (name, counts) in enumerate(samples.items()):
        if ranks(counts):
            bands = counts.gains(None, 50).drop_nulls("approved_bad_rate")
            x, y = floats(bands["approved_share"]), floats(bands["approved_bad_rate"])
            lines.append(Curve(name, x, y, distinct(place)))
    return Curves("Cut-offs", "share approved", "bad rate of the approved", lines)


def ks(counts: ScoreCounts, name: str = "") -> Curves:
    curves = counts.curves()
    widest = curves.top_k(1, by=(pl.col("bads_below") - pl.col("goods_below")).abs())
    score, good, bad = widest.select("score", "goods_below", "bads_below").row(0)
    shown = _thinned(curves.filter(pl.col("score").is_between(*_span(counts))))
    lines = [
        Curve(f"{each}s", floats(shown["score"]), floats(shown[f"{each}s_below"]), colour)
        for each, colour in _CLASSES.items()
    ]
    gap = Curve("widest gap", np.array([score, score]), np.array([good, bad]), INK)
    title = _about(name, f"KS {abs(bad - good):.3f}, at a score of {score:g}")
    return Curves(title, "score", "at or below the score", [*lines, gap], x_percent=False)


def classes(counts: ScoreCounts, name: str = "") -> Curves:
    parts = [
        (f"{each}s", counts, counts.sums[0, place], colour)
        for place, (each, colour) in enumerate(_CLASSES.items())
    ]
    return _histograms(_about(name, "Scores of goods and bads"), "share of the class", parts)


def scores(samples: Mapping[str, ScoreCounts]) -> Curves:
    parts = [
        (name, counts, counts.sums[0].sum(axis=0), distinct(place))
        for place, (name, counts) in enumerate(samples.items())
    ]
    return _histograms("Scores", "share of the sample", parts)


def _histograms(
    title: str, y_title: str, parts: list[tuple[str, ScoreCounts, Floats, str]]
) -> Curves:
    """Outline histograms. Stray scores at either end are not drawn."""
    ends = [_span(counts) for _, counts, _, _ in parts]
    low, high = float(np.min(ends)), float(np.max(ends))
    unit = float(parts[0][1].scale.printed([1]).item())
    rows = min(counts.sums[2].sum() for _, counts, _, _ in parts)
    bars = np.clip(np.sqrt(rows) / 2, *_BARS)
    width = max(np.ceil((high - low) / unit / bars), 1) * unit  # as many scores in each bar
    edges = low - unit / 2 + width * np.arange((high - low + unit / 2) // width + 2)
    lines = []
    for name, counts, weights, colour in parts:
        values = floats(counts.scale.printed(counts.units))
        shares = np.histogram(values, edges, weights=weights)[0] / weights.sum()
        lines.append(Curve(name, edges.repeat(2), np.pad(shares.repeat(2), 1), colour))
    return Curves(title, "score", y_title, lines, x_percent=False)


def _span(counts: ScoreCounts) -> tuple[float, float]:
    so_far = counts.sums[0].sum(axis=0).cumsum()
    places = so_far.searchsorted(so_far[-1] * np.array([_STRAY, 1 - _STRAY]))
    low, high = counts.scale.printed(counts.units[places])
    return low, high


def _thinned(curves: pl.DataFrame) -> pl.DataFrame:
    return curves[np.unique(np.linspace(0, curves.height - 1, _MOST_POINTS).round().astype(int))]


def _about(name: str, text: str) -> str:
    return f"{name}: {text}" if name else text
