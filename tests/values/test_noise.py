"""Noise must not pass for signal, with or without weights."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import chi2_contingency

import polars_chibin as cb
from tests.helpers import DRAW, every_method, fit_x, quiet, rows_of, with_signal

pytestmark = quiet


def noise(rows, bads, columns=100, levels=None):
    rng = np.random.default_rng(rows + bads)
    draws = (rng.random(rows, np.float32) for _ in range(columns))
    frame = pl.DataFrame({f"x{i}": x for i, x in enumerate(draws)})
    frame = frame if levels is None else (frame * levels).cast(pl.UInt16)
    return frame.with_columns(bad=np.arange(rows) < bads)


def passing(frame, **options):
    return (frame.chibin.fit(target="bad", **options).summary()["p_value"] < 0.05).mean()


@pytest.mark.parametrize(
    "method",
    [
        cb.ChiMerge(),
        cb.ChiMerge(trend=None),
        cb.Optimal(prebins=100),
        cb.CAIM(),
        cb.EqualFrequency(),
    ],
    ids=repr,
)
@pytest.mark.parametrize(("rows", "bads"), [(1000, 200), (100_000, 5000), (100_000, 30)])
def test_few_columns_of_noise_have_a_low_p_value(method, rows, bads):
    assert passing(noise(rows, bads, 150), method=method) <= 0.08


@pytest.mark.parametrize("bads", [30, 1000])
@pytest.mark.parametrize("levels", [5, 12, 50, 1000])
def test_nor_does_sorting_levels_make_one(levels, bads):
    frame = noise(20_000, bads, levels=levels)
    assert passing(frame, categorical=frame.columns[:-1]) <= 0.08


def test_screen_drops_noise_where_bads_are_rare():
    frame = noise(1_000_000, 30, 30)
    bins = frame.chibin.fit(target="bad")
    assert bins.screen(frame)["keep"].sum() <= 2
    assert bins.screen(frame, alpha=None)["keep"].sum() > 8


def test_without_a_search_it_is_the_more_cautious_of_the_g_test_and_pearsons():
    counts = [(90, 10), (80, 20), (85, 15)]
    frame = rows_of(*((i, *each) for i, each in enumerate(counts)))
    p_value = fit_x(frame, method=cb.Fixed(cuts=[0, 1])).summary()["p_value"].item()
    assert p_value == pytest.approx(max(chi2_contingency(counts, lambda_=k).pvalue for k in (0, 1)))


def test_real_signal_passes():
    assert fit_x(with_signal(DRAW[:500])).summary()["p_value"].item() < 1e-3


@pytest.mark.parametrize(
    "weight",
    [
        pl.when("bad").then(1).otherwise(20),
        pl.lit(pl.Series(np.random.default_rng(1).integers(1000, 20_000, 5000))),
        pl.lit(pl.Series(np.random.default_rng(1).lognormal(0, 1.5, 5000))),
    ],
    ids=["by class", "survey", "heavy-tailed"],
)
def test_weights_make_no_noise_significant(weight):
    frame = noise(5000, 1500)
    plain, weighted = (frame.chibin.fit(target="bad", weight=w).summary() for w in (None, weight))
    assert weighted["n_bins"].mean() < plain["n_bins"].mean() + 0.15
    assert (weighted["p_value"] < 0.05).mean() <= 0.08


def test_nor_do_weights_that_go_with_the_feature():
    frame, heavy = noise(5000, 1000), pl.when(pl.col("x") > 0.98).then(30).otherwise(1)
    fits = (fit_x(frame.select("bad", x=name), weight=heavy) for name in frame.columns[:-1])
    assert np.mean([bins.summary()["p_value"].item() < 0.05 for bins in fits]) <= 0.08


@every_method
@pytest.mark.parametrize("scale", [1e-9, 0.3, 1000])
def test_the_scale_of_weights_changes_nothing(method, scale):
    frame = with_signal(DRAW[:2000]).with_columns(w=1 + pl.int_range(2000) % 3)
    one, other = (fit_x(frame, weight=pl.col("w") * k, method=method) for k in (1, scale))
    assert one["x"].cuts == other["x"].cuts
    for column in ("woe", "rows", "share"):
        assert one.table()[column].to_list() == pytest.approx(other.table()[column].to_list())
    assert one.summary()["p_value"].item() == pytest.approx(other.summary()["p_value"].item())


def test_a_table_has_weighted_counts_and_plain_rows():
    frame = rows_of((1, 90, 10), (2, 50, 50)).with_columns(w=20 - 19 * pl.col("bad"))
    table = fit_x(frame, weight="w").table()
    assert table["count", "rows", "good", "bad"].row(0) == (1810, 100, 1800, 10)


def test_min_class_count_goes_by_effective_rows():
    weights = [1] * 90 + [50] + [1] * 109  # the first bin's ten bads say as much as 1.4
    frame = rows_of((1, 90, 10), (2, 5, 95)).with_columns(w=pl.Series(weights))
    cuts = [
        fit_x(frame, weight="w", method=kind(min_class_count=least, alpha=None))["x"].cuts
        for kind in (cb.ChiMerge, cb.Optimal)
        for least in (1, 2)
    ]
    assert cuts == [[1], [], [1], []]
