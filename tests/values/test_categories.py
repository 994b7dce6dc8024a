import numpy as np
import polars as pl
import pytest

import polars_chibin as cb
from tests.helpers import applied, assert_reproduces_table, fit_x, quiet, rows_of

LEVELS = ("mid", 70, 30), ("low", 90, 10), ("high", 40, 60), ("also mid", 70, 30)
AS_THEY_ARE = cb.ChiMerge(alpha=None, min_bin_size=0)


def levels_frame(levels, rows, spread, rate=0.1, seed=0):
    rng = np.random.default_rng(seed)
    level = np.arange(rows) if levels == rows else rng.integers(0, levels, rows)
    log_odds = np.log(rate / (1 - rate)) + rng.normal(0, spread, levels)[level]
    bad = rng.random(rows) < 1 / (1 + np.exp(-log_odds))
    return pl.DataFrame({"x": level, "bad": bad}).with_columns(x=pl.format("level {}", "x"))


@pytest.mark.parametrize(
    "dtype", [pl.String, pl.Categorical, pl.Enum(["x", *(v[0] for v in LEVELS)])]
)
def test_levels_go_by_bad_rate_then_name(dtype):
    bins = fit_x(frame := rows_of(*LEVELS, dtype=dtype), method=AS_THEY_ARE)
    assert bins["x"].groups == [["low"], ["also mid"], ["mid"], ["high"]]
    assert_reproduces_table(bins, frame, "bad")
    assert applied(bins, ["high", "x", None], dtype=pl.Categorical) == [3, 5, 4]


def test_booleans_and_codes_are_levels():
    assert fit_x(rows_of((True, 90, 10), (False, 50, 50)))["x"].groups == [[True], [False]]
    bins = fit_x(rows_of((1, 90, 10), (2, 50, 50), (3, 89, 11)), categorical="x")
    assert bins["x"].groups == [[1, 3], [2]]
    assert applied(bins, [3.0, 2.0, 2.5, np.nan]) == [0, 1, 3, 2]


@pytest.mark.parametrize("rate", [0.03, 0.1, 0.5])
@pytest.mark.parametrize("levels", [300, 1000, 40_000])
def test_noise_and_ids_get_no_iv(levels, rate):
    for seed in range(3):
        frame = levels_frame(levels, 40_000, 0, rate, seed)
        for options in ({}, {"weight": 1000 - 990 * pl.col("bad")}, {"method": cb.Optimal()}):
            assert fit_x(frame, **options)["x"].iv < 0.02


def test_many_well_filled_levels_keep_their_signal():
    frame = levels_frame(500, 200_000, 0.5)
    bins = fit_x(frame.head(100_000))
    assert bins.stability(frame.tail(100_000), "bad")["iv"].item() > 0.15


def test_real_levels_stand_out_from_a_tail_of_noise():
    real = rows_of(("safe", 4900, 100), ("risky", 3500, 1500)).with_columns(pl.col("bad") == 1)
    feature = fit_x(pl.concat([real, levels_frame(1000, 20_000, 0)]))["x"]
    assert [len(group) for group in feature.groups] == [1, 1000, 1]
    assert "pooled 1,000 of 1,002 levels" in feature.notes[0]


def test_ordinal_levels_keep_their_order_and_follow_the_trend():
    frame = rows_of(("A", 95, 5), ("B", 70, 30), ("D", 75, 25), ("E", 40, 60))
    bins = fit_x(frame, ordinal={"x": list("ABCDE")})
    assert bins["x"].groups == [["A"], ["B", "C", "D"], ["E"]]
    assert bins.summary()["trend"].item() == "ascending"
    with pytest.raises(cb.ChibinError, match=r"'x'.*ordinal.*'E'"):
        fit_x(frame, ordinal={"x": list("ABCD")})


def test_unseen_policies():
    frame = rows_of(*LEVELS)
    assert applied(fit_x(frame), ["new"], "woe") == [0]
    new, high = applied(fit_x(frame, unseen="riskiest"), ["new", "high"], "woe")
    assert new == high < 0
    strict = fit_x(frame, unseen={"x": "error"})
    assert applied(strict, ["low", None]) == [0, 3]
    with pytest.raises(cb.ChibinError, match=r"'x'.*not seen.*'new'"):
        strict.transform(pl.DataFrame({"x": ["low", "new"]}))
    with pytest.raises(pl.exceptions.InvalidOperationError, match="new"):
        strict.transform(pl.LazyFrame({"x": ["new"]})).collect()


@quiet
def test_levels_with_like_classes_are_neighbours_with_many_classes():
    shares = {"a": "ppppq", "b": "rrrrq", "c": "ppppq", "d": "qqqqr", "e": "rrrrq"}
    rows = [(level, label) for level, labels in shares.items() for label in labels * 30]
    bins = fit_x(pl.DataFrame(rows, ["x", "bad"], orient="row"))
    assert sorted(bins["x"].groups) == [["a", "c"], ["b", "e"], ["d"]]
