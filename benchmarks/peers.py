"""Fit and apply beside the other libraries, each given its input in the form that it likes."""

import fastbinning
import numpy as np
import optbinning
import polars as pl
import toad

import polars_chibin as cb
from benchmarks.common import best, credit_numbers, duration, floats, header, row

ROWS = 10_000_000


def fast():
    return fastbinning.NumericalBinning(max_bins=5, min_bin_pct=0.05, max_bin_pct=1.0)


def optimal():
    return optbinning.OptimalBinning(max_n_bins=5, min_bin_size=0.05)


def arrays(frame):
    columns = [column.to_physical().cast(pl.Float64).to_numpy() for column in frame.drop("bad")]
    return columns, frame["bad"].cast(pl.Int32).to_numpy()


def beside(ours, theirs):
    return "" if theirs is None else f"{duration(theirs)} ({theirs / ours:.3g}x)"


def compare_fit(job, frame, *, with_optbinning=False):
    columns, bad = arrays(frame)
    ours = best(lambda: frame.chibin.fit(target="bad"))
    rust = best(lambda: [fast().fit(x, bad) for x in columns])
    solver = best(lambda: [optimal().fit(x, bad) for x in columns]) if with_optbinning else None
    row(job, duration(ours), beside(ours, rust), beside(ours, solver))
    return ours, rust


def awkward(dense):
    x, rng = pl.col("x0"), np.random.default_rng(1)
    draws = pl.Series(rng.random(dense.height))
    yield "tiny negatives", dense.with_columns(x * -1e-30)
    microseconds = (x * 6e8).cast(pl.Int64) + 1_700_000_000_000_000
    yield "timestamps", dense.with_columns(microseconds.cast(pl.Datetime("us")))
    yield "sorted", dense.sort(x)
    yield "90% zero", dense.with_columns(x0=pl.when(draws < 0.9).then(0.0).otherwise(x))
    yield "a third null", dense.with_columns(x0=pl.when(draws > 1 / 3).then(x))


def compare_own(dense):
    header("Job", "polars_chibin", "Times the unweighted fit")
    weighted = dense.with_columns(w=np.random.default_rng(2).uniform(0.5, 2, dense.height))
    plain = best(lambda: dense.chibin.fit(target="bad"))
    ours = best(lambda: weighted.chibin.fit(target="bad", weight="w"))
    row("Fit 10M floats with weights", duration(ours), f"{ours / plain:.2f}")
    groups = floats(200_000).with_columns(group=pl.int_range(200_000) // 200)
    for method in (cb.ChiMerge(), cb.Optimal()):
        iv = pl.col("x0").chibin.fit_iv("bad", method=method)
        ours = best(lambda iv=iv: groups.group_by("group").agg(iv))
        row(f"`{type(method).__name__}` on 1,000 groups of 200 rows", duration(ours), "")


def compare_apply(dense):
    bins, ((x,), bad) = dense.chibin.fit(target="bad"), arrays(dense)
    rust, solver = fast(), optimal().fit(x[:100_000], bad[:100_000])
    rust.fit(x, bad)
    theirs = best(lambda: rust.transform(x)), best(lambda: solver.transform(x))
    for job, run in {
        "WOE for 10M rows, lazy": lambda: dense.lazy().select(bins.woe()).collect(),
        "WOE for 10M rows, `transform`": lambda: bins.transform(dense),
        "WOE for 10M rows, eager `with_columns`": lambda: dense.with_columns(bins.woe()),
    }.items():
        ours = best(run)
        row(job, duration(ours), *(beside(ours, time) for time in theirs))


def compare_textbook():
    header("ChiMerge from every distinct value", "polars_chibin", "toad")
    textbook = cb.ChiMerge(trend=None, min_bin_size=0, min_class_count=0, prebins=None)
    for label, method in (("default limits", cb.ChiMerge(prebins=None)), ("cap only", textbook)):
        for rows in (80_000, 800_000):
            frame = floats(rows)
            ours = best(lambda f=frame, m=method: f.chibin.fit(target="bad", method=m))
            (x,), bad = arrays(frame)
            theirs = None
            if rows == 80_000:
                theirs = best(lambda x=x, bad=bad: toad.ChiMerge(x.copy(), bad.copy(), n_bins=5))
            row(f"{rows:,} values, {label}", duration(ours), beside(ours, theirs))


def main():
    header("Job", "polars_chibin", "fastbinning", "optbinning")
    dense = floats(ROWS)
    compare_fit("Fit 10M floats", dense, with_optbinning=True)
    compare_fit("Fit 1M rows x 40 columns", floats(1_000_000, 40))
    shapes = awkward(floats(3_000_000))
    times = [compare_fit(f"Fit 3M, {shape}", frame) for shape, frame in shapes]
    ours, rust = np.sum(times, axis=0)
    row("Those five shapes in sum", duration(ours), beside(ours, rust), "")
    if (credit := credit_numbers("give_me_some_credit")) is not None:
        compare_fit("Fit Give Me Some Credit", credit, with_optbinning=True)
    compare_fit("Fit 1,000 rows", floats(1000), with_optbinning=True)
    compare_apply(dense)
    compare_own(dense)
    compare_textbook()
