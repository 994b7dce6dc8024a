"""Charts of a card's scores, as Vega-Lite specifications."""

from typing import Any

import numpy as np
import polars as pl

from polars_chibin.errors import ChibinError
from polars_chibin.validation.scores import Distribution, ScoreCounts
from polars_chibin.views.charts import BAD, GOOD, INK, PERCENT, Spec

_MOST_POINTS, _HISTOGRAM_BARS = 400, 30
_CLASSES = {"field": "class", "type": "nominal", "title": None} | {
    "scale": {"domain": ["goods", "bads"], "range": [GOOD, BAD]}
}


def card_spec(counts: ScoreCounts, baseline: Distribution | None) -> Spec:
    """Draw ROC, KS, calibration and the scores of goods and bads."""
    measures = counts.performance(None).row(0, named=True)
    if measures.get("gini") is None:
        raise ChibinError("the charts need rows with goods and bads")
    curves = counts.curves()
    thinned = curves[np.unique(np.linspace(0, curves.height - 1, _MOST_POINTS).round().astype(int))]
    panels = [
        _roc(thinned, measures["gini"]),
        _ks(thinned, curves, measures["ks"]),
        _calibration(counts.gains(baseline, 10), measures),
        _scores(curves),
    ]
    return {
        "columns": 2,
        "concat": [panel | {"width": 300, "height": 230} for panel in panels],
        "config": {"legend": {"orient": "top"}, "title": {"anchor": "start"}},
    }


def _share(field: str, title: str) -> Spec:
    return {"field": field, "type": "quantitative", "title": title, "axis": PERCENT}


def _score(field: str) -> Spec:
    return {
        "field": field,
        "type": "quantitative",
        "title": "score",
        "scale": {"zero": False},
        "axis": {"tickCount": 6},
    }


def _against_diagonal(
    rows: list[dict[str, Any]], x: Spec, y: Spec, top: float, **mark: Any
) -> Spec:
    ends = [dict.fromkeys((x["field"], y["field"]), end) for end in (0, top)]
    return {
        "encoding": {"x": x, "y": y},
        "layer": [
            {
                "data": {"values": ends},
                "mark": {"type": "line", "color": "#aaa", "strokeDash": [4, 3]},
            },
            {
                "data": {"values": rows},
                "mark": {"type": "line", "color": INK, "tooltip": True, **mark},
            },
        ],
    }


def _roc(curves: pl.DataFrame, gini: float) -> Spec:
    rows = [{"goods_below": 0, "bads_below": 0}, *curves.to_dicts()]
    axes = _share("goods_below", "goods declined"), _share("bads_below", "bads declined")
    return {"title": f"ROC: Gini {gini:.3f}"} | _against_diagonal(rows, *axes, 1)


def _ks(thinned: pl.DataFrame, curves: pl.DataFrame, ks: float) -> Spec:
    widest = curves.top_k(1, by=(pl.col("bads_below") - pl.col("goods_below")).abs()).to_dicts()
    lines = thinned.select("score", goods="goods_below", bads="bads_below")
    y = _share("value", "at or below the score")
    return {
        "title": f"KS {ks:.3f}, at a score of {widest[0]['score']:g}",
        "layer": [
            {
                "data": {"values": lines.unpivot(index="score", variable_name="class").to_dicts()},
                "mark": {"type": "line", "tooltip": True},
                "encoding": {"x": _score("score"), "y": y, "color": _CLASSES},
            },
            {
                "data": {"values": widest},
                "mark": {"type": "rule", "color": INK},
                "encoding": {
                    "x": _score("score"),
                    "y": y | {"field": "goods_below"},
                    "y2": {"field": "bads_below"},
                },
            },
        ],
    }


def _calibration(gains: pl.DataFrame, measures: dict[str, Any]) -> Spec:
    bands = gains.select("band", "predicted", "bad_rate").drop_nulls()
    top = float(bands.drop("band").to_numpy().max())
    axes = _share("predicted", "predicted in each band"), _share("bad_rate", "bad rate")
    title = f"Predicted {measures['predicted']:.1%} bad, and {measures['bad_rate']:.1%} were"
    return {"title": title} | _against_diagonal(bands.to_dicts(), *axes, top, point={"color": INK})


def _scores(curves: pl.DataFrame) -> Spec:
    scores = curves["score"].to_numpy()
    width = np.ptp(scores) / _HISTOGRAM_BARS or 1
    width = np.ceil(width) if curves["score"].dtype.is_integer() else width  # equal scores a bar
    bars = curves.group_by(start=pl.col("score") // width * width).agg(
        goods=pl.sum("good"), bads=pl.sum("bad")
    )
    rows = (
        bars.sort("start")
        .unpivot(index="start", variable_name="class")
        .with_columns(end=pl.col("start") + width)
    )
    return {
        "title": "Scores of goods and bads",
        "data": {"values": rows.to_dicts()},
        "mark": {"type": "rect", "opacity": 0.6, "tooltip": True},
        "encoding": {
            "x": _score("start"),
            "x2": {"field": "end"},
            "y": _share("value", "share of the class"),
            "y2": {"datum": 0},
            "color": _CLASSES,
        },
    }
