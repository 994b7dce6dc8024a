"""Scorecards beside glum, toad, optbinning and scikit-learn, and bins of an amount."""

import sys
import tempfile
from pathlib import Path
from timeit import timeit

import glum
import numpy as np
import optbinning
import polars as pl
import toad
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import polars_chibin as cb
from benchmarks.common import CREDIT_SETS, best, credit_numbers, duration, floats, header, row
from benchmarks.files import START, loans, process


def applicants(rows, columns, real):
    """Make normal columns, of which the first `real` say something of `bad`."""
    rng = np.random.default_rng(3)
    x = rng.normal(size=(columns, rows))
    log_odds = np.linspace(0.1, 0.45, real) @ x[:real] - 2.5
    bad = rng.random(rows) < 1 / (1 + np.exp(-log_odds))
    return pl.DataFrame({f"x{i}": column for i, column in enumerate(x)} | {"bad": bad.astype(int)})


def compare(job, ours, peer, theirs):
    """Time both. A slow peer runs once."""
    own, other = best(ours, 4), timeit(theirs, number=1)
    other = other if other > 5 else best(theirs, 4)
    row(job, duration(own), f"{peer}: {duration(other)}", f"{other / own:.3g}x")


def cards():
    frame = applicants(5_000_000, 20, 20)
    bins, bad = frame.chibin.fit(target="bad"), frame["bad"].to_numpy()
    woe = frame.lazy().select(bins.woe()).collect().to_numpy()
    model = glum.GeneralizedLinearRegressor(family="binomial", alpha=0)
    compare(
        "`select=None` from raw rows, 5M x 20",
        lambda: bins.fit_scorecard(frame, select=None),
        "glum, on a ready WOE matrix",
        lambda: model.fit(woe, bad),
    )

    frame = applicants(100_000, 60, 15)
    bins = frame.chibin.fit(target="bad", method=cb.ChiMerge(alpha=None))
    table = frame.select(*bins.woe(), "bad").to_pandas()
    compare(
        "Stepwise, 100,000 x 60",
        lambda: bins.fit_scorecard(frame),
        "toad",
        lambda: toad.selection.stepwise(table, target="bad", intercept=True),
    )

    frame = applicants(1_000_000, 20, 15)
    x = frame.drop("bad").to_pandas()
    binning = optbinning.BinningProcess(list(x), max_n_bins=5, min_bin_size=0.05)
    compare(
        "Rows to bins to a selected card, 1M x 20",
        lambda: frame.chibin.fit(target="bad").fit_scorecard(frame),
        "optbinning",
        lambda: optbinning.Scorecard(binning, LogisticRegression()).fit(x, frame["bad"].to_numpy()),
    )

    frame = cb.datasets.loans(10_000_000)
    card = frame.head(10**6).chibin.fit(target="bad").fit_scorecard(frame.head(10**6))
    scores = frame.lazy().select(card.score()).collect().to_series().to_numpy()
    compare(
        "`performance` on 10M loans, scoring included",
        lambda: card.performance(frame),
        "`roc_auc_score`, on ready scores",
        lambda: roc_auc_score(frame["bad"].to_numpy(), scores),
    )


def continuous(x, y):
    limits = {"max_n_bins": 5, "min_bin_size": 0.05, "monotonic_trend": "auto_asc_desc"}
    return optbinning.ContinuousOptimalBinning(**limits).fit(x, y)


def amounts():
    frame = floats(5_000_000)
    noise = np.random.default_rng(4).normal(size=frame.height)
    frame = frame.select("x0", y=pl.col("x0").log() + noise)
    peer = optbinning.ContinuousOptimalBinning(max_n_bins=5, min_bin_size=0.05)
    compare(
        "An amount, 5M floats",
        lambda: frame.chibin.fit(target=cb.Continuous("y")),
        "optbinning",
        lambda: peer.fit(frame["x0"].to_numpy(), frame["y"].to_numpy()),
    )


def variance_explained():
    """Bin each number column for an amount in the same set, in 5 monotone bins of 5%."""
    diabetes = load_diabetes()
    sets = {"diabetes": (pl.DataFrame(diabetes.data).with_columns(y=diabetes.target), "y")}
    targets = ["MonthlyIncome", "LOAN", "ExternalRiskEstimate", "credit.amount", "balance"]
    for name, target in zip(CREDIT_SETS, targets, strict=True):
        if (frame := credit_numbers(name)) is not None:
            sets[name] = frame.drop("bad").drop_nulls(target).cast(pl.Float64), target
    header("Variance explained, in sum over columns", "optbinning", "Optimal")
    sums = []
    for name, (frame, target) in sets.items():
        y, options = (
            frame[target].to_numpy(),
            {"target": cb.Continuous(target), "right_closed": False},
        )
        cuts = {
            x.name: cb.Fixed(cuts=continuous(x.to_numpy(), y).splits) for x in frame.drop(target)
        }
        fits = (
            frame.chibin.fit(**options, overrides=cuts),
            frame.chibin.fit(**options, method=cb.Optimal(min_bin_size=0.05)),
        )
        sums.append([bins.summary()["explained"].sum() for bins in fits])
        row(name, *(f"{total:.4f}" for total in sums[-1]))
    row("all", *(f"{total:.4f}" for total in np.sum(sums, axis=0)))


def memory():
    header("Loans x 8 in Parquet", "Bins and a card", "Peak", "Bins of an amount", "Peak")
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "loans.parquet"))
        scan = f"{START}rows = pl.scan_parquet({path!r}); "
        jobs = ("fit(target='bad').fit_scorecard(rows)", "fit(target=cb.Continuous('amount'))")
        for millions in (10, 100):
            loans(millions).sink_parquet(path)
            runs = [process("-W", "ignore", "-c", f"{scan}rows.chibin.{job}") for job in jobs]
            row(f"{millions}M", *(c for s, mb in runs for c in (duration(s), f"{mb:.0f} MB")))


def main():
    header("Job", "polars_chibin", "Peer", "Ratio")
    cards()
    amounts()
    variance_explained()
    if sys.platform == "linux":
        memory()
