"""Cuts are short and exact, and labels are true, in every type."""

import datetime as dt
import decimal
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

import polars_chibin as cb
from tests.helpers import (
    applied,
    assert_labels_true,
    assert_reproduces_table,
    fit_x,
    quiet,
    regular,
    rows_of,
    textbook,
    with_signal,
)

LARGEST = float(np.finfo(np.float64).max)


@pytest.mark.parametrize(
    ("low", "high", "dtype", "right", "left"),
    [
        (0, 1, pl.Int8, 0, 1),
        (13, 96, pl.UInt8, 50, 60),
        (-3, 4, pl.Int64, 0, 0),
        (3.0, 4.0, pl.Float64, 3, 4),
        (0.1, 0.2, pl.Float32, 0.1, 0.2),
        (0.34871, 0.35209, pl.Float64, 0.35, 0.35),
        (0.3, 0.1 + 0.2, pl.Float64, 0.3, 0.1 + 0.2),
        (5e-324, 1e-323, pl.Float64, 5e-324, 1e-323),
        (-np.inf, 5.0, pl.Float64, 0, 0),
        (2**64 - 2, 2**64 - 1, pl.UInt64, 2**64 - 2, 2**64 - 1),
        (-(2**127), 1 - 2**127, pl.Int128, -(2**127), 1 - 2**127),
        (Decimal("1.25"), Decimal("1.26"), pl.Decimal(38, 2), Decimal("1.25"), Decimal("1.26")),
        (*(days := (dt.date(2024, 1, 1), dt.date(2024, 2, 1))), pl.Date, *days),
        (dt.time(9, 41, 7), dt.time(10, 2), pl.Time, dt.time(10), dt.time(10)),
        (dt.timedelta(hours=20), dt.timedelta(hours=30), pl.Duration("ms"), *[dt.timedelta(1)] * 2),
    ],
)
def test_a_cut_is_the_roundest_value_in_the_gap(low, high, dtype, right, left, tmp_path):
    frame = rows_of((low, 90, 10), (high, 50, 50), dtype=dtype)
    for closed, cut in ((True, right), (False, left)):
        bins = fit_x(frame, right_closed=closed)
        assert bins["x"].cuts == [cut]
        assert bins["x"].table().schema["upper"] == dtype
        assert_reproduces_table(bins, frame, "bad")
        bins.save(tmp_path / "bins.json")
        assert_reproduces_table(cb.load(tmp_path / "bins.json"), frame, "bad")


@pytest.mark.parametrize("right_closed", [True, False])
def test_the_largest_floats_beside_infinities(right_closed):
    counts = (-np.inf, 95, 5), (-LARGEST, 75, 25), (LARGEST, 50, 50), (np.inf, 20, 80)
    bins = fit_x(frame := rows_of(*counts), right_closed=right_closed)
    assert len(bins["x"].cuts) == 2
    assert_reproduces_table(bins, frame, "bad")
    assert_labels_true(bins, frame)


@pytest.mark.parametrize("scale", [1e-30, 1e-3, 1, 42_000, 1e40])
@pytest.mark.parametrize("draw", ["lognormal", "normal", "uniform"])
def test_dense_prebins_are_near_equal_with_short_edges(draw, scale):
    x = getattr(np.random.default_rng(0), draw)(size=100_000) * scale
    feature = fit_x(with_signal(x), method=textbook(alpha=None, prebins=100))["x"]
    assert regular(feature)["share"].is_between(0.005, 0.015).all()
    assert max(len(Decimal(repr(cut)).normalize().as_tuple().digits) for cut in feature.cuts) <= 4


def test_a_value_that_fills_a_share_starts_as_its_own_prebin():
    x = np.random.default_rng(0).random(50_000)
    x[:1000] = 1 / 3
    bins = fit_x(with_signal(x), method=textbook(alpha=None, prebins=100))
    assert bins.table()["count"][applied(bins, [1 / 3])[0]] == 1000


@quiet
def test_few_distinct_values_each_start_a_prebin():
    x = np.append(np.zeros(300_000), np.arange(1, 100) * 1e-7 + 5)
    assert len(fit_x(with_signal(x), method=textbook(alpha=None, prebins=100))["x"].cuts) == 99


@pytest.mark.parametrize(
    ("dtype", "cut", "label"),
    [
        (pl.Datetime("ns"), "2024-01-31T10:00:00.000000001", "2024-01-31 10:00:00.000000001"),
        (pl.Datetime("ms"), dt.date(2024, 1, 31), "2024-01-31 00:00:00"),
        (pl.Datetime("us", "Asia/Kolkata"), dt.datetime(2024, 1, 31), "2024-01-31 00:00:00+05:30"),
        (pl.Duration("us"), -dt.timedelta(days=2, minutes=5, seconds=0.5), "-2d5m0.5s"),
        (pl.Time, dt.time(8, 30), "08:30:00"),
    ],
)
def test_labels_of_times(dtype, cut, label, tmp_path):
    frame = pl.DataFrame({"x": pl.Series([0]).cast(dtype)})
    cb.fit(frame, method=cb.Fixed(cuts=[cut])).save(tmp_path / "bins.json")
    assert cb.load(tmp_path / "bins.json").table()["bin"][0] == f"(-inf, {label}]"


def test_times_score_alike_in_any_unit_and_zone():
    noon = dt.datetime(2024, 6, 1, 12, tzinfo=dt.UTC)
    x = pl.Series("x", [noon, noon + dt.timedelta(milliseconds=1)])
    bins = cb.fit(x.to_frame(), method=cb.Fixed(cuts=[noon]))
    for dtype in (pl.Datetime("ms", "Asia/Tokyo"), pl.Datetime("ns", "UTC")):
        assert applied(bins, x.cast(dtype)) == [0, 1]
    with pytest.raises(cb.ChibinError, match="with a time zone"):
        applied(bins, x.dt.replace_time_zone(None))


def test_cuts_beyond_a_narrow_type():
    bins = cb.fit(pl.DataFrame({"x": [0.0]}), method=cb.Fixed(cuts=[-1e50, -5, 2.5, 1000, 1e50]))
    assert applied(bins, [0, 2, 3, 255, None], dtype=pl.UInt8) == [2, 2, 3, 3, 6]
    assert applied(bins, [-np.inf, -3e38, 3e38, np.inf], dtype=pl.Float32) == [0, 1, 4, 5]


def test_the_callers_decimal_context_changes_nothing(loans, bins):
    with decimal.localcontext(prec=2):
        again = loans.chibin.fit(target="bad", special={"income": [-1]})
        assert again == bins
        assert again.to_sql("postgres") == bins.to_sql("postgres")
        assert_reproduces_table(again, loans, "bad")
        method = cb.Fixed(cuts=[dt.timedelta(seconds=12_345)])
        waits = cb.fit(pl.DataFrame({"x": [dt.timedelta(0)]}), method=method)
        assert "12345000000" in waits.to_sql("postgres", "index")["x_index"]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("right_closed", [True, False])
@pytest.mark.parametrize("dtype", [pl.Float64, pl.Int64, pl.Decimal(12, 2)])
def test_heaped_amounts_are_cut_at_the_heap_and_never_just_beside_it(dtype, right_closed, sign):
    x = np.random.default_rng(0).integers(1000, 2000, 50_000) * 10
    x[:5000] = 15_000
    bad = np.random.default_rng(1).random(len(x)) < x / 100_000
    frame = pl.DataFrame({"x": sign * x, "bad": bad}).cast({"x": dtype})
    bins = fit_x(frame, method=textbook(alpha=None, prebins=100), right_closed=right_closed)
    assert [cut for cut in bins["x"].cuts if abs(cut - sign * 15_000) <= 10] == [sign * 15_000]
    assert_reproduces_table(bins, frame, "bad")


@pytest.mark.parametrize("method", [cb.ChiMerge(alpha=1e-4), cb.Optimal(max_bins=2)])
@pytest.mark.parametrize(("right_closed", "cut"), [(True, 14_999), (False, 15_001)])
@pytest.mark.parametrize("dtype", [pl.Float32, pl.Int64, pl.Decimal(12, 2)])
def test_a_risk_that_changes_beside_a_heap_is_still_cut_there(dtype, right_closed, cut, method):
    rng = np.random.default_rng(0)
    x = np.where(rng.random(50_000) < 0.3, 15_000, rng.integers(100, 3000, 50_000) * 10)
    frame = pl.DataFrame({"x": x, "bad": rng.random(len(x)) < np.where(x > cut, 0.3, 0.1)})
    bins = fit_x(frame := frame.cast({"x": dtype}), method=method, right_closed=right_closed)
    assert bins["x"].cuts == [cut]
    assert_reproduces_table(bins, frame, "bad")
