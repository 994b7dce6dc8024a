"""Cards to deploy, rows that try them, and the comparison of an engine's results with polars."""

import warnings
from functools import cache

import numpy as np
import polars as pl
import pytest

import polars_chibin as cb

# The fit's options, and two features to cross.
REAL_SETS = {
    "give_me_some_credit": ({"target": "SeriousDlqin2yrs"}, ("age", "DebtRatio")),
    "hmeq": ({"target": "BAD", "missing": "nearest"}, ("JOB", "DEBTINC")),
    "heloc": (
        {"target": "RiskPerformance", "event": "Bad", "special": [-7, -8, -9]},
        ("MSinceMostRecentDelq", "ExternalRiskEstimate"),
    ),
    "german_credit": ({"target": "creditability", "event": 2, "right_closed": False}, None),
    "bank_marketing": (
        {"target": "y", "event": "yes", "special": {"pdays": [-1]}, "unseen": "riskiest"},
        ("month", "contact"),
    ),
}
every_real_set = pytest.mark.parametrize("name", REAL_SETS)


@cache
def real_card(shared, name, decimals):
    """Fit a card of every feature that varies and a crossed one, and give it with trying rows."""
    (options, pair), rows = REAL_SETS[name], pl.read_parquet(shared / "data" / f"{name}.parquet")
    rows = rows.drop("", strict=False)
    if name == "hmeq":
        rows = rows.with_columns(pl.col("DEBTINC", "CLAGE").cast(pl.Float32), pl.col("DEROG") > 0)
    with warnings.catch_warnings(action="ignore", category=cb.ChibinWarning):
        bins = cb.fit(rows, **options)
        bins = bins.cross(rows, *(pair or bins.summary()["feature"][:2]))
        card = bins.fit_scorecard(rows, select=None, decimals=decimals)
    return card, trying_rows(bins, rows)


def trying_rows(bins, rows, count=300):
    """Take some real rows, and as many mixed from each column's hardest values."""
    random, columns = np.random.default_rng(0), []
    plain = {name: feature for name, feature in bins.items() if feature.columns == [name]}
    for name, feature in plain.items():
        own = rows[name]
        if feature.cuts is None:
            values = [*own.unique().sort(), *(["never seen", ""] * (own.dtype == pl.String))]
        elif own.dtype.is_float():
            cuts = pl.Series(feature.cuts, dtype=own.dtype).to_numpy()
            beside = [np.nextafter(cuts, cuts.dtype.type(end)) for end in (-np.inf, np.inf)]
            values = [*np.concatenate([cuts, *beside]).tolist(), np.nan, np.inf, -np.inf]
        else:
            values = [cut + step for cut in feature.cuts for step in (-1, 0, 1)] + [-1, -7, -8, -9]
        values = pl.Series(name, [*values, None], dtype=own.dtype)
        columns.append(values.gather(random.permutation(count) % len(values)))
    return pl.concat([rows.select(*plain).sample(count, seed=0), pl.DataFrame(columns)])


def assert_scores_alike(found, card, rows, reasons=4):
    """Compare rows of a score, a probability and reasons with those of polars."""
    outputs = [card.score(), card.probability(), *(card.reasons(reasons) if reasons else ())]
    expected = rows.select(outputs).rows()
    assert [(row[0], *row[2:]) for row in found] == [(row[0], *row[2:]) for row in expected]
    assert [row[1] for row in found] == pytest.approx([row[1] for row in expected], rel=1e-11)


def tied_card(names=("a", "b", "c"), decimals=0, **options):
    """Make a card of equal features with the levels best, fair and poor, and a row of each mix."""
    levels = [
        (level, int(row < bads))
        for level, bads in (("best", 10), ("fair", 30), ("poor", 60))
        for row in range(100)
    ]
    rows = pl.DataFrame(levels, ["\0", "bad"], orient="row")
    rows = rows.select("bad", *(pl.nth(0).alias(name) for name in names))
    method = cb.Fixed(groups=[["best"], ["fair"], ["poor"]])
    bins = cb.fit(rows, target="bad", method=method, **options)
    mixes = np.indices([3] * len(names)).reshape(len(names), -1)
    mixed = {n: pl.Series(["best", "fair", "poor"])[m] for n, m in zip(names, mixes, strict=True)}
    return bins.scorecard([-0.7] * len(names), -1, decimals=decimals), pl.DataFrame(mixed)
