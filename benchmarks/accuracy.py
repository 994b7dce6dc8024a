"""Held-out AUC of cards beside optbinning's and boosted models', on the same three folds.

Every model gets all columns and its default settings. The time is that of one fold's fit.
"""

import math
import os
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import optbinning
import polars as pl
from interpret.glassbox import ExplainableBoostingClassifier
from lightgbm import LGBMClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold

import polars_chibin as cb
from benchmarks.common import CREDIT_SETS, duration, header, row

SPECIAL = {"heloc": [-7, -8, -9]}
# A small set is shuffled into folds several times: on 1,000 rows, one shuffle moves AUC by 0.01.
HELD_OUT_ROWS = 10_000


def regression_on(method, train, special):
    bins = train.chibin.fit(target="bad", method=method, special=special)
    model = LogisticRegression(max_iter=1000).fit(train.select(bins.woe()), train["bad"])
    return lambda rows: model.decision_function(rows.select(bins.woe())), regular_bins(bins)


def joint(pairs, train, special):
    card = train.chibin.fit_joint_scorecard(target="bad", pairs=pairs, special=special)
    return lambda rows: -rows.select(card.score())["score"], regular_bins(card.bins)


def regular_bins(bins):
    return sum(feature.table().filter(kind="regular").height for feature in bins.values())


def optbinning_defaults(train, special):
    x, bad = train.drop("bad").to_pandas(), train["bad"].cast(int).to_numpy()
    text = train.select(pl.selectors.string()).columns
    process = optbinning.BinningProcess([*x], categorical_variables=text, special_codes=special)
    woe = partial(
        process.fit(x, bad).transform, metric_missing="empirical", metric_special="empirical"
    )
    model = LogisticRegression(max_iter=1000).fit(woe(x), bad)
    bins = process.summary()["n_bins"].sum()
    return lambda rows: model.decision_function(woe(rows.drop("bad").to_pandas())), bins


def boosted(model, train, special):
    levels = {
        c.name: pl.Enum(c.drop_nulls().unique().sort()) for c in train.select(pl.selectors.string())
    }

    def table(rows):
        return rows.drop("bad").cast(levels, strict=False).to_pandas()

    fitted = model().fit(table(train), train["bad"].to_numpy())
    tables = getattr(fitted, "term_scores_", None)
    bins = sum(each.size for each in tables) if tables else np.nan
    return lambda rows: fitted.predict_proba(table(rows))[:, 1], bins


MODELS = {
    "`ChiMerge()`": partial(regression_on, cb.ChiMerge()),
    '`ChiMerge(trend="auto", max_bins=8)`': partial(regression_on, cb.ChiMerge(8, trend="auto")),
    '`Optimal(trend="auto", max_bins=8)`': partial(regression_on, cb.Optimal(8, trend="auto")),
    "Joint card": partial(joint, 0),
    "Joint card, 10 pairs": partial(joint, 10),
    "optbinning": optbinning_defaults,
    "LightGBM": partial(boosted, partial(LGBMClassifier, verbose=-1)),
    "EBM, additive": partial(
        boosted, partial(ExplainableBoostingClassifier, interactions=0, n_jobs=-1)
    ),
    "EBM, 10 pairs": partial(
        boosted, partial(ExplainableBoostingClassifier, interactions=10, n_jobs=-1)
    ),
}


def read(name):
    target, event = CREDIT_SETS[name]
    frame = pl.read_parquet(Path(os.environ["CHIBIN_TEST_DATA"], "data", f"{name}.parquet"))
    return frame.select(pl.exclude(target, ""), bad=pl.col(target) == event)


def held_out(model, frame, special):
    """Give the mean AUC, bins and seconds."""
    found, shuffles = [], math.ceil(HELD_OUT_ROWS / frame.height)
    folds = RepeatedStratifiedKFold(n_splits=3, n_repeats=shuffles, random_state=0)
    for train, test in folds.split(frame, frame["bad"]):
        rows, start = frame[train], time.perf_counter()
        risk, bins = model(rows, special)
        seconds = time.perf_counter() - start
        found.append((roc_auc_score(frame["bad"][test], risk(frame[test])), bins, seconds))
    return np.mean(found, axis=0)


def main():
    if "CHIBIN_TEST_DATA" not in os.environ:
        sys.exit("set CHIBIN_TEST_DATA to the folder that holds data/hmeq.parquet and the others")
    sets, times = {name: read(name) for name in CREDIT_SETS}, {}
    header("Held-out AUC", *sets, "Mean", "Bins", "Time")
    for label, model in MODELS.items():
        found = [held_out(model, frame, SPECIAL.get(name)) for name, frame in sets.items()]
        aucs, bins, times[label] = np.transpose(found)
        size = "" if np.isnan(bins).any() else f"{bins.mean():,.0f}"
        row(
            label,
            *(f"{auc:.4f}" for auc in [*aucs, aucs.mean()]),
            size,
            duration(times[label].mean()),
        )
    header("Times as fast as the EBM", *sets, "Mean time")
    for ours, theirs in (
        ("Joint card", "EBM, additive"),
        ("Joint card, 10 pairs", "EBM, 10 pairs"),
    ):
        ratios = [*(times[theirs] / times[ours]), times[theirs].sum() / times[ours].sum()]
        row(ours, *(f"{ratio:.0f}x" for ratio in ratios))
