"""Amounts and frequencies, against oracles that work on the rows themselves."""

import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats
from sklearn.metrics import d2_tweedie_score, r2_score

import polars_chibin as cb
from tests import databases, oracle
from tests.helpers import quiet, regular

AMOUNT, FREQUENCY = cb.Continuous("y"), cb.Poisson("y", exposure="e")
both = pytest.mark.parametrize("target", [AMOUNT, FREQUENCY], ids=["amount", "frequency"])
TRENDS = [None, "ascending", "descending", "monotonic", "peak", "valley"]


class Amounts:
    """Bins that are lists of (outcome, exposure), for the oracle."""

    size, freedom, has_rate = staticmethod(len), 1, True

    def __init__(self, bins):
        self.all = [row for each in bins for row in each]

    def join(self, left, right):
        return left + right

    def scarcest(self, rows):
        return math.inf

    def rate(self, rows):
        return Fraction(sum(y for y, _ in rows), len(rows))

    def statistic(self, left, right):
        if self.rate(left) == self.rate(right):
            return 0
        p_value = stats.ttest_ind(*([y for y, _ in rows] for rows in (left, right))).pvalue
        return round(stats.chi2.isf(p_value, 1), 8)

    def gain(self, rows):
        squares = sum((y - float(self.rate(self.all))) ** 2 for y, _ in self.all)
        return len(rows) * float(self.rate(rows) - self.rate(self.all)) ** 2 / squares


class Frequencies(Amounts):
    def scarcest(self, rows):
        return sum(y for y, _ in rows)

    def rate(self, rows):
        return Fraction(*np.sum(rows, axis=0).tolist())

    def statistic(self, left, right):
        events, exposure = np.transpose([np.sum(left, axis=0), np.sum(right, axis=0)])
        expected = events.sum() * exposure / exposure.sum()
        return round(stats.chisquare(events, expected).statistic, 8) if events.any() else 0

    def gain(self, rows):
        def fit(some, rate):
            y, e = np.transpose(some)
            return stats.poisson.logpmf(y, e * (y / e if rate is None else float(rate))).sum()

        overall = self.rate(self.all)
        lost = fit(self.all, None) - fit(self.all, overall)
        return (fit(rows, self.rate(rows)) - fit(rows, overall)) / lost


def small_case(target, seed, most):
    rng = np.random.default_rng(seed)
    x = np.arange(rng.integers(2, most))
    x, level = x.repeat(rng.integers(3, 12, len(x))), rng.gamma(3, 1, len(x))
    e = rng.integers(1, 4, len(x))
    y = rng.poisson(level[x] * (1000 if target is AMOUNT else 0.1 * e))
    y = y + rng.integers(0, 4000, len(x)) if target is AMOUNT else y + (np.arange(len(x)) == 0)
    bins = [[*zip(y[x == v].tolist(), e[x == v].tolist(), strict=True)] for v in np.unique(x)]
    limits = {
        "max_bins": [None, 2, 3, 5][seed % 4],
        "alpha": [None, 0.3, 0.05][seed % 3],
        "min_bin_size": rng.choice([0, 0.1]),
        "min_class_count": int(rng.choice([0, 1, 4])),
    }
    kind = (Amounts if target is AMOUNT else Frequencies)(bins)
    return pl.DataFrame({"x": x, "y": y, "e": e}), kind, bins, limits


@pytest.fixture(scope="module")
def policies():
    loans, rng = cb.datasets.loans(20_000), np.random.default_rng(1)
    e = rng.uniform(0.05, 1, loans.height)
    risk = loans.select(
        0.2 + pl.col("utilization") + 25 / pl.col("age") + (pl.col("region") == "south")
    )
    return loans.drop("bad").with_columns(y=rng.poisson(risk.to_series().to_numpy() * e), e=e)


def fit(frame, target, **options):
    names = ["age", "income", "utilization", "region", "housing"]
    return cb.fit(frame, names, target=target, special={"income": [-1]}, **options)


@quiet
@both
@pytest.mark.parametrize("trend", TRENDS)
def test_chimerge_agrees_with_the_oracle(target, trend):
    splits = 0
    for seed in range(12):
        frame, kind, bins, limits = small_case(target, seed, 10)
        method = cb.ChiMerge(trend=trend, **limits)
        sizes = regular(frame.chibin.fit("x", target=target, method=method)["x"])["count"]
        assert sizes.to_list() == [*map(len, oracle.chimerge(kind, bins, method))], seed
        splits += len(sizes) > 1
    assert splits >= 3


@quiet
@both
@pytest.mark.parametrize("trend", TRENDS)
def test_optimal_explains_what_a_search_of_every_split_does(target, trend):
    for seed in range(12):
        frame, kind, bins, limits = small_case(target, seed, 7)
        method = cb.Optimal(trend=trend, **limits)
        explained = frame.chibin.fit("x", target=target, method=method)["x"].explained
        assert explained == pytest.approx(oracle.best_gain(kind, bins, method), abs=1e-10), seed


def test_the_table_and_summary_of_an_amount(policies):
    bins = fit(policies, AMOUNT)
    assert bins.table().columns[4:] == ["count", "share", "mean", "std"]
    assert bins.summary().columns[:4] == ["feature", "n_bins", "explained", "p_value"]
    for name, feature in bins.items():
        rows = bins.select(name).transform(bins.select(name).transform(policies, "index"))
        own = (
            rows.group_by(index=f"{name}_index")
            .agg(mean=pl.mean("y"), std=pl.std("y"))
            .sort("index")
        )
        assert_frame_equal(feature.table().filter(pl.col("count") > 0)["index", "mean", "std"], own)
        assert feature.explained == pytest.approx(r2_score(rows["y"], rows[f"{name}_mean"]))


def test_the_table_and_summary_of_a_frequency(policies):
    bins, y, e = fit(policies, FREQUENCY), policies["y"], policies["e"]
    assert bins.table().columns[4:] == [
        "count",
        "share",
        "exposure",
        "events",
        "mean",
        "relativity",
    ]
    for name, feature in bins.items():
        groups = policies.group_by(pl.col(name).chibin.index(bins)).agg(pl.sum("e", "y")).sort(name)
        table = feature.table().filter(pl.col("count") > 0)
        assert table["events"].equals(groups["y"])
        assert table["relativity"].to_list() == pytest.approx(
            groups["y"] / groups["e"] * e.sum() / y.sum()
        )
        means = policies.select(pl.col(name).chibin.mean(bins)).to_series()
        assert feature.explained == pytest.approx(
            d2_tweedie_score(y / e, means, sample_weight=e, power=1)
        )


def test_the_mean_of_two_classes_is_the_bad_rate(loans, bins):
    rows = loans.select("bad", *bins.select("income").mean(), *bins.select("income").index())
    assert rows["income_mean"].equals(rows.select(pl.mean("bad").over("income_index"))["bad"])
    new = pl.DataFrame({"region": ["new"]}).select(pl.col("region").chibin.mean(bins)).item()
    assert new == pytest.approx(loans["bad"].mean())


@quiet
@both
def test_every_interface_gives_the_same_bins(policies, target, tmp_path):
    frame = policies.with_columns(y=pl.when(pl.col("age") != 30).then("y"))
    bins, expected = fit(frame, target), fit(frame.drop_nulls("y"), target).table()
    bins.save(tmp_path / "bins.json")
    assert cb.load(tmp_path / "bins.json") == bins == pickle.loads(pickle.dumps(bins))
    parts = [part.lazy() for part in frame.sort("y", "age").iter_slices(700)]
    with ThreadPoolExecutor(2) as pool:
        for same in (bins, fit(parts, target, executor=pool), bins.refit(frame.reverse().lazy())):
            assert_frame_equal(same.table(), expected, rel_tol=1e-10)
    means = frame.select(bins.mean())
    assert frame.select(pl.col("age").chibin.fit_mean(target))["age"].equals(means["age_mean"])
    sql = bins.to_sql("duckdb")
    assert databases.run("duckdb", frame.head(500), sql.values()) == means.head(500).rows()
    assert bins.stability(frame)["psi"].max() < 1e-20


@both
def test_other_rows_are_judged_by_the_fitted_means(policies, target, tmp_path):
    bins, later = fit(policies.head(12_000), target), policies.tail(8000)
    y, e = later["y"], later["e"] if target is FREQUENCY else pl.Series([1] * 8000)
    means = later.select(bins.mean())["age_mean"]
    expected = d2_tweedie_score(y / e, means, sample_weight=e, power=int(target is FREQUENCY))
    assert bins.stability(later, "y")["explained"][0] == pytest.approx(expected)
    table = bins.evaluate(later, "y", by="month").filter(feature="age", index=0)
    first = later.filter(pl.col("age") <= bins["age"].cuts[0], pl.col("month").dt.month() == 1)
    exposure = first["e"].sum() if target is FREQUENCY else first.height
    assert table["mean"][0] == pytest.approx(first["y"].sum() / exposure)
    assert table["fitted_mean"][0] == bins["age"].table()["mean"][0]
    assert set(bins.screen(later).filter("keep")["feature"]) >= {"age", "utilization", "region"}
    bins.report(tmp_path / "bins.html", later, "y", by="month")
    assert "explained" in (tmp_path / "bins.html").read_text(encoding="utf-8")


@both
def test_a_merge_equals_fitting_without_the_cut(policies, target):
    bins = fit(policies, target)
    fixed = policies.chibin.fit("age", target=target, method=cb.Fixed(cuts=bins["age"].cuts[1:]))
    assert_frame_equal(bins.merge("age", 0, 1)["age"].table(), fixed["age"].table())


@both
def test_repeats_are_repeated_rows_and_weights_have_no_scale(policies, target):
    frame = policies.with_columns(w=1 + pl.int_range(pl.len()) % 3)
    repeated = fit(frame[np.repeat(np.arange(frame.height), frame["w"])], target)
    assert_frame_equal(fit(frame, target, weight=cb.Repeats("w")).summary(), repeated.summary())
    one, other = (fit(frame, target, weight=pl.col("w") * scale) for scale in (0.01, 500))
    assert_frame_equal(one.summary(), other.summary())
    assert_frame_equal(
        fit(frame, target, weight=pl.lit(40)).summary(), fit(frame, target).summary()
    )


@pytest.mark.parametrize("method", [cb.ChiMerge(), cb.Optimal(prebins=100)])
def test_a_large_offset_loses_no_precision(policies, method):
    near = fit(policies, AMOUNT, method=method)
    for rows in (policies, policies.sort("y").lazy()):
        far = fit(rows, cb.Continuous(pl.col("y") + 1e9), method=method)
        assert_frame_equal(far.table().drop("mean"), near.table().drop("mean"), rel_tol=1e-10)
        assert_frame_equal(far.summary(), near.summary(), rel_tol=1e-6)
        assert (far.table()["mean"] - 1e9 - near.table()["mean"]).abs().max() < 2e-7


@both
def test_thin_and_unseen_bins_score_the_overall_mean(policies, target):
    frame = policies.with_columns(age=pl.when(pl.int_range(pl.len()) > 2).then("age"))
    bins = fit(frame, target, missing={"housing": "riskiest"})
    row = frame.clear(1).with_columns(region=pl.lit("new")).select(bins.mean()).row(0, named=True)
    overall = frame["y"].sum() / (frame["e"].sum() if target is FREQUENCY else frame.height)
    assert (row["age_mean"], row["region_mean"]) == pytest.approx((overall, overall))
    assert row["housing_mean"] == regular(bins["housing"])["mean"].max()


@quiet
@pytest.mark.parametrize("levels", [None, 12, 300, 5000])
@pytest.mark.parametrize(
    ("target", "draw"),
    [
        (AMOUNT, lambda rng: rng.normal(size=5000)),
        (AMOUNT, lambda rng: rng.lognormal(0, 2, 5000)),
        (FREQUENCY, lambda rng: rng.poisson(0.02, 5000)),
        (FREQUENCY, lambda rng: rng.negative_binomial(0.2, 0.3, 5000)),
    ],
    ids=["normal", "skewed", "rare", "overdispersed"],
)
def test_noise_seldom_has_a_low_p_value(target, draw, levels):
    rng = np.random.default_rng(5)
    frame = pl.DataFrame(rng.integers(0, levels or 10**6, (5000, 100)))
    codes = frame.columns if levels else []
    bins = frame.with_columns(y=draw(rng), e=1).chibin.fit(target=target, categorical=codes)
    assert (bins.summary()["p_value"] < 0.05).mean() <= 0.08


def test_rows_without_exposure_count_and_say_nothing(policies):
    idle = policies.head(500).with_columns(age=pl.lit(45.5), y=pl.lit(0, pl.Int64), e=0.0)
    frame = pl.concat([policies, idle, idle.with_columns(age=0.0)], how="vertical_relaxed")
    for method in (cb.ChiMerge(min_class_count=0), cb.Optimal(min_class_count=0)):
        table = frame.chibin.fit("age", target=FREQUENCY, method=method).table()
        assert (table["count"].sum(), regular_exposure(table) > 0) == (21_000, True)


def regular_exposure(table):
    return table.filter(kind="regular")["exposure"].min()


@pytest.mark.parametrize(
    ("target", "y", "e", "message"),
    [
        ("y", [0, 1, 7], 1, "'y' has the numbers 0, 1, 7.*Continuous.*Poisson.*Classes"),
        ("y", np.arange(300) / 7, 1, "Continuous.*Poisson.*Classes"),
        (AMOUNT, [1, math.inf, 2.0], 1, "infinite"),
        (AMOUNT, [0.1, 0.1, 0.1], 1, "the same in every row"),
        (AMOUNT, ["a", "b", "c"], 1, "'y' has type String"),
        (AMOUNT, [None, None, None], 1, "no rows"),
        (FREQUENCY, [1, -1, 2], 1, "negative"),
        (FREQUENCY, [1, 0, 2], -1, "negative"),
        (FREQUENCY, [1, 0, 2], 0, "events with no exposure"),
        (FREQUENCY, [0, 0, 0], 1, "the same in every row"),
    ],
)
def test_a_target_that_cannot_be_is_named(target, y, e, message):
    frame = pl.DataFrame({"x": range(len(y)), "y": pl.Series(y, strict=False), "e": e})
    with pytest.raises(cb.ChibinError, match=message):
        frame.chibin.fit("x", target=target)


@both
def test_what_needs_classes_says_so(policies, target):
    for method in (cb.MDLP(), cb.CAIM(), cb.Chi2(), cb.ChiMerge(statistic="yates")):
        with pytest.raises(cb.ChibinError, match="classes"):
            fit(policies, target, method=method)
    bins = fit(policies, target, method=cb.EqualFrequency(3))
    for call in (bins.woe, lambda: bins.scorecard([-1] * 5, 0)):
        with pytest.raises(cb.ChibinError, match="has no WOE"):
            call()
    with pytest.raises(cb.ChibinError, match="were fitted on"):
        bins.evaluate(policies, cb.Classes("y"))


def test_a_fitted_exposure_is_not_dropped(policies):
    with pytest.raises(cb.ChibinError, match="exposure"):
        fit(policies, FREQUENCY).stability(policies.drop("e"), "y")
