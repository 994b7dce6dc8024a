"""The regression and the selection, against statsmodels."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from polars.testing import assert_frame_equal
from scipy.stats import ks_2samp
from sklearn.metrics import roc_auc_score
from statsmodels.stats.outliers_influence import variance_inflation_factor

import polars_chibin as cb
from benchmarks.common import CREDIT_SETS
from polars_chibin.scorecard import rows as binned_rows
from tests.helpers import quiet, rows_of

pytestmark = quiet


@pytest.fixture(params=["loans", *CREDIT_SETS])
def case(request):
    """Rows, which of them are bad, and their bins."""
    if request.param == "loans":
        frame, target, event = request.getfixturevalue("loans"), "bad", 1
    else:
        frame = pl.read_parquet(request.getfixturevalue("shared") / f"data/{request.param}.parquet")
        target, event = CREDIT_SETS[request.param]
    return frame, (frame[target] == event).to_numpy(), frame.chibin.fit(target=target, event=event)


def design(frame, bins, names):
    return sm.add_constant(frame.select(bins.select(names).woe()).to_numpy(), has_constant="add")


def logit(x, bad):
    return sm.Logit(bad, x).fit(disp=False, tol=1e-12, maxiter=100)


@pytest.mark.parametrize("select", [None, "stepwise"])
def test_the_figures_are_those_of_statsmodels_scikit_learn_and_scipy(case, select):
    frame, bad, bins = case
    card = bins.fit_scorecard(frame, select=select)
    ours, x = card.coefficients(), design(frame, bins, card.bins)
    theirs = logit(x, bad)
    assert ours["feature"].to_list() == ["(intercept)", *card.bins]
    np.testing.assert_allclose(ours["coefficient"], theirs.params, rtol=1e-9)
    np.testing.assert_allclose(ours["std_error"], theirs.bse, rtol=1e-7)
    np.testing.assert_allclose(ours["p_value"], theirs.pvalues, rtol=1e-4, atol=1e-300)
    vifs = [variance_inflation_factor(x, k) for k in range(1, x.shape[1])]
    np.testing.assert_allclose(ours["vif"][1:], vifs, rtol=1e-8)
    score, found = frame.select(card.score()).to_series().to_numpy(), card.performance(frame)
    assert found["auc"].item() == pytest.approx(roc_auc_score(~bad, score), rel=1e-12)
    assert found["ks"].item() == pytest.approx(ks_2samp(score[bad], score[~bad]).statistic)
    assert found["psi"].item() == pytest.approx(0, abs=1e-20)


@pytest.mark.parametrize("limits", [{}, {"alpha": 0.001, "max_vif": 1.3}])
def test_stepwise_keeps_its_promise(case, limits):
    frame, bad, bins = case
    alpha, max_vif = limits.get("alpha", 0.05), limits.get("max_vif", 5)
    noise = dict(bins.summary().select("feature", pl.col("p_value") >= alpha).rows())

    def allowed(names):
        if any(noise[name] for name in names):
            return False
        x = design(frame, bins, names)
        if np.linalg.inv(np.corrcoef(x[:, 1:].T)).diagonal().max() > max_vif:
            return False
        fit = logit(x, bad)
        return fit.params[1:].max() < 0 and fit.pvalues[1:].max() < alpha

    card = bins.fit_scorecard(frame, **limits)
    left_out = card.selection().filter(~pl.col("keep"))
    assert allowed([*card.bins])
    assert sorted([*left_out["feature"], *card.bins]) == sorted(bins)
    assert left_out["reason"].null_count() == 0
    assert not [name for name in left_out["feature"] if allowed([*card.bins, name])]


def test_a_card_takes_few_of_forty_noise_columns(case):
    frame, bad, _ = case
    taken = []
    for seed in range(3):
        noise = pl.DataFrame(np.random.default_rng(seed).random((frame.height, 40)))
        rows = frame.drop(CREDIT_TARGETS, strict=False).hstack(noise).with_columns(bad=bad)
        card = rows.chibin.fit(target="bad").fit_scorecard(rows)
        taken.append(len({*card.bins} & {*noise.columns}))
    assert np.mean(taken) <= 2


CREDIT_TARGETS = [target for target, _ in CREDIT_SETS.values()]


@pytest.mark.parametrize("cache", [0, 30_000, 2**28])
def test_order_partitions_and_the_cache_change_no_point(loans, bins, cache, monkeypatch):
    card = bins.fit_scorecard(loans, decimals=3)
    monkeypatch.setattr(binned_rows, "CACHE_BYTES", cache)
    monkeypatch.setattr(binned_rows, "SAMPLE_ROWS", 2000)
    parts = [part.lazy() for part in loans.sort("bad", "age").iter_slices(6001)]
    with ThreadPoolExecutor(2) as pool:
        for other in (bins.fit_scorecard(parts, decimals=3, executor=e) for e in (None, pool)):
            assert other.table().drop("coefficient").equals(card.table().drop("coefficient"))
            assert other.selection().equals(card.selection())
            assert_frame_equal(other.coefficients(), card.coefficients(), rel_tol=1e-3)


def test_sampling_weights_get_sandwich_errors_and_repeats_do_not(loans):
    frame = loans.with_columns(w=(1 + pl.int_range(pl.len()) % 3) * (5 - 4 * pl.col("bad")))
    for weight, options, fit in (
        ("w", {"var_weights": frame["w"].to_numpy()}, {"cov_type": "HC0"}),
        (cb.Repeats("w"), {"freq_weights": frame["w"].to_numpy()}, {}),
    ):
        bins = frame.chibin.fit(["age", "income", "region"], target="bad", weight=weight)
        ours, x = bins.fit_scorecard(frame, select=None).coefficients(), design(frame, bins, bins)
        theirs = sm.GLM(frame["bad"].to_numpy(), x, sm.families.Binomial(), **options).fit(
            tol=1e-13, **fit
        )
        np.testing.assert_allclose(ours["coefficient"], theirs.params, rtol=1e-8)
        np.testing.assert_allclose(ours["std_error"], theirs.bse, rtol=1e-6)
        with pytest.raises(cb.ChibinError, match="give weight="):
            bins.fit_scorecard(loans)


def test_rows_without_an_outcome_are_left_out_of_the_regression_only(loans, bins):
    frame = loans.with_columns(
        bad=pl.when(pl.col("age") > 25).then(pl.col("bad") * 1.0).otherwise(np.nan)
    )
    card, labelled = (bins.fit_scorecard(rows) for rows in (frame, frame.drop_nans("bad")))
    assert_frame_equal(card.coefficients(), labelled.coefficients())
    assert card.performance(frame)["psi"].item() == pytest.approx(0, abs=1e-20)


def test_keep_and_max_features(loans, bins):
    card = bins.fit_scorecard(loans, keep="region", max_features=3)
    assert card.selection().filter("keep")["feature", "step"].rows() == [
        ("region", 0),
        ("late_payments", 1),
        ("utilization", 2),
    ]
    assert "max_features=3" in card.selection().filter(feature="income")["reason"].item()


@pytest.mark.parametrize("select", [None, "stepwise"])
def test_constant_and_duplicate_features_get_a_reason(loans, select):
    frame = loans.select("age", "region", "bad", twin=pl.col("age") * 2, one=1)
    bins = frame.chibin.fit(target="bad")
    reasons = dict(bins.fit_scorecard(frame, select=select).selection()["feature", "reason"].rows())
    assert reasons["twin"] == "its WOE is collinear with that of 'age'"
    assert ("same in every row" if select is None else "noise") in reasons["one"]
    for keep, message in ((["age", "twin"], "'twin'.*collinear"), ("one", "'one'.*every row")):
        with pytest.raises(cb.ChibinError, match=message):
            bins.fit_scorecard(frame, select=select, keep=keep)


@pytest.mark.parametrize("leak", [pl.col("bad") == 1, (pl.col("bad") == 1) & (pl.col("age") == 30)])
def test_separation_is_named(loans, leak):
    frame = loans.select("utilization", "bad", leak=leak)
    bins = frame.chibin.fit(target="bad", overrides={"leak": cb.Fixed(groups=[[False], [True]])})
    with pytest.raises(cb.ChibinError, match="separated by 'leak'"):
        bins.fit_scorecard(frame, select=None)
    reasons = dict(bins.fit_scorecard(frame).selection()["feature", "reason"].rows())
    assert reasons == {"utilization": None, "leak": "goods and bads are separated by 'leak'"}


def test_a_fit_that_does_not_converge_says_so(loans, bins, monkeypatch):
    monkeypatch.setattr("polars_chibin.scorecard.regression._MAX_STEPS", 2)
    with pytest.raises(cb.ChibinError, match="does not converge"):
        bins.fit_scorecard(loans, select=None)


def test_nothing_worth_selecting():
    frame = rows_of((1, 90, 10), (2, 88, 12))
    with pytest.raises(cb.NothingToSelectError, match="'x': it may be noise"):
        frame.chibin.fit(target="bad").fit_scorecard(frame)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (pl.col("bad") == 0, {}, "'bad' has one class"),
        (False, {}, "no label"),
        (True, {"keep": "agee"}, "did you mean 'age'"),
        (True, {"select": "all"}, "select must be"),
        (True, {"alpha": 5}, "alpha"),
        (True, {"keep": ["age", "region"], "max_features": 1}, "room for"),
        (True, {"target": 1 - pl.col("bad")}, "name the bad one"),
    ],
)
def test_bad_input_is_named(loans, bins, rows, options, message):
    with pytest.raises(ValueError, match=message):
        bins.fit_scorecard(loans.filter(rows), **options)


def test_a_model_of_good_is_refused(bins):
    with pytest.raises(cb.ChibinError, match="predicts good"):
        bins.scorecard([1] * len(bins), 2.2)


def test_many_safe_rows_that_score_as_the_riskiest_get_a_warning(loans):
    def card(blank):
        frame = loans.with_columns(x=pl.when(~blank).then("utilization"))
        return frame.chibin.fit("x", target="bad", missing="riskiest").fit_scorecard(
            frame, keep="x"
        )

    place = pl.int_range(pl.len())
    with pytest.warns(cb.ChibinWarning, match="weakens its points"):
        card(place % 3 == 0)
    assert "x" in card(place % 500 == 0).bins
